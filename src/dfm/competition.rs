//! The competition (Kite's Chi layer): only the largest signed values set their bits.

use super::bstring::BString;

/// In every group of `group` values, the `winners` largest get a bit. Ties go to the lower index.
pub fn compete(values: &[f32], group: usize, winners: usize) -> BString {
    let mut bits = Vec::with_capacity(values.len());
    let mut ranked = Vec::with_capacity(group);
    for rivals in values.chunks(group) {
        let ranks = || {
            rivals
                .iter()
                .enumerate()
                .map(|(index, &value)| rank(value, index))
        };
        ranked.clear();
        ranked.extend(ranks());
        let losers = rivals.len() - winners;
        let (_, &mut last_winner, _) = ranked.select_nth_unstable(losers);
        bits.extend(ranks().map(|rank| rank >= last_winner));
    }
    BString::from_bits(&bits)
}

/// An integer that orders as the value does, and is different for every index.
fn rank(value: f32, index: usize) -> i64 {
    let tie_breaker = !(index as u32);
    i64::from(total_order(value)) << 32 | i64::from(tie_breaker)
}

/// A float's bits order as an integer's do, once a negative one's magnitude is inverted.
fn total_order(value: f32) -> i32 {
    let bits = value.to_bits().cast_signed();
    let magnitude_if_negative = bits >> 31 & i32::MAX;
    bits ^ magnitude_if_negative
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::dfm::bstring::BITS;

    proptest! {
        #![proptest_config(crate::seeded(32))]

        #[test]
        fn the_winners_are_those_of_a_stable_sort(
            values in prop::collection::vec((-30..30i8).prop_map(f32::from), BITS),
            (group, winners) in prop_oneof![(Just(40), 1..=40usize), (Just(BITS), 1..=BITS)],
        ) {
            let bits = compete(&values, group, winners);
            for start in (0..BITS).step_by(group) {
                let mut order: Vec<usize> = (start..start + group).collect();
                order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
                for (place, &index) in order.iter().enumerate() {
                    prop_assert_eq!(bits.bit(index), place < winners);
                }
            }
        }
    }
}
