//! The Gabor wavelet transform of a normalised face, taken only at the points that are asked for.

use std::array::from_fn;
use std::f32::consts::PI;
use std::sync::LazyLock;

use glam::{IVec2, Vec2};
use multiversion::multiversion;
use num_complex::Complex32;

use super::jet::{DIRECTIONS, FREQUENCIES, Jet, KERNELS, WAVES};

/// The side of a normalised face.
pub const FACE_SIDE: usize = 128;
/// The envelope's width in radians of the wave. Narrower than Wiskott's 2π, which keeps jets more local.
pub const SIGMA: f32 = 1.4 * PI;
/// Room for the widest kernel on every side.
const MARGIN: usize = 36;
const STRIDE: usize = FACE_SIDE + 2 * MARGIN;

type Lanes = [f32; 8];

/// One factor of a kernel: a wave of frequency `k` under a Gaussian, `at` pixels from the centre.
fn factor(k: f32, spread: f32, at: f32) -> Complex32 {
    Complex32::from_polar((-0.5 * (at / spread).powi(2)).exp() / spread, -k * at)
}

/// The kernel of this wave, at an offset from its centre.
pub fn kernel(wave: Vec2, at: Vec2) -> Complex32 {
    factor(wave.x, SIGMA / wave.length(), at.x) * factor(wave.y, SIGMA / wave.length(), at.y)
}

/// The eight kernels of one frequency. Each is a column filter times a row filter, and directions
/// μ and 8 - μ share the column filter.
struct Kernels {
    radius: usize,
    /// By distance from the centre row, for directions 0 to 4.
    columns: Vec<[Complex32; 5]>,
    /// Real and imaginary parts, eight columns at a time. The ninth is the bare envelope.
    rows: Vec<[[Lanes; 2]; DIRECTIONS + 1]>,
    /// The share of the envelope's response to take away, so that brightness gives none.
    leak: [f32; DIRECTIONS],
}

static BANK: LazyLock<[Kernels; FREQUENCIES]> = LazyLock::new(|| from_fn(Kernels::new));

impl Kernels {
    fn new(frequency: usize) -> Self {
        let waves = &WAVES[frequency * DIRECTIONS..][..DIRECTIONS];
        let spread = SIGMA / waves[0].length();
        let radius = (2.5 * spread).round() as i32;
        let tap = |k: f32, at: i32| match at.abs() <= radius {
            true => factor(k, spread, at as f32),
            false => Complex32::ZERO,
        };
        let total = |k: f32| (-radius..=radius).map(|at| tap(k, at).re).sum::<f32>();
        let row = |start: i32, k: f32| {
            let taps: [Complex32; 8] = from_fn(|lane| tap(k, start + lane as i32));
            [taps.map(|tap| tap.re), taps.map(|tap| tap.im)]
        };
        Self {
            radius: radius as usize,
            // The centre row is added to itself below, hence the half.
            columns: (0..=radius)
                .map(|at| from_fn(|mu| tap(waves[mu].y, at) * if at == 0 { 0.5 } else { 1.0 }))
                .collect(),
            rows: (-radius..=radius)
                .step_by(8)
                .map(|x| from_fn(|mu| row(x, waves.get(mu).map_or(0.0, |k| k.x))))
                .collect(),
            leak: from_fn(|mu| total(waves[mu].x) * total(waves[mu].y) / total(0.0).powi(2)),
        }
    }
}

/// A normalised face, ready to give jets.
pub struct Canvas(Vec<f32>);

impl Canvas {
    /// From 128 rows of 128 grey values.
    pub fn new(face: &[f32]) -> Self {
        let mut pixels = Vec::with_capacity(STRIDE * STRIDE);
        for y in 0..STRIDE {
            let row = &face[y.saturating_sub(MARGIN).min(FACE_SIDE - 1) * FACE_SIDE..][..FACE_SIDE];
            pixels.extend([row[0]; MARGIN]);
            pixels.extend_from_slice(row);
            pixels.extend([row[FACE_SIDE - 1]; MARGIN]);
        }
        Self(pixels)
    }

    /// The centre of the pixel whose jet stands for `point`.
    pub fn snap(point: Vec2) -> Vec2 {
        point
            .as_ivec2()
            .clamp(IVec2::ZERO, IVec2::splat(FACE_SIDE as i32 - 1))
            .as_vec2()
            + 0.5
    }

