//! Jets: the 40 Gabor responses at a point, and how two of them compare (Wiskott et al. 1997).

use std::array::from_fn;
use std::f32::consts::{FRAC_PI_2, PI, SQRT_2, TAU};
use std::sync::LazyLock;

use glam::{Mat2, Vec2};
use num_complex::Complex32;
use serde::{Deserialize, Serialize};

use crate::linear::scale_to_unit;

pub const FREQUENCIES: usize = 5;
pub const DIRECTIONS: usize = 8;
pub const KERNELS: usize = FREQUENCIES * DIRECTIONS;

/// Keeps the displacement of a jet with one direction, or none, from growing without bound.
const DISPLACEMENT_DAMPING: f32 = 1e-3;

/// The wave vector of kernel `8 frequency + direction`, highest frequency first.
pub static WAVES: LazyLock<[Vec2; KERNELS]> =
    LazyLock::new(|| from_fn(|kernel| wave_vector(kernel / DIRECTIONS, kernel % DIRECTIONS)));

/// The frequencies fall from π/2 by half an octave each, and the directions span half a turn.
fn wave_vector(frequency: usize, direction: usize) -> Vec2 {
    let angle = direction as f32 * PI / DIRECTIONS as f32;
    Vec2::from_angle(angle) * FRAC_PI_2 / SQRT_2.powi(frequency as i32)
}

/// Complex responses, scaled to unit length.
#[derive(Clone, Copy)]
pub struct Jet(pub [Complex32; KERNELS]);

impl Jet {
    pub fn new(mut responses: [Complex32; KERNELS]) -> Self {
        scale_to_unit(bytemuck::cast_slice_mut(&mut responses));
        Self(responses)
    }

    pub fn from_polar(amplitudes: &[f32], phases: &[f32; KERNELS]) -> Self {
        Self(from_fn(|j| Complex32::from_polar(amplitudes[j], phases[j])))
    }

    pub fn amplitudes(&self) -> [f32; KERNELS] {
        self.0.map(|response| response.norm_sqr().sqrt())
    }

    pub fn phases(&self) -> [f32; KERNELS] {
        self.0.map(|response| response.arg())
    }

    /// The real and the imaginary part of each response in turn.
    pub fn as_reals(&self) -> &[f32] {
        bytemuck::cast_slice(&self.0)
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

/// How far to move from where one jet was taken to find another.
#[derive(Default)]
pub struct Displacement {
    pub shift: Vec2,
    /// The jets' similarity with phase, after the shift.
    pub similarity: f32,
}

impl PolarJet {
    pub fn phases(&self) -> [f32; KERNELS] {
        from_fn(|j| self.phases[j])
    }

    pub fn displacement_to(&self, target: &Self) -> Displacement {
        let shift = self.shift_to(target);
        let similarity = self.phase_similarity(target, shift);
        Displacement { shift, similarity }
    }

    /// The shift d that best explains the differences in phase, by weighted least squares: Γ d = Φ.
    ///
    /// A high frequency's phase repeats every few pixels, so each lower one first tells which
    /// repeat is meant.
    fn shift_to(&self, target: &Self) -> Vec2 {
        let mut gamma = Mat2::IDENTITY * DISPLACEMENT_DAMPING;
        let mut phi = Vec2::ZERO;
        let mut shift = Vec2::ZERO;
        for (frequency, waves) in WAVES.as_chunks::<DIRECTIONS>().0.iter().enumerate().rev() {
            for (direction, &wave) in waves.iter().enumerate() {
                let j = frequency * DIRECTIONS + direction;
                let weight = self.amplitudes[j] * target.amplitudes[j];
                let expected = shift.dot(wave);
                let phase_difference = expected + self.phase_error(target, j, expected);
                gamma += Mat2::from_cols(wave * wave.x, wave * wave.y) * weight;
                phi += wave * weight * phase_difference;
            }
            shift = gamma.inverse() * phi;
        }
        shift
    }

    /// S_φ = Σ a_j a'_j cos(φ'_j - φ_j - d · k_j), for jets of unit length and a shift d.
    fn phase_similarity(&self, target: &Self, shift: Vec2) -> f32 {
        let term = |(j, &wave): (usize, &Vec2)| {
            let weight = self.amplitudes[j] * target.amplitudes[j];
            weight * self.phase_error(target, j, shift.dot(wave)).cos()
        };
        WAVES.iter().enumerate().map(term).sum()
    }

    /// What is left of the difference in kernel `j`'s phase, once the expected one is taken away.
    #[inline]
    fn phase_error(&self, target: &Self, j: usize, expected: f32) -> f32 {
        wrapped(target.phases[j] - self.phases[j] - expected)
    }
}

/// The same angle, between -π and π.
fn wrapped(angle: f32) -> f32 {
    let nearest_whole_turns = (angle / TAU + 0.5f32.copysign(angle)) as i32;
    angle - TAU * nearest_whole_turns as f32
}
