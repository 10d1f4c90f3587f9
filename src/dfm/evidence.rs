//! What a collection's own subjects say about its impostors.

use serde::{Deserialize, Serialize};

use super::census::Census;
use super::cohort::Cohort;
use super::fidelity::{ASSUMED_LOSS, HARMLESS_LOSS};
use super::impostors::{Impostors, LEAST_SPREAD};
use super::norm::PRIOR_MEAN_WEIGHT;
use super::panel::Panel;
use super::similarity::SimilarityScale;

/// Fewer people than this say too little to be heard at all.
const LEAST_PEOPLE: usize = 8;
/// And fewer than this, too little to be the only voice.
pub const LEAST_PEOPLE_WITHOUT_COHORT: usize = 20;
/// With and without a cohort. Pairs before one camera have a heavier tail than embeddings have.
const TAIL_WEIGHT: f64 = 0.33;
const TAIL_WEIGHT_WITHOUT_COHORT: f64 = 0.26;
/// By how many parts per person the spread is widened. An underestimate costs more false accepts
/// than an overestimate saves.
const SPREAD_MARGIN: f64 = 1.0;
const SPREAD_MARGIN_WITHOUT_COHORT: f64 = 2.0;
/// An engine's faces spread more than this, however varied their photos are.
const LEAST_SPREAD_OF_FACES: f64 = 1.3 * LEAST_SPREAD;
/// Nor is their spread believed beyond this many times the shipped one of one camera, so that
/// nothing that is enrolled can lock everyone out.
const MOST_TIMES_SHIPPED_SPREAD: f64 = 1.5;
/// How many people the shipped impostors of one camera are worth.
const SHIPPED_WEIGHT: f64 = 1.0;
/// The cohort's separation from a norm of many cameras, and from a norm of one.
const SEPARATIONS: [f64; 2] = [0.28, 0.33];
/// How far a pair's foreignness is from the subjects' if it is from another camera, and from
/// theirs.
const FOREIGNNESS_GAPS: [f64; 2] = [0.22, 0.1];
/// A pair that is more crowded than the subjects, by more than the allowance, has something that
/// their photos lack. Its impostors are nearer by this many times the excess.
const CROWDING_ALLOWANCE: f64 = 0.04;
const CROWDING_GAIN: f64 = 3.0;

/// What is known of a collection when it is calibrated.
#[derive(Clone, Copy)]
pub struct Hearing<'a> {
    pub panel: &'a Panel,
    pub cohort: Option<&'a Cohort>,
    pub scale: SimilarityScale,
    /// The loss of fidelity that is usual on the panel.
    pub usual_loss: Option<f64>,
    pub subjects: usize,
    pub subjects_in_norm: usize,
}

/// Why a collection's subjects say nothing about strangers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum UnusableEvidence {
    #[error("the subjects are only a few people under many names; see /duplicates")]
    FewPeople,
    #[error("the subjects' templates differ from each other as random bits do, not as faces do")]
    NotFaces,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evidence {
    pub impostors: Impostors,
    /// How many were compared with each other.
    pub people: usize,
    /// As in [`Census`].
    pub strangers_reach: f64,
    /// The people's means.
    pub crowding: f64,
    pub foreignness: f64,
    /// As in [`Hearing`].
    pub usual_loss: Option<f64>,
    /// From 0 to 1: how sure it is that the norm is from one camera, and `impostors` are its own.
    pub camera_trust: f64,
}

impl Evidence {
    /// How far these impostors stand in for the shipped ones of one camera, for a pair of this
    /// foreignness.
    pub fn weight_at(&self, foreignness: f64) -> f64 {
        self.camera_trust * ramp((foreignness - self.foreignness).abs(), FOREIGNNESS_GAPS)
    }

    /// For a pair of this crowding, from the subjects' camera.
    pub fn impostors_at(&self, crowding: f64) -> Impostors {
        let excess = crowding - self.crowding - CROWDING_ALLOWANCE;
        self.impostors.shifted(CROWDING_GAIN * excess.max(0.0))
    }

    /// How much of a pair's loss, past the harmless, is in these impostors already. Unknown losses
    /// only stand for unknown ones.
    pub fn loss_allowed_for(&self, loss: Option<f64>) -> f64 {
        let assumed = loss.is_none().then_some(ASSUMED_LOSS);
        let usual = self.usual_loss.or(assumed);
        usual.map_or(0.0, |usual| (usual - HARMLESS_LOSS).max(0.0))
    }

