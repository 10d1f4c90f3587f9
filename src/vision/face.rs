//! The record of one face, to which each stage adds its part.

use glam::Vec2;

use super::gabor::bunch::ModelGraph;
use super::geometry::Bounds;
use super::quality::Quality;

/// A face in a photo.
pub struct Face {
    pub alignment: Alignment,
    pub quality: Quality,
    pub embedding: Embedding,
}

/// Just where a face is, in the upright picture's pixels.
pub struct Alignment {
    pub bounds: Bounds,
    /// That it is a face, 0 to 1.
    pub confidence: f32,
    /// All the points that the aligner places.
    pub landmarks: Vec<Vec2>,
    /// The eyes, the nose and the corners of the mouth, each pair from the picture's left.
    pub five_points: [Vec2; 5],
    /// From cheek to cheek, however the head is tilted.
    pub width: f32,
    /// Whether the landmarks can be trusted enough to enroll the face.
    pub is_well_fitted: bool,
}

impl Alignment {
    /// x, y, width and height.
    pub fn pixel_box(&self) -> [i32; 4] {
        let corner = self.bounds.min.round().as_ivec2();
        let size = self.bounds.max.round().as_ivec2() - corner;
        [corner.x, corner.y, size.x, size.y]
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
