//! The stages that differ between engines. They work on pictures of `C` channels.

use glam::{Affine2, Vec2};
use image::GrayImage;

use super::alignment::Alignment;
use super::face::Embedding;
use super::geometry::Bounds;
use super::picture::{Excerpt, Picture, Raster};

/// A place where a face may be.
#[derive(Clone, Copy)]
pub struct Detection {
    /// From the engine's normalised face to the picture.
    pub pose: Affine2,
    pub bounds: Bounds,
}

impl Detection {
    pub fn transformed(self, by: Affine2) -> Self {
        Self {
            pose: by * self.pose,
            bounds: self.bounds.inscribed_after(by),
        }
    }
}

/// A face's place, with the pixels around it that the later stages read.
pub struct AlignedFace<const C: usize> {
    pub alignment: Alignment,
    pub excerpt: Excerpt<C>,
}

/// Which places a detector gives, if it can tell clear faces from faint ones. Most faint ones are
/// no face, and each costs an alignment.
#[derive(Clone, Copy, PartialEq)]
pub enum Keenness {
    Clear,
    ClearOrLikeliest,
    All,
}

pub trait Detector<const C: usize>: Send + Sync {
    /// The factor by which a picture of this size is scaled to be searched.
    fn search_scale(&self, size: Vec2) -> f32;

    /// Finds upright faces.
    fn detect(&self, raster: &Raster<C>, keenness: Keenness) -> Vec<Detection>;
}

pub trait Aligner<const C: usize>: Send + Sync {
    /// The face there, unless a closer look shows none.
    fn align(&self, picture: &Picture<C>, detection: Detection) -> Option<AlignedFace<C>>;
}

pub trait Embedder<const C: usize>: Send + Sync {
    fn embed(&self, face: &AlignedFace<C>) -> Embedding;

    /// The face that has these values, if they can be drawn.
    fn draw(&self, _values: &[f32]) -> Option<GrayImage> {
        None
    }
}
