//! The engines, as users name them.

use serde::{Deserialize, Serialize};

use crate::dfm::encoding::JET_LENGTH;
use crate::dfm::features::Features;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EngineKind {
    Gabor,
    Neural,
    External,
}

impl EngineKind {
    /// Each jet of a model graph is scaled to unit length; anything else as a whole.
    pub fn features(self, values: Vec<f32>) -> Features {
        let group = if self == Self::Gabor {
            JET_LENGTH
        } else {
            values.len()
        };
        Features::new(values, group)
    }
}
