//! The face that a photo enrolls.

use super::extract::Extracted;
use super::fault::{Code, Fault, Result};
use crate::collection::Settings;
use crate::model::Model;
use crate::vision::Wanted;

/// Enough to see another person behind the copies of a portrait.
const FACES_TO_LOOK_FOR: usize = 4;
/// An identity card repeats its portrait, small and faint. Such a copy has at most this share of
/// the portrait's width, and is nearer to it than strangers come.
const WIDEST_COPY: f32 = 0.7;
const FARTHEST_COPY: f64 = 0.3;

/// With `main_face`, the most prominent of several is taken rather than refused.
pub fn wanted_to_enroll(settings: &Settings, main_face: bool) -> Wanted {
    Wanted {
        with_portraits: settings.keep_portraits,
        ..Wanted::faces(if main_face { 1 } else { FACES_TO_LOOK_FOR })
    }
}

pub fn only_face(model: &Model, mut faces: Vec<Extracted>) -> Result<Extracted> {
    faces.sort_by(|a, b| width(a).total_cmp(&width(b)));
    let widest = faces.pop().ok_or_else(Fault::no_face)?;
    if !faces.iter().all(|other| is_copy(model, other, &widest)) {
        return Err(Code::SeveralFaces.because(
            "the image shows several faces; crop it, or add `?face=main` to take the most \
             prominent",
        ));
    }
    Ok(widest)
}

fn width(extracted: &Extracted) -> f32 {
    let face = extracted.face.as_ref();
    face.map_or(0.0, |face| face.alignment.width)
}

fn is_copy(model: &Model, copy: &Extracted, portrait: &Extracted) -> bool {
    let features = copy
        .descriptor
        .features()
        .zip(portrait.descriptor.features());
    let is_alike = |(copy, portrait)| model.distance(copy, portrait) <= FARTHEST_COPY;
    width(copy) <= WIDEST_COPY * width(portrait) && features.is_some_and(is_alike)
}
