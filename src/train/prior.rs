//! Learns what a model knows before a collection has faces: the norm, the whitening, the relevant
//! landmarks, and how close strangers can come.

use std::sync::Arc;

use ndarray::{Array1, Array2, Axis, s};
use rayon::prelude::*;

use crate::algebra::{centre, discriminants, regularised, scatter, stack};
use crate::dfm::bstring::BString;
use crate::dfm::calibration::{ImpostorRange, Impostors};
use crate::dfm::encoding::{Competition, Encoder, Encoding, JET_LENGTH, Prior, Values};
use crate::dfm::features::Features;
use crate::dfm::norm::Norm;
use crate::dfm::statistics::Statistics;
use crate::eval::relevance::{best_landmarks, by_landmark, channel_capacity};
use crate::linear::Linear;
use crate::vision::gabor::bunch::MIRRORED;
use crate::vision::gabor::jet::DIRECTIONS;

/// More directions than this add more noise to 1,920 bits than they add information.
const DIRECTIONS_KEPT: usize = 512;
/// The next camera may be worse than the worst of the few in training.
const UNSEEN_CAMERA_MARGIN: f64 = 1.05;

/// One person's photos.
pub type Person = Vec<Features>;
/// The people in one folder, which stands for one kind of camera.
pub type Camera = Vec<Person>;

/// For model graphs. Each of the `variations` is one photo's features, and those of a varied copy.
pub fn for_graphs(cameras: &[Camera], variations: &[[Features; 2]]) -> Prior {
    let norm = norm_of(cameras.iter());
    let people: Vec<&Person> = cameras.iter().flatten().collect();
    let z_scores = Encoder {
        encoding: Encoding::new(Values::ZScores, Competition::ByModelGraph, 48),
        norm: norm.clone(),
        prior: None,
    };
    let bits: Vec<Vec<BString>> = people
        .iter()
        .map(|person| person.iter().map(|face| z_scores.encode(face)).collect())
        .collect();
    let prior = Prior {
        whitening: Some(whitening(&norm, &people, variations)),
        relevant_landmarks: best_landmarks(&by_landmark(&channel_capacity(&bits))),
        norm,
        conditions: Vec::new(),
    };
    let mut encodings = vec![Encoding::default()];
    for values in [Values::ZScores, Values::Deviations] {
        for competition in [Competition::ByModelGraph, Competition::ByLandmark] {
            encodings
                .extend([48, 24].map(|landmarks| Encoding::new(values, competition, landmarks)));
        }
    }
    with_conditions(prior, cameras, &encodings)
}

pub fn for_embeddings(cameras: &[Camera]) -> Prior {
    let prior = Prior {
        norm: norm_of(cameras.iter()),
        whitening: None,
        relevant_landmarks: Vec::new(),
        conditions: Vec::new(),
    };
    with_conditions(prior, cameras, &[Encoding::default()])
}

/// Every camera counts the same towards the mean, however many photos it took.
fn norm_of<'a>(cameras: impl Iterator<Item = &'a Camera> + Clone) -> Norm {
    let norm = |people: &mut dyn Iterator<Item = &Person>| {
        Norm::of(&Statistics::of(people.map(|person| &person[0])))
    };
    let means: Vec<Vec<f32>> = cameras
        .clone()
        .map(|camera| norm(&mut camera.iter()).mean)
        .collect();
    Norm {
        mean: centre(&mut stack(&means)).to_vec(),
        ..norm(&mut cameras.flatten())
    }
}

/// The directions in which people differ most, for how much photos of one person differ.
fn whitening(norm: &Norm, people: &[&Person], variations: &[[Features; 2]]) -> Linear {
    let z_scores = |faces: &[Features]| {
        stack(&Vec::from_iter(
            faces.iter().map(|face| norm.z_scores(face)),
        ))
    };
    let (mut all, mut within) = (Vec::new(), Vec::new());
    for person in people {
        let mut faces = z_scores(person);
        all.extend(faces.rows().into_iter().map(|row| row.to_vec()));
        if person.len() > 1 {
            centre(&mut faces);
            faces *= (person.len() as f32 / (person.len() - 1) as f32).sqrt();
            within.extend(faces.rows().into_iter().map(|row| row.to_vec()));
        }
    }
    let change = |pair: &[Features; 2]| {
        z_scores(pair)
            .map_axis(Axis(0), |both| both[1] - both[0])
            .to_vec()
    };
    let mut noise = scatter(&stack(&Vec::from_iter(variations.iter().map(change)))) * 0.7;
    if !within.is_empty() {
        noise += &scatter(&stack(&within));
    }
    let mut all = stack(&all);
    centre(&mut all);
    let (_, directions) = discriminants(
        &with_mirror(&scatter(&all)),
        &regularised(with_mirror(&noise), 0.35),
    );
    let (from, to) = (
        Array1::zeros(norm.mean.len()),
        Array1::zeros(DIRECTIONS_KEPT),
    );
    Linear::through(
        &directions.slice(s![..DIRECTIONS_KEPT, ..]).to_owned(),
        &from,
        &to,
    )
}

/// The covariance as if every photo had also been seen in a mirror.
fn with_mirror(covariance: &Array2<f32>) -> Array2<f32> {
    let mirrored = |feature: usize| {
        let (landmark, kernel) = (feature / JET_LENGTH, feature % JET_LENGTH);
        MIRRORED[landmark] * JET_LENGTH
            + kernel / DIRECTIONS * DIRECTIONS
            + (DIRECTIONS - kernel % DIRECTIONS) % DIRECTIONS
    };
    Array2::from_shape_fn(covariance.dim(), |(i, j)| {
        covariance[(i, j)].midpoint(covariance[(mirrored(i), mirrored(j))])
    })
}

/// Each camera in turn plays the one that the norm has never seen, and then the one that it was frozen from.
fn with_conditions(prior: Prior, cameras: &[Camera], encodings: &[Encoding]) -> Prior {
    let prior = Arc::new(prior);
    let strangers = |camera: &Camera, encoding, norm| {
        let encoder = Encoder {
            encoding,
            norm,
            prior: Some(prior.clone()),
        };
        Impostors::measure(
            &Vec::from_iter(camera.iter().map(|person| encoder.encode(&person[0]))),
            camera.len(),
        )
    };
    let by_strictness = |a: &Impostors, b: &Impostors| a.within(1e-3).total_cmp(&b.within(1e-3));
    let conditions = |&encoding: &Encoding| {
        let others = |camera: usize| {
            cameras
                .iter()
                .enumerate()
                .filter(move |&(other, _)| other != camera || cameras.len() == 1)
        };
        let unseen = cameras.iter().enumerate().map(|(i, camera)| {
            strangers(camera, encoding, norm_of(others(i).map(|(_, other)| other)))
        });
        let known = cameras
            .iter()
            .map(|camera| strangers(camera, encoding, norm_of(std::iter::once(camera))));
        let (strictest, loosest) = unseen
            .min_by(by_strictness)
            .zip(known.max_by(by_strictness))
            .expect("there is a camera");
        let conditions = ImpostorRange {
            strictest: Impostors {
                spread: strictest.spread * UNSEEN_CAMERA_MARGIN,
                ..strictest
            },
            loosest,
        };
        tracing::debug!(?encoding, ?conditions);
        (encoding, conditions)
    };
    let conditions = encodings.par_iter().map(conditions).collect();
    Prior {
        conditions,
        ..Arc::into_inner(prior).expect("the encoders are gone")
    }
}
