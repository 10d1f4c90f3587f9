//! The ways in which a face comes in, and the checks on those that are not photos.

use std::sync::Arc;

use super::fault::{Code, Result};
use crate::collection::NormTag;
use crate::dfm::encoding::{ALL_LANDMARKS, JET_LENGTH};
use crate::dfm::features::{DIMENSIONS, Features};
use crate::dfm::imprint::{Description, Imprint};
use crate::model::EngineKind;

#[expect(
    clippy::large_enum_variant,
    reason = "a box would cost an import one per template"
)]
#[derive(Clone)]
pub enum Input {
    Image(Arc<[u8]>),
    /// The amplitudes of each jet.
    Graph(Vec<Vec<f32>>),
    Features(Vec<f32>),
    /// Features as an export holds them.
    Stored {
        model: String,
        description: Description,
    },
    Template(Template),
}

impl Input {
    pub fn image(file: Vec<u8>) -> Self {
        Self::Image(file.into())
    }
}

#[derive(Clone, Debug)]
pub struct Template {
    pub norm: i32,
    /// The norm's fingerprint, which tells apart equal numbers from different collections.
    pub fingerprint: Option<String>,
    pub imprint: Imprint,
}

impl Template {
    pub fn under(norm: &NormTag, imprint: Imprint) -> Self {
        Self {
            norm: norm.number,
            fingerprint: Some(norm.fingerprint.clone()),
            imprint,
        }
    }
}

/// What a face's b-string is made from.
#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "as for `Input`")]
pub enum Descriptor {
    Features(Description),
    Template(Template),
}

impl Descriptor {
    pub fn features(&self) -> Option<&Features> {
        match self {
            Self::Features(description) => Some(&description.features),
            Self::Template(_) => None,
        }
    }

    pub fn dimensions(&self) -> Option<usize> {
        self.features().map(Features::dimensions)
    }
}

pub fn describe_values(engine: EngineKind, values: Vec<f32>) -> Result<Description> {
    check_values(&values).map_err(|why| Code::BadFeatures.because(why).in_field("features"))?;
    Ok(engine.describe(values))
}

pub fn describe_graph(engine: EngineKind, jets: &[Vec<f32>]) -> Result<Description> {
    let refusal = |why| Code::BadGraph.because(why).in_field("graph");
    check_jets(engine, jets).map_err(refusal)?;
    let mut amplitudes = jets.concat();
    if engine == EngineKind::External {
        check_values(&amplitudes)
            .map_err(|why| Code::BadFeatures.because(why).in_field("graph"))?;
        amplitudes = Features::new(amplitudes, jets[0].len()).values().collect();
    }
    check_values(&amplitudes).map_err(refusal)?;
    Ok(engine.describe(amplitudes))
}

/// The error says what is wrong.
fn check_jets(engine: EngineKind, jets: &[Vec<f32>]) -> std::result::Result<(), String> {
    let length = jets.first().map_or(0, Vec::len);
    if let Some(odd) = jets.iter().position(|jet| jet.len() != length) {
        let odd_length = jets[odd].len();
        return Err(format!(
            "jet {odd} has {odd_length} amplitudes, and jet 0 has {length}"
        ));
    }
    if jets.iter().flatten().any(|&amplitude| amplitude < 0.0) {
        return Err("amplitudes cannot be negative".into());
    }
    let is_gabors_shape = jets.len() == usize::from(ALL_LANDMARKS) && length == JET_LENGTH;
    match engine {
        EngineKind::Gabor if !is_gabors_shape => Err(format!(
            "a model graph is 48 jets of 40 amplitudes, not {} of {length}",
            jets.len()
        )),
        EngineKind::Neural | EngineKind::Own(_) => Err(format!(
            "a `{engine}` collection takes no model graphs; send an image"
        )),
        _ => Ok(()),
    }
}

/// The error says what is wrong.
fn check_values(values: &[f32]) -> std::result::Result<(), String> {
    if !DIMENSIONS.contains(&values.len()) {
        Err(format!(
            "a face has 16 to 8,192 values, not {}",
            values.len()
        ))
    } else if !values.iter().all(|value| value.is_finite()) {
        Err("every value must be a finite number".into())
    } else if values.iter().all(|&value| value == values[0]) {
        Err("all values are the same, which describes no face".into())
    } else {
        Ok(())
    }
}
