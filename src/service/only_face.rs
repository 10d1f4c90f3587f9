//! The face that a photo enrolls.

use super::extract::Extracted;
use super::fault::{Code, Fault, Result};

/// Enough to tell that there are several.
pub const FACES_TO_LOOK_FOR: usize = 2;

/// `faces` has the most prominent first.
pub fn only_face(mut faces: Vec<Extracted>) -> Result<Extracted> {
    if faces.len() > 1 {
        return Err(Code::SeveralFaces.because(
            "the image shows several faces; crop it, or add `?face=main` to take the most prominent",
        ));
    }
    faces.pop().ok_or_else(Fault::no_face)
}
