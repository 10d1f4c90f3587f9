//! How often a collection accepts the right person, and a stranger.

use rayon::prelude::*;
use serde::Serialize;

use super::metrics::Tally;
use super::simulation::{Album, Sighting, Simulation, Simulator};

/// At the service's own thresholds, in collections of one size.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Decisions {
    pub subjects: usize,
    pub verify_strangers_accepted: Tally,
    pub identify_strangers_accepted: Tally,
    pub verify_right_person_accepted: Tally,
    pub identify_right_person_accepted: Tally,
}

impl Decisions {
    /// So many of the people are enrolled in turn, each with their first photo that is fit for it.
    /// All other photos are probes.
    pub fn with_first_enrolled(simulator: &Simulator, subjects: usize, people: Vec<Album>) -> Self {
        let mut enrolled = Vec::new();
        let mut later_photos = Vec::new();
        let mut strangers = Vec::new();
        for mut photos in people {
            match photos.iter().position(|photo| photo.is_fit_to_enroll) {
                Some(fit) if enrolled.len() < subjects => {
                    enrolled.push(vec![photos.remove(fit)]);
                    later_photos.push(photos);
                }
                _ => strangers.extend(photos),
            }
        }
        let collection = simulator.enroll(&enrolled);
        let everyone = Vec::from_iter(0..enrolled.len());
        let of_strangers = Self::of_strangers(&collection, &strangers, &everyone);
        Self {
            subjects,
            ..of_strangers.pooled(Self::of_subjects(&collection, 0, &later_photos))
        }
    }

    /// Each stranger claims to be each of the `claimed` subjects, and is identified once.
    pub fn of_strangers(
        collection: &Simulation,
        strangers: &[&Sighting],
        claimed: &[usize],
    ) -> Self {
        let of_stranger = |stranger: &&Sighting| {
            let probe = collection.profile(stranger);
            let verified = claimed
                .iter()
                .map(|&subject| collection.verifies(&probe, subject));
            Self {
                verify_strangers_accepted: verified.collect(),
                identify_strangers_accepted: Tally::from_iter([collection
                    .identify(&probe)
                    .is_some()]),
                ..Self::default()
            }
        };
        strangers
            .par_iter()
            .map(of_stranger)
            .reduce(Self::default, Self::pooled)
    }

    /// `probes` holds other photos of the subjects from the place `first` on.
    pub fn of_subjects(collection: &Simulation, first: usize, probes: &[Album]) -> Self {
        let of_subject = |(place, photos): (usize, &Album)| {
            let subject = first + place;
            let mut own = Self::default();
            for photo in photos {
                let probe = collection.profile(photo);
                own.verify_right_person_accepted
                    .add(collection.verifies(&probe, subject));
                own.identify_right_person_accepted
                    .add(collection.identify(&probe) == Some(subject));
            }
            own
        };
        probes
            .par_iter()
            .enumerate()
            .map(of_subject)
            .reduce(Self::default, Self::pooled)
    }

    pub fn pooled(mut self, other: Self) -> Self {
        self.subjects = self.subjects.max(other.subjects);
        self.verify_strangers_accepted += other.verify_strangers_accepted;
        self.identify_strangers_accepted += other.identify_strangers_accepted;
        self.verify_right_person_accepted += other.verify_right_person_accepted;
        self.identify_right_person_accepted += other.identify_right_person_accepted;
        self
    }
}
