//! Which photos are enrolled and which are probes, so that every method is tried on the same ones.

use super::distances::Distances;
use crate::eval::metrics::{Separation, Tally, rank1};
use crate::eval::people::People;
use crate::eval::random::rng;

/// A set is drawn from until about this many photos have been used, within the bounds below.
const PHOTOS_OVER_ALL_DRAWS: usize = 40_000;
const LEAST_DRAWS: usize = 5;
const MOST_DRAWS: usize = 100;

pub struct Protocol {
    pub people: People,
    /// For each draw, one photo of each person.
    pub galleries: Vec<Vec<usize>>,
}

impl Protocol {
    pub fn new(people: People) -> Self {
        let photos = people.photos().count();
        let draws = (PHOTOS_OVER_ALL_DRAWS / photos).clamp(LEAST_DRAWS, MOST_DRAWS);
        let galleries = (0..draws).map(|draw| people.draw(&mut rng(draw))).collect();
        Self { people, galleries }
    }

    /// Pooled over the draws.
    pub fn rank1(&self, distances: &Distances) -> Tally {
        self.galleries
            .iter()
            .map(|gallery| rank1(&self.people, gallery, |a, b| distances[(a, b)]))
            .sum()
    }

    pub fn separation(&self, distances: &Distances) -> Separation {
        Separation::of_all_pairs(&self.people, |a, b| distances[(a, b)])
    }
}
