//! Real AdaBoost over trees of pixel tests.

use std::array::from_fn;

use multiversion::multiversion;
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand::rngs::ChaCha8Rng;
use rayon::prelude::*;

use crate::vision::gabor::cascade::{DecisionTree, PixelTest};
use crate::vision::gabor::finder::{WINDOW_SIDE, WindowPixels};

const FACE_LABEL: f32 = 1.0;
const NON_FACE_LABEL: f32 = -1.0;

/// A vote of this size multiplies a window's odds by e.
const VOTE_UNIT: f32 = 48.0;
/// The share of a leaf's log odds that it votes. Unshrunk Real AdaBoost takes a half.
const LOG_ODDS_SHARE: f32 = 0.4;
const LEAVES: usize = 4;
/// The weight that each class starts with in every leaf, so that no odds are infinite.
const LEAF_SMOOTHING: f32 = 1e-3;
/// Windows whose log weight is within this of the highest all weigh the same, so that a few
/// mislabelled ones cannot take all the weight.
const LOG_WEIGHT_CAP: f32 = 2.0;

/// The most windows of each class on which a tree's tests are chosen.
const MOST_DRAWN: usize = 4096;
/// How many random tests are tried for a node: so many for each face there, and at least so many.
const TESTS_PER_FACE: usize = 8;
const FEWEST_TESTS: usize = 512;
/// A random test takes one of these as the most by which its pixels lie apart along each axis.
const TEST_REACHES: [i8; 4] = [2, 4, 8, 23];
const TEST_MARGINS: [u8; 8] = [0, 2, 4, 7, 11, 16, 24, 36];

pub struct TrainingWindow {
    pub pixels: WindowPixels,
    /// The sum of the votes of the trees so far.
    pub score: i16,
}

/// One round, which adds the new tree's votes to the windows' scores. Tests are chosen on a draw by
/// weight, and votes on every window.
pub fn grow_tree(
    faces: &mut [TrainingWindow],
    non_faces: &mut [TrainingWindow],
    rng: &mut ChaCha8Rng,
) -> DecisionTree {
    let face_weights = weights(faces, FACE_LABEL);
    let non_face_weights = weights(non_faces, NON_FACE_LABEL);
    let drawn = NodeWindows {
        faces: draw_by_weight(faces, &face_weights, rng),
        non_faces: draw_by_weight(non_faces, &non_face_weights, rng),
    };
    let root = drawn.best_test(rng);
    let if_no = drawn.answering(&root, false).best_test(rng);
    let if_yes = drawn.answering(&root, true).best_test(rng);
    let branches = [if_no, if_yes];

    let face_leaves = leaves(faces, &root, &branches);
    let non_face_leaves = leaves(non_faces, &root, &branches);
    let face_totals = weight_by_leaf(&face_leaves, &face_weights);
    let non_face_totals = weight_by_leaf(&non_face_leaves, &non_face_weights);
    let votes = from_fn(|leaf| vote(face_totals[leaf], non_face_totals[leaf]));
    add_votes(faces, &face_leaves, votes);
    add_votes(non_faces, &non_face_leaves, votes);
    DecisionTree {
        root,
        branches,
        votes: bytemuck::cast(votes),
    }
}

/// The exponential loss of each window of one class, capped, and scaled to sum to 1.
fn weights(windows: &[TrainingWindow], label: f32) -> Vec<f32> {
    let log_weights: Vec<f32> = windows
        .iter()
        .map(|window| -label * f32::from(window.score) / VOTE_UNIT)
        .collect();
    let highest = log_weights.iter().copied().fold(f32::MIN, f32::max);
    let capped = |log_weight: &f32| (log_weight - highest + LOG_WEIGHT_CAP).min(0.0).exp();
    let weights: Vec<f32> = log_weights.iter().map(capped).collect();
    let total: f32 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

fn draw_by_weight<'a>(
    windows: &'a [TrainingWindow],
    weights: &[f32],
    rng: &mut ChaCha8Rng,
) -> Vec<&'a WindowPixels> {
    let by_weight = WeightedIndex::new(weights).expect("weights sum to 1");
    (0..windows.len().min(MOST_DRAWN))
        .map(|_| &windows[rng.sample(&by_weight)].pixels)
        .collect()
}

/// The leaf that each window reaches, numbered in the order of a tree's votes.
fn leaves(windows: &[TrainingWindow], root: &PixelTest, branches: &[PixelTest; 2]) -> Vec<usize> {
    let leaf = |window: &TrainingWindow| {
        let first_answer = usize::from(passes(root, &window.pixels));
        let second_answer = usize::from(passes(&branches[first_answer], &window.pixels));
        2 * first_answer + second_answer
    };
    windows.iter().map(leaf).collect()
}

