//! An engine is a choice of stages. This runs them in order.

use std::sync::Arc;

use glam::{Affine2, Vec2};
use image::GrayImage;
use image::metadata::Orientation;

use super::decode::PictureSource;
use super::face::Face;
use super::geometry::{Bounds, without_overlaps};
use super::picture::{Picture, Raster};
use super::quality::{Defect, Quality};
use super::stages::{AlignedFace, Aligner, Detection, Detector, Embedder};

/// A photo whose tag is missing or wrong has no upright face until it is turned.
const TURNS_TO_TRY: [Orientation; 4] = [
    Orientation::NoTransforms,
    Orientation::Rotate90,
    Orientation::Rotate270,
    Orientation::Rotate180,
];
/// A texture can give any number of false detections, and each costs an alignment.
const MOST_DETECTIONS: usize = 256;

#[derive(Clone)]
pub enum Engine {
    Grey(Pipeline<1>),
    Colour(Pipeline<3>),
}

impl Engine {
    /// Up to `most` faces, the most prominent first.
    pub fn faces<S: PictureSource>(&self, image: &S, most: usize) -> Result<Vec<Face>, S::Error> {
        Ok(match self {
            Self::Grey(pipeline) => pipeline.faces(&image.decode()?, most),
            Self::Colour(pipeline) => pipeline.faces(&image.decode()?, most),
        })
    }

    /// The face that has this embedding, if it can be drawn.
    pub fn draw(&self, values: &[f32]) -> Option<GrayImage> {
        match self {
            Self::Grey(pipeline) => pipeline.embedder.draw(values),
            Self::Colour(pipeline) => pipeline.embedder.draw(values),
        }
    }
}

/// The stages after decoding, for pictures of `C` channels.
#[derive(Clone)]
pub struct Pipeline<const C: usize> {
    pub detector: Arc<dyn Detector<C>>,
    pub aligner: Arc<dyn Aligner<C>>,
    pub embedder: Arc<dyn Embedder<C>>,
}

/// A face that lacks only its embedding, which costs most.
struct AssessedFace<const C: usize> {
    aligned: AlignedFace<C>,
    quality: Quality,
}

impl<const C: usize> Pipeline<C> {
    fn faces(&self, picture: &Picture<C>, most: usize) -> Vec<Face> {
        let faces = self.faces_at_best_turn(picture, most);
        faces.into_iter().map(|face| self.embed(face)).collect()
    }

    fn faces_at_best_turn(&self, picture: &Picture<C>, most: usize) -> Vec<AssessedFace<C>> {
        let (small, to_picture) = picture.scaled(self.detector.search_scale(picture.size()));
        let mut first_well_fitted = None;
        let mut upright_badly_fitted = Vec::new();
        for turn in TURNS_TO_TRY {
            let mut detections = self.detect(&small, turn, to_picture);
            sort_by_prominence(&mut detections, picture.size());
            let aligned = self.align(picture, detections);
            let faces: Vec<_> = aligned
                .take(most)
                .map(|face| assess(face, picture.size()))
                .collect();
            match best_confidence(&faces) {
                Some(confidence) if confidence >= self.aligner.surely_upright() => return faces,
                Some(_) => first_well_fitted = first_well_fitted.or(Some(faces)),
                None if turn == Orientation::NoTransforms => upright_badly_fitted = faces,
                // What is badly fitted and sideways too is more likely no face at all.
                None => {}
            }
        }
        first_well_fitted.unwrap_or(upright_badly_fitted)
    }

    /// Searches `small` after `turn`, and places what it finds in the picture.
    fn detect(&self, small: &Raster<C>, turn: Orientation, to_picture: Affine2) -> Vec<Detection> {
        let (turned, to_small) = small.turned(turn);
        let detections = self.detector.detect(&turned).into_iter();
        detections
            .map(|detection| detection.transformed(to_picture * to_small))
            .collect()
    }

    fn align(
        &self,
        picture: &Picture<C>,
        detections: Vec<Detection>,
    ) -> impl Iterator<Item = AlignedFace<C>> {
        let detections = detections.into_iter().take(MOST_DETECTIONS);
        let faces = detections.filter_map(|detection| self.aligner.align(picture, detection));
        without_overlaps(faces, |face| face.alignment.bounds)
    }

    fn embed(&self, AssessedFace { aligned, quality }: AssessedFace<C>) -> Face {
        let embedding = self.embedder.embed(&aligned);
        Face {
            alignment: aligned.alignment,
            quality,
            embedding,
        }
    }
}

fn assess<const C: usize>(aligned: AlignedFace<C>, picture_size: Vec2) -> AssessedFace<C> {
    let quality = Quality::of(&aligned.excerpt, &aligned.alignment, picture_size);
    AssessedFace { aligned, quality }
}

/// Of the faces that are not badly fitted.
fn best_confidence<const C: usize>(faces: &[AssessedFace<C>]) -> Option<f32> {
    let fitted = faces
        .iter()
        .filter(|face| face.quality.defect != Some(Defect::BadlyFitted));
    fitted
        .map(|face| face.aligned.alignment.confidence)
        .reduce(f32::max)
}

fn sort_by_prominence(detections: &mut [Detection], picture_size: Vec2) {
    let of = |detection: &Detection| prominence(detection.bounds, picture_size);
    detections.sort_by(|a, b| of(b).total_cmp(&of(a)));
}

/// A face's size, discounted by its distance from the picture's centre.
fn prominence(bounds: Bounds, picture_size: Vec2) -> f32 {
    let off_centre = (bounds.centre() / picture_size - 0.5).length();
    bounds.area().sqrt() * (1.0 - off_centre).powi(2)
}
