//! The face finder: slides the cascade's window over a pyramid of the picture.

use std::array::from_fn;

use glam::{Affine2, UVec2, Vec2};
use serde::{Deserialize, Serialize};

use super::cascade::{CascadeStage, ROW_PADDING, WindowScore, slide};
use crate::vision::geometry::{Bounds, without_overlaps};
use crate::vision::picture::Raster;

pub const WINDOW_SIDE: usize = 24;
/// The ratio between the sizes that are searched.
pub const SIZE_STEP: f32 = 1.2;
/// How far a window may hang over the edge, for faces that fill the picture.
const OVERHANG: u32 = 5;

/// Below this score, few windows hold a face. Chosen on the training photos.
const LEAST_CLEAR_SCORE: i16 = 320;

/// From a window's pixels to those of the normalised face, whose middle it covers.
pub const WINDOW_IN_FACE: Affine2 =
    Affine2::from_cols(Vec2::new(4.0, 0.0), Vec2::new(0.0, 4.0), Vec2::splat(16.0));

/// The log-toned pixels of a window, row by row.
pub type WindowPixels = [u8; WINDOW_SIDE * WINDOW_SIDE];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Finder {
    pub stages: Vec<CascadeStage>,
}

/// A window that passed every stage.
pub struct AcceptedWindow<'a> {
    /// From the window's pixels to the searched raster's.
    pub to_raster: Affine2,
    pub score: i16,
    /// Its level of the pyramid, from the window's first pixel on.
    rows: &'a [u8],
    stride: usize,
}

impl AcceptedWindow<'_> {
    pub fn pixels(&self) -> WindowPixels {
        from_fn(|i| self.rows[i / WINDOW_SIDE * self.stride + i % WINDOW_SIDE])
    }
}

/// What ranking an accepted window needs, once its level of the pyramid is gone.
struct RankedWindow {
    score: i16,
    to_raster: Affine2,
}

impl Finder {
    /// By how much a window's score is above the last threshold, if it clearly holds a face.
    pub fn clear_margin(&self) -> i16 {
        let shortfall = |last: &CascadeStage| (LEAST_CLEAR_SCORE - last.threshold).max(0);
        self.stages.last().map_or(0, shortfall)
    }

    /// The poses of likely faces, likeliest first: each leads from a normalised face to the raster.
    /// `margin` is as in [`slide`].
    pub fn find(&self, raster: &Raster<1>, margin: i16) -> Vec<Affine2> {
        let mut windows = Vec::new();
        self.scan(raster, margin, |window| {
            windows.push(RankedWindow {
                score: window.score,
                to_raster: window.to_raster,
            });
        });
        windows.sort_by_key(|window| -window.score);
        without_overlaps(windows, |window| window_bounds(window.to_raster))
            .map(|window| window.to_raster * WINDOW_IN_FACE.inverse())
            .collect()
    }

    /// Slides the window over the raster at every size from its own up.
    pub fn scan(&self, raster: &Raster<1>, margin: i16, mut found: impl FnMut(AcceptedWindow)) {
        let mut level = log_toned(raster);
        while level.size.min_element() + 2 * OVERHANG >= WINDOW_SIDE as u32 {
            let searched_size = level.size + 2 * OVERHANG;
            let places = searched_size + 1 - WINDOW_SIDE as u32;
            let framed = level.framed(OVERHANG, searched_size + UVec2::new(ROW_PADDING, 0));
            let pixels = framed.pixels.as_flattened();
            let stride = framed.size.x as usize;
            let level_to_raster = Affine2::from_scale(raster.size.as_vec2() / level.size.as_vec2());
            for WindowScore { x, y, score } in slide(&self.stages, margin, pixels, stride, places) {
                let corner = Vec2::new(x as f32, y as f32) - OVERHANG as f32;
                found(AcceptedWindow {
                    to_raster: level_to_raster * Affine2::from_translation(corner),
                    score,
                    rows: &pixels[y * stride + x..],
                    stride,
                });
            }
            let next_size = (level.size.as_vec2() / SIZE_STEP).round();
            level = level.resized(next_size.as_uvec2());
        }
    }
}

/// The bounds of a window, as placed by `pose`.
pub fn window_bounds(pose: Affine2) -> Bounds {
    Bounds::of_square(pose, WINDOW_SIDE as f32)
}

/// The raster as the cascade sees it.
pub fn log_toned(raster: &Raster<1>) -> Raster<1> {
    let curve: [u8; 256] = from_fn(|grey| log_tone(grey as f32) as u8);
    let pixels = raster.pixels.iter();
    Raster {
        size: raster.size,
        pixels: pixels.map(|&[grey]| [curve[usize::from(grey)]]).collect(),
    }
}

/// Roughly the logarithm, so that a margin between two pixels means the same in shade as in light.
fn log_tone(grey: f32) -> f32 {
    /// Below this grey value the curve is nearly straight.
    const TOE: f32 = 16.0;
    /// Brings white to just under 255.
    const GAIN: f32 = 90.0;
    (grey / TOE).ln_1p() * GAIN
}