    pub fn jet(&self, point: Vec2) -> Jet {
        let pixel = Self::snap(point).as_usizevec2() + MARGIN;
        let mut responses = [Complex32::ZERO; KERNELS];
        for (kernels, responses) in BANK.iter().zip(responses.as_chunks_mut().0) {
            *responses = convolve(&self.0, pixel.y * STRIDE + pixel.x, kernels);
        }
        Jet::new(responses)
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn convolve(pixels: &[f32], centre: usize, kernels: &Kernels) -> [Complex32; DIRECTIONS] {
    let load = |at: usize| -> Lanes {
        *pixels[at..]
            .first_chunk()
            .expect("the margin holds every kernel")
    };
    let mut sums = [[[0.0f32; 8]; 2]; DIRECTIONS + 1];
    for (block, rows) in kernels.rows.iter().enumerate() {
        let at = centre - kernels.radius + 8 * block;
        let (mut even, mut odd) = ([[0.0f32; 8]; 5], [[0.0f32; 8]; 5]);
        for (distance, taps) in kernels.columns.iter().enumerate() {
            let (above, below) = (load(at - distance * STRIDE), load(at + distance * STRIDE));
            for mu in 0..5 {
                even[mu] =
                    from_fn(|lane| even[mu][lane] + taps[mu].re * (below[lane] + above[lane]));
                odd[mu] = from_fn(|lane| odd[mu][lane] + taps[mu].im * (below[lane] - above[lane]));
            }
        }
        for (mu, ([re, im], [row_re, row_im])) in sums.iter_mut().zip(rows).enumerate() {
            let (even, odd) = (even[mu.min(8 - mu)], odd[mu.min(8 - mu)]);
            *re = from_fn(|lane| re[lane] + even[lane] * row_re[lane] - odd[lane] * row_im[lane]);
            *im = from_fn(|lane| im[lane] + even[lane] * row_im[lane] + odd[lane] * row_re[lane]);
        }
    }
    let sums = sums.map(|[re, im]| Complex32::new(re.iter().sum(), im.iter().sum()));
    from_fn(|mu| sums[mu] - sums[DIRECTIONS] * kernels.leak[mu])
}

#[cfg(test)]
mod tests {
    use super::*;

    const CENTRE: Vec2 = Vec2::splat(64.5);

    fn canvas(grey: impl Fn(Vec2) -> f32) -> Canvas {
        Canvas::new(&Vec::from_iter((0..FACE_SIDE * FACE_SIDE).map(|i| {
            grey(Vec2::new((i % FACE_SIDE) as f32, (i / FACE_SIDE) as f32) + 0.5)
        })))
    }

    fn blobs(p: Vec2) -> f32 {
        let blob = |x, y, width: f32| 100.0 * (-p.distance_squared(Vec2::new(x, y)) / width).exp();
        blob(64.0, 63.0, 4.0) + blob(66.0, 67.0, 30.0) - blob(58.0, 60.0, 12.0)
    }

    #[test]
    fn each_kernel_answers_its_own_wave() {
        for (kernel, wave) in WAVES.iter().enumerate() {
            let jet = canvas(|p| 128.0 + 50.0 * (wave.dot(p - CENTRE) + 1.0).cos()).jet(CENTRE);
            assert!(
                jet.amplitudes()
                    .iter()
                    .all(|&a| a <= jet.amplitudes()[kernel]),
                "kernel {kernel}"
            );
            assert!((jet.phases()[kernel] - 1.0).abs() < 0.02, "kernel {kernel}");
        }
    }

    #[test]
    fn brightness_and_contrast_change_nothing() {
        let (plain, lit) = (
            canvas(blobs).jet(CENTRE),
            canvas(|p| 90.0 + 0.5 * blobs(p)).jet(CENTRE),
        );
        assert!(
            plain
                .0
                .iter()
                .zip(lit.0)
                .all(|(a, b)| (a - b).norm() < 1e-3)
        );
    }

    #[test]
    fn a_black_picture_gives_zeros() {
        assert_eq!(canvas(|_| 0.0).jet(Vec2::ZERO).amplitudes(), [0.0; KERNELS]);
    }

    #[test]
    fn phases_recover_a_shift() {
        let shift = Vec2::new(2.3, -1.6);
        let moved = canvas(|p| blobs(p - shift)).jet(CENTRE).polar();
        let (found, similarity) = moved.displacement_to(&canvas(blobs).jet(CENTRE).polar());
        assert!(found.distance(shift) < 0.5, "{found}");
        assert!(similarity > 0.9);
    }
}
