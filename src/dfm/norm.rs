//! The norm (Kite's Mu layer): the average face, and how much each feature varies about it.

use std::f32::consts::SQRT_2;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::features::Features;
use super::statistics::{Moments, Statistics};

/// Fewer say too little about the average face to repay stale templates, and too much about each.
pub const LEAST_SUBJECTS: usize = 8;
/// How many subjects the shipped mean is worth. One camera's faces share about a tenth of their
/// deviation.
pub const PRIOR_MEAN_WEIGHT: usize = 10;
/// Variances take more subjects to measure than means do.
const PRIOR_VARIANCE_WEIGHT: usize = 100;
/// The noise in a blurred norm is at least this many times one subject's share in it.
const LEAST_NOISE_PER_SHARE: f32 = 4.0;
/// Keeps the z-score of a feature that never varies finite.
const LEAST_STANDARD_DEVIATION: f32 = 1e-5;

/// Empty for a collection that has neither faces nor a shipped norm; features then stand for
/// themselves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Norm {
    pub mean: Vec<f32>,
    pub standard_deviation: Vec<f32>,
}

impl Norm {
    /// The statistics' own mean and spread.
    pub fn of(statistics: &Statistics) -> Self {
        statistics.moments().collect()
    }

    /// The statistics of this many subjects, blended with the shipped norm if there is one.
    pub fn freeze(statistics: &Statistics, subjects: usize, prior: Option<&Self>) -> Self {
        match prior {
            None => Self::shrunk_to_typical_variance(statistics, subjects),
            Some(prior) if statistics.faces() == 0 => prior.clone(),
            Some(prior) => prior.updated(statistics, subjects),
        }
    }

    /// The same with noise. From an exact mean, whoever has the other faces could work out that of
    /// a subject who has been erased. The noise is as large as the mean's own sampling error, and
    /// is drawn from the statistics, which only those who have every face can know.
    pub fn freeze_blurred(statistics: &Statistics, subjects: usize, prior: Option<&Self>) -> Self {
        if subjects < LEAST_SUBJECTS {
            return prior.cloned().unwrap_or_default();
        }
        let noise_per_share = (subjects as f32).sqrt().max(LEAST_NOISE_PER_SHARE);
        let mean_weight = subjects + prior.map_or(0, |_| PRIOR_MEAN_WEIGHT);
        let mean_noise = noise_per_share / mean_weight as f32;
        // A squared z-score varies by the root of 2.
        let variance_noise = SQRT_2 * noise_per_share / (subjects + PRIOR_VARIANCE_WEIGHT) as f32;

        let secret = postcard::to_stdvec(statistics).expect("plain data");
        let mut rng = ChaCha8Rng::from_seed(Sha256::digest(secret).into());
        let mut normal = || -> f32 { rng.sample(StandardNormal) };
        let blur = |Moments { mean, variance }| Moments {
            mean: (mean + mean_noise * variance.sqrt() * normal()).clamp(-1.0, 1.0),
            variance: (variance * (variance_noise * normal()).exp()).min(1.0),
        };
        let exact = Self::freeze(statistics, subjects, prior);
        exact.moments().map(blur).collect()
    }

    fn updated(&self, statistics: &Statistics, subjects: usize) -> Self {
        let blend = |(own, prior): (Moments, Moments)| Moments {
            mean: posterior(prior.mean, PRIOR_MEAN_WEIGHT, own.mean, subjects),
            variance: posterior(
                prior.variance,
                PRIOR_VARIANCE_WEIGHT,
                own.variance,
                subjects,
            ),
        };
        statistics
            .moments()
            .zip(self.moments())
            .map(blend)
            .collect()
    }

    /// With no shipped norm, the mean of all the variances stands in as each one's prior.
    fn shrunk_to_typical_variance(statistics: &Statistics, subjects: usize) -> Self {
        let total: f32 = statistics.moments().map(|moments| moments.variance).sum();
        let typical = total / statistics.moments().len() as f32;
        let shrink = |own: Moments| Moments {
            mean: own.mean,
            variance: posterior(typical, PRIOR_VARIANCE_WEIGHT, own.variance, subjects),
        };
        statistics.moments().map(shrink).collect()
    }

    fn moments(&self) -> impl Iterator<Item = Moments> {
        let pairs = self.mean.iter().zip(&self.standard_deviation);
        pairs.map(|(&mean, deviation)| Moments {
            mean,
            variance: deviation.powi(2),
        })
    }

    pub fn dimensions(&self) -> Option<usize> {
        (!self.mean.is_empty()).then_some(self.mean.len())
    }

    /// Whether features could have given it. A norm from a file may hold anything.
    pub fn is_plausible(&self) -> bool {
        let deviations = LEAST_STANDARD_DEVIATION / 10.0..=1.0;
        self.mean.len() == self.standard_deviation.len()
            && self.mean.iter().all(|mean| mean.abs() <= 1.0)
            && self
                .standard_deviation
                .iter()
                .all(|deviation| deviations.contains(deviation))
    }

    /// x - μ
    pub fn deviations(&self, face: &Features) -> Vec<f32> {
        let mut values: Vec<f32> = face.values().collect();
        for (value, mean) in values.iter_mut().zip(&self.mean) {
            *value -= mean;
        }
        values
    }

    /// (x - μ) / σ
    pub fn z_scores(&self, face: &Features) -> Vec<f32> {
        let mut values = self.deviations(face);
        for (value, standard_deviation) in values.iter_mut().zip(&self.standard_deviation) {
            *value /= standard_deviation;
        }
        values
    }
}

impl FromIterator<Moments> for Norm {
    fn from_iter<I: IntoIterator<Item = Moments>>(features: I) -> Self {
        let mut norm = Self::default();
        for Moments { mean, variance } in features {
            norm.mean.push(mean);
            norm.standard_deviation
                .push(variance.sqrt().max(LEAST_STANDARD_DEVIATION));
        }
        norm
    }
}

/// The weighted mean of a prior that is worth so many subjects, and a measurement on so many.
fn posterior(prior: f32, prior_weight: usize, measured: f32, subjects: usize) -> f32 {
    prior + (measured - prior) * subjects as f32 / (subjects + prior_weight) as f32
}
