//! Measures how near impostors come: in groups of one kind, before a camera that the cohort lacks,
//! and spoilt alike.

use super::cast::{Cast, Strangers, Studio};
use super::cohort::ChosenCohort;
use crate::dfm::bstring::BString;
use crate::dfm::calibration::DEFAULT_FALSE_ACCEPT_RATE;
use crate::dfm::cohort::{ShippedImpostors, crowding_among};
use crate::dfm::encoder::Encoder;
use crate::dfm::encoding::Encoding;
use crate::dfm::fidelity::{Fidelity, harm, shared_loss};
use crate::dfm::impostors::{Impostors, quantile};
use crate::dfm::imprint::{Description, Imprint};
use crate::dfm::similarity::SimilarityScale;
use crate::dfm::statistics::Statistics;
use crate::model::Model;

/// A little heavier than a Gaussian's, as pairs of training's people show.
const TAIL_WEIGHT: f64 = 0.15;
/// Photos are spoilt in more ways than training knows, so the measured gain from harm is multiplied
/// by the first of these, and is never less than the second.
const UNSEEN_HARM_MARGIN: f64 = 1.4;
const LEAST_GAIN_FROM_HARM: f64 = 2.0;
/// The tail of fewer pairs is mostly noise.
const LEAST_PAIRS: usize = 10_000;
/// Pairs with less harm than this say little about what it does.
const LEAST_TELLING_HARM: f64 = 0.1;

/// A pair of strangers.
struct Meeting {
    /// Their similarity, less their crowding.
    excess: f64,
    harm: f64,
}

/// A norm, and the cohort under it.
struct Stage {
    encoder: Encoder,
    members: Vec<BString>,
}

impl Stage {
    /// Each face with its crowding.
    fn place(&self, faces: &[Description]) -> Vec<(Imprint, f64)> {
        let scale = SimilarityScale::of(self.encoder.encoding);
        let imprints = faces.iter().map(|face| face.imprint(&self.encoder));
        imprints
            .map(|face| (face, crowding_among(&self.members, &face.bits, scale)))
            .collect()
    }

    fn meetings(&self, strangers: &Strangers) -> Vec<Meeting> {
        let scale = SimilarityScale::of(self.encoder.encoding);
        let placed = self.place(strangers);
        let mut meetings = Vec::new();
        for (place, (a, a_crowding)) in placed.iter().enumerate() {
            for (b, b_crowding) in &placed[..place] {
                let similarity = scale.similarity(a.bits.differing(&b.bits));
                let [a_loss, b_loss] = [a, b].map(|face| face.fidelity.map(Fidelity::loss));
                meetings.push(Meeting {
                    excess: similarity - a_crowding.midpoint(*b_crowding),
                    harm: shared_loss(a_loss, b_loss).map_or(0.0, harm),
                });
            }
        }
        meetings
    }
}

/// Measures the impostors under one encoding.
pub struct Rehearsal<'a> {
    pub model: &'a Model,
    pub follows_camera: bool,
    pub encoding: Encoding,
    pub cohort: &'a ChosenCohort,
    pub cast: &'a Cast,
}

