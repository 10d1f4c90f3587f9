//! A collection and its settings, as JSON.

use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, serde_as};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::collection::{Collection, Index};
use crate::dfm::encoding::{Competition, Encoding, Values};
use crate::http::thresholds::ThresholdsJson;
use crate::http::wire::{CompetitionName, IndexName, ValuesName, parse_optional_name};
use crate::model::EngineKind;
use crate::service::{Code, CollectionChange, GABOR_NOTICE, Renaming, Result, SettingsChange};
use crate::store::UnusableFace;

/// What is left out stays as it is, or takes its default in a new collection.
#[serde_as]
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = CollectionSettings, example = json!({"false_accept_rate": 0.001}))]
pub struct CollectionSettingsJson {
    /// What turns a photo into features: `gabor`, `neural`, one of your own, or `external`, with
    /// which the caller sends them.
    #[serde_as(as = "Option<DisplayFromStr>")]
    #[schema(value_type = Option<String>, example = "neural")]
    engine: Option<EngineKind>,
    encoding: Option<EncodingJson>,
    /// The chance that a stranger's face is accepted, per call. The default is 0.001.
    #[schema(minimum = 1e-9, maximum = 0.1)]
    false_accept_rate: Option<f64>,
    /// Whether each face's features are stored, without which the norm cannot change. The default
    /// is true.
    keep_features: Option<bool>,
    /// Whether a 64x64 grey crop of each face is stored. The default is false, and turning it off
    /// deletes them.
    keep_crops: Option<bool>,
    /// Whether a small colour picture of each face is stored, with which the collection can move to
    /// another engine. The default is false, and turning it off deletes them.
    keep_portraits: Option<bool>,
    #[schema(value_type = Option<IndexName>)]
    index: Option<Index>,
    /// Only with PATCH: the new name. The keys that are tied to the collection follow it.
    name: Option<String>,
    /// Only with PATCH: trade names with the collection that has `name`. Keys stay with the names.
    swap: Option<bool>,
    /// Only with PATCH: let a move to another engine end even if some subjects are left without
    /// faces.
    drop_unusable: Option<bool>,
}

impl CollectionSettingsJson {
    pub fn for_put(self) -> Result<SettingsChange> {
        if self.name.is_some() || self.swap.is_some() || self.drop_unusable.is_some() {
            return Err(Code::BadRequest.because("`name`, `swap` and `drop_unusable` take PATCH"));
        }
        Ok(self.into())
    }

    pub fn for_patch(self) -> Result<CollectionChange> {
        let renaming = match (
            parse_optional_name(self.name.as_deref(), "name")?,
            self.swap,
        ) {
            (Some(name), Some(true)) => Some(Renaming::SwapWith(name)),
            (None, Some(true)) => {
                return Err(Code::BadRequest.because("`swap` takes the other's `name`"));
            }
            (name, _) => name.map(Renaming::To),
        };
        Ok(CollectionChange {
            renaming,
            may_strand: self.drop_unusable,
            settings: self.into(),
        })
    }
}

impl From<CollectionSettingsJson> for SettingsChange {
    fn from(json: CollectionSettingsJson) -> Self {
        Self {
            engine: json.engine,
            encoding: json.encoding.map(Into::into),
            false_accept_rate: json.false_accept_rate,
            keep_features: json.keep_features,
            keep_crops: json.keep_crops,
            keep_portraits: json.keep_portraits,
            index: json.index,
        }
    }
}

/// How features become bits. Only `gabor` offers a choice.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = Encoding)]
struct EncodingJson {
    #[schema(value_type = ValuesName)]
    values: Values,
    #[schema(value_type = Option<CompetitionName>)]
    competition: Option<Competition>,
    /// The bits set in each competition: Kite's m or k. The default is half.
    active_bits: Option<u16>,
    /// 48, or 24 for the most relevant ones.
    landmarks: Option<u8>,
}

