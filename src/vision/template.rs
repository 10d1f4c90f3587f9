//! The square on which SFace, InsightFace's models and most others expect a face.

use glam::{Affine2, Vec2};

use super::geometry::similarity;

pub const TEMPLATE_SIDE: usize = 112;
/// The eyes, the nose and the corners of the mouth.
const FIVE_POINTS: [Vec2; 5] = [
    Vec2::new(38.79, 52.20),
    Vec2::new(74.03, 52.00),
    Vec2::new(56.53, 72.24),
    Vec2::new(42.05, 92.87),
    Vec2::new(71.23, 92.70),
];

/// From the square to the picture that has these points.
pub fn pose_of(five_points: &[Vec2; 5]) -> Affine2 {
    similarity(five_points, &FIVE_POINTS).inverse()
}
