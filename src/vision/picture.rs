//! A decoded photo, seen upright. The pixels stay as they were stored: turning 13 million of them
//! costs more than finding a face, so only the small copies that are taken from them are turned.

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use glam::{Affine2, IVec2, UVec2, Vec2};
use image::metadata::Orientation;

use super::geometry::{Bounds, scale_of};
use super::warp::warp;

/// What an excerpt adds on each side of its crop, as a share of the crop's size.
const EXCERPT_MARGIN: f32 = 0.125;
/// The most pixels that an excerpt keeps, along each axis, for one of its crop.
const EXCERPT_OVERSAMPLING: f32 = 1.25;

/// Rows of 8-bit pixels: `C` is 1 for grey, 3 for RGB.
#[derive(Clone)]
pub struct Raster<const C: usize> {
    pub size: UVec2,
    pub pixels: Vec<[u8; C]>,
}

impl<const C: usize> Raster<C> {
    pub fn resized(&self, size: UVec2) -> Self {
        self.resized_part(Bounds::of_size(self.size.as_vec2()), size)
    }

    pub fn scaled(&self, factor: f32) -> Self {
        let exact_size = self.size.as_vec2() * factor;
        self.resized(exact_size.round().as_uvec2().max(UVec2::ONE))
    }

    fn resized_part(&self, part: Bounds, size: UVec2) -> Self {
        let kind = if C == 1 {
            PixelType::U8
        } else {
            PixelType::U8x3
        };
        let source = ImageRef::new(self.size.x, self.size.y, self.pixels.as_flattened(), kind)
            .expect("a raster is whole");
        let mut pixels = vec![[0; C]; size.element_product() as usize];
        let mut target = Image::from_slice_u8(size.x, size.y, pixels.as_flattened_mut(), kind)
            .expect("sized above");

        let corner = part.min.as_dvec2();
        let extent = part.size().as_dvec2();
        let options = ResizeOptions::new()
            .resize_alg(ResizeAlg::Convolution(FilterType::Hamming))
            .crop(corner.x, corner.y, extent.x, extent.y);
        Resizer::new()
            .resize(&source, &mut target, &options)
            .expect("the part lies inside the raster");
        Self { size, pixels }
    }

    /// The raster with a frame that repeats its edge pixels: `before` columns and rows to the left
    /// and top, and as many to the right and bottom as it takes to reach `size`.
    pub fn framed(&self, before: u32, size: UVec2) -> Self {
        let width = self.size.x as usize;
        let mut pixels = Vec::with_capacity(size.element_product() as usize);
        for y in 0..size.y {
            let source_y = y.saturating_sub(before).min(self.size.y - 1) as usize;
            let row = &self.pixels[source_y * width..][..width];
            let row_end = ((y + 1) * size.x) as usize;
            pixels.extend(std::iter::repeat_n(row[0], before as usize));
            pixels.extend_from_slice(row);
            pixels.resize(row_end, row[width - 1]);
        }
        Self { size, pixels }
    }

    /// The raster as it looks after `turn`, and the map from there back to this one.
    pub fn turned(&self, turn: Orientation) -> (Self, Affine2) {
        let turned = self.clone().oriented(turn);
        (turned, upright_to_stored(self.size, turn))
    }

    /// The same for any angle: a square that holds the raster, with its edges drawn out.
    pub fn tilted(&self, radians: f32) -> (Self, Affine2) {
        let rotation = Affine2::from_angle(radians);
        let size = self.size.as_vec2();
        let extent = Bounds::of_size(size).transformed(rotation).size();
        let side = extent.max_element().ceil();
        let to_raster = Affine2::from_translation(size / 2.0)
            * rotation
            * Affine2::from_translation(Vec2::splat(-side / 2.0));
        let pixels = warp(&self.pixels, self.size, to_raster, side as usize);
        let rounded = |pixel: [f32; C]| pixel.map(|channel| (channel + 0.5) as u8);
        let tilted = Self {
            size: UVec2::splat(side as u32),
            pixels: pixels.into_iter().map(rounded).collect(),
        };
        (tilted, to_raster)
    }

    fn oriented(self, orientation: Orientation) -> Self {
        if orientation == Orientation::NoTransforms {
            return self;
        }
        let size = upright_size(self.size, orientation);
        let to_stored = upright_to_stored(self.size, orientation);
        let index = |pixel: IVec2| pixel.y as isize * self.size.x as isize + pixel.x as isize;
        let first = index(to_stored.transform_point2(Vec2::splat(0.5)).as_ivec2());
        let across = index(to_stored.x_axis.as_ivec2());
        let down = index(to_stored.y_axis.as_ivec2());

        let mut pixels = Vec::with_capacity(self.pixels.len());
        for y in 0..size.y as isize {
            let start = first + y * down;
            pixels.extend((0..size.x as isize).map(|x| self.pixels[(start + x * across) as usize]));
        }
        Self { size, pixels }
    }
}

