//! A collection and its settings, as JSON.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::collection::{Collection, Index};
use crate::dfm::encoding::{Competition, Encoding, Values};
use crate::http::thresholds::ThresholdsJson;
use crate::http::wire::{CompetitionName, EngineName, IndexName, ValuesName};
use crate::model::EngineKind;
use crate::service::SettingsChange;

/// What is left out stays as it is, or takes its default in a new collection.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = CollectionSettings, example = json!({"false_accept_rate": 0.001}))]
pub struct CollectionSettingsJson {
    #[schema(value_type = Option<EngineName>)]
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
    #[schema(value_type = Option<IndexName>)]
    index: Option<Index>,
}

impl From<CollectionSettingsJson> for SettingsChange {
    fn from(json: CollectionSettingsJson) -> Self {
        Self {
            engine: json.engine,
            encoding: json.encoding.map(Into::into),
            false_accept_rate: json.false_accept_rate,
            keep_features: json.keep_features,
            keep_crops: json.keep_crops,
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
    #[schema(value_type = EngineName)]
    engine: EngineKind,
    /// The hash of the model that made this collection's faces.
    model: String,
    encoding: EncodingJson,
    #[schema(example = 0.001)]
    false_accept_rate: f64,
    keep_features: bool,
    keep_crops: bool,
    #[schema(value_type = IndexName)]
    index: Index,
    subjects: i64,
    faces: i64,
    /// The number of the present norm.
    #[schema(example = 1)]
    norm: i32,
    /// Null unless a renorm is under way.
    renorm: Option<RenormProgressJson>,
    thresholds: ThresholdsJson,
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
        Self {
            name: collection.name,
            engine: settings.engine,
            model: collection.model,
            encoding: settings.encoding.into(),
            false_accept_rate: settings.false_accept_rate,
            keep_features: settings.keep_features,
            keep_crops: settings.keep_crops,
            index: settings.index,
            subjects: collection.lifecycle.subjects as i64,
            faces: collection.lifecycle.faces as i64,
            norm: collection.norm.number,
            renorm,
            thresholds,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = CollectionList)]
pub struct CollectionListJson {
    pub collections: Vec<CollectionJson>,
}
