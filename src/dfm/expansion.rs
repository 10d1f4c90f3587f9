//! Spreads any number of values over 1,920 by fixed random rotations. Each bit of the competition then
//! tells one side of a plane, so the Hamming distance measures the angle between two faces.
//!
//! Stored b-strings depend on every constant here.

use super::bstring::BITS;

/// A rotation is three rounds of random signs and a Walsh-Hadamard transform.
pub fn expand(values: &[f32]) -> Vec<f32> {
    let size = values.len().next_power_of_two().max(64);
    let mut expanded = vec![0.0f32; BITS.next_multiple_of(size)];
    let mut signs = (0..).map(split_mix);
    for block in expanded.chunks_mut(size) {
        block[..values.len()].copy_from_slice(values);
        for _ in 0..3 {
            for (values, signs) in block.as_chunks_mut::<64>().0.iter_mut().zip(&mut signs) {
                for (place, value) in values.iter_mut().enumerate() {
                    *value = f32::from_bits(value.to_bits() ^ ((signs >> place) as u32) << 31);
                }
            }
            hadamard(block);
        }
    }
    expanded.truncate(BITS);
    expanded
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
    let mut pairs = values.to_vec();
    for _ in 0..values.len().ilog2() {
        pairs.copy_from_slice(values);
        let (sums, differences) = values.split_at_mut(pairs.len() / 2);
        for (([a, b], sum), difference) in pairs.as_chunks().0.iter().zip(sums).zip(differences) {
            (*sum, *difference) = (a + b, a - b);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::dfm::competition::compete;
    use crate::linear::scale_to_unit;

    proptest! {
        #![proptest_config(crate::seeded(48))]

        #[test]
        fn distance_measures_the_angle(pairs in prop::collection::vec((-1.0..1.0f32, -1.0..1.0f32), 16..3000), mix in 0.0..2.0f32) {
            let (mut a, mut b): (Vec<f32>, Vec<f32>) = pairs.iter().map(|&(a, noise)| (a, a + mix * noise)).unzip();
            scale_to_unit(&mut a);
            scale_to_unit(&mut b);
            let angle = a.iter().zip(&b).map(|(a, b)| a * b).sum::<f32>().min(1.0).acos();
            let [a, b] = [a, b].map(|values| compete(&expand(&values), BITS, BITS / 2));
            prop_assert!((a.distance(&b) - f64::from(angle) / std::f64::consts::PI).abs() < 0.04);
        }
    }
}
