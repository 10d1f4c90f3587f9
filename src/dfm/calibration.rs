//! From a false accept rate to a threshold, by way of the impostor distribution.

use std::f64::consts::FRAC_2_PI;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bstring::{BITS, BString};
use super::encoding::Encoding;
use super::impostors::{ImpostorRange, Impostors};
use super::norm::PRIOR_MEAN_WEIGHT;

/// Raise it with any change to this file's formulas, or to a model's [`CalibrationPrior`].
/// Collections whose thresholds are older then measure theirs again, and keep their faces.
pub const THRESHOLDS_VERSION: u32 = 1;
/// The rates that can be asked for.
pub const FALSE_ACCEPT_RATES: RangeInclusive<f64> = 1e-9..=0.1;
pub const DEFAULT_FALSE_ACCEPT_RATE: f64 = 0.001;
/// The most subjects that are compared with each other.
pub const SAMPLE_SIZE: usize = 2048;
/// Fewer subjects than this say too little to be heard at all.
const LEAST_SUBJECTS: usize = 8;
/// And fewer than this, too little to be the only voice.
pub const LEAST_SUBJECTS_WITHOUT_PRIOR: usize = 20;
/// How many subjects the shipped distribution is worth.
const PRIOR_IMPOSTORS_WEIGHT: f64 = 6.0;
/// The share from which thresholds are said to be the collection's own.
const MOSTLY_OWN: f64 = 0.9;
/// By how many parts per sampled subject the spread is widened, with and without a prior to fall
/// back on. An underestimate costs more false accepts than an overestimate saves.
const SPREAD_MARGIN: f64 = 1.0;
const SPREAD_MARGIN_WITHOUT_PRIOR: f64 = 4.0;

/// The part of a model that makes thresholds: the impostors that training met, for each encoding
/// with half of its bits set.
#[derive(Serialize, Deserialize)]
pub struct CalibrationPrior(pub Vec<(Encoding, ImpostorRange)>);

impl CalibrationPrior {
    pub fn range(&self, encoding: Encoding) -> ImpostorRange {
        let half = encoding.with_half_active();
        let measured = self.0.iter().find(|(known, _)| *known == half);
        let (_, range) = measured.expect("training measures every encoding");
        let factor = encoding.chance_distance() / half.chance_distance();
        ImpostorRange {
            strictest: range.strictest.scaled(factor),
            loosest: range.loosest.scaled(factor),
        }
    }
}

/// What a collection has to say about its impostors.
#[derive(Clone, Copy)]
pub struct Evidence<'a> {
    /// One b-string for each of some of the subjects.
    pub sample: &'a [BString],
    pub subjects: usize,
    pub subjects_in_norm: usize,
}

impl Evidence<'_> {
    /// The sample's own distribution, corrected for what a newcomer would meet.
    fn impostors(&self, prior_mean_weight: usize, spread_margin: f64) -> Impostors {
        let measured = Impostors::measure(self.sample, self.subjects);
        Impostors {
            median: measured.median * self.in_sample_correction(prior_mean_weight),
            spread: measured.spread * (1.0 + spread_margin / self.sample.len() as f64),
        }
    }

    /// Two faces that are both in a mean of n have a correlation of -1/n, which adds 2/πn to their
    /// distance. A newcomer's face has none.
    fn in_sample_correction(&self, prior_mean_weight: usize) -> f64 {
        let share_in_norm = (self.subjects_in_norm as f64 / self.subjects as f64).min(1.0);
        let faces_in_mean = (self.subjects_in_norm + prior_mean_weight).max(1);
        let anticorrelation = share_in_norm / faces_in_mean as f64;
        1.0 - anticorrelation * FRAC_2_PI
    }
}

/// What a calibration rests on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Shipped,
    Blended,
    Collection,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration {
    /// The [`THRESHOLDS_VERSION`] that made it.
    pub version: u32,
    pub impostors: Impostors,
    pub basis: Basis,
    /// How many subjects were compared with each other.
    pub subjects: usize,
}

