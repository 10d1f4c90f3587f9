//! A trained subspace for each region, and the distances between crops in them.

use ndarray::{Array1, Array2, Array3, ArrayViewMut2, Axis};
use serde::{Deserialize, Serialize};

use super::crop::Crop;
use super::grid::Grid;
use super::region::{Region, SHIFTS, UNSHIFTED};
use super::subspace::Subspace;
use crate::algebra::centre;

/// For each region, its subspace's axes as rows.
#[derive(Serialize, Deserialize)]
pub struct Subspaces(Vec<(Region, Array2<f32>)>);

impl Subspaces {
    /// `people` says whose each crop is.
    pub fn train(kind: Subspace, grid: &Grid, crops: &[&Crop], people: &[usize]) -> Self {
        let mut subspaces = Vec::new();
        for region in grid.regions() {
            let patches = region.patches(crops, &UNSHIFTED);
            let axes = kind.axes(patches, region.shape(), people);
            subspaces.push((region, axes));
        }
        Self(subspaces)
    }

    /// By probe, gallery crop and region: the Euclidean distance in the region's subspace, at the
    /// best of the probe's 25 shifts.
    pub fn distances(&self, probes: &[&Crop], gallery: &[&Crop]) -> Array3<f32> {
        let mut by_region = Array3::zeros((self.0.len(), probes.len(), gallery.len()));
        for ((region, axes), distances) in self.0.iter().zip(by_region.outer_iter_mut()) {
            let mut gallery_points = region.patches(gallery, &UNSHIFTED).dot(&axes.t());
            // Centred, so that the subtraction in a distance loses few digits.
            let mean = centre(&mut gallery_points);
            let probe_points = region.patches(probes, &SHIFTS).dot(&axes.t()) - mean;
            fill_with_least_distances(distances, &probe_points, &gallery_points);
        }
        by_region.permuted_axes([1, 2, 0])
    }
}

/// By probe and gallery crop, from |p - g|² = |p|² - 2 p·g + |g|². Each probe has a point for each
/// shift, and the last term is the same for all of them.
fn fill_with_least_distances(
    mut distances: ArrayViewMut2<f32>,
    probe_points: &Array2<f32>,
    gallery_points: &Array2<f32>,
) {
    let products = probe_points.dot(&gallery_points.t());
    let probe_squares = squared_lengths(probe_points);
    let gallery_squares = squared_lengths(gallery_points);
    for (probe, mut least) in distances.outer_iter_mut().enumerate() {
        least.fill(f32::INFINITY);
        for point in probe * SHIFTS.len()..(probe + 1) * SHIFTS.len() {
            least.zip_mut_with(&products.row(point), |least, product| {
                *least = least.min(probe_squares[point] - 2.0 * product);
            });
        }
        least.zip_mut_with(&gallery_squares, |least, square| {
            *least = (*least + square).max(0.0).sqrt();
        });
    }
}

fn squared_lengths(rows: &Array2<f32>) -> Array1<f32> {
    rows.map_axis(Axis(1), |row| row.dot(&row))
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::regional::crop::CROP_SIDE;

    /// Moved up and left by so many pixels.
    fn shifted(picture: &[u8], pixels: usize) -> Crop {
        let mut bytes = picture.to_vec();
        bytes.rotate_left(pixels * CROP_SIDE + pixels);
        Crop::new(&bytes)
    }

    #[test]
    fn a_shift_of_two_pixels_costs_nothing_and_of_three_a_lot() {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let pictures: Vec<Vec<u8>> = (0..8)
            .map(|_| (0..CROP_SIDE * CROP_SIDE).map(|_| rng.random()).collect())
            .collect();
        let crops: Vec<Crop> = pictures.iter().map(|picture| Crop::new(picture)).collect();
        let crops: Vec<&Crop> = crops.iter().collect();
        let people = [0, 0, 1, 1, 2, 2, 3, 3];
        let probes = [&shifted(&pictures[0], 2), &shifted(&pictures[0], 3)];
        for (kind, grid) in [
            (Subspace::Pca, "1x1"),
            (Subspace::Pca, "10x10"),
            (Subspace::Slda, "1x1"),
            (Subspace::Slda, "2x2,3x4"),
        ] {
            let subspaces = Subspaces::train(kind, &grid.parse().unwrap(), &crops, &people);
            let totals = subspaces.distances(&probes, &crops[..1]).sum_axis(Axis(2));
            assert!(
                totals[(0, 0)] * 20.0 < totals[(1, 0)],
                "{kind:?} {grid}: {totals}"
            );
        }
    }
}
