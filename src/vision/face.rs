//! The record of one face, to which each stage adds its part.

use super::alignment::Alignment;
use super::gabor::bunch::ModelGraph;
use super::quality::Quality;

/// A face in a photo.
pub struct Face {
    pub alignment: Alignment,
    pub quality: Quality,
    pub embedding: Embedding,
    /// Only if it was asked for.
    pub portrait: Option<Vec<u8>>,
}

impl Face {
    /// What its quality is estimated from, besides its features. The length of an embedding falls
    /// where the network is unsure of it.
    pub fn quality_inputs(&self) -> Vec<f32> {
        let squared_length: f32 = self
            .embedding
            .values()
            .iter()
            .map(|value| value * value)
            .sum();
        [&self.quality.measures[..], &[squared_length.ln_1p()]].concat()
    }
}

/// What tells a face from others.
pub enum Embedding {
    Graph(Box<ModelGraph>),
    Vector(Vec<f32>),
}

impl Embedding {
    /// A model graph's amplitudes, or the vector.
    pub fn values(&self) -> Vec<f32> {
        match self {
            Self::Graph(graph) => graph.amplitudes(),
            Self::Vector(values) => values.clone(),
        }
    }
}
