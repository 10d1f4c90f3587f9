//! What is measured of each of Ma's methods.

use super::probes::{ComparedProbes, SubjectScores};
use crate::eval::plot::roc_points;

/// Sensitivity is given at a specificity of 0.9.
const FALSE_ACCEPT_RATE: f64 = 0.1;

pub struct MethodMeasures {
    pub rank1: f64,
    pub auc: f64,
    pub sensitivity: f64,
    pub roc: Vec<(f64, f64)>,
}

impl MethodMeasures {
    pub fn of(test: &ComparedProbes, scores: &SubjectScores) -> Self {
        let separation = test.separation(scores);
        Self {
            rank1: test.rank1(scores).rate(),
            auc: separation.auc(),
            sensitivity: separation.true_accept_rate(FALSE_ACCEPT_RATE),
            roc: roc_points(&separation),
        }
    }

    /// Over one or more splits.
    pub fn mean(splits: &[&Self]) -> Self {
        // Every split's curve has its points at the same false accept rates.
        let mut roc = splits[0].roc.clone();
        for (point, (_, true_accept_rate)) in roc.iter_mut().enumerate() {
            *true_accept_rate = mean(splits.iter().map(|split| split.roc[point].1));
        }
        Self {
            rank1: mean(splits.iter().map(|split| split.rank1)),
            auc: mean(splits.iter().map(|split| split.auc)),
            sensitivity: mean(splits.iter().map(|split| split.sensitivity)),
            roc,
        }
    }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len();
    values.sum::<f64>() / count as f64
}
