//! Elastic bunch graph matching: from a rough pose to 48 landmarks and their jets.

use std::array::from_fn;

use glam::{Affine2, Vec2};
use serde::{Deserialize, Serialize};

use super::jet::{DIRECTIONS, Displacement, Jet, PolarJet};
use super::lighting::even_light;
use super::wavelet::{FACE_SIDE, PaddedFace, pixel_centre};
use crate::linear::Linear;
use crate::vision::geometry::similarity;
use crate::vision::picture::Excerpt;

pub const LANDMARKS: usize = 48;
/// The landmarks of one face, numbered as in `docs/engines.md`.
pub type Shape = [Vec2; LANDMARKS];

/// The landmark that each one becomes in a mirror.
pub const MIRRORED: [usize; LANDMARKS] = [
    5, 4, 3, 2, 1, 0, 12, 11, 10, 13, 8, 7, 6, 9, 14, 15, 16, 18, 17, 19, 22, 21, 20, 23, 24, 25,
    27, 26, 29, 28, 30, 32, 31, 34, 33, 36, 35, 38, 37, 40, 39, 42, 41, 43, 44, 46, 45, 47,
];
const LEFT_EYE_CORNERS: [usize; 2] = [6, 8];
const RIGHT_EYE_CORNERS: [usize; 2] = [10, 12];
const NOSE_TIP: usize = 16;
const MOUTH_CORNERS: [usize; 2] = [20, 22];

/// The kernels before this one, of the two highest frequencies, have phases that change too fast
/// for the coarse steps.
const FIRST_COARSE_KERNEL: usize = 2 * DIRECTIONS;
/// A longer displacement than this many pixels of the normalised face is cut short.
const LONGEST_DISPLACEMENT: f32 = 3.0;

/// The centres of the left and the right eye.
pub fn eyes(shape: &[Vec2]) -> [Vec2; 2] {
    [LEFT_EYE_CORNERS, RIGHT_EYE_CORNERS].map(|[left, right]| shape[left].midpoint(shape[right]))
}

/// As in [`Alignment`](crate::vision::Alignment).
pub fn five_points(shape: &[Vec2]) -> [Vec2; 5] {
    let [left_eye, right_eye] = eyes(shape);
    let [mouth_left, mouth_right] = MOUTH_CORNERS.map(|landmark| shape[landmark]);
    [
        left_eye,
        right_eye,
        shape[NOSE_TIP],
        mouth_left,
        mouth_right,
    ]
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
    /// Normalises the face so that `shape`, in the picture, lies over `mean_shape`, and takes the
    /// jets.
    pub fn at(excerpt: &Excerpt<1>, mean_shape: &[Vec2], shape: &Shape) -> Self {
        Self::extract(excerpt, mean_shape, shape, PaddedFace::new)
    }

    /// The graph to recognise a face by. Finding the landmarks does without the cost of evening the
    /// light.
    pub fn evenly_lit(excerpt: &Excerpt<1>, mean_shape: &[Vec2], shape: &Shape) -> Self {
        let prepare = |greys: &[f32]| PaddedFace::new(&even_light(greys));
        Self::extract(excerpt, mean_shape, shape, prepare)
    }

    fn extract(
        excerpt: &Excerpt<1>,
        mean_shape: &[Vec2],
        shape: &Shape,
        prepare: fn(&[f32]) -> PaddedFace,
    ) -> Self {
        let to_face = similarity(shape, mean_shape);
        let pose = to_face.inverse();
        let nodes = shape.map(|point| pixel_centre(to_face.transform_point2(point)));
        let face = prepare(excerpt.crop(pose, FACE_SIDE).as_flattened());
        let jets = nodes.iter().map(|&node| face.jet(node)).collect();
        Self { pose, nodes, jets }
    }

    /// Lays the mean shape at `pose`, then takes each coarse step.
    pub fn coarsely_fitted(
        excerpt: &Excerpt<1>,
        pose: Affine2,
        mean_shape: &[Vec2],
        steps: &[Linear],
    ) -> Self {
        let start = from_fn(|node| pose.transform_point2(mean_shape[node]));
        let mut graph = Self::at(excerpt, mean_shape, &start);
        for step in steps {
            let moves = step.apply(&graph.coarse_evidence());
            graph = Self::at(excerpt, mean_shape, &graph.shape_after(&moves));
        }
        graph
    }

    pub fn amplitudes(&self) -> Vec<f32> {
        self.jets.iter().flat_map(Jet::amplitudes).collect()
    }

    /// What still says something several pixels from the right place: the amplitudes, and the
    /// complex responses at the low frequencies.
    pub fn coarse_evidence(&self) -> Vec<f32> {
        let mut evidence = self.amplitudes();
        for jet in &self.jets {
            evidence.extend_from_slice(bytemuck::cast_slice(&jet.0[FIRST_COARSE_KERNEL..]));
        }
        evidence
    }

    /// The landmarks in the picture, once each node has moved by its x and y in `moves`.
    fn shape_after(&self, moves: &[f32]) -> Shape {
        from_fn(|node| {
            let moved = self.nodes[node] + Vec2::from_slice(&moves[2 * node..]);
            self.pose.transform_point2(moved)
        })
    }

    /// The x and y by which each node must move to lie on `shape`, in the picture.
    pub fn moves_to(&self, shape: &Shape) -> Vec<f32> {
        let to_face = self.pose.inverse();
        let mut moves = Vec::with_capacity(2 * LANDMARKS);
        for (&landmark, node) in shape.iter().zip(self.nodes) {
            let shift = to_face.transform_point2(landmark) - node;
            moves.extend(shift.to_array());
        }
        moves
    }
}

