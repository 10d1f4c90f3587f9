//! Learns the bunch graph: each landmark's typical jets, and the steps that fit a graph to a face.

use std::ops::Range;

use glam::Vec2;
use ndarray::{Array2, ArrayView1, Axis};
use num_complex::Complex32;
use rand::RngExt;
use rayon::prelude::*;

use super::random::{Jitter, RandomJob};
use super::sample::Sample;
use super::variation::varied;
use crate::algebra::{ridge, stack};
use crate::linear::Linear;
use crate::vision::gabor::bunch::{BunchGraph, Bunches, LANDMARKS, ModelGraph};
use crate::vision::gabor::jet::{Jet, KERNELS, PolarJet};
use crate::vision::gabor::wavelet::FACE_SIDE;

const COARSE_STEPS: usize = 3;
const COPIES_PER_FACE: usize = 6;
/// The ridge penalties of the two kinds of step.
const COARSE_PENALTY: f32 = 0.3;
const ELASTIC_PENALTY: f32 = 0.02;
/// Fits start from poses as rough as the finder's: each from within a random share of this.
const ROUGHEST_START: Jitter = Jitter {
    shift: 9.0,
    rotation: 0.42,
    log_scale: 0.24,
};
const ROUGHNESSES: Range<f32> = 0.4..1.0;

const JETS_PER_BUNCH: usize = 8;
const CLUSTERING_ROUNDS: usize = 30;

pub fn train(samples: &[Sample], mean_shape: &[Vec2]) -> BunchGraph {
    let mut coarse_steps = Vec::new();
    for _ in 0..COARSE_STEPS {
        let step = next_step(
            samples,
            mean_shape,
            &coarse_steps,
            COARSE_PENALTY,
            ModelGraph::coarse_evidence,
        );
        coarse_steps.push(step);
    }
    let bunches = bunches(samples, mean_shape);
    let elastic_step = next_step(
        samples,
        mean_shape,
        &coarse_steps,
        ELASTIC_PENALTY,
        |graph| bunches.elastic_evidence(graph, mean_shape),
    );
    BunchGraph {
        mean_shape: mean_shape.to_vec(),
        coarse_steps,
        bunches,
        elastic_step,
    }
}

/// The regression from a graph's evidence to the moves that best correct what `earlier` steps
/// leave.
fn next_step(
    samples: &[Sample],
    mean_shape: &[Vec2],
    earlier: &[Linear],
    penalty: f32,
    evidence: impl Fn(&ModelGraph) -> Vec<f32> + Sync,
) -> Linear {
    let example = |i: usize| {
        let rng = &mut RandomJob::FittingStep(earlier.len()).rng(i);
        let copy = varied(&samples[i % samples.len()], mean_shape, rng);
        let jitter = ROUGHEST_START.times(rng.random_range(ROUGHNESSES));
        let start = copy.pose(mean_shape) * jitter.draw(rng);
        let excerpt = copy.picture.excerpt(start, FACE_SIDE);
        let graph = ModelGraph::coarsely_fitted(&excerpt, start, mean_shape, earlier);
        (evidence(&graph), graph.moves_to(&copy.shape))
    };
    let copies = 0..samples.len() * COPIES_PER_FACE;
    let (inputs, moves): (Vec<_>, Vec<_>) = copies.into_par_iter().map(example).unzip();
    ridge(stack(&inputs), stack(&moves), penalty)
}

/// From the jets at the labelled landmarks.
fn bunches(samples: &[Sample], mean_shape: &[Vec2]) -> Bunches {
    let labelled_graph = |sample: &Sample| {
        let excerpt = sample.picture.excerpt(sample.pose(mean_shape), FACE_SIDE);
        ModelGraph::at(&excerpt, mean_shape, &sample.shape)
    };
    let graphs: Vec<ModelGraph> = samples.par_iter().map(labelled_graph).collect();
    let bunch = |node: usize| {
        let jets: Vec<Jet> = graphs.iter().map(|graph| graph.jets[node]).collect();
        typical_jets(&jets)
    };
    Bunches((0..LANDMARKS).into_par_iter().map(bunch).collect())
}

/// Cluster centres (spherical k-means), so that the model holds no one person's jets.
fn typical_jets(jets: &[Jet]) -> Vec<PolarJet> {
    let rows = as_rows(jets);
    let mut clusters: Vec<usize> = (0..jets.len()).map(|i| i % JETS_PER_BUNCH).collect();
    let mut centres = Vec::new();
    for _ in 0..CLUSTERING_ROUNDS {
        centres = cluster_centres(jets, &clusters);
        let cosines = rows.dot(&as_rows(&centres).t());
        clusters = cosines.map_axis(Axis(1), nearest_cluster).to_vec();
    }
    centres.iter().map(Jet::polar).collect()
}

fn as_rows(jets: &[Jet]) -> Array2<f32> {
    let rows: Vec<&[f32]> = jets.iter().map(Jet::as_reals).collect();
    stack(&rows)
}

/// The sum of each cluster's jets, scaled to unit length.
fn cluster_centres(jets: &[Jet], clusters: &[usize]) -> Vec<Jet> {
    let mut sums = [[Complex32::ZERO; KERNELS]; JETS_PER_BUNCH];
    for (jet, &cluster) in jets.iter().zip(clusters) {
        for (sum, response) in sums[cluster].iter_mut().zip(jet.0) {
            *sum += response;
        }
    }
    sums.map(Jet::new).to_vec()
}

fn nearest_cluster(cosines: ArrayView1<f32>) -> usize {
    (0..JETS_PER_BUNCH)
        .max_by(|&a, &b| cosines[a].total_cmp(&cosines[b]))
        .expect("there are clusters")
}
