//! An impostor distribution: how similar the faces of different people are.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

/// The spread of random bits' similarities, π / 2√1920. No b-strings spread less.
pub const LEAST_SPREAD: f64 = 0.0358;
/// A quantile with fewer pairs beyond it is mostly noise.
const LEAST_PAIRS_IN_TAIL: f64 = 50.0;
/// Deeper than this, a few people who go by two names would decide the spread.
const DEEPEST_TAIL: f64 = 0.01;
/// One standard deviation of a Gaussian. Nearer to the mean, the spread cannot be read.
const SHALLOWEST_TAIL: f64 = 0.16;

/// Johnson's SU distribution: where a Gaussian has z, it has sinh(kz) / k.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Impostors {
    pub mean: f64,
    pub spread: f64,
    /// k, above 0. The larger it is, the heavier the tail.
    pub tail_weight: f64,
}

impl Impostors {
    /// The spread is the larger of what all pairs show, and what the most similar do.
    pub fn measure(mut similarities: Vec<f64>, tail_weight: f64) -> Self {
        let pairs = similarities.len() as f64;
        let mean = similarities.iter().sum::<f64>() / pairs;
        let squares = similarities
            .iter()
            .map(|similarity| (similarity - mean).powi(2));
        let standard_deviation = (squares.sum::<f64>() / pairs).sqrt();

        let tail = (LEAST_PAIRS_IN_TAIL / pairs).clamp(DEEPEST_TAIL, SHALLOWEST_TAIL);
        let tail_level = quantile(&mut similarities, 1.0 - tail);
        let spread_of_tail = (tail_level - mean) / depth(tail, tail_weight);
        Self {
            mean,
            spread: standard_deviation.max(spread_of_tail).max(LEAST_SPREAD),
            tail_weight,
        }
    }

    /// The similarity that this share of impostors reaches.
    pub fn level(self, share: f64) -> f64 {
        self.mean + self.spread * depth(share, self.tail_weight)
    }

    /// The share of impostors that reaches this similarity.
    pub fn share_reaching(self, similarity: f64) -> f64 {
        let depth = (similarity - self.mean) / self.spread;
        let z = (self.tail_weight * depth).asinh() / self.tail_weight;
        Normal::standard().sf(z)
    }

    pub fn shifted(self, by: f64) -> Self {
        Self {
            mean: self.mean + by,
            ..self
        }
    }

    pub fn at_least_as_wide_as(self, other: Self) -> Self {
        Self {
            spread: self.spread.max(other.spread),
            ..self
        }
    }

    /// This share of the way to `other`.
    pub fn towards(self, other: Self, share: f64) -> Self {
        let blend = |from: f64, to: f64| from + (to - from) * share;
        Self {
            mean: blend(self.mean, other.mean),
            spread: blend(self.spread, other.spread),
            tail_weight: blend(self.tail_weight, other.tail_weight),
        }
    }

    /// Whether b-strings could have given it. One from a file may hold anything.
    pub fn is_plausible(self) -> bool {
        self.mean > -0.2 && self.spread >= LEAST_SPREAD && (0.1..1.0).contains(&self.tail_weight)
    }
}

/// How many spreads above the mean this share of impostors lies.
pub fn depth(share: f64, tail_weight: f64) -> f64 {
    let z = -Normal::standard().inverse_cdf(share);
    (tail_weight * z).sinh() / tail_weight
}

/// The value that has this share of the values below it. There must be one.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    let place = (share * values.len() as f64) as usize;
    *values
        .select_nth_unstable_by(place.min(values.len() - 1), f64::total_cmp)
        .1
}
