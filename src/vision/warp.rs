//! Resamples a square of an image through an affine map.

use glam::{Affine2, UVec2, Vec2};
use multiversion::multiversion;

/// The rows of the square that `to_image` places in an image of this size. Interpolation is
/// bilinear, and points outside take the nearest edge.
///
/// Each row goes in three passes (locate, gather, blend), so that the first and last vectorise.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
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
    let mut neighbours = [(); 4].map(|()| vec![0; side]);
    let [top_left, top_right, bottom_left, bottom_right] =
        neighbours.each_mut().map(|each| &mut each[..side]);
    let mut crop = vec![[0.0; C]; side * side];
    for (y, crop_row) in crop.chunks_exact_mut(side).enumerate() {
        let start = to_image.transform_point2(Vec2::new(0.5, y as f32 + 0.5));
        locate(start.x, step.x, size.x, &mut columns, &mut x_fractions);
        locate(start.y, step.y, size.y, &mut rows, &mut y_fractions);

        for x in 0..side {
            [top_left[x], top_right[x], bottom_left[x], bottom_right[x]] =
                gather(image, size, columns[x], rows[x]);
        }

        for x in 0..side {
            for (i, value) in crop_row[x].iter_mut().enumerate() {
                let channel = |packed: u32| f32::from((packed >> (8 * i)) as u8);
                let top = lerp(channel(top_left[x]), channel(top_right[x]), x_fractions[x]);
                let bottom = lerp(
                    channel(bottom_left[x]),
                    channel(bottom_right[x]),
                    x_fractions[x],
                );
                *value = lerp(top, bottom, y_fractions[x]);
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
fn gather<const C: usize>(image: &[[u8; C]], size: UVec2, column: u32, row: u32) -> [u32; 4] {
    let top = (row * size.x + column) as usize;
    let right = usize::from(column + 1 < size.x);
    let bottom = if row + 1 < size.y {
        top + size.x as usize
    } else {
        top
    };
    [
        packed(image[top]),
        packed(image[top + right]),
        packed(image[bottom]),
        packed(image[bottom + right]),
    ]
}

/// One pixel to a vector's lane, with its first channel lowest.
#[inline(always)]
fn packed<const C: usize>(pixel: [u8; C]) -> u32 {
    let mut bytes = [0; 4];
    bytes[..C].copy_from_slice(&pixel);
    u32::from_le_bytes(bytes)
}

#[inline(always)]
fn lerp(from: f32, to: f32, fraction: f32) -> f32 {
    from + (to - from) * fraction
}
