//! Learns what a model knows before a collection has faces: the norm, the whitening, the relevant
//! landmarks, and how close impostors can come.

use std::sync::Arc;

use ndarray::{Array1, Array2, s};
use rayon::prelude::*;

use crate::algebra::{centre, discriminants, regularised, scatter, stack};
use crate::dfm::bstring::BString;
use crate::dfm::calibration::{CalibrationPrior, DEFAULT_FALSE_ACCEPT_RATE};
use crate::dfm::encoder::{Encoder, EncodingPrior};
use crate::dfm::encoding::{
    ALL_LANDMARKS, Competition, Encoding, JET_LENGTH, RELEVANT_LANDMARKS, Values,
};
use crate::dfm::features::Features;
use crate::dfm::impostors::{ImpostorRange, Impostors};
use crate::dfm::norm::Norm;
use crate::dfm::statistics::Statistics;
use crate::eval::relevance::{best_landmarks, by_landmark, channel_capacity};
use crate::linear::Linear;
use crate::model::ModelFile;
use crate::vision::gabor::Gabor;
use crate::vision::gabor::bunch::MIRRORED;
use crate::vision::gabor::jet::DIRECTIONS;

/// More directions than this add more noise to 1,920 bits than they add information.
const DIRECTIONS_KEPT: usize = 512;
/// How much the made-up variations count, beside those between real photos of one person.
const VARIATION_WEIGHT: f32 = 0.7;
/// The share of its mean variance that is added to each of the noise's.
const NOISE_RIDGE: f32 = 0.35;
/// The next camera may be worse than the worst of the few in training.
const UNSEEN_CAMERA_MARGIN: f64 = 1.05;

/// One person's photos.
pub type Person = Vec<Features>;
/// The people in one folder, which stands for one kind of camera.
pub type Camera = Vec<Person>;

/// Each of the `variations` is one photo's features, and those of a varied copy.
pub fn for_graphs(
    gabor: Gabor,
    cameras: &[Camera],
    variations: &[[Features; 2]],
) -> ModelFile<Gabor> {
    let norm = norm_of(&Vec::from_iter(cameras));
    let people: Vec<&Person> = cameras.iter().flatten().collect();
    let prior = EncodingPrior {
        whitening: Some(whitening(&norm, &people, variations)),
        relevant_landmarks: relevant_landmarks(&norm, &people),
        norm,
    };
    let mut encodings = vec![Encoding::default()];
    for values in [Values::ZScores, Values::Deviations] {
        for competition in [Competition::ByModelGraph, Competition::ByLandmark] {
            for landmarks in [ALL_LANDMARKS, RELEVANT_LANDMARKS] {
                encodings.push(Encoding::new(values, competition, landmarks));
            }
        }
    }
    calibrated(gabor, prior, cameras, &encodings)
}

pub fn for_embeddings(cameras: &[Camera]) -> ModelFile<()> {
    let norm = norm_of(&Vec::from_iter(cameras));
    let prior = EncodingPrior {
        norm,
        whitening: None,
        relevant_landmarks: Vec::new(),
    };
    calibrated((), prior, cameras, &[Encoding::default()])
}

/// Every camera counts the same towards the mean, however many photos it took.
fn norm_of(cameras: &[&Camera]) -> Norm {
    let means: Vec<Vec<f32>> = cameras
        .iter()
        .map(|camera| pooled_norm(&[camera]).mean)
        .collect();
    let mean_of_means = centre(&mut stack(&means));
    Norm {
        mean: mean_of_means.to_vec(),
        ..pooled_norm(cameras)
    }
}

/// Of each person's first photo.
fn pooled_norm(cameras: &[&Camera]) -> Norm {
    let people = cameras.iter().copied().flatten();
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

fn calibrated<Extractor>(
    extractor: Extractor,
    prior: EncodingPrior,
    cameras: &[Camera],
    encodings: &[Encoding],
) -> ModelFile<Extractor> {
    let prior = Arc::new(prior);
    let with_range = |&encoding| (encoding, impostor_range(&prior, cameras, encoding));
    let calibration_prior = CalibrationPrior(encodings.par_iter().map(with_range).collect());
    let encoding_prior = Arc::into_inner(prior).expect("the encoders are gone");
    ModelFile {
        extractor,
        encoding_prior,
        calibration_prior,
    }
}

/// Each camera in turn plays the one that the norm has never seen, and then the one that it was
/// frozen from.
fn impostor_range(
    prior: &Arc<EncodingPrior>,
    cameras: &[Camera],
    encoding: Encoding,
) -> ImpostorRange {
    let impostors = |camera: &Camera, in_norm: &[&Camera]| {
        let encoder = Encoder {
            encoding,
            norm: norm_of(in_norm),
            prior: Some(prior.clone()),
        };
        let sample: Vec<BString> = camera
            .iter()
            .map(|person| encoder.encode(&person[0]))
            .collect();
        Impostors::measure(&sample, camera.len())
    };
    let when_unseen = |(place, camera)| {
        let mut others = Vec::from_iter(cameras);
        if others.len() > 1 {
            others.remove(place);
        }
        impostors(camera, &others)
    };
    let threshold = |impostors: &Impostors| impostors.within(DEFAULT_FALSE_ACCEPT_RATE);
    let by_threshold = |a: &Impostors, b: &Impostors| threshold(a).total_cmp(&threshold(b));
    let unseen = cameras.iter().enumerate().map(when_unseen);
    let strictest = unseen.min_by(by_threshold).expect("there is a camera");
    let known = cameras.iter().map(|camera| impostors(camera, &[camera]));
    ImpostorRange {
        strictest: Impostors {
            spread: strictest.spread * UNSEEN_CAMERA_MARGIN,
            ..strictest
        },
        loosest: known.max_by(by_threshold).expect("there is a camera"),
    }
}
