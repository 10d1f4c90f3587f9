//! Ma's three ways to choose each subject's threshold for each region, from the training group.

use ndarray::{Array2, Axis, s};

use super::probes::{ComparedProbes, RegionThresholds};
use crate::eval::metrics::nearest;
use crate::regional::grid::Grid;
use crate::regional::votes::threshold_at_specificity;

/// Those that method 1 chooses among.
const SPECIFICITIES: [f64; 5] = [0.9, 0.8, 0.7, 0.6, 0.5];
/// How many thresholds methods 2 and 3 choose among, for each subject and region.
const THRESHOLD_CHOICES: usize = 40;

/// One specificity for all subjects and regions, the preset with the best AUC, and each one's
/// threshold at it.
pub fn method1(training: &ComparedProbes, grid: &Grid) -> RegionThresholds {
    let impostors = impostor_distances(training);
    let at_each_specificity = SPECIFICITIES.into_iter().map(|specificity| {
        impostors.map(|distances| threshold_at_specificity(distances.clone(), specificity))
    });
    best_by_auc(training, grid, at_each_specificity)
}

/// Each subject's own choices, all of the one rank with the best AUC.
pub fn method2(
    training: &ComparedProbes,
    grid: &Grid,
    choices: &Array2<Vec<f32>>,
) -> RegionThresholds {
    let at_each_rank = (0..THRESHOLD_CHOICES).map(|rank| choices.map(|choices| choices[rank]));
    best_by_auc(training, grid, at_each_rank)
}

/// For each subject and region, the choice with which that one vote has the best AUC.
pub fn method3(training: &ComparedProbes, choices: &Array2<Vec<f32>>) -> RegionThresholds {
    RegionThresholds::from_shape_fn(choices.dim(), |(subject, region)| {
        best_for_one_vote(training, subject, region, &choices[(subject, region)])
    })
}

/// By subject and region, evenly spaced ranks of the distances of all probes.
pub fn choices(training: &ComparedProbes) -> Array2<Vec<f32>> {
    training.distances.map_axis(Axis(0), |distances| {
        let mut sorted = distances.to_vec();
        sorted.sort_unstable_by(f32::total_cmp);
        let last = sorted.len() - 1;
        (1..=THRESHOLD_CHOICES)
            .map(|rank| sorted[(rank * sorted.len() / THRESHOLD_CHOICES).min(last)])
            .collect()
    })
}

/// By subject and region, the distances of everyone else's probes.
fn impostor_distances(training: &ComparedProbes) -> Array2<Vec<f32>> {
    let (probes, subjects, regions) = training.distances.dim();
    Array2::from_shape_fn((subjects, regions), |(subject, region)| {
        (0..probes)
            .filter(|&probe| training.people[probe] != subject)
            .map(|probe| training.distances[(probe, subject, region)])
            .collect()
    })
}

/// The last, in a tie.
fn best_by_auc(
    training: &ComparedProbes,
    grid: &Grid,
    alternatives: impl Iterator<Item = RegionThresholds>,
) -> RegionThresholds {
    let with_auc = alternatives.map(|thresholds| {
        let scores = training.vote_scores(grid, &thresholds);
        (training.separation(&scores).auc(), thresholds)
    });
    let (_, best) = with_auc
        .max_by(|(a, _), (b, _)| a.total_cmp(b))
        .expect("there are choices");
    best
}

/// The AUC of a single vote is best where its false accept rate less its true accept rate is least.
fn best_for_one_vote(
    training: &ComparedProbes,
    subject: usize,
    region: usize,
    choices: &[f32],
) -> f32 {
    let people = &training.people;
    let genuine_probes = people.iter().filter(|&&person| person == subject).count() as f32;
    let impostor_probes = people.len() as f32 - genuine_probes;
    let cost_of_accepting = |person: usize| {
        if person == subject {
            -1.0 / genuine_probes
        } else {
            1.0 / impostor_probes
        }
    };
    let distances = training.distances.slice(s![.., subject, region]);
    let costs = choices.iter().map(|&threshold| {
        distances
            .iter()
            .zip(people)
            .filter(|&(&distance, _)| distance < threshold)
            .map(|(_, &person)| cost_of_accepting(person))
            .sum()
    });
    choices[nearest(costs)]
}
