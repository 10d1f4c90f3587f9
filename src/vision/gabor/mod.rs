//! The built-in engine: find faces, match the bunch graph to each, take the jets.

pub mod bunch;
pub mod cascade;
pub mod finder;
pub mod jet;
mod lighting;
pub mod reconstruct;
pub mod wavelet;

use glam::Vec2;
use serde::{Deserialize, Serialize};

use self::bunch::{BunchGraph, ModelGraph, eyes};
use self::finder::Finder;
use self::jet::{Jet, KERNELS, PolarJet};
use self::reconstruct::{mean_phases, picture};
use super::geometry::Bounds;
use super::picture::{Picture, Raster};
use super::{Face, Reader, Sighting, quality};
use crate::linear::Linear;

/// The judge's scores from which a graph is on a face, and from which it fits well enough to enroll.
const FACE: f32 = 0.0;
const WELL_FITTED: f32 = 0.15;

#[derive(Serialize, Deserialize)]
pub struct Gabor {
    pub finder: Finder,
    pub bunch: BunchGraph,
    /// From a graph's coarse evidence to about 1 if it lies on a face, and about -1 if not.
    pub judge: Linear,
}

impl Gabor {
    /// The face with these amplitudes, and the phases and shape that are typical of the training faces.
    pub fn typical_face(&self, amplitudes: &[f32]) -> image::GrayImage {
        let jet = |(amplitudes, bunch): (&[f32], &Vec<PolarJet>)| {
            Jet::from_polar(amplitudes, &mean_phases(bunch.iter().map(PolarJet::phases)))
        };
        picture(
            &self.bunch.mean_shape,
            &Vec::from_iter(
                amplitudes
                    .chunks(KERNELS)
                    .zip(&self.bunch.bunches.0)
                    .map(jet),
            ),
        )
    }
}

impl Reader<1> for Gabor {
    /// Brings the narrowest face that must be found, 48 pixels, to the width that fills the finder's window.
    /// Thumbnails are searched more finely, so that a face in one is refused as small rather than missed.
    fn search_scale(&self, size: Vec2) -> f32 {
        (80.0 / size.max_element()).clamp(0.42, 1.0)
    }

    fn find(&self, raster: &Raster<1>) -> Vec<Sighting> {
        let mean_bounds = Bounds::around(self.bunch.mean_shape.iter().copied());
        self.finder
            .find(raster)
            .into_iter()
            .map(|pose| Sighting {
                pose,
                bounds: mean_bounds.transformed(pose),
            })
            .collect()
    }

    fn describe(&self, picture: &Picture<1>, sighting: Sighting) -> Option<Face> {
        let excerpt = picture.excerpt(sighting.pose, wavelet::FACE_SIDE);
        let shape = self.bunch.fit(&excerpt, sighting.pose);
        let evidence = ModelGraph::at(&excerpt, &self.bunch.mean_shape, &shape).coarse_evidence();
        let fit = Some(self.judge.apply(&evidence)[0]).filter(|&fit| fit > FACE)?;
        let graph = ModelGraph::evenly_lit(&excerpt, &self.bunch.mean_shape, &shape);
        let crop = quality::crop(&excerpt, eyes(&shape));
        Some(Face {
            bounds: Bounds::around(shape).within(picture.size()),
            flaw: quality::flaw(shape[31].distance(shape[32]), &crop, fit > WELL_FITTED),
            confidence: fit.midpoint(1.0).min(1.0),
            landmarks: shape.into(),
            description: graph.amplitudes(),
            graph: Some(graph),
            crop,
        })
    }
}
