//! YuNet as the neural engine's detector and aligner.

use glam::{Affine2, Vec2};

use super::sface::{SFACE_SIDE, pose_of};
use super::yunet::{Prediction, YuNet};
use crate::vision::alignment::Alignment;
use crate::vision::geometry::{Bounds, scale_of};
use crate::vision::picture::{Picture, Raster};
use crate::vision::stages::{AlignedFace, Aligner, Detection, Detector};

/// A face of 48 pixels keeps about 20, which YuNet still finds.
const SEARCH_SCALE: f32 = 0.4;
/// Small photos fill YuNet's smallest input.
const LEAST_SEARCHED_SIDE: f32 = 104.0;
/// Points whose normalised face is this many times as large as their box belong to no face.
const LARGEST_FACE_FOR_BOX: f32 = 4.0;

/// The side of the second look at a face, which shows the normalised face with a margin.
const CLOSE_UP_SIDE: usize = 128;
const CLOSE_UP_IN_FACE: Affine2 = Affine2::from_cols(
    Vec2::new(1.15, 0.0),
    Vec2::new(0.0, 1.15),
    Vec2::new(-17.6, -13.0),
);
/// A face that is farther than this from the close-up's centre is a neighbour's.
const FARTHEST_FROM_CENTRE: f32 = 30.0;
/// YuNet's score in the close-up from which there is a face.
const LEAST_FACE_SCORE: f32 = 0.7;
/// The score from which it fits well enough to enroll.
const GOOD_FIT_SCORE: f32 = 0.8;
/// YuNet also finds faces that are upside down, a little less surely, and with its points all
/// wrong.
const SURELY_UPRIGHT_SCORE: f32 = 0.9;
/// YuNet can be sure of a face that lies on its side, and then puts upright points in a box that is
/// too wide.
const LEAST_HEIGHT_TO_WIDTH: f32 = 1.08;

impl Detector<3> for YuNet {
    fn search_scale(&self, size: Vec2) -> f32 {
        (LEAST_SEARCHED_SIDE / size.max_element()).clamp(SEARCH_SCALE, 1.0)
    }

    fn detect(&self, raster: &Raster<3>) -> Vec<Detection> {
        let detections = self.search(raster).map(|prediction| Detection {
            pose: pose_of(&prediction.points),
            bounds: prediction.bounds,
        });
        detections.filter(points_fit_box).collect()
    }
}

fn points_fit_box(detection: &Detection) -> bool {
    let face_side = scale_of(detection.pose) * SFACE_SIDE as f32;
    face_side < LARGEST_FACE_FOR_BOX * detection.bounds.size().max_element()
}

impl Aligner<3> for YuNet {
    /// YuNet places its points best on an upright face of middling size, so it looks again at such
    /// a crop.
    fn align(&self, picture: &Picture<3>, detection: Detection) -> Option<AlignedFace<3>> {
        let close_up = detection.pose * CLOSE_UP_IN_FACE;
        let prediction = central_face(self, picture, close_up)?;
        let five_points = prediction
            .points
            .map(|point| close_up.transform_point2(point));
        // A tilted box's corners reach far beyond the face.
        let extremes = middles_of_sides(prediction.bounds);
        let bounds = Bounds::around(extremes.map(|point| close_up.transform_point2(point)));
        let size = prediction.bounds.size();
        let is_upright = size.y > LEAST_HEIGHT_TO_WIDTH * size.x;
        let alignment = Alignment {
            bounds: bounds.within(picture.size()),
            confidence: prediction.score,
            landmarks: five_points.into(),
            five_points,
            width: size.x * scale_of(close_up),
            is_well_fitted: prediction.score >= GOOD_FIT_SCORE && is_upright,
        };
        Some(AlignedFace {
            alignment,
            excerpt: picture.excerpt(pose_of(&five_points), SFACE_SIDE),
        })
    }

    fn surely_upright(&self) -> f32 {
        SURELY_UPRIGHT_SCORE
    }
}

/// The likeliest face in the middle of a close-up, in the close-up's pixels.
fn central_face(yunet: &YuNet, picture: &Picture<3>, close_up: Affine2) -> Option<Prediction> {
    let pixels = picture.crop(close_up, CLOSE_UP_SIDE);
    let centre = Vec2::splat(CLOSE_UP_SIDE as f32 / 2.0);
    yunet
        .predict(CLOSE_UP_SIDE, |x, y| pixels[y * CLOSE_UP_SIDE + x])
        .into_iter()
        .filter(|prediction| prediction.bounds.centre().distance(centre) < FARTHEST_FROM_CENTRE)
        .filter(|prediction| prediction.score >= LEAST_FACE_SCORE)
        .max_by(|a, b| a.score.total_cmp(&b.score))
}

fn middles_of_sides(bounds: Bounds) -> [Vec2; 4] {
    let Bounds { min, max } = bounds;
    let centre = Vec2::new(min.x.midpoint(max.x), min.y.midpoint(max.y));
    [
        centre.with_x(min.x),
        centre.with_x(max.x),
        centre.with_y(min.y),
        centre.with_y(max.y),
    ]
}
