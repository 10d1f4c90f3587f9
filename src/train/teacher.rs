//! What `gabor` learns from the `neural` engine: where the face is in a photo that has no
//! landmarks, and which faces look like one person's. Both are model-labelled.

use glam::Vec2;

use crate::dfm::features::Features;
use crate::model::EngineKind;
use crate::vision::Engine;
use crate::vision::decode::{BadImage, EncodedImage};
use crate::vision::gabor::bunch::{BunchGraph, Shape, five_points};
use crate::vision::gabor::wavelet::FACE_SIDE;
use crate::vision::geometry::{scale_of, similarity};
use crate::vision::picture::Picture;

/// How far the teacher's points may lie from a graph's on average, in pixels of the normalised
/// face.
const FARTHEST_POINTS: f32 = 7.0;

/// What the teacher sees in a photo's main face.
pub struct Lesson {
    five_points: [Vec2; 5],
    pub embedding: Features,
}

impl Lesson {
    /// `None` if it finds no face.
    pub fn of(teacher: &Engine, image: &EncodedImage) -> Result<Option<Self>, BadImage> {
        Ok(teacher.main_face(image)?.map(|face| Self {
            five_points: face.alignment.five_points,
            embedding: EngineKind::Neural.features(face.embedding.values()),
        }))
    }

    /// The bunch graph's landmarks, when it starts from the teacher's points. They may be wrong.
    pub fn shape(&self, picture: &Picture<1>, bunch: &BunchGraph) -> Shape {
        let pose = similarity(&self.five_points, &five_points(&bunch.mean_shape)).inverse();
        bunch.fit(&picture.excerpt(pose, FACE_SIDE), pose)
    }

    /// Whether these landmarks are on the face that the teacher saw.
    pub fn agrees_with(&self, shape: &Shape, bunch: &BunchGraph) -> bool {
        let pairs = five_points(shape).into_iter().zip(self.five_points);
        let mean_distance = pairs.map(|(own, taught)| own.distance(taught)).sum::<f32>() / 5.0;
        mean_distance * scale_of(similarity(shape, &bunch.mean_shape)) < FARTHEST_POINTS
    }
}
