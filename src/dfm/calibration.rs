//! From a false accept rate to a threshold, by way of how far apart strangers are.

use multiversion::multiversion;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

use super::bstring::{BITS, BString, fraction};
use super::norm::PRIOR_WEIGHT;

/// The most subjects that are compared with each other.
pub const SAMPLE_SIZE: usize = 2048;
/// Fewer subjects than this say too little to be heard at all.
const LEAST_SUBJECTS: usize = 8;
/// And fewer than this, too little to be the only voice.
pub const LEAST_SUBJECTS_WITHOUT_PRIOR: usize = 20;
/// The subjects at which a collection's own distances count as much as the shipped ones.
const EVEN_AT: f64 = 6.0;
/// How much heavier than a Gaussian's the tail is: the point that a Gaussian has at z lies at z (1 + TAIL z²).
/// Fitted to 15 million pairs of strangers from the training people, down to one in a million.
const TAIL: f64 = 0.022;

/// The distribution of distances between different people.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Impostors {
    pub median: f64,
    pub spread: f64,
}

/// How many spreads below the median this share of strangers lies.
fn depth(share: f64) -> f64 {
    let z = -Normal::standard().inverse_cdf(share);
    z * (1.0 + TAIL * z * z)
}

impl Impostors {
    /// From one b-string for each of some of a collection's `subjects`; at least two.
    ///
    /// The spread is read off as deep in the tail as can be trusted: two pairs per subject lie deeper,
    /// so even if everyone were enrolled under two names, those pairs would not set it.
    pub fn measure(sample: &[BString], subjects: usize) -> Self {
        let counts = histogram(sample);
        let pairs = counts.iter().sum::<u64>() as f64;
        let quantile = |share: f64| {
            let mut below = counts.iter().scan(0, |below, count| {
                *below += count;
                Some(*below)
            });
            fraction(
                below
                    .position(|below| below as f64 >= share * pairs)
                    .unwrap_or(BITS) as u32,
            )
        };
        let anchor = (4.0 / subjects as f64).max(50.0 / pairs).min(0.16);
        Self {
            median: quantile(0.5),
            spread: (quantile(0.5) - quantile(anchor)) / depth(anchor),
        }
    }

    /// The distance within which this share of strangers lies.
    pub fn within(self, share: f64) -> f64 {
        self.median - self.spread * depth(share)
    }

    /// To figures that any JSON parser reads back exactly.
    fn rounded(self) -> Self {
        let [median, spread] = [self.median, self.spread].map(|value| (value * 1e7).round() / 1e7);
        Self { median, spread }
    }

    /// The worse of both in each respect.
    fn or_stricter(self, other: Self) -> Self {
        Self {
            median: self.median.min(other.median),
            spread: self.spread.max(other.spread),
        }
    }
}

#[multiversion(targets("x86_64+avx2+popcnt"))]
fn histogram(sample: &[BString]) -> Vec<u64> {
    let mut counts = vec![0; BITS + 1];
    for (index, a) in sample.iter().enumerate() {
        for b in &sample[..index] {
            counts[a.differing(b) as usize] += 1;
        }
    }
    counts
}

/// The extremes that training met.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ImpostorRange {
    /// Strangers before one camera that the norm has never seen. Every collection starts here.
    pub strictest: Impostors,
    /// The most varied photos. A collection that seems more varied is padded with something other than faces.
    pub loosest: Impostors,
}

