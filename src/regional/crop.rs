//! The picture of a face that regional voting compares.

use ndarray::Array2;

/// In pixels.
pub const CROP_SIDE: usize = 64;

/// An aligned grey face. As in the thesis, its pixels are compared as they are.
pub struct Crop {
    /// From 0 to 1.
    pub(super) pixels: Array2<f32>,
}

impl Crop {
    /// From 64 rows of 64 bytes.
    pub fn new(bytes: &[u8]) -> Self {
        let pixels = Array2::from_shape_fn((CROP_SIDE, CROP_SIDE), |(y, x)| {
            f32::from(bytes[y * CROP_SIDE + x]) / 255.0
        });
        Self { pixels }
    }
}
