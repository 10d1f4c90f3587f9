//! The three relevance criteria, and recognition with the 24 landmarks that each prefers.

use ndarray::Axis;
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::distances::{Distances, cosine, hamming, information_of_bits};
use super::pictures::relevance_on_mean_face;
use super::protocol::Protocol;
use super::representations::{bits_by_graph, bits_by_landmark, masked, unit_jets};
use super::study::Study;
use crate::dfm::bstring::{BITS, BString};
use crate::dfm::encoding::JET_LENGTH;
use crate::eval::metrics::Tally;
use crate::eval::people::People;
use crate::eval::plot::{Plot, Series};
use crate::eval::relevance::{anova, best_landmarks, by_landmark, channel_capacity};
use crate::eval::report::{Figure, Section};
use crate::eval::table::{Table, percent};
use crate::vision::gabor::bunch::LANDMARKS;
use crate::vision::gabor::jet::{DIRECTIONS, FREQUENCIES};

struct RelevanceCriterion {
    name: &'static str,
    json_key: &'static str,
    /// Each landmark's relevance, on the protocol's people.
    relevance: fn(&LandmarkSelection, &Protocol) -> Vec<f64>,
}

const CRITERIA: [RelevanceCriterion; 3] = [
    RelevanceCriterion {
        name: "ANOVA",
        json_key: "anova",
        relevance: relevance_by_anova,
    },
    RelevanceCriterion {
        name: "leaving out",
        json_key: "error_without_landmark",
        relevance: relevance_by_leaving_out,
    },
    RelevanceCriterion {
        name: "channel capacity",
        json_key: "channel_capacity",
        relevance: relevance_by_channel_capacity,
    },
];

/// The methods that are tried on the chosen landmarks.
const TRIED_METHODS: [&str; 5] = ["cos-am", "cos-zn", "dfm-bz-k", "dfm-bz", "mi-bz"];

struct LandmarkSelection<'a> {
    study: &'a Study<'a>,
    /// Each photo's b-string of z-scores, by model graph.
    strings: Vec<BString>,
}

pub fn report(study: &Study, json: &mut Map<String, Value>) -> Vec<Section> {
    let selection = LandmarkSelection {
        study,
        strings: bits_by_graph(&study.z_scores),
    };
    let table = selection.best_landmarks_table(json);

    let protocol = &study.protocol;
    let mut relevance_json = Map::new();
    let mut figures = Vec::new();
    for criterion in CRITERIA {
        let relevance = (criterion.relevance)(&selection, protocol);
        relevance_json.insert(criterion.json_key.into(), json!(relevance));
        figures.push(Figure {
            caption: criterion.name.into(),
            image: relevance_on_mean_face(study, &relevance),
        });
    }
    let by_orientation = selection.rank1_without_each(protocol, DIRECTIONS, orientation_of);
    let by_frequency = selection.rank1_without_each(protocol, FREQUENCIES, frequency_of);
    relevance_json.insert("rank1_without_orientation".into(), json!(by_orientation));
    relevance_json.insert("rank1_without_frequency".into(), json!(by_frequency));
    json.insert("relevance".into(), relevance_json.into());

    vec![
        Section::Table(table),
        Section::Figures {
            title: "Relevance: the larger the circle the more, and the best 24 in green".into(),
            figures,
        },
        leaving_out_plot(
            "Leaving out one orientation",
            "orientation, in eighths of a half turn from vertical stripes",
            by_orientation,
        ),
        leaving_out_plot(
            "Leaving out one frequency",
            "frequency, from the highest",
            by_frequency,
        ),
    ]
}

