//! Learnt linear maps, kept as 8-bit weights so that the model stays small and in cache.

use multiversion::multiversion;
use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

/// `y = W x + b`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Linear {
    rows: Vec<Row>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Row {
    weights: Vec<i8>,
    scale: f32,
    bias: f32,
}

impl Linear {
    /// The map that sends `from` to `to` exactly, whatever rounding does to `weights` (one row per output).
    pub fn through(weights: &Array2<f32>, from: &Array1<f32>, to: &Array1<f32>) -> Self {
        let from = from.to_vec();
        let rows = weights.rows().into_iter().zip(to).map(|(row, to)| {
            let scale = row.fold(f32::MIN_POSITIVE, |most, w| most.max(w.abs())) / 127.0;
            let weights: Vec<i8> = row.iter().map(|w| (w / scale).round() as i8).collect();
            let bias = to - scale * dot(&weights, &from);
            Row {
                weights,
                scale,
                bias,
            }
        });
        Self {
            rows: rows.collect(),
        }
    }

    pub fn apply(&self, x: &[f32]) -> Vec<f32> {
        self.rows
            .iter()
            .map(|row| row.scale * dot(&row.weights, x) + row.bias)
            .collect()
    }
}

/// Sums in a fixed order, so that every processor gets the same bits.
#[multiversion(targets("x86_64+avx2"))]
fn dot(weights: &[i8], x: &[f32]) -> f32 {
    assert_eq!(weights.len(), x.len());
    let (weights, last_weights) = weights.as_chunks::<32>();
    let (x, last_x) = x.as_chunks::<32>();
    let mut sums = [0.0; 32];
    for (weights, x) in weights.iter().zip(x) {
        for lane in 0..32 {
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
    let scale = 1.0
        / values
            .iter()
            .map(|&v| f64::from(v).powi(2))
            .sum::<f64>()
            .sqrt()
            .max(1e-60);
    values
        .iter_mut()
        .for_each(|v| *v = (f64::from(*v) * scale) as f32);
}
