//! A collection's choice of what competes for the bits, and how.

use serde::{Deserialize, Serialize};

use super::bstring::{BITS, BString};

/// The amplitudes at one landmark.
pub const JET_LENGTH: usize = 40;
/// A whole model graph has a bit for each of its amplitudes.
pub const ALL_LANDMARKS: u8 = (BITS / JET_LENGTH) as u8;
/// The more relevant half.
pub const RELEVANT_LANDMARKS: u8 = ALL_LANDMARKS / 2;

/// What competes for the bits.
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
pub enum Values {
    /// Z-scores, with what varies between photos of one person damped, then rotated at random.
    Whitened,
    /// As in the dissertation.
    ZScores,
    /// Plain deviations from the mean, as in the dissertation.
    Deviations,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Competition {
    ByModelGraph,
    ByLandmark,
}

/// Model files and fingerprints hold it field by field, in this order.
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
        Self::new(Values::Whitened, Competition::ByModelGraph, ALL_LANDMARKS)
    }
}

impl Encoding {
    pub fn new(values: Values, competition: Competition, landmarks: u8) -> Self {
        Self {
            values,
            competition,
            active_bits: 0,
            landmarks,
        }
        .with_half_active()
    }

    /// With half of the bits set, which carries the most information.
    pub fn with_half_active(self) -> Self {
        Self {
            active_bits: (self.rivals() / 2) as u16,
            ..self
        }
    }

    fn bits_in_use(self) -> usize {
        usize::from(self.landmarks) * JET_LENGTH
    }

    /// The size of each competition.
    pub fn rivals(self) -> usize {
        match self.competition {
            Competition::ByModelGraph => self.bits_in_use(),
            Competition::ByLandmark => JET_LENGTH,
        }
    }

    /// The distance between two unrelated b-strings.
    pub fn chance_distance(self) -> f64 {
        let active = f64::from(self.active_bits) / self.rivals() as f64;
        let chance_to_differ = 2.0 * active * (1.0 - active);
        chance_to_differ * f64::from(self.landmarks) / f64::from(ALL_LANDMARKS)
    }

    /// The error says what is wrong.
    pub fn validate(self) -> Result<(), &'static str> {
        let usable_active_bits = self.rivals() / 10..=self.rivals() * 9 / 10;
        if self.is_rotated() && self != Self::default() {
            Err("`whitened` takes no options; they are for `z_scores` and `deviations`")
        } else if ![ALL_LANDMARKS, RELEVANT_LANDMARKS].contains(&self.landmarks) {
            Err("`landmarks` must be 48 or 24")
        } else if !usable_active_bits.contains(&self.active_bits.into()) {
            Err("`active_bits` must be from a tenth to nine tenths of the values that compete")
        } else {
            Ok(())
        }
    }

    /// Whether each bit is a random plane, so that any part of a b-string is a fair sample of it.
    pub fn is_rotated(self) -> bool {
        self.values == Values::Whitened
    }

    /// Where few bits are set, a template with none would be near everyone. Where half are, no
    /// count gains anything.
    pub fn accepts(self, bits: &BString) -> bool {
        let competitions = self.bits_in_use() / self.rivals();
        let winners = competitions * usize::from(self.active_bits);
        self.chance_distance() == 0.5 || bits.active() as usize == winners
    }
}
