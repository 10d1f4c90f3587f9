//! What `likeness eval` measures by default: how a collection of these people would do.

use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Serialize;

use super::metrics::{Separation, Tally, rank1, rpi};
use super::people::People;
use super::random::rng;
use super::table::{Table, decimal, percent};
use crate::dfm::bstring::BString;
use crate::dfm::calibration::{Evidence, SAMPLE_SIZE};
use crate::dfm::encoder::Encoder;
use crate::dfm::encoding::Encoding;
use crate::dfm::features::{FULL_SCALE, Features};
use crate::dfm::lifecycle::{FaceCount, Lifecycle};
use crate::dfm::statistics::Statistics;
use crate::model::Model;

/// Draws are repeated until about this many photos have been probes, within [`MOST_DRAWS`].
const PROBES_WANTED: usize = 40_000;
const MOST_DRAWS: usize = 100;
/// False accepts are rare, so counting them takes this many times as many draws as rank-1 does.
const DECISION_DRAWS_FACTOR: usize = 4;
/// A collection that keeps its first norm gives few trials, and its draws cost little.
const SMALL_COLLECTION_DRAWS_FACTOR: usize = 20;
const SMALL_COLLECTION_SIZES: [usize; 3] = [1, 5, 20];
/// The largest collection leaves out one person in this many, to play the impostors.
const PEOPLE_PER_IMPOSTOR: usize = 5;
const REPORTED_FALSE_ACCEPT_RATES: [f64; 3] = [1e-2, 1e-3, 1e-4];

pub struct Trial<'a> {
    pub model: &'a Model,
    pub encoding: Encoding,
    pub false_accept_rate: f64,
    pub people: &'a People,
    pub faces: &'a [Features],
}

/// Rates are 0 to 1, and null where there was nothing to measure.
#[derive(Serialize)]
pub struct TrialResults {
    pub rank1: f64,
    /// Of plain cosine on the same features, which for `gabor` is EBGM.
    pub rank1_cosine: f64,
    pub errors_removed: f64,
    pub eer: f64,
    pub auc: f64,
    pub true_accepts: Vec<TrueAccepts>,
    pub decisions: Vec<Decisions>,
}

#[derive(Serialize)]
pub struct TrueAccepts {
    false_accept_rate: f64,
    true_accept_rate: f64,
}

/// At the service's own thresholds, in collections of one size, pooled over draws.
#[derive(Default, Serialize)]
pub struct Decisions {
    pub subjects: usize,
    pub verify_strangers_accepted: Tally,
    pub identify_strangers_accepted: Tally,
    pub verify_right_person_accepted: Tally,
    pub identify_right_person_accepted: Tally,
}

/// Features have one length, so this orders pairs as the cosine does.
pub fn cosine_distance(a: &Features, b: &Features) -> f32 {
    // Shifted, so that the sum over 48 unit jets fits.
    let products =
        a.0.iter()
            .zip(&b.0)
            .map(|(&a, &b)| (i32::from(a) * i32::from(b)) >> 8);
    -(products.sum::<i32>() as f32) / FULL_SCALE
}

/// How many of these subjects the service has in its norm, once they are enrolled one by one.
fn subjects_in_norm(subjects: usize) -> usize {
    let mut lifecycle = Lifecycle::default();
    let mut in_norm = 0;
    for _ in 0..subjects {
        lifecycle.add_subjects(1);
        lifecycle.add_faces(FaceCount {
            all: 1,
            without_features: 0,
        });
        if lifecycle.is_renorm_due(in_norm) {
            in_norm = lifecycle.freeze(lifecycle.faces);
        }
    }
    in_norm
}

