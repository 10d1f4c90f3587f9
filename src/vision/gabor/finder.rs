//! The face finder: a soft cascade of small boosted trees that compare pixels in a sliding window.
//! Neighbouring windows run through each tree together, one per SIMD lane.

use std::array::from_fn;
use std::sync::LazyLock;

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
const LANES: usize = 32;

/// From a window's pixels to those of the normalised face, whose middle it covers.
pub const WINDOW_IN_FACE: Affine2 = Affine2::from_cols(Vec2::new(4.0, 0.0), Vec2::new(0.0, 4.0), Vec2::splat(16.0));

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
pub fn tone(grey: u8) -> u8 {
    static CURVE: LazyLock<[u8; 256]> = LazyLock::new(|| from_fn(|grey| ((grey as f32 / 16.0).ln_1p() * 90.0) as u8));
    CURVE[usize::from(grey)]
}

impl Finder {
    /// The poses of likely faces, likeliest first: each leads from a normalised face to the raster.
    pub fn find(&self, raster: &Raster<1>) -> Vec<Affine2> {
        let mut hits = Vec::new();
        self.scan(raster, |hit| hits.push((hit.score, hit.window, Bounds::of_square(hit.window, WINDOW as f32))));
        hits.sort_by_key(|&(score, ..)| -score);
        let best = without_overlaps(hits, |&(.., bounds)| bounds);
        best.map(|(_, window, _)| window * WINDOW_IN_FACE.inverse()).collect()
    }

    /// Slides the window over the raster at every size from its own up.
    pub fn scan(&self, raster: &Raster<1>, mut found: impl FnMut(Hit)) {
        let mut level =
            Raster { size: raster.size, pixels: raster.pixels.iter().map(|&[grey]| [tone(grey)]).collect() };
        while level.size.min_element() + 2 * OVERHANG >= WINDOW as u32 {
            let places = level.size + 2 * OVERHANG + 1 - WINDOW as u32;
            let framed = level.framed(OVERHANG, level.size + 2 * OVERHANG + UVec2::X * LANES as u32);
            let (pixels, stride) = (framed.pixels.as_flattened(), framed.size.x as usize);
            let to_raster = Affine2::from_scale(raster.size.as_vec2() / level.size.as_vec2());
            for (x, y, score) in slide(&self.stages, pixels, stride, places) {
                let corner = Vec2::new(x as f32, y as f32) - OVERHANG as f32;
                let window = to_raster * Affine2::from_translation(corner);
                found(Hit { window, score, rows: &pixels[y * stride + x..], stride });
            }
            level = level.resized((level.size.as_vec2() / SIZE_STEP).round().as_uvec2());
        }
    }
}

/// The column, row and score of every window that passes.
#[multiversion(targets("x86_64+avx2"))]
fn slide(stages: &[Stage], pixels: &[u8], stride: usize, places: UVec2) -> Vec<(usize, usize, i16)> {
    const REJECTED: i16 = i16::MIN / 2;
    let mut hits = Vec::new();
    for y in 0..places.y as usize {
        'windows: for x in (0..places.x as usize).step_by(LANES) {
            let windows = &pixels[y * stride + x..];
            let load = |[x, y]: [u8; 2]| -> &[u8; LANES] {
                windows[usize::from(y) * stride + usize::from(x)..].first_chunk().expect("the frame is wide enough")
            };
            let mut scores = [0i16; LANES];
            for stage in stages {
                for Tree { root, branches: [no, yes], votes } in &stage.trees {
                    let [a, b, c, d, e, f] = [
                        load(root.bright),
                        load(root.dark),
                        load(no.bright),
                        load(no.dark),
                        load(yes.bright),
                        load(yes.dark),
                    ];
                    let [[no_no, no_yes], [yes_no, yes_yes]] = *votes;
                    for lane in 0..LANES {
                        let if_no = if no.passes(c[lane], d[lane]) { no_yes } else { no_no };
                        let if_yes = if yes.passes(e[lane], f[lane]) { yes_yes } else { yes_no };
                        let vote = if root.passes(a[lane], b[lane]) { if_yes } else { if_no };
                        scores[lane] = scores[lane].wrapping_add(vote.into());
                    }
                }
                let mut any = false;
                for score in &mut scores {
                    any |= *score >= stage.least;
                    *score = if *score >= stage.least { *score } else { REJECTED };
                }
                if !any {
                    continue 'windows;
                }
            }
            let passed = (x..places.x as usize).zip(scores).filter(|&(_, score)| score != REJECTED);
            hits.extend(passed.map(|(x, score)| (x, y, score)));
        }
    }
    hits
}
