//! Regional voting as the service uses it: Ma's method 1, with a total threshold from a false accept rate.
//! All subjects share each region's threshold, so that it also holds for those enrolled later.

use ndarray::{ArrayView1, s};
use serde::{Deserialize, Serialize};
use statrs::function::beta::ln_beta;
use statrs::function::factorial::ln_binomial;

use super::grid::Grid;
use super::subspace::Subspace;
use super::{Crop, Subspaces, threshold_at_specificity};

/// Small regions keep a subspace from being a picture of anyone in it.
pub const GRID_SIDE: usize = 10;
pub const REGIONS: usize = GRID_SIDE * GRID_SIDE;
pub const LEAST_PEOPLE: usize = 20;
/// The one that Ma found best.
const SPECIFICITY: f64 = 0.9;

#[derive(Serialize, Deserialize)]
pub struct Verifier {
    subspaces: Subspaces,
    thresholds: Vec<f32>,
    /// Of the beta distribution that a stranger's chance of a vote is drawn from. Regions do not vote
    /// independently: two people who look alike in one do so in many.
    stranger_shape: [f64; 2],
}

impl Verifier {
    /// From each person's crops. Half of the people shape the subspaces, and the others play the strangers.
    pub fn train(kind: Subspace, people: &[Vec<Crop>]) -> Self {
        let teachers = people
            .iter()
            .enumerate()
            .step_by(2)
            .flat_map(|(person, crops)| crops.iter().map(move |crop| (crop, person)));
        let (crops, owners): (Vec<&Crop>, Vec<usize>) = teachers.unzip();
        let subspaces = Subspaces::train(kind, &Grid::square(GRID_SIDE), &crops, &owners);

        let enrolled: Vec<&Crop> = people.iter().map(|crops| &crops[0]).collect();
        let distances = subspaces.distances(
            &Vec::from_iter(enrolled.iter().skip(1).step_by(2).copied()),
            &enrolled,
        );
        let pairs = (0..people.len() / 2).flat_map(|probe| {
            (0..people.len())
                .filter(move |&other| other != 2 * probe + 1)
                .map(move |other| (probe, other))
        });
        let strangers: Vec<ArrayView1<f32>> = pairs
            .map(|(probe, other)| distances.slice(s![probe, other, ..]))
            .collect();
        let thresholds: Vec<f32> = (0..REGIONS)
            .map(|region| {
                threshold_at_specificity(
                    strangers.iter().map(|pair| pair[region]).collect(),
                    SPECIFICITY,
                )
            })
            .collect();

        let shares: Vec<f64> = strangers
            .iter()
            .map(|pair| count(&votes(pair.view(), &thresholds)) as f64 / REGIONS as f64)
            .collect();
        let mean = (shares.iter().sum::<f64>() / shares.len() as f64).max(1.0 - SPECIFICITY);
        let variance = shares
            .iter()
            .map(|share| (share - mean).powi(2))
            .sum::<f64>()
            / shares.len() as f64;
        // Few people understate how much strangers vary, as a rule.
        let correlation = (variance / (mean * (1.0 - mean))
            * (1.0 + 3.0 / (people.len() as f64).sqrt()))
        .clamp(0.01, 0.9);
        Self {
            subspaces,
            thresholds,
            stranger_shape: [mean, 1.0 - mean].map(|share| share * (1.0 / correlation - 1.0)),
        }
    }

    /// The regions' votes, row by row, for the enrolled crop that gets the most.
    pub fn votes(&self, probe: &Crop, enrolled: &[Crop]) -> Vec<bool> {
        let distances = self
            .subspaces
            .distances(&[probe], &Vec::from_iter(enrolled));
        let ballots = (0..enrolled.len())
            .map(|face| votes(distances.slice(s![0, face, ..]), &self.thresholds));
        ballots.max_by_key(|votes| count(votes)).unwrap_or_default()
    }

    /// The fewest votes that at most this share of strangers reach; more than there are, if none will do.
    pub fn votes_needed(&self, share: f64) -> usize {
        let [a, b] = self.stranger_shape;
        let chance = |k: usize| {
            (ln_binomial(REGIONS as u64, k as u64)
                + ln_beta(k as f64 + a, (REGIONS - k) as f64 + b)
                - ln_beta(a, b))
            .exp()
        };
        (0..=REGIONS)
            .find(|&least| (least..=REGIONS).map(chance).sum::<f64>() <= share)
            .unwrap_or(REGIONS + 1)
    }
}

fn votes(distances: ArrayView1<f32>, thresholds: &[f32]) -> Vec<bool> {
    distances
        .iter()
        .zip(thresholds)
        .map(|(distance, threshold)| distance < threshold)
        .collect()
}

pub fn count(votes: &[bool]) -> usize {
    votes.iter().filter(|&&vote| vote).count()
}
