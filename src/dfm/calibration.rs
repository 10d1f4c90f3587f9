//! What a collection keeps of its last calibration. It can always be made again from the faces.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Hearing, UnusableEvidence};
use super::panel::neighbours_share;
use super::rivals::{Rivals, Stakes, Standing};

/// Raise it with any change to how evidence is measured or stored, or to a model's thresholds part.
/// Collections whose calibration is of another version then calibrate again, and keep their faces.
const THRESHOLDS_VERSION: u32 = 3;
/// The rates that can be asked for.
pub const FALSE_ACCEPT_RATES: RangeInclusive<f64> = 1e-9..=0.1;
pub const DEFAULT_FALSE_ACCEPT_RATE: f64 = 0.001;
/// Hardly any pair matches at a similarity that is further than this below the typical level.
const LOOSEST_BELOW_TYPICAL: f64 = 0.15;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    version: u32,
    /// Whether the model knew anything of impostors beforehand.
    pub has_cohort: bool,
    /// `None` while there are too few subjects, or if they are unusable.
    pub evidence: Option<Evidence>,
    pub unusable: Option<UnusableEvidence>,
    /// Of two good photos that are typical of the collection. `None` while nothing is known about
    /// impostors, and so no one is accepted.
    pub typical_rivals: Option<Rivals>,
}

impl Calibration {
    /// Blocks.
    pub fn of(hearing: Hearing) -> Self {
        let heard = hearing.evidence();
        let evidence = heard.unwrap_or_default();
        let cohort = hearing.cohort;
        let typical = match evidence {
            Some(evidence) => Standing {
                crowding: evidence.crowding,
                foreignness: evidence.foreignness,
                loss: Some(0.0),
                neighbourhood: Some(evidence.impostors.level(neighbours_share(evidence.people))),
            },
            None => Standing {
                crowding: cohort.map_or(0.0, |cohort| cohort.impostors.typical_crowding),
                loss: Some(0.0),
                ..Standing::default()
            },
        };
        Self {
            version: THRESHOLDS_VERSION,
            has_cohort: cohort.is_some(),
            evidence,
            unusable: heard.err(),
            typical_rivals: Rivals::of(typical, cohort, evidence.as_ref()),
        }
    }

    /// The similarity below which a pair is not worth judging.
    pub fn loosest_level(&self, stakes: Stakes) -> Option<f64> {
        Some(self.typical_rivals?.level(stakes) - LOOSEST_BELOW_TYPICAL)
    }

    /// From the JSON that a row or an export holds. `None` if another version wrote that, or no
    /// collection could have given it.
    pub fn from_stored(json: serde_json::Value) -> Option<Self> {
        let calibration: Self = serde_json::from_value(json).ok()?;
        let is_plausible = calibration
            .evidence
            .is_none_or(|evidence| evidence.is_plausible());
        (calibration.version == THRESHOLDS_VERSION && is_plausible).then_some(calibration)
    }
}
