//! Rates, and the measures of how well distances separate the same person from different people.

use serde::Serialize;

use super::People;

/// Beyond this many pairs of different people, an even share of them is taken.
const MOST_PAIRS: usize = 10_000_000;

/// So many out of so many.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub count: usize,
    pub of: usize,
}

impl Tally {
    pub fn add(&mut self, counts: bool) {
        self.count += usize::from(counts);
        self.of += 1;
    }

    /// NaN if there was nothing to count.
    pub fn rate(self) -> f64 {
        self.count as f64 / self.of as f64
    }
}

impl FromIterator<bool> for Tally {
    fn from_iter<I: IntoIterator<Item = bool>>(trials: I) -> Self {
        let mut tally = Self::default();
        trials.into_iter().for_each(|counts| tally.add(counts));
        tally
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), |sum, tally| Self {
            count: sum.count + tally.count,
            of: sum.of + tally.of,
        })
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
        .min_by(|a, b| a.1.total_cmp(&b.1))
        .map_or(0, |(place, _)| place)
}

/// With `enrolled` holding one photo per person: how many of the other photos are nearest to their own person's.
pub fn rank1(people: &People, enrolled: &[usize], distance: impl Fn(usize, usize) -> f32) -> Tally {
    let probes = people
        .photos()
        .filter(|&(photo, person)| photo != enrolled[person]);
    probes
        .map(|(probe, person)| {
            nearest(enrolled.iter().map(|&photo| distance(probe, photo))) == person
        })
        .collect()
}

/// Distances between photos of the same person, and of different people. Both are sorted.
pub struct Separation {
    pub same: Vec<f32>,
    pub different: Vec<f32>,
}

impl Separation {
    pub fn new(mut same: Vec<f32>, mut different: Vec<f32>) -> Self {
        same.sort_unstable_by(f32::total_cmp);
        different.sort_unstable_by(f32::total_cmp);
        Self { same, different }
    }

    pub fn of_all_pairs(people: &People, distance: impl Fn(usize, usize) -> f32) -> Self {
        let photos: Vec<usize> = people.photos().map(|(photo, _)| photo).collect();
        let step = (photos.len().pow(2) / 2).div_ceil(MOST_PAIRS).max(1);
        let (mut same, mut different, mut earlier) = (Vec::new(), Vec::new(), 0);
        for own in &people.0 {
            for (place, &photo) in own.iter().enumerate() {
                same.extend(own[..place].iter().map(|&other| distance(photo, other)));
                different.extend(
                    photos[..earlier]
                        .iter()
                        .skip(photo % step)
                        .step_by(step)
                        .map(|&other| distance(photo, other)),
                );
            }
            earlier += own.len();
        }
        Self::new(same, different)
    }

    /// The chance that a pair of one person is nearer than a pair of two, with ties as a half.
    pub fn auc(&self) -> f64 {
        let nearer = |&d: &f32| {
            self.different.partition_point(|&other| other < d)
                + self.different.partition_point(|&other| other <= d)
        };
        1.0 - self.same.iter().map(nearer).sum::<usize>() as f64
            / (2 * self.same.len() * self.different.len()) as f64
    }

    /// The least distance that would let in more than this share of different people.
    pub fn limit(&self, false_accept_rate: f64) -> f32 {
        self.different
            .get((false_accept_rate * self.different.len() as f64) as usize)
            .copied()
            .unwrap_or(f32::INFINITY)
    }

    pub fn true_accept_rate(&self, false_accept_rate: f64) -> f64 {
        let limit = self.limit(false_accept_rate);
        self.same.partition_point(|&distance| distance < limit) as f64 / self.same.len() as f64
    }

    /// The rate at which false accepts equal false rejects.
    pub fn eer(&self) -> f64 {
        let (mut low, mut high) = (0.0f64, 1.0);
        for _ in 0..30 {
            let middle = low.midpoint(high);
            (low, high) = if 1.0 - self.true_accept_rate(middle) > middle {
                (middle, high)
            } else {
                (low, middle)
            };
        }
        if self.same.is_empty() { f64::NAN } else { low }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_known_overlap() {
        let separation = Separation::new(
            Vec::from_iter((0..100).map(|d| d as f32)),
            Vec::from_iter((80..180).map(|d| d as f32)),
        );
        assert!((separation.eer() - 0.1).abs() < 1e-6);
        assert_eq!(
            (
                separation.true_accept_rate(0.0),
                separation.true_accept_rate(0.05)
            ),
            (0.8, 0.85)
        );
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn auc_counts_every_pair(same in prop::collection::vec(0..9u8, 1..30), different in prop::collection::vec(0..12u8, 1..30)) {
            let halves: i32 = same.iter().flat_map(|s| different.iter().map(move |d| d.cmp(s) as i32 + 1)).sum();
            let [same, different] = [same, different].map(|distances| Vec::from_iter(distances.into_iter().map(f32::from)));
            let expected = f64::from(halves) / (2 * same.len() * different.len()) as f64;
            prop_assert!((Separation::new(same, different).auc() - expected).abs() < 1e-9);
        }
    }
}
