//! An engine is a choice of stages. This runs them in order.

use std::sync::Arc;

use image::GrayImage;

use super::decode::PictureSource;
use super::face::Face;
use super::geometry::{Bounds, without_overlaps};
use super::picture::Picture;
use super::portrait::portrait;
use super::quality::{Defect, Quality};
use super::search::{FaceSearch, Turn};
use super::stages::{AlignedFace, Aligner, Detection, Detector, Embedder};
use super::wanted::Wanted;

/// A texture can give any number of false detections, and each costs an alignment.
const MOST_DETECTIONS: usize = 256;
const MOST_TURNED_DETECTIONS: usize = 48;
/// Beside a face, those at another turn are looked for down to this share of its width.
const LEAST_WIDTH_BESIDE: f32 = 0.6;

#[derive(Clone)]
pub enum Engine {
    Grey(Pipeline<1>),
    Colour(Pipeline<3>),
}

impl Engine {
    /// The most prominent first.
    pub fn faces<S: PictureSource>(
        &self,
        image: &S,
        wanted: Wanted,
    ) -> Result<Vec<Face>, S::Error> {
        let (mut faces, colour_picture) = match self {
            Self::Grey(pipeline) => (pipeline.faces(&image.decode()?, wanted), None),
            Self::Colour(pipeline) => {
                let picture = image.decode()?;
                (pipeline.faces(&picture, wanted), Some(picture))
            }
        };
        if wanted.with_portraits {
            let picture = colour_picture.map_or_else(|| image.decode(), Ok)?;
            for face in &mut faces {
                face.portrait = Some(portrait(&picture, &face.alignment.five_points));
            }
        }
        Ok(faces)
    }

    pub fn main_face<S: PictureSource>(&self, image: &S) -> Result<Option<Face>, S::Error> {
        Ok(self.faces(image, Wanted::faces(1))?.pop())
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

impl<const C: usize> AssessedFace<C> {
    fn bounds(&self) -> Bounds {
        self.aligned.alignment.bounds
    }

    fn is_well_fitted(&self) -> bool {
        self.quality.defect != Some(Defect::BadlyFitted)
    }

    fn is_sure(&self) -> bool {
        self.aligned.alignment.is_sure
    }
}

impl<const C: usize> Pipeline<C> {
    fn faces(&self, picture: &Picture<C>, wanted: Wanted) -> Vec<Face> {
        let finding = Finding {
            aligner: &*self.aligner,
            search: FaceSearch::new(&*self.detector, picture, wanted.sizes),
            picture,
            wanted,
        };
        let faces = finding.faces().into_iter();
        faces.map(|face| self.embed(face)).collect()
    }

    fn embed(&self, AssessedFace { aligned, quality }: AssessedFace<C>) -> Face {
        let embedding = self.embedder.embed(&aligned);
        Face {
            alignment: aligned.alignment,
            quality,
            embedding,
            portrait: None,
        }
    }
}

/// The stages before embedding, on one picture.
struct Finding<'a, const C: usize> {
    aligner: &'a dyn Aligner<C>,
    search: FaceSearch<'a, C>,
    picture: &'a Picture<C>,
    wanted: Wanted,
}

impl<const C: usize> Finding<'_, C> {
    /// Those of the first turn that shows a face surely upright, and the sure ones of later turns.
    fn faces(&self) -> Vec<AssessedFace<C>> {
        let mut first_well_fitted = None;
        let mut upright_badly_fitted = Vec::new();
        for (tried, turn) in Turn::ALL.into_iter().enumerate() {
            let faces = self.assessed(turn, self.search.detections(turn, 0.0));
            if faces.iter().any(AssessedFace::is_sure) {
                return self.with_faces_beside(faces, &Turn::ALL[tried + 1..]);
            }
            if faces.iter().any(AssessedFace::is_well_fitted) {
                first_well_fitted.get_or_insert(faces);
            } else if turn == Turn::NONE {
                // What is badly fitted and turned too is more likely no face at all.
                upright_badly_fitted = faces;
            }
        }
        first_well_fitted.unwrap_or(upright_badly_fitted)
    }

    fn with_faces_beside(
        &self,
        mut faces: Vec<AssessedFace<C>>,
        turns: &[Turn],
    ) -> Vec<AssessedFace<C>> {
        let least_width = LEAST_WIDTH_BESIDE * faces[0].aligned.alignment.width;
        // Detectors take a face for its own upside-down self, and no one poses so beside another.
        for &turn in turns.iter().filter(|&&turn| turn != Turn::UPSIDE_DOWN) {
            if faces.len() == self.wanted.most && faces.iter().all(AssessedFace::is_sure) {
                break;
            }
            let mut detections = self.search.detections(turn, least_width);
            detections.retain(|detection| !has_sure_face_at(&faces, detection.bounds));
            for face in self.assessed(turn, detections) {
                if face.is_sure() && !has_sure_face_at(&faces, face.bounds()) {
                    self.insert(&mut faces, face);
                }
            }
        }
        faces
    }

    /// In order of prominence, and in the place of any earlier find of it.
    fn insert(&self, faces: &mut Vec<AssessedFace<C>>, new: AssessedFace<C>) {
        faces.retain(|face| !face.bounds().shows_same_face(&new.bounds()));
        let prominence = |face: &AssessedFace<C>| self.search.prominence(face.bounds());
        let place = faces.partition_point(|face| prominence(face) >= prominence(&new));
        faces.insert(place, new);
        faces.truncate(self.wanted.most);
    }

    fn assessed(&self, turn: Turn, detections: Vec<Detection>) -> Vec<AssessedFace<C>> {
        let most_detections = match turn {
            Turn::NONE => MOST_DETECTIONS,
            _ => MOST_TURNED_DETECTIONS,
        };
        let detections = detections.into_iter().take(most_detections);
        let aligned =
            detections.filter_map(|detection| self.aligner.align(self.picture, detection));
        let assess = |aligned: AlignedFace<C>| AssessedFace {
            quality: Quality::of(&aligned.excerpt, &aligned.alignment, self.picture.size()),
            aligned,
        };
        without_overlaps(aligned, |face| face.alignment.bounds)
            .filter(|face| face.alignment.width >= self.wanted.sizes.least_width())
            .take(self.wanted.most)
            .map(assess)
            .collect()
    }
}

fn has_sure_face_at<const C: usize>(faces: &[AssessedFace<C>], bounds: Bounds) -> bool {
    let mut sure = faces.iter().filter(|face| face.is_sure());
    sure.any(|face| face.bounds().shows_same_face(&bounds))
}
