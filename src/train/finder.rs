//! Trains the face finder stage by stage, mining harder non-faces as it grows.

use std::array::from_fn;

use glam::{Affine2, UVec2, Vec2};
use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rayon::prelude::*;

use super::boosting::{TrainingWindow, grow_tree};
use super::mining::mine_non_faces;
use super::random::{Jitter, RandomJob};
use super::sample::Sample;
use super::variation::varied;
use crate::vision::gabor::cascade::CascadeStage;
use crate::vision::gabor::finder::{
    Finder, SIZE_STEP, WINDOW_IN_FACE, WINDOW_SIDE, WindowPixels, log_toned,
};
use crate::vision::picture::Raster;

const STAGES: usize = 64;
const TREES_PER_STAGE: usize = 12;
/// The stages before which the non-faces are replaced by ones that the finder still accepts.
const MINING_STAGES: [usize; 10] = [0, 1, 2, 3, 5, 8, 12, 18, 26, 38];
/// The share of the faces that each stage may lose.
const LOSS_PER_STAGE: f32 = 0.000_3;

const COPIES_PER_FACE: usize = 12;
/// More would take long, and the trees could not learn more from them.
const MOST_FACE_WINDOWS: usize = 120_000;
/// How far a face may lie from its window. Windows are 4 pixels of the normalised face apart, so
/// this, like the error in size, is a little over half a step.
const SHIFT: f32 = 2.4;
const SIZE_ERROR_IN_STEPS: f32 = 0.55;
/// How far most faces may lean, and how far some do, in radians.
const SLIGHT_ROTATION: f32 = 0.15;
const STRONG_ROTATION: f32 = 0.4;
const STRONG_ROTATION_CHANCE: f64 = 0.4;

pub fn train(samples: &[Sample], mean_shape: &[Vec2]) -> Finder {
    let mut faces = face_windows(samples, mean_shape);
    let mut non_faces = Vec::new();
    let mut finder = Finder::default();
    for stage in 0..STAGES {
        let rng = &mut RandomJob::Boosting.rng(stage);
        if MINING_STAGES.contains(&stage) {
            non_faces = mine_non_faces(&finder, samples, mean_shape, faces.len(), rng);
        }
        if non_faces.is_empty() {
            break;
        }
        let mut trees = Vec::new();
        for _ in 0..TREES_PER_STAGE {
            trees.push(grow_tree(&mut faces, &mut non_faces, rng));
        }
        let threshold = rejection_threshold(&faces);
        let passes = |window: &TrainingWindow| window.score >= threshold;
        faces.retain(passes);
        let passing = non_faces.iter().filter(|window| passes(window)).count();
        tracing::debug!(stage, least = threshold, passing);
        finder.stages.push(CascadeStage { trees, threshold });
    }
    finder
}

/// The highest threshold that loses no more of the faces than a stage may.
fn rejection_threshold(faces: &[TrainingWindow]) -> i16 {
    let mut scores: Vec<i16> = faces.iter().map(|window| window.score).collect();
    let lost = (scores.len() as f32 * LOSS_PER_STAGE) as usize;
    let (_, threshold, _) = scores.select_nth_unstable(lost);
    *threshold
}

fn face_windows(samples: &[Sample], mean_shape: &[Vec2]) -> Vec<TrainingWindow> {
    let window = |i: usize| {
        let rng = &mut RandomJob::FaceWindows.rng(i);
        let copy = varied(&samples[i % samples.len()], mean_shape, rng);
        let pixels = nearest_window(&copy, mean_shape, rng);
        TrainingWindow { pixels, score: 0 }
    };
    let copies = 0..MOST_FACE_WINDOWS.min(samples.len() * COPIES_PER_FACE);
    copies.into_par_iter().map(window).collect()
}

/// A face as the nearest window of a search would see it.
fn nearest_window(sample: &Sample, mean_shape: &[Vec2], rng: &mut ChaCha8Rng) -> WindowPixels {
    let rotation = if rng.random_bool(STRONG_ROTATION_CHANCE) {
        STRONG_ROTATION
    } else {
        SLIGHT_ROTATION
    };
    let jitter = Jitter {
        shift: SHIFT,
        rotation,
        log_scale: SIZE_STEP.ln() * SIZE_ERROR_IN_STEPS,
    };
    let window_to_picture = sample.pose(mean_shape) * jitter.draw(rng) * WINDOW_IN_FACE;

    // The pyramid's levels are made from one another, so they differ in sharpness.
    let side = rng.random_range(WINDOW_SIDE..2 * WINDOW_SIDE);
    let crop_to_window = Affine2::from_scale(Vec2::splat(WINDOW_SIDE as f32 / side as f32));
    let crop_to_picture = window_to_picture * crop_to_window;
    let greys = sample.picture.crop(crop_to_picture, side);
    let crop = Raster {
        size: UVec2::splat(side as u32),
        pixels: greys.iter().map(|&[grey]| [grey as u8]).collect(),
    };
    let window = log_toned(&crop).resized(UVec2::splat(WINDOW_SIDE as u32));
    from_fn(|i| window.pixels[i][0])
}
