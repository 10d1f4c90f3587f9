//! The features that the prior learns from. They are taken at the bunch graph's own landmarks,
//! since those are what it will have in use.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rayon::prelude::*;

use super::lamp::Lamp;
use super::random::{Jitter, RandomJob};
use super::sample::Sample;
use super::variation::varied;
use crate::dfm::features::Features;
use crate::model::EngineKind;
use crate::vision::gabor::bunch::{BunchGraph, ModelGraph};
use crate::vision::gabor::wavelet::FACE_SIDE;

const COPIES_PER_FACE: usize = 4;
/// The share of the varied copies that are put under a lamp too.
const LAMP_CHANCE: f64 = 0.4;
/// How far from the true pose the fit starts.
const START_JITTER: Jitter = Jitter {
    shift: 4.0,
    rotation: 0.15,
    log_scale: 0.1,
};

pub fn of_originals(samples: &[Sample], bunch: &BunchGraph) -> Vec<Features> {
    samples
        .par_iter()
        .enumerate()
        .map(|(i, sample)| extract(sample, bunch, &mut RandomJob::OriginalFeatures.rng(i)))
        .collect()
}

/// Pairs of a photo's features, from `originals`, and those of a varied copy.
pub fn of_variations(
    samples: &[Sample],
    bunch: &BunchGraph,
    originals: &[Features],
) -> Vec<[Features; 2]> {
    let pair = |i: usize| {
        let photo = i % samples.len();
        let rng = &mut RandomJob::VariedFeatures.rng(i);
        let mut copy = varied(&samples[photo], &bunch.mean_shape, rng);
        if rng.random_bool(LAMP_CHANCE) {
            copy = Lamp::draw(rng).relight(&copy, &bunch.mean_shape);
        }
        [originals[photo].clone(), extract(&copy, bunch, rng)]
    };
    let copies = 0..samples.len() * COPIES_PER_FACE;
    copies.into_par_iter().map(pair).collect()
}

fn extract(sample: &Sample, bunch: &BunchGraph, rng: &mut ChaCha8Rng) -> Features {
    let pose = sample.pose(&bunch.mean_shape) * START_JITTER.draw(rng);
    let excerpt = sample.picture.excerpt(pose, FACE_SIDE);
    let shape = bunch.fit(&excerpt, pose);
    let graph = ModelGraph::evenly_lit(&excerpt, &bunch.mean_shape, &shape);
    EngineKind::Gabor.features(graph.amplitudes())
}
