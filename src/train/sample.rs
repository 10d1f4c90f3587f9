//! Training faces, and their mean shape.

use glam::{Affine2, Vec2};

use super::source::Source;
use crate::dfm::features::Features;
use crate::vision::gabor::bunch::{LANDMARKS, MIRRORED, Shape, eyes};
use crate::vision::gabor::wavelet::FACE_SIDE;
use crate::vision::geometry::similarity;
use crate::vision::picture::Picture;

/// The centre of a normalised face.
pub const FACE_CENTRE: Vec2 = Vec2::splat(FACE_SIDE as f32 / 2.0);
/// Level, 36 pixels apart, and mirror images of each other.
const LEVEL_EYES: [Vec2; 2] = [Vec2::new(-18.0, 0.0), Vec2::new(18.0, 0.0)];
const FOREHEAD_TOP: usize = 30;
const CHIN_TIP: usize = 43;

/// A photo with the landmarks of its subject's face.
pub struct Sample {
    pub source: Source,
    pub picture: Picture<1>,
    pub shape: Shape,
    /// What the teacher makes of the face, if there is one.
    pub embedding: Option<Features>,
}

impl Sample {
    /// From the normalised face to the picture.
    pub fn pose(&self, mean_shape: &[Vec2]) -> Affine2 {
        similarity(&self.shape, mean_shape).inverse()
    }
}

/// The mean of the shapes and their mirror images, centred in the normalised face.
pub fn mean_shape(samples: &[Sample]) -> Vec<Vec2> {
    let mut sums = [Vec2::ZERO; LANDMARKS];
    for sample in samples {
        let to_level = similarity(&eyes(&sample.shape), &LEVEL_EYES);
        for (node, &landmark) in sample.shape.iter().enumerate() {
            let point = to_level.transform_point2(landmark);
            sums[node] += point;
            sums[MIRRORED[node]] += point * Vec2::new(-1.0, 1.0);
        }
    }
    let mean = sums.map(|sum| sum / (2 * samples.len()) as f32);
    let middle = mean[FOREHEAD_TOP].midpoint(mean[CHIN_TIP]);
    mean.map(|point| point - middle + FACE_CENTRE).to_vec()
}
