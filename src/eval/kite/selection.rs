//! The three relevance criteria, and recognition with the 24 landmarks that each prefers.

use ndarray::{Array2, Axis};
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::distances::{Distances, cosine, hamming, information_of_bits, masked, unit, winners};
use super::{Protocol, Study, pictures};
use crate::dfm::bstring::{BITS, BString};
use crate::dfm::encoding::JET_LENGTH;
use crate::eval::People;
use crate::eval::metrics::Tally;
use crate::eval::relevance::{anova, best_landmarks, by_landmark, channel_capacity};
use crate::eval::report::{Plot, Section};
use crate::eval::table::{Table, percent};
use crate::vision::gabor::bunch::LANDMARKS;
use crate::vision::gabor::jet::{DIRECTIONS, FREQUENCIES};

const CRITERIA: [&str; 3] = ["ANOVA", "leaving out", "channel capacity"];
const MEASURES: [&str; 5] = ["cos-am", "cos-zn", "dfm-bz-k", "dfm-bz", "mi-bz"];

/// For each group of features, the rank-1 without it.
fn without_each(
    protocol: &Protocol,
    strings: &[BString],
    groups: usize,
    group_of: fn(usize) -> usize,
) -> Vec<f64> {
    (0..groups)
        .into_par_iter()
        .map(|group| {
            protocol
                .rank1(&hamming(&masked(strings, |feature| {
                    group_of(feature) != group
                })))
                .rate()
        })
        .collect()
}

/// Each landmark's relevance by each criterion, on the protocol's people.
fn relevances(study: &Study, protocol: &Protocol, strings: &[BString]) -> [Vec<f64>; 3] {
    let people = &protocol.people.0;
    [
        by_landmark(&anova(&Vec::from_iter(
            people
                .iter()
                .map(|photos| study.z_scores.select(Axis(0), photos)),
        ))),
        without_each(protocol, strings, LANDMARKS, |feature| feature / JET_LENGTH)
            .iter()
            .map(|rank1| 1.0 - rank1)
            .collect(),
        by_landmark(&channel_capacity(&Vec::from_iter(people.iter().map(
            |photos| Vec::from_iter(photos.iter().map(|&photo| strings[photo])),
        )))),
    ]
}

/// B-strings by model graph are cut down after the competition, as Kite did, which leaves them unequally full.
fn measures(study: &Study, strings: &[BString], landmarks: &[usize]) -> [Distances; 5] {
    let keep = |feature: usize| landmarks.contains(&(feature / JET_LENGTH));
    let kept = |values: &Array2<f32>| {
        values.select(
            Axis(1),
            &Vec::from_iter((0..BITS).filter(|&feature| keep(feature))),
        )
    };
    let cut = masked(strings, keep);
    [
        cosine(&kept(&study.amplitudes)),
        cosine(&unit(&kept(&study.z_scores), JET_LENGTH)),
        hamming(&winners(&kept(&study.z_scores), JET_LENGTH, JET_LENGTH / 2)),
        hamming(&cut),
        information_of_bits(&cut, landmarks.len() * JET_LENGTH),
    ]
}

pub fn relevance(study: &Study, json: &mut Map<String, Value>) -> Vec<Section> {
    let strings = winners(&study.z_scores, BITS, BITS / 2);
    let halves = [0, 1].map(|half| {
        Protocol::new(People(
            study
                .protocol
                .people
                .0
                .iter()
                .skip(half)
                .step_by(2)
                .cloned()
                .collect(),
        ))
    });
    let chosen = halves
        .each_ref()
        .map(|half| relevances(study, half, &strings).map(|relevance| best_landmarks(&relevance)));
    let rank1s = |landmarks: [&[usize]; 2]| {
        let tallies = [0, 1].map(|half| {
            measures(study, &strings, landmarks[1 - half])
                .map(|distances| halves[half].rank1(&distances))
        });
        Vec::from_iter((0..MEASURES.len()).map(|measure| {
            tallies
                .iter()
                .map(|half| half[measure])
                .sum::<Tally>()
                .rate()
        }))
    };
    let all: Vec<usize> = (0..LANDMARKS).collect();
    let best = CRITERIA.iter().enumerate().map(|(criterion, name)| {
        (
            format!("24 by {name}"),
            rank1s([0, 1].map(|half| &chosen[half][criterion][..])),
        )
    });
    let results: Vec<(String, Vec<f64>)> = [("all 48".to_owned(), rank1s([&all; 2]))]
        .into_iter()
        .chain(best)
        .collect();

    let overall = relevances(study, &study.protocol, &strings);
    let directions = without_each(&study.protocol, &strings, DIRECTIONS, |feature| {
        feature % DIRECTIONS
    });
    let frequencies = without_each(&study.protocol, &strings, FREQUENCIES, |feature| {
        feature % JET_LENGTH / DIRECTIONS
    });
    let by_measure =
        |rank1s: &[f64]| Value::from_iter(MEASURES.into_iter().zip(rank1s.iter().copied()));
    json.insert(
        "best_landmarks".into(),
        results
            .iter()
            .map(|(name, rank1s)| (name, by_measure(rank1s)))
            .collect(),
    );
    json.insert(
        "relevance".into(),
        json!({"anova": overall[0], "error_without_landmark": overall[1], "channel_capacity": overall[2],
               "rank1_without_orientation": directions, "rank1_without_frequency": frequencies}),
    );

    let rows = results.into_iter().map(|(name, rank1s)| {
        [name]
            .into_iter()
            .chain(rank1s.into_iter().map(percent))
            .collect()
    });
    let title = "Rank-1 among half of the people, with landmarks chosen on the other half";
    let drawn = CRITERIA.iter().zip(&overall).map(|(name, relevance)| {
        (
            name.to_string(),
            pictures::relevance_on_mean_face(study, relevance),
        )
    });
    let plot = |title: &str, x, rank1s: Vec<f64>| {
        Section::Plot(Plot {
            title: title.into(),
            axes: [x, "rank-1"],
            series: vec![("dfm-bz".into(), (0..).map(f64::from).zip(rank1s).collect())],
        })
    };
    vec![
        Section::Table(Table::new(
            title,
            &[&["Landmarks"][..], &MEASURES].concat(),
            rows,
        )),
        Section::Pictures(
            "Relevance: the larger the circle the more, and the best 24 in green".into(),
            drawn.collect(),
        ),
        plot(
            "Leaving out one orientation",
            "orientation, in eighths of a half turn from vertical stripes",
            directions,
        ),
        plot(
            "Leaving out one frequency",
            "frequency, from the highest",
            frequencies,
        ),
    ]
}
