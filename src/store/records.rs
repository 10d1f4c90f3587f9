//! The JSON in a collection's row. Every later version reads what is stored here, so a name never
//! changes and a new field has a default. The calibration is free of that, since it can be made
//! again.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sqlx::postgres::PgRow;
use sqlx::types::Json;
use sqlx::{FromRow, Row};
use uuid::Uuid;

use crate::collection::{Collection, Index, NormTag, Renorm, Revision, Settings};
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
        let calibration: Option<Value> = row.try_get("calibration")?;
        Ok(Self {
            id: row.try_get("id")?,
            name: row.try_get("name")?,
            settings: settings.into(),
            model: row.try_get("model")?,
            revision: Revision {
                counter: row.try_get("counter")?,
                token: row.try_get("token")?,
            },
            lifecycle: contents.lifecycle(),
            last_subject: contents.last_subject,
            dimensions: contents.dimensions,
            norm: norm.into(),
            renorm: renorm.map(|Json(renorm)| renorm.into()),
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
    norm: NormTagRecord,
    #[serde(rename = "after")]
    last_face_done: Uuid,
    #[serde(rename = "done")]
    faces_done: usize,
}

impl From<Renorm> for RenormRecord {
    fn from(
        Renorm {
            norm,
            last_face_done,
            faces_done,
        }: Renorm,
    ) -> Self {
        Self {
            norm: norm.into(),
            last_face_done,
            faces_done,
        }
    }
}

impl From<RenormRecord> for Renorm {
    fn from(
        RenormRecord {
            norm,
            last_face_done,
            faces_done,
        }: RenormRecord,
    ) -> Self {
        Self {
            norm: norm.into(),
            last_face_done,
            faces_done,
        }
    }
}
