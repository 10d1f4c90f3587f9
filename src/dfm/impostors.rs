//! The impostor distribution: how far apart the b-strings of different people are.

use multiversion::multiversion;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

use super::bstring::{BITS, BString, fraction};

/// How much heavier than a Gaussian's the tail is. It was fitted to 15 million impostor pairs of
/// the training people, down to one in a million.
const TAIL_WEIGHT: f64 = 0.022;
/// Were everyone enrolled under two names, half a pair per subject would be genuine. The spread is
/// read above four times that many pairs.
const SUSPECT_PAIRS_PER_SUBJECT: f64 = 2.0;
/// A quantile with fewer pairs below it is mostly noise.
const LEAST_PAIRS_IN_TAIL: f64 = 50.0;
/// One standard deviation of a Gaussian. Nearer to the median, the spread cannot be read.
const SHALLOWEST_TAIL: f64 = 0.16;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Impostors {
    pub median: f64,
    pub spread: f64,
}

impl Impostors {
    /// Of random bits, which spread as narrowly as any b-strings can.
    pub fn of_random_bits() -> Self {
        Self {
            median: 0.5,
            spread: 0.5 / (BITS as f64).sqrt(),
        }
    }

    /// From one b-string for each of some of a collection's `subjects`; at least two.
    pub fn measure(sample: &[BString], subjects: usize) -> Self {
        let counts = histogram(sample);
        let pairs = counts.iter().sum::<u64>() as f64;
        let tail = deepest_trusted_tail(subjects, pairs);
        let median = quantile(&counts, 0.5 * pairs);
        let spread = (median - quantile(&counts, tail * pairs)) / tail_depth(tail);
        Self { median, spread }
    }

    /// The distance within which this share of impostors lies.
    pub fn within(self, share: f64) -> f64 {
        self.median - self.spread * tail_depth(share)
    }

    /// To figures that any JSON parser reads back exactly.
    pub fn rounded(self) -> Self {
        let round = |value: f64| (value * 1e7).round() / 1e7;
        Self {
            median: round(self.median),
            spread: round(self.spread),
        }
    }

    /// The worse of both in each respect.
    pub fn or_stricter(self, other: Self) -> Self {
        Self {
            median: self.median.min(other.median),
            spread: self.spread.max(other.spread),
        }
    }

    /// This share of the way to `other`.
    pub fn towards(self, other: Self, share: f64) -> Self {
        Self {
            median: self.median + (other.median - self.median) * share,
            spread: self.spread + (other.spread - self.spread) * share,
        }
    }

    /// For an encoding whose distances are `factor` times as large. Fewer set bits are a smaller
    /// sample, so the spread shrinks less than the distances do.
    pub fn scaled(self, factor: f64) -> Self {
        Self {
            median: self.median * factor,
            spread: self.spread * factor.sqrt(),
        }
    }
}

/// How many spreads below the median this share of impostors lies: z (1 + TAIL_WEIGHT z²), where a
/// Gaussian would have it at z.
fn tail_depth(share: f64) -> f64 {
    let z = -Normal::standard().inverse_cdf(share);
    z * (1.0 + TAIL_WEIGHT * z * z)
}

/// The share of the pairs at which the spread is read.
fn deepest_trusted_tail(subjects: usize, pairs: f64) -> f64 {
    let pairs_per_subject = subjects as f64 / 2.0;
    let suspect_share = SUSPECT_PAIRS_PER_SUBJECT / pairs_per_subject;
    suspect_share
        .max(LEAST_PAIRS_IN_TAIL / pairs)
        .min(SHALLOWEST_TAIL)
}

/// The least distance within which this many pairs lie.
fn quantile(counts: &[u64], pairs: f64) -> f64 {
    let mut within = 0;
    for (differing, count) in (0..).zip(counts) {
        within += count;
        if within as f64 >= pairs {
            return fraction(differing);
        }
    }
    1.0
}

/// For each number of differing bits, the pairs that have it.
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
    /// Before one camera that the norm has never seen. Every collection starts here.
    pub strictest: Impostors,
    /// The most varied photos. A collection that seems more varied is padded with something other
    /// than faces.
    pub loosest: Impostors,
}
