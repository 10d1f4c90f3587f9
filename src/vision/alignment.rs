//! What the align stage gives.

use glam::Vec2;

use super::geometry::Bounds;

/// Just where a face is, in the upright picture's pixels.
pub struct Alignment {
    pub bounds: Bounds,
    /// That it is a face, 0 to 1.
    pub confidence: f32,
    /// All the points that the aligner places.
    pub landmarks: Vec<Vec2>,
    /// The eyes, the nose and the corners of the mouth, each pair from the picture's left.
    pub five_points: [Vec2; 5],
    /// From cheek to cheek, however the head is tilted.
    pub width: f32,
    /// Whether the landmarks can be trusted enough to enroll the face.
    pub is_well_fitted: bool,
    /// Whether it is beyond doubt a human face, and upright as it was found.
    pub is_sure: bool,
}

impl Alignment {
    /// x, y, width and height.
    pub fn pixel_box(&self) -> [i32; 4] {
        let corner = self.bounds.min.round().as_ivec2();
        let size = self.bounds.max.round().as_ivec2() - corner;
        [corner.x, corner.y, size.x, size.y]
    }
}
