//! The formats that the `image` crate reads.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use super::decoder::{DecodedImage, Decoder, ImageHeader};
use super::error::{BadImage, damaged, unsupported};
use super::pixels::bytes_while_converted;

/// For a decoder's tables, and for colour profiles and other metadata.
const FIXED_BYTES: u64 = 32 << 20;

pub struct CommonFormat(pub ImageFormat);

impl CommonFormat {
    fn open(&self, file: &[u8], most_bytes: u64) -> Result<impl ImageDecoder, BadImage> {
        let mut limits = Limits::default();
        limits.max_alloc = Some(most_bytes);
        let mut reader = ImageReader::with_format(Cursor::new(file), self.0);
        reader.limits(limits);
        Ok(reader.into_decoder()?)
    }

    /// How many times the decoder holds the whole picture.
    fn copies(&self) -> u64 {
        match self.0 {
            ImageFormat::Png | ImageFormat::Bmp | ImageFormat::Pnm => 1,
            _ => 3,
        }
    }
}

impl Decoder for CommonFormat {
    fn header(&self, file: &[u8]) -> Result<ImageHeader, BadImage> {
        let decoder = self.open(file, FIXED_BYTES)?;
        let colour = decoder.color_type();
        let while_decoded = self.copies() * u64::from(colour.bytes_per_pixel());
        Ok(ImageHeader {
            size: decoder.dimensions().into(),
            bytes_per_pixel: while_decoded.max(bytes_while_converted(colour)),
        })
    }

    fn decode(&self, file: &[u8], _: bool) -> Result<DecodedImage, BadImage> {
        // A GIF's frame can be larger than the picture that its header declares.
        let mut decoder = self.open(file, self.header(file)?.memory() + FIXED_BYTES)?;
        let orientation = decoder.orientation()?;
        let image = DynamicImage::from_decoder(decoder)?;
        Ok(DecodedImage { image, orientation })
    }

    /// A TIFF can hold a JPEG, which declares a size of its own.
    fn is_fragile(&self) -> bool {
        self.0 == ImageFormat::Tiff
    }
}

impl From<ImageError> for BadImage {
    fn from(error: ImageError) -> Self {
        match error {
            ImageError::Unsupported(variant) => unsupported(format!("this variant ({variant})")),
            other => damaged(other),
        }
    }
}
