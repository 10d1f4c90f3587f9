//! The two ways to reduce a region: PCA, and spatially smooth LDA (Cai, He, Hu, Han and Huang
//! 2007).

use std::f32::consts::PI;

use ndarray::{Array1, Array2, Axis, s};
use serde::{Deserialize, Serialize};

use crate::algebra::{centre, discriminants, principal_axes, regularised, scatter};

/// How strongly S-LDA is held to smooth axes, against the mean variance of the smoothed patches.
const SMOOTHNESS: f32 = 0.1;
/// The floor under the length of an axis, so that dividing by it stays finite.
const LEAST_AXIS_LENGTH: f32 = 1e-20;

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
            Self::Pca => pca_axes(&patches),
            Self::Slda => slda_axes(&patches, shape, people),
        }
    }
}

fn pca_axes(patches: &Array2<f32>) -> Array2<f32> {
    // Ma's number: one fewer than there are images or pixels.
    let count = patches.nrows().min(patches.ncols()) - 1;
    principal_axes(patches, count.max(1))
}

/// LDA whose scatter is regularised by ΔᵀΔ, the squared Laplacian of an axis seen as an image.
/// With patches multiplied by (ΔᵀΔ)^-½ that penalty is a plain ridge, and the answer lies in the
/// few dimensions that they span.
fn slda_axes(patches: &Array2<f32>, shape: [usize; 2], people: &[usize]) -> Array2<f32> {
    let patches = smoothed(patches, shape);
    let span = principal_axes(&patches, (patches.nrows() - 1).min(patches.ncols()));
    let points = patches.dot(&span.t());
    let directions = regularised_lda(&points, people);
    let axes = smoothed(&directions.dot(&span), shape);
    let lengths = axes.map_axis(Axis(1), |axis| {
        axis.dot(&axis).sqrt().max(LEAST_AXIS_LENGTH)
    });
    axes / lengths.insert_axis(Axis(1))
}

/// The directions, as rows, that best tell the people apart: one fewer than there are people.
/// One person's points are adjacent.
fn regularised_lda(points: &Array2<f32>, people: &[usize]) -> Array2<f32> {
    let mut distinct_people = people.to_vec();
    distinct_people.dedup();
    let mut person_means = points.clone();
    for &person in &distinct_people {
        let own_rows: Vec<usize> = (0..people.len())
            .filter(|&row| people[row] == person)
            .collect();
        let mean = centre(&mut points.select(Axis(0), &own_rows));
        for row in own_rows {
            person_means.row_mut(row).assign(&mean);
        }
    }
    let between_people = scatter(&person_means);
    let total = regularised(scatter(points), SMOOTHNESS);
    let (_, directions) = discriminants(&between_people, &total);
    let kept = (distinct_people.len() - 1).clamp(1, directions.nrows());
    directions.slice_move(s![..kept, ..])
}

/// Each row, as an image, times (ΔᵀΔ)^-½. Cosines are the Laplacian's eigenvectors, so that is a
/// gain on each term of the image's cosine transform.
fn smoothed(rows: &Array2<f32>, [height, width]: [usize; 2]) -> Array2<f32> {
    let gains = smoothing_gains(height, width);
    let down = cosine_basis(height);
    let across = cosine_basis(width);
    let mut smoothed = rows.clone();
    for mut row in smoothed.rows_mut() {
        let image = row.to_shape((height, width)).expect("a row is one patch");
        let spectrum = down.dot(&image).dot(&across.t()) * &gains;
        let smooth_image = down.t().dot(&spectrum).dot(&across);
        row.assign(&Array1::from_iter(smooth_image));
    }
    smoothed
}

/// The orthonormal DCT-II of `n` samples, with a row for each frequency `k`.
fn cosine_basis(n: usize) -> Array2<f32> {
    Array2::from_shape_fn((n, n), |(k, i)| {
        let weight = if k == 0 { 1.0 } else { 2.0 };
        let scale = (weight / n as f32).sqrt();
        scale * (PI * k as f32 * (i as f32 + 0.5) / n as f32).cos()
    })
}

/// The Laplacian's eigenvalue for the cosine of frequency `k` over `n` samples.
fn roughness(k: usize, n: usize) -> f32 {
    2.0 - 2.0 * (PI * k as f32 / n as f32).cos()
}

/// By frequency down and across, the inverse of the roughness, scaled to at most 1.
fn smoothing_gains(height: usize, width: usize) -> Array2<f32> {
    // A constant has no roughness, and is treated like the smoothest wave.
    let floor = roughness(1, height.max(width));
    Array2::from_shape_fn((height, width), |(y, x)| {
        floor / (roughness(y, height) + roughness(x, width)).max(floor)
    })
}