    /// Whether a collection could have given it. Evidence from a file may hold anything.
    pub fn is_plausible(&self) -> bool {
        self.impostors.is_plausible()
            && (LEAST_PEOPLE..1 << 16).contains(&self.people)
            && (0.0..=1.0).contains(&self.camera_trust)
    }
}

impl Hearing<'_> {
    /// `None` while there are too few subjects.
    pub fn evidence(&self) -> Result<Option<Evidence>, UnusableEvidence> {
        let least_people = self
            .cohort
            .map_or(LEAST_PEOPLE_WITHOUT_COHORT, |_| LEAST_PEOPLE);
        if self.panel.faces.len() < least_people {
            return Ok(None);
        }
        let census = Census::of(self.panel, self.cohort, self.scale);
        if census.people.len() < least_people {
            return Err(UnusableEvidence::FewPeople);
        }
        let evidence = Evidence {
            impostors: self.impostors(&census),
            people: census.people.len(),
            strangers_reach: census.strangers_reach,
            crowding: 0.0,
            foreignness: 0.0,
            usual_loss: self.usual_loss,
            camera_trust: 0.0,
        };
        match self.cohort {
            Some(cohort) => beside_cohort(evidence, &census, cohort).map(Some),
            None => Ok(Some(evidence)),
        }
    }

    /// The subjects whose faces the next norm leaves out, so that no one person becomes the
    /// average face.
    pub fn surplus_subjects(self) -> Vec<i64> {
        if self.panel.faces.len() < LEAST_PEOPLE {
            return Vec::new();
        }
        let census = Census::of(self.panel, self.cohort, self.scale);
        // Features that have never been centred can all look like one person's.
        let is_in_doubt = self.cohort.is_none() && census.people.len() < LEAST_PEOPLE;
        if is_in_doubt {
            Vec::new()
        } else {
            census.surplus
        }
    }

    /// The people's own distribution, corrected for what a newcomer would meet.
    fn impostors(&self, census: &Census) -> Impostors {
        let tail_weight = self
            .cohort
            .map_or(TAIL_WEIGHT_WITHOUT_COHORT, |_| TAIL_WEIGHT);
        let measured = Impostors::measure(self.scale.of_all_pairs(&census.people), tail_weight);
        let margin = self
            .cohort
            .map_or(SPREAD_MARGIN_WITHOUT_COHORT, |_| SPREAD_MARGIN);
        let spread = measured.spread * (1.0 + margin / census.people.len() as f64);
        Impostors { spread, ..measured }.shifted(self.anticorrelation(census))
    }

    /// Two faces that are both in a mean of n have a correlation of -1/n. A newcomer's has none.
    fn anticorrelation(&self, census: &Census) -> f64 {
        let share_in_norm = (self.subjects_in_norm as f64 / self.subjects as f64).min(1.0);
        let people_in_norm = self.subjects_in_norm * census.people.len() / self.panel.faces.len();
        let prior_weight = self.cohort.map_or(0, |_| PRIOR_MEAN_WEIGHT);
        share_in_norm / (people_in_norm + prior_weight).max(1) as f64
    }
}

/// Adds what only a cohort can tell.
fn beside_cohort(
    evidence: Evidence,
    census: &Census,
    cohort: &Cohort,
) -> Result<Evidence, UnusableEvidence> {
    if evidence.impostors.spread < LEAST_SPREAD_OF_FACES {
        return Err(UnusableEvidence::NotFaces);
    }
    let people = census.people.len() as f64;
    let total_foreignness: f64 = census
        .people
        .iter()
        .map(|face| cohort.foreignness(face))
        .sum();
    let camera_trust = if cohort.prior.follows_camera {
        people / (people + SHIPPED_WEIGHT) * ramp(cohort.separation(), SEPARATIONS)
    } else {
        0.0
    };
    let widest = MOST_TIMES_SHIPPED_SPREAD * cohort.impostors.of_one_camera.spread;
    Ok(Evidence {
        impostors: Impostors {
            spread: evidence.impostors.spread.min(widest),
            ..evidence.impostors
        },
        crowding: census.total_crowding / people,
        foreignness: total_foreignness / people,
        camera_trust,
        ..evidence
    })
}

/// 0 at the first of `ends` and beyond it, 1 at the second and beyond it, and straight between.
fn ramp(value: f64, ends: [f64; 2]) -> f64 {
    let [none, all] = ends;
    ((value - none) / (all - none)).clamp(0.0, 1.0)
}
