//! Pictures rebuilt from model graphs (Kite, section 3.3).

use std::sync::LazyLock;

use glam::{IVec2, Vec2};
use image::{GrayImage, Luma};
use ndarray::{Array1, Array2, Axis};
use num_complex::Complex32;

use super::jet::{Jet, KERNELS, WAVES};
use super::wavelet::{FACE_SIDE, gabor_kernel};
use crate::algebra::{eigen, regularised};

/// How far from its node a jet is drawn.
const PATCH_RADIUS: i32 = 20;
const PATCH_SIDE: usize = 2 * PATCH_RADIUS as usize + 1;
/// Added to the diagonal of the kernels' Gram matrix before it is inverted, as a share of its mean.
const REGULARISATION: f32 = 0.1;
/// A node's weight falls by a factor of e at this distance.
const BLEND_RADIUS: f32 = 6.0;
/// The weight of plain grey in every pixel, to which the picture fades far from the nodes.
const BACKGROUND_WEIGHT: f32 = 1e-3;
/// Jets keep neither brightness nor contrast, so every picture is given these.
const BACKGROUND_GREY: f32 = 140.0;
const GREY_DEVIATION: f32 = 26.0;
/// Keeps a flat picture from dividing by zero.
const LEAST_DEVIATION: f32 = 1e-9;

/// From a jet's 80 real numbers to the faintest patch that would give it. The kernels overlap, so
/// they are not their own inverse.
static DUAL_KERNELS: LazyLock<Array2<f32>> = LazyLock::new(|| pseudo_inverse(&kernel_patches()));

/// Two rows for each kernel: its real and its imaginary part over a patch.
fn kernel_patches() -> Array2<f32> {
    Array2::from_shape_fn((2 * KERNELS, PATCH_SIDE * PATCH_SIDE), |(row, pixel)| {
        let value = gabor_kernel(WAVES[row / 2], offset_in_patch(pixel).as_vec2());
        [value.re, value.im][row % 2]
    })
}

/// Aᵀ (A Aᵀ + λI)⁻¹
fn pseudo_inverse(matrix: &Array2<f32>) -> Array2<f32> {
    let gram = regularised(matrix.dot(&matrix.t()), REGULARISATION);
    let (values, axes) = eigen(&gram);
    let projections = matrix.t().dot(&axes.t());
    projections.dot(&(axes / values.insert_axis(Axis(1))))
}

/// From the patch's centre.
fn offset_in_patch(pixel: usize) -> IVec2 {
    IVec2::new((pixel % PATCH_SIDE) as i32, (pixel / PATCH_SIDE) as i32) - PATCH_RADIUS
}

/// Each pixel comes mostly from the nearest node: Voronoi regions with soft edges.
pub fn reconstruct(nodes: &[Vec2], jets: &[Jet]) -> GrayImage {
    let mut sums = Array2::<f32>::zeros((FACE_SIDE, FACE_SIDE));
    let mut weights = Array2::from_elem((FACE_SIDE, FACE_SIDE), BACKGROUND_WEIGHT);
    for (node, jet) in nodes.iter().zip(jets) {
        let patch = DUAL_KERNELS.dot(&Array1::from_vec(jet.as_reals().to_vec()));
        for (pixel, value) in patch.iter().enumerate() {
            let offset = offset_in_patch(pixel);
            // A negative coordinate wraps round, and so is outside too.
            let at = (node.as_ivec2() + offset).as_usizevec2();
            if at.max_element() < FACE_SIDE {
                let weight = blend_weight(offset);
                sums[(at.y, at.x)] += weight * value;
                weights[(at.y, at.x)] += weight;
            }
        }
    }
    with_standard_contrast(&(sums / weights))
}

fn blend_weight(offset: IVec2) -> f32 {
    (-offset.length_squared() as f32 / (BLEND_RADIUS * BLEND_RADIUS)).exp()
}

fn with_standard_contrast(values: &Array2<f32>) -> GrayImage {
    let gain = GREY_DEVIATION / values.std(0.0).max(LEAST_DEVIATION);
    GrayImage::from_fn(FACE_SIDE as u32, FACE_SIDE as u32, |x, y| {
        let grey = BACKGROUND_GREY + gain * values[(y as usize, x as usize)];
        Luma([grey as u8])
    })
}

/// The circular mean of each kernel's phase: the direction of the sum of their unit vectors.
pub fn mean_phases(jets: impl Iterator<Item = [f32; KERNELS]>) -> [f32; KERNELS] {
    let mut sums = [Complex32::ZERO; KERNELS];
    for phases in jets {
        for (sum, phase) in sums.iter_mut().zip(phases) {
            *sum += Complex32::cis(phase);
        }
    }
    sums.map(|sum| sum.arg())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vision::gabor::wavelet::PaddedFace;

    #[test]
    fn the_mean_of_1_and_359_degrees_is_0() {
        let phases = [1f32, 359.0].map(|degrees| [degrees.to_radians(); KERNELS]);
        let mean = mean_phases(phases.into_iter());
        assert!(mean[0].abs() < 1e-5);
    }

    #[test]
    fn a_dark_bar_comes_back_where_it_was() {
        let mut face = vec![200.0; FACE_SIDE * FACE_SIDE];
        face[66 * FACE_SIDE..69 * FACE_SIDE].fill(0.0);
        let node = Vec2::splat(64.5);
        let jet = PaddedFace::new(&face).jet(node);

        let rebuilt = reconstruct(&[node], &[jet]);
        // Ties go against the bar, so that a flat picture fails.
        let darkest_row = (54..75).min_by_key(|&y| (rebuilt[(64, y)].0, y.abs_diff(60)));
        assert!((66..69).contains(&darkest_row.unwrap()));
    }
}
