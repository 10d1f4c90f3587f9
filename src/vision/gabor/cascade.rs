//! A soft cascade of small boosted trees that compare the pixels of a window. Neighbouring windows
//! run through each tree together, one per SIMD lane.

use std::array::from_fn;

use glam::UVec2;
use multiversion::multiversion;
use serde::{Deserialize, Serialize};

const LANES: usize = 64;
/// The pixels that each row needs after its last window, for the lanes that have no window.
pub const ROW_PADDING: u32 = LANES as u32;
/// The score of a window that failed a stage: too low for the next stage's votes to revive it.
const REJECTED: i16 = i16::MIN / 2;

/// Whether one pixel is brighter than another by more than a margin.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct PixelTest {
    /// A column and a row of the window, as is `dark`.
    pub bright: [u8; 2],
    pub dark: [u8; 2],
    pub margin: u8,
}

impl PixelTest {
    #[inline(always)]
    pub fn passes(&self, bright: u8, dark: u8) -> bool {
        bright.saturating_sub(dark) > self.margin
    }
}

/// A root test, then one more for each of its answers, then a vote for each pair of answers.
/// "No" comes before "yes".
#[derive(Clone, Serialize, Deserialize)]
pub struct DecisionTree {
    pub root: PixelTest,
    pub branches: [PixelTest; 2],
    pub votes: [[i8; 2]; 2],
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CascadeStage {
    pub trees: Vec<DecisionTree>,
    /// The least sum of all votes so far with which a window goes on.
    pub threshold: i16,
}

/// The top left pixel of a window that passed every stage, and the sum of its votes.
pub struct WindowScore {
    pub x: usize,
    pub y: usize,
    pub score: i16,
}

/// How far a test's pixels lie from a window's first, in rows of a given length.
struct TestOffsets {
    bright: u32,
    dark: u32,
}

impl TestOffsets {
    fn new(test: &PixelTest, stride: usize) -> Self {
        let offset = |[x, y]: [u8; 2]| u32::from(y) * stride as u32 + u32::from(x);
        Self {
            bright: offset(test.bright),
            dark: offset(test.dark),
        }
    }
}

struct TreeOffsets {
    root: TestOffsets,
    no: TestOffsets,
    yes: TestOffsets,
}

impl TreeOffsets {
    fn new(tree: &DecisionTree, stride: usize) -> Self {
        let [no, yes] = &tree.branches;
        Self {
            root: TestOffsets::new(&tree.root, stride),
            no: TestOffsets::new(no, stride),
            yes: TestOffsets::new(yes, stride),
        }
    }
}

/// The windows that pass, of the `places` across and down. `pixels` are in rows of `stride`. The
/// last threshold is raised by `margin`, and each earlier one by its share of that.
#[multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2"))]
pub fn slide(
    stages: &[CascadeStage],
    margin: i16,
    pixels: &[u8],
    stride: usize,
    places: UVec2,
) -> Vec<WindowScore> {
    let trees = stages.iter().flat_map(|stage| &stage.trees);
    let offsets = Vec::from_iter(trees.map(|tree| TreeOffsets::new(tree, stride)));
    let share_of_margin = |stage: usize| (margin as usize * stage / stages.len()) as i16;
    let raised = |(stage, done): (&CascadeStage, _)| stage.threshold + share_of_margin(done);
    let thresholds = Vec::from_iter(stages.iter().zip(1..).map(raised));
    let mut passed = Vec::new();
    for y in 0..places.y as usize {
        'windows: for first_x in (0..places.x as usize).step_by(LANES) {
            let windows = &pixels[y * stride + first_x..];
            let is_window = |lane| first_x + lane < places.x as usize;
            let mut scores: [i16; LANES] =
                from_fn(|lane| if is_window(lane) { 0 } else { REJECTED });
            let mut offsets = offsets.iter();
            for (stage, &threshold) in stages.iter().zip(&thresholds) {
                for (tree, offsets) in stage.trees.iter().zip(&mut offsets) {
                    let votes = votes(tree, offsets, windows);
                    for lane in 0..LANES {
                        scores[lane] = scores[lane].wrapping_add(votes[lane].into());
                    }
                }
                let mut any_passes = false;
                for score in &mut scores {
                    let passes = *score >= threshold;
                    any_passes |= passes;
                    *score = if passes { *score } else { REJECTED };
                }
                if !any_passes {
                    continue 'windows;
                }
            }
            for (x, score) in (first_x..places.x as usize).zip(scores) {
                if score != REJECTED {
                    passed.push(WindowScore { x, y, score });
                }
            }
        }
    }
    passed
}

/// One tree's vote in each of the neighbouring windows.
#[inline(always)]
fn votes(tree: &DecisionTree, offsets: &TreeOffsets, windows: &[u8]) -> [i8; LANES] {
    let (root_bright, root_dark) = tested_pixels(windows, &offsets.root);
    let (no_bright, no_dark) = tested_pixels(windows, &offsets.no);
    let (yes_bright, yes_dark) = tested_pixels(windows, &offsets.yes);
    let root = tree.root;
    let [no, yes] = tree.branches;
    let [[no_no, no_yes], [yes_no, yes_yes]] = tree.votes;
    let mut votes = [0; LANES];
    for lane in 0..LANES {
        let passes_no = no.passes(no_bright[lane], no_dark[lane]);
        let if_no = select(passes_no, no_no, no_yes);
        let passes_yes = yes.passes(yes_bright[lane], yes_dark[lane]);
        let if_yes = select(passes_yes, yes_no, yes_yes);
        let passes_root = root.passes(root_bright[lane], root_dark[lane]);
        votes[lane] = select(passes_root, if_no, if_yes);
    }
    votes
}

/// A test's bright and dark pixels in each of the neighbouring windows.
#[inline(always)]
fn tested_pixels<'a>(windows: &'a [u8], test: &TestOffsets) -> (&'a [u8; LANES], &'a [u8; LANES]) {
    (load(windows, test.bright), load(windows, test.dark))
}

#[inline(always)]
fn load(windows: &[u8], offset: u32) -> &[u8; LANES] {
    let start = offset as usize;
    windows[start..start + LANES].try_into().expect("that long")
}

/// By masks: `if` would compile to a slower blend.
#[inline(always)]
fn select(passes: bool, if_no: i8, if_yes: i8) -> i8 {
    let mask = -i8::from(passes);
    if_no ^ (mask & (if_no ^ if_yes))
}
