//! Data augmentation: varied copies of a training face, which stand in for other cameras.
//! Lengths are in pixels of the normalised face, and brightness runs from 0 to 1.

use std::array::from_fn;
use std::ops::Range;

use glam::{Affine2, UVec2, Vec2};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::sample::{FACE_CENTRE, Sample};
use crate::vision::gabor::bunch::MIRRORED;
use crate::vision::geometry::scale_of;
use crate::vision::picture::Raster;

/// The same face as another camera might have taken it: size, framing, backdrop, light, tone and
/// noise.
pub fn varied(sample: &Sample, mean_shape: &[Vec2], rng: &mut ChaCha8Rng) -> Sample {
    let pose = sample.pose(mean_shape);
    let framing = Framing::draw(scale_of(pose), rng);
    let backdrop = Backdrop::draw(rng);
    let shade = SideShade::draw(rng);
    let tone_curve = draw_tone_curve(rng);
    let noise = draw_noise_level(rng);

    let side = framing.side;
    let to_face = framing.copy_to_face();
    let to_picture = pose * to_face;
    let greys = sample.picture.crop(to_picture, side);
    let mut pixels = Vec::with_capacity(greys.len());
    for (i, &[grey]) in greys.iter().enumerate() {
        let pixel = Vec2::new((i % side) as f32, (i / side) as f32);
        let from_centre = to_face.transform_point2(pixel) - FACE_CENTRE;
        let mut brightness = tone_curve[grey as usize] * shade.gain(from_centre);
        if let Some(backdrop) = &backdrop {
            brightness = backdrop.blend(brightness, from_centre);
        }
        let noisy_grey = brightness * 255.0 + rng.random_range(-noise..noise);
        pixels.push([(noisy_grey + 0.5) as u8]);
    }

    let size = UVec2::splat(side as u32);
    let to_copy = to_picture.inverse();
    Sample {
        source: sample.source,
        embedding: None,
        picture: Raster { size, pixels }.into(),
        shape: from_fn(|node| to_copy.transform_point2(sample.shape[framing.original_of(node)])),
    }
}

/// The square about the face's centre that a copy shows.
struct Framing {
    /// In the copy's own pixels.
    side: usize,
    /// The copy's pixels for each of the normalised face's.
    resolution: f32,
    is_mirrored: bool,
}

impl Framing {
    const WIDE_SPAN: f32 = 150.0;
    const TIGHT_SPANS: Range<f32> = 92.0..116.0;
    const TIGHT_CHANCE: f64 = 0.25;
    const RESOLUTIONS: Range<f32> = 0.62..1.6;

    /// A copy never has a higher resolution than its photo.
    fn draw(photo_resolution: f32, rng: &mut ChaCha8Rng) -> Self {
        let span = if rng.random_bool(Self::TIGHT_CHANCE) {
            rng.random_range(Self::TIGHT_SPANS)
        } else {
            Self::WIDE_SPAN
        };
        let resolution = rng.random_range(Self::RESOLUTIONS).min(photo_resolution);
        Self {
            side: (span * resolution) as usize,
            resolution,
            is_mirrored: rng.random_bool(0.5),
        }
    }

    fn copy_to_face(&self) -> Affine2 {
        let flip = Vec2::new(if self.is_mirrored { -1.0 } else { 1.0 }, 1.0);
        let centred = Affine2::from_translation(Vec2::splat(self.side as f32 / -2.0));
        Affine2::from_scale_angle_translation(flip / self.resolution, 0.0, FACE_CENTRE) * centred
    }

    /// The photo's landmark that becomes this one of the copy.
    fn original_of(&self, node: usize) -> usize {
        if self.is_mirrored {
            MIRRORED[node]
        } else {
            node
        }
    }
}

/// Plain grey in place of everything outside an ellipse around the head.
struct Backdrop {
    brightness: f32,
}

impl Backdrop {
    const CHANCE: f64 = 0.3;
    /// From the face's centre.
    const HEAD_CENTRE: Vec2 = Vec2::new(0.0, -8.0);
    const HEAD_RADII: Vec2 = Vec2::new(48.0, 66.0);
    /// The photo fades out over the head's radius divided by this.
    const EDGE_SHARPNESS: f32 = 12.0;

    fn draw(rng: &mut ChaCha8Rng) -> Option<Self> {
        if !rng.random_bool(Self::CHANCE) {
            return None;
        }
        let brightness = rng.random_range(0.0..1.0);
        Some(Self { brightness })
    }

    fn blend(&self, brightness: f32, from_centre: Vec2) -> f32 {
        let radii = ((from_centre - Self::HEAD_CENTRE) / Self::HEAD_RADII).length();
        let opacity = (radii * Self::EDGE_SHARPNESS - Self::EDGE_SHARPNESS).clamp(0.0, 1.0);
        brightness + (self.brightness - brightness) * opacity
    }
}

/// Shade on the left or the right of a soft, straight edge.
struct SideShade {
    /// The share of the light that is lost far into the shade.
    depth: f32,
    /// A unit vector into the shade.
    direction: Vec2,
    /// How far from the face's centre the edge lies, along `direction`.
    edge: f32,
    softness: f32,
}

impl SideShade {
    const GREATEST_DEPTH: f32 = 0.9;
    /// In radians from the horizontal.
    const TILTS: Range<f32> = -1.0..1.0;
    const EDGES: Range<f32> = -12.0..12.0;
    const SOFTNESSES: Range<f32> = 4.0..30.0;

    fn draw(rng: &mut ChaCha8Rng) -> Self {
        // Cubed, so that most shade is faint.
        let depth = rng.random_range(0.0..1.0f32).powi(3) * Self::GREATEST_DEPTH;
        let tilt = rng.random_range(Self::TILTS);
        let side = if rng.random_bool(0.5) { 1.0 } else { -1.0 };
        let edge = rng.random_range(Self::EDGES);
        let softness = rng.random_range(Self::SOFTNESSES);
        Self {
            depth,
            direction: Vec2::from_angle(tilt) * side,
            edge,
            softness,
        }
    }

    fn gain(&self, from_centre: Vec2) -> f32 {
        let past_edge = (from_centre.dot(self.direction) - self.edge) / self.softness;
        1.0 - self.depth * soft_step(past_edge)
    }
}

/// Rises from 0 to 1, and is a half at 0.
fn soft_step(x: f32) -> f32 {
    0.5 + 0.5 * x / (1.0 + x.abs())
}

/// The brightness of each grey value, under a random gamma and gain.
fn draw_tone_curve(rng: &mut ChaCha8Rng) -> [f32; 256] {
    const LOG_GAMMAS: Range<f32> = -0.5..0.5;
    const LOG_GAINS: Range<f32> = -0.8..0.3;
    let gamma = rng.random_range(LOG_GAMMAS).exp();
    let gain = rng.random_range(LOG_GAINS).exp();
    from_fn(|grey| (grey as f32 / 255.0).powf(gamma) * gain)
}

/// The most by which noise changes a grey value. Squared, so that most copies have little.
fn draw_noise_level(rng: &mut ChaCha8Rng) -> f32 {
    /// Nothing can be drawn from an empty range.
    const LEAST: f32 = 0.01;
    const MOST_ADDED: f32 = 8.0;
    rng.random_range(0.0..1.0f32).powi(2) * MOST_ADDED + LEAST
}
