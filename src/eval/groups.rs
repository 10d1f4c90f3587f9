//! How often strangers are accepted within each group of people, such as one age.

use std::collections::{BTreeMap, HashSet};
use std::ptr;

use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;
use serde::Serialize;

use super::decisions::Decisions;
use super::metrics::Tally;
use super::random::rng;
use super::simulation::{Album, Sighting, Simulator};
use super::table::Table;

/// Of each group, at most this many are enrolled, and this many are strangers.
const MOST_SUBJECTS: usize = 400;
const MOST_STRANGERS: usize = 600;
/// As a tenth of a collection, so many of a group are enrolled at a time.
const MINORITY: usize = 40;
const OTHERS_PER_MEMBER: usize = 9;
const MINORITY_DRAWS: usize = 4;

/// Strangers of a group who are verified as someone else of it.
#[derive(Serialize)]
pub struct GroupResults {
    pub group: String,
    pub people: usize,
    pub in_collection_of_one: Tally,
    pub in_group_alone: Tally,
    pub as_tenth_of_collection: Tally,
}

/// Each group holds one photo of each of its people.
pub fn measure(
    simulator: &Simulator,
    groups: &BTreeMap<String, Vec<&Sighting>>,
) -> Vec<GroupResults> {
    let mut everyone: Vec<&Sighting> = groups.values().flatten().copied().collect();
    let mut seen = HashSet::new();
    everyone.retain(|&face| face.is_fit_to_enroll && seen.insert(ptr::from_ref(face)));
    let of_group = |(name, people): (&String, &Vec<&Sighting>)| {
        let members: HashSet<_> = people.iter().map(|&face| ptr::from_ref(face)).collect();
        let mut others = everyone.clone();
        others.retain(|&face| !members.contains(&ptr::from_ref(face)));
        GroupTrial::new(simulator, people).run(name, &others)
    };
    groups.par_iter().map(of_group).collect()
}

struct GroupTrial<'a> {
    simulator: &'a Simulator<'a>,
    people: usize,
    subjects: Vec<Album<'a>>,
    strangers: Vec<&'a Sighting>,
}

impl<'a> GroupTrial<'a> {
    /// Up to half of the people are subjects. The strangers' photos need not be fit to enroll.
    fn new(simulator: &'a Simulator, people: &[&'a Sighting]) -> Self {
        let mut shuffled = people.to_vec();
        shuffled.shuffle(&mut rng(0));
        let (candidates, strangers) = shuffled.split_at(people.len() / 2);
        let fit = candidates.iter().filter(|face| face.is_fit_to_enroll);
        Self {
            simulator,
            people: people.len(),
            subjects: fit.take(MOST_SUBJECTS).map(|&face| vec![face]).collect(),
            strangers: strangers.iter().copied().take(MOST_STRANGERS).collect(),
        }
    }

    fn run(&self, name: &str, others: &[&'a Sighting]) -> GroupResults {
        let minorities = self
            .subjects
            .chunks(MINORITY)
            .take(MINORITY_DRAWS)
            .enumerate();
        GroupResults {
            group: name.to_owned(),
            people: self.people,
            in_collection_of_one: self.in_collection_of_one(),
            in_group_alone: self.verified(&self.subjects, &Vec::from_iter(0..self.subjects.len())),
            as_tenth_of_collection: minorities
                .map(|(draw, own)| self.among(own, others, draw))
                .sum(),
        }
    }

    /// One subject changes nothing in a collection, so an empty one stands for each of them.
    fn in_collection_of_one(&self) -> Tally {
        let empty = self.simulator.enroll(&[]);
        let subjects = Vec::from_iter(self.subjects.iter().map(|album| empty.profile(album[0])));
        let of_stranger = |stranger: &&Sighting| {
            let probe = empty.profile(stranger);
            Tally::from_iter(
                subjects
                    .iter()
                    .map(|own| empty.decide(&probe, own, 1).is_match()),
            )
        };
        self.strangers.iter().map(of_stranger).sum()
    }

    fn among(&self, own: &[Album<'a>], others: &[&'a Sighting], draw: usize) -> Tally {
        let rng = &mut rng(draw);
        let chosen = others.sample(rng, OTHERS_PER_MEMBER * own.len());
        let mut all: Vec<(bool, Album)> = chosen.map(|&face| (false, vec![face])).collect();
        all.extend(own.iter().map(|album| (true, album.clone())));
        all.shuffle(rng);
        let claimed = Vec::from_iter((0..all.len()).filter(|&place| all[place].0));
        self.verified(
            &Vec::from_iter(all.into_iter().map(|(_, album)| album)),
            &claimed,
        )
    }

    fn verified(&self, subjects: &[Album], claimed: &[usize]) -> Tally {
        let collection = self.simulator.enroll(subjects);
        Decisions::of_strangers(&collection, &self.strangers, claimed).verify_strangers_accepted
    }
}

pub fn table(results: &[GroupResults]) -> Table {
    let heading = [
        "Group",
        "People",
        "In a collection of one",
        "Of the group alone",
        "As a tenth",
    ];
    let row = |group: &GroupResults| {
        vec![
            group.group.clone(),
            group.people.to_string(),
            group.in_collection_of_one.to_string(),
            group.in_group_alone.to_string(),
            group.as_tenth_of_collection.to_string(),
        ]
    };
    Table::new(
        "Strangers verified as another of their group",
        &heading,
        results.iter().map(row),
    )
}
