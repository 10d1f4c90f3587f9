//! The neural engine: YuNet finds faces and five points on each, and SFace embeds them. tract runs both.

mod dequantize;
mod network;
mod prelu;
mod yunet;

use anyhow::Result;
use glam::{Affine2, Vec2};

use self::network::Network;
use self::yunet::{Prediction, YuNet};
use super::geometry::{Bounds, scale_of, similarity};
use super::picture::{Picture, Raster};
use super::{Face, Reader, Sighting, quality};

/// The side of SFace's input.
pub const SFACE_SIDE: usize = 112;
/// Where SFace expects the eyes, the nose and the corners of the mouth.
const ALIGNED: [Vec2; 5] = [
    Vec2::new(38.79, 52.20),
    Vec2::new(74.03, 52.00),
    Vec2::new(56.53, 72.24),
    Vec2::new(42.05, 92.87),
    Vec2::new(71.23, 92.70),
];
/// The side of the second look at a face, which shows the aligned crop with a margin.
const CLOSE_UP: usize = 128;
const CLOSE_UP_IN_FACE: Affine2 = Affine2::from_cols(
    Vec2::new(1.15, 0.0),
    Vec2::new(0.0, 1.15),
    Vec2::new(-17.6, -13.0),
);
/// YuNet's scores in the close-up from which there is a face, and one good enough to enroll.
const FACE: f32 = 0.7;
const WELL_FITTED: f32 = 0.8;

pub struct Neural {
    yunet: YuNet,
    sface: Network,
}

impl Neural {
    /// From the two ONNX files.
    pub fn load(yunet: &[u8], sface: &[u8]) -> Result<Self> {
        Ok(Self {
            yunet: YuNet::load(yunet)?,
            sface: Network::compile(&network::parse(sface)?, SFACE_SIDE)?,
        })
    }

    /// `crop` is 112 rows of 112 RGB pixels, 0 to 255.
    pub fn embed(&self, crop: &[[f32; 3]]) -> Vec<f32> {
        self.sface
            .run(|x, y| crop[y * SFACE_SIDE + x])
            .swap_remove(0)
    }
}

fn pose_of(points: &[Vec2; 5]) -> Affine2 {
    similarity(points, &ALIGNED).inverse()
}

impl Reader<3> for Neural {
    /// YuNet also finds faces that are upside down, a little less surely, and with its points all wrong.
    const SURELY_UPRIGHT: f32 = 0.9;

    /// Small photos fill YuNet's smallest input. In the others a face of 48 pixels keeps about 20.
    fn search_scale(&self, size: Vec2) -> f32 {
        (104.0 / size.max_element()).clamp(0.4, 1.0)
    }

    fn find(&self, raster: &Raster<3>) -> Vec<Sighting> {
        let sighting = |Prediction { points, bounds, .. }| Sighting {
            pose: pose_of(&points),
            bounds,
        };
        self.yunet
            .search(raster)
            .map(sighting)
            .filter(|seen| {
                scale_of(seen.pose) * (SFACE_SIDE as f32) < 4.0 * seen.bounds.size().max_element()
            })
            .collect()
    }

    /// YuNet places its points best on an upright face of middling size, so it looks again at such a crop.
    fn describe(&self, picture: &Picture<3>, sighting: Sighting) -> Option<Face> {
        let close_up = sighting.pose * CLOSE_UP_IN_FACE;
        let pixels = picture.excerpt(close_up, CLOSE_UP).crop(close_up, CLOSE_UP);
        let is_central = |seen: &Prediction| {
            seen.bounds
                .centre()
                .distance(Vec2::splat(CLOSE_UP as f32 / 2.0))
                < 30.0
        };
        let seen = self
            .yunet
            .detect(CLOSE_UP, |x, y| pixels[y * CLOSE_UP + x])
            .into_iter()
            .filter(is_central);
        let seen = seen
            .max_by(|a, b| a.score.total_cmp(&b.score))
            .filter(|seen| seen.score >= FACE)?;
        let points = seen.points.map(|point| close_up.transform_point2(point));
        let excerpt = picture.excerpt(pose_of(&points), SFACE_SIDE);
        let crop = quality::crop(&excerpt, [points[0], points[1]]);
        // YuNet can be sure of a face that lies on its side, and then puts upright points in a box that is too wide.
        let is_well_fitted =
            seen.score >= WELL_FITTED && seen.bounds.size().y > 1.08 * seen.bounds.size().x;
        let Bounds { min, max } = seen.bounds;
        let middles = [
            min.with_y(min.y.midpoint(max.y)),
            max.with_y(min.y.midpoint(max.y)),
            min.with_x(min.x.midpoint(max.x)),
            max.with_x(min.x.midpoint(max.x)),
        ];
        Some(Face {
            // The middles of the sides, since a tilted box's corners reach far beyond the face.
            bounds: Bounds::around(middles.map(|point| close_up.transform_point2(point)))
                .within(picture.size()),
            flaw: quality::flaw(
                seen.bounds.size().x * scale_of(close_up),
                &crop,
                is_well_fitted,
            ),
            confidence: seen.score,
            landmarks: points.into(),
            description: self.embed(&excerpt.crop(pose_of(&points), SFACE_SIDE)),
            graph: None,
            crop,
        })
    }
}
