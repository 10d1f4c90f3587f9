//! The strangers whom one pair of faces has to be told from, and how likely they are to get in.

use serde::{Deserialize, Serialize};

use super::cohort::Cohort;
use super::evidence::Evidence;
use super::fidelity::{ASSUMED_LOSS, harm, shared_loss};
use super::impostors::Impostors;
use super::panel::neighbours_share;

/// One face in the first number can be of a pair's kind or camera and not show among its
/// neighbours, up to the second number of faces. In a large collection, one in the third can.
const FACES_PER_HIDDEN_WHILE_FEW: usize = 5;
const MOST_HIDDEN_WHILE_FEW: usize = 32;
const FACES_PER_HIDDEN: usize = 64;
/// Neighbours that are nearer than the collection's evidence expects, by more than this share of a
/// spread, are a cluster. Its nearest members are nearer again, by this many times the excess.
const CLUSTER_ALLOWANCE: f64 = 0.3;
const CLUSTER_GAIN: f64 = 1.2;
/// A cohort from a few cameras does not know how alike other people can be. Until the subjects
/// show that, their spread is taken to be this many times as wide.
const NARROW_COHORT_MARGIN: f64 = 1.4;

/// Where a face stands, or a pair.
#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    /// Its similarity to the nearest members of the cohort.
    pub crowding: f64,
    /// Its lean towards cameras other than the norm's.
    pub foreignness: f64,
    /// Its similarity to its neighbours on the panel.
    pub neighbourhood: Option<f64>,
    /// Of fidelity, if that is known.
    pub loss: Option<f64>,
}

impl Standing {
    pub fn paired_with(self, other: Self) -> Self {
        let neighbourhoods = self.neighbourhood.zip(other.neighbourhood);
        Self {
            crowding: self.crowding.midpoint(other.crowding),
            foreignness: self.foreignness.midpoint(other.foreignness),
            neighbourhood: neighbourhoods.map(|(own, other)| own.midpoint(other)),
            loss: shared_loss(self.loss, other.loss),
        }
    }
}

/// What is asked of a call.
#[derive(Clone, Copy, Debug)]
pub struct Stakes {
    pub false_accept_rate: f64,
    /// How many faces it gives a stranger to resemble.
    pub faces: usize,
}

/// Whichever of the three is likeliest to get in counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rivals {
    of_one_kind: Impostors,
    of_one_camera: Impostors,
    /// The collection's subjects, as the pair's neighbours show them.
    enrolled: Option<Impostors>,
}

impl Rivals {
    /// `None` if nothing is known about impostors.
    pub fn of(
        pair: Standing,
        cohort: Option<&Cohort>,
        evidence: Option<&Evidence>,
    ) -> Option<Self> {
        let mut rivals = match cohort {
            Some(cohort) => Self::by_cohort(pair, cohort, evidence),
            None => Self::all(evidence?.impostors),
        };
        if let Some((evidence, neighbourhood)) = evidence.zip(pair.neighbourhood) {
            rivals.enrolled = Some(through_neighbours(
                rivals.of_one_camera,
                neighbourhood,
                evidence,
            ));
        }
        Some(rivals)
    }

    fn all(impostors: Impostors) -> Self {
        Self {
            of_one_kind: impostors,
            of_one_camera: impostors,
            enrolled: None,
        }
    }

    fn by_cohort(pair: Standing, cohort: &Cohort, evidence: Option<&Evidence>) -> Self {
        let shipped = cohort.impostors;
        let mut of_one_camera = shipped.of_one_camera.shifted(pair.crowding);
        let mut loss = pair.loss.unwrap_or(ASSUMED_LOSS);
        if let Some(evidence) = evidence {
            let weight = evidence.weight_at(pair.foreignness);
            // So that padding a collection with templates that are no faces cannot loosen it.
            let own = evidence
                .impostors_at(pair.crowding)
                .at_least_as_wide_as(shipped.of_one_kind);
            of_one_camera = of_one_camera.towards(own, weight);
            loss -= weight * evidence.loss_allowed_for(pair.loss);
        } else if !cohort.prior.is_varied {
            of_one_camera.spread *= NARROW_COHORT_MARGIN;
        }
        let gain = cohort.gain_from(harm(loss));
        Self {
            of_one_kind: shipped.of_one_kind.shifted(pair.crowding + gain),
            of_one_camera: of_one_camera.shifted(gain),
            enrolled: None,
        }
    }

