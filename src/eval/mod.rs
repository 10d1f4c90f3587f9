//! Measuring accuracy on a set of faces, with the service's own code and no database.

pub mod kite;
pub mod ma;
pub mod metrics;
pub mod pairs;
pub mod relevance;
pub mod report;
pub mod standard;
pub mod table;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;

/// For each person, the indices of their photos. No one has none.
#[derive(Clone)]
pub struct People(pub Vec<Vec<usize>>);

impl People {
    /// From each photo's subject; one subject's photos are adjacent.
    pub fn of<T: PartialEq>(subjects: &[T]) -> Self {
        let photos: Vec<usize> = (0..subjects.len()).collect();
        Self(
            photos
                .chunk_by(|&a, &b| subjects[a] == subjects[b])
                .map(<[usize]>::to_vec)
                .collect(),
        )
    }

    /// Each photo, with its person.
    pub fn photos(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0
            .iter()
            .enumerate()
            .flat_map(|(person, photos)| photos.iter().map(move |&photo| (photo, person)))
    }

    /// One photo of each person.
    pub fn draw(&self, rng: &mut ChaCha8Rng) -> Vec<usize> {
        self.0
            .iter()
            .filter_map(|photos| photos.choose(rng))
            .copied()
            .collect()
    }
}

/// Every draw has its own seed, so results do not depend on the threads.
pub fn rng(draw: usize) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(draw as u64)
}
