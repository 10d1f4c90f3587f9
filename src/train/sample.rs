//! Training faces, and the variations that stand in for other cameras and lights.

use glam::{Affine2, UVec2, Vec2};
use image::metadata::Orientation;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::Source;
use super::lamp::Lamp;
use crate::vision::gabor::bunch::{LANDMARKS, MIRRORED, Shape, eyes};
use crate::vision::gabor::wavelet::FACE_SIDE;
use crate::vision::geometry::{scale_of, similarity};
use crate::vision::picture::{Picture, Raster};

/// A photo with the landmarks of its subject's face.
pub struct Sample {
    pub source: Source,
    pub picture: Picture<1>,
    pub shape: Shape,
}

/// One stream per job and item, so that the result does not depend on the threads.
pub fn rng(job: u64, item: usize) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(job << 40 | item as u64)
}

/// A random point with both coordinates within `reach` of zero.
pub fn offset(rng: &mut ChaCha8Rng, reach: f32) -> Vec2 {
    Vec2::new(
        rng.random_range(-reach..reach),
        rng.random_range(-reach..reach),
    )
}

/// A small move of a normalised face about its centre: pixels, radians, and the logarithm of the scale.
pub fn jitter(rng: &mut ChaCha8Rng, shift: f32, turn: f32, zoom: f32) -> Affine2 {
    let centre = Vec2::splat(FACE_SIDE as f32 / 2.0);
    let (scale, angle) = (
        rng.random_range(-zoom..zoom).exp(),
        rng.random_range(-turn..turn),
    );
    Affine2::from_scale_angle_translation(Vec2::splat(scale), angle, centre + offset(rng, shift))
        * Affine2::from_translation(-centre)
}

/// The mean of the shapes: symmetric, centred in the normalised face, with the eyes 36 pixels apart.
pub fn mean_shape(samples: &[Sample]) -> Vec<Vec2> {
    let mut sum = [Vec2::ZERO; LANDMARKS];
    for Sample { shape, .. } in samples {
        let level = similarity(&eyes(shape), &[Vec2::new(-18.0, 0.0), Vec2::new(18.0, 0.0)]);
        for (node, point) in shape
            .map(|point| level.transform_point2(point))
            .into_iter()
            .enumerate()
        {
            sum[node] += point;
            sum[MIRRORED[node]] += point * Vec2::new(-1.0, 1.0);
        }
    }
    let mean = sum.map(|point| point / (2 * samples.len()) as f32);
    let middle = mean[30].midpoint(mean[43]);
    mean.iter()
        .map(|point| point - middle + FACE_SIDE as f32 / 2.0)
        .collect()
}

impl Sample {
    /// From the normalised face to the picture.
    pub fn pose(&self, mean_shape: &[Vec2]) -> Affine2 {
        similarity(&self.shape, mean_shape).inverse()
    }

    pub fn under(&self, lamp: &Lamp, mean_shape: &[Vec2]) -> Self {
        let (mut raster, to_face) = (self.picture.scaled(1.0).0, self.pose(mean_shape).inverse());
        for (y, row) in raster.pixels.chunks_mut(raster.size.x as usize).enumerate() {
            for (x, [grey]) in row.iter_mut().enumerate() {
                *grey = (f32::from(*grey)
                    * lamp.gain(to_face.transform_point2(Vec2::new(x as f32, y as f32) + 0.5)))
                    as u8;
            }
        }
        Self {
            picture: Picture::new(raster, Orientation::NoTransforms),
            ..*self
        }
    }

    /// The same face as another camera might have taken it: size, framing, backdrop, light, tone and noise.
    pub fn varied(&self, mean_shape: &[Vec2], rng: &mut ChaCha8Rng) -> Self {
        let pose = self.pose(mean_shape);
        let span = if rng.random_bool(0.25) {
            rng.random_range(92.0..116.0)
        } else {
            150.0
        };
        let resolution = rng.random_range(0.62..1.6f32).min(scale_of(pose));
        let side = (span * resolution) as usize;
        let mirrored = rng.random_bool(0.5);
        let flip = Vec2::new(if mirrored { -1.0 } else { 1.0 }, 1.0);
        let to_face = Affine2::from_scale_angle_translation(
            flip / resolution,
            0.0,
            Vec2::splat(FACE_SIDE as f32 / 2.0),
        ) * Affine2::from_translation(Vec2::splat(side as f32 / -2.0));
        let greys = self
            .picture
            .excerpt(pose * to_face, side)
            .crop(pose * to_face, side);

        let backdrop = rng.random_bool(0.3).then(|| rng.random_range(0.0..1.0f32));
        let shade = rng.random_range(0.0..1.0f32).powi(3) * 0.9;
        let light = Vec2::from_angle(rng.random_range(-1.0..1.0))
            * if rng.random_bool(0.5) { 1.0 } else { -1.0 };
        let (edge, softness) = (rng.random_range(-12.0..12.0), rng.random_range(4.0..30.0));
        let (gamma, gain) = (
            rng.random_range(-0.5..0.5f32).exp(),
            rng.random_range(-0.8..0.3f32).exp(),
        );
        let curve: [f32; 256] =
            std::array::from_fn(|grey| (grey as f32 / 255.0).powf(gamma) * gain);
        let noise = rng.random_range(0.0..1.0f32).powi(2) * 8.0 + 0.01;
        let pixels = greys.iter().enumerate().map(|(i, &[grey])| {
            let at = to_face.transform_point2(Vec2::new((i % side) as f32, (i / side) as f32))
                - FACE_SIDE as f32 / 2.0;
            let across = (at.dot(light) - edge) / softness;
            let lit =
                curve[grey as usize] * (1.0 - shade * (0.5 + 0.5 * across / (1.0 + across.abs())));
            let outside = (((at + Vec2::Y * 8.0) / Vec2::new(48.0, 66.0)).length() * 12.0 - 12.0)
                .clamp(0.0, 1.0);
            let value = backdrop.map_or(lit, |backdrop| lit + (backdrop - lit) * outside);
            [(value * 255.0 + rng.random_range(-noise..noise) + 0.5) as u8]
        });
        let raster = Raster {
            size: UVec2::splat(side as u32),
            pixels: pixels.collect(),
        };
        let to_copy = (pose * to_face).inverse();
        Self {
            source: self.source,
            picture: Picture::new(raster, Orientation::NoTransforms),
            shape: std::array::from_fn(|node| {
                to_copy.transform_point2(self.shape[if mirrored { MIRRORED[node] } else { node }])
            }),
        }
    }
}