impl Rehearsal<'_> {
    pub fn impostors(&self) -> ShippedImpostors {
        let away = self.studios_away();
        let of_one_camera = self.of_one_camera(&away);
        let measured_gain = of_one_camera.map_or(0.0, |impostors| gain_from_harm(&away, impostors));

        let of_one_kind = self.of_one_kind();
        let either = of_one_camera.or(of_one_kind).expect("there is a set");
        ShippedImpostors {
            of_one_kind: of_one_kind.unwrap_or(either),
            of_one_camera: either,
            gain_from_harm: (measured_gain * UNSEEN_HARM_MARGIN).max(LEAST_GAIN_FROM_HARM),
            typical_crowding: self.typical_crowding(),
        }
    }

    /// As a collection of these people would have it. The members from one set can be left out.
    fn stage(&self, enrolled: &[Description], without_set: Option<usize>) -> Stage {
        let statistics = Statistics::of(enrolled.iter().map(|face| &face.features));
        let norm = self.model.freeze(&statistics, enrolled.len());
        let encoder = self.model.encoder(self.encoding, norm);
        let members = self.cohort.members.iter().zip(&self.cohort.sets);
        let members = members
            .filter(|&(_, &set)| set.is_none() || set != without_set)
            .map(|(member, _)| encoder.encode(&member.features(&self.cohort.average_face)))
            .collect();
        Stage { encoder, members }
    }

    /// Each studio as a new camera in a collection of each other set, or in an empty one if there
    /// is no other.
    fn studios_away(&self) -> Vec<(&Studio, Stage)> {
        let mut away = Vec::new();
        for studio in &self.cast.studios {
            for (set, people) in self.cast.sets.iter().enumerate() {
                if set != studio.set {
                    away.push((studio, self.stage(people, Some(studio.set))));
                }
            }
            if self.cast.sets.len() == 1 {
                away.push((studio, self.stage(&[], None)));
            }
        }
        away
    }

    /// Where the features follow the camera, cameras differ so much that the worst one counts.
    fn of_one_camera(&self, away: &[(&Studio, Stage)]) -> Option<Impostors> {
        let by_studio = away
            .iter()
            .map(|(studio, stage)| stage.meetings(&studio.people));
        if self.follows_camera {
            strictest(by_studio)
        } else {
            strictest(by_studio.reduce(|mut all, more| {
                all.extend(more);
                all
            }))
        }
    }

    /// The strictest of each group in an empty collection, and in one of each varied set. In a
    /// collection of its own, a face's neighbours say more.
    fn of_one_kind(&self) -> Option<Impostors> {
        let is_studio = |set| self.cast.studios.iter().any(|studio| studio.set == set);
        let varied = self
            .cast
            .sets
            .iter()
            .enumerate()
            .filter(|&(set, _)| !is_studio(set));
        let mut shared: Vec<Stage> = varied.map(|(_, people)| self.stage(people, None)).collect();
        shared.push(self.stage(&[], None));
        let trials = self
            .cast
            .groups
            .iter()
            .flat_map(|group| shared.iter().map(move |stage| (group, stage)));
        let harmless = trials.map(|(group, stage)| {
            let mut meetings = stage.meetings(group);
            meetings.retain(|pair| pair.harm == 0.0);
            meetings
        });
        strictest(harmless.filter(|meetings| meetings.len() >= LEAST_PAIRS))
    }

    fn typical_crowding(&self) -> f64 {
        let placed = self.stage(&[], None).place(&self.cast.sets.concat());
        quantile(
            &mut Vec::from_iter(placed.into_iter().map(|(_, crowding)| crowding)),
            0.5,
        )
    }
}

fn strictest(trials: impl IntoIterator<Item = Vec<Meeting>>) -> Option<Impostors> {
    let measure = |meetings: Vec<Meeting>| {
        Impostors::measure(
            meetings.iter().map(|pair| pair.excess).collect(),
            TAIL_WEIGHT,
        )
    };
    let level = |impostors: &Impostors| impostors.level(DEFAULT_FALSE_ACCEPT_RATE);
    trials
        .into_iter()
        .map(measure)
        .max_by(|a, b| level(a).total_cmp(&level(b)))
}

/// The least gain that holds strangers who are spoilt alike to the default rate.
fn gain_from_harm(away: &[(&Studio, Stage)], of_one_camera: Impostors) -> f64 {
    let level = of_one_camera.level(DEFAULT_FALSE_ACCEPT_RATE);
    let mut gains_needed = vec![0.0];
    for (studio, stage) in away {
        let meetings = studio
            .spoilt_alike
            .iter()
            .flat_map(|copies| stage.meetings(copies));
        let telling = meetings.filter(|pair| pair.harm >= LEAST_TELLING_HARM);
        gains_needed.extend(telling.map(|pair| (pair.excess - level) / pair.harm));
    }
    quantile(&mut gains_needed, 1.0 - DEFAULT_FALSE_ACCEPT_RATE)
}
