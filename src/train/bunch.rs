//! Learns the bunch graph, and the judge that tells a graph on a face from one on anything else.

use std::array::from_fn;

use glam::Vec2;
use image::metadata::Orientation;
use ndarray::{Array2, Axis};
use num_complex::Complex32;
use rand::RngExt;
use rayon::prelude::*;

use super::finder::TURNS;
use super::sample::{Sample, jitter, rng};
use crate::algebra::{ridge, stack};
use crate::linear::Linear;
use crate::vision::gabor::bunch::{BunchGraph, Bunches, LANDMARKS, ModelGraph};
use crate::vision::gabor::finder::Finder;
use crate::vision::gabor::jet::{Jet, PolarJet};
use crate::vision::gabor::wavelet::FACE_SIDE;
use crate::vision::picture::Picture;

const COARSE_STEPS: usize = 3;
const COPIES_PER_FACE: usize = 6;
const JETS_PER_BUNCH: usize = 8;

pub fn train(samples: &[Sample], mean_shape: &[Vec2]) -> BunchGraph {
    let mut coarse_steps = Vec::new();
    for _ in 0..COARSE_STEPS {
        coarse_steps.push(next_step(
            samples,
            mean_shape,
            &coarse_steps,
            0.3,
            ModelGraph::coarse_evidence,
        ));
    }
    let true_graph = |sample: &Sample| {
        ModelGraph::at(
            &sample.picture.excerpt(sample.pose(mean_shape), FACE_SIDE),
            mean_shape,
            &sample.shape,
        )
    };
    let graphs: Vec<ModelGraph> = samples.par_iter().map(true_graph).collect();
    let bunch =
        |node: usize| typical_jets(&Vec::from_iter(graphs.iter().map(|graph| graph.jets[node])));
    let bunches = Bunches((0..LANDMARKS).into_par_iter().map(bunch).collect());
    let elastic_step = next_step(samples, mean_shape, &coarse_steps, 0.02, |graph| {
        bunches.displacements(graph, mean_shape)
    });
    BunchGraph {
        mean_shape: mean_shape.to_vec(),
        coarse_steps,
        bunches,
        elastic_step,
    }
}

/// The step that best corrects what `earlier` steps leave, starting from poses as rough as the finder's.
fn next_step(
    samples: &[Sample],
    mean_shape: &[Vec2],
    earlier: &[Linear],
    penalty: f32,
    evidence: impl Fn(&ModelGraph) -> Vec<f32> + Sync,
) -> Linear {
    let lesson = |i: usize| {
        let mut rng = rng(10 + earlier.len() as u64, i);
        let sample = samples[i % samples.len()].varied(mean_shape, &mut rng);
        let roughness = rng.random_range(0.4..1.0);
        let pose = sample.pose(mean_shape)
            * jitter(
                &mut rng,
                9.0 * roughness,
                0.42 * roughness,
                0.24 * roughness,
            );
        let graph = ModelGraph::roughly_near(
            &sample.picture.excerpt(pose, FACE_SIDE),
            pose,
            mean_shape,
            earlier,
        );
        let to_face = graph.pose.inverse();
        let moves = sample
            .shape
            .iter()
            .zip(graph.nodes)
            .flat_map(|(&truth, node)| (to_face.transform_point2(truth) - node).to_array());
        (evidence(&graph), moves.collect())
    };
    let (inputs, moves): (Vec<_>, Vec<Vec<f32>>) = (0..samples.len() * COPIES_PER_FACE)
        .into_par_iter()
        .map(lesson)
        .unzip();
    ridge(stack(&inputs), stack(&moves), penalty)
}

/// Cluster centres (spherical k-means), so that the model holds no one person's jets.
fn typical_jets(jets: &[Jet]) -> Vec<PolarJet> {
    let rows = stack(&Vec::from_iter(
        jets.iter()
            .map(|jet| bytemuck::cast_slice::<Complex32, f32>(&jet.0)),
    ));
    let mut clusters: Vec<usize> = (0..jets.len()).map(|i| i % JETS_PER_BUNCH).collect();
    let mut centres = Vec::new();
    for _ in 0..30 {
        let mut sums = [[Complex32::ZERO; _]; JETS_PER_BUNCH];
        for (jet, &cluster) in jets.iter().zip(&clusters) {
            sums[cluster] = from_fn(|kernel| sums[cluster][kernel] + jet.0[kernel]);
        }
        centres = sums.map(Jet::new).to_vec();
        let likeness = rows.dot(
            &stack(&Vec::from_iter(
                centres.iter().map(|jet| bytemuck::cast_slice(&jet.0)),
            ))
            .t(),
        );
        let nearest = |row: ndarray::ArrayView1<f32>| {
            (0..JETS_PER_BUNCH)
                .max_by(|&a, &b| row[a].total_cmp(&row[b]))
                .unwrap_or(0)
        };
        clusters = likeness.map_axis(Axis(1), nearest).to_vec();
    }
    centres.iter().map(Jet::polar).collect()
}

/// Non-faces come from a shortened finder, since the whole one is seldom wrong on its own training photos.
pub fn judge(samples: &[Sample], finder: &Finder, bunch: &BunchGraph) -> Linear {
    let hasty = Finder {
        stages: finder.stages[..finder.stages.len().min(5)].to_vec(),
    };
    let evidence = |picture: &Picture<1>, pose| {
        let excerpt = picture.excerpt(pose, FACE_SIDE);
        ModelGraph::at(&excerpt, &bunch.mean_shape, &bunch.fit(&excerpt, pose)).coarse_evidence()
    };
    let lessons = |(i, sample): (usize, &Sample)| {
        let mut rng = rng(20, i);
        let face = sample.varied(&bunch.mean_shape, &mut rng);
        let mut lessons = Vec::from(
            [&face, sample]
                .map(|face| (evidence(&face.picture, face.pose(&bunch.mean_shape)), 1.0)),
        );
        let whole = sample.picture.scaled(1.0).0;
        for turn in [i, i + 1, i + 3].map(|turn| TURNS[turn % TURNS.len()]) {
            let turned = Picture::new(whole.turned(turn).0, Orientation::NoTransforms);
            let (small, to_picture) = turned.scaled(140.0 / turned.size().max_element());
            lessons.extend(
                hasty
                    .find(&small)
                    .first()
                    .map(|pose| (evidence(&turned, to_picture * pose), -1.0)),
            );
        }
        lessons
    };
    let (inputs, labels): (Vec<_>, Vec<f32>) = samples
        .par_iter()
        .enumerate()
        .flat_map_iter(lessons)
        .unzip();
    ridge(
        stack(&inputs),
        Array2::from_shape_fn((labels.len(), 1), |(i, _)| labels[i]),
        0.3,
    )
}
