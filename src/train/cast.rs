//! Who plays the impostors in training: people who are not in the cohort.

use std::collections::BTreeMap;

use super::corpus::{Observation, ObservedSet, SpoiltCopy};
use crate::dfm::encoder::Encoder;
use crate::dfm::estimator::FidelityEstimator;
use crate::dfm::imprint::Description;

/// A larger group adds only time.
const LARGEST_GROUP: usize = 600;

/// `encoder` has the shipped norm.
pub struct Describer<'a> {
    pub estimator: &'a FidelityEstimator,
    pub encoder: &'a Encoder,
}

impl Describer<'_> {
    fn describe(&self, photo: &Observation) -> Description {
        let fidelity = self.estimator.estimate(&photo.symptoms(self.encoder));
        Description {
            features: photo.features.clone(),
            fidelity: Some(fidelity),
        }
    }

    fn if_sound(&self, photo: &Observation) -> Option<Description> {
        photo.is_sound.then(|| self.describe(photo))
    }
}

/// Photos of different people.
pub type Strangers = Vec<Description>;

pub struct Studio {
    pub set: usize,
    pub people: Strangers,
    pub spoilt_alike: Vec<Strangers>,
}

#[derive(Default)]
pub struct Cast {
    /// For each set, some of its people.
    pub sets: Vec<Strangers>,
    /// The sets from one camera.
    pub studios: Vec<Studio>,
    /// Held-out people of one set, or with one label.
    pub groups: Vec<Strangers>,
}

impl Cast {
    pub fn of(describer: &Describer, sets: &[ObservedSet]) -> Self {
        let mut cast = Self::default();
        let mut by_label = BTreeMap::<&str, Strangers>::new();
        for (place, set) in sets.iter().enumerate() {
            let mut people = Vec::new();
            for person in set
                .people
                .iter()
                .filter(|person| person.is_held_out || !set.is_varied)
            {
                let face = describer.if_sound(&person.photo);
                for label in &person.groups {
                    by_label.entry(label).or_default().extend(face.clone());
                }
                people.extend(face);
            }
            people.truncate(LARGEST_GROUP);
            if set.is_varied {
                cast.groups.push(people.clone());
            } else {
                cast.studios
                    .push(Studio::of(describer, place, set, people.clone()));
            }
            cast.sets.push(people);
        }
        for mut group in by_label.into_values() {
            group.truncate(LARGEST_GROUP);
            cast.groups.push(group);
        }
        cast
    }
}

impl Studio {
    fn of(describer: &Describer, place: usize, set: &ObservedSet, people: Strangers) -> Self {
        let describe = |copies: &Vec<SpoiltCopy>| {
            copies
                .iter()
                .map(|copy| describer.describe(&copy.photo))
                .collect()
        };
        Self {
            set: place,
            people,
            spoilt_alike: set.recipes.iter().map(describe).collect(),
        }
    }
}