impl Trial<'_> {
    pub fn run(&self) -> TrialResults {
        let draws = (PROBES_WANTED / self.faces.len()).clamp(1, MOST_DRAWS);
        let rank1 = self.pooled(draws, |enrolled| self.rank1_by_bits(enrolled));
        let rank1_cosine = self.pooled(draws, |enrolled| self.rank1_by_cosine(enrolled));
        let bits = self.bits_in_full_collection();
        let separation =
            Separation::of_all_pairs(self.people, |a, b| bits[a].differing(&bits[b]) as f32);
        let decisions = |size| self.decisions(size, DECISION_DRAWS_FACTOR * draws);
        TrialResults {
            rank1,
            rank1_cosine,
            errors_removed: rpi(rank1, rank1_cosine),
            eer: separation.eer(),
            auc: separation.auc(),
            true_accepts: measurable_true_accepts(&separation),
            decisions: self.collection_sizes().map(decisions).collect(),
        }
    }

    /// The rate over draws of one enrolled photo per person.
    fn pooled(&self, draws: usize, tally: impl Fn(&[usize]) -> Tally + Sync) -> f64 {
        let of_draw = |draw| tally(&self.people.draw(&mut rng(draw)));
        (0..draws)
            .into_par_iter()
            .map(of_draw)
            .sum::<Tally>()
            .rate()
    }

    fn rank1_by_bits(&self, enrolled: &[usize]) -> Tally {
        let bits = self.bits_after(enrolled);
        rank1(self.people, enrolled, |a, b| {
            bits[a].differing(&bits[b]) as f32
        })
    }

    fn rank1_by_cosine(&self, enrolled: &[usize]) -> Tally {
        rank1(self.people, enrolled, |a, b| {
            cosine_distance(&self.faces[a], &self.faces[b])
        })
    }

    fn collection_sizes(&self) -> impl Iterator<Item = usize> {
        let people = self.people.0.len();
        let largest = people - people.div_ceil(PEOPLE_PER_IMPOSTOR);
        SMALL_COLLECTION_SIZES
            .into_iter()
            .filter(move |&size| size < largest)
            .chain([largest])
    }

    /// Every face's b-string once each person's first photo is enrolled.
    pub fn bits_in_full_collection(&self) -> Vec<BString> {
        self.bits_after(&Vec::from_iter(
            self.people.0.iter().map(|photos| photos[0]),
        ))
    }

    /// Every face's b-string once these photos, each of a new subject, are enrolled in turn.
    fn bits_after(&self, enrolled: &[usize]) -> Vec<BString> {
        let encoder = self.encoder_after(enrolled);
        self.faces
            .par_iter()
            .map(|face| encoder.encode(face))
            .collect()
    }

    fn encoder_after(&self, enrolled: &[usize]) -> Encoder {
        let in_norm = &enrolled[..subjects_in_norm(enrolled.len())];
        let statistics = Statistics::of(in_norm.iter().map(|&photo| &self.faces[photo]));
        self.model
            .encoder(self.encoding, self.model.freeze(&statistics, in_norm.len()))
    }

    fn decisions(&self, subjects: usize, draws: usize) -> Decisions {
        let keeps_first_norm = subjects_in_norm(subjects) == 0;
        let draws = if keeps_first_norm {
            SMALL_COLLECTION_DRAWS_FACTOR * draws
        } else {
            draws
        };
        let under_first_norm = self.bits_after(&[]);
        let mut decisions = Decisions {
            subjects,
            ..Decisions::default()
        };
        for draw in 0..draws {
            let rng = &mut rng(draw);
            let mut people = self.people.clone();
            people.0.shuffle(rng);
            let enrolled = &people.draw(rng)[..subjects];
            let bits = if keeps_first_norm {
                &under_first_norm
            } else {
                &self.bits_after(enrolled)
            };
            self.count_decisions(&mut decisions, &people, enrolled, bits);
        }
        decisions
    }

    /// The first people are enrolled, each with one photo. All other photos are probes.
    fn count_decisions(
        &self,
        decisions: &mut Decisions,
        people: &People,
        enrolled: &[usize],
        bits: &[BString],
    ) {
        let gallery: Vec<BString> = enrolled.iter().map(|&photo| bits[photo]).collect();
        let subjects = gallery.len();
        let evidence = Evidence {
            sample: &gallery[..subjects.min(SAMPLE_SIZE)],
            subjects,
            subjects_in_norm: subjects_in_norm(subjects),
        };
        let calibration = self.model.calibrate(self.encoding, evidence);
        let accepts_within = |comparisons| {
            let threshold =
                calibration.map(|own| own.threshold(self.false_accept_rate, comparisons));
            move |differing: u32| threshold.is_some_and(|threshold| differing <= threshold)
        };
        let verifies = accepts_within(1);
        let identifies = accepts_within(subjects);

        for (photo, person) in people.photos() {
            if enrolled.get(person) == Some(&photo) {
                continue;
            }
            let distances: Vec<u32> = gallery
                .iter()
                .map(|face| face.differing(&bits[photo]))
                .collect();
            let least = distances.iter().copied().min().unwrap_or(u32::MAX);
            if let Some(&genuine) = distances.get(person) {
                decisions
                    .verify_right_person_accepted
                    .add(verifies(genuine));
                decisions
                    .identify_right_person_accepted
                    .add(genuine == least && identifies(least));
                continue;
            }
            for &impostor in &distances {
                decisions.verify_strangers_accepted.add(verifies(impostor));
            }
            decisions.identify_strangers_accepted.add(identifies(least));
        }
    }
}

