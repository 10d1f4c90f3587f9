//! One portrait, in the ways that cameras and editors store it.

use image::codecs::jpeg::JpegEncoder;
use image::codecs::webp::WebPEncoder;
use image::imageops::interpolate_bilinear;
use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, ImageEncoder, ImageFormat, Luma, Rgba, RgbaImage};

use super::faces::scene;

/// The first person, in RGB.
pub fn portrait() -> DynamicImage {
    let grey = DynamicImage::from(scene(300, 400, &[(0, 30, 60, 2.0)]));
    grey.into_rgb8().into()
}

/// The portrait, with another person hidden under a transparent part.
pub fn cut_out_portrait() -> RgbaImage {
    let two_people = scene(300, 400, &[(1, 150, 280, 1.0), (0, 30, 60, 2.0)]);
    RgbaImage::from_fn(300, 400, |x, y| {
        let Luma([tone]) = two_people[(x, y)];
        let alpha = if y < 284 { 255 } else { 0 };
        Rgba([tone, tone, tone, alpha])
    })
}

/// The portrait, turned about the middle of its face.
pub fn tilted_portrait(degrees: f32) -> GrayImage {
    const PIVOT_X: f32 = 120.0;
    const PIVOT_Y: f32 = 170.0;
    const BACKDROP: Luma<u8> = Luma([60]);

    let upright = portrait().into_luma8();
    let (sin, cos) = degrees.to_radians().sin_cos();
    GrayImage::from_fn(300, 400, |x, y| {
        let x = x as f32 - PIVOT_X;
        let y = y as f32 - PIVOT_Y;
        let source_x = PIVOT_X + x * cos - y * sin;
        let source_y = PIVOT_Y + x * sin + y * cos;
        interpolate_bilinear(&upright, source_x, source_y).unwrap_or(BACKDROP)
    })
}

/// A JPEG or WebP file, stored so that applying its EXIF orientation tag gives the picture.
pub fn tagged(mut picture: DynamicImage, tag: u8, format: ImageFormat) -> Vec<u8> {
    // The two quarter turns undo each other. Every other orientation undoes itself.
    let inverse = match tag {
        6 => 8,
        8 => 6,
        other => other,
    };
    picture.apply_orientation(Orientation::from_exif(inverse).unwrap());

    let mut bytes = Vec::new();
    match format {
        ImageFormat::Jpeg => write_tagged(JpegEncoder::new(&mut bytes), &picture, tag),
        _ => write_tagged(WebPEncoder::new_lossless(&mut bytes), &picture, tag),
    }
    bytes
}

fn write_tagged(mut encoder: impl ImageEncoder, picture: &DynamicImage, tag: u8) {
    // A little-endian TIFF header and a directory whose one entry is the orientation.
    let mut exif = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0".to_vec();
    exif.extend([tag, 0, 0, 0, 0, 0, 0, 0]);
    encoder.set_exif_metadata(exif).unwrap();
    picture.write_with_encoder(encoder).unwrap();
}
