//! Which photos are whose.

use std::collections::HashMap;
use std::hash::Hash;

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;

/// For each person, the indices of their photos. Everyone has at least one.
#[derive(Clone)]
pub struct People(pub Vec<Vec<usize>>);

impl People {
    /// From each photo's subject. The people are in order of their first photos.
    pub fn of<T: Eq + Hash>(subjects: &[T]) -> Self {
        let mut places = HashMap::new();
        let mut people: Vec<Vec<usize>> = Vec::new();
        for (photo, subject) in subjects.iter().enumerate() {
            let person = *places.entry(subject).or_insert(people.len());
            people.resize_with(places.len(), Vec::new);
            people[person].push(photo);
        }
        Self(people)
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
