//! Spreads any number of values over 1,920 by fixed random rotations. Each bit of the competition
//! then tells one side of a plane, so the Hamming distance measures the angle between two faces.
//!
//! Stored b-strings depend on every constant here.

use super::bstring::BITS;

/// A rotation is this many rounds of random signs and a Walsh-Hadamard transform.
const ROUNDS: usize = 3;
/// One random word gives this many signs.
const SIGNS_PER_WORD: usize = 64;

pub fn expand(values: &[f32]) -> Vec<f32> {
    let block_size = values.len().next_power_of_two().max(SIGNS_PER_WORD);
    let mut expanded = vec![0.0f32; BITS.next_multiple_of(block_size)];
    let mut random_words = (0..).map(split_mix);
    for block in expanded.chunks_mut(block_size) {
        block[..values.len()].copy_from_slice(values);
        for _ in 0..ROUNDS {
            let (runs, _) = block.as_chunks_mut();
            for (run, word) in runs.iter_mut().zip(&mut random_words) {
                flip_signs(run, word);
            }
            hadamard(block);
        }
    }
    expanded.truncate(BITS);
    expanded
}

/// Negates the values whose bit in `word` is set.
fn flip_signs(values: &mut [f32; SIGNS_PER_WORD], word: u64) {
    for (place, value) in values.iter_mut().enumerate() {
        let sign_bit = ((word >> place) as u32) << 31;
        *value = f32::from_bits(value.to_bits() ^ sign_bit);
    }
}

/// SplitMix64. Spelt out because a library's stream may change between its versions.
fn split_mix(index: u64) -> u64 {
    let state = (index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ state >> 31
}

/// Every pass has the same shape, pairs in and halves out, which vectorises at any size.
fn hadamard(values: &mut [f32]) {
    let mut previous = values.to_vec();
    for _ in 0..values.len().ilog2() {
        previous.copy_from_slice(values);
        let (pairs, _) = previous.as_chunks();
        let (sums, differences) = values.split_at_mut(pairs.len());
        for (([a, b], sum), difference) in pairs.iter().zip(sums).zip(differences) {
            *sum = a + b;
            *difference = a - b;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use proptest::prelude::*;

    use super::*;
    use crate::dfm::competition::compete;
    use crate::linear::scale_to_unit;

    proptest! {
        #![proptest_config(crate::seeded(48))]

        #[test]
        fn distance_measures_the_angle(
            pairs in prop::collection::vec((-1.0..1.0f32, -1.0..1.0f32), 16..3000),
            mix in 0.0..2.0f32,
        ) {
            let mut a: Vec<f32> = pairs.iter().map(|&(value, _)| value).collect();
            let mut b: Vec<f32> = pairs.iter().map(|&(value, noise)| value + mix * noise).collect();
            scale_to_unit(&mut a);
            scale_to_unit(&mut b);
            let cosine: f32 = a.iter().zip(&b).map(|(a, b)| a * b).sum();
            let angle = f64::from(cosine.min(1.0).acos());
            let [a, b] = [a, b].map(|values| compete(&expand(&values), BITS, BITS / 2));
            prop_assert!((a.distance(&b) - angle / PI).abs() < 0.04);
        }
    }
}
