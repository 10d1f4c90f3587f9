//! JPEG. The `image` crate fills a truncated one with grey and always converts its colours, so the
//! decoder behind it is called directly.

use std::borrow::Cow;

use glam::UVec2;
use image::metadata::Orientation;
use image::{DynamicImage, GrayImage, RgbImage};
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;
use zune_jpeg::{ImageInfo, JpegDecoder, SampleRatios};

use super::decoder::{DecodedImage, Decoder, ImageHeader};
use super::error::{BadImage, damaged, unsupported};

/// RGB, and then grey beside it.
const BYTES_PER_PIXEL: u64 = 4;
const BITS_PER_SAMPLE: u8 = 8;
const END_MARKER: &[u8] = b"\xff\xd9";

pub struct Jpeg;

/// A file whose headers have been read.
struct OpenJpeg<'a> {
    decoder: JpegDecoder<ZCursor<&'a [u8]>>,
    info: ImageInfo,
}

impl Decoder for Jpeg {
    fn header(&self, file: &[u8]) -> Result<ImageHeader, BadImage> {
        let jpeg = OpenJpeg::new(file)?;
        Ok(ImageHeader {
            size: jpeg.size(),
            bytes_per_pixel: BYTES_PER_PIXEL + jpeg.coefficient_bytes_per_pixel(),
        })
    }

    fn decode(&self, file: &[u8], wants_grey: bool) -> Result<DecodedImage, BadImage> {
        Ok(DecodedImage {
            image: OpenJpeg::new(&with_end_marker(file)?)?.image(wants_grey)?,
            orientation: orientation(file).unwrap_or(Orientation::NoTransforms),
        })
    }

    fn is_fragile(&self) -> bool {
        false
    }
}

/// Some cameras write none, and zune-jpeg waits for more input until it meets one. Supplying it is
/// what libjpeg does. Missing rows are still noticed, but missing scans would not be.
fn with_end_marker(file: &[u8]) -> Result<Cow<'_, [u8]>, BadImage> {
    if file.ends_with(END_MARKER) || OpenJpeg::new(file)?.has_several_scans() {
        return Ok(file.into());
    }
    Ok([file, END_MARKER].concat().into())
}

/// From the first Exif block, as in viewers. zune-jpeg keeps the last.
fn orientation(mut file: &[u8]) -> Option<Orientation> {
    Orientation::from_exif_chunk(&exif::get_exif_attr_from_jpeg(&mut file).ok()?)
}

impl<'a> OpenJpeg<'a> {
    fn new(file: &'a [u8]) -> Result<Self, BadImage> {
        // Cameras take liberties in their headers, so only the pixels are held to the standard.
        let lenient = DecoderOptions::default()
            .set_strict_mode(false)
            .set_max_width(u16::MAX.into())
            .set_max_height(u16::MAX.into());
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), lenient);
        decoder.decode_headers()?;
        let info = decoder.info().expect("the headers are read");
        // The field is misnamed: it holds the samples' precision.
        let bits = info.pixel_density;
        if bits != BITS_PER_SAMPLE {
            return Err(unsupported(format!("a {bits}-bit JPEG")));
        }
        Ok(Self { decoder, info })
    }

    fn size(&self) -> UVec2 {
        UVec2::new(self.info.width.into(), self.info.height.into())
    }

    fn has_several_scans(&self) -> bool {
        self.decoder.buffers_all_coefficients() == Some(true)
    }

    /// A file of several scans keeps all its coefficients until the last.
    fn coefficient_bytes_per_pixel(&self) -> u64 {
        if !self.has_several_scans() {
            return 0;
        }
        let coefficient_bytes = if self.info.sof.is_progressive() {
            size_of::<i16>()
        } else {
            size_of::<i32>()
        };
        u64::from(self.info.components) * coefficient_bytes as u64
    }

    fn image(mut self, wants_grey: bool) -> Result<DynamicImage, BadImage> {
        let UVec2 { x, y } = self.size();
        let grey = |pixels| GrayImage::from_raw(x, y, pixels).map(DynamicImage::from);
        let image = match self.decoder.input_colorspace() {
            Some(ColorSpace::Luma) => grey(self.pixels(ColorSpace::Luma)?),
            Some(ColorSpace::YCbCr) if wants_grey => grey(self.luma()?),
            _ => RgbImage::from_raw(x, y, self.pixels(ColorSpace::RGB)?).map(DynamicImage::from),
        };
        image.ok_or_else(|| damaged("pixels are missing"))
    }

    fn luma(&mut self) -> Result<Vec<u8>, BadImage> {
        match self.info.sample_ratio {
            SampleRatios::None | SampleRatios::H | SampleRatios::HV => {
                self.pixels(ColorSpace::Luma)
            }
            // Asked for luma alone, zune-jpeg miscounts their rows.
            SampleRatios::V | SampleRatios::Generic(..) => {
                let pixels = self.pixels(ColorSpace::YCbCr)?;
                Ok(pixels.into_iter().step_by(3).collect())
            }
        }
    }

    fn pixels(&mut self, colours: ColorSpace) -> Result<Vec<u8>, BadImage> {
        let decoder = &mut self.decoder;
        let strict = decoder.options().set_strict_mode(true);
        decoder.set_options(strict.jpeg_set_out_colorspace(colours));
        let mut pixels = vec![0; decoder.output_buffer_size().expect("the headers are read")];
        match decoder.decode_into(&mut pixels) {
            // What follows the last row does not matter.
            Err(error) if decoder.decoded_output_bytes() != Some(pixels.len()) => Err(error.into()),
            _ => Ok(pixels),
        }
    }
}

impl From<DecodeErrors> for BadImage {
    fn from(error: DecodeErrors) -> Self {
        match error {
            DecodeErrors::Unsupported(coding) => {
                unsupported(format!("this JPEG's coding ({coding:?})"))
            }
            other => damaged(other),
        }
    }
}
