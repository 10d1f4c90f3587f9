//! The `gabor` engine's detector, aligner and embedder.

use std::sync::Arc;

use glam::Vec2;
use image::GrayImage;
use serde::{Deserialize, Serialize};

use super::bunch::{BunchGraph, ModelGraph, five_points};
use super::finder::Finder;
use super::jet::{Jet, KERNELS, PolarJet};
use super::reconstruct::{mean_phases, reconstruct};
use super::wavelet::FACE_SIDE;
use crate::linear::Linear;
use crate::vision::alignment::Alignment;
use crate::vision::engine::{Engine, Pipeline};
use crate::vision::face::Embedding;
use crate::vision::geometry::Bounds;
use crate::vision::picture::{Picture, Raster};
use crate::vision::stages::{AlignedFace, Aligner, Detection, Detector, Embedder, Keenness};

/// Brings the narrowest face that must be found, 48 pixels, to the width that fills the finder's
/// window.
const SEARCH_SCALE: f32 = 0.42;
/// Thumbnails are searched more finely, so that a face in one is refused as small, not missed.
const LEAST_SEARCHED_SIDE: f32 = 80.0;
/// The judge's score above which a graph is on a face.
const LEAST_FIT: f32 = 0.0;
/// The score above which it fits well enough to enroll.
const GOOD_FIT: f32 = 0.15;

/// The highest pair on the outline, where a face is widest.
const OUTLINE_AT_EARS: [usize; 2] = [31, 32];

#[derive(Serialize, Deserialize)]
pub struct Gabor {
    pub finder: Finder,
    pub bunch: BunchGraph,
    /// From a graph's coarse evidence to about 1 if it lies on a face, and about -1 if not.
    pub judge: Linear,
}

impl Gabor {
    pub fn into_engine(self) -> Engine {
        let gabor = Arc::new(self);
        Engine::Grey(Pipeline {
            detector: gabor.clone(),
            aligner: gabor.clone(),
            embedder: gabor,
        })
    }
}

impl Detector<1> for Gabor {
    fn search_scale(&self, size: Vec2) -> f32 {
        (LEAST_SEARCHED_SIDE / size.max_element()).clamp(SEARCH_SCALE, 1.0)
    }

    fn detect(&self, raster: &Raster<1>, keenness: Keenness) -> Vec<Detection> {
        let margin = match keenness {
            Keenness::All => 0,
            Keenness::Clear | Keenness::ClearOrLikeliest => self.finder.clear_margin(),
        };
        let mut poses = self.finder.find(raster, margin);
        if poses.is_empty() && keenness == Keenness::ClearOrLikeliest {
            poses.extend(self.finder.find(raster, 0).first());
        }
        let mean_bounds = Bounds::around(self.bunch.mean_shape.iter().copied());
        let detection = |pose| Detection {
            pose,
            bounds: mean_bounds.transformed(pose),
        };
        poses.into_iter().map(detection).collect()
    }
}

impl Aligner<1> for Gabor {
    fn align(&self, picture: &Picture<1>, detection: Detection) -> Option<AlignedFace<1>> {
        let excerpt = picture.excerpt(detection.pose, FACE_SIDE);
        let shape = self.bunch.fit(&excerpt, detection.pose);
        let graph = ModelGraph::at(&excerpt, &self.bunch.mean_shape, &shape);
        let fit = self.judge.apply(&graph.coarse_evidence())[0];
        let is_face = fit > LEAST_FIT;
        if !is_face {
            return None;
        }
        let [left_side, right_side] = OUTLINE_AT_EARS.map(|landmark| shape[landmark]);
        let alignment = Alignment {
            bounds: Bounds::around(shape).within(picture.size()),
            confidence: fit.midpoint(1.0).min(1.0),
            landmarks: shape.into(),
            five_points: five_points(&shape),
            width: left_side.distance(right_side),
            is_well_fitted: fit > GOOD_FIT,
            // The judge accepts no face that is turned.
            is_sure: fit > GOOD_FIT,
        };
        Some(AlignedFace { alignment, excerpt })
    }
}

impl Embedder<1> for Gabor {
    fn embed(&self, face: &AlignedFace<1>) -> Embedding {
        let shape = face
            .alignment
            .landmarks
            .as_array()
            .expect("the bunch graph placed them");
        let graph = ModelGraph::evenly_lit(&face.excerpt, &self.bunch.mean_shape, shape);
        Embedding::Graph(Box::new(graph))
    }

    /// The phases and the shape are those that are typical of the training faces.
    fn draw(&self, amplitudes: &[f32]) -> Option<GrayImage> {
        let mut jets = Vec::new();
        for (amplitudes, bunch) in amplitudes.chunks(KERNELS).zip(&self.bunch.bunches.0) {
            let phases = mean_phases(bunch.iter().map(PolarJet::phases));
            jets.push(Jet::from_polar(amplitudes, &phases));
        }
        Some(reconstruct(&self.bunch.mean_shape, &jets))
    }
}
