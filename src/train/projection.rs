//! The map from a graph's z-scores to what makes its bits. It has two parts of equal weight, which
//! make different mistakes: the discriminants of people, and a regression to the teacher.

use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate, s};

use crate::algebra::{centre, discriminants, eigen, regularised, scatter, solve, stack};
use crate::dfm::encoding::JET_LENGTH;
use crate::dfm::features::Features;
use crate::dfm::norm::Norm;
use crate::linear::Linear;
use crate::vision::gabor::bunch::MIRRORED;
use crate::vision::gabor::jet::DIRECTIONS;

/// With the teacher's 128 they make 512. More add more noise to 1,920 bits than information.
const DISCRIMINANTS_KEPT: usize = 384;
/// How much the made-up variations count, beside those between real photos of one person.
const VARIATION_WEIGHT: f32 = 0.7;
/// The share of its mean variance that is added to each of the noise's.
const NOISE_RIDGE: f32 = 0.35;
/// The regression is fitted as if each photo had this much more of the noise.
const REGRESSION_NOISE: f32 = 0.5;
const REGRESSION_RIDGE: f32 = 0.2;
/// Keeps half whitening from blowing up directions in which a few photos do not vary.
const HALF_WHITENING_RIDGE: f32 = 0.01;

/// A photo's features, and what the teacher makes of it.
pub struct TaughtFace<'a> {
    pub features: &'a Features,
    pub embedding: &'a Features,
}

/// With no `taught` faces, it has only the discriminants.
pub fn projection(
    norm: &Norm,
    people: &[&Vec<Features>],
    variations: &[[Features; 2]],
    taught: &[TaughtFace],
) -> Linear {
    let mut all = z_scores(norm, people.iter().copied().flatten());
    centre(&mut all);
    let signal = with_mirror(&scatter(&all));
    let noise = with_mirror(&noise(norm, people, variations));

    let (_, directions) = discriminants(&signal, &regularised(noise.clone(), NOISE_RIDGE));
    let mut weights = half_whitened(directions.slice(s![..DISCRIMINANTS_KEPT, ..]), &signal);
    if !taught.is_empty() {
        let covariance = regularised(noise * REGRESSION_NOISE + &signal, REGRESSION_RIDGE);
        let regression = solve(&covariance, &cross_covariance(norm, taught));
        weights = concatenate![Axis(0), weights, half_whitened(regression.t(), &signal)];
    }
    let (outputs, inputs) = weights.dim();
    Linear::through(&weights, &Array1::zeros(inputs), &Array1::zeros(outputs))
}

/// The map, followed by one that takes the root of its outputs' variances and makes them sum to 1.
fn half_whitened(map: ArrayView2<f32>, signal: &Array2<f32>) -> Array2<f32> {
    let covariance = map.dot(signal).dot(&map.t());
    let (variances, axes) = eigen(&regularised(covariance, HALF_WHITENING_RIDGE));
    let deviations = variances.sqrt();
    let divisors = (&deviations * deviations.sum()).sqrt();
    axes.dot(&map) / divisors.insert_axis(Axis(1))
}

/// Of z-scores, as rows, with embeddings. A photo in a mirror has the same embedding.
fn cross_covariance(norm: &Norm, taught: &[TaughtFace]) -> Array2<f32> {
    let embeddings = taught.iter().map(|face| face.embedding.values().collect());
    let mut embeddings = stack::<Vec<f32>>(&Vec::from_iter(embeddings));
    centre(&mut embeddings);
    let faces = z_scores(norm, taught.iter().map(|face| face.features));
    let products = faces.t().dot(&embeddings) / taught.len() as f32;
    Array2::from_shape_fn(products.dim(), |(i, j)| {
        products[(i, j)].midpoint(products[(mirrored_feature(i), j)])
    })
}

/// The covariance of what differs between photos of one person.
fn noise(norm: &Norm, people: &[&Vec<Features>], variations: &[[Features; 2]]) -> Array2<f32> {
    let made_up = variation_scatter(norm, variations) * VARIATION_WEIGHT;
    match within_person_scatter(norm, people) {
        Some(real) => made_up + real,
        None => made_up,
    }
}

/// A row for each face.
fn z_scores<'a>(norm: &Norm, faces: impl IntoIterator<Item = &'a Features>) -> Array2<f32> {
    stack(&Vec::from_iter(
        faces.into_iter().map(|face| norm.z_scores(face)),
    ))
}

/// Of the changes from each photo to its varied copy.
fn variation_scatter(norm: &Norm, variations: &[[Features; 2]]) -> Array2<f32> {
    let mut changes = z_scores(norm, variations.iter().map(|[_, varied]| varied));
    changes -= &z_scores(norm, variations.iter().map(|[original, _]| original));
    scatter(&changes)
}

/// Of photos about their person's mean. `None` if no one has two.
fn within_person_scatter(norm: &Norm, people: &[&Vec<Features>]) -> Option<Array2<f32>> {
    let mut deviations = Vec::new();
    for person in people.iter().filter(|person| person.len() > 1) {
        let mut faces = z_scores(norm, *person);
        centre(&mut faces);
        let bessel_correction = person.len() as f32 / (person.len() - 1) as f32;
        faces *= bessel_correction.sqrt();
        deviations.extend(faces.rows().into_iter().map(|row| row.to_vec()));
    }
    (!deviations.is_empty()).then(|| scatter(&stack(&deviations)))
}

/// The covariance as if every photo had also been seen in a mirror.
fn with_mirror(covariance: &Array2<f32>) -> Array2<f32> {
    Array2::from_shape_fn(covariance.dim(), |(i, j)| {
        covariance[(i, j)].midpoint(covariance[(mirrored_feature(i), mirrored_feature(j))])
    })
}

/// The feature that this one becomes in a mirror.
fn mirrored_feature(feature: usize) -> usize {
    let landmark = MIRRORED[feature / JET_LENGTH];
    let frequency = feature % JET_LENGTH / DIRECTIONS;
    let direction = (DIRECTIONS - feature % DIRECTIONS) % DIRECTIONS;
    landmark * JET_LENGTH + frequency * DIRECTIONS + direction
}
