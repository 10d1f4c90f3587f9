//! HEIC and AVIF: two codecs in one kind of container. Both come out upright.

use anyhow::{Context as _, Result, bail, ensure};
use heic_rs::context::Context;
use heic_rs::ftyp::FileType;
use heic_rs::hevc::Frame;
use heic_rs::{
    Brand, ChromaFormat, DecodeOptions, MatrixCoefficients, Nclx, PixelLayout, Range, color,
    transform,
};
use image::{DynamicImage, RgbImage, RgbaImage};
use re_rav1d::{Decoder, PlanarImageComponent, Settings};

use super::decode::MAX_PIXELS;

pub struct Heif<'a>(Context<'a>);

impl<'a> Heif<'a> {
    /// Videos start the same way, and fail in `open`.
    pub fn could_be(bytes: &[u8]) -> bool {
        bytes.get(4..8) == Some(b"ftyp")
    }

    pub fn open(file: &'a [u8]) -> Result<Self> {
        // heic-rs refuses AVIF by its brand, and reads its container all the same.
        let ftyp = FileType {
            major: Brand::Avif,
            effective: Brand::Avif,
            minor_version: 0,
            compatible_count: 0,
        };
        Ok(Self(Context {
            file,
            ftyp,
            meta: heic_rs::meta::parse(file)?,
        }))
    }

    /// As it is coded, before any turn or crop.
    pub fn size(&self) -> Result<(u32, u32)> {
        Ok(self
            .0
            .coded_size(self.0.meta.primary, &self.0.props(self.0.meta.primary)?)?)
    }

    pub fn decode(&self) -> Result<DynamicImage> {
        let alpha = self.0.alpha_item(self.0.meta.primary)?;
        [Some(self.0.meta.primary), alpha]
            .into_iter()
            .flatten()
            .try_for_each(|item| self.check_hevc_size(item))?;
        let layout = if alpha.is_some() {
            PixelLayout::Rgba8
        } else {
            PixelLayout::Rgb8
        };
        let heic_rs::Image {
            data,
            width,
            height,
            ..
        } = match heic_rs::ftyp::parse(self.0.file) {
            Ok(_) => heic_rs::decode(
                self.0.file,
                &DecodeOptions::default()
                    .with_layout(layout)
                    .with_alpha(true)
                    .with_max_pixels(Some(MAX_PIXELS)),
            )?,
            Err(_) => self.decode_avif(alpha, layout)?,
        };
        let image = match alpha {
            Some(_) => RgbaImage::from_raw(width, height, data).map(DynamicImage::from),
            None => RgbImage::from_raw(width, height, data).map(DynamicImage::from),
        };
        image.context("pixels are missing")
    }

    /// The pool made room for the size that the container declares, and heic-rs goes by the streams' own.
    fn check_hevc_size(&self, item: u32) -> Result<()> {
        let mut pixels = 0;
        for tile in self.0.grid(item)?.map_or(vec![item], |(_, tiles)| tiles) {
            let sets = self
                .0
                .props(tile)?
                .hvcc
                .map(|config| config.parameter_sets())
                .unwrap_or_default();
            let sizes = sets
                .iter()
                .filter_map(|set| heic_rs::hevc::probe(&[set]).ok());
            pixels += sizes
                .map(|size| u64::from(size.width) * u64::from(size.height))
                .max()
                .unwrap_or(0);
        }
        let (width, height) = self.size()?;
        // Tiles overhang the picture's edge.
        ensure!(
            pixels <= 2 * u64::from(width) * u64::from(height) + (1 << 20),
            "it holds more pixels than it declares"
        );
        Ok(())
    }

    fn decode_avif(&self, alpha: Option<u32>, layout: PixelLayout) -> Result<heic_rs::Image> {
        let (primary, properties) = (self.0.meta.primary, self.0.props(self.0.meta.primary)?);
        if self.0.grid(primary)?.is_some() {
            bail!("an AVIF made of tiles is not read; save it as JPEG");
        }
        let (frame, colours) = self.av1_frame(primary)?;
        let alpha = alpha
            .map(|item| self.av1_frame(item))
            .transpose()?
            .map(|(frame, _)| frame);
        let image = color::convert(
            &frame,
            alpha.as_ref(),
            properties.nclx.unwrap_or(colours),
            layout,
            MAX_PIXELS,
            Some(1),
        )?;
        Ok(transform::apply_all(image, &properties.transforms)?)
    }

    fn av1_frame(&self, item: u32) -> Result<(Frame, Nclx)> {
        let (mut settings, (width, height)) = (Settings::new(), self.size()?);
        settings.set_n_threads(1);
        settings.set_max_frame_delay(1);
        // The pool made room for the size that the container declares, so the stream may not exceed it.
        settings.set_frame_size_limit(width * height);
        let mut decoder = Decoder::with_settings(&settings)?;
        let data = self.0.item_data(item)?.into_owned();
        ensure!(!data.is_empty(), "it has no pixels");
        decoder
            .send_data(data, None, None, None)
            .or_else(|error| if error.is_again() { Ok(()) } else { Err(error) })?;
        let picture = decoder.get_picture()?;

        let sample_bytes = picture.bit_depth().div_ceil(8);
        let plane = |component| -> Vec<u16> {
            let sample = |bytes: &[u8]| {
                bytes
                    .iter()
                    .rev()
                    .fold(0, |sample, &byte| sample << 8 | u16::from(byte))
            };
            picture
                .plane(component)
                .chunks(sample_bytes)
                .map(sample)
                .collect()
        };
        let chroma = match picture.pixel_layout() {
            re_rav1d::PixelLayout::I400 => ChromaFormat::Monochrome,
            re_rav1d::PixelLayout::I420 => ChromaFormat::Yuv420,
            re_rav1d::PixelLayout::I422 => ChromaFormat::Yuv422,
            re_rav1d::PixelLayout::I444 => ChromaFormat::Yuv444,
        };
        let colour_plane = |component| {
            if chroma == ChromaFormat::Monochrome {
                Vec::new()
            } else {
                plane(component)
            }
        };
        let frame = Frame {
            width: picture.width(),
            height: picture.height(),
            bit_depth: picture.bit_depth() as u8,
            chroma,
            y: plane(PlanarImageComponent::Y),
            cb: colour_plane(PlanarImageComponent::U),
            cr: colour_plane(PlanarImageComponent::V),
            y_stride: picture.stride(PlanarImageComponent::Y) / sample_bytes as u32,
            c_stride: picture.stride(PlanarImageComponent::U) / sample_bytes as u32,
        };
        let range = if picture.color_range() == re_rav1d::pixel::YUVRange::Full {
            Range::Full
        } else {
            Range::Limited
        };
        Ok((
            frame,
            Nclx {
                matrix: MatrixCoefficients::from_code(picture.matrix_coefficients() as u16),
                range,
                ..Nclx::default()
            },
        ))
    }
}
