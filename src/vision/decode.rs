//! Bytes to a picture. The format comes from the bytes, never from a name or a header.

use std::io::Cursor;

use glam::UVec2;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::heif::Heif;
use super::picture::{Picture, Raster};

pub const MAX_PIXELS: u64 = 120_000_000;
const MAX_SIDE: u32 = 65_535;

#[derive(Debug, thiserror::Error)]
pub enum BadImage {
    #[error("the file is empty")]
    Empty,
    #[error("the file is not an image; send JPEG, PNG, HEIC, AVIF, WebP, GIF, TIFF, BMP or PNM")]
    NotAnImage,
    #[error("the image is cut short or damaged ({0}); send it again")]
    Damaged(String),
    #[error(
        "the image has too many pixels ({0}x{1}; the limit is 120 megapixels, and 65,535 a side); scale it down"
    )]
    TooManyPixels(u32, u32),
}

fn damaged(cause: impl ToString) -> BadImage {
    BadImage::Damaged(cause.to_string().trim().trim_matches('"').to_owned())
}

/// An image file whose header has been read and found acceptable.
pub struct EncodedImage<'a> {
    bytes: &'a [u8],
    /// `None` for HEIC and AVIF.
    format: Option<ImageFormat>,
    size: UVec2,
}

impl<'a> EncodedImage<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, BadImage> {
        if bytes.is_empty() {
            return Err(BadImage::Empty);
        }
        let format = image::guess_format(bytes)
            .ok()
            .filter(ImageFormat::reading_enabled);
        let (width, height) = match format {
            Some(format) => ImageReader::with_format(Cursor::new(bytes), format)
                .into_dimensions()
                .map_err(damaged)?,
            None if Heif::could_be(bytes) => Heif::open(bytes)
                .and_then(|heif| heif.size())
                .map_err(damaged)?,
            None => return Err(BadImage::NotAnImage),
        };
        match u64::from(width) * u64::from(height) {
            0 => Err(damaged("it has no pixels")),
            1..=MAX_PIXELS if width.max(height) <= MAX_SIDE => Ok(Self {
                bytes,
                format,
                size: UVec2::new(width, height),
            }),
            _ => Err(BadImage::TooManyPixels(width, height)),
        }
    }

    pub fn pixels(&self) -> u32 {
        self.size.element_product()
    }

    /// Decodes to grey (`C` = 1) or RGB (`C` = 3).
    pub fn decode<const C: usize>(&self) -> Result<Picture<C>, BadImage> {
        let decode = || match self.format {
            Some(ImageFormat::Jpeg) => self.decode_jpeg(C == 1),
            Some(format) => self.decode_other(format).map_err(damaged),
            None => Ok((
                Heif::open(self.bytes)
                    .and_then(|heif| heif.decode())
                    .map_err(damaged)?,
                Orientation::NoTransforms,
            )),
        };
        // Some decoders panic on a field that no valid file has.
        let (image, orientation) = std::panic::catch_unwind(decode)
            .map_err(|_| damaged("it holds an impossible value"))??;
        let size = UVec2::new(image.width(), image.height());
        let image = if image.color().has_alpha() {
            over_white(image)
        } else {
            image
        };
        let bytes = if C == 1 {
            image.into_luma8().into_raw()
        } else {
            image.into_rgb8().into_raw()
        };
        let pixels = bytemuck::try_cast_vec(bytes)
            .unwrap_or_else(|(_, bytes)| bytemuck::cast_slice(&bytes).to_vec());
        Ok(Picture::new(Raster { size, pixels }, orientation))
    }

    /// The `image` crate fills a truncated JPEG with grey and always converts colours, so its decoder is called directly.
    fn decode_jpeg(&self, grey: bool) -> Result<(DynamicImage, Orientation), BadImage> {
        let options = DecoderOptions::default()
            .set_strict_mode(false)
            .set_max_width(65_535)
            .set_max_height(65_535);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(self.bytes), options);
        decoder.decode_headers().map_err(damaged)?;
        let luma = match decoder.input_colorspace() {
            Some(ColorSpace::Luma) => true,
            Some(ColorSpace::YCbCr) => grey,
            _ => false,
        };
        // Cameras take liberties in their headers, so only the pixels are held to the standard.
        decoder.set_options(
            options
                .set_strict_mode(true)
                .jpeg_set_out_colorspace(if luma {
                    ColorSpace::Luma
                } else {
                    ColorSpace::RGB
                }),
        );
        let (pixels, UVec2 { x, y }) = (decoder.decode().map_err(damaged)?, self.size);
        let image = match luma {
            true => image::GrayImage::from_raw(x, y, pixels).map(DynamicImage::from),
            false => image::RgbImage::from_raw(x, y, pixels).map(DynamicImage::from),
        };
        let orientation = decoder
            .exif()
            .and_then(|exif| Orientation::from_exif_chunk(exif));
        Ok((
            image.ok_or_else(|| damaged("pixels are missing"))?,
            orientation.unwrap_or(Orientation::NoTransforms),
        ))
    }

    fn decode_other(&self, format: ImageFormat) -> image::ImageResult<(DynamicImage, Orientation)> {
        let (mut reader, mut limits) = (
            ImageReader::with_format(Cursor::new(self.bytes), format),
            Limits::default(),
        );
        // A GIF's frame can be larger than the picture that the pool made room for.
        limits.max_alloc = Some(12 * u64::from(self.pixels()) + (32 << 20));
        reader.limits(limits);
        let mut decoder = reader.into_decoder()?;
        let orientation = decoder.orientation()?;
        Ok((DynamicImage::from_decoder(decoder)?, orientation))
    }
}

/// What a viewer shows: the colours under transparent pixels are arbitrary, and may hide another face.
fn over_white(image: DynamicImage) -> DynamicImage {
    let mut image = image.into_rgba8();
    for image::Rgba([colours @ .., alpha]) in image.pixels_mut() {
        *colours = colours.map(|c| 255 - (u16::from(255 - c) * u16::from(*alpha) / 255) as u8);
    }
    image.into()
}
