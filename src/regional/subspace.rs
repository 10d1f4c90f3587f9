//! The two ways to reduce a region: PCA, and spatially smooth LDA (Cai, He, Hu, Han and Huang 2007).

use std::f32::consts::PI;

use ndarray::{Array1, Array2, Axis, s};
use serde::{Deserialize, Serialize};

use crate::algebra::{centre, discriminants, principal_axes, regularised, scatter};

/// How strongly S-LDA is held to smooth axes, against the mean variance of the smoothed patches.
const SMOOTHNESS: f32 = 0.1;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Subspace {
    #[default]
    Pca,
    Slda,
}

impl Subspace {
    /// Unit axes, as rows, for patches of this height and width.
    pub fn axes(
        self,
        mut patches: Array2<f32>,
        shape: [usize; 2],
        people: &[usize],
    ) -> Array2<f32> {
        centre(&mut patches);
        match self {
            // Ma's number: one fewer than there are images or pixels.
            Self::Pca => {
                principal_axes(&patches, (patches.nrows().min(patches.ncols()) - 1).max(1))
            }
            Self::Slda => smooth_discriminants(&patches, shape, people),
        }
    }
}

/// LDA whose scatter is regularised by ΔᵀΔ, the squared Laplacian of an axis seen as an image. With patches
/// multiplied by (ΔᵀΔ)^-½ that penalty is a plain ridge, and the answer lies in the few dimensions that they span.
fn smooth_discriminants(patches: &Array2<f32>, shape: [usize; 2], people: &[usize]) -> Array2<f32> {
    let patches = smoothed(patches, shape);
    let span = principal_axes(&patches, (patches.nrows() - 1).min(patches.ncols()));
    let points = patches.dot(&span.t());
    let mut person_means = points.clone();
    let mut distinct = people.to_vec();
    distinct.dedup();
    for &person in &distinct {
        let own: Vec<usize> = (0..people.len())
            .filter(|&row| people[row] == person)
            .collect();
        let mean = centre(&mut points.select(Axis(0), &own));
        own.iter()
            .for_each(|&row| person_means.row_mut(row).assign(&mean));
    }
    let (_, directions) = discriminants(
        &scatter(&person_means),
        &regularised(scatter(&points), SMOOTHNESS),
    );
    let kept = (distinct.len() - 1).clamp(1, directions.nrows());
    let axes = smoothed(&directions.slice(s![..kept, ..]).dot(&span), shape);
    let lengths = axes.map_axis(Axis(1), |axis| axis.dot(&axis).sqrt().max(1e-20));
    axes / lengths.insert_axis(Axis(1))
}

/// Each row, as an image, times (ΔᵀΔ)^-½. Cosines are the Laplacian's eigenvectors.
fn smoothed(rows: &Array2<f32>, [height, width]: [usize; 2]) -> Array2<f32> {
    let cosines = |n: usize| {
        let scale = |k: usize| (if k == 0 { 1.0 } else { 2.0 } / n as f32).sqrt();
        Array2::from_shape_fn((n, n), |(k, i)| {
            scale(k) * (PI * k as f32 * (i as f32 + 0.5) / n as f32).cos()
        })
    };
    let roughness = |k: usize, n: usize| 2.0 - 2.0 * (PI * k as f32 / n as f32).cos();
    // A constant has no roughness, and is treated like the smoothest wave.
    let floor = roughness(1, height.max(width));
    let gains = Array2::from_shape_fn((height, width), |(y, x)| {
        floor / (roughness(y, height) + roughness(x, width)).max(floor)
    });
    let (down, across) = (cosines(height), cosines(width));
    let mut smoothed = rows.clone();
    for mut row in smoothed.rows_mut() {
        let spectrum = down
            .dot(&row.to_shape((height, width)).expect("a row is one patch"))
            .dot(&across.t())
            * &gains;
        row.assign(&Array1::from_iter(down.t().dot(&spectrum).dot(&across)));
    }
    smoothed
}
