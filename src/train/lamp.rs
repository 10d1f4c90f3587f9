//! Hard light from one side, cast on a plain model of a head. News photos have little of it.
//! Lengths are in pixels of the normalised face.

use std::ops::Range;
use std::sync::LazyLock;

use glam::{USizeVec2, Vec2, Vec3};
use ndarray::Array2;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::sample::Sample;
use crate::vision::gabor::wavelet::FACE_SIDE;

/// Where a lamp may be, in radians from straight ahead: to the right, and downwards.
const AZIMUTHS: Range<f32> = -1.4..1.4;
const DEPRESSIONS: Range<f32> = -0.8..0.4;
/// The light that reaches every point, and what the lamp adds to a point that faces it.
const AMBIENT_LIGHTS: Range<f32> = 0.03..0.4;
const DIRECT_LIGHT: f32 = 1.3;
/// From a factor on the light to one on the grey value.
const GAMMA: f32 = 0.6;

/// Slopes are measured over this distance either way.
const SLOPE_REACH: f32 = 2.0;
/// The distances towards the lamp at which the head may be in its way.
const SHADOW_REACHES: [f32; 4] = [4.0, 8.0, 13.0, 19.0];
/// A shadow is full where the head rises this far above the ray.
const SHADOW_SOFTNESS: f32 = 3.0;

/// A part of the head's right half. Its centre is measured from the midline and from the top.
struct HeadPart {
    centre: Vec2,
    radii: Vec2,
    height: f32,
}

const SKULL: HeadPart = HeadPart {
    centre: Vec2::new(0.0, 58.0),
    radii: Vec2::new(46.0, 72.0),
    height: 46.0,
};
const NOSE_TIP: HeadPart = HeadPart {
    centre: Vec2::new(0.0, 64.0),
    radii: Vec2::new(6.0, 6.0),
    height: 11.0,
};
const NOSE_BRIDGE: HeadPart = HeadPart {
    centre: Vec2::new(0.0, 52.0),
    radii: Vec2::new(4.0, 9.0),
    height: 6.0,
};
const EYE_SOCKET: HeadPart = HeadPart {
    centre: Vec2::new(16.0, 45.0),
    radii: Vec2::new(8.0, 6.0),
    height: -6.0,
};
const LIPS: HeadPart = HeadPart {
    centre: Vec2::new(0.0, 86.0),
    radii: Vec2::new(11.0, 6.0),
    height: 3.0,
};

impl HeadPart {
    fn ellipsoid(&self, at: Vec2) -> f32 {
        self.height * (1.0 - self.squared_radii_to(at)).max(0.0).sqrt()
    }

    fn gaussian(&self, at: Vec2) -> f32 {
        self.height * (-0.5 * self.squared_radii_to(at)).exp()
    }

    fn squared_radii_to(&self, at: Vec2) -> f32 {
        ((at - self.centre) / self.radii).length_squared()
    }
}

/// Heights over the normalised face, by column and row.
static RELIEF: LazyLock<Array2<f32>> = LazyLock::new(|| {
    let midline = (FACE_SIDE - 1) as f32 / 2.0;
    Array2::from_shape_fn((FACE_SIDE, FACE_SIDE), |(x, y)| {
        let at = Vec2::new((x as f32 - midline).abs(), y as f32);
        let nose = NOSE_TIP.gaussian(at) + NOSE_BRIDGE.gaussian(at);
        SKULL.ellipsoid(at) + nose + EYE_SOCKET.gaussian(at) + LIPS.gaussian(at)
    })
});

fn height(at: Vec2) -> f32 {
    let pixel = at.as_usizevec2().min(USizeVec2::splat(FACE_SIDE - 1));
    RELIEF[(pixel.x, pixel.y)]
}

fn surface_normal(at: Vec2) -> Vec3 {
    let fall = |axis: Vec2| {
        let step = SLOPE_REACH * axis;
        (height(at - step) - height(at + step)) / (2.0 * SLOPE_REACH)
    };
    Vec3::new(fall(Vec2::X), fall(Vec2::Y), 1.0).normalize()
}

pub struct Lamp {
    /// A unit vector towards the lamp.
    direction: Vec3,
    ambient: f32,
}

impl Lamp {
    pub fn draw(rng: &mut ChaCha8Rng) -> Self {
        let azimuth = rng.random_range(AZIMUTHS);
        let depression = rng.random_range(DEPRESSIONS);
        let ambient = rng.random_range(AMBIENT_LIGHTS);
        let direction = Vec3::new(
            azimuth.sin() * depression.cos(),
            depression.sin(),
            azimuth.cos() * depression.cos(),
        );
        Self { direction, ambient }
    }

    /// The same photo under this lamp.
    pub fn relight(&self, sample: &Sample, mean_shape: &[Vec2]) -> Sample {
        let to_face = sample.pose(mean_shape).inverse();
        let mut raster = sample.picture.to_raster();
        for (y, row) in raster.pixels.chunks_mut(raster.size.x as usize).enumerate() {
            for (x, [grey]) in row.iter_mut().enumerate() {
                let at = to_face.transform_point2(Vec2::new(x as f32, y as f32) + 0.5);
                *grey = (f32::from(*grey) * self.gain(at)) as u8;
            }
        }
        Sample {
            picture: raster.into(),
            embedding: None,
            ..*sample
        }
    }

    /// The factor on the grey value at a point of the normalised face, by Lambert's cosine law.
    fn gain(&self, at: Vec2) -> f32 {
        let cosine = surface_normal(at).dot(self.direction).max(0.0);
        let direct = DIRECT_LIGHT * cosine * (1.0 - self.cast_shadow(at));
        (self.ambient + direct).powf(GAMMA)
    }

    /// From 0 where nothing stands between a point and the lamp, to 1 in full shadow.
    fn cast_shadow(&self, at: Vec2) -> f32 {
        let mut shadow = 0.0f32;
        for reach in SHADOW_REACHES {
            let ray = self.direction * reach;
            let above_ray = height(at + ray.truncate()) - height(at) - ray.z;
            shadow = shadow.max(above_ray / SHADOW_SOFTNESS);
        }
        shadow.min(1.0)
    }
}
