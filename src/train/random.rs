//! Seeded randomness. A change to a seed, or to the order of any draws, changes the trained model.

use glam::{Affine2, Vec2};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::sample::FACE_CENTRE;

/// The parts of training that draw random numbers.
#[derive(Clone, Copy)]
pub enum RandomJob {
    FaceWindows,
    Boosting,
    Mining,
    /// A step of the bunch graph's fit, counted from 0.
    FittingStep(usize),
    Judge,
    OriginalFeatures,
    VariedFeatures,
    Spoiling,
    FidelityMixtures,
    Clustering,
}

impl RandomJob {
    /// One stream per job and item, so that the result does not depend on the threads.
    pub fn rng(self, item: usize) -> ChaCha8Rng {
        const ITEM_BITS: u32 = 40;
        let job = match self {
            Self::FaceWindows => 1,
            Self::Boosting => 2,
            Self::Mining => 3,
            Self::FittingStep(step) => 10 + step as u64,
            Self::Judge => 20,
            Self::OriginalFeatures => 30,
            Self::VariedFeatures => 31,
            Self::Spoiling => 40,
            Self::FidelityMixtures => 41,
            Self::Clustering => 42,
        };
        ChaCha8Rng::seed_from_u64(job << ITEM_BITS | item as u64)
    }
}

/// The limits, either way, of a small random move of a normalised face about its centre.
#[derive(Clone, Copy)]
pub struct Jitter {
    /// In pixels, along each axis.
    pub shift: f32,
    /// In radians.
    pub rotation: f32,
    pub log_scale: f32,
}

impl Jitter {
    pub fn times(self, factor: f32) -> Self {
        Self {
            shift: self.shift * factor,
            rotation: self.rotation * factor,
            log_scale: self.log_scale * factor,
        }
    }

    pub fn draw(self, rng: &mut ChaCha8Rng) -> Affine2 {
        let scale = rng.random_range(-self.log_scale..self.log_scale).exp();
        let angle = rng.random_range(-self.rotation..self.rotation);
        let x = rng.random_range(-self.shift..self.shift);
        let y = rng.random_range(-self.shift..self.shift);
        let moved_centre = FACE_CENTRE + Vec2::new(x, y);
        Affine2::from_scale_angle_translation(Vec2::splat(scale), angle, moved_centre)
            * Affine2::from_translation(-FACE_CENTRE)
    }
}
