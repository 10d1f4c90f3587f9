//! Regional voting as the service uses it: Ma's method 1, with a total threshold from a false
//! accept rate. All subjects share each region's threshold, so that it also holds for those
//! enrolled later.

use ndarray::{Array3, ArrayView1, aview1, s};
use serde::{Deserialize, Serialize};
use statrs::function::beta::ln_beta;
use statrs::function::factorial::ln_binomial;

use super::crop::Crop;
use super::grid::Grid;
use super::subspace::Subspace;
use super::subspaces::Subspaces;
pub use super::votes::count;
use super::votes::{cast, threshold_at_specificity};

/// Small regions keep a subspace from being a picture of anyone in it.
pub const GRID_SIDE: usize = 10;
pub const REGIONS: usize = GRID_SIDE * GRID_SIDE;
/// The fewest people to train on.
pub const LEAST_PEOPLE: usize = 20;
/// The one that Ma found best.
const SPECIFICITY: f64 = 0.9;
/// Few people understate how much impostors vary, as a rule. So the correlation between votes is
/// raised by a share of this over the square root of their number.
const SMALL_SAMPLE_MARGIN: f64 = 3.0;
/// A beta distribution needs a correlation that is strictly between 0 and 1.
const LEAST_CORRELATION: f64 = 0.01;
const MOST_CORRELATION: f64 = 0.9;

#[derive(Serialize, Deserialize)]
pub struct Verifier {
    subspaces: Subspaces,
    /// By region.
    thresholds: Vec<f32>,
    /// α and β of the beta distribution that an impostor's chance of a vote is drawn from. Regions
    /// do not vote independently: two people who look alike in one do so in many.
    impostor_shape: [f64; 2],
}

impl Verifier {
    /// From each person's crops. Those at even places shape the subspaces, and those at odd places
    /// play the impostors.
    pub fn train(kind: Subspace, people: &[Vec<Crop>]) -> Self {
        let subspaces = train_subspaces(kind, people);

        let gallery: Vec<&Crop> = people.iter().map(|crops| &crops[0]).collect();
        let impostors: Vec<usize> = (1..people.len()).step_by(2).collect();
        let probes: Vec<&Crop> = impostors.iter().map(|&person| gallery[person]).collect();
        let distances = subspaces.distances(&probes, &gallery);
        let pairs = impostor_pairs(&distances, &impostors);

        let thresholds = region_thresholds(&pairs);
        let vote_shares: Vec<f64> = pairs
            .iter()
            .map(|&pair| count(&cast(pair, aview1(&thresholds))) as f64 / REGIONS as f64)
            .collect();
        Self {
            subspaces,
            thresholds,
            impostor_shape: fit_beta(&vote_shares, people.len()),
        }
    }

    /// The regions' votes, row by row, for the enrolled crop that gets the most.
    pub fn votes(&self, probe: &Crop, enrolled: &[Crop]) -> Vec<bool> {
        let gallery: Vec<&Crop> = enrolled.iter().collect();
        let distances = self.subspaces.distances(&[probe], &gallery);
        (0..gallery.len())
            .map(|crop| cast(distances.slice(s![0, crop, ..]), aview1(&self.thresholds)))
            .max_by_key(|votes| count(votes))
            .unwrap_or_default()
    }

    /// The fewest votes that at most this share of impostors reach; more than there are regions,
    /// if no number will do.
    pub fn votes_needed(&self, false_accept_rate: f64) -> usize {
        (0..=REGIONS)
            .find(|&votes| self.impostor_chance_of_at_least(votes) <= false_accept_rate)
            .unwrap_or(REGIONS + 1)
    }

    pub fn impostor_chance_of_at_least(&self, votes: usize) -> f64 {
        (votes..=REGIONS)
            .map(|votes| beta_binomial(votes, REGIONS, self.impostor_shape))
            .sum()
    }
}

/// On the people at even places.
fn train_subspaces(kind: Subspace, people: &[Vec<Crop>]) -> Subspaces {
    let mut crops = Vec::new();
    let mut owners = Vec::new();
    for (person, own_crops) in people.iter().enumerate().step_by(2) {
        for crop in own_crops {
            crops.push(crop);
            owners.push(person);
        }
    }
    Subspaces::train(kind, &Grid::square(GRID_SIDE), &crops, &owners)
}

/// The regions' distances from each probe to everyone else. `impostors` says whose each probe is.
fn impostor_pairs<'a>(distances: &'a Array3<f32>, impostors: &[usize]) -> Vec<ArrayView1<'a, f32>> {
    let (_, people, _) = distances.dim();
    let mut pairs = Vec::new();
    for (probe, &impostor) in impostors.iter().enumerate() {
        for other in (0..people).filter(|&other| other != impostor) {
            pairs.push(distances.slice(s![probe, other, ..]));
        }
    }
    pairs
}

fn region_thresholds(impostor_pairs: &[ArrayView1<f32>]) -> Vec<f32> {
    (0..REGIONS)
        .map(|region| {
            let distances = impostor_pairs.iter().map(|pair| pair[region]).collect();
            threshold_at_specificity(distances, SPECIFICITY)
        })
        .collect()
}

/// α and β by the method of moments, from the share of the votes that each impostor pair got.
fn fit_beta(shares: &[f64], people: usize) -> [f64; 2] {
    let pairs = shares.len() as f64;
    let mean = (shares.iter().sum::<f64>() / pairs).max(1.0 - SPECIFICITY);
    let squared_deviations = shares.iter().map(|share| (share - mean).powi(2));
    let variance = squared_deviations.sum::<f64>() / pairs;
    let measured_correlation = variance / (mean * (1.0 - mean));
    let margin = 1.0 + SMALL_SAMPLE_MARGIN / (people as f64).sqrt();
    let correlation = (measured_correlation * margin).clamp(LEAST_CORRELATION, MOST_CORRELATION);
    let concentration = 1.0 / correlation - 1.0;
    [mean * concentration, (1.0 - mean) * concentration]
}

/// The chance of `k` successes in `n` trials: C(n, k) B(k + α, n - k + β) / B(α, β).
fn beta_binomial(k: usize, n: usize, [alpha, beta]: [f64; 2]) -> f64 {
    let ln_orders = ln_binomial(n as u64, k as u64);
    let ln_numerator = ln_beta(k as f64 + alpha, (n - k) as f64 + beta);
    (ln_orders + ln_numerator - ln_beta(alpha, beta)).exp()
}
