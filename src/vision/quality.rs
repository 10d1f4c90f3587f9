//! Whether a face is good enough to enroll.

use glam::Vec2;

use super::geometry::similarity;
use super::picture::Excerpt;
use crate::regional::CROP_SIDE;

const EYES_IN_CROP: [Vec2; 2] = [Vec2::new(16.0, 16.0), Vec2::new(48.0, 16.0)];
/// A little under the 48 that is promised, since a width is only an estimate.
const LEAST_WIDTH: f32 = 42.0;
const LEAST_SHARPNESS: f32 = 0.2;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Flaw {
    #[error("the face is too small ({0} pixels wide); enroll one that is at least 48 wide")]
    TooSmall(u32),
    #[error("the face is too blurred; enroll a sharper photo")]
    Blurred,
    #[error(
        "the face is badly fitted: turned away, covered or cut off; enroll a clear photo from the front"
    )]
    BadlyFitted,
}

/// The inner face in grey, from the brows to the mouth.
pub fn crop<const C: usize>(excerpt: &Excerpt<C>, eyes: [Vec2; 2]) -> Vec<u8> {
    let grey = |pixel: [f32; C]| {
        if C == 1 {
            pixel[0]
        } else {
            pixel
                .iter()
                .zip([0.299, 0.587, 0.114])
                .map(|(c, share)| c * share)
                .sum()
        }
    };
    excerpt
        .crop(similarity(&EYES_IN_CROP, &eyes), CROP_SIDE)
        .into_iter()
        .map(|pixel| (grey(pixel) + 0.5) as u8)
        .collect()
}

pub fn flaw(width: f32, crop: &[u8], is_well_fitted: bool) -> Option<Flaw> {
    if width < LEAST_WIDTH {
        Some(Flaw::TooSmall(width as u32))
    } else if sharpness(crop) < LEAST_SHARPNESS {
        Some(Flaw::Blurred)
    } else {
        (!is_well_fitted).then_some(Flaw::BadlyFitted)
    }
}

/// Fine detail against coarse, in the worse of the two directions so that motion blur counts too.
fn sharpness(crop: &[u8]) -> f32 {
    let detail = |step: usize| {
        let inner =
            (6..CROP_SIDE - 6).flat_map(|y| (6..CROP_SIDE - 6).map(move |x| y * CROP_SIDE + x));
        let curvature = |at: usize| {
            i32::from(crop[at - step]) + i32::from(crop[at + step]) - 2 * i32::from(crop[at])
        };
        (inner.map(|at| curvature(at).pow(2)).sum::<i32>() as f32).sqrt()
    };
    (detail(2) / detail(6).max(1.0)).min(detail(2 * CROP_SIDE) / detail(6 * CROP_SIDE).max(1.0))
}
