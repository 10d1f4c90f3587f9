//! YuNet. A large picture is searched in tiles, which bounds the memory that it takes.

use std::array::from_fn;

use anyhow::Result;
use glam::{Affine2, IVec2, Vec2};

use super::fused::{FeatureMap, FusedNetwork};
use super::network;
use crate::vision::geometry::{Bounds, without_overlaps};
use crate::vision::picture::Raster;

const LONGEST_TILE_SIDE: i32 = 704;
/// A tile's sides are multiples of the largest stride.
const TILE_GRAIN: i32 = 32;
/// Black around the picture, without which a face that fills it is missed.
const BORDER: i32 = 12;
/// A face up to this size is whole in some tile. Larger ones are found in a smaller copy.
const TILE_OVERLAP: i32 = 96;
/// How many times smaller each copy is than the last.
const PYRAMID_STEP: u32 = 4;
/// The largest face that YuNet was trained on.
const LARGEST_FACE: u32 = 280;
/// The side of a cell, in pixels, in each of the three grids on which YuNet predicts.
const STRIDES: [usize; 3] = [8, 16, 32];
/// On each grid. The smallest faces score low, and are judged in a close-up anyway.
const LEAST_SCORES: [f32; 3] = [0.1, 0.5, 0.5];
const POINTS: usize = 5;

/// A face as one cell of YuNet's output sees it.
#[derive(Clone, Copy)]
pub struct Prediction {
    pub score: f32,
    pub bounds: Bounds,
    /// The eyes, the nose and the corners of the mouth, each pair from the picture's left.
    pub points: [Vec2; POINTS],
}

impl Prediction {
    pub fn transformed(self, by: Affine2) -> Self {
        Self {
            score: self.score,
            bounds: self.bounds.transformed(by),
            points: self.points.map(|point| by.transform_point2(point)),
        }
    }
}

pub struct YuNet(FusedNetwork);

impl YuNet {
    pub fn load(file: &[u8]) -> Result<Self> {
        FusedNetwork::of(&network::parse(file)?).map(Self)
    }

    /// Faces of every size, the likeliest first.
    pub fn search(&self, raster: &Raster<3>) -> impl Iterator<Item = Prediction> {
        let mut found = self.search_tiles(raster);
        for level in std::iter::successors(next_level(raster), next_level) {
            let to_raster = Affine2::from_scale(raster.size.as_vec2() / level.size.as_vec2());
            for prediction in self.search_tiles(&level) {
                found.push(prediction.transformed(to_raster));
            }
        }
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        without_overlaps(found, |prediction| prediction.bounds)
    }

    fn search_tiles(&self, raster: &Raster<3>) -> Vec<Prediction> {
        let tiling = Tiling::of(raster.size.as_ivec2());
        let mut found = Vec::new();
        for corner in tiling.corners() {
            let to_raster = Affine2::from_translation(corner.as_vec2());
            for prediction in self.predict(tile(raster, corner, tiling.size)) {
                found.push(prediction.transformed(to_raster));
            }
        }
        found
    }

    /// Every cell that sees a face in an RGB picture.
    pub fn predict(&self, mut picture: FeatureMap) -> Vec<Prediction> {
        let width = picture.width;
        for pixel in picture.values_mut().as_chunks_mut::<3>().0 {
            // YuNet takes blue first.
            pixel.reverse();
        }
        let outputs = self.0.run(picture);
        let mut found = Vec::new();
        for level in 0..STRIDES.len() {
            found.extend(OutputGrid::new(&outputs, level, width).predictions());
        }
        found
    }
}

/// A smaller copy, if this one could hold a face that is too large for YuNet.
fn next_level(level: &Raster<3>) -> Option<Raster<3>> {
    if level.size.max_element() <= LARGEST_FACE {
        return None;
    }
    Some(level.resized(level.size.map(|side| side.div_ceil(PYRAMID_STEP))))
}

/// What lies outside the raster is black.
fn tile(raster: &Raster<3>, corner: IVec2, size: IVec2) -> FeatureMap {
    let mut tile = FeatureMap::new(size.x as usize, size.y as usize, 3);
    tile.values_mut().fill(0.0);
    let skipped = corner.max(IVec2::ZERO).as_usizevec2();
    let black = (-corner).max(IVec2::ZERO).as_usizevec2();
    let rows = raster.pixels.chunks(raster.size.x as usize).skip(skipped.y);
    for ((_, tile_row), row) in tile.rows_mut().skip(black.y).zip(rows) {
        let channels = row[skipped.x..].as_flattened();
        for (value, &channel) in tile_row[3 * black.x..].iter_mut().zip(channels) {
            *value = channel.into();
        }
    }
    tile
}

