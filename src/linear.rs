//! Learnt linear maps, kept as 8-bit weights so that the model stays small and in cache.

use multiversion::multiversion;
use ndarray::{Array1, Array2, ArrayView1};
use serde::{Deserialize, Serialize};

/// How many sums a dot product keeps side by side, so that it can be vectorised.
const PARTIAL_SUMS: usize = 32;
/// The floor under a length, so that a vector of zeros is not divided by zero.
const LEAST_LENGTH: f64 = 1e-60;

/// `y = W x + b`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Linear {
    rows: Vec<QuantisedRow>,
}

/// One output: `scale (weights · x) + bias`.
#[derive(Clone, Serialize, Deserialize)]
struct QuantisedRow {
    weights: Vec<i8>,
    scale: f32,
    bias: f32,
}

impl Linear {
    /// The map that sends `from` to `to` exactly, whatever rounding does to `weights`, which has
    /// one row per output.
    pub fn through(weights: &Array2<f32>, from: &Array1<f32>, to: &Array1<f32>) -> Self {
        let from = from.to_vec();
        let rows = weights
            .outer_iter()
            .zip(to)
            .map(|(row, &to)| QuantisedRow::through(row, &from, to))
            .collect();
        Self { rows }
    }

    pub fn apply(&self, x: &[f32]) -> Vec<f32> {
        self.rows.iter().map(|row| row.apply(x)).collect()
    }
}

impl QuantisedRow {
    fn through(exact: ArrayView1<f32>, from: &[f32], to: f32) -> Self {
        let largest = exact.fold(f32::MIN_POSITIVE, |largest, w| largest.max(w.abs()));
        let scale = largest / f32::from(i8::MAX);
        let weights: Vec<i8> = exact.iter().map(|w| (w / scale).round() as i8).collect();
        let bias = to - scale * dot(&weights, from);
        Self {
            weights,
            scale,
            bias,
        }
    }

    fn apply(&self, x: &[f32]) -> f32 {
        self.scale * dot(&self.weights, x) + self.bias
    }
}

/// Sums in a fixed order, so that every processor gets the same bits.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
fn dot(weights: &[i8], x: &[f32]) -> f32 {
    assert_eq!(weights.len(), x.len());
    let (weights, last_weights) = weights.as_chunks::<PARTIAL_SUMS>();
    let (x, last_x) = x.as_chunks::<PARTIAL_SUMS>();
    let mut sums = [0.0; PARTIAL_SUMS];
    for (weights, x) in weights.iter().zip(x) {
        for lane in 0..PARTIAL_SUMS {
            sums[lane] += f32::from(weights[lane]) * x[lane];
        }
    }
    let rest = last_weights
        .iter()
        .zip(last_x)
        .map(|(&w, x)| f32::from(w) * x);
    sums.into_iter().chain(rest).sum()
}

/// Scales `values` to length 1. All zeros stay zeros.
pub fn scale_to_unit(values: &mut [f32]) {
    let squared_length: f64 = values.iter().map(|&value| f64::from(value).powi(2)).sum();
    let scale = 1.0 / squared_length.sqrt().max(LEAST_LENGTH);
    for value in values {
        *value = (f64::from(*value) * scale) as f32;
    }
}