impl From<EncodingJson> for Encoding {
    fn from(json: EncodingJson) -> Self {
        let default = Self::default();
        let competition = json.competition.unwrap_or(default.competition);
        let landmarks = json.landmarks.unwrap_or(default.landmarks);
        let half_active = Self::new(json.values, competition, landmarks);
        Self {
            active_bits: json.active_bits.unwrap_or(half_active.active_bits),
            ..half_active
        }
    }
}

impl From<Encoding> for EncodingJson {
    fn from(encoding: Encoding) -> Self {
        Self {
            values: encoding.values,
            competition: Some(encoding.competition),
            active_bits: Some(encoding.active_bits),
            landmarks: Some(encoding.landmarks),
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Collection)]
pub struct CollectionJson {
    #[schema(example = "default")]
    name: String,
    #[schema(example = "neural")]
    engine: String,
    /// What it costs that the engine is `gabor`, and how to get a better one. Null if the engine is
    /// another, or was chosen.
    engine_notice: Option<&'static str>,
    /// The hash of the model that made this collection's faces.
    model: String,
    encoding: EncodingJson,
    #[schema(example = 0.001)]
    false_accept_rate: f64,
    keep_features: bool,
    keep_crops: bool,
    keep_portraits: bool,
    #[schema(value_type = IndexName)]
    index: Index,
    subjects: i64,
    faces: i64,
    /// The number of the present norm.
    #[schema(example = 1)]
    norm: i32,
    /// Null unless a renorm is under way.
    renorm: Option<RenormProgressJson>,
    /// Null unless a move to another engine is under way.
    r#move: Option<MoveProgressJson>,
    thresholds: ThresholdsJson,
}

#[derive(Serialize, ToSchema)]
#[schema(as = MoveProgress)]
struct MoveProgressJson {
    engine: String,
    faces_done: i64,
    /// Above 0, the move is waiting: so many subjects have no face that the new engine can use.
    /// Enroll other photos of them, delete them, or send `drop_unusable`.
    stranded_subjects: i64,
}

#[derive(Serialize, ToSchema)]
#[schema(as = RenormProgress)]
struct RenormProgressJson {
    /// The number of the coming norm.
    norm: i32,
    faces_done: i64,
}

impl From<Collection> for CollectionJson {
    fn from(collection: Collection) -> Self {
        let thresholds = ThresholdsJson::from(&collection);
        let settings = collection.settings;
        let renorm = collection.renorm.map(|renorm| RenormProgressJson {
            norm: renorm.norm.number,
            faces_done: renorm.faces_done as i64,
        });
        let engine_move = collection.engine_move.map(|state| MoveProgressJson {
            engine: state.engine.to_string(),
            faces_done: state.faces_done as i64,
            stranded_subjects: state.hold.map_or(0, |hold| hold.stranded_subjects as i64),
        });
        let is_gabor_unasked = settings.engine == EngineKind::Gabor && !settings.engine_chosen;
        Self {
            name: collection.name,
            engine: settings.engine.to_string(),
            engine_notice: is_gabor_unasked.then_some(GABOR_NOTICE),
            model: collection.model,
            encoding: settings.encoding.into(),
            false_accept_rate: settings.false_accept_rate,
            keep_features: settings.keep_features,
            keep_crops: settings.keep_crops,
            keep_portraits: settings.keep_portraits,
            index: settings.index,
            subjects: collection.lifecycle.subjects as i64,
            faces: collection.lifecycle.faces as i64,
            norm: collection.norm.number,
            renorm,
            r#move: engine_move,
            thresholds,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = CollectionList)]
pub struct CollectionListJson {
    pub collections: Vec<CollectionJson>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = UnusableFace)]
pub struct UnusableFaceJson {
    face_id: Uuid,
    subject: String,
    reason: String,
}

impl From<UnusableFace> for UnusableFaceJson {
    fn from(face: UnusableFace) -> Self {
        Self {
            face_id: face.id,
            subject: face.subject,
            reason: face.refusal,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = UnusableFacePage)]
pub struct UnusableFacePageJson {
    pub faces: Vec<UnusableFaceJson>,
    /// Null on the last page.
    pub next_cursor: Option<Uuid>,
}
