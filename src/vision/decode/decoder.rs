//! What every format's decoder gives.

use glam::UVec2;
use image::DynamicImage;
use image::metadata::Orientation;

use super::error::BadImage;

/// What a file declares, before any pixel is decoded.
#[derive(Clone, Copy)]
pub struct ImageHeader {
    pub size: UVec2,
    /// The most memory that a pixel takes at once, on its way to grey or RGB.
    pub bytes_per_pixel: u64,
}

impl ImageHeader {
    pub fn pixels(&self) -> u64 {
        self.size.as_u64vec2().element_product()
    }

    /// In bytes.
    pub fn memory(&self) -> u64 {
        self.pixels().saturating_mul(self.bytes_per_pixel)
    }
}

/// Pixels as the file stores them, and how to turn them upright.
pub struct DecodedImage {
    pub image: DynamicImage,
    pub orientation: Orientation,
}

pub trait Decoder: Send + Sync {
    fn header(&self, file: &[u8]) -> Result<ImageHeader, BadImage>;

    /// `wants_grey` allows a shortcut.
    fn decode(&self, file: &[u8], wants_grey: bool) -> Result<DecodedImage, BadImage>;

    /// Whether a file can make it abort, or allocate more than the header declares.
    fn is_fragile(&self) -> bool;
}
