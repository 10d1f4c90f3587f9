//! Hard light from one side, cast on a plain model of a head. News photos have little of it.

use std::sync::LazyLock;

use glam::{Vec2, Vec3};
use ndarray::Array2;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use crate::vision::gabor::wavelet::FACE_SIDE;

/// Heights over the normalised face: an egg, with a nose, eye sockets and lips.
static RELIEF: LazyLock<Array2<f32>> = LazyLock::new(|| {
    Array2::from_shape_fn((FACE_SIDE, FACE_SIDE), |(x, y)| {
        let at = Vec2::new((x as f32 - 63.5).abs(), y as f32);
        let within = |centre: [f32; 2], radii: [f32; 2]| {
            ((at - Vec2::from(centre)) / Vec2::from(radii)).length_squared()
        };
        let bump = |centre, radii| (-0.5 * within(centre, radii)).exp();
        let nose = 11.0 * bump([0.0, 64.0], [6.0, 6.0]) + 6.0 * bump([0.0, 52.0], [4.0, 9.0]);
        let head = 46.0 * (1.0 - within([0.0, 58.0], [46.0, 72.0])).max(0.0).sqrt();
        head + nose - 6.0 * bump([16.0, 45.0], [8.0, 6.0]) + 3.0 * bump([0.0, 86.0], [11.0, 6.0])
    })
});

fn height(at: Vec2) -> f32 {
    let at = at.as_usizevec2().min(glam::USizeVec2::splat(FACE_SIDE - 1));
    RELIEF[(at.x, at.y)]
}

pub struct Lamp {
    direction: Vec3,
    ambient: f32,
}

impl Lamp {
    pub fn anywhere(rng: &mut ChaCha8Rng) -> Self {
        let (side, down) = (
            rng.random_range(-1.4..1.4f32),
            rng.random_range(-0.8..0.4f32),
        );
        Self {
            direction: Vec3::new(side.sin() * down.cos(), down.sin(), side.cos() * down.cos()),
            ambient: rng.random_range(0.03..0.4),
        }
    }

    /// The factor on the grey value at a point of the normalised face.
    pub fn gain(&self, at: Vec2) -> f32 {
        let slope = |axis: Vec2| (height(at - 2.0 * axis) - height(at + 2.0 * axis)) / 4.0;
        let facing = Vec3::new(slope(Vec2::X), slope(Vec2::Y), 1.0)
            .normalize()
            .dot(self.direction)
            .max(0.0);
        let blocked = |reach: f32| {
            (height(at + self.direction.truncate() * reach) - height(at) - self.direction.z * reach)
                / 3.0
        };
        let shadow = [4.0, 8.0, 13.0, 19.0]
            .map(blocked)
            .into_iter()
            .fold(0.0, f32::max)
            .min(1.0);
        (self.ambient + 1.3 * facing * (1.0 - shadow)).powf(0.6)
    }
}