impl Calibration {
    /// Starts at the strictest of the shipped range, and moves to the collection's own figures as
    /// it grows.
    pub fn with_prior(evidence: Evidence, shipped: ImpostorRange) -> Self {
        let sampled = evidence.sample.len();
        if sampled < LEAST_SUBJECTS {
            return Self::new(shipped.strictest, Basis::Shipped, 0);
        }
        let own = evidence.impostors(PRIOR_MEAN_WEIGHT, SPREAD_MARGIN);
        let own = own.or_stricter(shipped.loosest);
        let own_share = sampled as f64 / (sampled as f64 + PRIOR_IMPOSTORS_WEIGHT);
        let blended = shipped.strictest.towards(own, own_share);
        // Evidence for a stricter threshold counts at once.
        let is_own_stricter =
            own.within(DEFAULT_FALSE_ACCEPT_RATE) < blended.within(DEFAULT_FALSE_ACCEPT_RATE);
        let impostors = if is_own_stricter { own } else { blended };
        let basis = if own_share < MOSTLY_OWN {
            Basis::Blended
        } else {
            Basis::Collection
        };
        Self::new(impostors, basis, sampled)
    }

    /// `None` while there are too few subjects to accept anyone.
    pub fn without_prior(evidence: Evidence) -> Option<Self> {
        let sampled = evidence.sample.len();
        if sampled < LEAST_SUBJECTS_WITHOUT_PRIOR {
            return None;
        }
        let own = evidence.impostors(0, SPREAD_MARGIN_WITHOUT_PRIOR);
        let impostors = own.or_stricter(Impostors::of_random_bits());
        Some(Self::new(impostors, Basis::Collection, sampled))
    }

    fn new(impostors: Impostors, basis: Basis, subjects: usize) -> Self {
        Self {
            version: THRESHOLDS_VERSION,
            impostors: impostors.rounded(),
            basis,
            subjects,
        }
    }

    /// The most differing bits that match, if an impostor has `comparisons` faces to resemble. Each
    /// gets an equal share of the rate.
    pub fn threshold(&self, false_accept_rate: f64, comparisons: usize) -> u32 {
        let rate_per_face = false_accept_rate / comparisons.max(1) as f64;
        (self.impostors.within(rate_per_face) * BITS as f64) as u32
    }

    /// Whether b-strings could have given it. A calibration from a file may hold anything.
    pub fn is_plausible(&self) -> bool {
        let Impostors { median, spread } = self.impostors;
        (0.0..=0.5).contains(&median) && (0.004..0.5).contains(&spread)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const SHIPPED: ImpostorRange = ImpostorRange {
        strictest: Impostors {
            median: 0.46,
            spread: 0.034,
        },
        loosest: Impostors {
            median: 0.5,
            spread: 0.019,
        },
    };

    fn random_bits(seed: u64, count: usize) -> Vec<BString> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        (0..count).map(|_| BString(rng.random())).collect()
    }

    fn of_random_bits(seed: u64, subjects: usize, subjects_in_norm: usize) -> Calibration {
        let sample = &random_bits(seed, subjects);
        Calibration::with_prior(
            Evidence {
                sample,
                subjects,
                subjects_in_norm,
            },
            SHIPPED,
        )
    }

    proptest! {
        #![proptest_config(crate::seeded(32))]

        #[test]
        fn more_faces_or_a_lower_rate_never_loosen(
            seed: u64,
            subjects in 0..200usize,
            faces in 1..1_000_000usize,
            rate in FALSE_ACCEPT_RATES,
        ) {
            let calibration = of_random_bits(seed, subjects, subjects);
            let threshold = calibration.threshold(rate, faces);
            prop_assert!(calibration.threshold(rate, faces * 2) <= threshold);
            prop_assert!(calibration.threshold(rate / 2.0, faces) <= threshold);
        }

        #[test]
        fn random_padding_cannot_loosen_past_real_faces(seed: u64, subjects in 0..400usize) {
            let calibration = of_random_bits(seed, subjects, 0);
            prop_assert!(calibration.impostors.within(1e-3) <= SHIPPED.loosest.within(1e-3));
        }

        #[test]
        fn everyone_under_two_names_barely_moves_it(seed: u64, count in 30..200usize) {
            let people = random_bits(seed, count);
            let once = Impostors::measure(&people, count).within(1e-3);
            let twice = Impostors::measure(&people.repeat(2), 2 * count).within(1e-3);
            prop_assert!((twice - once).abs() < 0.015);
        }
    }
}
