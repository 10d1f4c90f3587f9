//! The JSON in a collection's row. Every later version reads what is stored here, so a name never
//! changes and a new field has a default. The calibration is free of that, since it can be made
//! again.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sqlx::postgres::PgRow;
use sqlx::types::Json;
use sqlx::{FromRow, Row};
use uuid::Uuid;

use crate::collection::{Collection, EngineMove, Hold, Index, NormTag, Renorm, Revision, Settings};
use crate::dfm::calibration::Calibration;
use crate::dfm::encoding::Encoding;
use crate::dfm::lifecycle::Lifecycle;
use crate::model::EngineKind;

impl FromRow<'_, PgRow> for Collection {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let Json::<SettingsRecord>(settings) = row.try_get("settings")?;
        let Json::<ContentsRecord>(contents) = row.try_get("contents")?;
        let Json::<NormTagRecord>(norm) = row.try_get("norm")?;
        let renorm: Option<Json<RenormRecord>> = row.try_get("renorm")?;
        let engine_move: Option<Json<MoveRecord>> = row.try_get("engine_move")?;
        let model: String = row.try_get("model")?;
        let calibration: Option<Value> = row.try_get("calibration")?;
        Ok(Self {
            id: row.try_get("id")?,
            name: row.try_get("name")?,
            settings: settings.into(),
            revision: Revision {
                counter: row.try_get("counter")?,
                token: row.try_get("token")?,
            },
            lifecycle: contents.lifecycle(),
            last_subject: contents.last_subject,
            dimensions: contents.dimensions,
            norm: norm.into(),
            renorm: renorm.map(|Json(renorm)| renorm.into_renorm(&model)),
            engine_move: engine_move.map(|Json(record)| record.into()),
            model,
            calibration: calibration.and_then(Calibration::from_stored),
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct SettingsRecord {
    engine: EngineKind,
    engine_chosen: bool,
    encoding: Encoding,
    false_accept_rate: f64,
    keep_features: bool,
    keep_crops: bool,
    #[serde(default)]
    keep_portraits: bool,
    index: Index,
}

impl From<Settings> for SettingsRecord {
    fn from(settings: Settings) -> Self {
        Self {
            engine: settings.engine,
            engine_chosen: settings.engine_chosen,
            encoding: settings.encoding,
            false_accept_rate: settings.false_accept_rate,
            keep_features: settings.keep_features,
            keep_crops: settings.keep_crops,
            keep_portraits: settings.keep_portraits,
            index: settings.index,
        }
    }
}

impl From<SettingsRecord> for Settings {
    fn from(record: SettingsRecord) -> Self {
        Self {
            engine: record.engine,
            engine_chosen: record.engine_chosen,
            encoding: record.encoding,
            false_accept_rate: record.false_accept_rate,
            keep_features: record.keep_features,
            keep_crops: record.keep_crops,
            keep_portraits: record.keep_portraits,
            index: record.index,
        }
    }
}

/// The fields of the record that differ.
pub fn changed_settings(old: Settings, new: Settings) -> Map<String, Value> {
    let old = json!(SettingsRecord::from(old));
    let Value::Object(mut fields) = json!(SettingsRecord::from(new)) else {
        unreachable!("a record is an object");
    };
    fields.retain(|name, value| old[name] != *value);
    fields
}

#[derive(Default, Serialize, Deserialize)]
pub struct ContentsRecord {
    subjects: usize,
    subjects_with_faces: usize,
    faces: usize,
    #[serde(rename = "bare_faces")]
    faces_without_features: usize,
    #[serde(rename = "uncalibrated")]
    changes_since_calibration: usize,
    #[serde(rename = "newcomers")]
    subjects_since_freeze: usize,
    #[serde(default)]
    faces_since_freeze: usize,
    last_subject: i64,
    dimensions: Option<usize>,
}

impl ContentsRecord {
    pub fn of(collection: &Collection) -> Self {
        let lifecycle = collection.lifecycle;
        Self {
            subjects: lifecycle.subjects,
            subjects_with_faces: lifecycle.subjects_with_faces,
            faces: lifecycle.faces,
            faces_without_features: lifecycle.faces_without_features,
            changes_since_calibration: lifecycle.changes_since_calibration,
            subjects_since_freeze: lifecycle.subjects_since_freeze,
            faces_since_freeze: lifecycle.faces_since_freeze,
            last_subject: collection.last_subject,
            dimensions: collection.dimensions,
        }
    }

    fn lifecycle(&self) -> Lifecycle {
        Lifecycle {
            subjects: self.subjects,
            subjects_with_faces: self.subjects_with_faces,
            faces: self.faces,
            faces_without_features: self.faces_without_features,
            changes_since_calibration: self.changes_since_calibration,
            subjects_since_freeze: self.subjects_since_freeze,
            faces_since_freeze: self.faces_since_freeze,
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct NormTagRecord {
    number: i32,
    fingerprint: String,
    subjects: usize,
}

impl From<NormTag> for NormTagRecord {
    fn from(
        NormTag {
            number,
            fingerprint,
            subjects,
        }: NormTag,
    ) -> Self {
        Self {
            number,
            fingerprint,
            subjects,
        }
    }
}

impl From<NormTagRecord> for NormTag {
    fn from(
        NormTagRecord {
            number,
            fingerprint,
            subjects,
        }: NormTagRecord,
    ) -> Self {
        Self {
            number,
            fingerprint,
            subjects,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct RenormRecord {
    /// The collection's own, if there is none.
    model: Option<String>,
    norm: NormTagRecord,
    #[serde(rename = "after")]
    last_face_done: Uuid,
    #[serde(rename = "done")]
    faces_done: usize,
}

impl From<Renorm> for RenormRecord {
    fn from(renorm: Renorm) -> Self {
        Self {
            model: Some(renorm.model),
            norm: renorm.norm.into(),
            last_face_done: renorm.last_face_done,
            faces_done: renorm.faces_done,
        }
    }
}

impl RenormRecord {
    fn into_renorm(self, collections_model: &str) -> Renorm {
        Renorm {
            model: self.model.unwrap_or_else(|| collections_model.to_owned()),
            norm: self.norm.into(),
            last_face_done: self.last_face_done,
            faces_done: self.faces_done,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct MoveRecord {
    engine: EngineKind,
    model: String,
    encoding: Encoding,
    norm: Option<NormTagRecord>,
    last_face_done: Uuid,
    faces_done: usize,
    may_strand: bool,
    /// The stranded subjects, and the count of writes.
    hold: Option<(usize, i64)>,
}

impl From<EngineMove> for MoveRecord {
    fn from(state: EngineMove) -> Self {
        Self {
            engine: state.engine,
            model: state.model,
            encoding: state.encoding,
            norm: state.norm.map(Into::into),
            last_face_done: state.last_face_done,
            faces_done: state.faces_done,
            may_strand: state.may_strand,
            hold: state
                .hold
                .map(|hold| (hold.stranded_subjects, hold.counter)),
        }
    }
}

impl From<MoveRecord> for EngineMove {
    fn from(record: MoveRecord) -> Self {
        let hold = |(stranded_subjects, counter)| Hold {
            stranded_subjects,
            counter,
        };
        Self {
            engine: record.engine,
            model: record.model,
            encoding: record.encoding,
            norm: record.norm.map(Into::into),
            last_face_done: record.last_face_done,
            faces_done: record.faces_done,
            may_strand: record.may_strand,
            hold: record.hold.map(hold),
        }
    }
}
