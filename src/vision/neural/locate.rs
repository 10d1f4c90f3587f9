//! YuNet as the neural engine's detector and aligner.

use glam::{Affine2, Vec2};

use super::fused::FeatureMap;
use super::yunet::{Prediction, YuNet};
use crate::vision::alignment::Alignment;
use crate::vision::geometry::scale_of;
use crate::vision::picture::{Picture, Raster};
use crate::vision::stages::{AlignedFace, Aligner, Detection, Detector, Keenness};
use crate::vision::template::{TEMPLATE_SIDE, pose_of};

/// A face of 48 pixels keeps about 20. In a copy that would be longer than `USUAL_SEARCHED_SIDE`
/// it keeps down to 16, which YuNet still finds.
const SEARCH_SCALE: f32 = 0.4;
const LEAST_SEARCH_SCALE: f32 = 1.0 / 3.0;
const USUAL_SEARCHED_SIDE: f32 = 640.0;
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
/// YuNet also finds dogs, and faces that are upside down, a little less surely.
const SURE_SCORE: f32 = 0.9;
/// YuNet can be sure of a face that lies on its side, and then puts upright points in a box that is
/// too wide.
const LEAST_HEIGHT_TO_WIDTH: f32 = 1.08;

/// YuNet's points follow only this share of a face's tilt.
const SHARE_OF_TILT_IN_POINTS: f32 = 0.4;
/// In a close-up.
const HARMLESS_TILT: f32 = 8f32.to_radians();
/// In the picture. Up to this, the noise in the points is as large as the tilt that they miss.
const ORDINARY_TILT: f32 = 18f32.to_radians();
/// From one look to the next.
const LONGEST_TURN: f32 = 25f32.to_radians();
const MOST_LOOKS: usize = 4;
const SCORE_NOISE: f32 = 0.01;

impl Detector<3> for YuNet {
    fn search_scale(&self, size: Vec2) -> f32 {
        let side = size.max_element();
        let usual = (USUAL_SEARCHED_SIDE / side).clamp(LEAST_SEARCH_SCALE, SEARCH_SCALE);
        (LEAST_SEARCHED_SIDE / side).clamp(usual, 1.0)
    }

    fn detect(&self, raster: &Raster<3>, _: Keenness) -> Vec<Detection> {
        let detections = self.search(raster).map(|prediction| Detection {
            pose: pose_of(&prediction.points),
            bounds: prediction.bounds,
        });
        detections.filter(points_fit_box).collect()
    }
}

fn points_fit_box(detection: &Detection) -> bool {
    let face_side = scale_of(detection.pose) * TEMPLATE_SIDE as f32;
    face_side < LARGEST_FACE_FOR_BOX * detection.bounds.size().max_element()
}

impl Aligner<3> for YuNet {
    /// YuNet places its points best on an upright face of middling size, so it looks again at such
    /// a crop.
    fn align(&self, picture: &Picture<3>, detection: Detection) -> Option<AlignedFace<3>> {
        let Look {
            close_up,
            prediction,
        } = self.upright_look(picture, detection.pose)?;
        let five_points = prediction.transformed(close_up).points;
        let bounds = prediction.bounds.inscribed_after(close_up);
        let size = prediction.bounds.size();
        let is_upright = size.y > LEAST_HEIGHT_TO_WIDTH * size.x;
        let alignment = Alignment {
            bounds: bounds.within(picture.size()),
            confidence: prediction.score,
            landmarks: five_points.into(),
            five_points,
            width: size.x * scale_of(close_up),
            is_well_fitted: prediction.score >= GOOD_FIT_SCORE && is_upright,
            is_sure: prediction.score >= SURE_SCORE && is_upright,
        };
        Some(AlignedFace {
            alignment,
            excerpt: picture.excerpt(pose_of(&five_points), TEMPLATE_SIDE),
        })
    }
}

/// What YuNet sees in one close-up, in the close-up's pixels.
#[derive(Clone, Copy)]
struct Look {
    close_up: Affine2,
    prediction: Prediction,
}

impl Look {
    /// How far the face is tilted in the close-up, in radians.
    fn tilt(&self) -> f32 {
        pose_of(&self.prediction.points).x_axis.to_angle() / SHARE_OF_TILT_IN_POINTS
    }

    /// The pose that the points give, turned by the tilt that they fail to show.
    fn upright_pose(&self) -> Affine2 {
        let tilt_not_shown = self.tilt() * (1.0 - SHARE_OF_TILT_IN_POINTS);
        let turn = tilt_not_shown.clamp(-LONGEST_TURN, LONGEST_TURN);
        let centre = Affine2::from_translation(Vec2::splat(TEMPLATE_SIDE as f32 / 2.0));
        let about_centre = centre * Affine2::from_angle(turn) * centre.inverse();
        self.close_up * pose_of(&self.prediction.points) * about_centre
    }

    fn needs_another(&self) -> bool {
        let tilt_in_picture = self.upright_pose().x_axis.to_angle();
        self.tilt().abs() > HARMLESS_TILT && tilt_in_picture.abs() > ORDINARY_TILT
    }
}

impl YuNet {
    /// Turns the close-up until the face is upright in it.
    fn upright_look(&self, picture: &Picture<3>, pose: Affine2) -> Option<Look> {
        let mut look = self.look(picture, pose)?;
        for _ in 1..MOST_LOOKS {
            if !look.needs_another() {
                break;
            }
            let is_as_sure =
                |next: &Look| next.prediction.score > look.prediction.score - SCORE_NOISE;
            match self.look(picture, look.upright_pose()).filter(is_as_sure) {
                Some(next) => look = next,
                None => break,
            }
        }
        Some(look)
    }

    /// At the likeliest face in the middle of a close-up.
    fn look(&self, picture: &Picture<3>, pose: Affine2) -> Option<Look> {
        let close_up = pose * CLOSE_UP_IN_FACE;
        let pixels = picture.crop(close_up, CLOSE_UP_SIDE);
        let centre = Vec2::splat(CLOSE_UP_SIDE as f32 / 2.0);
        let prediction = self
            .predict(FeatureMap::of_pixels(CLOSE_UP_SIDE, &pixels))
            .into_iter()
            .filter(|prediction| prediction.bounds.centre().distance(centre) < FARTHEST_FROM_CENTRE)
            .filter(|prediction| prediction.score >= LEAST_FACE_SCORE)
            .max_by(|a, b| a.score.total_cmp(&b.score))?;
        Some(Look {
            close_up,
            prediction,
        })
    }
}
