//! HEIC and AVIF: two codecs in one kind of container. Both come out upright.

use anyhow::{Context as _, Result, bail, ensure};
use glam::UVec2;
use heic_rs::context::Context;
use heic_rs::ftyp::FileType;
use heic_rs::{Brand, DecodeOptions, PixelLayout, color, transform};
use image::{DynamicImage, RgbImage, RgbaImage};

use super::av1::Av1Frame;

pub struct Heif<'a> {
    container: Context<'a>,
}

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
        let meta = heic_rs::meta::parse(file)?;
        let container = Context { file, ftyp, meta };
        Ok(Self { container })
    }

    /// As it is coded, before any turn or crop.
    pub fn size(&self) -> Result<UVec2> {
        let primary = self.container.meta.primary;
        let properties = self.container.props(primary)?;
        Ok(self.container.coded_size(primary, &properties)?.into())
    }

    pub fn decode(&self, max_pixels: u64) -> Result<DynamicImage> {
        let primary = self.container.meta.primary;
        let alpha = self.container.alpha_item(primary)?;
        self.check_hevc_size(primary)?;
        if let Some(alpha) = alpha {
            self.check_hevc_size(alpha)?;
        }

        let layout = match alpha {
            Some(_) => PixelLayout::Rgba8,
            None => PixelLayout::Rgb8,
        };
        let is_heic = heic_rs::ftyp::parse(self.container.file).is_ok();
        let decoded = if is_heic {
            self.decode_heic(layout, max_pixels)?
        } else {
            self.decode_avif(alpha, layout, max_pixels)?
        };

        let image = if alpha.is_some() {
            RgbaImage::from_raw(decoded.width, decoded.height, decoded.data).map(DynamicImage::from)
        } else {
            RgbImage::from_raw(decoded.width, decoded.height, decoded.data).map(DynamicImage::from)
        };
        image.context("pixels are missing")
    }

    /// The pool made room for the size that the container declares, and heic-rs goes by the
    /// streams' own.
    fn check_hevc_size(&self, item: u32) -> Result<()> {
        let tiles = match self.container.grid(item)? {
            Some((_, tiles)) => tiles,
            None => vec![item],
        };
        let mut coded_pixels = 0;
        for tile in tiles {
            coded_pixels += self.hevc_pixels(tile)?;
        }
        let declared_pixels = self.size()?.as_u64vec2().element_product();
        ensure!(
            coded_pixels <= with_tile_overhang(declared_pixels),
            "it holds more pixels than it declares"
        );
        Ok(())
    }

    /// The pixels of the largest frame that a tile's parameter sets describe: 0 unless it is HEVC.
    fn hevc_pixels(&self, tile: u32) -> Result<u64> {
        let Some(configuration) = self.container.props(tile)?.hvcc else {
            return Ok(0);
        };
        let mut most = 0;
        for set in configuration.parameter_sets() {
            if let Ok(frame) = heic_rs::hevc::probe(&[set]) {
                most = most.max(u64::from(frame.width) * u64::from(frame.height));
            }
        }
        Ok(most)
    }

    fn decode_heic(&self, layout: PixelLayout, max_pixels: u64) -> Result<heic_rs::Image> {
        let options = DecodeOptions::default()
            .with_layout(layout)
            .with_alpha(true)
            .with_max_pixels(Some(max_pixels));
        Ok(heic_rs::decode(self.container.file, &options)?)
    }

    fn decode_avif(
        &self,
        alpha_item: Option<u32>,
        layout: PixelLayout,
        max_pixels: u64,
    ) -> Result<heic_rs::Image> {
        let primary = self.container.meta.primary;
        let properties = self.container.props(primary)?;
        if self.container.grid(primary)?.is_some() {
            bail!("an AVIF made of tiles is not read; save it as JPEG");
        }
        let frame = self.av1_frame(primary)?;
        let alpha = match alpha_item {
            Some(item) => Some(self.av1_frame(item)?.planes),
            None => None,
        };
        let colours = properties.nclx.unwrap_or(frame.colours);
        let threads = Some(1);
        let image = color::convert(
            &frame.planes,
            alpha.as_ref(),
            colours,
            layout,
            max_pixels,
            threads,
        )?;
        Ok(transform::apply_all(image, &properties.transforms)?)
    }

    fn av1_frame(&self, item: u32) -> Result<Av1Frame> {
        // The pool made room for the size that the container declares, so the stream may not
        // exceed it.
        let max_pixels = self.size()?.element_product();
        let stream = self.container.item_data(item)?.into_owned();
        Av1Frame::decode(stream, max_pixels)
    }
}

/// The most pixels that the tiles of a picture may hold, given that they overhang its edge.
fn with_tile_overhang(pixels: u64) -> u64 {
    2 * pixels + (1 << 20)
}
