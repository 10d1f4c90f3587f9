//! Bytes to a picture. The format comes from the bytes, never from a name or a header.

use std::io::Cursor;

use glam::UVec2;
use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, ImageDecoder, ImageFormat, ImageReader, Limits, RgbImage};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::heif::Heif;
use super::picture::{Picture, Raster};

pub const MAX_PIXELS: u64 = 120_000_000;
const MAX_SIDE: u32 = 65_535;

/// What a decoder of the `image` crate may allocate: this much for each pixel, and a fixed amount.
const DECODER_BYTES_PER_PIXEL: u64 = 12;
const DECODER_FIXED_BYTES: u64 = 32 << 20;

#[derive(Debug, thiserror::Error)]
pub enum BadImage {
    #[error("the file is empty")]
    Empty,
    #[error("the file is not an image; send JPEG, PNG, HEIC, AVIF, WebP, GIF, TIFF, BMP or PNM")]
    NotAnImage,
    #[error("the image is cut short or damaged ({0}); send it again")]
    Damaged(String),
    #[error(
        "the image has too many pixels ({0}x{1}; the limit is 120 megapixels, and 65,535 a side); \
         scale it down"
    )]
    TooManyPixels(u32, u32),
}

fn damaged(cause: impl ToString) -> BadImage {
    BadImage::Damaged(cause.to_string().trim().trim_matches('"').to_owned())
}

/// A file's format, by the decoder that reads it.
#[derive(Clone, Copy)]
enum FileFormat {
    Jpeg,
    /// HEIC or AVIF.
    Heif,
    Other(ImageFormat),
}

impl FileFormat {
    fn of(bytes: &[u8]) -> Result<Self, BadImage> {
        if bytes.is_empty() {
            return Err(BadImage::Empty);
        }
        match image::guess_format(bytes) {
            Ok(ImageFormat::Jpeg) => Ok(Self::Jpeg),
            Ok(format) if format.reading_enabled() => Ok(Self::Other(format)),
            _ if Heif::could_be(bytes) => Ok(Self::Heif),
            _ => Err(BadImage::NotAnImage),
        }
    }

    /// The width and height that the header declares.
    fn read_size(self, bytes: &[u8]) -> Result<UVec2, BadImage> {
        let format = match self {
            Self::Jpeg => ImageFormat::Jpeg,
            Self::Other(format) => format,
            Self::Heif => return Heif::open(bytes).map_err(damaged)?.size().map_err(damaged),
        };
        let reader = ImageReader::with_format(Cursor::new(bytes), format);
        Ok(reader.into_dimensions().map_err(damaged)?.into())
    }
}

/// Pixels as the file stores them, and how to turn them upright.
struct DecodedImage {
    image: DynamicImage,
    orientation: Orientation,
}

/// An image file whose header has been read and found acceptable.
pub struct EncodedImage<'a> {
    bytes: &'a [u8],
    format: FileFormat,
    size: UVec2,
}

impl<'a> EncodedImage<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, BadImage> {
        let format = FileFormat::of(bytes)?;
        let size = format.read_size(bytes)?;
        let pixels = size.as_u64vec2().element_product();
        if pixels == 0 {
            return Err(damaged("it has no pixels"));
        }
        if pixels > MAX_PIXELS || size.max_element() > MAX_SIDE {
            return Err(BadImage::TooManyPixels(size.x, size.y));
        }
        Ok(Self {
            bytes,
            format,
            size,
        })
    }

    pub fn pixels(&self) -> u32 {
        self.size.element_product()
    }

    /// Decodes to grey (`C` = 1) or RGB (`C` = 3).
    pub fn decode<const C: usize>(&self) -> Result<Picture<C>, BadImage> {
        let decode = || match self.format {
            FileFormat::Jpeg => self.decode_jpeg(C == 1),
            FileFormat::Heif => self.decode_heif().map_err(damaged),
            FileFormat::Other(format) => self.decode_other(format).map_err(damaged),
        };
        // Some decoders panic on a field that no valid file has.
        let Ok(outcome) = std::panic::catch_unwind(decode) else {
            return Err(damaged("it holds an impossible value"));
        };
        let DecodedImage { image, orientation } = outcome?;
        Ok(Picture::new(into_raster(image), orientation))
    }

    /// The `image` crate fills a truncated JPEG with grey and always converts colours, so its
    /// decoder is called directly.
    fn decode_jpeg(&self, wants_grey: bool) -> Result<DecodedImage, BadImage> {
        // Cameras take liberties in their headers, so only the pixels are held to the standard.
        let lenient = DecoderOptions::default()
            .set_strict_mode(false)
            .set_max_width(MAX_SIDE as usize)
            .set_max_height(MAX_SIDE as usize);
        let strict = lenient.set_strict_mode(true);

        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(self.bytes), lenient);
        decoder.decode_headers().map_err(damaged)?;
        let colour_space = match decoder.input_colorspace() {
            Some(ColorSpace::Luma) => ColorSpace::Luma,
            Some(ColorSpace::YCbCr) if wants_grey => ColorSpace::Luma,
            _ => ColorSpace::RGB,
        };
        decoder.set_options(strict.jpeg_set_out_colorspace(colour_space));
        let pixels = decoder.decode().map_err(damaged)?;

        let image = if colour_space == ColorSpace::Luma {
            GrayImage::from_raw(self.size.x, self.size.y, pixels).map(DynamicImage::from)
        } else {
            RgbImage::from_raw(self.size.x, self.size.y, pixels).map(DynamicImage::from)
        };
        let orientation = decoder
            .exif()
            .and_then(|exif| Orientation::from_exif_chunk(exif));
        Ok(DecodedImage {
            image: image.ok_or_else(|| damaged("pixels are missing"))?,
            orientation: orientation.unwrap_or(Orientation::NoTransforms),
        })
    }

    fn decode_heif(&self) -> anyhow::Result<DecodedImage> {
        Ok(DecodedImage {
            image: Heif::open(self.bytes)?.decode(MAX_PIXELS)?,
            orientation: Orientation::NoTransforms,
        })
    }

    fn decode_other(&self, format: ImageFormat) -> image::ImageResult<DecodedImage> {
        // A GIF's frame can be larger than the picture that the pool made room for.
        let most_bytes = DECODER_BYTES_PER_PIXEL * u64::from(self.pixels()) + DECODER_FIXED_BYTES;
        let mut limits = Limits::default();
        limits.max_alloc = Some(most_bytes);

        let mut reader = ImageReader::with_format(Cursor::new(self.bytes), format);
        reader.limits(limits);
        let mut decoder = reader.into_decoder()?;
        let orientation = decoder.orientation()?;
        let image = DynamicImage::from_decoder(decoder)?;
        Ok(DecodedImage { image, orientation })
    }
}

fn into_raster<const C: usize>(mut image: DynamicImage) -> Raster<C> {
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
