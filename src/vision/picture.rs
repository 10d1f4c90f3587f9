//! A decoded photo, seen upright. The pixels stay as they were stored: turning 13 million of them
//! costs more than finding a face, so only the small copies that are taken from them are turned.

use fast_image_resize::images::{Image, ImageRef};
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};
use glam::{Affine2, UVec2, Vec2};
use image::metadata::Orientation;
use multiversion::multiversion;

use super::geometry::{Bounds, scale_of};

/// Rows of 8-bit pixels: `C` is 1 for grey, 3 for RGB.
#[derive(Clone)]
pub struct Raster<const C: usize> {
    pub size: UVec2,
    pub pixels: Vec<[u8; C]>,
}

impl<const C: usize> Raster<C> {
    pub fn resized(&self, size: UVec2) -> Self {
        self.resized_part(
            Bounds {
                min: Vec2::ZERO,
                max: self.size.as_vec2(),
            },
            size,
        )
    }

    fn resized_part(&self, part: Bounds, size: UVec2) -> Self {
        let kind = if C == 1 {
            PixelType::U8
        } else {
            PixelType::U8x3
        };
        let mut pixels = vec![[0; C]; size.element_product() as usize];
        let from = ImageRef::new(self.size.x, self.size.y, self.pixels.as_flattened(), kind);
        let to = Image::from_slice_u8(size.x, size.y, pixels.as_flattened_mut(), kind);
        let (corner, extent) = (part.min.as_dvec2(), part.size().as_dvec2());
        let options = ResizeOptions::new()
            .resize_alg(ResizeAlg::Convolution(FilterType::Hamming))
            .crop(corner.x, corner.y, extent.x, extent.y);
        Resizer::new()
            .resize(
                &from.expect("a raster is whole"),
                &mut to.expect("sized above"),
                &options,
            )
            .expect("the part lies inside the raster");
        Self { size, pixels }
    }

    /// The raster with a frame that repeats its edge pixels: `before` columns and rows to the left
    /// and top, and as many to the right and bottom as it takes to reach `size`.
    pub fn framed(&self, before: u32, size: UVec2) -> Self {
        let width = self.size.x as usize;
        let mut pixels = Vec::with_capacity(size.element_product() as usize);
        for y in 0..size.y {
            let row = &self.pixels
                [y.saturating_sub(before).min(self.size.y - 1) as usize * width..][..width];
            pixels.extend(std::iter::repeat_n(row[0], before as usize));
            pixels.extend_from_slice(row);
            pixels.resize(((y + 1) * size.x) as usize, row[width - 1]);
        }
        Self { size, pixels }
    }

    fn oriented(self, orientation: Orientation) -> Self {
        if orientation == Orientation::NoTransforms {
            return self;
        }
        let (size, to_stored) = upright(self.size, orientation);
        let origin = to_stored.transform_point2(Vec2::splat(0.5)).as_ivec2();
        let index = |p: glam::IVec2| p.y as isize * self.size.x as isize + p.x as isize;
        let (across, down) = (
            index(to_stored.x_axis.as_ivec2()),
            index(to_stored.y_axis.as_ivec2()),
        );
        let mut pixels = Vec::with_capacity(self.pixels.len());
        for y in 0..size.y as isize {
            let start = index(origin) + y * down;
            pixels.extend((0..size.x as isize).map(|x| self.pixels[(start + x * across) as usize]));
        }
        Self { size, pixels }
    }

    /// The raster as it looks after `turn`, and the way from there back to this one.
    pub fn turned(&self, turn: Orientation) -> (Self, Affine2) {
        (self.clone().oriented(turn), upright(self.size, turn).1)
    }
}

