//! Learns to tell how much a photo has lost, from copies whose originals are known.

use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use rayon::prelude::*;

use super::corpus::{Observation, ObservedSet};
use super::random::RandomJob;
use crate::algebra::{ridge, stack};
use crate::dfm::encoder::Encoder;
use crate::dfm::estimator::{FidelityEstimator, FidelityTerms, Symptoms};
use crate::dfm::impostors::quantile;
use crate::linear::{Linear, scale_to_unit};

const MIXTURES: usize = 512;
/// The standard deviations of a mixture, and of its bias.
const MIXTURE_DEVIATION: f32 = 2.0;
const BIAS_DEVIATION: f32 = 1.0;
/// All z-scores together weigh as much as this many inputs.
const Z_SCORES_WORTH: f32 = 16.0;
/// Against one input's variance, and against one z-score's.
const PENALTY: f32 = 0.01;
const INFANCY_PENALTY: f32 = 0.3;
/// Keeps an input that never varies finite.
const LEAST_DEVIATION: f32 = 1e-3;
/// One spoilt copy in this many brings its original along, as an example of a flawless photo.
const COPIES_PER_ORIGINAL: usize = 4;
/// The share of the sound photos whose energy is usual.
const USUAL_SHARE: f64 = 0.8;
/// The group of a `groups.csv` that holds the infants.
const INFANTS: &str = "age: 0-2";

struct Example {
    symptoms: Symptoms,
    fidelity: f32,
}

/// `encoder` has the shipped norm.
pub fn train(encoder: &Encoder, sets: &[ObservedSet]) -> FidelityEstimator {
    let examples: Vec<Example> = sets
        .par_iter()
        .flat_map(|set| examples(encoder, set))
        .collect();
    let inputs = stack(&Vec::from_iter(
        examples.iter().map(|example| &example.symptoms.inputs),
    ));
    let terms = FidelityTerms {
        input_mean: inputs
            .mean_axis(Axis(0))
            .expect("there are examples")
            .to_vec(),
        input_deviation: (inputs.std_axis(Axis(0), 0.0) + LEAST_DEVIATION).to_vec(),
        mixtures: random_mixtures(inputs.ncols()),
        z_score_weight: (Z_SCORES_WORTH / encoder.norm.mean.len() as f32).sqrt(),
    };
    let rows = stack(&Vec::from_iter(
        examples.iter().map(|example| terms.of(&example.symptoms)),
    ));
    let fidelities = stack(&Vec::from_iter(
        examples.iter().map(|example| [example.fidelity]),
    ));
    let mean_variance = rows.var_axis(Axis(0), 0.0).mean().unwrap_or(1.0);
    let is_whitened = encoder
        .prior
        .as_ref()
        .is_some_and(|prior| prior.whitening.is_some());
    FidelityEstimator {
        regression: ridge(rows, fidelities, PENALTY / mean_variance),
        terms,
        usual_energy: is_whitened.then(|| usual_energy(&examples)),
        infancy: infancy(encoder, sets),
    }
}

fn examples(encoder: &Encoder, set: &ObservedSet) -> Vec<Example> {
    let direction = |photo: &Observation| {
        let mut values = encoder.whitened(&photo.features);
        scale_to_unit(&mut values);
        Array1::from(values)
    };
    let mut examples = Vec::new();
    for (place, copy) in set.recipes.iter().flatten().enumerate() {
        let original = &set.people[copy.person].photo;
        let cosine = direction(&copy.photo).dot(&direction(original));
        examples.push(Example {
            symptoms: copy.photo.symptoms(encoder),
            fidelity: cosine,
        });
        if place % COPIES_PER_ORIGINAL == 0 {
            examples.push(Example {
                symptoms: original.symptoms(encoder),
                fidelity: 1.0,
            });
        }
    }
    examples
}

fn random_mixtures(inputs: usize) -> Linear {
    let rng = &mut RandomJob::FidelityMixtures.rng(0);
    // A uniform value from -√3 to √3 has a standard deviation of 1.
    let mut draw = |deviation: f32| deviation * rng.random_range(-1.0..1.0) * 3f32.sqrt();
    let weight_deviation = MIXTURE_DEVIATION / (inputs as f32).sqrt();
    let weights = Array2::from_shape_simple_fn((MIXTURES, inputs), || draw(weight_deviation));
    let biases = Array1::from_shape_simple_fn(MIXTURES, || draw(BIAS_DEVIATION));
    Linear::through(&weights, &Array1::zeros(inputs), &biases)
}

fn usual_energy(examples: &[Example]) -> f32 {
    let originals = examples.iter().filter(|example| example.fidelity == 1.0);
    let mut energies = Vec::from_iter(originals.map(|example| example.symptoms.energy.into()));
    quantile(&mut energies, USUAL_SHARE) as f32
}

fn infancy(encoder: &Encoder, sets: &[ObservedSet]) -> Option<Linear> {
    let people = sets.iter().flat_map(|set| &set.people);
    let labelled = people.filter(|person| !person.is_held_out && !person.groups.is_empty());
    let (z_scores, are_infants): (Vec<_>, Vec<bool>) = labelled
        .map(|person| {
            let is_infant = person.groups.iter().any(|group| group == INFANTS);
            (encoder.norm.z_scores(&person.photo.features), is_infant)
        })
        .unzip();
    let fit = |score: f32| {
        let scores = are_infants
            .iter()
            .map(|&is_infant| [f32::from(is_infant) * score]);
        ridge(
            stack(&z_scores),
            stack(&Vec::from_iter(scores)),
            INFANCY_PENALTY,
        )
    };
    let infants = z_scores
        .iter()
        .zip(&are_infants)
        .filter(|&(_, &is_infant)| is_infant);
    let average_infant =
        stack(&Vec::from_iter(infants.map(|(face, _)| face))).mean_axis(Axis(0))?;
    // A regression falls short on so rare a group, so the second aims higher by as much.
    let shortfall = fit(1.0).apply(&average_infant.to_vec())[0];
    Some(fit(1.0 / shortfall))
}