fn weight_by_leaf(leaves: &[usize], weights: &[f32]) -> [f32; LEAVES] {
    let mut totals = [LEAF_SMOOTHING; LEAVES];
    for (&leaf, weight) in leaves.iter().zip(weights) {
        totals[leaf] += weight;
    }
    totals
}

fn vote(face_weight: f32, non_face_weight: f32) -> i8 {
    let log_odds = (face_weight / non_face_weight).ln();
    (LOG_ODDS_SHARE * log_odds * VOTE_UNIT).round() as i8
}

fn add_votes(windows: &mut [TrainingWindow], leaves: &[usize], votes: [i8; LEAVES]) {
    for (window, &leaf) in windows.iter_mut().zip(leaves) {
        window.score += i16::from(votes[leaf]);
    }
}

/// The drawn windows that reach one node of a tree.
struct NodeWindows<'a> {
    faces: Vec<&'a WindowPixels>,
    non_faces: Vec<&'a WindowPixels>,
}

impl<'a> NodeWindows<'a> {
    /// Those that give this answer to a test.
    fn answering(&self, test: &PixelTest, answer: bool) -> Self {
        let select = |windows: &[&'a WindowPixels]| {
            let mut windows = windows.to_vec();
            windows.retain(|window| passes(test, window) == answer);
            windows
        };
        Self {
            faces: select(&self.faces),
            non_faces: select(&self.non_faces),
        }
    }

    /// Of many random tests, the one that best tells the two classes apart.
    fn best_test(&self, rng: &mut ChaCha8Rng) -> PixelTest {
        let faces = TransposedWindows::new(&self.faces);
        let non_faces = TransposedWindows::new(&self.non_faces);
        let count = (TESTS_PER_FACE * self.faces.len()).max(FEWEST_TESTS);
        let tests: Vec<PixelTest> = (0..count).map(|_| random_test(rng)).collect();
        // Floats that are not negative are in the same order as their bits.
        let overlap = |test: &PixelTest| class_overlap(test, &faces, &non_faces).to_bits();
        let best = tests.into_par_iter().min_by_key(overlap);
        best.expect("there are tests")
    }
}

fn random_test(rng: &mut ChaCha8Rng) -> PixelTest {
    let side = WINDOW_SIDE as u8;
    let bright: [u8; 2] = from_fn(|_| rng.random_range(0..side));
    let reach = TEST_REACHES[rng.random_range(0..TEST_REACHES.len())];
    let dark = bright.map(|coordinate| {
        let offset = rng.random_range(-reach..=reach);
        coordinate.saturating_add_signed(offset).min(side - 1)
    });
    let margin = TEST_MARGINS[rng.random_range(0..TEST_MARGINS.len())];
    PixelTest {
        bright,
        dark,
        margin,
    }
}

/// Σ √(faces × non-faces) over a test's two answers: the Z that Real AdaBoost minimises, up to a
/// factor.
fn class_overlap(
    test: &PixelTest,
    faces: &TransposedWindows,
    non_faces: &TransposedWindows,
) -> f32 {
    let passing_faces = faces.passing(test);
    let passing_non_faces = non_faces.passing(test);
    let passing = passing_faces * passing_non_faces;
    let failing = (faces.count - passing_faces) * (non_faces.count - passing_non_faces);
    (passing as f32).sqrt() + (failing as f32).sqrt()
}

/// Windows stored pixel by pixel, so that a test on all of them reads two runs of bytes.
struct TransposedWindows {
    count: usize,
    by_pixel: Vec<Vec<u8>>,
}

impl TransposedWindows {
    fn new(windows: &[&WindowPixels]) -> Self {
        let by_pixel = (0..WINDOW_SIDE * WINDOW_SIDE)
            .into_par_iter()
            .map(|pixel| windows.iter().map(|window| window[pixel]).collect())
            .collect();
        Self {
            count: windows.len(),
            by_pixel,
        }
    }

    fn passing(&self, test: &PixelTest) -> usize {
        let bright = &self.by_pixel[pixel_index(test.bright)];
        let dark = &self.by_pixel[pixel_index(test.dark)];
        count_passing(test, bright, dark)
    }
}

/// Sixteen bits hold [`MOST_DRAWN`], and fit more lanes in a register than a `usize` would.
#[multiversion(targets("x86_64+avx2"))]
fn count_passing(test: &PixelTest, bright: &[u8], dark: &[u8]) -> usize {
    let mut count = 0u16;
    for (&bright, &dark) in bright.iter().zip(dark) {
        count = count.wrapping_add(test.passes(bright, dark).into());
    }
    count.into()
}

fn passes(test: &PixelTest, window: &WindowPixels) -> bool {
    let bright = window[pixel_index(test.bright)];
    let dark = window[pixel_index(test.dark)];
    test.passes(bright, dark)
}

fn pixel_index([x, y]: [u8; 2]) -> usize {
    usize::from(y) * WINDOW_SIDE + usize::from(x)
}
