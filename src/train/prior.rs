//! Learns what a model knows before a collection has faces: the norm, the whitening and the
//! relevant landmarks.

use ndarray::{Array1, Array2, s};

use crate::algebra::{centre, discriminants, regularised, scatter, stack};
use crate::dfm::bstring::BString;
use crate::dfm::encoder::{Encoder, EncodingPrior};
use crate::dfm::encoding::{ALL_LANDMARKS, Competition, Encoding, JET_LENGTH, Values};
use crate::dfm::features::Features;
use crate::dfm::norm::Norm;
use crate::dfm::statistics::Statistics;
use crate::eval::relevance::{best_landmarks, by_landmark, channel_capacity};
use crate::linear::Linear;
use crate::model::FeaturesAndBits;
use crate::vision::gabor::Gabor;
use crate::vision::gabor::bunch::MIRRORED;
use crate::vision::gabor::jet::DIRECTIONS;

/// More directions than this add more noise to 1,920 bits than they add information.
const DIRECTIONS_KEPT: usize = 512;
/// How much the made-up variations count, beside those between real photos of one person.
const VARIATION_WEIGHT: f32 = 0.7;
/// The share of its mean variance that is added to each of the noise's.
const NOISE_RIDGE: f32 = 0.35;

/// One person's photos.
pub type Person = Vec<Features>;
/// The people in one folder, which stands for one kind of camera.
pub type Camera = Vec<Person>;

/// Each of the `variations` is one photo's features, and those of a varied copy.
pub fn for_graphs(
    gabor: Gabor,
    cameras: &[Camera],
    variations: &[[Features; 2]],
) -> FeaturesAndBits<Gabor> {
    let norm = norm_of(cameras);
    let people: Vec<&Person> = cameras.iter().flatten().collect();
    let prior = EncodingPrior {
        whitening: Some(whitening(&norm, &people, variations)),
        relevant_landmarks: relevant_landmarks(&norm, &people),
        norm,
    };
    FeaturesAndBits {
        extractor: gabor,
        encoding_prior: prior,
    }
}

pub fn for_embeddings(cameras: &[Camera]) -> FeaturesAndBits<()> {
    let norm = norm_of(cameras);
    let prior = EncodingPrior {
        norm,
        whitening: None,
        relevant_landmarks: Vec::new(),
    };
    FeaturesAndBits {
        extractor: (),
        encoding_prior: prior,
    }
}

/// Every camera counts the same towards the mean, however many photos it took.
fn norm_of(cameras: &[Camera]) -> Norm {
    let means: Vec<Vec<f32>> = cameras
        .iter()
        .map(|camera| pooled_norm(std::slice::from_ref(camera)).mean)
        .collect();
    let mean_of_means = centre(&mut stack(&means));
    Norm {
        mean: mean_of_means.to_vec(),
        ..pooled_norm(cameras)
    }
}

/// Of each person's first photo.
fn pooled_norm(cameras: &[Camera]) -> Norm {
    let people = cameras.iter().flatten();
    Norm::of(&Statistics::of(people.map(|person| &person[0])))
}

/// The half whose bits flip least between photos of one person.
fn relevant_landmarks(norm: &Norm, people: &[&Person]) -> Vec<usize> {
    let encoding = Encoding::new(Values::ZScores, Competition::ByModelGraph, ALL_LANDMARKS);
    let encoder = Encoder {
        encoding,
        norm: norm.clone(),
        prior: None,
    };
    let encode = |person: &&Person| person.iter().map(|face| encoder.encode(face)).collect();
    let bits: Vec<Vec<BString>> = people.iter().map(encode).collect();
    best_landmarks(&by_landmark(&channel_capacity(&bits)))
}

/// The directions in which people differ most, for how much photos of one person differ.
fn whitening(norm: &Norm, people: &[&Person], variations: &[[Features; 2]]) -> Linear {
    let mut all = z_scores(norm, people.iter().copied().flatten());
    centre(&mut all);
    let signal = with_mirror(&scatter(&all));

    let mut noise = variation_scatter(norm, variations) * VARIATION_WEIGHT;
    if let Some(within) = within_person_scatter(norm, people) {
        noise += &within;
    }
    let noise = regularised(with_mirror(&noise), NOISE_RIDGE);

    let (_, directions) = discriminants(&signal, &noise);
    let kept = directions.slice(s![..DIRECTIONS_KEPT, ..]).to_owned();
    Linear::through(
        &kept,
        &Array1::zeros(norm.mean.len()),
        &Array1::zeros(DIRECTIONS_KEPT),
    )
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
fn within_person_scatter(norm: &Norm, people: &[&Person]) -> Option<Array2<f32>> {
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
