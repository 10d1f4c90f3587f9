//! Boxes and poses. Pixel `(i, j)` covers `i..i+1` by `j..j+1`, so scaling needs no half-pixel terms.

use glam::{Affine2, Vec2};

/// An upright rectangle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: Vec2,
    pub max: Vec2,
}

impl Bounds {
    pub fn around(points: impl IntoIterator<Item = Vec2>) -> Self {
        let empty = Self {
            min: Vec2::INFINITY,
            max: Vec2::NEG_INFINITY,
        };
        points.into_iter().fold(empty, |b, p| Self {
            min: b.min.min(p),
            max: b.max.max(p),
        })
    }

    /// The bounds of a square from the origin to `side`, as placed by `pose`.
    pub fn of_square(pose: Affine2, side: f32) -> Self {
        Self {
            min: Vec2::ZERO,
            max: Vec2::splat(side),
        }
        .transformed(pose)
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

    pub fn size(&self) -> Vec2 {
        (self.max - self.min).max(Vec2::ZERO)
    }

    pub fn centre(&self) -> Vec2 {
        self.min.midpoint(self.max)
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

    /// The share of the smaller rectangle that the other covers.
    pub fn overlap(&self, other: &Self) -> f32 {
        let shared = Self {
            min: self.min.max(other.min),
            max: self.max.min(other.max),
        };
        shared.area() / self.area().min(other.area())
    }
}

/// The shift, turn and scale that bring `from` nearest to `to` (least squares).
pub fn similarity(from: &[Vec2], to: &[Vec2]) -> Affine2 {
    let centre = |points: &[Vec2]| points.iter().sum::<Vec2>() / points.len() as f32;
    let (from_centre, to_centre) = (centre(from), centre(to));
    let (mut axis, mut spread) = (Vec2::ZERO, 0.0);
    for (from, to) in from.iter().zip(to) {
        let (from, to) = (from - from_centre, to - to_centre);
        axis += Vec2::new(from.dot(to), from.perp_dot(to));
        spread += from.length_squared();
    }
    axis /= spread;
    Affine2::from_cols(axis, axis.perp(), to_centre - axis.rotate(from_centre))
}

/// How many pixels of the picture one pixel of the posed crop spans.
pub fn scale_of(pose: Affine2) -> f32 {
    pose.x_axis.length()
}

/// Drops every item that overlaps an earlier one.
pub fn without_overlaps<T>(
    items: impl IntoIterator<Item = T>,
    bounds: impl Fn(&T) -> Bounds,
) -> impl Iterator<Item = T> {
    let mut kept: Vec<Bounds> = Vec::new();
    items.into_iter().filter(move |item| {
        let is_apart = kept
            .iter()
            .all(|earlier| earlier.overlap(&bounds(item)) < 0.5);
        kept.extend(is_apart.then(|| bounds(item)));
        is_apart
    })
}
