//! HEIC and AVIF: two codecs in one kind of container. Both come out upright.

use heic_rs::context::Context;
use heic_rs::ftyp::FileType;
use heic_rs::hevc::{self, Frame};
use heic_rs::props::hvcc::HevcConfig;
use heic_rs::{
    Brand, ChromaFormat, MatrixCoefficients, Mirror, Nclx, PixelLayout, Range, Transform, color,
    grid, transform,
};
use image::metadata::Orientation;
use image::{DynamicImage, RgbImage, RgbaImage};

use super::av1::{CodedFrame, decode_av1};
use super::decoder::{DecodedImage, Decoder, ImageHeader};
use super::error::{BadImage, damaged, unsupported};

/// For the layout that cameras write: tiles, with chroma at half size and no alpha.
const BYTES_PER_PIXEL_FROM_CAMERA: u64 = 8;
const BYTES_PER_PIXEL: u64 = 16;

pub struct Heif;

impl Heif {
    /// Videos start the same way.
    pub fn reads(file: &[u8]) -> bool {
        file.get(4..8) == Some(b"ftyp")
    }
}

impl Decoder for Heif {
    /// The size is as it is coded, before any turn or crop.
    fn header(&self, file: &[u8]) -> Result<ImageHeader, BadImage> {
        let container = Container::open(file)?;
        let bytes_per_pixel = if container.has_layout_of_camera()? {
            BYTES_PER_PIXEL_FROM_CAMERA
        } else {
            BYTES_PER_PIXEL
        };
        Ok(ImageHeader {
            size: container.size()?.into(),
            bytes_per_pixel,
        })
    }

    fn decode(&self, file: &[u8], _: bool) -> Result<DecodedImage, BadImage> {
        let container = Container::open(file)?;
        let image = container.upright(container.colour_image()?)?;
        let image = if image.layout.has_alpha() {
            RgbaImage::from_raw(image.width, image.height, image.data).map(DynamicImage::from)
        } else {
            RgbImage::from_raw(image.width, image.height, image.data).map(DynamicImage::from)
        };
        Ok(DecodedImage {
            image: image.ok_or_else(|| damaged("pixels are missing"))?,
            orientation: Orientation::NoTransforms,
        })
    }

    /// Each stream declares its own size, and a panic cannot leave the AV1 decoder's C interface.
    fn is_fragile(&self) -> bool {
        true
    }
}

struct Container<'a> {
    items: Context<'a>,
    primary: u32,
}

impl<'a> Container<'a> {
    fn open(file: &'a [u8]) -> Result<Self, BadImage> {
        let meta = heic_rs::meta::parse(file).map_err(|error| match error {
            heic_rs::Error::MissingBox("meta") => unsupported("a video or a camera's raw file"),
            other => other.into(),
        })?;
        // heic-rs refuses AVIF by its brand, and reads its container all the same.
        let ftyp = FileType {
            major: Brand::Avif,
            effective: Brand::Avif,
            minor_version: 0,
            compatible_count: 0,
        };
        Ok(Self {
            primary: meta.primary,
            items: Context { file, ftyp, meta },
        })
    }

    fn size(&self) -> Result<(u32, u32), BadImage> {
        let properties = self.items.props(self.primary)?;
        Ok(self.items.coded_size(self.primary, &properties)?)
    }

    fn has_layout_of_camera(&self) -> Result<bool, BadImage> {
        let tiles = self.items.grid(self.primary)?.map(|(_, tiles)| tiles);
        let Some(&[first_tile, _, ..]) = tiles.as_deref() else {
            return Ok(false);
        };
        let chroma = self.items.props(first_tile)?.hvcc.and_then(chroma_format);
        let has_alpha = self.items.alpha_item(self.primary)?.is_some();
        Ok(chroma == Some(ChromaFormat::Yuv420) && !has_alpha)
    }

