//! What `likeness eval` measures by default: how a collection of these people would do.

use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Serialize;

use super::metrics::{Separation, Tally, rank1, rpi};
use super::people::People;
use super::random::rng;
use super::table::{Table, decimal, percent};
use crate::dfm::bstring::BString;
use crate::dfm::calibration::SAMPLE_SIZE;
use crate::dfm::encoding::{Encoder, Encoding};
use crate::dfm::features::{Features, ONE};
use crate::dfm::norm::is_outgrown;
use crate::dfm::statistics::Statistics;
use crate::model::Model;

pub struct Trial<'a> {
    pub model: &'a Model,
    pub encoding: Encoding,
    pub false_accept_rate: f64,
    pub people: &'a People,
    pub faces: &'a [Features],
}

/// Rates are 0 to 1, and null where there was nothing to measure.
#[derive(Serialize)]
pub struct Results {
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
    -(a.0
        .iter()
        .zip(&b.0)
        .map(|(&a, &b)| (i32::from(a) * i32::from(b)) >> 8)
        .sum::<i32>() as f32)
        / ONE
}

impl Trial<'_> {
    pub fn run(&self) -> Results {
        let draws = (40_000 / self.faces.len()).clamp(1, 100);
        let rank1_of_draw = |draw| {
            let enrolled = self.people.draw(&mut rng(draw));
            let bits = self.encode_all(&self.collection(&enrolled).0);
            let cosine = rank1(self.people, &enrolled, |a, b| {
                cosine_distance(&self.faces[a], &self.faces[b])
            });
            (
                rank1(self.people, &enrolled, |a, b| {
                    bits[a].differing(&bits[b]) as f32
                }),
                cosine,
            )
        };
        let tallies: (Vec<Tally>, Vec<Tally>) =
            (0..draws).into_par_iter().map(rank1_of_draw).unzip();
        let [rank1, rank1_cosine] =
            [tallies.0, tallies.1].map(|tallies| tallies.into_iter().sum::<Tally>().rate());

        let bits = self.bits_in_full_collection();
        let separation =
            Separation::of_all_pairs(self.people, |a, b| bits[a].differing(&bits[b]) as f32);
        let true_accepts = |false_accept_rate| TrueAccepts {
            false_accept_rate,
            true_accept_rate: separation.true_accept_rate(false_accept_rate),
        };
        let measurable = [1e-2, 1e-3, 1e-4]
            .into_iter()
            .filter(|rate| rate * separation.different.len() as f64 >= 1.0);

        let all_but_strangers = self.people.0.len() - self.people.0.len().div_ceil(5);
        let sizes = [1, 5, 20]
            .into_iter()
            .filter(|&size| size < all_but_strangers)
            .chain([all_but_strangers]);
        Results {
            rank1,
            rank1_cosine,
            errors_removed: rpi(rank1, rank1_cosine),
            eer: separation.eer(),
            auc: separation.auc(),
            true_accepts: measurable.map(true_accepts).collect(),
            decisions: sizes.map(|size| self.decisions(size, 4 * draws)).collect(),
        }
    }

    /// Every face's b-string once each person's first photo is enrolled.
    pub fn bits_in_full_collection(&self) -> Vec<BString> {
        self.encode_all(
            &self
                .collection(&Vec::from_iter(
                    self.people.0.iter().map(|photos| photos[0]),
                ))
                .0,
        )
    }

    /// The encoder that the service has once these photos, each of a new subject, are enrolled in
    /// turn, and how many of them are in its norm.
    fn collection(&self, enrolled: &[usize]) -> (Encoder, usize) {
        let renorm = |frozen, subjects| {
            if is_outgrown(frozen, subjects, subjects - frozen) {
                subjects
            } else {
                frozen
            }
        };
        let in_norm = (1..=enrolled.len()).fold(0, renorm);
        let statistics =
            Statistics::of(enrolled[..in_norm].iter().map(|&photo| &self.faces[photo]));
        (
            self.model
                .encoder(self.encoding, self.model.freeze(&statistics, in_norm)),
            in_norm,
        )
    }

    fn encode_all(&self, encoder: &Encoder) -> Vec<BString> {
        self.faces
            .par_iter()
            .map(|face| encoder.encode(face))
            .collect()
    }

    fn decisions(&self, subjects: usize, draws: usize) -> Decisions {
        let under_prior = self.encode_all(&self.collection(&[]).0);
        let mut decisions = Decisions {
            subjects,
            ..Decisions::default()
        };
        // A small collection gives few trials, and its draws cost little since it keeps the first norm.
        let keeps_prior = !is_outgrown(0, subjects, subjects);
        for draw in 0..if keeps_prior { 20 * draws } else { draws } {
            let (rng, mut people) = (&mut rng(draw), self.people.clone());
            people.0.shuffle(rng);
            let enrolled = &people.draw(rng)[..subjects];
            let (encoder, in_norm) = self.collection(enrolled);
            let bits = if keeps_prior {
                &under_prior
            } else {
                &self.encode_all(&encoder)
            };
            let gallery: Vec<BString> = enrolled.iter().map(|&photo| bits[photo]).collect();
            let calibration = self.model.calibrate(
                self.encoding,
                &gallery[..subjects.min(SAMPLE_SIZE)],
                subjects,
                in_norm,
            );
            let [verify, identify] = [1, subjects as u64]
                .map(|faces| calibration.map(|c| c.threshold(self.false_accept_rate, faces)));
            for (photo, person) in people
                .photos()
                .filter(|&(photo, person)| enrolled.get(person) != Some(&photo))
            {
                let distances: Vec<Option<u32>> = gallery
                    .iter()
                    .map(|face| Some(face.differing(&bits[photo])))
                    .collect();
                let least = distances.iter().copied().min().flatten();
                if let Some(&own) = distances.get(person) {
                    decisions.verify_right_person_accepted.add(own <= verify);
                    decisions
                        .identify_right_person_accepted
                        .add(own == least && own <= identify);
                } else {
                    distances.iter().for_each(|&distance| {
                        decisions.verify_strangers_accepted.add(distance <= verify)
                    });
                    decisions.identify_strangers_accepted.add(least <= identify);
                }
            }
        }
        decisions
    }
}

impl Results {
    pub fn tables(&self, false_accept_rate: f64) -> [Table; 2] {
        let mut measures = vec![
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
        let true_accepts = |at: &TrueAccepts| {
            vec![
                format!("True accepts at {} false accepts", at.false_accept_rate),
                percent(at.true_accept_rate),
            ]
        };
        measures.extend(self.true_accepts.iter().map(true_accepts));
        let counted = |tally: Tally| {
            format!(
                "{} of {} ({:.3}%)",
                tally.count,
                tally.of,
                tally.rate() * 100.0
            )
        };
        let decisions = self.decisions.iter().map(|each| {
            let right = [
                each.verify_right_person_accepted,
                each.identify_right_person_accepted,
            ]
            .map(|tally| percent(tally.rate()));
            [
                [each.subjects.to_string()].as_slice(),
                &right,
                &[
                    each.verify_strangers_accepted,
                    each.identify_strangers_accepted,
                ]
                .map(counted),
            ]
            .concat()
        });
        let heading = [
            "Subjects",
            "Right, verify",
            "Right, identify",
            "Strangers, verify",
            "Strangers, identify",
        ];
        [
            Table::new("With one enrolled photo per person", &["", ""], measures),
            Table::new(
                format!(
                    "Accepted at the service's thresholds for a false accept rate of {false_accept_rate}"
                ),
                &heading,
                decisions,
            ),
        ]
    }
}