/// The size of stored pixels once `orientation` is applied, and the way back to them.
fn upright(stored: UVec2, orientation: Orientation) -> (UVec2, Affine2) {
    let (across, down) = match orientation {
        Orientation::NoTransforms => (Vec2::X, Vec2::Y),
        Orientation::FlipHorizontal => (-Vec2::X, Vec2::Y),
        Orientation::Rotate180 => (-Vec2::X, -Vec2::Y),
        Orientation::FlipVertical => (Vec2::X, -Vec2::Y),
        Orientation::Rotate90FlipH => (Vec2::Y, Vec2::X),
        Orientation::Rotate90 => (-Vec2::Y, Vec2::X),
        Orientation::Rotate270FlipH => (-Vec2::Y, -Vec2::X),
        Orientation::Rotate270 => (Vec2::Y, -Vec2::X),
    };
    let origin = (-across - down).max(Vec2::ZERO) * stored.as_vec2();
    let size = if across.x == 0.0 {
        UVec2::new(stored.y, stored.x)
    } else {
        stored
    };
    (size, Affine2::from_cols(across, down, origin))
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

    pub fn size(&self) -> Vec2 {
        upright(self.stored.size, self.orientation).0.as_vec2()
    }

    /// An upright copy, `factor` times the size, and the way from it back to the picture.
    pub fn scaled(&self, factor: f32) -> (Raster<C>, Affine2) {
        let size = (self.stored.size.as_vec2() * factor)
            .round()
            .as_uvec2()
            .max(UVec2::ONE);
        let copy = self.stored.resized(size).oriented(self.orientation);
        let back = Affine2::from_scale(self.size() / copy.size.as_vec2());
        (copy, back)
    }

    /// The surroundings of a square crop, shrunk to the crop's own resolution so that sampling does not alias.
    pub fn excerpt(&self, pose: Affine2, side: usize) -> Excerpt<C> {
        let to_stored = upright(self.stored.size, self.orientation).1;
        let (crop, size) = (
            Bounds::of_square(to_stored * pose, side as f32),
            self.stored.size.as_vec2(),
        );
        let min = (crop.min - crop.size() / 8.0)
            .floor()
            .clamp(Vec2::ZERO, size - 1.0);
        let part = Bounds {
            min,
            max: (crop.max + crop.size() / 8.0).ceil().clamp(min + 1.0, size),
        };
        let shrunk = (part.size() / (scale_of(pose) / 1.25).max(1.0)).ceil();
        Excerpt {
            raster: self.stored.resized_part(part, shrunk.as_uvec2()),
            from_picture: Affine2::from_scale(shrunk / part.size())
                * Affine2::from_translation(-part.min)
                * to_stored,
        }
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
        warp(&self.raster, self.from_picture * pose, side)
    }
}

/// Bilinear; points outside take the nearest edge. Each row goes in three passes, of which the first and last vectorise.
#[multiversion(targets("x86_64+avx2"))]
fn warp<const C: usize>(raster: &Raster<C>, to_raster: Affine2, side: usize) -> Vec<[f32; C]> {
    /// For each step along one axis: the pixel before the point, and the share of the one after.
    #[inline(always)]
    fn locate(start: f32, step: f32, length: u32, pixels: &mut [u32], shares: &mut [f32]) {
        for (x, (pixel, share)) in (0..pixels.len() as i32).zip(pixels.iter_mut().zip(shares)) {
            let at = (start + step * x as f32 - 0.5)
                .max(0.0)
                .min((length - 1) as f32);
            // Adding 2²³ leaves a whole number in the low bits. A cast would check for overflow, one at a time.
            (*pixel, *share) = (
                (at.floor() + 8_388_608.0).to_bits() & 0x7f_ffff,
                at - at.floor(),
            );
        }
    }
    let (mut columns, mut rows, mut across, mut down) = (
        vec![0; side],
        vec![0; side],
        vec![0.0; side],
        vec![0.0; side],
    );
    let (
        UVec2 {
            x: width,
            y: height,
        },
        mut corners,
        mut crop,
    ) = (
        raster.size,
        vec![[[0; C]; 4]; side],
        vec![[0.0; C]; side * side],
    );
    for (y, out) in crop.chunks_mut(side).enumerate() {
        let start = to_raster.transform_point2(Vec2::new(0.5, y as f32 + 0.5));
        locate(
            start.x,
            to_raster.x_axis.x,
            width,
            &mut columns,
            &mut across,
        );
        locate(start.y, to_raster.x_axis.y, height, &mut rows, &mut down);
        for (corners, (&column, &row)) in corners.iter_mut().zip(columns.iter().zip(&rows)) {
            let (at, right) = (
                (row * width + column) as usize,
                usize::from(column + 1 < width),
            );
            let below = if row + 1 < height {
                at + width as usize
            } else {
                at
            };
            *corners = [
                raster.pixels[at],
                raster.pixels[at + right],
                raster.pixels[below],
                raster.pixels[below + right],
            ];
        }
        let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
        for ((out, [a, b, c, d]), (&across, &down)) in
            out.iter_mut().zip(&corners).zip(across.iter().zip(&down))
        {
            for i in 0..C {
                out[i] = mix(
                    mix(a[i].into(), b[i].into(), across),
                    mix(c[i].into(), d[i].into(), across),
                    down,
                );
            }
        }
    }
    crop
}