    fn colour_image(&self) -> Result<heic_rs::Image, BadImage> {
        let frame = self.frame(self.primary)?;
        let colours = self.items.props(self.primary)?.nclx;
        let alpha = match self.items.alpha_item(self.primary)? {
            Some(item) => Some(self.frame(item)?.planes),
            None => None,
        };
        let layout = match alpha {
            Some(_) => PixelLayout::Rgba8,
            None => PixelLayout::Rgb8,
        };
        let threads = Some(1);
        Ok(color::convert(
            &frame.planes,
            alpha.as_ref(),
            colours.unwrap_or(frame.colours),
            layout,
            self.most_pixels()?,
            threads,
        )?)
    }

    /// Of one frame, which may be padded beyond the picture.
    fn most_pixels(&self) -> Result<u64, BadImage> {
        const PADDING: u64 = 1 << 20;
        let (width, height) = self.size()?;
        Ok(u64::from(width) * u64::from(height) + PADDING)
    }

    /// An item that is one stream, or a grid of them.
    fn frame(&self, item: u32) -> Result<CodedFrame, BadImage> {
        let Some((layout, tile_items)) = self.items.grid(item)? else {
            return self.stream(item);
        };
        let mut tiles = Vec::new();
        let mut colours = Nclx::default();
        for tile in tile_items {
            let frame = self.stream(tile)?;
            tiles.push(frame.planes);
            colours = frame.colours;
        }
        let planes = grid::compose(&layout, &tiles, self.most_pixels()?)?;
        Ok(CodedFrame { planes, colours })
    }

    fn stream(&self, item: u32) -> Result<CodedFrame, BadImage> {
        let data = self.items.item_data(item)?;
        let properties = self.items.props(item)?;
        let frame = match properties.hvcc {
            Some(configuration) => CodedFrame {
                planes: decode_hevc(configuration, &data)?,
                colours: colours_of_iphone(),
            },
            None => decode_av1(data.into_owned()).map_err(damaged)?,
        };
        Ok(CodedFrame {
            colours: properties.nclx.unwrap_or(frame.colours),
            ..frame
        })
    }

    fn upright(&self, image: heic_rs::Image) -> Result<heic_rs::Image, BadImage> {
        // heic-rs reads `imir` by the standard's first edition, which had the axes swapped.
        let mended = |step| match step {
            Transform::Mirror(Mirror::LeftRight) => Transform::Mirror(Mirror::TopBottom),
            Transform::Mirror(Mirror::TopBottom) => Transform::Mirror(Mirror::LeftRight),
            other => other,
        };
        let steps = self.items.props(self.primary)?.transforms;
        let steps = Vec::from_iter(steps.into_iter().map(mended));
        Ok(transform::apply_all(image, &steps)?)
    }
}

fn chroma_format(configuration: HevcConfig) -> Option<ChromaFormat> {
    ChromaFormat::from_idc(configuration.chroma_format)
}

fn decode_hevc(configuration: HevcConfig, data: &[u8]) -> Result<Frame, BadImage> {
    let parameter_sets = configuration.parameter_sets();
    let slices = configuration.split_nals(data)?;
    // heic-rs loses its place in these, and calls them malformed.
    if chroma_format(configuration) == Some(ChromaFormat::Yuv422) {
        return Err(unsupported("a HEIC with 4:2:2 chroma"));
    }
    Ok(hevc::decode_still(&parameter_sets, &slices)?)
}

/// For a HEIC without a colour box, as iPhones write them. heic-rs does not pass on what the stream
/// itself says.
fn colours_of_iphone() -> Nclx {
    Nclx {
        matrix: MatrixCoefficients::Bt601,
        range: Range::Full,
        ..Nclx::default()
    }
}

impl From<heic_rs::Error> for BadImage {
    fn from(error: heic_rs::Error) -> Self {
        match error {
            heic_rs::Error::Unsupported(what) => unsupported(format!("this HEIF variant ({what})")),
            other => damaged(other),
        }
    }
}
