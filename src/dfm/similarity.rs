//! The scale on which distances are judged: Fisher's z of the cosine that a distance stands for.
//! On it, what two faces share through a camera or a kind of face is close to a plain shift.

use std::f64::consts::{FRAC_PI_2, PI};

use super::bstring::{BITS, BString, differing_from_each};
use super::encoding::Encoding;

/// Keeps the similarity of equal b-strings finite.
const LEAST_ANGLE: f64 = 1e-3;

#[derive(Clone, Copy)]
pub struct SimilarityScale {
    /// The bits that differ between unrelated b-strings, whose similarity is 0.
    right_angle: f64,
}

impl SimilarityScale {
    pub fn of(encoding: Encoding) -> Self {
        Self {
            right_angle: encoding.chance_distance() * BITS as f64,
        }
    }

    pub fn similarity(self, differing: impl Into<f64>) -> f64 {
        let angle = FRAC_PI_2 * differing.into() / self.right_angle;
        angle.clamp(LEAST_ANGLE, PI - LEAST_ANGLE).cos().atanh()
    }

    /// The most bits that can differ at this similarity.
    pub fn differing(self, similarity: f64) -> u32 {
        let angle = similarity.tanh().acos();
        (angle / FRAC_PI_2 * self.right_angle) as u32
    }

    /// Of each face with those before it: 1 with 0, 2 with 0, 2 with 1, and so on.
    pub fn of_all_pairs(self, faces: &[BString]) -> Vec<f64> {
        let by_differing: Vec<f64> = (0..=BITS as u32)
            .map(|bits| self.similarity(bits))
            .collect();
        let with_earlier = |(place, face)| differing_from_each(face, &faces[..place]);
        let pairs = faces.iter().enumerate().flat_map(with_earlier);
        pairs
            .map(|differing| by_differing[differing as usize])
            .collect()
    }
}
