//! Estimates a photo's fidelity from its pixels and its features.

use serde::{Deserialize, Serialize};

use super::encoder::Encoder;
use super::encoding::JET_LENGTH;
use super::features::Features;
use super::fidelity::Fidelity;
use crate::linear::Linear;

/// An input further than this many standard deviations from training's counts as that far.
const FARTHEST_INPUT: f32 = 4.0;
/// Keeps the logarithm of an energy finite.
const LEAST_ENERGY: f32 = 1e-3;
/// Infants' faces say as little about who they are as photos of this fidelity do.
const INFANT_FIDELITY: f32 = 0.7;
/// The infancy up to which a face is no infant's, and from which it is one.
const NO_INFANT: f32 = 0.35;
const SURELY_INFANT: f32 = 0.7;

/// What a fidelity is estimated from.
pub struct Symptoms {
    /// What was measured on the photo, and how far each part of the face is from the average.
    pub inputs: Vec<f32>,
    pub z_scores: Vec<f32>,
    /// The mean square of the whitened values.
    pub energy: f32,
}

impl Symptoms {
    /// `encoder` has the shipped norm.
    pub fn of(measures: &[f32], features: &Features, encoder: &Encoder) -> Self {
        let z_scores = encoder.norm.z_scores(features);
        let energy = mean_square(&encoder.whitened(features));
        let energies = z_scores.chunks(JET_LENGTH).map(mean_square).chain([energy]);
        let inputs = measures
            .iter()
            .copied()
            .chain(energies.map(f32::ln))
            .collect();
        Self {
            inputs,
            z_scores,
            energy,
        }
    }
}

fn mean_square(values: &[f32]) -> f32 {
    let squares: f32 = values.iter().map(|value| value * value).sum();
    (squares / values.len() as f32).max(LEAST_ENERGY)
}

/// Turns symptoms into the terms of a regression.
#[derive(Serialize, Deserialize)]
pub struct FidelityTerms {
    pub input_mean: Vec<f32>,
    pub input_deviation: Vec<f32>,
    /// Random mixtures of the inputs, which let the regression bend.
    pub mixtures: Linear,
    /// How much each z-score weighs beside an input.
    pub z_score_weight: f32,
}

impl FidelityTerms {
    pub fn of(&self, symptoms: &Symptoms) -> Vec<f32> {
        let standardise = |(input, (mean, deviation)): (&f32, (&f32, &f32))| {
            ((input - mean) / deviation).clamp(-FARTHEST_INPUT, FARTHEST_INPUT)
        };
        let moments = self.input_mean.iter().zip(&self.input_deviation);
        let mut terms: Vec<f32> = symptoms
            .inputs
            .iter()
            .zip(moments)
            .map(standardise)
            .collect();
        let mixtures = self.mixtures.apply(&terms);
        terms.extend(mixtures.into_iter().map(|mixture| mixture.max(0.0)));
        terms.extend(
            symptoms
                .z_scores
                .iter()
                .map(|z_score| z_score * self.z_score_weight),
        );
        terms
    }
}

#[derive(Serialize, Deserialize)]
pub struct FidelityEstimator {
    pub terms: FidelityTerms,
    pub regression: Linear,
    /// What few sound faces exceed. Energy beyond it is no part of the face, whether or not
    /// training met its cause. `None` for an embedding, whose energy is fixed.
    pub usual_energy: Option<f32>,
    /// From z-scores to about 1 for an infant, and 0 for others. `None` if training had no ages.
    pub infancy: Option<Linear>,
}

impl FidelityEstimator {
    pub fn estimate(&self, symptoms: &Symptoms) -> Fidelity {
        let learnt = self.regression.apply(&self.terms.of(symptoms))[0];
        let share_of_energy = self.usual_energy.map(|usual| usual / symptoms.energy);
        let for_age = self.infancy.as_ref().map(|infancy| {
            let infancy = infancy.apply(&symptoms.z_scores)[0];
            let certainty = (infancy - NO_INFANT) / (SURELY_INFANT - NO_INFANT);
            1.0 - (1.0 - INFANT_FIDELITY) * certainty.clamp(0.0, 1.0)
        });
        let least = share_of_energy
            .into_iter()
            .chain(for_age)
            .fold(learnt, f32::min);
        Fidelity::nearest(least.into())
    }
}
