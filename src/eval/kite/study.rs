//! What all of the dissertation's experiments start from.

use ndarray::Array2;

use super::photo::GraphedPhoto;
use super::protocol::Protocol;
use crate::algebra::stack;
use crate::dfm::features::Features;
use crate::dfm::norm::Norm;
use crate::dfm::statistics::Statistics;
use crate::eval::people::People;
use crate::model::EngineKind;

/// The photos in each of the dissertation's floating-point forms, a row each.
pub struct Study<'a> {
    pub photos: &'a [GraphedPhoto],
    pub protocol: Protocol,
    pub features: Vec<Features>,
    pub norm: Norm,
    pub amplitudes: Array2<f32>,
    pub deviations: Array2<f32>,
    pub z_scores: Array2<f32>,
}

impl<'a> Study<'a> {
    pub fn new(photos: &'a [GraphedPhoto], people: People) -> Self {
        let features: Vec<Features> = photos
            .iter()
            .map(|photo| EngineKind::Gabor.features(photo.graph.amplitudes()))
            .collect();
        let norm = Norm::of(&Statistics::of(&features));
        Self {
            photos,
            protocol: Protocol::new(people),
            amplitudes: matrix_of(&features, |face| face.values().collect()),
            deviations: matrix_of(&features, |face| norm.deviations(face)),
            z_scores: matrix_of(&features, |face| norm.z_scores(face)),
            features,
            norm,
        }
    }
}

/// A matrix with a row for each item.
pub fn matrix_of<T>(items: &[T], row: impl Fn(&T) -> Vec<f32>) -> Array2<f32> {
    let rows: Vec<Vec<f32>> = items.iter().map(row).collect();
    stack(&rows)
}
