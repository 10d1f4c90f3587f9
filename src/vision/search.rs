//! Searching a picture at each turn, at a cost that is bounded whatever its size and shape.

use glam::{Affine2, Vec2};
use image::metadata::Orientation;

use super::geometry::Bounds;
use super::picture::{Picture, Raster};
use super::stages::{Detection, Detector, Keenness};
use super::wanted::FaceSizes;

/// The width in pixels from which detectors find a face at their own scale.
const NARROWEST_FACE: f32 = 48.0;
/// What is searched upright. A larger picture is scaled down further, and its narrowest faces are
/// missed.
const MOST_PIXELS: f32 = 4e6;
const LONGEST_SIDE: f32 = 4096.0;
/// The longest sides that are searched in other ways, since there are several of those.
const LONGEST_TURNED_SIDE: f32 = 1280.0;
const LONGEST_TILTED_SIDE: f32 = 384.0;
/// A picture of the usual sizes is searched in those ways for faces from these shares of its longer
/// side.
const USUAL_TURNED_SHARE: f32 = 1.0 / 14.0;
const USUAL_TILTED_SHARE: f32 = 1.0 / 8.0;
/// Detectors find faces to about 20 degrees on either side of upright.
const TILT_DEGREES: f32 = 35.0;

/// A way to hold the picture, in which other faces are upright.
#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    Quarters(Orientation),
    Degrees(f32),
}

impl Turn {
    pub const NONE: Self = Self::Quarters(Orientation::NoTransforms);
    pub const UPSIDE_DOWN: Self = Self::Quarters(Orientation::Rotate180);
    /// In the order in which they are tried.
    pub const ALL: [Self; 6] = [
        Self::NONE,
        Self::Quarters(Orientation::Rotate90),
        Self::Quarters(Orientation::Rotate270),
        Self::Degrees(TILT_DEGREES),
        Self::Degrees(-TILT_DEGREES),
        Self::UPSIDE_DOWN,
    ];

    fn longest_side(self) -> f32 {
        match self {
            Self::NONE => LONGEST_SIDE,
            Self::Quarters(_) => LONGEST_TURNED_SIDE,
            Self::Degrees(_) => LONGEST_TILTED_SIDE,
        }
    }

    fn usual_share(self) -> f32 {
        match self {
            Self::NONE => 0.0,
            Self::Quarters(_) => USUAL_TURNED_SHARE,
            Self::Degrees(_) => USUAL_TILTED_SHARE,
        }
    }
}

pub struct FaceSearch<'a, const C: usize> {
    detector: &'a dyn Detector<C>,
    /// The picture, at the scale at which it is searched upright.
    small: Raster<C>,
    /// The width from which faces are found in `small`, in the picture's pixels.
    narrowest_face: f32,
    picture_size: Vec2,
    sizes: FaceSizes,
}

impl<'a, const C: usize> FaceSearch<'a, C> {
    pub fn new(detector: &'a dyn Detector<C>, picture: &Picture<C>, sizes: FaceSizes) -> Self {
        let size = picture.size();
        let narrowest_in_small = NARROWEST_FACE * detector.search_scale(Vec2::INFINITY);
        let scale = (narrowest_in_small / sizes.least_width())
            .min(detector.search_scale(size))
            .min((MOST_PIXELS / size.element_product()).sqrt())
            .min(LONGEST_SIDE / size.max_element());
        let (small, _) = picture.scaled(scale);
        Self {
            detector,
            small,
            narrowest_face: narrowest_in_small / scale,
            picture_size: size,
            sizes,
        }
    }

    /// The faces that are upright after `turn`, the most prominent first. Those narrower than
    /// `least_width` may be missed.
    pub fn detections(&self, turn: Turn, mut least_width: f32) -> Vec<Detection> {
        if self.sizes == FaceSizes::Usual {
            least_width = least_width.max(turn.usual_share() * self.picture_size.max_element());
        }
        let size = self.small.size.as_vec2();
        let scale = (self.narrowest_face / least_width)
            .min(turn.longest_side() / size.max_element())
            .min(1.0);
        let scaled = self.small.scaled(scale);
        let (turned, to_scaled) = match turn {
            Turn::Quarters(quarters) => scaled.turned(quarters),
            Turn::Degrees(degrees) => scaled.tilted(degrees.to_radians()),
        };
        let to_picture = Affine2::from_scale(self.picture_size / scaled.size.as_vec2()) * to_scaled;
        let keenness = match (turn, self.sizes) {
            (Turn::NONE, FaceSizes::Any) => Keenness::All,
            (Turn::NONE, _) => Keenness::ClearOrLikeliest,
            _ => Keenness::Clear,
        };
        let mut detections = self.detector.detect(&turned, keenness);
        for detection in &mut detections {
            *detection = detection.transformed(to_picture);
        }
        detections.sort_by(|a, b| {
            self.prominence(b.bounds)
                .total_cmp(&self.prominence(a.bounds))
        });
        detections
    }

    /// A face's size, discounted by its distance from the picture's centre.
    pub fn prominence(&self, bounds: Bounds) -> f32 {
        let off_centre = (bounds.centre() / self.picture_size - 0.5).length();
        bounds.area().sqrt() * (1.0 - off_centre).powi(2)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use glam::UVec2;
    use proptest::prelude::*;

    use super::*;

    /// Adds up the pixels that it is given, as if no side were shorter than a network's tile.
    #[derive(Default)]
    struct PixelCounter(AtomicU32);

    impl Detector<1> for PixelCounter {
        fn search_scale(&self, _: Vec2) -> f32 {
            1.0
        }

        fn detect(&self, raster: &Raster<1>, _: Keenness) -> Vec<Detection> {
            let pixels = raster.size.max(UVec2::splat(128)).element_product();
            self.0.fetch_add(pixels, Ordering::Relaxed);
            Vec::new()
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(12))]

        #[test]
        fn a_search_costs_a_bounded_number_of_pixels(
            log_width in 0..=16u32,
            log_height in 8..=12u32,
        ) {
            let size = UVec2::new(1 << log_width, 1 << log_height.min(24 - log_width));
            let pixels = vec![[0]; size.element_product() as usize];
            let counter = PixelCounter::default();
            let picture = Raster { size, pixels }.into();
            let search = FaceSearch::new(&counter, &picture, FaceSizes::Any);
            for turn in Turn::ALL {
                search.detections(turn, 0.0);
            }
            prop_assert!(counter.0.into_inner() < 10_000_000);
        }
    }
}
