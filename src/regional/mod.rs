//! Ma's regional voting: a face is cut into regions, each is compared in a subspace of its own, and each casts a vote.

pub mod grid;
pub mod subspace;
pub mod verifier;

use ndarray::{Array2, Array3, Axis, s};
use serde::{Deserialize, Serialize};

use self::grid::{Grid, Region, SHIFTS};
use self::subspace::Subspace;

/// The side of a crop.
pub const CROP_SIDE: usize = 64;

/// An aligned grey face. As in the thesis, its pixels are compared as they are.
pub struct Crop(Array2<f32>);

impl Crop {
    /// From 64 rows of 64 bytes.
    pub fn new(bytes: &[u8]) -> Self {
        Self(Array2::from_shape_fn((CROP_SIDE, CROP_SIDE), |(y, x)| {
            f32::from(bytes[y * CROP_SIDE + x]) / 255.0
        }))
    }
}

/// For each region, its subspace's axes as rows.
#[derive(Serialize, Deserialize)]
pub struct Subspaces(Vec<(Region, Array2<f32>)>);

impl Subspaces {
    /// `people` says whose each crop is.
    pub fn train(kind: Subspace, grid: &Grid, crops: &[&Crop], people: &[usize]) -> Self {
        Self(
            grid.regions()
                .into_iter()
                .map(|region| {
                    (
                        region,
                        kind.axes(region.patches(crops, &[[0, 0]]), region.shape(), people),
                    )
                })
                .collect(),
        )
    }

    /// By probe, gallery crop and region: the Euclidean distance in the subspace, at the best of the 25 shifts.
    pub fn distances(&self, probes: &[&Crop], gallery: &[&Crop]) -> Array3<f32> {
        let mut distances = Array3::zeros((self.0.len(), probes.len(), gallery.len()));
        for ((region, axes), mut distances) in self.0.iter().zip(distances.outer_iter_mut()) {
            let mut enrolled = region.patches(gallery, &[[0, 0]]).dot(&axes.t());
            // Centred, so that the subtraction below loses few digits.
            let mean = crate::algebra::centre(&mut enrolled);
            let shifted = region.patches(probes, &SHIFTS).dot(&axes.t()) - mean;
            let squares = |rows: &Array2<f32>| rows.map_axis(Axis(1), |row| row.dot(&row));
            let (products, shifted_squares, enrolled_squares) = (
                shifted.dot(&enrolled.t()),
                squares(&shifted),
                squares(&enrolled),
            );
            for (probe, mut least) in distances.outer_iter_mut().enumerate() {
                least.fill(f32::INFINITY);
                for row in probe * SHIFTS.len()..(probe + 1) * SHIFTS.len() {
                    least.zip_mut_with(&products.slice(s![row, ..]), |least, product| {
                        *least = least.min(shifted_squares[row] - 2.0 * product)
                    });
                }
                least.zip_mut_with(&enrolled_squares, |least, square| {
                    *least = (*least + square).max(0.0).sqrt()
                });
            }
        }
        distances.permuted_axes([1, 2, 0])
    }
}

/// Ma's method 1: the distance that this share of the `strangers` exceed.
pub fn threshold_at_specificity(mut strangers: Vec<f32>, specificity: f64) -> f32 {
    let place = ((1.0 - specificity) * strangers.len() as f64) as usize;
    *strangers.select_nth_unstable_by(place, f32::total_cmp).1
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_shift_of_two_pixels_costs_nothing_and_of_three_a_lot() {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let pictures: Vec<Vec<u8>> = (0..8)
            .map(|_| (0..CROP_SIDE * CROP_SIDE).map(|_| rng.random()).collect())
            .collect();
        let shifted = |by: usize| {
            Crop::new(
                &[
                    &pictures[0][by * CROP_SIDE + by..],
                    &pictures[0][..by * CROP_SIDE + by],
                ]
                .concat(),
            )
        };
        let crops: Vec<Crop> = pictures.iter().map(|picture| Crop::new(picture)).collect();
        for (kind, grid) in [
            (Subspace::Pca, "1x1"),
            (Subspace::Pca, "10x10"),
            (Subspace::Slda, "1x1"),
            (Subspace::Slda, "2x2,3x4"),
        ] {
            let subspaces = Subspaces::train(
                kind,
                &grid.parse().unwrap(),
                &Vec::from_iter(&crops),
                &[0, 0, 1, 1, 2, 2, 3, 3],
            );
            let totals = subspaces
                .distances(&[&shifted(2), &shifted(3)], &[&crops[0]])
                .sum_axis(Axis(2));
            assert!(
                totals[(0, 0)] * 20.0 < totals[(1, 0)],
                "{kind:?} {grid}: {totals}"
            );
        }
    }
}
