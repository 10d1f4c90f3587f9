//! The engines, as users name them.

use std::fmt;
use std::str::FromStr;

use arrayvec::ArrayString;
use serde::{Deserialize, Serialize};

use crate::dfm::encoding::JET_LENGTH;
use crate::dfm::features::Features;
use crate::dfm::fidelity::Fidelity;
use crate::dfm::imprint::Description;

const LONGEST_NAME: usize = 32;

/// Rows and exports hold a built-in engine as its name, and any other as `{"own": name}`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EngineKind {
    Gabor,
    Neural,
    External,
    /// One that a manifest describes.
    Own(ArrayString<LONGEST_NAME>),
}

#[derive(Debug, thiserror::Error)]
#[error("an engine's name is up to 32 small letters, digits, `_` and `-`")]
pub struct BadEngineName;

impl FromStr for EngineKind {
    type Err = BadEngineName;

    fn from_str(name: &str) -> Result<Self, BadEngineName> {
        let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
        match name {
            "gabor" => Ok(Self::Gabor),
            "neural" => Ok(Self::Neural),
            "external" => Ok(Self::External),
            _ if name.is_empty() || !name.bytes().all(is_plain) => Err(BadEngineName),
            _ => name.parse().map(Self::Own).map_err(|_| BadEngineName),
        }
    }
}

impl fmt::Display for EngineKind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Gabor => "gabor",
            Self::Neural => "neural",
            Self::External => "external",
            Self::Own(name) => name,
        })
    }
}

impl EngineKind {
    /// Each jet of a model graph is scaled to unit length; anything else as a whole.
    fn group_length(self, values: &[f32]) -> usize {
        if self == Self::Gabor {
            JET_LENGTH
        } else {
            values.len()
        }
    }

    pub fn features(self, values: Vec<f32>) -> Features {
        let group = self.group_length(&values);
        Features::new(values, group)
    }

    /// Of values that a caller has sent. Only those that `encode` made carry a fidelity.
    pub fn describe(self, values: Vec<f32>) -> Description {
        let carried = Fidelity::from_lengths(&values, self.group_length(&values));
        Description {
            fidelity: carried.filter(|_| self != Self::External),
            features: self.features(values),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn a_graph_carries_its_features_and_its_fidelity(
            amplitudes in prop::collection::vec(0.0..1.0f32, 48 * JET_LENGTH),
            share in 0.0..1.0,
        ) {
            let sent = Description {
                features: EngineKind::Gabor.features(amplitudes),
                fidelity: Fidelity::new(share),
            };
            let received = EngineKind::Gabor.describe(sent.values_with_fidelity());
            prop_assert_eq!(received.features, sent.features);
            prop_assert_eq!(received.fidelity, sent.fidelity);
        }
    }
}
