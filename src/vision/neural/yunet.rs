//! YuNet. tract compiles it per input size, so any picture is searched in tiles of a few sizes.

use std::sync::OnceLock;

use anyhow::Result;
use glam::{Affine2, IVec2, Vec2};
use tract_onnx::pb::ModelProto;

use super::network::{self, Network};
use crate::vision::geometry::{Bounds, without_overlaps};
use crate::vision::picture::Raster;

const TILES: [usize; 6] = [128, 160, 224, 288, 384, 512];
/// Black around the picture, without which a face that fills it is missed.
const BORDER: i32 = 12;
/// A face up to this size is whole in some tile. Larger ones are found in a copy a quarter the size.
const OVERLAP: i32 = 96;
/// The largest face that YuNet was trained on.
const LARGEST_FACE: u32 = 280;
const LEAST_SCORE: f32 = 0.5;

#[derive(Clone, Copy)]
pub struct Detection {
    pub score: f32,
    pub bounds: Bounds,
    /// The eyes, the nose and the corners of the mouth, each pair from the picture's left.
    pub points: [Vec2; 5],
}

impl Detection {
    fn transformed(self, by: Affine2) -> Self {
        Self {
            bounds: self.bounds.transformed(by),
            points: self.points.map(|point| by.transform_point2(point)),
            ..self
        }
    }
}

pub struct YuNet {
    model: ModelProto,
    networks: [OnceLock<Network>; TILES.len()],
}

impl YuNet {
    pub fn load(file: &[u8]) -> Result<Self> {
        let (model, networks) = (network::parse(file)?, <[OnceLock<Network>; _]>::default());
        let smallest = Network::compile(&model, TILES[0])?;
        networks[0].get_or_init(|| smallest);
        Ok(Self { model, networks })
    }

    /// Faces of every size, the likeliest first.
    pub fn search(&self, raster: &Raster<3>) -> impl Iterator<Item = Detection> {
        let smaller = |level: &Raster<3>| {
            (level.size.max_element() > LARGEST_FACE).then(|| level.resized((level.size + 3) / 4))
        };
        let mut found = self.search_tiles(raster);
        for level in std::iter::successors(smaller(raster), smaller) {
            let to_raster = Affine2::from_scale(raster.size.as_vec2() / level.size.as_vec2());
            found.extend(
                self.search_tiles(&level)
                    .into_iter()
                    .map(|seen| seen.transformed(to_raster)),
            );
        }
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        without_overlaps(found, |seen| seen.bounds)
    }

    fn search_tiles(&self, raster: &Raster<3>) -> Vec<Detection> {
        let (size, mut found) = (raster.size.as_ivec2(), Vec::new());
        let tiles_along =
            |side: i32| ((size + 2 * BORDER - OVERLAP - 1) / (side - OVERLAP)).max(IVec2::ZERO) + 1;
        let side = TILES
            .into_iter()
            .min_by_key(|&side| tiles_along(side as i32).element_product() as usize * side * side)
            .expect("there are tiles");
        let (count, step) = (tiles_along(side as i32), side as i32 - OVERLAP);
        let first = (size - (count * step + OVERLAP)) / 2;
        for corner in (0..count.element_product())
            .map(|tile| first + IVec2::new(tile % count.x, tile / count.x) * step)
        {
            let pixel = |x: usize, y: usize| {
                let at = corner + IVec2::new(x as i32, y as i32);
                let is_inside = at.cmpge(IVec2::ZERO).all() && at.cmplt(size).all();
                if is_inside {
                    raster.pixels[(at.y * size.x + at.x) as usize].map(f32::from)
                } else {
                    [0.0; 3]
                }
            };
            found.extend(
                self.detect(side, pixel)
                    .into_iter()
                    .map(|seen| seen.transformed(Affine2::from_translation(corner.as_vec2()))),
            );
        }
        found
    }

    /// Every cell that sees a face in one tile. `pixel` gives RGB at a column and row.
    pub fn detect(&self, side: usize, pixel: impl Fn(usize, usize) -> [f32; 3]) -> Vec<Detection> {
        let network = &self.networks[TILES
            .iter()
            .position(|&tile| tile == side)
            .expect("a tile's size")];
        let network = network.get_or_init(|| {
            Network::compile(&self.model, side).expect("it compiled at another size")
        });
        let outputs = network.run(|x, y| {
            let [red, green, blue] = pixel(x, y);
            [blue, green, red]
        });
        let mut found = Vec::new();
        for (level, stride) in [8, 16, 32].into_iter().enumerate() {
            let [class, object, boxes, points] = [0, 3, 6, 9].map(|kind| &outputs[kind + level]);
            for cell in
                (0..class.len()).filter(|&cell| class[cell] * object[cell] >= LEAST_SCORE.powi(2))
            {
                let origin = Vec2::new(
                    (cell % (side / stride)) as f32,
                    (cell / (side / stride)) as f32,
                );
                let at = |offset: &[f32]| (origin + Vec2::from_slice(offset)) * stride as f32 + 0.5;
                let (centre, half) = (
                    at(&boxes[4 * cell..]),
                    Vec2::from_slice(&boxes[4 * cell + 2..]).exp() * stride as f32 / 2.0,
                );
                found.push(Detection {
                    score: (class[cell] * object[cell]).sqrt(),
                    bounds: Bounds {
                        min: centre - half,
                        max: centre + half,
                    },
                    points: std::array::from_fn(|point| at(&points[10 * cell + 2 * point..])),
                });
            }
        }
        found
    }
}
