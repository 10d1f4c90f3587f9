//! From any kind of pixel to 8-bit grey or RGB.

use glam::UVec2;
use image::{ColorType, DynamicImage};

use crate::vision::picture::Raster;

/// The most bytes that a pixel of this kind and its copy take together in [`into_raster`].
pub fn bytes_while_converted(colour: ColorType) -> u64 {
    const GREY_AND_RGB: u64 = 1 + 3;
    const RGBA_AND_RGB: u64 = 4 + 3;
    match colour {
        ColorType::L8 | ColorType::Rgb8 => GREY_AND_RGB,
        ColorType::La8 | ColorType::Rgba8 => RGBA_AND_RGB,
        deep => RGBA_AND_RGB.max(u64::from(deep.bytes_per_pixel()) + 4),
    }
}

pub fn into_raster<const C: usize>(mut image: DynamicImage) -> Raster<C> {
    let size = UVec2::new(image.width(), image.height());
    if image.color().has_alpha() {
        image = over_white(image);
    }
    let bytes = if C == 1 {
        image.into_luma8().into_raw()
    } else {
        image.into_rgb8().into_raw()
    };
    // The buffer can be reused only if its capacity is a whole number of pixels.
    let pixels = match bytemuck::try_cast_vec(bytes) {
        Ok(pixels) => pixels,
        Err((_, bytes)) => bytemuck::cast_slice(&bytes).to_vec(),
    };
    Raster { size, pixels }
}

/// What a viewer shows: the colours under transparent pixels are arbitrary, and may hide another
/// face.
fn over_white(image: DynamicImage) -> DynamicImage {
    let mut image = image.into_rgba8();
    for image::Rgba([colours @ .., alpha]) in image.pixels_mut() {
        *colours = colours.map(|colour| blend_with_white(colour, *alpha));
    }
    image.into()
}

fn blend_with_white(colour: u8, alpha: u8) -> u8 {
    let darkness = u16::from(255 - colour) * u16::from(alpha) / 255;
    255 - darkness as u8
}
