//! A collection as the service thinks of it, apart from how it is stored or sent.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::dfm::bstring::BString;
use crate::dfm::calibration::{Calibration, DEFAULT_FALSE_ACCEPT_RATE, THRESHOLDS_VERSION};
use crate::dfm::encoding::Encoding;
use crate::dfm::lifecycle::Lifecycle;
use crate::gallery::Probe;
use crate::model::EngineKind;

#[derive(Clone, Debug)]
pub struct Collection {
    pub id: i64,
    pub name: String,
    pub settings: Settings,
    /// The id of the model that made every b-string here.
    pub model: String,
    pub revision: Revision,
    pub lifecycle: Lifecycle,
    /// Subjects are numbered in order of arrival.
    pub last_subject: i64,
    /// The length of the features, once a face or the model has fixed it.
    pub dimensions: Option<usize>,
    pub norm: NormTag,
    pub renorm: Option<Renorm>,
    /// `None` while nothing is known about impostors, and so no one is accepted.
    pub calibration: Option<Calibration>,
}

impl Collection {
    /// Whether the write that makes it has yet to commit. It has no model and no norm until then.
    pub fn is_new(&self) -> bool {
        self.revision.counter == 0
    }

    /// The threshold for a call that gives an impostor this many faces to resemble.
    pub fn threshold(&self, comparisons: usize) -> Option<u32> {
        let calibration = self.calibration?;
        Some(calibration.threshold(self.settings.false_accept_rate, comparisons))
    }

    /// The threshold for a search of the whole collection.
    pub fn identify_threshold(&self) -> Option<u32> {
        self.threshold(self.lifecycle.faces)
    }

    /// Whether an earlier version measured its thresholds.
    pub fn has_outdated_thresholds(&self) -> bool {
        self.calibration
            .is_some_and(|calibration| calibration.version < THRESHOLDS_VERSION)
    }

    /// A search for the `limit` subjects that are nearest to `bits`.
    pub fn probe(&self, bits: BString, limit: usize) -> Probe {
        let threshold = self.identify_threshold().unwrap_or(0);
        Probe {
            bits,
            limit,
            threshold,
            matches_only: false,
        }
    }
}

/// Names one state of a collection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Revision {
    /// Counts the writes.
    pub counter: i64,
    /// Random, since a restored database can repeat a count.
    pub token: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    pub engine: EngineKind,
    /// Whether a user named the engine, rather than leaving the choice to the service.
    pub engine_chosen: bool,
    pub encoding: Encoding,
    pub false_accept_rate: f64,
    pub keep_features: bool,
    pub keep_crops: bool,
    pub index: Index,
}

impl Settings {
    /// Those of a collection for which the user has named none.
    pub fn defaults(engine: EngineKind) -> Self {
        Self {
            engine,
            engine_chosen: false,
            encoding: Encoding::default(),
            false_accept_rate: DEFAULT_FALSE_ACCEPT_RATE,
            keep_features: true,
            keep_crops: false,
            index: Index::Memory,
        }
    }
}

/// Where identify searches.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Index {
    Memory,
    Postgres,
}

/// What names a norm, and what it was frozen from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NormTag {
    pub number: i32,
    /// Of the model, the encoding and the norm's values: b-strings compare only if it is the same.
    pub fingerprint: String,
    pub subjects: usize,
}

/// A renorm that is under way. Faces are re-encoded in order of id.
#[derive(Clone, Debug)]
pub struct Renorm {
    pub norm: NormTag,
    pub last_face_done: Uuid,
    pub faces_done: usize,
}
