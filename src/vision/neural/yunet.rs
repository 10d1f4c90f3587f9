//! YuNet. tract compiles it per input size, so any picture is searched in tiles of a few sizes.

use std::array::from_fn;
use std::sync::OnceLock;

use anyhow::Result;
use glam::{Affine2, IVec2, Vec2};
use tract_onnx::pb::ModelProto;

use super::network::{self, Network};
use crate::vision::geometry::{Bounds, without_overlaps};
use crate::vision::picture::Raster;

const TILE_SIDES: [usize; 6] = [128, 160, 224, 288, 384, 512];
/// Black around the picture, without which a face that fills it is missed.
const BORDER: i32 = 12;
/// A face up to this size is whole in some tile. Larger ones are found in a smaller copy.
const TILE_OVERLAP: i32 = 96;
/// How many times smaller each copy is than the last.
const PYRAMID_STEP: u32 = 4;
/// The largest face that YuNet was trained on.
const LARGEST_FACE: u32 = 280;
const LEAST_SCORE: f32 = 0.5;
/// The side of a cell, in pixels, in each of the three grids on which YuNet predicts.
const STRIDES: [usize; 3] = [8, 16, 32];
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

pub struct YuNet {
    model: ModelProto,
    /// One for each size of tile, compiled when it is first needed.
    networks: [OnceLock<Network>; TILE_SIDES.len()],
}

impl YuNet {
    /// Compiles the smallest network at once, so that a file that tract cannot run fails here.
    pub fn load(file: &[u8]) -> Result<Self> {
        let model = network::parse(file)?;
        let mut networks = from_fn(|_| OnceLock::new());
        networks[0] = OnceLock::from(Network::compile(&model, TILE_SIDES[0])?);
        Ok(Self { model, networks })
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
        let tiling = Tiling::cheapest(raster.size.as_ivec2());
        let mut found = Vec::new();
        for corner in tiling.corners() {
            let pixel = |x, y| pixel_or_black(raster, corner + IVec2::new(x as i32, y as i32));
            let to_raster = Affine2::from_translation(corner.as_vec2());
            for prediction in self.predict(tiling.side, pixel) {
                found.push(prediction.transformed(to_raster));
            }
        }
        found
    }

    /// Every cell that sees a face in one tile. `pixel` gives RGB at a column and row.
    pub fn predict(
        &self,
        side: usize,
        pixel: impl Fn(usize, usize) -> [f32; 3],
    ) -> Vec<Prediction> {
        let outputs = self.network(side).run(|x, y| {
            let [red, green, blue] = pixel(x, y);
            [blue, green, red]
        });
        let mut found = Vec::new();
        for level in 0..STRIDES.len() {
            found.extend(OutputGrid::new(&outputs, level, side).predictions());
        }
        found
    }

    fn network(&self, side: usize) -> &Network {
        let index = TILE_SIDES.iter().position(|&tile| tile == side);
        self.networks[index.expect("a tile's size")].get_or_init(|| {
            Network::compile(&self.model, side).expect("it compiled at another size")
        })
    }
}

/// A smaller copy, if this one could hold a face that is too large for YuNet.
fn next_level(level: &Raster<3>) -> Option<Raster<3>> {
    if level.size.max_element() <= LARGEST_FACE {
        return None;
    }
    Some(level.resized(level.size.map(|side| side.div_ceil(PYRAMID_STEP))))
}

#[inline]
fn pixel_or_black(raster: &Raster<3>, at: IVec2) -> [f32; 3] {
    let size = raster.size.as_ivec2();
    let is_inside = at.cmpge(IVec2::ZERO).all() && at.cmplt(size).all();
    if is_inside {
        raster.pixels[(at.y * size.x + at.x) as usize].map(f32::from)
    } else {
        [0.0; 3]
    }
}

/// Overlapping square tiles that cover a picture and its border, centred on the picture.
#[derive(Clone, Copy)]
struct Tiling {
    side: usize,
    /// From one tile to the next.
    step: i32,
    /// Across and down.
    count: IVec2,
    first_corner: IVec2,
}

impl Tiling {
    fn new(picture_size: IVec2, side: usize) -> Self {
        let step = side as i32 - TILE_OVERLAP;
        let bordered_size = picture_size + 2 * BORDER;
        let count = ((bordered_size - TILE_OVERLAP - 1) / step).max(IVec2::ZERO) + 1;
        let covered_size = count * step + TILE_OVERLAP;
        Self {
            side,
            step,
            count,
            first_corner: (picture_size - covered_size) / 2,
        }
    }

    /// The one with the fewest pixels to run the network on.
    fn cheapest(picture_size: IVec2) -> Self {
        let tilings = TILE_SIDES.map(|side| Self::new(picture_size, side));
        let cheapest = tilings.into_iter().min_by_key(Self::pixels);
        cheapest.expect("there are tiles")
    }

    fn pixels(&self) -> usize {
        self.count.element_product() as usize * self.side * self.side
    }

    /// The top left corner of each tile, row by row.
    fn corners(self) -> impl Iterator<Item = IVec2> {
        (0..self.count.element_product()).map(move |tile| {
            let place = IVec2::new(tile % self.count.x, tile / self.count.x);
            self.first_corner + place * self.step
        })
    }
}

/// YuNet's outputs at one stride, cell by cell. Offsets and sizes are in cells.
struct OutputGrid<'a> {
    stride: usize,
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
    fn new(outputs: &'a [Vec<f32>], level: usize, side: usize) -> Self {
        let output = |kind: usize| &outputs[kind * STRIDES.len() + level];
        Self {
            stride: STRIDES[level],
            columns: side / STRIDES[level],
            class_scores: output(0),
            object_scores: output(1),
            boxes: output(2),
            points: output(3),
        }
    }

    fn predictions(&self) -> impl Iterator<Item = Prediction> {
        (0..self.class_scores.len())
            .filter(|&cell| self.squared_score(cell) >= LEAST_SCORE.powi(2))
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
