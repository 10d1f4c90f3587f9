//! The panel: one face of each of some of a collection's subjects. It speaks for all of them, both
//! in calibration and as a face's neighbours.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::RangeInclusive;

use super::bstring::{BString, differing_from_each};

/// About the most subjects that a panel holds.
const PANEL_SIZE: usize = 1024;
/// The nearest neighbours are too few to go by, and those past this rank say little about them.
const LAST_RANK: usize = 16;
const RANKS_PER_FIRST_RANK: usize = 4;

#[derive(Default)]
pub struct Panel {
    pub subjects: Vec<i64>,
    pub faces: Vec<BString>,
}

impl Panel {
    /// In a collection of so many subjects, those whose number is a multiple of this sit on the
    /// panel. It is a power of two, so that it seldom changes.
    pub fn stride(subjects: usize) -> i64 {
        subjects.div_ceil(PANEL_SIZE).next_power_of_two() as i64
    }

    /// From those subjects' faces, in order of subject and then of age. Every other subject gives
    /// their newest, since later photos may come from another camera.
    pub fn of(faces: &[(i64, BString)]) -> Self {
        let by_subject = faces.chunk_by(|(a, _), (b, _)| a == b).take(2 * PANEL_SIZE);
        let choose = |(place, own): (usize, &[_])| {
            if place % 2 == 0 {
                own[0]
            } else {
                own[own.len() - 1]
            }
        };
        let (subjects, faces) = by_subject.enumerate().map(choose).unzip();
        Self { subjects, faces }
    }

    /// The mean distance to the face's neighbours of the `ranks`. Faces within `same_person` bits
    /// of it, or of a nearer neighbour, take no rank. `None` if too few are left.
    pub fn neighbours_distance(
        &self,
        face: &BString,
        ranks: RangeInclusive<usize>,
        same_person: u32,
    ) -> Option<f64> {
        let distances = differing_from_each(face, &self.faces);
        let others = distances.into_iter().zip(0u32..);
        let mut nearest_first: BinaryHeap<_> = others
            .filter(|&(distance, _)| distance > same_person)
            .map(Reverse)
            .collect();

        let mut ranked = Vec::new();
        let mut total = 0;
        while ranked.len() < *ranks.end() {
            let Reverse((distance, place)) = nearest_first.pop()?;
            let neighbour = self.faces[place as usize];
            if is_anyones(&neighbour, &ranked, same_person) {
                continue;
            }
            ranked.push(neighbour);
            if ranks.contains(&ranked.len()) {
                total += distance;
            }
        }
        Some(f64::from(total) / ranks.count() as f64)
    }
}

/// Whether a face is within `same_person` bits of one of the `others`.
pub fn is_anyones(face: &BString, others: &[BString], same_person: u32) -> bool {
    differing_from_each(face, others)
        .into_iter()
        .any(|distance| distance <= same_person)
}

/// The ranks that count as a face's neighbours among so many people, of whom there are at least
/// two.
pub fn neighbour_ranks(people: usize) -> RangeInclusive<usize> {
    let last = LAST_RANK.min(people / 2);
    last.div_ceil(RANKS_PER_FIRST_RANK)..=last
}

/// The share of so many people that is nearer to a face than its neighbours are: their ranks'
/// geometric mean, as a quantile.
pub fn neighbours_share(people: usize) -> f64 {
    let ranks = neighbour_ranks(people);
    let count = ranks.clone().count() as f64;
    let mean_log_rank = ranks.map(|rank| (rank as f64).ln()).sum::<f64>() / count;
    mean_log_rank.exp() / (people + 1) as f64
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(32))]

        #[test]
        fn copies_of_a_face_or_of_its_neighbours_change_nothing(seed: u64, people in 8..60usize) {
            let mut rng = ChaCha8Rng::seed_from_u64(seed);
            let face = BString(rng.random());
            let others = Vec::from_iter((0..people).map(|_| BString(rng.random())));
            let distance = |faces| {
                let panel = Panel { subjects: Vec::new(), faces };
                panel.neighbours_distance(&face, neighbour_ranks(people), 100)
            };
            let with_copies = distance([others.repeat(3), vec![face; 20]].concat());
            prop_assert!(with_copies.is_some());
            prop_assert_eq!(with_copies, distance(others));
        }
    }
}
