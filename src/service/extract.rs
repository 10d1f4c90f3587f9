//! From what a caller sent to the features of its faces.

use std::sync::Arc;

use super::fault::{Code, Fault, Result};
use super::input::{DIMENSIONS, Descriptor, Input, describe_graph, describe_values};
use super::models::Models;
use super::pool::Pool;
use crate::dfm::features::Features;
use crate::model::Model;
use crate::vision::Face;
use crate::vision::decode::EncodedImage;
use crate::vision::quality::Defect;

/// The most faces that are taken from one photo, the most prominent first.
pub const MAX_FACES: usize = 128;

/// What is known of one face in the input.
pub struct Extracted {
    /// Only for a face in a photo.
    pub face: Option<Face>,
    pub descriptor: Descriptor,
}

impl Extracted {
    pub fn check_fit_to_enroll(&self) -> Result<()> {
        let Some(defect) = self.face.as_ref().and_then(|face| face.quality.defect) else {
            return Ok(());
        };
        let code = match defect {
            Defect::TooSmall(_) => Code::FaceTooSmall,
            Defect::Blurred => Code::FaceBlurred,
            Defect::BadlyFitted => Code::FaceBadlyFitted,
            Defect::Poor => Code::FacePoor,
        };
        Err(code.because(defect))
    }
}

/// Its methods block, so they are called from a job of the pool.
#[derive(Clone)]
pub struct Extractor {
    pub pool: Arc<Pool>,
    pub models: Models,
}

impl Extractor {
    /// Up to `most` faces, the most prominent first.
    pub fn faces(&self, model: &Model, input: Input, most: usize) -> Result<Vec<Extracted>> {
        let descriptor = match input {
            Input::Image(bytes) => return self.faces_in_photo(model, &bytes, most),
            Input::Graph(jets) => Descriptor::Features(describe_graph(model.kind, &jets)?),
            Input::Features(values) => Descriptor::Features(describe_values(model.kind, values)?),
            Input::Stored {
                model: maker,
                description,
            } => {
                self.check_stored(model, &maker, &description.features)?;
                Descriptor::Features(description)
            }
            Input::Template(template) => Descriptor::Template(template),
        };
        Ok(vec![Extracted {
            face: None,
            descriptor,
        }])
    }

    /// The most prominent face.
    pub fn main_face(&self, model: &Model, input: Input) -> Result<Extracted> {
        self.faces(model, input, 1)?
            .pop()
            .ok_or_else(Fault::no_face)
    }

    fn check_stored(&self, model: &Model, maker: &str, features: &Features) -> Result<()> {
        if self.models.shares_features(maker, model) && DIMENSIONS.contains(&features.dimensions())
        {
            return Ok(());
        }
        Err(Code::BadFeatures.because(format!(
            "the stored features are not from this collection's model, {}",
            model.id
        )))
    }

    fn faces_in_photo(&self, model: &Model, bytes: &[u8], most: usize) -> Result<Vec<Extracted>> {
        let engine = model.engine.as_ref().ok_or_else(|| {
            Code::BadRequest
                .because("an `external` collection reads no images; send `graph` or `features`")
        })?;
        let image = EncodedImage::open(bytes)?;
        let _memory = self.pool.reserve_pixels(image.pixels());
        let with_features = |mut face: Face| Extracted {
            descriptor: Descriptor::Features(model.describe(&mut face)),
            face: Some(face),
        };
        Ok(engine
            .faces(&image, most)?
            .into_iter()
            .map(with_features)
            .collect())
    }
}
