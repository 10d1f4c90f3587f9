//! SFace, the neural engine's embedder.

use anyhow::Result;
use glam::{Affine2, Vec2};

use super::network::{self, Network};
use crate::vision::face::Embedding;
use crate::vision::geometry::similarity;
use crate::vision::stages::{AlignedFace, Embedder};

/// The side of SFace's input, which is the neural engine's normalised face.
pub const SFACE_SIDE: usize = 112;
/// Where SFace expects the eyes, the nose and the corners of the mouth.
const FIVE_POINTS: [Vec2; 5] = [
    Vec2::new(38.79, 52.20),
    Vec2::new(74.03, 52.00),
    Vec2::new(56.53, 72.24),
    Vec2::new(42.05, 92.87),
    Vec2::new(71.23, 92.70),
];

/// From the normalised face to the picture that has these points.
pub fn pose_of(five_points: &[Vec2; 5]) -> Affine2 {
    similarity(five_points, &FIVE_POINTS).inverse()
}

pub struct SFace(Network);

impl SFace {
    pub fn load(file: &[u8]) -> Result<Self> {
        Network::compile(&network::parse(file)?, SFACE_SIDE).map(Self)
    }
}

impl Embedder<3> for SFace {
    fn embed(&self, face: &AlignedFace<3>) -> Embedding {
        let pixels = face
            .excerpt
            .crop(pose_of(&face.alignment.five_points), SFACE_SIDE);
        let mut outputs = self.0.run(|x, y| pixels[y * SFACE_SIDE + x]);
        Embedding::Vector(outputs.swap_remove(0))
    }
}
