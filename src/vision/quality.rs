//! Whether a face is good enough to enroll.

use glam::Vec2;

use super::alignment::Alignment;
use super::geometry::similarity;
use super::measures::measures;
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
    #[error(
        "the photo keeps too little of the face: it is shaken, pixelated, grainy, dark or covered; \
         enroll a clearer one"
    )]
    Poor,
    #[error("it is not surely a human face; enroll a clearer photo")]
    Doubtful,
}

pub struct Quality {
    /// The inner face in grey, from the brows to the mouth, aligned on the eyes.
    pub crop: Vec<u8>,
    pub measures: Vec<f32>,
    /// Why it should not be enrolled.
    pub defect: Option<Defect>,
}

impl Quality {
    pub fn of<const C: usize>(
        excerpt: &Excerpt<C>,
        alignment: &Alignment,
        picture_size: Vec2,
    ) -> Self {
        let eyes = &alignment.five_points[..2];
        let pixels = excerpt.crop(similarity(&EYES_IN_CROP, eyes), CROP_SIDE);
        let crop: Vec<u8> = pixels
            .iter()
            .map(|&pixel| (luma(pixel) + 0.5) as u8)
            .collect();
        let chroma = pixels.iter().map(|&pixel| chroma(pixel)).sum::<f32>() / pixels.len() as f32;
        Self {
            measures: measures(&crop, chroma, alignment, picture_size),
            defect: plain_defect(&crop, alignment),
            crop,
        }
    }
}

/// One that needs nothing learnt to be seen.
fn plain_defect(crop: &[u8], alignment: &Alignment) -> Option<Defect> {
    if alignment.width < LEAST_WIDTH {
        Some(Defect::TooSmall(alignment.width as u32))
    } else if sharpness(crop) < LEAST_SHARPNESS {
        Some(Defect::Blurred)
    } else if !alignment.is_well_fitted {
        Some(Defect::BadlyFitted)
    } else {
        None
    }
}

/// The range of a pixel's channels.
fn chroma<const C: usize>(pixel: [f32; C]) -> f32 {
    pixel.into_iter().fold(f32::MIN, f32::max) - pixel.into_iter().fold(f32::MAX, f32::min)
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
