//! An image file: its format, its limits, and its picture.

use std::panic::{AssertUnwindSafe, catch_unwind};

use glam::UVec2;
use image::ImageFormat;

use super::common::CommonFormat;
use super::decoder::{DecodedImage, Decoder, ImageHeader};
use super::error::{BadImage, damaged, unsupported};
use super::heif::Heif;
use super::jpeg::Jpeg;
use super::pixels::into_raster;
use super::tiff::IndirectTiff;
use crate::vision::picture::Picture;

const MAX_PIXELS: u64 = 120_000_000;
const MAX_SIDE: u32 = 65_535;
/// The bytes that one picture may take while it is decoded.
pub const MAX_MEMORY: u64 = 512 << 20;

/// How the files of some formats start that the `image` crate does not know.
const OTHER_FORMATS: [(&[u8], &str); 7] = [
    (b"\0\0\0\x0cjP  ", "JPEG 2000"),
    (b"\xff\x4f\xff\x51", "JPEG 2000"),
    (b"\0\0\0\x0cJXL ", "JPEG XL"),
    (b"\xff\x0a", "JPEG XL"),
    (b"8BPS", "Photoshop's format"),
    (b"II+\0", "BigTIFF"),
    (b"MM\0+", "BigTIFF"),
];

/// What an engine takes a picture from.
pub trait PictureSource {
    type Error;

    /// In grey (`C` = 1) or RGB (`C` = 3).
    fn decode<const C: usize>(&self) -> Result<Picture<C>, Self::Error>;
}

/// An image file whose header has been read and found acceptable.
pub struct EncodedImage<'a> {
    file: Box<dyn AsRef<[u8]> + Send + 'a>,
    decoder: Box<dyn Decoder>,
    header: ImageHeader,
}

impl<'a> EncodedImage<'a> {
    pub fn open(file: impl AsRef<[u8]> + Send + 'a) -> Result<Self, BadImage> {
        let decoder = without_panic(|| decoder_of(file.as_ref()))?;
        let header = without_panic(|| decoder.header(file.as_ref()))?;
        check_limits(header)?;
        Ok(Self {
            file: Box::new(file),
            decoder,
            header,
        })
    }

    pub fn file(&self) -> &[u8] {
        (*self.file).as_ref()
    }

    /// As it is stored, before any turn.
    pub fn size(&self) -> UVec2 {
        self.header.size
    }

    /// The most bytes that its pixels take at once.
    pub fn memory(&self) -> usize {
        self.header.memory() as usize
    }

    /// Whether decoding it could end the process, or take more memory than it declares.
    pub fn is_fragile(&self) -> bool {
        self.decoder.is_fragile()
    }
}

impl PictureSource for EncodedImage<'_> {
    type Error = BadImage;

    fn decode<const C: usize>(&self) -> Result<Picture<C>, BadImage> {
        let decode = || self.decoder.decode(self.file(), C == 1);
        let DecodedImage { image, orientation } = without_panic(decode)?;
        Ok(Picture::new(into_raster(image), orientation))
    }
}

fn decoder_of(file: &[u8]) -> Result<Box<dyn Decoder>, BadImage> {
    Ok(match image::guess_format(file) {
        _ if file.is_empty() => return Err(BadImage::Empty),
        _ if Heif::reads(file) => Box::new(Heif),
        Ok(ImageFormat::Jpeg) => Box::new(Jpeg),
        Ok(ImageFormat::Tiff) if IndirectTiff::reads(file) => Box::new(IndirectTiff),
        Ok(format) if format.reading_enabled() => Box::new(CommonFormat(format)),
        Ok(format) => return Err(unsupported(format!("the format {format:?}"))),
        Err(_) => return Err(other_format(file)),
    })
}

fn other_format(file: &[u8]) -> BadImage {
    let mut formats = OTHER_FORMATS.iter();
    let known = formats.find(|(start, _)| file.starts_with(start));
    known.map_or(BadImage::NotAnImage, |(_, name)| unsupported(name))
}

fn check_limits(header: ImageHeader) -> Result<(), BadImage> {
    if header.pixels() == 0 {
        Err(damaged("it has no pixels"))
    } else if header.pixels() > MAX_PIXELS || header.size.max_element() > MAX_SIDE {
        Err(BadImage::TooManyPixels(header.size.x, header.size.y))
    } else if header.memory() > MAX_MEMORY {
        Err(BadImage::TooMuchMemory(header.memory().div_ceil(1 << 20)))
    } else {
        Ok(())
    }
}

/// Some decoders panic on a field that no valid file has.
fn without_panic<T>(read: impl FnOnce() -> Result<T, BadImage>) -> Result<T, BadImage> {
    let outcome = catch_unwind(AssertUnwindSafe(read));
    outcome.unwrap_or_else(|_| Err(damaged("it holds an impossible value")))
}
