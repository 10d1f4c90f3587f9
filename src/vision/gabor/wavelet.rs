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
/// The envelope's width in radians of the wave. Narrower than Wiskott's 2π, which keeps jets more
/// local.
const SIGMA: f32 = 1.4 * PI;
/// A kernel is cut off this many standard deviations of its envelope from the centre.
const CUT_OFF: f32 = 2.5;
/// Room for the widest kernel on every side.
const MARGIN: usize = 36;
const STRIDE: usize = FACE_SIDE + 2 * MARGIN;

/// Directions μ and 8 - μ share a column filter, so only 0 to 4 have their own.
const COLUMN_FILTERS: usize = DIRECTIONS / 2 + 1;
/// One for each direction, and the last for the bare envelope.
const ROW_FILTERS: usize = DIRECTIONS + 1;
const ENVELOPE: usize = ROW_FILTERS - 1;

/// The columns of pixels that are filtered at once.
const LANES: usize = 8;
type Lanes = [f32; LANES];

#[derive(Clone, Copy, Default)]
struct ComplexLanes {
    re: Lanes,
    im: Lanes,
}

/// The kernel of this wave, at an offset from its centre.
pub fn gabor_kernel(wave: Vec2, at: Vec2) -> Complex32 {
    let spread = envelope_spread(wave);
    gabor_1d(wave.x, spread, at.x) * gabor_1d(wave.y, spread, at.y)
}

/// The standard deviation of a wave's envelope, in pixels.
fn envelope_spread(wave: Vec2) -> f32 {
    SIGMA / wave.length()
}

/// One factor of a kernel: a wave of frequency `k` under a Gaussian, `at` pixels from the centre.
fn gabor_1d(k: f32, spread: f32, at: f32) -> Complex32 {
    let envelope = (-0.5 * (at / spread).powi(2)).exp() / spread;
    Complex32::from_polar(envelope, -k * at)
}

/// The Gaussian that the kernels of one frequency share.
struct GaussianEnvelope {
    spread: f32,
    radius: i32,
}

impl GaussianEnvelope {
    fn of(wave: Vec2) -> Self {
        let spread = envelope_spread(wave);
        let radius = (CUT_OFF * spread).round() as i32;
        Self { spread, radius }
    }

    /// A weight of the filter of frequency `k`, `at` pixels from the centre.
    fn tap(&self, k: f32, at: i32) -> Complex32 {
        if at.abs() <= self.radius {
            gabor_1d(k, self.spread, at as f32)
        } else {
            Complex32::ZERO
        }
    }

    fn column_taps(&self, waves: &[Vec2], distance: i32) -> [Complex32; COLUMN_FILTERS] {
        // `convolve` adds the rows above and below, which counts the centre row twice.
        let share = if distance == 0 { 0.5 } else { 1.0 };
        from_fn(|mu| self.tap(waves[mu].y, distance) * share)
    }

    /// For the block of columns from `start` on.
    fn row_taps(&self, waves: &[Vec2], start: i32) -> [ComplexLanes; ROW_FILTERS] {
        from_fn(|mu| {
            let k = if mu == ENVELOPE { 0.0 } else { waves[mu].x };
            let taps: [Complex32; LANES] = from_fn(|lane| self.tap(k, start + lane as i32));
            ComplexLanes {
                re: taps.map(|tap| tap.re),
                im: taps.map(|tap| tap.im),
            }
        })
    }

    /// A kernel's response to a flat picture, as a share of the bare envelope's.
    fn dc_share(&self, wave: Vec2) -> f32 {
        let offsets = -self.radius..=self.radius;
        let total = |k: f32| offsets.clone().map(|at| self.tap(k, at).re).sum::<f32>();
        total(wave.x) * total(wave.y) / total(0.0).powi(2)
    }
}

/// The eight kernels of one frequency. Each is a column filter times a row filter.
struct FrequencyBand {
    radius: usize,
    /// By distance from the centre row.
    column_taps: Vec<[Complex32; COLUMN_FILTERS]>,
    /// By block of columns, from the left.
    row_taps: Vec<[ComplexLanes; ROW_FILTERS]>,
    /// The share of the envelope's response to take away, so that brightness gives none.
    dc_shares: [f32; DIRECTIONS],
}

static FILTER_BANK: LazyLock<[FrequencyBand; FREQUENCIES]> =
    LazyLock::new(|| from_fn(FrequencyBand::new));

impl FrequencyBand {
    fn new(frequency: usize) -> Self {
        let waves = &WAVES[frequency * DIRECTIONS..][..DIRECTIONS];
        let envelope = GaussianEnvelope::of(waves[0]);
        let radius = envelope.radius;
        Self {
            radius: radius as usize,
            column_taps: (0..=radius)
                .map(|distance| envelope.column_taps(waves, distance))
                .collect(),
            row_taps: (-radius..=radius)
                .step_by(LANES)
                .map(|start| envelope.row_taps(waves, start))
                .collect(),
            dc_shares: from_fn(|mu| envelope.dc_share(waves[mu])),
        }
    }
}

/// The centre of the pixel of a normalised face whose jet stands for `point`.
pub fn pixel_centre(point: Vec2) -> Vec2 {
    let last = IVec2::splat(FACE_SIDE as i32 - 1);
    point.as_ivec2().clamp(IVec2::ZERO, last).as_vec2() + 0.5
}

/// A normalised face in a margin that repeats its edge pixels, ready to give jets.
pub struct PaddedFace(Vec<f32>);

