//! Rates, and the measures of how well distances separate genuine pairs from impostor pairs.

use std::fmt;
use std::ops::AddAssign;

use serde::Serialize;

use super::people::People;

/// Beyond this many impostor pairs, an even share of them is taken.
const MOST_PAIRS: usize = 10_000_000;
/// Finds the equal error rate to about one part in a billion.
const EER_BISECTIONS: usize = 30;

/// So many out of so many.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub count: usize,
    pub of: usize,
}

impl Tally {
    pub fn add(&mut self, is_counted: bool) {
        self.count += usize::from(is_counted);
        self.of += 1;
    }

    /// NaN if there was nothing to count.
    pub fn rate(self) -> f64 {
        self.count as f64 / self.of as f64
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{} of {} ({:.3}%)",
            self.count,
            self.of,
            self.rate() * 100.0
        )
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.of += other.of;
    }
}

impl FromIterator<bool> for Tally {
    fn from_iter<I: IntoIterator<Item = bool>>(trials: I) -> Self {
        let mut tally = Self::default();
        for is_counted in trials {
            tally.add(is_counted);
        }
        tally
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut sum = Self::default();
        for tally in tallies {
            sum += tally;
        }
        sum
    }
}

/// Kite's Recognition Performance Improvement: the share of the baseline's errors that is gone.
pub fn rpi(rate: f64, baseline: f64) -> f64 {
    (rate - baseline) / (1.0 - baseline)
}

/// The place of the least distance; the first, in a tie.
pub fn nearest(distances: impl IntoIterator<Item = f32>) -> usize {
    distances
        .into_iter()
        .enumerate()
        .min_by(|(_, a), (_, b)| a.total_cmp(b))
        .map_or(0, |(place, _)| place)
}

/// With one photo of each person in the gallery: how many of the other photos are nearest to their
/// own person's.
pub fn rank1(people: &People, gallery: &[usize], distance: impl Fn(usize, usize) -> f32) -> Tally {
    let mut correct = Tally::default();
    for (probe, person) in people.probes(gallery) {
        let candidate = nearest(gallery.iter().map(|&photo| distance(probe, photo)));
        correct.add(candidate == person);
    }
    correct
}

/// How many of these sorted distances are less than the threshold.
pub fn count_below(sorted: &[f32], threshold: f32) -> usize {
    sorted.partition_point(|&distance| distance < threshold)
}

/// The genuine and the impostor distances, both sorted.
pub struct Separation {
    /// Between photos of the same person.
    pub genuine: Vec<f32>,
    /// Between photos of different people.
    pub impostor: Vec<f32>,
}

impl Separation {
    pub fn new(mut genuine: Vec<f32>, mut impostor: Vec<f32>) -> Self {
        genuine.sort_unstable_by(f32::total_cmp);
        impostor.sort_unstable_by(f32::total_cmp);
        Self { genuine, impostor }
    }

    pub fn of_all_pairs(people: &People, distance: impl Fn(usize, usize) -> f32) -> Self {
        let photo_count = people.photos().count();
        let step = (photo_count.pow(2) / 2).div_ceil(MOST_PAIRS).max(1);
        let mut genuine = Vec::new();
        let mut impostor = Vec::new();
        let mut earlier_people_photos: Vec<usize> = Vec::new();
        for own_photos in &people.0 {
            for (place, &photo) in own_photos.iter().enumerate() {
                let mates = own_photos[..place].iter();
                genuine.extend(mates.map(|&other| distance(photo, other)));
                let impostors = earlier_people_photos
                    .iter()
                    .skip(photo % step)
                    .step_by(step);
                impostor.extend(impostors.map(|&other| distance(photo, other)));
            }
            earlier_people_photos.extend(own_photos);
        }
        Self::new(genuine, impostor)
    }

    /// The area under the ROC curve: the chance that a genuine pair is nearer than an impostor
    /// pair, with a tie as a half.
    pub fn auc(&self) -> f64 {
        // Counted in halves: a nearer impostor pair is in both terms, and a tied one in the second.
        let mut halves_lost = 0;
        for &genuine in &self.genuine {
            let nearer = count_below(&self.impostor, genuine);
            let no_further = self.impostor.partition_point(|&other| other <= genuine);
            halves_lost += nearer + no_further;
        }
        let all_halves = 2 * self.genuine.len() * self.impostor.len();
        1.0 - halves_lost as f64 / all_halves as f64
    }

    /// The least distance that would let in more than this share of impostor pairs.
    pub fn threshold(&self, false_accept_rate: f64) -> f32 {
        let allowed = (false_accept_rate * self.impostor.len() as f64) as usize;
        self.impostor.get(allowed).copied().unwrap_or(f32::INFINITY)
    }

    pub fn true_accept_rate(&self, false_accept_rate: f64) -> f64 {
        let accepted = count_below(&self.genuine, self.threshold(false_accept_rate));
        accepted as f64 / self.genuine.len() as f64
    }

    /// The equal error rate, at which false accepts equal false rejects.
    pub fn eer(&self) -> f64 {
        if self.genuine.is_empty() {
            return f64::NAN;
        }
        let mut low = 0.0f64;
        let mut high = 1.0;
        for _ in 0..EER_BISECTIONS {
            let false_accept_rate = low.midpoint(high);
            let false_reject_rate = 1.0 - self.true_accept_rate(false_accept_rate);
            if false_reject_rate > false_accept_rate {
                low = false_accept_rate;
            } else {
                high = false_accept_rate;
            }
        }
        low
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn distances(values: impl IntoIterator<Item = u8>) -> Vec<f32> {
        values.into_iter().map(f32::from).collect()
    }

    #[test]
    fn a_known_overlap() {
        let separation = Separation::new(distances(0..100), distances(80..180));
        assert!((separation.eer() - 0.1).abs() < 1e-6);
        assert_eq!(separation.true_accept_rate(0.0), 0.8);
        assert_eq!(separation.true_accept_rate(0.05), 0.85);
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn auc_counts_every_pair(
            genuine in prop::collection::vec(0..9u8, 1..30),
            impostor in prop::collection::vec(0..12u8, 1..30),
        ) {
            let mut halves_won = 0;
            for genuine in &genuine {
                for impostor in &impostor {
                    halves_won += i32::from(genuine < impostor) + i32::from(genuine <= impostor);
                }
            }
            let expected = f64::from(halves_won) / (2 * genuine.len() * impostor.len()) as f64;
            let auc = Separation::new(distances(genuine), distances(impostor)).auc();
            prop_assert!((auc - expected).abs() < 1e-9);
        }
    }
}
