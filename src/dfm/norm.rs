//! The norm (Kite's Mu layer): the average face, and how much each feature varies about it.

use serde::{Deserialize, Serialize};

use super::encoding::Encoding;
use super::features::Features;
use super::statistics::Statistics;
use crate::digest::short_hash;

/// How many subjects the shipped mean is worth. One camera's faces share about a tenth of their deviation.
pub const PRIOR_WEIGHT: usize = 10;
/// Variances take more subjects to measure than means do.
const PRIOR_VARIANCE_WEIGHT: usize = 100;
const FIRST_RENORM: usize = 8;

/// Empty for a collection that has neither faces nor a shipped norm; features then stand for themselves.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Norm {
    pub mean: Vec<f32>,
    pub standard_deviation: Vec<f32>,
}

impl Norm {
    /// The statistics' own mean and spread.
    pub fn of(statistics: &Statistics) -> Self {
        Self::from_moments(statistics.moments())
    }

    /// The statistics of this many subjects, blended with the shipped norm if there is one.
    pub fn freeze(statistics: &Statistics, subjects: usize, prior: Option<&Self>) -> Self {
        let blend = |prior: f32, own: f32, weight: usize| {
            prior + (own - prior) * subjects as f32 / (subjects + weight) as f32
        };
        let Some(prior) = prior else {
            let typical = statistics
                .moments()
                .map(|(_, variance)| variance)
                .sum::<f32>()
                / statistics.moments().len() as f32;
            return Self::from_moments(
                statistics.moments().map(|(mean, variance)| {
                    (mean, blend(typical, variance, PRIOR_VARIANCE_WEIGHT))
                }),
            );
        };
        if statistics.count == 0 {
            return prior.clone();
        }
        let moments = statistics
            .moments()
            .zip(prior.mean.iter().zip(&prior.standard_deviation));
        Self::from_moments(
            moments.map(|((mean, variance), (&prior_mean, prior_deviation))| {
                (
                    blend(prior_mean, mean, PRIOR_WEIGHT),
                    blend(prior_deviation.powi(2), variance, PRIOR_VARIANCE_WEIGHT),
                )
            }),
        )
    }

    fn from_moments(moments: impl Iterator<Item = (f32, f32)>) -> Self {
        let (mean, standard_deviation) = moments
            .map(|(mean, variance)| (mean, variance.sqrt().max(1e-5)))
            .unzip();
        Self {
            mean,
            standard_deviation,
        }
    }

    pub fn dimensions(&self) -> Option<usize> {
        Some(self.mean.len()).filter(|&length| length > 0)
    }

    pub fn deviations(&self, face: &Features) -> Vec<f32> {
        let mut values: Vec<f32> = face.values().collect();
        values
            .iter_mut()
            .zip(&self.mean)
            .for_each(|(value, mean)| *value -= mean);
        values
    }

    pub fn z_scores(&self, face: &Features) -> Vec<f32> {
        let mut values = self.deviations(face);
        values
            .iter_mut()
            .zip(&self.standard_deviation)
            .for_each(|(value, spread)| *value /= spread);
        values
    }

    /// Equal for two collections exactly when their b-strings can be compared.
    pub fn fingerprint(&self, model: &str, encoding: Encoding) -> String {
        short_hash(&[&postcard::to_stdvec(&(model, encoding, self)).expect("plain data")])
    }
}

/// A norm is replaced once as many subjects have come after it as it was frozen from.
pub fn is_outgrown(frozen_from: usize, subjects: usize, newcomers: usize) -> bool {
    subjects >= FIRST_RENORM && newcomers >= frozen_from.max(FIRST_RENORM)
}