/// The directions, among the stored pixels, of the upright picture's x and y axes.
fn upright_axes(orientation: Orientation) -> (Vec2, Vec2) {
    match orientation {
        Orientation::NoTransforms => (Vec2::X, Vec2::Y),
        Orientation::FlipHorizontal => (-Vec2::X, Vec2::Y),
        Orientation::Rotate180 => (-Vec2::X, -Vec2::Y),
        Orientation::FlipVertical => (Vec2::X, -Vec2::Y),
        Orientation::Rotate90FlipH => (Vec2::Y, Vec2::X),
        Orientation::Rotate90 => (-Vec2::Y, Vec2::X),
        Orientation::Rotate270FlipH => (-Vec2::Y, -Vec2::X),
        Orientation::Rotate270 => (Vec2::Y, -Vec2::X),
    }
}

fn upright_size(stored_size: UVec2, orientation: Orientation) -> UVec2 {
    let (across, _) = upright_axes(orientation);
    let is_sideways = across.x == 0.0;
    if is_sideways {
        UVec2::new(stored_size.y, stored_size.x)
    } else {
        stored_size
    }
}

fn upright_to_stored(stored_size: UVec2, orientation: Orientation) -> Affine2 {
    let (across, down) = upright_axes(orientation);
    // An axis that runs backwards starts at the far edge.
    let origin = (-across - down).max(Vec2::ZERO) * stored_size.as_vec2();
    Affine2::from_cols(across, down, origin)
}

/// A photo. Every point and pose given to it is in upright pixels.
#[derive(Clone)]
pub struct Picture<const C: usize> {
    stored: Raster<C>,
    orientation: Orientation,
}

impl<const C: usize> Picture<C> {
    pub fn new(stored: Raster<C>, orientation: Orientation) -> Self {
        Self {
            stored,
            orientation,
        }
    }

    /// What [`Self::new`] was given.
    pub fn into_parts(self) -> (Raster<C>, Orientation) {
        (self.stored, self.orientation)
    }

    pub fn size(&self) -> Vec2 {
        upright_size(self.stored.size, self.orientation).as_vec2()
    }

    /// An upright copy, `factor` times the size, and the map from it back to the picture.
    pub fn scaled(&self, factor: f32) -> (Raster<C>, Affine2) {
        let copy = self.stored.scaled(factor).oriented(self.orientation);
        let to_picture = Affine2::from_scale(self.size() / copy.size.as_vec2());
        (copy, to_picture)
    }

    /// An upright copy at full size.
    pub fn to_raster(&self) -> Raster<C> {
        let (copy, _) = self.scaled(1.0);
        copy
    }

    /// The rows of the square that `pose` places in the picture. Several crops of one place are
    /// cheaper from an [`Excerpt`].
    pub fn crop(&self, pose: Affine2, side: usize) -> Vec<[f32; C]> {
        self.excerpt(pose, side).crop(pose, side)
    }

    /// The surroundings of a square crop, shrunk to about the crop's own resolution so that
    /// sampling does not alias.
    pub fn excerpt(&self, pose: Affine2, side: usize) -> Excerpt<C> {
        let to_stored = upright_to_stored(self.stored.size, self.orientation);
        let part = self.surroundings(Bounds::of_square(to_stored * pose, side as f32));
        let reduction = (scale_of(pose) / EXCERPT_OVERSAMPLING).max(1.0);
        let size = (part.size() / reduction).ceil();
        let from_stored =
            Affine2::from_scale(size / part.size()) * Affine2::from_translation(-part.min);
        Excerpt {
            raster: self.stored.resized_part(part, size.as_uvec2()),
            from_picture: from_stored * to_stored,
        }
    }

    /// The stored pixels of a crop and its margin: at least one, even if the crop lies outside.
    fn surroundings(&self, crop: Bounds) -> Bounds {
        let size = self.stored.size.as_vec2();
        let margin = crop.size() * EXCERPT_MARGIN;
        let min = (crop.min - margin).floor().clamp(Vec2::ZERO, size - 1.0);
        let max = (crop.max + margin).ceil().clamp(min + 1.0, size);
        Bounds { min, max }
    }
}

/// For pixels that are upright already.
impl<const C: usize> From<Raster<C>> for Picture<C> {
    fn from(upright: Raster<C>) -> Self {
        Self::new(upright, Orientation::NoTransforms)
    }
}

/// A part of a picture that crops are cut from.
pub struct Excerpt<const C: usize> {
    raster: Raster<C>,
    from_picture: Affine2,
}

impl<const C: usize> Excerpt<C> {
    /// The rows of the square that `pose` places in the picture.
    pub fn crop(&self, pose: Affine2, side: usize) -> Vec<[f32; C]> {
        let to_raster = self.from_picture * pose;
        warp(&self.raster.pixels, self.raster.size, to_raster, side)
    }
}
