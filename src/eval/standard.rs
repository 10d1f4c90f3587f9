//! What `likeness eval` measures by default: how a collection of these people would do.

use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Serialize;

use super::decisions::Decisions;
use super::metrics::{Separation, Tally, rank1, rpi};
use super::people::People;
use super::random::rng;
use super::simulation::{Sighting, Simulator, subjects_in_norm};
use super::table::{Table, decimal, percent};
use crate::dfm::bstring::BString;
use crate::dfm::features::{FULL_SCALE, Features};

/// Draws are repeated until about this many photos have been probes, within [`MOST_DRAWS`].
const PROBES_WANTED: usize = 40_000;
const MOST_DRAWS: usize = 100;
/// False accepts are rare, so counting them takes at least this many draws.
const LEAST_DECISION_DRAWS: usize = 8;
/// A collection that keeps its first norm gives few trials, and its draws cost little.
const SMALL_COLLECTION_DRAWS_FACTOR: usize = 4;
const SMALL_COLLECTION_SIZES: [usize; 3] = [1, 5, 20];
/// The largest collection leaves out one person in this many, to play the impostors.
const PEOPLE_PER_IMPOSTOR: usize = 5;
const REPORTED_FALSE_ACCEPT_RATES: [f64; 3] = [1e-2, 1e-3, 1e-4];

pub struct Trial<'a> {
    pub simulator: &'a Simulator<'a>,
    pub people: &'a People,
    pub faces: &'a [Sighting],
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

/// Features have one length, so this orders pairs as the cosine does.
pub fn cosine_distance(a: &Features, b: &Features) -> f32 {
    // Shifted, so that the sum over 48 unit jets fits.
    let products =
        a.0.iter()
            .zip(&b.0)
            .map(|(&a, &b)| (i32::from(a) * i32::from(b)) >> 8);
    -(products.sum::<i32>() as f32) / FULL_SCALE
}

impl Trial<'_> {
    pub fn run(&self) -> TrialResults {
        let draws = (PROBES_WANTED / self.faces.len()).clamp(1, MOST_DRAWS);
        let rank1 = self.pooled(draws, |enrolled| self.rank1_by_bits(enrolled));
        let rank1_cosine = self.pooled(draws, |enrolled| self.rank1_by_cosine(enrolled));
        let bits = self.bits_in_full_collection();
        let separation =
            Separation::of_all_pairs(self.people, |a, b| bits[a].differing(&bits[b]) as f32);
        let decisions = |size| self.decisions(size, draws.max(LEAST_DECISION_DRAWS));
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
            cosine_distance(self.faces[a].features(), self.faces[b].features())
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
        let enrolled = Vec::from_iter(enrolled.iter().map(|&photo| vec![&self.faces[photo]]));
        let encoder = self.simulator.encoder_after(&enrolled);
        self.faces
            .par_iter()
            .map(|face| encoder.encode(face.features()))
            .collect()
    }

    fn decisions(&self, subjects: usize, draws: usize) -> Decisions {
        let keeps_first_norm = subjects_in_norm(subjects) == 0;
        let factor = if keeps_first_norm {
            SMALL_COLLECTION_DRAWS_FACTOR
        } else {
            1
        };
        let of_draw = |draw| {
            let rng = &mut rng(draw);
            let photos_of = |photos: &Vec<usize>| {
                let mut own = Vec::from_iter(photos.iter().map(|&photo| &self.faces[photo]));
                own.shuffle(rng);
                own
            };
            let mut people = Vec::from_iter(self.people.0.iter().map(photos_of));
            people.shuffle(rng);
            Decisions::with_first_enrolled(self.simulator, subjects, people)
        };
        let all = (0..factor * draws).into_par_iter().map(of_draw);
        all.reduce(Decisions::default, Decisions::pooled)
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
                decisions.verify_strangers_accepted.to_string(),
                decisions.identify_strangers_accepted.to_string(),
            ]
        };
        Table::new(title, &heading, self.decisions.iter().map(row))
    }
}