impl LandmarkSelection<'_> {
    /// Also puts its figures in `json`.
    fn best_landmarks_table(&self, json: &mut Map<String, Value>) -> Table {
        let halves = halves(&self.study.protocol.people);
        let all: Vec<usize> = (0..LANDMARKS).collect();
        let mut choices = vec![("all 48".to_owned(), [all.clone(), all])];
        for criterion in CRITERIA {
            let best_on = |half| best_landmarks(&(criterion.relevance)(self, half));
            let name = format!("24 by {}", criterion.name);
            choices.push((name, halves.each_ref().map(best_on)));
        }

        let mut by_choice = Map::new();
        let mut rows = Vec::new();
        for (name, chosen) in choices {
            let rank1s = self.cross_validated_rank1s(&halves, &chosen);
            let by_method = TRIED_METHODS.into_iter().zip(rank1s).collect();
            by_choice.insert(name.clone(), by_method);
            let mut row = vec![name];
            row.extend(rank1s.map(percent));
            rows.push(row);
        }
        json.insert("best_landmarks".into(), by_choice.into());

        let title = "Rank-1 among half of the people, with landmarks chosen on the other half";
        let mut heading = vec!["Landmarks"];
        heading.extend(TRIED_METHODS);
        Table::new(title, &heading, rows)
    }

    /// Of each tried method, with each half tested on the landmarks that were chosen on the other.
    fn cross_validated_rank1s(&self, halves: &[Protocol; 2], chosen: &[Vec<usize>; 2]) -> [f64; 5] {
        let test = |half: &Protocol, landmarks: &[usize]| {
            let by_method = self.distances_on(landmarks);
            by_method.map(|distances| half.rank1(&distances))
        };
        let tallies = [test(&halves[0], &chosen[1]), test(&halves[1], &chosen[0])];
        std::array::from_fn(|method| {
            let pooled: Tally = tallies.iter().map(|half| half[method]).sum();
            pooled.rate()
        })
    }

    /// By each of `TRIED_METHODS`, from only these landmarks.
    fn distances_on(&self, landmarks: &[usize]) -> [Distances; 5] {
        let is_kept = |feature: usize| landmarks.contains(&landmark_of(feature));
        let kept: Vec<usize> = (0..BITS).filter(|&feature| is_kept(feature)).collect();
        let amplitudes = self.study.amplitudes.select(Axis(1), &kept);
        let z_scores = self.study.z_scores.select(Axis(1), &kept);
        // Cut down after the competition, as Kite did, which leaves them unequally full.
        let strings = masked(&self.strings, is_kept);
        [
            cosine(&amplitudes),
            cosine(&unit_jets(&z_scores)),
            hamming(&bits_by_landmark(&z_scores)),
            hamming(&strings),
            information_of_bits(&strings, landmarks.len() * JET_LENGTH),
        ]
    }

    /// For each group of features, the rank-1 without it.
    fn rank1_without_each(
        &self,
        protocol: &Protocol,
        groups: usize,
        group_of: fn(usize) -> usize,
    ) -> Vec<f64> {
        (0..groups)
            .into_par_iter()
            .map(|group| {
                let strings = masked(&self.strings, |feature| group_of(feature) != group);
                protocol.rank1(&hamming(&strings)).rate()
            })
            .collect()
    }
}

fn relevance_by_anova(selection: &LandmarkSelection, protocol: &Protocol) -> Vec<f64> {
    let z_scores_of = |photos: &Vec<usize>| selection.study.z_scores.select(Axis(0), photos);
    let by_person: Vec<_> = protocol.people.0.iter().map(z_scores_of).collect();
    by_landmark(&anova(&by_person))
}

/// The error rate without each landmark.
fn relevance_by_leaving_out(selection: &LandmarkSelection, protocol: &Protocol) -> Vec<f64> {
    let rank1s = selection.rank1_without_each(protocol, LANDMARKS, landmark_of);
    rank1s.iter().map(|rank1| 1.0 - rank1).collect()
}

fn relevance_by_channel_capacity(selection: &LandmarkSelection, protocol: &Protocol) -> Vec<f64> {
    let strings = &selection.strings;
    let strings_of = |photos: &Vec<usize>| photos.iter().map(|&photo| strings[photo]).collect();
    let by_person: Vec<Vec<BString>> = protocol.people.0.iter().map(strings_of).collect();
    by_landmark(&channel_capacity(&by_person))
}

/// The people at even places, and those at odd places.
fn halves(people: &People) -> [Protocol; 2] {
    [0, 1].map(|first| {
        let half = people.0.iter().skip(first).step_by(2).cloned();
        Protocol::new(People(half.collect()))
    })
}

fn landmark_of(feature: usize) -> usize {
    feature / JET_LENGTH
}

fn frequency_of(feature: usize) -> usize {
    feature % JET_LENGTH / DIRECTIONS
}

fn orientation_of(feature: usize) -> usize {
    feature % DIRECTIONS
}

fn leaving_out_plot(title: &str, x_label: &'static str, rank1s: Vec<f64>) -> Section {
    let series = Series {
        name: "dfm-bz".into(),
        points: (0..).map(f64::from).zip(rank1s).collect(),
    };
    Section::Plot(Plot::rank1(title, x_label, vec![series]))
}
