//! From a photo to its faces and what describes them.

mod av1;
pub mod decode;
pub mod gabor;
pub mod geometry;
mod heif;
pub mod neural;
pub mod picture;
pub mod quality;
mod warp;

use glam::{Affine2, Vec2};
use image::metadata::Orientation;

use self::decode::{BadImage, EncodedImage};
use self::gabor::Gabor;
use self::gabor::bunch::{ModelGraph, eyes};
use self::geometry::Bounds;
use self::neural::Neural;
use self::picture::{Picture, Raster};
use self::quality::Flaw;

/// A face in a photo. Points are in the upright picture's pixels.
pub struct Face {
    pub bounds: Bounds,
    /// That it is a face, 0 to 1.
    pub confidence: f32,
    pub landmarks: Vec<Vec2>,
    /// The jets' amplitudes, or the embedding.
    pub description: Vec<f32>,
    pub graph: Option<ModelGraph>,
    /// Grey, aligned on the eyes.
    pub crop: Vec<u8>,
    /// Why it should not be enrolled.
    pub flaw: Option<Flaw>,
}

impl Face {
    /// The eyes, the nose and the corners of the mouth.
    pub fn five_points(&self) -> [Vec2; 5] {
        match self.landmarks[..].try_into() {
            Ok(shape) => [
                eyes(shape)[0],
                eyes(shape)[1],
                shape[16],
                shape[20],
                shape[22],
            ],
            Err(_) => std::array::from_fn(|point| self.landmarks[point]),
        }
    }

    /// x, y, width and height.
    pub fn pixel_box(&self) -> [i32; 4] {
        let (min, max) = (
            self.bounds.min.round().as_ivec2(),
            self.bounds.max.round().as_ivec2(),
        );
        [min.x, min.y, max.x - min.x, max.y - min.y]
    }
}

pub enum Engine {
    Gabor(Gabor),
    Neural(Box<Neural>),
}

impl Engine {
    /// Up to `most` faces, the most prominent first.
    pub fn faces(&self, photo: &EncodedImage, most: usize) -> Result<Vec<Face>, BadImage> {
        Ok(match self {
            Self::Gabor(gabor) => faces(gabor, &photo.decode()?, most),
            Self::Neural(neural) => faces(&**neural, &photo.decode()?, most),
        })
    }
}

/// The two halves of an engine, on pictures with `C` channels.
pub trait Reader<const C: usize> {
    /// The confidence in a well-fitted face from which no other turn of the picture is tried.
    const SURELY_UPRIGHT: f32 = 0.0;

    /// The factor by which a picture of this size is scaled to be searched.
    fn search_scale(&self, size: Vec2) -> f32;

    /// Where faces may be.
    fn find(&self, raster: &Raster<C>) -> Vec<Sighting>;

    /// The face there, unless a closer look shows none.
    fn describe(&self, picture: &Picture<C>, sighting: Sighting) -> Option<Face>;
}

#[derive(Clone, Copy)]
pub struct Sighting {
    /// From the engine's normalised face to the picture.
    pub pose: Affine2,
    pub bounds: Bounds,
}

/// A photo whose tag is missing or wrong has no upright face, so the other three turns are tried then.
pub fn faces<const C: usize, R: Reader<C>>(
    reader: &R,
    picture: &Picture<C>,
    most: usize,
) -> Vec<Face> {
    let (small, to_picture) = picture.scaled(reader.search_scale(picture.size()));
    let prominence = |bounds: Bounds| {
        bounds.area().sqrt() * (1.0 - (bounds.centre() / picture.size() - 0.5).length()).powi(2)
    };
    let by_prominence = |a: Bounds, b: Bounds| prominence(b).total_cmp(&prominence(a));
    let faces_when = |turn: Orientation| {
        let (turned, back) = small.turned(turn);
        let back = to_picture * back;
        let placed = |seen: Sighting| Sighting {
            pose: back * seen.pose,
            bounds: seen.bounds.transformed(back),
        };
        let mut sightings: Vec<Sighting> = reader.find(&turned).into_iter().map(placed).collect();
        sightings.sort_by(|a, b| by_prominence(a.bounds, b.bounds));
        // A texture can give any number of false sightings, and each costs a closer look.
        let faces = sightings
            .into_iter()
            .take(256)
            .filter_map(|sighting| reader.describe(picture, sighting));
        Vec::from_iter(geometry::without_overlaps(faces, |face| face.bounds).take(most))
    };
    let (mut fair, mut doubtful) = (None, Vec::new());
    for turn in [
        Orientation::NoTransforms,
        Orientation::Rotate90,
        Orientation::Rotate270,
        Orientation::Rotate180,
    ] {
        let faces = faces_when(turn);
        let well_fitted = faces
            .iter()
            .filter(|face| face.flaw != Some(Flaw::BadlyFitted));
        match well_fitted.map(|face| face.confidence).reduce(f32::max) {
            Some(confidence) if confidence >= R::SURELY_UPRIGHT => return faces,
            Some(_) => fair = fair.or(Some(faces)),
            // What is doubtful and sideways too is more likely no face at all.
            None if turn == Orientation::NoTransforms => doubtful = faces,
            None => {}
        }
    }
    fair.unwrap_or(doubtful)
}
