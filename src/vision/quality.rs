//! Whether a face is good enough to enroll.

use glam::Vec2;

use super::geometry::similarity;
use super::picture::Excerpt;
use crate::regional::CROP_SIDE;

const EYES_IN_CROP: [Vec2; 2] = [Vec2::new(16.0, 16.0), Vec2::new(48.0, 16.0)];
/// The shares of red, green and blue in brightness (ITU-R BT.601).
const LUMA_WEIGHTS: [f32; 3] = [0.299, 0.587, 0.114];
/// A little under the 48 that is promised, since a width is only an estimate.
const LEAST_WIDTH: f32 = 42.0;
const LEAST_SHARPNESS: f32 = 0.2;
/// The distances, in the crop's pixels, over which fine and coarse detail are measured.
const FINE_STEP: usize = 2;
const COARSE_STEP: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Defect {
    #[error("the face is too small ({0} pixels wide); enroll one that is at least 48 wide")]
    TooSmall(u32),
    #[error("the face is too blurred; enroll a sharper photo")]
    Blurred,
    #[error(
        "the face is badly fitted: turned away, covered or cut off; enroll a clear photo from the \
         front"
    )]
    BadlyFitted,
}

pub struct Quality {
    /// What the face was judged on: its [`crop`].
    pub crop: Vec<u8>,
    /// Why it should not be enrolled.
    pub defect: Option<Defect>,
}

impl Quality {
    pub fn of(crop: Vec<u8>, width: f32, is_well_fitted: bool) -> Self {
        let defect = if width < LEAST_WIDTH {
            Some(Defect::TooSmall(width as u32))
        } else if sharpness(&crop) < LEAST_SHARPNESS {
            Some(Defect::Blurred)
        } else if !is_well_fitted {
            Some(Defect::BadlyFitted)
        } else {
            None
        };
        Self { crop, defect }
    }
}

/// The inner face in grey, from the brows to the mouth, aligned on the eyes.
pub fn crop<const C: usize>(excerpt: &Excerpt<C>, eyes: [Vec2; 2]) -> Vec<u8> {
    let pixels = excerpt.crop(similarity(&EYES_IN_CROP, &eyes), CROP_SIDE);
    pixels
        .into_iter()
        .map(|pixel| (luma(pixel) + 0.5) as u8)
        .collect()
}

fn luma<const C: usize>(pixel: [f32; C]) -> f32 {
    if C == 1 {
        return pixel[0];
    }
    pixel
        .iter()
        .zip(LUMA_WEIGHTS)
        .map(|(channel, weight)| channel * weight)
        .sum()
}

/// Fine detail against coarse, in the worse of the two directions so that motion blur counts too.
fn sharpness(crop: &[u8]) -> f32 {
    let along = |stride: usize| {
        detail(crop, FINE_STEP * stride) / detail(crop, COARSE_STEP * stride).max(1.0)
    };
    let across = along(1);
    let down = along(CROP_SIDE);
    across.min(down)
}

/// The root of the summed squares of the second differences between pixels `step` apart.
fn detail(crop: &[u8], step: usize) -> f32 {
    let grey = |at: usize| i32::from(crop[at]);
    let inner = COARSE_STEP..CROP_SIDE - COARSE_STEP;
    let mut energy = 0;
    for y in inner.clone() {
        for x in inner.clone() {
            let at = y * CROP_SIDE + x;
            let curvature = grey(at - step) + grey(at + step) - 2 * grey(at);
            energy += curvature.pow(2);
        }
    }
    (energy as f32).sqrt()
}
