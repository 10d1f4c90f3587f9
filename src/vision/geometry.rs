//! Boxes and poses. Pixel `(i, j)` covers `i..i+1` by `j..j+1`, so scaling needs no half-pixel
//! terms.

use glam::{Affine2, Vec2};

/// The overlap from which two boxes are taken to show the same face.
const SAME_FACE_OVERLAP: f32 = 0.5;

/// An upright rectangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: Vec2,
    pub max: Vec2,
}

impl Bounds {
    pub fn around(points: impl IntoIterator<Item = Vec2>) -> Self {
        let mut bounds = Self {
            min: Vec2::INFINITY,
            max: Vec2::NEG_INFINITY,
        };
        for point in points {
            bounds.min = bounds.min.min(point);
            bounds.max = bounds.max.max(point);
        }
        bounds
    }

    /// The rectangle from the origin to `size`.
    pub fn of_size(size: Vec2) -> Self {
        Self {
            min: Vec2::ZERO,
            max: size,
        }
    }

    /// The bounds of a square from the origin to `side`, as placed by `pose`.
    pub fn of_square(pose: Affine2, side: f32) -> Self {
        Self::of_size(Vec2::splat(side)).transformed(pose)
    }

    pub fn transformed(&self, by: Affine2) -> Self {
        let corners = [
            self.min,
            self.min.with_x(self.max.x),
            self.max.with_x(self.min.x),
            self.max,
        ];
        Self::around(corners.map(|corner| by.transform_point2(corner)))
    }

    /// Like [`Self::transformed`], for a face: the corners of a tilted box reach far beyond it, so
    /// these bounds go by the middles of the sides.
    pub fn inscribed_after(&self, by: Affine2) -> Self {
        let centre = self.centre();
        let middles = [
            centre.with_x(self.min.x),
            centre.with_x(self.max.x),
            centre.with_y(self.min.y),
            centre.with_y(self.max.y),
        ];
        Self::around(middles.map(|point| by.transform_point2(point)))
    }

    pub fn size(&self) -> Vec2 {
        (self.max - self.min).max(Vec2::ZERO)
    }

    pub fn centre(&self) -> Vec2 {
        self.min.midpoint(self.max)
    }

    pub fn contains(&self, point: Vec2) -> bool {
        self.min.cmple(point).all() && point.cmple(self.max).all()
    }

    pub fn area(&self) -> f32 {
        self.size().element_product()
    }

    /// The part inside a picture of this size.
    pub fn within(&self, size: Vec2) -> Self {
        Self {
            min: self.min.clamp(Vec2::ZERO, size),
            max: self.max.clamp(Vec2::ZERO, size),
        }
    }

    pub fn shows_same_face(&self, other: &Self) -> bool {
        self.overlap(other) >= SAME_FACE_OVERLAP
    }

    /// The share of the smaller rectangle that the other covers.
    pub fn overlap(&self, other: &Self) -> f32 {
        let shared = Self {
            min: self.min.max(other.min),
            max: self.max.min(other.max),
        };
        shared.area() / self.area().min(other.area())
    }
}

/// The similarity transform (shift, rotation and scale) that brings `from` nearest to `to`, by
/// least squares.
pub fn similarity(from: &[Vec2], to: &[Vec2]) -> Affine2 {
    let from_centre = centroid(from);
    let to_centre = centroid(to);
    let mut correlation = Vec2::ZERO;
    let mut spread = 0.0;
    for (from, to) in from.iter().zip(to) {
        let from = from - from_centre;
        let to = to - to_centre;
        correlation += Vec2::new(from.dot(to), from.perp_dot(to));
        spread += from.length_squared();
    }
    let x_axis = correlation / spread;
    let shift = to_centre - x_axis.rotate(from_centre);
    Affine2::from_cols(x_axis, x_axis.perp(), shift)
}

fn centroid(points: &[Vec2]) -> Vec2 {
    points.iter().sum::<Vec2>() / points.len() as f32
}

/// How many pixels of the picture one pixel of the posed crop spans.
pub fn scale_of(pose: Affine2) -> f32 {
    pose.x_axis.length()
}

/// Drops every item that overlaps one kept earlier: non-maximum suppression, if the best are first.
pub fn without_overlaps<T>(
    items: impl IntoIterator<Item = T>,
    bounds_of: impl Fn(&T) -> Bounds,
) -> impl Iterator<Item = T> {
    let mut kept: Vec<Bounds> = Vec::new();
    items.into_iter().filter(move |item| {
        let bounds = bounds_of(item);
        let is_apart = kept
            .iter()
            .all(|earlier| earlier.overlap(&bounds) < SAME_FACE_OVERLAP);
        if is_apart {
            kept.push(bounds);
        }
        is_apart
    })
}