/// What faces look like, and how to get from a wrong placement to the right one.
#[derive(Serialize, Deserialize)]
pub struct BunchGraph {
    pub mean_shape: Vec<Vec2>,
    /// Steps from coarse evidence to moves, which find the position, the size and the rough shape.
    pub coarse_steps: Vec<Linear>,
    pub bunches: Bunches,
    /// From elastic evidence to the moves that best trade the jets' similarity against the graph's
    /// distortion. Both costs are quadratic, so the best trade is linear, and least squares finds
    /// it in training.
    pub elastic_step: Linear,
}

impl BunchGraph {
    /// The landmarks of the face near `pose`, in the picture.
    pub fn fit(&self, excerpt: &Excerpt<1>, pose: Affine2) -> Shape {
        let mean_shape = &self.mean_shape;
        let graph = ModelGraph::coarsely_fitted(excerpt, pose, mean_shape, &self.coarse_steps);
        let evidence = self.bunches.elastic_evidence(&graph, mean_shape);
        graph.shape_after(&self.elastic_step.apply(&evidence))
    }
}

/// For each landmark, the typical jets of many people.
#[derive(Serialize, Deserialize)]
pub struct Bunches(pub Vec<Vec<PolarJet>>);

impl Bunches {
    /// For each node: the displacement to the best jet of its bunch, weighted by how similar that
    /// is, and how far the node already lies from the mean shape.
    pub fn elastic_evidence(&self, graph: &ModelGraph, mean_shape: &[Vec2]) -> Vec<f32> {
        let mut evidence = Vec::with_capacity(4 * LANDMARKS);
        for (node, jet) in graph.jets.iter().enumerate() {
            let best = self.best_displacement(node, &jet.polar());
            let pull = best.shift.clamp_length_max(LONGEST_DISPLACEMENT) * best.similarity.powi(2);
            let distortion = graph.nodes[node] - mean_shape[node];
            evidence.extend([pull.x, pull.y, distortion.x, distortion.y]);
        }
        evidence
    }

    /// The displacement to the most similar jet of a node's bunch: Wiskott's local expert.
    fn best_displacement(&self, node: usize, jet: &PolarJet) -> Displacement {
        self.0[node]
            .iter()
            .map(|typical| jet.displacement_to(typical))
            .max_by(|a, b| a.similarity.total_cmp(&b.similarity))
            .unwrap_or_default()
    }
}
