//! A decision as CompreFace's `similarity`. Clients bring thresholds of their own, from 0.6 to 0.9.
//! The decision sits in a gap that spans them all.

use crate::dfm::bstring::fraction;
use crate::dfm::decision::Decision;

/// Matches lie between 1 and this much less.
const SPAN_OF_MATCHES: f64 = 0.1;
/// Everything else lies below this.
const CEILING_OF_NON_MATCHES: f64 = 0.49;
/// The power by which the similarity falls beyond the threshold.
const FALL_OFF: i32 = 8;
/// Rounds to five decimals.
const ROUNDING: f64 = 1e5;

pub fn similarity(decision: Decision) -> f64 {
    let distance = decision.distance();
    let threshold = fraction(decision.threshold.unwrap_or(0));
    let similarity = if decision.is_match() {
        similarity_of_match(distance, threshold)
    } else {
        similarity_of_non_match(distance, threshold)
    };
    (similarity * ROUNDING).round() / ROUNDING
}

fn similarity_of_match(distance: f64, threshold: f64) -> f64 {
    1.0 - SPAN_OF_MATCHES * distance / threshold.max(f64::MIN_POSITIVE)
}

fn similarity_of_non_match(distance: f64, threshold: f64) -> f64 {
    CEILING_OF_NON_MATCHES * ((1.0 - distance) / (1.0 - threshold)).powi(FALL_OFF)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::similarity;
    use crate::dfm::decision::Decision;

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn similarity_falls_with_distance_and_leaves_a_gap(
            differing in 0..1920u32,
            threshold in prop::option::of(0..960u32),
        ) {
            let decision = Decision { differing, threshold, stranger_chance: None };
            let farther = Decision { differing: differing + 1, ..decision };
            let range = if decision.is_match() { 0.9..=1.0 } else { 0.0..=0.49 };
            prop_assert!(range.contains(&similarity(decision)));
            prop_assert!(similarity(farther) <= similarity(decision));
        }
    }
}
