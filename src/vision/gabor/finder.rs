//! The face finder: a soft cascade of small boosted trees that compare pixels in a sliding window.
//! Neighbouring windows run through each tree together, one per SIMD lane.

use std::array::from_fn;

use glam::{Affine2, UVec2, Vec2};
use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use crate::vision::geometry::{Bounds, without_overlaps};
use crate::vision::picture::Raster;

pub const WINDOW: usize = 24;
/// The ratio between the sizes that are searched.
pub const SIZE_STEP: f32 = 1.2;
/// How far a window may hang over the edge, for faces that fill the picture.
const OVERHANG: u32 = 5;
const LANES: usize = 64;

/// From a window's pixels to those of the normalised face, whose middle it covers.
pub const WINDOW_IN_FACE: Affine2 =
    Affine2::from_cols(Vec2::new(4.0, 0.0), Vec2::new(0.0, 4.0), Vec2::splat(16.0));

/// Whether one pixel is brighter than another by more than a margin.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Test {
    pub bright: [u8; 2],
    pub dark: [u8; 2],
    pub margin: u8,
}

impl Test {
    #[inline(always)]
    pub fn passes(&self, bright: u8, dark: u8) -> bool {
        bright.saturating_sub(dark) > self.margin
    }
}

/// A root test, then one more for each of its answers, then a vote for each pair of answers.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tree {
    pub root: Test,
    pub branches: [Test; 2],
    pub votes: [[i8; 2]; 2],
}

/// Trees, and the least running score with which a window goes on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Stage {
    pub trees: Vec<Tree>,
    pub least: i16,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Finder {
    pub stages: Vec<Stage>,
}

/// A window that passed every stage.
pub struct Hit<'a> {
    /// From the window's pixels to the searched raster's.
    pub window: Affine2,
    pub score: i16,
    rows: &'a [u8],
    stride: usize,
}

impl Hit<'_> {
    pub fn pixels(&self) -> [u8; WINDOW * WINDOW] {
        from_fn(|i| self.rows[i / WINDOW * self.stride + i % WINDOW])
    }
}

/// Roughly the logarithm, so that a margin between two pixels means the same in shade as in light.
pub fn toned(raster: &Raster<1>) -> Raster<1> {
    let curve: [u8; 256] = from_fn(|grey| ((grey as f32 / 16.0).ln_1p() * 90.0) as u8);
    Raster {
        size: raster.size,
        pixels: raster
            .pixels
            .iter()
            .map(|&[grey]| [curve[usize::from(grey)]])
            .collect(),
    }
}

impl Finder {
    /// The poses of likely faces, likeliest first: each leads from a normalised face to the raster.
    pub fn find(&self, raster: &Raster<1>) -> Vec<Affine2> {
        let mut hits = Vec::new();
        self.scan(raster, |hit| {
            hits.push((
                hit.score,
                hit.window,
                Bounds::of_square(hit.window, WINDOW as f32),
            ))
        });
        hits.sort_by_key(|&(score, ..)| -score);
        let best = without_overlaps(hits, |&(.., bounds)| bounds);
        best.map(|(_, window, _)| window * WINDOW_IN_FACE.inverse())
            .collect()
    }

    /// Slides the window over the raster at every size from its own up.
    pub fn scan(&self, raster: &Raster<1>, mut found: impl FnMut(Hit)) {
        let mut level = toned(raster);
        while level.size.min_element() + 2 * OVERHANG >= WINDOW as u32 {
            let places = level.size + 2 * OVERHANG + 1 - WINDOW as u32;
            let framed = level.framed(
                OVERHANG,
                level.size + 2 * OVERHANG + UVec2::X * LANES as u32,
            );
            let (pixels, stride) = (framed.pixels.as_flattened(), framed.size.x as usize);
            let to_raster = Affine2::from_scale(raster.size.as_vec2() / level.size.as_vec2());
            for (x, y, score) in slide(&self.stages, pixels, stride, places) {
                let corner = Vec2::new(x as f32, y as f32) - OVERHANG as f32;
                let window = to_raster * Affine2::from_translation(corner);
                found(Hit {
                    window,
                    score,
                    rows: &pixels[y * stride + x..],
                    stride,
                });
            }
            level = level.resized((level.size.as_vec2() / SIZE_STEP).round().as_uvec2());
        }
    }
}

/// The column, row and score of every window that passes.
#[multiversion(targets("x86_64+avx2"))]
fn slide(
    stages: &[Stage],
    pixels: &[u8],
    stride: usize,
    places: UVec2,
) -> Vec<(usize, usize, i16)> {
    const REJECTED: i16 = i16::MIN / 2;
    let offset = |[x, y]: [u8; 2]| u32::from(y) * stride as u32 + u32::from(x);
    let offsets =
        |Tree {
             root,
             branches: [no, yes],
             ..
         }: &Tree| { [root, no, yes].map(|test| [offset(test.bright), offset(test.dark)]) };
    let offsets: Vec<Vec<_>> = stages
        .iter()
        .map(|stage| stage.trees.iter().map(offsets).collect())
        .collect();
    let mut hits = Vec::new();
    for y in 0..places.y as usize {
        'windows: for x in (0..places.x as usize).step_by(LANES) {
            let (windows, mut scores) = (&pixels[y * stride + x..], [0i16; LANES]);
            for (stage, offsets) in stages.iter().zip(&offsets) {
                for (tree, offsets) in stage.trees.iter().zip(offsets) {
                    let votes = votes(tree, offsets, windows);
                    for lane in 0..LANES {
                        scores[lane] = scores[lane].wrapping_add(votes[lane].into());
                    }
                }
                let mut any = false;
                for score in &mut scores {
                    any |= *score >= stage.least;
                    *score = if *score >= stage.least {
                        *score
                    } else {
                        REJECTED
                    };
                }
                if !any {
                    continue 'windows;
                }
            }
            let passed = (x..places.x as usize)
                .zip(scores)
                .filter(|&(_, score)| score != REJECTED);
            hits.extend(passed.map(|(x, score)| (x, y, score)));
        }
    }
    hits
}

/// One tree's vote in each of the neighbouring windows.
#[inline(always)]
fn votes(tree: &Tree, offsets: &[[u32; 2]; 3], windows: &[u8]) -> [i8; LANES] {
    let load = |at: u32| -> &[u8; LANES] {
        windows[at as usize..at as usize + LANES]
            .try_into()
            .expect("that long")
    };
    let [[a, b], [c, d], [e, f]] = *offsets;
    let [a, b, c, d, e, f] = [load(a), load(b), load(c), load(d), load(e), load(f)];
    let Tree {
        root,
        branches: [no, yes],
        votes: [[no_no, no_yes], [yes_no, yes_yes]],
    } = *tree;
    // By masks: `if` would compile to a slower blend.
    let choose =
        |passes: bool, if_no: i8, if_yes: i8| if_no ^ (-i8::from(passes) & (if_no ^ if_yes));
    let mut votes = [0; LANES];
    for lane in 0..LANES {
        let if_no = choose(no.passes(c[lane], d[lane]), no_no, no_yes);
        let if_yes = choose(yes.passes(e[lane], f[lane]), yes_no, yes_yes);
        votes[lane] = choose(root.passes(a[lane], b[lane]), if_no, if_yes);
    }
    votes
}
