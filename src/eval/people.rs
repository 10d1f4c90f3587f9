//! Which photos are whose.

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;

/// For each person, the indices of their photos. Everyone has at least one.
#[derive(Clone)]
pub struct People(pub Vec<Vec<usize>>);

impl People {
    /// From each photo's subject; one subject's photos are adjacent.
    pub fn of<T: PartialEq>(subjects: &[T]) -> Self {
        let photos: Vec<usize> = (0..subjects.len()).collect();
        let by_person = photos.chunk_by(|&a, &b| subjects[a] == subjects[b]);
        Self(by_person.map(<[usize]>::to_vec).collect())
    }

    /// Each photo, with its person.
    pub fn photos(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0
            .iter()
            .enumerate()
            .flat_map(|(person, photos)| photos.iter().map(move |&photo| (photo, person)))
    }

    /// Each photo that is not in the gallery, with its person. The gallery has one photo of each.
    pub fn probes(&self, gallery: &[usize]) -> impl Iterator<Item = (usize, usize)> {
        self.photos()
            .filter(|&(photo, person)| photo != gallery[person])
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
