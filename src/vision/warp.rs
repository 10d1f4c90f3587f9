//! Resamples a square of an image through an affine map.

use glam::{Affine2, UVec2, Vec2};
use multiversion::multiversion;

/// The rows of the square that `to_image` places in an image of this size. Interpolation is
/// bilinear, and points outside take the nearest edge.
///
/// Each row goes in three passes (locate, gather, blend), so that the first and last vectorise.
#[multiversion(targets("x86_64+avx2"))]
pub fn warp<const C: usize>(
    image: &[[u8; C]],
    size: UVec2,
    to_image: Affine2,
    side: usize,
) -> Vec<[f32; C]> {
    let step = to_image.x_axis;
    let mut columns = vec![0; side];
    let mut rows = vec![0; side];
    let mut x_fractions = vec![0.0; side];
    let mut y_fractions = vec![0.0; side];
    let mut neighbours = vec![[[0; C]; 4]; side];
    let mut crop = vec![[0.0; C]; side * side];
    for (y, crop_row) in crop.chunks_mut(side).enumerate() {
        let start = to_image.transform_point2(Vec2::new(0.5, y as f32 + 0.5));
        locate(start.x, step.x, size.x, &mut columns, &mut x_fractions);
        locate(start.y, step.y, size.y, &mut rows, &mut y_fractions);

        let places = columns.iter().zip(&rows);
        for (neighbours, (&column, &row)) in neighbours.iter_mut().zip(places) {
            *neighbours = gather(image, size, column, row);
        }

        let pixels = crop_row.iter_mut().zip(&neighbours);
        let fractions = x_fractions.iter().zip(&y_fractions);
        for ((pixel, neighbours), (&across, &down)) in pixels.zip(fractions) {
            let [top_left, top_right, bottom_left, bottom_right] = neighbours;
            for i in 0..C {
                let top = lerp(top_left[i].into(), top_right[i].into(), across);
                let bottom = lerp(bottom_left[i].into(), bottom_right[i].into(), across);
                pixel[i] = lerp(top, bottom, down);
            }
        }
    }
    crop
}

/// For each step along one axis: the pixel before the point, and how far it is to the next.
#[inline(always)]
fn locate(start: f32, step: f32, length: u32, pixels: &mut [u32], fractions: &mut [f32]) {
    let steps = 0..pixels.len() as i32;
    for (x, (pixel, fraction)) in steps.zip(pixels.iter_mut().zip(fractions)) {
        let unbounded = start + step * x as f32 - 0.5;
        let at = unbounded.max(0.0).min((length - 1) as f32);
        *pixel = to_integer(at.floor());
        *fraction = at - at.floor();
    }
}

/// For a whole number below 2²³, which adding 2²³ leaves in the mantissa. A cast would check for
/// overflow, one value at a time.
#[inline(always)]
fn to_integer(whole: f32) -> u32 {
    const TWO_TO_THE_23: f32 = 8_388_608.0;
    const MANTISSA: u32 = 0x7f_ffff;
    (whole + TWO_TO_THE_23).to_bits() & MANTISSA
}

/// A pixel and the one to its right, then the two below those. The edges repeat.
#[inline(always)]
fn gather<const C: usize>(image: &[[u8; C]], size: UVec2, column: u32, row: u32) -> [[u8; C]; 4] {
    let top = (row * size.x + column) as usize;
    let right = usize::from(column + 1 < size.x);
    let bottom = if row + 1 < size.y {
        top + size.x as usize
    } else {
        top
    };
    [
        image[top],
        image[top + right],
        image[bottom],
        image[bottom + right],
    ]
}

#[inline(always)]
fn lerp(from: f32, to: f32, fraction: f32) -> f32 {
    from + (to - from) * fraction
}