/// At each rate at which at least one impostor pair would be accepted.
fn measurable_true_accepts(separation: &Separation) -> Vec<TrueAccepts> {
    let impostor_pairs = separation.impostor.len() as f64;
    let rates = REPORTED_FALSE_ACCEPT_RATES
        .into_iter()
        .filter(|rate| rate * impostor_pairs >= 1.0);
    let at = |false_accept_rate| TrueAccepts {
        false_accept_rate,
        true_accept_rate: separation.true_accept_rate(false_accept_rate),
    };
    rates.map(at).collect()
}

impl TrialResults {
    pub fn tables(&self, false_accept_rate: f64) -> [Table; 2] {
        [
            self.measures_table(),
            self.decisions_table(false_accept_rate),
        ]
    }

    fn measures_table(&self) -> Table {
        let mut rows = vec![
            vec!["Rank-1".into(), percent(self.rank1)],
            vec![
                "Rank-1 by cosine on the same features".into(),
                percent(self.rank1_cosine),
            ],
            vec![
                "Share of cosine's errors removed".into(),
                percent(self.errors_removed),
            ],
            vec!["EER".into(), percent(self.eer)],
            vec!["AUC".into(), decimal(self.auc)],
        ];
        for at in &self.true_accepts {
            let name = format!("True accepts at {} false accepts", at.false_accept_rate);
            rows.push(vec![name, percent(at.true_accept_rate)]);
        }
        Table::new("With one enrolled photo per person", &["", ""], rows)
    }

    fn decisions_table(&self, false_accept_rate: f64) -> Table {
        let title = format!(
            "Accepted at the service's thresholds for a false accept rate of {false_accept_rate}"
        );
        let heading = [
            "Subjects",
            "Right, verify",
            "Right, identify",
            "Strangers, verify",
            "Strangers, identify",
        ];
        let row = |decisions: &Decisions| {
            vec![
                decisions.subjects.to_string(),
                percent(decisions.verify_right_person_accepted.rate()),
                percent(decisions.identify_right_person_accepted.rate()),
                counted(decisions.verify_strangers_accepted),
                counted(decisions.identify_strangers_accepted),
            ]
        };
        Table::new(title, &heading, self.decisions.iter().map(row))
    }
}

fn counted(tally: Tally) -> String {
    format!(
        "{} of {} ({:.3}%)",
        tally.count,
        tally.of,
        tally.rate() * 100.0
    )
}
