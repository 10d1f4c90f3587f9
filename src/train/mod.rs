//! Makes the built-in model from photos with landmarks. The same photos give the same bytes.

mod bunch;
mod finder;
mod lamp;
mod prior;
mod sample;

use rand::RngExt;
use rayon::prelude::*;

use self::lamp::Lamp;
pub use self::sample::Sample;
use self::sample::{jitter, mean_shape, rng};
use crate::dfm::encoding::Prior;
use crate::dfm::features::Features;
use crate::model::EngineKind;
use crate::vision::gabor::Gabor;
use crate::vision::gabor::bunch::{BunchGraph, ModelGraph};
use crate::vision::gabor::wavelet::FACE_SIDE;

const VARIED_COPIES: usize = 4;

/// `samples` are in order of camera and person. `report` is told as each of the four parts starts.
pub fn gabor(samples: &[Sample], report: impl Fn(&'static str)) -> (Gabor, Prior) {
    let mean_shape = mean_shape(samples);
    report("the face finder");
    let finder = finder::train(samples, &mean_shape);
    report("the bunch graph");
    let bunch = bunch::train(samples, &mean_shape);
    report("the judge of graphs");
    let judge = bunch::judge(samples, &finder, &bunch);
    report("the prior");
    let prior = for_graphs(samples, &bunch);
    (
        Gabor {
            finder,
            bunch,
            judge,
        },
        prior,
    )
}

/// Features come from the bunch graph's own landmarks, since those are what it will have in use.
pub fn for_graphs(samples: &[Sample], bunch: &BunchGraph) -> Prior {
    let mean_shape = &bunch.mean_shape;
    let features = |sample: &Sample, rng: &mut _| {
        let pose = sample.pose(mean_shape) * jitter(rng, 4.0, 0.15, 0.1);
        let excerpt = sample.picture.excerpt(pose, FACE_SIDE);
        EngineKind::Gabor.features(
            ModelGraph::evenly_lit(&excerpt, mean_shape, &bunch.fit(&excerpt, pose)).amplitudes(),
        )
    };
    let originals: Vec<Features> = samples
        .par_iter()
        .enumerate()
        .map(|(i, sample)| features(sample, &mut rng(30, i)))
        .collect();
    let variation = |i: usize| {
        let (rng, photo) = (&mut rng(31, i), i % samples.len());
        let varied = samples[photo].varied(mean_shape, rng);
        let varied = if rng.random_bool(0.4) {
            varied.under(&Lamp::anywhere(rng), mean_shape)
        } else {
            varied
        };
        [originals[photo].clone(), features(&varied, rng)]
    };
    let variations: Vec<_> = (0..samples.len() * VARIED_COPIES)
        .into_par_iter()
        .map(variation)
        .collect();
    prior::for_graphs(
        &by_camera(samples.iter().map(|sample| sample.source).zip(originals)),
        &variations,
    )
}

/// The prior for an engine that someone else has trained.
pub fn for_embeddings(faces: Vec<(Source, Features)>) -> Prior {
    prior::for_embeddings(&by_camera(faces.into_iter()))
}

/// Which folder a photo is from, and of whom.
#[derive(Clone, Copy, PartialEq)]
pub struct Source {
    pub camera: usize,
    pub person: usize,
}

fn by_camera(faces: impl Iterator<Item = (Source, Features)>) -> Vec<prior::Camera> {
    let faces: Vec<_> = faces.collect();
    let person =
        |faces: &[(Source, Features)]| faces.iter().map(|(_, features)| features.clone()).collect();
    faces
        .chunk_by(|a, b| a.0.camera == b.0.camera)
        .map(|camera| camera.chunk_by(|a, b| a.0 == b.0).map(person).collect())
        .collect()
}