impl PaddedFace {
    /// From 128 rows of 128 grey values.
    pub fn new(face: &[f32]) -> Self {
        let mut pixels = Vec::with_capacity(STRIDE * STRIDE);
        for y in 0..STRIDE {
            let face_y = y.saturating_sub(MARGIN).min(FACE_SIDE - 1);
            let row = &face[face_y * FACE_SIDE..][..FACE_SIDE];
            pixels.extend([row[0]; MARGIN]);
            pixels.extend_from_slice(row);
            pixels.extend([row[FACE_SIDE - 1]; MARGIN]);
        }
        Self(pixels)
    }

    pub fn jet(&self, point: Vec2) -> Jet {
        let pixel = pixel_centre(point).as_usizevec2() + MARGIN;
        let centre = pixel.y * STRIDE + pixel.x;
        let mut responses = [Complex32::ZERO; KERNELS];
        let (by_frequency, _) = responses.as_chunks_mut();
        for (band, responses) in FILTER_BANK.iter().zip(by_frequency) {
            *responses = convolve(&self.0, centre, band);
        }
        Jet::new(responses)
    }
}

/// The responses of one frequency's kernels at the pixel `centre` of a padded face.
#[multiversion(targets("x86_64+avx2"))]
fn convolve(pixels: &[f32], centre: usize, band: &FrequencyBand) -> [Complex32; DIRECTIONS] {
    let load = |at: usize| -> Lanes {
        *pixels[at..]
            .first_chunk()
            .expect("the margin holds every kernel")
    };
    let mut sums = [ComplexLanes::default(); ROW_FILTERS];
    for (block, row_taps) in band.row_taps.iter().enumerate() {
        let at = centre - band.radius + LANES * block;

        // Down the columns. A filter's real part is even and its imaginary part odd, so the rows
        // above and below the centre share a tap.
        let mut even = [[0.0f32; LANES]; COLUMN_FILTERS];
        let mut odd = [[0.0f32; LANES]; COLUMN_FILTERS];
        for (distance, taps) in band.column_taps.iter().enumerate() {
            let above = load(at - distance * STRIDE);
            let below = load(at + distance * STRIDE);
            for mu in 0..COLUMN_FILTERS {
                even[mu] = from_fn(|x| even[mu][x] + taps[mu].re * (below[x] + above[x]));
                odd[mu] = from_fn(|x| odd[mu][x] + taps[mu].im * (below[x] - above[x]));
            }
        }

        // Along the row: sum += (even + i odd) taps. Direction 0 has no wave down the columns, so
        // the bare envelope shares its filter.
        for (mu, (sum, taps)) in sums.iter_mut().zip(row_taps).enumerate() {
            let column_filter = mu.min(DIRECTIONS - mu);
            let even = even[column_filter];
            let odd = odd[column_filter];
            sum.re = from_fn(|x| sum.re[x] + even[x] * taps.re[x] - odd[x] * taps.im[x]);
            sum.im = from_fn(|x| sum.im[x] + even[x] * taps.im[x] + odd[x] * taps.re[x]);
        }
    }
    let responses = sums.map(|sum| Complex32::new(sum.re.iter().sum(), sum.im.iter().sum()));
    from_fn(|mu| responses[mu] - responses[ENVELOPE] * band.dc_shares[mu])
}

#[cfg(test)]
mod tests {
    use super::*;

    const CENTRE: Vec2 = Vec2::splat(64.5);

    fn face(grey: impl Fn(Vec2) -> f32) -> PaddedFace {
        let mut greys = Vec::new();
        for y in 0..FACE_SIDE {
            for x in 0..FACE_SIDE {
                greys.push(grey(Vec2::new(x as f32, y as f32) + 0.5));
            }
        }
        PaddedFace::new(&greys)
    }

    fn blobs(p: Vec2) -> f32 {
        let blob = |x, y, width: f32| 100.0 * (-p.distance_squared(Vec2::new(x, y)) / width).exp();
        blob(64.0, 63.0, 4.0) + blob(66.0, 67.0, 30.0) - blob(58.0, 60.0, 12.0)
    }

    #[test]
    fn each_kernel_answers_its_own_wave() {
        for (kernel, wave) in WAVES.iter().enumerate() {
            let jet = face(|p| 128.0 + 50.0 * (wave.dot(p - CENTRE) + 1.0).cos()).jet(CENTRE);
            let amplitudes = jet.amplitudes();
            let is_strongest = amplitudes.iter().all(|&other| other <= amplitudes[kernel]);
            assert!(is_strongest, "kernel {kernel}");
            assert!((jet.phases()[kernel] - 1.0).abs() < 0.02, "kernel {kernel}");
        }
    }

    #[test]
    fn brightness_and_contrast_change_nothing() {
        let plain = face(blobs).jet(CENTRE);
        let lit = face(|p| 90.0 + 0.5 * blobs(p)).jet(CENTRE);
        for (plain, lit) in plain.0.iter().zip(lit.0) {
            assert!((plain - lit).norm() < 1e-3);
        }
    }

    #[test]
    fn a_black_picture_gives_zeros() {
        assert_eq!(face(|_| 0.0).jet(Vec2::ZERO).amplitudes(), [0.0; KERNELS]);
    }

    #[test]
    fn phases_recover_a_shift() {
        let shift = Vec2::new(2.3, -1.6);
        let original = face(blobs).jet(CENTRE).polar();
        let moved = face(|p| blobs(p - shift)).jet(CENTRE).polar();
        let found = moved.displacement_to(&original);
        assert!(found.shift.distance(shift) < 0.5, "{}", found.shift);
        assert!(found.similarity > 0.9);
    }
}
