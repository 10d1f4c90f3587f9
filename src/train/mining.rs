//! Hard negative mining: the windows that the finder still accepts where there is no face.

use std::ops::Range;

use glam::{Affine2, Vec2};
use image::metadata::Orientation;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::boosting::TrainingWindow;
use super::random::RandomJob;
use super::sample::{FACE_CENTRE, Sample};
use crate::vision::gabor::finder::{AcceptedWindow, Finder, WINDOW_IN_FACE, window_bounds};
use crate::vision::geometry::scale_of;

/// No face is upright in a photo that is turned like this, bystanders included.
pub const FACELESS_TURNS: [Orientation; 6] = [
    Orientation::Rotate90,
    Orientation::Rotate180,
    Orientation::Rotate270,
    Orientation::FlipVertical,
    Orientation::Rotate90FlipH,
    Orientation::Rotate270FlipH,
];

/// Mining stops after the first batch that brings enough.
const VIEWS_PER_BATCH: usize = 512;
const BATCH_SEEDS: Range<usize> = 0..1 << 30;
const WINDOWS_PER_VIEW: usize = 16;
/// The longer side of the copy that is searched.
const SEARCHED_SIDES: Range<f32> = 120.0..200.0;

/// A photo, turned one way.
struct PhotoView<'a> {
    sample: &'a Sample,
    turn: Orientation,
}

/// About `wanted` non-faces that the finder still accepts, a few from each view of each photo.
pub fn mine_non_faces(
    finder: &Finder,
    samples: &[Sample],
    mean_shape: &[Vec2],
    wanted: usize,
    rng: &mut ChaCha8Rng,
) -> Vec<TrainingWindow> {
    let mut views = Vec::new();
    for sample in samples {
        for turn in FACELESS_TURNS
            .into_iter()
            .chain([Orientation::NoTransforms])
        {
            views.push(PhotoView { sample, turn });
        }
    }
    views.shuffle(rng);

    let mut mined = Vec::new();
    for batch in views.chunks(VIEWS_PER_BATCH) {
        let seed = rng.random_range(BATCH_SEEDS);
        let windows = batch.par_iter().enumerate().flat_map_iter(|(i, view)| {
            view.non_faces(finder, mean_shape, &mut RandomJob::Mining.rng(seed + i))
        });
        mined.par_extend(windows);
        if mined.len() >= wanted {
            break;
        }
    }
    mined
}

impl PhotoView<'_> {
    fn non_faces(
        &self,
        finder: &Finder,
        mean_shape: &[Vec2],
        rng: &mut ChaCha8Rng,
    ) -> Vec<TrainingWindow> {
        let picture = &self.sample.picture;
        let searched_side = rng.random_range(SEARCHED_SIDES);
        let (upright, to_picture) = picture.scaled(searched_side / picture.size().max_element());
        let (turned, _) = upright.turned(self.turn);
        let to_face = self.sample.pose(mean_shape).inverse() * to_picture;

        let is_faceless = self.turn != Orientation::NoTransforms;
        let mut reservoir = WindowReservoir::default();
        finder.scan(&turned, 0, |window| {
            if is_faceless || is_surely_no_face(to_face * window.to_raster) {
                reservoir.offer(&window, rng);
            }
        });
        reservoir.kept
    }
}

/// For a window of an upright photo, where only the subject's own column is known to hold no
/// second face. Lengths are in pixels of the subject's normalised face.
fn is_surely_no_face(window_to_face: Affine2) -> bool {
    const COLUMN_HALF_WIDTH: f32 = 36.0;
    const COLUMN_TOP: f32 = -60.0;
    /// A window misses the face if it is further off than this, or outside these relative sizes.
    const FACE_REACH: f32 = 28.0;
    const FACE_SIZES: Range<f32> = 0.55..1.8;

    let from_face = window_bounds(window_to_face).centre() - FACE_CENTRE;
    let size = scale_of(window_to_face) / scale_of(WINDOW_IN_FACE);
    let is_in_column = from_face.x.abs() < COLUMN_HALF_WIDTH && from_face.y > COLUMN_TOP;
    let misses_face = from_face.length() > FACE_REACH || !FACE_SIZES.contains(&size);
    is_in_column && misses_face
}

/// Reservoir sampling: every window that is offered has the same chance to be kept.
#[derive(Default)]
struct WindowReservoir {
    kept: Vec<TrainingWindow>,
    offered: usize,
}

impl WindowReservoir {
    fn offer(&mut self, window: &AcceptedWindow, rng: &mut ChaCha8Rng) {
        let copy = || TrainingWindow {
            pixels: window.pixels(),
            score: window.score,
        };
        self.offered += 1;
        if self.kept.len() < WINDOWS_PER_VIEW {
            self.kept.push(copy());
            return;
        }
        let slot = rng.random_range(0..self.offered);
        if slot < WINDOWS_PER_VIEW {
            self.kept[slot] = copy();
        }
    }
}