/// Overlapping tiles that cover a picture and its border, centred on the picture.
#[derive(Clone, Copy)]
struct Tiling {
    size: IVec2,
    /// Across and down.
    count: IVec2,
    first_corner: IVec2,
}

impl Tiling {
    /// As few as it takes, and as small.
    fn of(picture_size: IVec2) -> Self {
        let to_cover = picture_size + 2 * BORDER - TILE_OVERLAP;
        let count = div_ceil(to_cover, IVec2::splat(LONGEST_TILE_SIDE - TILE_OVERLAP));
        let count = count.max(IVec2::ONE);
        let least_size = div_ceil(to_cover, count) + TILE_OVERLAP;
        let size = div_ceil(least_size, IVec2::splat(TILE_GRAIN)) * TILE_GRAIN;
        let covered_size = count * (size - TILE_OVERLAP) + TILE_OVERLAP;
        Self {
            size,
            count,
            first_corner: (picture_size - covered_size) / 2,
        }
    }

    /// The top left corner of each tile, row by row.
    fn corners(self) -> impl Iterator<Item = IVec2> {
        (0..self.count.element_product()).map(move |tile| {
            let place = IVec2::new(tile % self.count.x, tile / self.count.x);
            self.first_corner + place * (self.size - TILE_OVERLAP)
        })
    }
}

fn div_ceil(dividend: IVec2, divisor: IVec2) -> IVec2 {
    (dividend + divisor - 1).div_euclid(divisor)
}

/// YuNet's outputs at one stride, cell by cell. Offsets and sizes are in cells.
struct OutputGrid<'a> {
    stride: usize,
    least_score: f32,
    columns: usize,
    class_scores: &'a [f32],
    object_scores: &'a [f32],
    /// The offset of the centre, then the logarithms of the width and height.
    boxes: &'a [f32],
    /// The offset of each point.
    points: &'a [f32],
}

impl<'a> OutputGrid<'a> {
    /// The network gives each kind of output at every stride before the next kind.
    fn new(outputs: &'a [FeatureMap], level: usize, width: usize) -> Self {
        let output = |kind: usize| outputs[kind * STRIDES.len() + level].values();
        Self {
            stride: STRIDES[level],
            least_score: LEAST_SCORES[level],
            columns: width / STRIDES[level],
            class_scores: output(0),
            object_scores: output(1),
            boxes: output(2),
            points: output(3),
        }
    }

    fn predictions(&self) -> impl Iterator<Item = Prediction> {
        (0..self.class_scores.len())
            .filter(|&cell| self.squared_score(cell) >= self.least_score.powi(2))
            .map(|cell| self.prediction(cell))
    }

    /// A cell's score is the geometric mean of its two.
    fn squared_score(&self, cell: usize) -> f32 {
        self.class_scores[cell] * self.object_scores[cell]
    }

    fn prediction(&self, cell: usize) -> Prediction {
        let stride = self.stride as f32;
        let origin = Vec2::new((cell % self.columns) as f32, (cell / self.columns) as f32);
        let to_pixels = |offset: &[f32]| (origin + Vec2::from_slice(offset)) * stride + 0.5;

        let (centre_offset, log_size) = self.boxes[4 * cell..].split_at(2);
        let centre = to_pixels(centre_offset);
        let half_size = Vec2::from_slice(log_size).exp() * stride / 2.0;
        let point_offsets = &self.points[2 * POINTS * cell..];
        Prediction {
            score: self.squared_score(cell).sqrt(),
            bounds: Bounds {
                min: centre - half_size,
                max: centre + half_size,
            },
            points: from_fn(|point| to_pixels(&point_offsets[2 * point..])),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn tiles_cover_the_picture_and_each_touches_it(width in 1..5000, height in 1..5000) {
            let size = IVec2::new(width, height);
            let tiling = Tiling::of(size);
            let last_corner = tiling.corners().last().unwrap();
            prop_assert!(tiling.size.max_element() <= LONGEST_TILE_SIDE);
            prop_assert!(tiling.first_corner.max_element() <= -BORDER);
            prop_assert!((last_corner + tiling.size - size).min_element() >= BORDER);
            prop_assert!((tiling.first_corner + tiling.size).min_element() > 0);
            prop_assert!(last_corner.cmplt(size).all());
        }
    }
}
