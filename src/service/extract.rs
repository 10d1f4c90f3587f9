//! From what a caller sent to the features of its faces.

use std::sync::Arc;

use super::fault::{Code, Result};
use super::input::{Descriptor, Input, describe_graph, describe_values};
use super::isolation::IsolatedImage;
use super::models::Models;
use super::pool::{Lane, Pool};
use crate::dfm::features::{DIMENSIONS, Features};
use crate::model::Model;
use crate::vision::decode::EncodedImage;
use crate::vision::quality::Defect;
use crate::vision::{Engine, Face, Wanted};

/// The most faces that are taken from one photo, the most prominent first.
pub const MAX_FACES: usize = 128;
/// A picture that takes more bytes is bulk work. A phone's photo takes less.
const MOST_MEMORY_OF_SINGLE_CALL: usize = 128 << 20;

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
            Defect::Poor | Defect::Doubtful => Code::FacePoor,
        };
        Err(code.because(defect))
    }
}

/// An input that has passed the checks that cost little.
pub enum CheckedInput {
    Photo(Engine, EncodedImage<'static>),
    Described(Descriptor),
}

impl From<Descriptor> for Extracted {
    fn from(descriptor: Descriptor) -> Self {
        Self {
            face: None,
            descriptor,
        }
    }
}

#[derive(Clone)]
pub struct Extractor {
    pub pool: Arc<Pool>,
    pub models: Models,
}

impl Extractor {
    /// For a single call: what `then` makes of the input's faces. It
    /// runs on the pool, unless the input is a template and there is nothing to compute.
    pub async fn extract<T: Send + 'static>(
        &self,
        collection: &str,
        model: Arc<Model>,
        input: Input,
        wanted: Wanted,
        then: impl FnOnce(Vec<Extracted>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if let Input::Template(template) = input {
            return then(vec![Descriptor::Template(template).into()]);
        }
        let lane = Lane::single(collection);
        let _place = self.pool.admit(&lane)?;
        let check = {
            let extractor = self.clone();
            let model = model.clone();
            move || extractor.check(&model, input)
        };
        let input = self.pool.run(lane.clone(), check).await??;
        self.extract_checked(lane, model, input, wanted, then).await
    }

    /// Blocks, since a file's headers can be long.
    pub fn check(&self, model: &Model, input: Input) -> Result<CheckedInput> {
        let descriptor = match input {
            Input::Image(file) => {
                let engine = model.engine.clone().ok_or_else(|| {
                    let why =
                        "an `external` collection reads no images; send `graph` or `features`";
                    Code::BadRequest.because(why)
                })?;
                return Ok(CheckedInput::Photo(engine, EncodedImage::open(file)?));
            }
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
        Ok(CheckedInput::Described(descriptor))
    }

    /// The second half of [`Self::extract`].
    pub async fn extract_checked<T: Send + 'static>(
        &self,
        lane: Lane,
        model: Arc<Model>,
        input: CheckedInput,
        wanted: Wanted,
        then: impl FnOnce(Vec<Extracted>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let memory = match &input {
            CheckedInput::Photo(_, image) => image.memory(),
            CheckedInput::Described(_) => 0,
        };
        let lane = if memory > MOST_MEMORY_OF_SINGLE_CALL {
            lane.into_bulk()
        } else {
            lane
        };
        let job = move || then(faces(&model, input, wanted)?);
        self.pool.run_with_memory(lane, memory, job).await?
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
}

fn faces(model: &Model, input: CheckedInput, wanted: Wanted) -> Result<Vec<Extracted>> {
    let faces = match input {
        CheckedInput::Photo(engine, image) => engine.faces(&IsolatedImage(image), wanted)?,
        CheckedInput::Described(descriptor) => return Ok(vec![descriptor.into()]),
    };
    let with_features = |mut face: Face| Extracted {
        descriptor: Descriptor::Features(model.describe(&mut face)),
        face: Some(face),
    };
    Ok(faces.into_iter().map(with_features).collect())
}
