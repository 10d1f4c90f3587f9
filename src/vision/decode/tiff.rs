//! The TIFFs that the `image` crate does not read: those with a palette, and those in YCbCr.

use glam::UVec2;
use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, RgbImage};
use tiff_reader::{Ifd, PhotometricInterpretation, TiffError, TiffFile};

use super::decoder::{DecodedImage, Decoder, ImageHeader};
use super::error::{BadImage, damaged, unsupported};

/// A palette's colours have 16 bits, and are copied twice.
const BYTES_PER_PIXEL: u64 = 16;
const ORIENTATION_TAG: u16 = 274;

pub struct IndirectTiff;

impl IndirectTiff {
    pub fn reads(file: &[u8]) -> bool {
        use PhotometricInterpretation::{Palette, YCbCr};
        let colours = first_page(file).map(|(_, page)| page.photometric_interpretation_enum());
        matches!(colours, Ok(Some(Palette | YCbCr)))
    }
}

impl Decoder for IndirectTiff {
    fn header(&self, file: &[u8]) -> Result<ImageHeader, BadImage> {
        let (_, page) = first_page(file)?;
        Ok(ImageHeader {
            size: UVec2::new(page.width(), page.height()),
            bytes_per_pixel: BYTES_PER_PIXEL,
        })
    }

    fn decode(&self, file: &[u8], _: bool) -> Result<DecodedImage, BadImage> {
        let (tiff, page) = first_page(file)?;
        let layout = page.decoded_raster_layout()?;
        let samples = tiff.read_decoded_image_bytes_from_ifd(&page)?;
        let (width, height) = (page.width(), page.height());
        let image = match (layout.samples_per_pixel, layout.bytes_per_sample) {
            (3, 1) => RgbImage::from_raw(width, height, samples).map(DynamicImage::from),
            (3, 2) => {
                let samples = bytemuck::pod_collect_to_vec(&samples);
                ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb16)
            }
            _ => return Err(unsupported("a palette or YCbCr TIFF with further channels")),
        };
        Ok(DecodedImage {
            image: image.ok_or_else(|| damaged("pixels are missing"))?,
            orientation: orientation(&page).unwrap_or(Orientation::NoTransforms),
        })
    }

    fn is_fragile(&self) -> bool {
        true
    }
}

fn first_page(file: &[u8]) -> Result<(TiffFile, Ifd), TiffError> {
    let tiff = TiffFile::from_bytes(file.to_vec())?;
    let page = tiff.ifd(0)?.clone();
    Ok((tiff, page))
}

fn orientation(page: &Ifd) -> Option<Orientation> {
    let code = page.tag(ORIENTATION_TAG)?.value.as_u16()?;
    Orientation::from_exif(code.try_into().ok()?)
}

impl From<TiffError> for BadImage {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::UnsupportedCompression(_)
            | TiffError::UnsupportedPredictor(_)
            | TiffError::UnsupportedPlanarConfiguration(_)
            | TiffError::UnsupportedBitsPerSample(_)
            | TiffError::UnsupportedSampleFormat(_) => unsupported(format!("this TIFF ({error})")),
            other => damaged(other),
        }
    }
}