impl ImpostorRange {
    pub fn scaled(self, factor: f64) -> Self {
        // Fewer set bits are a smaller sample, so the spread shrinks less than the distances do.
        let scaled = |Impostors { median, spread }| Impostors {
            median: median * factor,
            spread: spread * factor.sqrt(),
        };
        Self {
            strictest: scaled(self.strictest),
            loosest: scaled(self.loosest),
        }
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

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub strangers: Impostors,
    pub basis: Basis,
    /// How many subjects were compared with each other.
    pub subjects: usize,
}

impl Calibration {
    /// `sample` has one b-string for each of some of the `subjects`, of whom `in_norm` went into the norm.
    pub fn new(
        sample: &[BString],
        subjects: usize,
        in_norm: usize,
        shipped: Option<ImpostorRange>,
    ) -> Option<Self> {
        let count = sample.len() as f64;
        if sample.len()
            < if shipped.is_some() {
                LEAST_SUBJECTS
            } else {
                LEAST_SUBJECTS_WITHOUT_PRIOR
            }
        {
            return shipped.map(|shipped| Self {
                strangers: shipped.strictest.rounded(),
                basis: Basis::Shipped,
                subjects: 0,
            });
        }
        let measured = Impostors::measure(sample, subjects);
        // Faces that are in the mean lean away from each other, and a newcomer's does not.
        let weight = in_norm + if shipped.is_some() { PRIOR_WEIGHT } else { 0 };
        let lean = (in_norm as f64 / subjects as f64).min(1.0) / weight.max(1) as f64;
        let own = Impostors {
            median: measured.median * (1.0 - lean * std::f64::consts::FRAC_2_PI),
            // An underestimate costs more false accepts than an overestimate saves.
            spread: measured.spread * (1.0 + if shipped.is_some() { 1.0 } else { 4.0 } / count),
        };
        let (strangers, trust) = match shipped {
            // Random bits, the narrowest that any b-strings can spread.
            None => (
                own.or_stricter(Impostors {
                    median: 0.5,
                    spread: 0.5 / (BITS as f64).sqrt(),
                }),
                1.0,
            ),
            Some(ImpostorRange { strictest, loosest }) => {
                let (own, trust) = (own.or_stricter(loosest), count / (count + EVEN_AT));
                let blend = |shipped: f64, own: f64| shipped + (own - shipped) * trust;
                let blended = Impostors {
                    median: blend(strictest.median, own.median),
                    spread: blend(strictest.spread, own.spread),
                };
                (
                    if own.within(1e-3) < blended.within(1e-3) {
                        own
                    } else {
                        blended
                    },
                    trust,
                )
            }
        };
        Some(Self {
            strangers: strangers.rounded(),
            basis: if trust < 0.9 {
                Basis::Blended
            } else {
                Basis::Collection
            },
            subjects: sample.len(),
        })
    }

    /// The most differing bits that match, if a stranger has `comparisons` faces to resemble. Each
    /// gets an equal share of the rate.
    pub fn threshold(&self, false_accept_rate: f64, comparisons: u64) -> u32 {
        (self
            .strangers
            .within(false_accept_rate / comparisons.max(1) as f64)
            * BITS as f64) as u32
    }

    /// For one that comes from a file.
    pub fn is_plausible(&self) -> bool {
        (0.0..=0.5).contains(&self.strangers.median)
            && (0.004..0.5).contains(&self.strangers.spread)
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

    proptest! {
        #![proptest_config(crate::seeded(32))]

        #[test]
        fn more_faces_or_a_lower_rate_never_loosen(seed: u64, count in 0..200usize, faces in 1..1_000_000u64, rate in 1e-9..0.1f64) {
            let calibration = Calibration::new(&random_bits(seed, count), count, count, Some(SHIPPED)).unwrap();
            prop_assert!(calibration.threshold(rate, faces * 2) <= calibration.threshold(rate, faces));
            prop_assert!(calibration.threshold(rate / 2.0, faces) <= calibration.threshold(rate, faces));
        }

        #[test]
        fn random_padding_cannot_loosen_past_real_faces(seed: u64, count in 0..400usize) {
            let calibration = Calibration::new(&random_bits(seed, count), count, 0, Some(SHIPPED)).unwrap();
            prop_assert!(calibration.strangers.within(1e-3) <= SHIPPED.loosest.within(1e-3));
        }

        #[test]
        fn everyone_under_two_names_barely_moves_it(seed: u64, count in 30..200usize) {
            let people = random_bits(seed, count);
            let twice = Impostors::measure(&people.repeat(2), 2 * count).within(1e-3);
            prop_assert!((twice - Impostors::measure(&people, count).within(1e-3)).abs() < 0.015);
        }
    }
}
