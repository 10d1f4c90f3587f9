//! Evens out the light on a normalised face, after Tan and Triggs (2010).

use std::array::from_fn;

use multiversion::multiversion;

use super::wavelet::FACE_SIDE;

/// Light is taken to change over this many pixels, and a face over fewer.
const SPREAD: f32 = 5.0;
const RADIUS: usize = 12;

/// The logarithm turns shade from a factor into a term, which is then subtracted; highlights and the
/// edges of shadows, which would drown their jets, are squashed.
pub fn evened(face: &[f32]) -> Vec<f32> {
    let mut values: Vec<f32> = face.iter().map(|grey| (grey + 16.0).ln()).collect();
    let light = blurred_and_transposed(&blurred_and_transposed(&values));
    values
        .iter_mut()
        .zip(light)
        .for_each(|(value, light)| *value -= light);
    let knee =
        (3.0 * values.iter().map(|value| value.abs()).sum::<f32>() / values.len() as f32).max(1e-3);
    values
        .iter()
        .map(|value| value / (knee * knee + value * value).sqrt())
        .collect()
}

#[multiversion(targets("x86_64+avx2"))]
fn blurred_and_transposed(face: &[f32]) -> Vec<f32> {
    let taps: [f32; 2 * RADIUS + 1] =
        from_fn(|tap| (-0.5 * ((tap as f32 - RADIUS as f32) / SPREAD).powi(2)).exp());
    let (rows, total, mut blurred) = (
        face.as_chunks::<FACE_SIDE>().0,
        taps.iter().sum::<f32>(),
        vec![0.0; FACE_SIDE * FACE_SIDE],
    );
    for y in 0..FACE_SIDE {
        let mut sums = [0.0; FACE_SIDE];
        for (tap, weight) in taps.iter().enumerate() {
            sums.iter_mut()
                .zip(&rows[(y + tap).saturating_sub(RADIUS).min(FACE_SIDE - 1)])
                .for_each(|(sum, value)| *sum += weight * value);
        }
        blurred[y..]
            .iter_mut()
            .step_by(FACE_SIDE)
            .zip(sums)
            .for_each(|(out, sum)| *out = sum / total);
    }
    blurred
}
