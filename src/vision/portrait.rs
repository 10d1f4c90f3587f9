//! A small colour picture of one face, from which any engine can take it again.

use glam::{Affine2, Vec2};
use image::ExtendedColorType;
use image::codecs::jpeg::JpegEncoder;

use super::decode::EncodedImage;
use super::geometry::scale_of;
use super::picture::Picture;
use super::template::pose_of;

/// What a portrait shows, in the pixels of the template: five times the distance between the eyes.
const SPAN: f32 = 176.0;
const CORNER: Vec2 = Vec2::new(-32.0, -26.0);
const LARGEST_SIDE: f32 = 256.0;
const JPEG_QUALITY: u8 = 92;

/// An upright, square JPEG file with the face in its middle. A small face is not enlarged.
pub fn portrait(picture: &Picture<3>, five_points: &[Vec2; 5]) -> Vec<u8> {
    let pose = pose_of(five_points);
    let side = (SPAN * scale_of(pose)).ceil().clamp(1.0, LARGEST_SIDE);
    let to_template = Affine2::from_scale_angle_translation(Vec2::splat(SPAN / side), 0.0, CORNER);
    let pixels = picture.crop(pose * to_template, side as usize);
    let bytes = Vec::from_iter(
        pixels
            .as_flattened()
            .iter()
            .map(|value| (value + 0.5) as u8),
    );
    let mut file = Vec::new();
    JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY)
        .encode(&bytes, side as u32, side as u32, ExtendedColorType::Rgb8)
        .expect("writing to memory");
    file
}

/// Whether a file from elsewhere can be kept and served as a portrait.
pub fn is_portrait(file: &[u8]) -> bool {
    const MOST_BYTES: usize = 256 << 10;
    const MOST_MEMORY: usize = 4 << 20;
    let is_small = |image: EncodedImage| image.memory() <= MOST_MEMORY;
    file.len() <= MOST_BYTES
        && matches!(image::guess_format(file), Ok(image::ImageFormat::Jpeg))
        && EncodedImage::open(file).is_ok_and(is_small)
}
