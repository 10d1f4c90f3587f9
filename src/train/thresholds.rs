//! Learns the part of a model that makes thresholds.

use rayon::prelude::*;

use super::cast::{Cast, Describer};
use super::corpus::ObservedSet;
use super::rehearsal::Rehearsal;
use super::{cohort, fidelity};
use crate::dfm::cohort::CohortPrior;
use crate::dfm::encoding::{ALL_LANDMARKS, Competition, Encoding, RELEVANT_LANDMARKS, Values};
use crate::model::{EngineKind, Model, ThresholdsPart};

/// `model` needs only its features and its bits.
pub fn train(model: &Model, sets: &[ObservedSet]) -> ThresholdsPart {
    let encoder = model.encoder(Encoding::default(), model.first_norm());
    let fidelity = fidelity::train(&encoder, sets);
    let cohort = cohort::choose(&encoder, sets);
    let cast = Cast::of(
        &Describer {
            estimator: &fidelity,
            encoder: &encoder,
        },
        sets,
    );
    let follows_camera = model.kind == EngineKind::Gabor;
    let measure = |encoding| {
        let rehearsal = Rehearsal {
            model,
            follows_camera,
            encoding,
            cohort: &cohort,
            cast: &cast,
        };
        (encoding, rehearsal.impostors())
    };
    let impostors = encodings(model.kind).into_par_iter().map(measure).collect();
    let cohort = CohortPrior {
        average_face: cohort.average_face,
        members: cohort.members,
        impostors,
        follows_camera,
        is_varied: sets.iter().any(|set| set.is_varied),
    };
    ThresholdsPart { cohort, fidelity }
}

/// Those that a collection can have, with half of their bits set.
fn encodings(kind: EngineKind) -> Vec<Encoding> {
    let mut encodings = vec![Encoding::default()];
    if kind != EngineKind::Gabor {
        return encodings;
    }
    for values in [Values::ZScores, Values::Deviations] {
        for competition in [Competition::ByModelGraph, Competition::ByLandmark] {
            for landmarks in [ALL_LANDMARKS, RELEVANT_LANDMARKS] {
                encodings.push(Encoding::new(values, competition, landmarks));
            }
        }
    }
    encodings
}
