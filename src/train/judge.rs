//! Learns the judge, a regression that tells a graph on a face from one on anything else.

use glam::Affine2;
use ndarray::Array2;
use rayon::prelude::*;

use super::mining::FACELESS_TURNS;
use super::random::RandomJob;
use super::sample::Sample;
use super::variation::varied;
use crate::algebra::{ridge, stack};
use crate::linear::Linear;
use crate::vision::gabor::bunch::{BunchGraph, ModelGraph};
use crate::vision::gabor::finder::Finder;
use crate::vision::gabor::wavelet::FACE_SIDE;
use crate::vision::picture::Picture;

const FACE_LABEL: f32 = 1.0;
const NON_FACE_LABEL: f32 = -1.0;
const RIDGE_PENALTY: f32 = 0.3;
/// Non-faces come from a finder cut down to this many stages, since the whole one is seldom wrong
/// on its own training photos.
const SHORT_FINDER_STAGES: usize = 5;
/// The longer side of the copy in which that finder searches.
const SEARCHED_SIDE: f32 = 140.0;
/// Which of the turns are searched, counted on from the photo's number.
const TURN_OFFSETS: [usize; 3] = [0, 1, 3];

const MOST_PHOTOS: usize = 12_000;

struct JudgeExample {
    evidence: Vec<f32>,
    label: f32,
}

impl JudgeExample {
    /// From the graph that is fitted near `pose`.
    fn new(bunch: &BunchGraph, picture: &Picture<1>, pose: Affine2, label: f32) -> Self {
        let excerpt = picture.excerpt(pose, FACE_SIDE);
        let shape = bunch.fit(&excerpt, pose);
        let evidence = ModelGraph::at(&excerpt, &bunch.mean_shape, &shape).coarse_evidence();
        Self { evidence, label }
    }
}

pub fn train(samples: &[Sample], finder: &Finder, bunch: &BunchGraph) -> Linear {
    let mut short_finder = finder.clone();
    short_finder.stages.truncate(SHORT_FINDER_STAGES);
    let examples: Vec<JudgeExample> = samples
        .par_iter()
        .enumerate()
        .step_by(samples.len().div_ceil(MOST_PHOTOS))
        .flat_map_iter(|(number, sample)| {
            let mut examples = faces(sample, number, bunch);
            examples.extend(non_faces(sample, number, &short_finder, bunch));
            examples
        })
        .collect();
    let inputs: Vec<_> = examples.iter().map(|example| &example.evidence).collect();
    let labels = Array2::from_shape_fn((examples.len(), 1), |(i, _)| examples[i].label);
    ridge(stack(&inputs), labels, RIDGE_PENALTY)
}

/// A varied copy of the face, and the face itself.
fn faces(sample: &Sample, number: usize, bunch: &BunchGraph) -> Vec<JudgeExample> {
    let example = |face: &Sample| {
        let pose = face.pose(&bunch.mean_shape);
        JudgeExample::new(bunch, &face.picture, pose, FACE_LABEL)
    };
    let copy = varied(sample, &bunch.mean_shape, &mut RandomJob::Judge.rng(number));
    vec![example(&copy), example(sample)]
}

/// The finder's likeliest mistake, if it makes one, in each of a few turns of the photo.
fn non_faces(
    sample: &Sample,
    number: usize,
    finder: &Finder,
    bunch: &BunchGraph,
) -> Vec<JudgeExample> {
    let upright = sample.picture.to_raster();
    let mut examples = Vec::new();
    for offset in TURN_OFFSETS {
        let turn = FACELESS_TURNS[(number + offset) % FACELESS_TURNS.len()];
        let (turned, _) = upright.turned(turn);
        let picture = Picture::from(turned);
        let (small, to_picture) = picture.scaled(SEARCHED_SIDE / picture.size().max_element());
        if let Some(pose) = finder.find(&small, 0).first() {
            let pose = to_picture * pose;
            examples.push(JudgeExample::new(bunch, &picture, pose, NON_FACE_LABEL));
        }
    }
    examples
}
