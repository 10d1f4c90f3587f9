//! From features to a b-string: the norm, then the competition.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bstring::BString;
use super::competition::compete;
use super::encoding::{Encoding, JET_LENGTH, RELEVANT_LANDMARKS, Values};
use super::expansion::expand;
use super::features::Features;
use super::norm::Norm;
use crate::linear::Linear;

/// The part of a model that makes bits: what it knows of faces before a collection has any.
#[derive(Serialize, Deserialize)]
pub struct EncodingPrior {
    pub norm: Norm,
    /// From z-scores to the directions that best tell people apart. An embedding needs none.
    pub whitening: Option<Linear>,
    /// The 24 most relevant landmarks, in order.
    pub relevant_landmarks: Vec<usize>,
}

pub struct Encoder {
    pub encoding: Encoding,
    pub norm: Norm,
    pub prior: Option<Arc<EncodingPrior>>,
}

impl Encoder {
    pub fn encode(&self, face: &Features) -> BString {
        let values = match self.encoding.values {
            Values::Whitened => expand(&self.whitened(face)),
            Values::ZScores => self.at_chosen_landmarks(self.norm.z_scores(face)),
            Values::Deviations => self.at_chosen_landmarks(self.norm.deviations(face)),
        };
        compete(
            &values,
            self.encoding.rivals(),
            self.encoding.active_bits.into(),
        )
    }

    pub fn whitened(&self, face: &Features) -> Vec<f32> {
        let z_scores = self.norm.z_scores(face);
        match self
            .prior
            .as_ref()
            .and_then(|prior| prior.whitening.as_ref())
        {
            Some(whitening) => whitening.apply(&z_scores),
            None => z_scores,
        }
    }

    fn at_chosen_landmarks(&self, values: Vec<f32>) -> Vec<f32> {
        match &self.prior {
            Some(prior) if self.encoding.landmarks == RELEVANT_LANDMARKS => {
                let jet = |landmark: &usize| &values[landmark * JET_LENGTH..][..JET_LENGTH];
                prior
                    .relevant_landmarks
                    .iter()
                    .flat_map(jet)
                    .copied()
                    .collect()
            }
            _ => values,
        }
    }
}
