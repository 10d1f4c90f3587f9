//! From what a caller sent to the features of its faces.

use std::sync::Arc;

use super::codec::Codec;
use super::{Code, Fault, Result, Service};
use crate::dfm::bstring::BString;
use crate::dfm::features::Features;
use crate::model::{EngineKind, Model};
use crate::store::NormTag;
use crate::vision::Face;
use crate::vision::decode::EncodedImage;

/// The most faces that are taken from one photo, the most prominent first.
pub const MAX_FACES: usize = 128;
const DIMENSIONS: std::ops::RangeInclusive<usize> = 16..=8192;

/// The ways in which a face comes in.
#[expect(
    clippy::large_enum_variant,
    reason = "boxing would cost an import an allocation per template"
)]
pub enum Input {
    Image(Vec<u8>),
    /// The amplitudes of each jet.
    Graph(Vec<Vec<f32>>),
    Features(Vec<f32>),
    /// Features as an export holds them.
    Stored {
        model: String,
        features: Features,
    },
    Template(Template),
}

#[derive(Clone, Debug)]
pub struct Template {
    pub norm: i32,
    /// The norm's fingerprint, which tells apart equal numbers from different collections.
    pub fingerprint: Option<String>,
    pub bits: BString,
}

impl Template {
    pub fn under(norm: &NormTag, bits: BString) -> Self {
        Self {
            norm: norm.number,
            fingerprint: Some(norm.fingerprint.clone()),
            bits,
        }
    }
}

/// What is known of one face in the input.
pub struct Observation {
    /// Only for a face in a photo.
    pub face: Option<Face>,
    pub signature: Signature,
}

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "as for `Input`")]
pub enum Signature {
    Features(Features),
    Template(Template),
}

impl Signature {
    pub fn features(&self) -> Option<&Features> {
        match self {
            Self::Features(features) => Some(features),
            Self::Template(_) => None,
        }
    }
}

impl Service {
    /// Up to `most` faces, the most prominent first. Runs in a worker if the input is an image.
    pub(super) fn observe(
        &self,
        model: &Model,
        input: Input,
        most: usize,
    ) -> Result<Vec<Observation>> {
        let signature = match input {
            Input::Image(bytes) => return self.observe_photo(model, &bytes, most),
            Input::Graph(jets) => Signature::Features(
                graph_features(model, jets).map_err(|fault| fault.in_field("graph"))?,
            ),
            Input::Features(values) => Signature::Features(
                features(model, values).map_err(|fault| fault.in_field("features"))?,
            ),
            Input::Stored {
                model: maker,
                features,
            } if maker == model.id && DIMENSIONS.contains(&features.0.len()) => {
                Signature::Features(features)
            }
            Input::Stored { .. } => {
                return Err(Code::BadFeatures.because(format!(
                    "the stored features are not from this collection's model, {}",
                    model.id
                )));
            }
            Input::Template(template) => Signature::Template(template),
        };
        Ok(vec![Observation {
            face: None,
            signature,
        }])
    }

    fn observe_photo(&self, model: &Model, bytes: &[u8], most: usize) -> Result<Vec<Observation>> {
        let no_engine = || {
            Code::BadRequest
                .because("an `external` collection reads no images; send `graph` or `features`")
        };
        let engine = model.engine.as_ref().ok_or_else(no_engine)?;
        let photo = EncodedImage::open(bytes)?;
        let _room = self.pool.reserve_pixels(photo.pixels());
        let observed = |face: Face| Observation {
            signature: Signature::Features(model.kind.features(face.description.clone())),
            face: Some(face),
        };
        Ok(engine
            .faces(&photo, most)?
            .into_iter()
            .map(observed)
            .collect())
    }

    /// Observes and encodes, on the pool unless there is nothing to compute.
    pub(super) async fn encode_input(
        &self,
        codec: &Arc<Codec>,
        dimensions: Option<usize>,
        input: Input,
        most: usize,
    ) -> Result<Vec<(Observation, BString)>> {
        let (this, codec, is_light) = (
            self.clone(),
            codec.clone(),
            matches!(input, Input::Template(_)),
        );
        let job = move || {
            let encoded = |seen: Observation| {
                codec
                    .bits(&seen.signature, dimensions)
                    .map(|bits| (seen, bits))
            };
            this.observe(&codec.model, input, most)?
                .into_iter()
                .map(encoded)
                .collect()
        };
        if is_light {
            job()
        } else {
            self.pool.run(job).await?
        }
    }

    /// The same, where there must be a face.
    pub(super) async fn encode_some(
        &self,
        codec: &Arc<Codec>,
        dimensions: Option<usize>,
        input: Input,
        most: usize,
    ) -> Result<Vec<(Observation, BString)>> {
        Some(self.encode_input(codec, dimensions, input, most).await?)
            .filter(|faces| !faces.is_empty())
            .ok_or_else(Fault::no_face)
    }
}

fn graph_features(model: &Model, jets: Vec<Vec<f32>>) -> Result<Features> {
    let refuse = |why: String| Err(Code::BadGraph.because(why));
    let width = jets.first().map_or(0, Vec::len);
    if let Some(odd) = jets.iter().position(|jet| jet.len() != width) {
        return refuse(format!(
            "jet {odd} has {} amplitudes, and jet 0 has {width}",
            jets[odd].len()
        ));
    }
    if jets.iter().flatten().any(|&amplitude| amplitude < 0.0) {
        return refuse("amplitudes cannot be negative".into());
    }
    let values = match (model.kind, jets.len(), width) {
        (EngineKind::Gabor, 48, 40) => jets.concat(),
        (EngineKind::Gabor, count, _) => {
            return refuse(format!(
                "a model graph is 48 jets of 40 amplitudes, not {count} of {width}"
            ));
        }
        (EngineKind::Neural, ..) => {
            return refuse("a `neural` collection takes no model graphs; send an image".into());
        }
        (EngineKind::External, ..) => Features::new(usable(jets.concat())?, width)
            .values()
            .collect(),
    };
    features(model, values).map_err(|fault| Code::BadGraph.because(fault.detail))
}

fn features(model: &Model, values: Vec<f32>) -> Result<Features> {
    Ok(model.kind.features(usable(values)?))
}

fn usable(values: Vec<f32>) -> Result<Vec<f32>> {
    let flaw = match &values[..] {
        _ if !DIMENSIONS.contains(&values.len()) => {
            format!("a face has 16 to 8,192 values, not {}", values.len())
        }
        _ if !values.iter().all(|value| value.is_finite()) => {
            "every value must be a finite number".into()
        }
        [first, rest @ ..] if rest.iter().all(|value| value == first) => {
            "all values are the same, which describes no face".into()
        }
        _ => return Ok(values),
    };
    Err(Code::BadFeatures.because(flaw))
}
