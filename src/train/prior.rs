//! Learns what a model knows before a collection has faces: the norm, the whitening and the
//! relevant landmarks.

use super::projection::{TaughtFace, projection};
use crate::algebra::{centre, stack};
use crate::dfm::bstring::BString;
use crate::dfm::encoder::{Encoder, EncodingPrior};
use crate::dfm::encoding::{ALL_LANDMARKS, Competition, Encoding, Values};
use crate::dfm::features::Features;
use crate::dfm::norm::Norm;
use crate::dfm::statistics::Statistics;
use crate::eval::relevance::{best_landmarks, by_landmark, channel_capacity};
use crate::model::FeaturesAndBits;
use crate::vision::gabor::Gabor;

/// One person's photos.
pub type Person = Vec<Features>;
/// The people in one folder, which stands for one kind of camera.
pub type Camera = Vec<Person>;

/// Each of the `variations` is one photo's features, and those of a varied copy.
pub fn for_graphs(
    gabor: Gabor,
    cameras: &[Camera],
    variations: &[[Features; 2]],
    taught: &[TaughtFace],
) -> FeaturesAndBits<Gabor> {
    let norm = norm_of(cameras);
    let people: Vec<&Person> = cameras.iter().flatten().collect();
    let prior = EncodingPrior {
        whitening: Some(projection(&norm, &people, variations, taught)),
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
