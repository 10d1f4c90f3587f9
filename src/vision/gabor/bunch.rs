//! Elastic bunch graph matching: from a rough pose to 48 landmarks and their jets.

use std::array::from_fn;

use glam::{Affine2, Vec2};
use serde::{Deserialize, Serialize};

use super::jet::{DIRECTIONS, Jet, PolarJet};
use super::lighting::evened;
use super::wavelet::{Canvas, FACE_SIDE};
use crate::linear::Linear;
use crate::vision::geometry::similarity;
use crate::vision::picture::Excerpt;

pub const LANDMARKS: usize = 48;
pub type Shape = [Vec2; LANDMARKS];

/// The landmark that each one becomes in a mirror.
pub const MIRRORED: [usize; LANDMARKS] = [
    5, 4, 3, 2, 1, 0, 12, 11, 10, 13, 8, 7, 6, 9, 14, 15, 16, 18, 17, 19, 22, 21, 20, 23, 24, 25,
    27, 26, 29, 28, 30, 32, 31, 34, 33, 36, 35, 38, 37, 40, 39, 42, 41, 43, 44, 46, 45, 47,
];

/// The centres of the left and the right eye.
pub fn eyes(shape: &Shape) -> [Vec2; 2] {
    [shape[6].midpoint(shape[8]), shape[10].midpoint(shape[12])]
}

/// A jet at each of the 48 landmarks of a normalised face.
#[derive(Clone)]
pub struct ModelGraph {
    /// From the normalised face to the picture.
    pub pose: Affine2,
    /// Where the jets were taken, in the normalised face.
    pub nodes: Shape,
    pub jets: Vec<Jet>,
}

impl ModelGraph {
    /// Normalises the face so that `shape`, in the picture, lies over `mean_shape`, and takes the jets.
    pub fn at(excerpt: &Excerpt<1>, mean_shape: &[Vec2], shape: &Shape) -> Self {
        Self::through(excerpt, mean_shape, shape, Canvas::new)
    }

    /// The graph to recognise a face by. Finding the landmarks does without the cost of evening the light.
    pub fn evenly_lit(excerpt: &Excerpt<1>, mean_shape: &[Vec2], shape: &Shape) -> Self {
        Self::through(excerpt, mean_shape, shape, |face| {
            Canvas::new(&evened(face))
        })
    }

    fn through(
        excerpt: &Excerpt<1>,
        mean_shape: &[Vec2],
        shape: &Shape,
        canvas: fn(&[f32]) -> Canvas,
    ) -> Self {
        let to_face = similarity(shape, mean_shape);
        let (pose, nodes) = (
            to_face.inverse(),
            shape.map(|point| Canvas::snap(to_face.transform_point2(point))),
        );
        let canvas = canvas(excerpt.crop(pose, FACE_SIDE).as_flattened());
        Self {
            pose,
            nodes,
            jets: nodes.iter().map(|&node| canvas.jet(node)).collect(),
        }
    }

    /// Lays the mean shape at `pose`, then takes each coarse step.
    pub fn roughly_near(
        excerpt: &Excerpt<1>,
        pose: Affine2,
        mean_shape: &[Vec2],
        steps: &[Linear],
    ) -> Self {
        let start = Self::at(
            excerpt,
            mean_shape,
            &from_fn(|node| pose.transform_point2(mean_shape[node])),
        );
        steps.iter().fold(start, |graph, step| {
            Self::at(
                excerpt,
                mean_shape,
                &graph.moved(&step.apply(&graph.coarse_evidence())),
            )
        })
    }

    pub fn amplitudes(&self) -> Vec<f32> {
        self.jets.iter().flat_map(Jet::amplitudes).collect()
    }

    /// The landmarks in the picture, once each node has moved by its x and y in `moves`.
    pub fn moved(&self, moves: &[f32]) -> Shape {
        from_fn(|node| {
            self.pose
                .transform_point2(self.nodes[node] + Vec2::from_slice(&moves[2 * node..]))
        })
    }

    /// What still says something several pixels from the right place: amplitudes, and the slow phases.
    pub fn coarse_evidence(&self) -> Vec<f32> {
        let mut evidence = self.amplitudes();
        for jet in &self.jets {
            evidence.extend_from_slice(bytemuck::cast_slice(&jet.0[2 * DIRECTIONS..]));
        }
        evidence
    }
}

/// What faces look like, and how to get from a wrong placement to the right one.
#[derive(Serialize, Deserialize)]
pub struct BunchGraph {
    pub mean_shape: Vec<Vec2>,
    /// Steps from coarse evidence to moves, which find the position, the size and the rough shape.
    pub coarse_steps: Vec<Linear>,
    pub bunches: Bunches,
    /// From the nodes' wishes to the moves that best trade them against the cost of distortion.
    /// Both costs are quadratic, so the best trade is linear, and least squares finds it in training.
    pub elastic_step: Linear,
}

impl BunchGraph {
    /// The landmarks of the face near `pose`, in the picture.
    pub fn fit(&self, excerpt: &Excerpt<1>, pose: Affine2) -> Shape {
        let graph = ModelGraph::roughly_near(excerpt, pose, &self.mean_shape, &self.coarse_steps);
        graph.moved(
            &self
                .elastic_step
                .apply(&self.bunches.displacements(&graph, &self.mean_shape)),
        )
    }
}

/// For each landmark, the typical jets of many people.
#[derive(Serialize, Deserialize)]
pub struct Bunches(pub Vec<Vec<PolarJet>>);

impl Bunches {
    /// For each node: the way to the best jet of its bunch, weighted by how good that is, and how far
    /// the node is already pulled from the mean shape.
    pub fn displacements(&self, graph: &ModelGraph, mean_shape: &[Vec2]) -> Vec<f32> {
        let wish = |node: usize| {
            let jet = graph.jets[node].polar();
            let ways = self.0[node]
                .iter()
                .map(|typical| jet.displacement_to(typical));
            let (way, similarity) = ways.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
            let (way, distortion) = (
                way.clamp_length_max(3.0) * similarity.powi(2),
                graph.nodes[node] - mean_shape[node],
            );
            [way.x, way.y, distortion.x, distortion.y]
        };
        (0..LANDMARKS).flat_map(wish).collect()
    }
}