    /// Each sort of stranger, with the tries that so many faces give it.
    fn with_tries(&self, faces: usize) -> impl Iterator<Item = (Impostors, f64)> {
        let faces = faces.max(1);
        let lookalikes = self.enrolled.map_or(faces, |_| hidden_lookalikes(faces));
        let lookalike =
            [self.of_one_kind, self.of_one_camera].map(|sort| (sort, lookalikes as f64));
        lookalike
            .into_iter()
            .chain(self.enrolled.map(|sort| (sort, faces as f64)))
    }

    /// The similarity of the usual stranger.
    pub fn median(&self) -> f64 {
        self.enrolled.unwrap_or(self.of_one_camera).mean
    }

    /// How often a stranger is this similar to one of so many faces.
    pub fn chance(&self, similarity: f64, faces: usize) -> f64 {
        let of_sort = |(sort, tries): (Impostors, f64)| tries * sort.share_reaching(similarity);
        self.with_tries(faces)
            .map(of_sort)
            .fold(0.0, f64::max)
            .min(1.0)
    }

    /// The least similarity whose chance is within the rate.
    pub fn level(&self, stakes: Stakes) -> f64 {
        let of_sort =
            |(sort, tries): (Impostors, f64)| sort.level(stakes.false_accept_rate / tries);
        self.with_tries(stakes.faces)
            .map(of_sort)
            .fold(0.0, f64::max)
    }
}

fn hidden_lookalikes(faces: usize) -> usize {
    let while_few = faces
        .div_ceil(FACES_PER_HIDDEN_WHILE_FEW)
        .min(MOST_HIDDEN_WHILE_FEW);
    while_few.max(faces / FACES_PER_HIDDEN)
}

/// The distribution that has the pair's neighbours where they are.
fn through_neighbours(shape: Impostors, neighbourhood: f64, evidence: &Evidence) -> Impostors {
    let share = neighbours_share(evidence.people);
    let excess = neighbourhood - evidence.impostors.level(share);
    let cluster_margin = CLUSTER_GAIN * (excess - CLUSTER_ALLOWANCE * shape.spread).max(0.0);
    let shape = shape.at_least_as_wide_as(evidence.impostors);
    shape.shifted(neighbourhood - shape.level(share) + cluster_margin)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::dfm::calibration::FALSE_ACCEPT_RATES;

    fn impostors() -> impl Strategy<Value = Impostors> {
        (0.0..0.5, 0.04..0.2, 0.1..0.4).prop_map(|(mean, spread, tail_weight)| Impostors {
            mean,
            spread,
            tail_weight,
        })
    }

    fn rivals() -> impl Strategy<Value = Rivals> {
        let sorts = (impostors(), impostors(), prop::option::of(impostors()));
        sorts.prop_map(|(of_one_kind, of_one_camera, enrolled)| Rivals {
            of_one_kind,
            of_one_camera,
            enrolled,
        })
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn the_level_is_where_the_chance_is_the_rate(
            rivals in rivals(),
            false_accept_rate in FALSE_ACCEPT_RATES,
            faces in 1..1_000_000usize,
        ) {
            let level = rivals.level(Stakes { false_accept_rate, faces });
            let ratio = rivals.chance(level, faces) / false_accept_rate;
            prop_assert!((ratio - 1.0).abs() < 1e-6);
        }

        #[test]
        fn more_faces_or_a_lower_rate_never_loosen(
            rivals in rivals(),
            rate in FALSE_ACCEPT_RATES,
            faces in 1..1_000_000usize,
        ) {
            let level =
                |false_accept_rate, faces| rivals.level(Stakes { false_accept_rate, faces });
            prop_assert!(level(rate, faces * 2) >= level(rate, faces));
            prop_assert!(level(rate / 2.0, faces) >= level(rate, faces));
        }
    }
}
