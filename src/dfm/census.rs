//! Which of a panel's subjects are different people. One person under many names counts once.

use super::bstring::BString;
use super::cohort::Cohort;
use super::impostors::{Impostors, LEAST_SPREAD, depth, quantile};
use super::panel::{Panel, is_anyones};
use super::similarity::SimilarityScale;

/// Two faces are taken for one person's if strangers are as similar this seldom.
const SAME_PERSON_SHARE: f64 = 1e-5;
/// The least similar pairs are strangers even where most pairs are not. The spread is read between
/// these two shares of the pairs.
const LOW_SHARES: [f64; 2] = [0.05, 0.3];
/// The upper tail is heavier than the lower one that it is guessed from.
const GUESSED_TAIL_WEIGHT: f64 = 0.3;
/// A cosine of 0.995: one photo twice, however alike the other faces are.
const SAME_PHOTO: f64 = 3.0;

pub struct Census {
    /// One face of each person.
    pub people: Vec<BString>,
    /// The sum of those faces' crowdings; 0 without a cohort.
    pub total_crowding: f64,
    /// The subjects who are an earlier one under another name.
    pub surplus: Vec<i64>,
    /// The similarity that this panel's own strangers may reach.
    pub strangers_reach: f64,
}

impl Census {
    /// The panel has at least two subjects.
    pub fn of(panel: &Panel, cohort: Option<&Cohort>, scale: SimilarityScale) -> Self {
        // Where a strange camera can make all faces alike, being alike proves nothing.
        let may_all_be_alike = cohort.is_none_or(|cohort| cohort.prior.follows_camera);
        let strangers_reach = if may_all_be_alike {
            guess_impostors(scale.of_all_pairs(&panel.faces)).level(SAME_PERSON_SHARE)
        } else {
            0.0
        };
        let mut census = Self {
            people: Vec::new(),
            total_crowding: 0.0,
            surplus: Vec::new(),
            strangers_reach: strangers_reach.min(SAME_PHOTO),
        };
        for (&subject, face) in panel.subjects.iter().zip(&panel.faces) {
            let crowding = cohort.map_or(0.0, |cohort| cohort.crowding(face));
            let same_person = same_person_level(cohort, crowding, census.strangers_reach);
            if is_anyones(face, &census.people, scale.differing(same_person)) {
                census.surplus.push(subject);
            } else {
                census.people.push(*face);
                census.total_crowding += crowding;
            }
        }
        census
    }
}

/// The similarity from which another face is taken for the same person's as one of this crowding.
pub fn same_person_level(cohort: Option<&Cohort>, crowding: f64, strangers_reach: f64) -> f64 {
    let shipped = cohort.map(|cohort| cohort.impostors.of_one_camera.shifted(crowding));
    let shipped_reach = shipped.map_or(0.0, |impostors| impostors.level(SAME_PERSON_SHARE));
    shipped_reach.max(strangers_reach).min(SAME_PHOTO)
}

fn guess_impostors(mut similarities: Vec<f64>) -> Impostors {
    let [lowest, low] = LOW_SHARES.map(|share| quantile(&mut similarities, share));
    let [lowest_depth, low_depth] = LOW_SHARES.map(|share| depth(share, GUESSED_TAIL_WEIGHT));
    let spread = ((low - lowest) / (lowest_depth - low_depth)).max(LEAST_SPREAD);
    Impostors {
        mean: low + spread * low_depth,
        spread,
        tail_weight: GUESSED_TAIL_WEIGHT,
    }
}
