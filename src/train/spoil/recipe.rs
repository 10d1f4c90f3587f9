//! A made-up camera, which spoils every photo alike.

use std::ops::Range;

use glam::{Affine2, Vec2, Vec3};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::canvas::Canvas;
use super::effect::Effect;
use crate::vision::geometry::similarity;
use crate::vision::picture::Picture;

/// The eyes, the nose and the corners of the mouth of a typical face, in eye distances.
const FIVE_POINTS: [Vec2; 5] = [
    Vec2::new(-0.5, 0.0),
    Vec2::new(0.5, 0.0),
    Vec2::new(0.0, 0.57),
    Vec2::new(-0.41, 1.15),
    Vec2::new(0.41, 1.15),
];
/// In pixels. The narrowest face that is promised has about 21.
const EYE_DISTANCES: Range<f32> = 24.0..60.0;
/// A copy's side, in eye distances. Some cameras are so near that they cut the face off.
const WIDE_SPAN: f32 = 4.4;
const TIGHT_SPANS: Range<f32> = 1.5..3.0;
const TIGHT_CHANCE: f64 = 0.14;
/// Their faces have up to this many times as many pixels each way, which detectors fit less well.
const MOST_ENLARGEMENT: f32 = 5.0;
/// How far down a copy the eyes are.
const EYE_HEIGHT: f32 = 0.38;
const MOST_EFFECTS: usize = 3;
/// The share of the cameras that are tilted, and the share that squash the picture.
const TILT_CHANCE: f64 = 0.1;
const SQUASH_CHANCE: f64 = 0.15;
/// In radians.
const TILTS: Range<f32> = -0.85..0.85;
const SQUASHES: Range<f32> = 0.75..1.33;
const FILE_QUALITY: u8 = 92;

pub struct Recipe {
    eye_distance: f32,
    span: f32,
    tilt: f32,
    squash: f32,
    effects: Vec<Effect>,
}

impl Recipe {
    pub fn draw(rng: &mut ChaCha8Rng) -> Self {
        let mut eye_distance = rng.random_range(EYE_DISTANCES);
        let is_tight = rng.random_bool(TIGHT_CHANCE);
        let span = if is_tight {
            eye_distance *= rng.random_range(1.0..MOST_ENLARGEMENT);
            rng.random_range(TIGHT_SPANS)
        } else {
            WIDE_SPAN
        };
        let tilt = if rng.random_bool(TILT_CHANCE) {
            rng.random_range(TILTS)
        } else {
            0.0
        };
        let squash = if rng.random_bool(SQUASH_CHANCE) {
            rng.random_range(SQUASHES)
        } else {
            1.0
        };
        // The lesser of two draws, so that most cameras have one fault.
        let count = rng
            .random_range(1..=MOST_EFFECTS)
            .min(rng.random_range(1..=MOST_EFFECTS));
        // Being so near is a fault in itself.
        let count = count - usize::from(is_tight);
        let effects = (0..count).map(|_| Effect::draw(rng)).collect();
        Self {
            eye_distance,
            span,
            tilt,
            squash,
            effects,
        }
    }

    /// A JPEG file of the face that has these points.
    pub fn spoil(
        &self,
        picture: &Picture<3>,
        five_points: &[Vec2; 5],
        rng: &mut ChaCha8Rng,
    ) -> Vec<u8> {
        let side = (self.span * self.eye_distance) as usize;
        let between_eyes = Vec2::new(0.5, EYE_HEIGHT) * side as f32;
        let scale = Vec2::new(1.0, self.squash) * self.eye_distance;
        let face_to_copy = Affine2::from_scale_angle_translation(scale, self.tilt, between_eyes);
        let copy_to_picture = similarity(&FIVE_POINTS, five_points) * face_to_copy.inverse();
        let pixels = picture
            .crop(copy_to_picture, side)
            .into_iter()
            .map(Vec3::from_array);
        let mut canvas = Canvas {
            side,
            eye_distance: self.eye_distance,
            between_eyes,
            pixels: pixels.collect(),
        };
        for effect in &self.effects {
            effect.apply(&mut canvas, rng);
        }
        canvas.to_jpeg(FILE_QUALITY)
    }
}
