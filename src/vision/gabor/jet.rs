//! Jets: the 40 Gabor responses at a point, and how two of them compare (Wiskott et al. 1997).

use std::f32::consts::{FRAC_PI_2, PI, SQRT_2, TAU};
use std::sync::LazyLock;

use glam::{Mat2, Vec2};
use num_complex::Complex32;
use serde::{Deserialize, Serialize};

use crate::linear::scale_to_unit;

pub const FREQUENCIES: usize = 5;
pub const DIRECTIONS: usize = 8;
pub const KERNELS: usize = FREQUENCIES * DIRECTIONS;

/// The wave vector of kernel `8 frequency + direction`, highest frequency first.
pub static WAVES: LazyLock<[Vec2; KERNELS]> = LazyLock::new(|| {
    std::array::from_fn(|kernel| {
        let (frequency, direction) = (kernel / DIRECTIONS, kernel % DIRECTIONS);
        Vec2::from_angle(direction as f32 * PI / 8.0) * FRAC_PI_2 / SQRT_2.powi(frequency as i32)
    })
});

/// Complex responses, scaled to unit length.
#[derive(Clone, Copy)]
pub struct Jet(pub [Complex32; KERNELS]);

impl Jet {
    pub fn new(mut responses: [Complex32; KERNELS]) -> Self {
        scale_to_unit(bytemuck::cast_slice_mut(&mut responses));
        Self(responses)
    }

    pub fn from_polar(amplitudes: &[f32], phases: &[f32; KERNELS]) -> Self {
        Self(std::array::from_fn(|j| {
            Complex32::from_polar(amplitudes[j], phases[j])
        }))
    }

    pub fn amplitudes(&self) -> [f32; KERNELS] {
        self.0.map(|response| response.norm_sqr().sqrt())
    }

    pub fn phases(&self) -> [f32; KERNELS] {
        self.0.map(|response| response.arg())
    }

    pub fn polar(&self) -> PolarJet {
        PolarJet {
            amplitudes: self.amplitudes().into(),
            phases: self.phases().into(),
        }
    }
}

/// A jet as amplitudes and phases.
#[derive(Clone, Serialize, Deserialize)]
pub struct PolarJet {
    amplitudes: Vec<f32>,
    phases: Vec<f32>,
}

impl PolarJet {
    pub fn phases(&self) -> [f32; KERNELS] {
        std::array::from_fn(|j| self.phases[j])
    }

    /// How far to move from where this jet was taken to find `target`, and the similarity with phase there.
    ///
    /// A high frequency's phase repeats every few pixels, so each lower one first tells which repeat is meant.
    pub fn displacement_to(&self, target: &Self) -> (Vec2, f32) {
        let waves = &*WAVES;
        let weight = |j: usize| self.amplitudes[j] * target.amplitudes[j];
        let phase_error = |j: usize, shift: Vec2| {
            wrapped(target.phases[j] - self.phases[j] - shift.dot(waves[j]))
        };
        // The small diagonal keeps a jet with one direction, or none, from moving along it without bound.
        let (mut gram, mut pull, mut shift) = (Mat2::IDENTITY * 1e-3, Vec2::ZERO, Vec2::ZERO);
        for frequency in (0..FREQUENCIES).rev() {
            for (j, &k) in waves
                .iter()
                .enumerate()
                .skip(frequency * DIRECTIONS)
                .take(DIRECTIONS)
            {
                gram += Mat2::from_cols(k * k.x, k * k.y) * weight(j);
                pull += k * weight(j) * (shift.dot(k) + phase_error(j, shift));
            }
            shift = gram.inverse() * pull;
        }
        (
            shift,
            (0..KERNELS)
                .map(|j| weight(j) * phase_error(j, shift).cos())
                .sum(),
        )
    }
}

/// The same angle, between -π and π.
fn wrapped(angle: f32) -> f32 {
    angle - TAU * ((angle / TAU + 0.5f32.copysign(angle)) as i32) as f32
}
