//! Pictures rebuilt from model graphs (Kite, section 3.3).

use std::sync::LazyLock;

use glam::Vec2;
use image::{GrayImage, Luma};
use ndarray::{Array1, Array2, Axis};
use num_complex::Complex32;

use super::jet::{Jet, KERNELS, WAVES};
use super::wavelet::{FACE_SIDE, kernel};
use crate::algebra::{eigen, regularised};

/// How far from its node a jet is drawn.
const REACH: i32 = 20;
const PATCH: usize = 2 * REACH as usize + 1;

/// From a jet's 80 real numbers to the faintest patch that would give it. The kernels overlap, so they are not their own inverse.
static DUALS: LazyLock<Array2<f32>> = LazyLock::new(|| {
    let kernels = Array2::from_shape_fn((2 * KERNELS, PATCH * PATCH), |(row, pixel)| {
        let value = kernel(
            WAVES[row / 2],
            Vec2::new((pixel % PATCH) as f32, (pixel / PATCH) as f32) - REACH as f32,
        );
        [value.re, value.im][row % 2]
    });
    let (values, axes) = eigen(&regularised(kernels.dot(&kernels.t()), 0.1));
    kernels
        .t()
        .dot(&axes.t())
        .dot(&(axes / values.insert_axis(Axis(1))))
});

/// Each pixel comes mostly from the nearest node: Voronoi regions with soft edges.
pub fn picture(nodes: &[Vec2], jets: &[Jet]) -> GrayImage {
    let (mut sums, mut weights) = (
        Array2::<f32>::zeros((FACE_SIDE, FACE_SIDE)),
        Array2::from_elem((FACE_SIDE, FACE_SIDE), 1e-3f32),
    );
    for (node, jet) in nodes.iter().zip(jets) {
        let patch = DUALS.dot(&Array1::from_vec(
            bytemuck::cast_slice::<Complex32, f32>(&jet.0).to_vec(),
        ));
        for (pixel, value) in patch.iter().enumerate() {
            let offset = glam::IVec2::new((pixel % PATCH) as i32, (pixel / PATCH) as i32) - REACH;
            let (at, weight) = (
                (node.as_ivec2() + offset).as_usizevec2(),
                (-offset.length_squared() as f32 / 36.0).exp(),
            );
            if at.max_element() < FACE_SIDE {
                sums[(at.y, at.x)] += weight * value;
                weights[(at.y, at.x)] += weight;
            }
        }
    }
    let greys = sums / weights;
    let contrast = 26.0 / greys.std(0.0).max(1e-9);
    GrayImage::from_fn(FACE_SIDE as u32, FACE_SIDE as u32, |x, y| {
        Luma([(140.0 + contrast * greys[(y as usize, x as usize)]) as u8])
    })
}

/// The circular mean of each kernel's phase: the direction of the sum of their unit vectors.
pub fn mean_phases(phases: impl Iterator<Item = [f32; KERNELS]>) -> [f32; KERNELS] {
    let add = |sums: [Complex32; KERNELS], phases: [f32; KERNELS]| {
        std::array::from_fn(|j| sums[j] + Complex32::cis(phases[j]))
    };
    phases
        .fold([Complex32::ZERO; KERNELS], add)
        .map(|sum| sum.arg())
}

pub fn png(image: &image::DynamicImage) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image
        .write_to(&mut bytes, image::ImageFormat::Png)
        .expect("writing to memory");
    bytes.into_inner()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vision::gabor::wavelet::Canvas;

    #[test]
    fn the_mean_of_1_and_359_degrees_is_0() {
        assert!(
            mean_phases(
                [1f32, 359.0]
                    .map(|degrees| [degrees.to_radians(); KERNELS])
                    .into_iter()
            )[0]
            .abs()
                < 1e-5
        );
    }

    #[test]
    fn a_dark_bar_comes_back_where_it_was() {
        let canvas = Canvas::new(&Vec::from_iter((0..FACE_SIDE * FACE_SIDE).map(|i| {
            if (66..69).contains(&(i / FACE_SIDE)) {
                0.0
            } else {
                200.0
            }
        })));
        let rebuilt = picture(&[Vec2::splat(64.5)], &[canvas.jet(Vec2::splat(64.5))]);
        assert!(
            (66..69).contains(
                &(54..75)
                    .min_by_key(|&y| (rebuilt[(64, y)].0, y.abs_diff(60)))
                    .unwrap()
            )
        );
    }
}
