//! A collection as the service thinks of it, apart from how it is stored or sent.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::dfm::bstring::BString;
use crate::dfm::calibration::{Calibration, DEFAULT_FALSE_ACCEPT_RATE};
use crate::dfm::encoding::Encoding;
use crate::dfm::evidence::UnusableEvidence;
use crate::dfm::lifecycle::Lifecycle;
use crate::dfm::panel::Panel;
use crate::dfm::rivals::Stakes;
use crate::dfm::similarity::SimilarityScale;
use crate::gallery::{EXACT_UP_TO, Probe};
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
    /// No renorm runs beside one.
    pub engine_move: Option<EngineMove>,
    /// `None` if another version made it, until it is made again.
    pub calibration: Option<Calibration>,
}

impl Collection {
    /// Whether the write that makes it has yet to commit. It has no model and no norm until then.
    pub fn is_new(&self) -> bool {
        self.revision.counter == 0
    }

    pub fn coding(&self) -> Coding {
        Coding {
            engine: self.settings.engine,
            model: self.model.clone(),
            encoding: self.settings.encoding,
            norm: self.norm.clone(),
        }
    }

    pub fn coding_after(&self, renorm: &Renorm) -> Coding {
        Coding {
            model: renorm.model.clone(),
            norm: renorm.norm.clone(),
            ..self.coding()
        }
    }

    /// Its subjects and faces.
    pub fn rows(&self) -> usize {
        self.lifecycle.subjects + self.lifecycle.faces
    }

    pub fn unusable_evidence(&self) -> Option<UnusableEvidence> {
        self.calibration?.unusable
    }

    /// The subjects whose number is a multiple of this are on the panel.
    pub fn panel_stride(&self) -> i64 {
        Panel::stride(self.lifecycle.subjects_with_faces)
    }

    /// Those of a search of the whole collection.
    pub fn search_stakes(&self, false_accept_rate: f64) -> Stakes {
        Stakes {
            false_accept_rate,
            faces: self.lifecycle.faces,
        }
    }

    /// For a typical pair, in a call that gives a stranger so many faces to resemble. `None` while
    /// no one is accepted.
    pub fn typical_threshold(&self, faces: usize) -> Option<u32> {
        let stakes = Stakes {
            false_accept_rate: self.settings.false_accept_rate,
            faces,
        };
        let level = self.calibration?.typical_rivals?.level(stakes);
        Some(self.scale().differing(level))
    }

    /// The most differing bits that may be a match in a search, before the pair is judged.
    pub fn loosest_threshold(&self, false_accept_rate: f64) -> Option<u32> {
        let level = self
            .calibration?
            .loosest_level(self.search_stakes(false_accept_rate))?;
        Some(self.scale().differing(level))
    }

    pub fn scale(&self) -> SimilarityScale {
        SimilarityScale::of(self.settings.encoding)
    }

    /// A search for the `limit` subjects that are nearest to `bits`.
    pub fn probe(&self, bits: BString, limit: usize, false_accept_rate: f64) -> Probe {
        let threshold = self.loosest_threshold(false_accept_rate).unwrap_or(0);
        Probe {
            bits,
            limit,
            threshold,
            matches_only: false,
        }
    }

    /// A search for the nearest subject, if that one can match.
    pub fn probe_for_match(&self, bits: BString, false_accept_rate: f64) -> Probe {
        Probe {
            // A quick scan is left to find the rare match beyond the threshold too.
            matches_only: self.lifecycle.faces > EXACT_UP_TO,
            ..self.probe(bits, 1, false_accept_rate)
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
    pub keep_portraits: bool,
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
            keep_portraits: false,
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

/// What names a way from features to b-strings.
pub struct Coding {
    pub engine: EngineKind,
    pub model: String,
    pub encoding: Encoding,
    pub norm: NormTag,
}

/// A renorm that is under way. Faces are re-encoded in order of id.
#[derive(Clone, Debug)]
pub struct Renorm {
    /// The latest that takes the collection's features.
    pub model: String,
    pub norm: NormTag,
    pub last_face_done: Uuid,
    pub faces_done: usize,
}

/// A move to another engine that is under way. It goes through the faces in order of id, twice: to
/// take their features, and once a norm is frozen from those, to encode them.
#[derive(Clone, Debug, PartialEq)]
pub struct EngineMove {
    pub engine: EngineKind,
    pub model: String,
    pub encoding: Encoding,
    /// `None` during the first pass.
    pub norm: Option<NormTag>,
    pub last_face_done: Uuid,
    /// How many portraits have been looked at.
    pub faces_done: usize,
    /// Whether it may leave a subject without faces.
    pub may_strand: bool,
    pub hold: Option<Hold>,
}

/// Why a move that is ready does not switch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hold {
    /// How many have no face that the new engine can use.
    pub stranded_subjects: usize,
    /// The count of writes at which that was so.
    pub counter: i64,
}

impl EngineMove {
    pub fn coding(&self) -> Option<Coding> {
        Some(Coding {
            engine: self.engine,
            model: self.model.clone(),
            encoding: self.encoding,
            norm: self.norm.clone()?,
        })
    }
}
