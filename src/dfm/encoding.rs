//! From features to a b-string: the norm, then the competition.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bstring::{BITS, BString};
use super::calibration::ImpostorRange;
use super::competition::compete;
use super::expansion::expand;
use super::features::Features;
use super::norm::Norm;
use crate::linear::Linear;

/// The amplitudes at one landmark.
pub const JET_LENGTH: usize = 40;

/// What competes for the bits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Values {
    /// Z-scores, with what varies between photos of one person damped, then rotated at random
    Whitened,
    /// Z-scores, as in the dissertation
    ZScores,
    /// Plain deviations from the mean, as in the dissertation
    Deviations,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Competition {
    ByModelGraph,
    ByLandmark,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Encoding {
    pub values: Values,
    pub competition: Competition,
    /// The winners of each competition: Kite's m, or k.
    pub active_bits: u16,
    /// 48, or 24 for the most relevant ones.
    pub landmarks: u8,
}

impl Default for Encoding {
    fn default() -> Self {
        Self::new(Values::Whitened, Competition::ByModelGraph, 48)
    }
}

impl Encoding {
    /// With half of the bits set, which carries the most information.
    pub fn new(values: Values, competition: Competition, landmarks: u8) -> Self {
        let encoding = Self {
            values,
            competition,
            active_bits: 0,
            landmarks,
        };
        Self {
            active_bits: (encoding.rivals() / 2) as u16,
            ..encoding
        }
    }

    /// The size of each competition.
    fn rivals(self) -> usize {
        match self.competition {
            Competition::ByModelGraph => usize::from(self.landmarks) * JET_LENGTH,
            Competition::ByLandmark => JET_LENGTH,
        }
    }

    fn active_in_all(self) -> usize {
        usize::from(self.active_bits) * usize::from(self.landmarks) * JET_LENGTH / self.rivals()
    }

    /// The distance between two unrelated b-strings.
    pub fn chance(self) -> f64 {
        let active = f64::from(self.active_bits) / self.rivals() as f64;
        2.0 * active * (1.0 - active) * f64::from(self.landmarks) / 48.0
    }

    pub fn flaw(self) -> Option<&'static str> {
        if self.is_rotated() && self != Self::default() {
            Some("`whitened` takes no options; they are for `z_scores` and `deviations`")
        } else if ![24, 48].contains(&self.landmarks) {
            Some("`landmarks` must be 48 or 24")
        } else if !(self.rivals() / 10..=self.rivals() * 9 / 10).contains(&self.active_bits.into())
        {
            Some("`active_bits` must be from a tenth to nine tenths of the values that compete")
        } else {
            None
        }
    }

    /// Whether each bit is a random plane, so that any part of a b-string is a fair sample of it.
    pub fn is_rotated(self) -> bool {
        self.values == Values::Whitened
    }

    /// Where few bits are set, a template with none would be near everyone. Where half are, no count gains anything.
    pub fn could_give(self, bits: &BString) -> bool {
        self.chance() == 0.5 || bits.active() as usize == self.active_in_all()
    }
}

/// What a model knows of faces before a collection has any.
#[derive(Serialize, Deserialize)]
pub struct Prior {
    pub norm: Norm,
    /// From z-scores to the directions that best tell people apart. An embedding needs none.
    pub whitening: Option<Linear>,
    /// The 24 most relevant landmarks, in order.
    pub relevant_landmarks: Vec<usize>,
    /// For each encoding with half of its bits set.
    pub conditions: Vec<(Encoding, ImpostorRange)>,
}

impl Prior {
    pub fn conditions(&self, encoding: Encoding) -> ImpostorRange {
        let half = Encoding::new(encoding.values, encoding.competition, encoding.landmarks);
        let (_, conditions) = self
            .conditions
            .iter()
            .find(|(known, _)| *known == half)
            .expect("training measures every encoding");
        conditions.scaled(encoding.chance() / half.chance())
    }
}

pub struct Encoder {
    pub encoding: Encoding,
    pub norm: Norm,
    pub prior: Option<Arc<Prior>>,
}

impl Encoder {
    pub fn encode(&self, face: &Features) -> BString {
        let values = match self.encoding.values {
            Values::Whitened => expand(&self.whitened(face)),
            Values::ZScores => self.at_landmarks(self.norm.z_scores(face)),
            Values::Deviations => self.at_landmarks(self.norm.deviations(face)),
        };
        compete(
            &values,
            self.encoding.rivals(),
            self.encoding.active_bits.into(),
        )
    }

    pub fn whitened(&self, face: &Features) -> Vec<f32> {
        let z_scores = self.norm.z_scores(face);
        self.prior
            .as_ref()
            .and_then(|prior| prior.whitening.as_ref())
            .map(|whitening| whitening.apply(&z_scores))
            .unwrap_or(z_scores)
    }

    fn at_landmarks(&self, values: Vec<f32>) -> Vec<f32> {
        match &self.prior {
            Some(prior) if usize::from(self.encoding.landmarks) * JET_LENGTH < BITS => {
                jets_at(&values, &prior.relevant_landmarks)
            }
            _ => values,
        }
    }
}

pub fn jets_at<T: Copy>(values: &[T], landmarks: &[usize]) -> Vec<T> {
    landmarks
        .iter()
        .flat_map(|landmark| &values[landmark * JET_LENGTH..][..JET_LENGTH])
        .copied()
        .collect()
}
