//! Evens out the light on a normalised face, after Tan and Triggs (2010).

use std::array::from_fn;

use multiversion::multiversion;

use super::wavelet::FACE_SIDE;

/// Added to each grey value, so that black has a logarithm.
const BLACK_LEVEL: f32 = 16.0;
/// Light is taken to change over this many pixels, and a face over fewer.
const BLUR_SPREAD: f32 = 5.0;
const BLUR_RADIUS: usize = 12;
/// Values are squashed from about this many times their mean magnitude.
const KNEE_IN_MEANS: f32 = 3.0;
/// Keeps a flat picture from dividing zero by zero.
const LEAST_KNEE: f32 = 1e-3;

/// The logarithm turns shade from a factor into a term, which is then subtracted. Highlights and
/// the edges of shadows, which would drown their jets, are squashed.
pub fn even_light(face: &[f32]) -> Vec<f32> {
    let mut values: Vec<f32> = face.iter().map(|grey| (grey + BLACK_LEVEL).ln()).collect();
    let light = gaussian_blur(&values);
    for (value, light) in values.iter_mut().zip(light) {
        *value -= light;
    }
    let total_magnitude: f32 = values.iter().map(|value| value.abs()).sum();
    let knee = (KNEE_IN_MEANS * total_magnitude / values.len() as f32).max(LEAST_KNEE);
    values.iter().map(|&value| squash(value, knee)).collect()
}

/// Nearly proportional to `value` well below the knee, and never beyond -1 or 1.
fn squash(value: f32, knee: f32) -> f32 {
    value / (knee * knee + value * value).sqrt()
}

fn gaussian_blur(face: &[f32]) -> Vec<f32> {
    blur_columns_and_transpose(&blur_columns_and_transpose(face))
}

/// The top and bottom rows repeat beyond the edge.
#[multiversion(targets("x86_64+avx2"))]
fn blur_columns_and_transpose(face: &[f32]) -> Vec<f32> {
    let taps: [f32; 2 * BLUR_RADIUS + 1] = from_fn(|tap| {
        let distance = tap as f32 - BLUR_RADIUS as f32;
        (-0.5 * (distance / BLUR_SPREAD).powi(2)).exp()
    });
    let total_weight: f32 = taps.iter().sum();
    let (rows, _) = face.as_chunks::<FACE_SIDE>();
    let mut blurred = vec![0.0; FACE_SIDE * FACE_SIDE];
    for y in 0..FACE_SIDE {
        let mut sums = [0.0; FACE_SIDE];
        for (tap, weight) in taps.iter().enumerate() {
            let row = &rows[(y + tap).saturating_sub(BLUR_RADIUS).min(FACE_SIDE - 1)];
            for (sum, value) in sums.iter_mut().zip(row) {
                *sum += weight * value;
            }
        }
        for (x, sum) in sums.into_iter().enumerate() {
            blurred[x * FACE_SIDE + y] = sum / total_weight;
        }
    }
    blurred
}
