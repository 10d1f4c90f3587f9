//! Chooses the cohort: means of people who look alike, and of photos that were spoilt alike.

use ndarray::{Array2, Axis};
use rand::seq::index;
use rayon::prelude::*;

use super::corpus::ObservedSet;
use super::random::RandomJob;
use crate::algebra::stack;
use crate::dfm::cohort::CohortMember;
use crate::dfm::encoder::Encoder;
use crate::dfm::features::Features;
use crate::dfm::norm::Norm;
use crate::dfm::statistics::Statistics;
use crate::linear::scale_to_unit;

/// No member is the mean of fewer people, so that none is anyone's face.
const LEAST_PEOPLE_PER_MEMBER: usize = 4;
const PEOPLE_PER_CLUSTER: usize = 10;
const CLUSTERING_ROUNDS: usize = 8;
/// The made-up cameras that each set gives. Those of a studio show more of what a camera does.
const RECIPES_OF_ONE_CAMERA: usize = 560;
const RECIPES_OF_VARIED_SET: usize = 150;

pub struct ChosenCohort {
    pub average_face: Vec<f32>,
    pub members: Vec<CohortMember>,
    /// For each member, the set that its made-up camera took people from.
    pub sets: Vec<Option<usize>>,
}

/// `encoder` has the shipped norm.
pub fn choose(encoder: &Encoder, sets: &[ObservedSet]) -> ChosenCohort {
    let people = varied_people(sets);
    let average_face = if people.is_empty() {
        encoder.norm.mean.clone()
    } else {
        mean(&people)
    };
    let mut cohort = ChosenCohort {
        average_face,
        members: Vec::new(),
        sets: Vec::new(),
    };
    for cluster in clusters(encoder, &people) {
        cohort.add(&cluster, None);
    }
    for (place, set) in sets.iter().enumerate() {
        let wanted = if set.is_varied {
            RECIPES_OF_VARIED_SET
        } else {
            RECIPES_OF_ONE_CAMERA
        };
        for copies in set.recipes.iter().take(wanted) {
            cohort.add(
                &Vec::from_iter(copies.iter().map(|copy| &copy.photo.features)),
                Some(place),
            );
        }
    }
    cohort
}

impl ChosenCohort {
    fn add(&mut self, people: &[&Features], set: Option<usize>) {
        if people.len() >= LEAST_PEOPLE_PER_MEMBER {
            self.members
                .push(CohortMember::new(&mean(people), &self.average_face));
            self.sets.push(set);
        }
    }
}

fn varied_people(sets: &[ObservedSet]) -> Vec<&Features> {
    let people = sets
        .iter()
        .filter(|set| set.is_varied)
        .flat_map(|set| &set.people);
    people
        .filter(|person| !person.is_held_out)
        .map(|person| &person.photo.features)
        .collect()
}

fn mean(faces: &[&Features]) -> Vec<f32> {
    Norm::of(&Statistics::of(faces.iter().copied())).mean
}

/// By spherical k-means, in the space that the bits are made from.
fn clusters<'a>(encoder: &Encoder, people: &[&'a Features]) -> Vec<Vec<&'a Features>> {
    let count = people.len() / PEOPLE_PER_CLUSTER;
    if count == 0 {
        return Vec::new();
    }
    let whitened: Vec<Vec<f32>> = people
        .par_iter()
        .map(|face| encoder.whitened(face))
        .collect();
    let directions = with_unit_rows(stack(&whitened));
    let seeds = index::sample(&mut RandomJob::Clustering.rng(0), people.len(), count).into_vec();
    let mut assigned = nearest_centres(&directions, &directions.select(Axis(0), &seeds));
    for _ in 1..CLUSTERING_ROUNDS {
        let mut sums = Array2::zeros((count, directions.ncols()));
        for (direction, &cluster) in directions.rows().into_iter().zip(&assigned) {
            sums.row_mut(cluster).scaled_add(1.0, &direction);
        }
        assigned = nearest_centres(&directions, &with_unit_rows(sums));
    }
    let mut clusters = vec![Vec::new(); count];
    for (&face, cluster) in people.iter().zip(assigned) {
        clusters[cluster].push(face);
    }
    clusters
}

fn with_unit_rows(mut matrix: Array2<f32>) -> Array2<f32> {
    for mut row in matrix.rows_mut() {
        scale_to_unit(row.as_slice_mut().expect("standard layout"));
    }
    matrix
}

fn nearest_centres(directions: &Array2<f32>, centres: &Array2<f32>) -> Vec<usize> {
    let cosines = directions.dot(&centres.t());
    let nearest = cosines.map_axis(Axis(1), |row| {
        (0..row.len())
            .max_by(|&a, &b| row[a].total_cmp(&row[b]))
            .expect("there is a centre")
    });
    nearest.to_vec()
}
