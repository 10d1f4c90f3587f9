//! Format 1 of an export: a header, a line per face, and an ending.
//!
//! Users keep such files, so these types only ever gain fields that may be missing. They share only
//! the enums of plain words with the rest of the crate.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::base64::Base64;
use serde_with::{serde_as, skip_serializing_none};
use uuid::Uuid;

use crate::collection::{Collection, Index, NormTag, Settings};
use crate::dfm::calibration::Calibration;
use crate::dfm::encoding::{Competition, Encoding, Values};
use crate::dfm::features::Features;
use crate::dfm::fidelity::Fidelity;
use crate::dfm::imprint::Description;
use crate::dfm::norm::Norm;
use crate::http::wire::{parse_imprint, parse_quality};
use crate::model::EngineKind;
use crate::service::{Ending, Fault, Header, Input, Template};
use crate::store::{ExportRow, PixelBox};

/// The value of `likeness_export`.
pub const EXPORT_FORMAT: u32 = 1;

#[derive(Serialize)]
pub struct HeaderLineV1 {
    likeness_export: u32,
    collection: HeaderV1,
}

/// A subject with one of its faces, or alone if it has none.
#[serde_as]
#[skip_serializing_none]
#[derive(Serialize)]
pub struct FaceLineV1 {
    subject: String,
    metadata: Option<Box<RawValue>>,
    face_id: Option<Uuid>,
    r#box: Option<BoxV1>,
    template: Option<TemplateV1>,
    stored_features: Option<StoredFeaturesV1>,
    #[serde_as(as = "Option<Base64>")]
    crop: Option<Vec<u8>>,
    #[serde_as(as = "Option<Base64>")]
    portrait: Option<Vec<u8>>,
}

#[derive(Serialize)]
pub struct EndingLineV1 {
    end: EndingV1,
}

#[derive(Serialize, Deserialize)]
pub struct HeaderV1 {
    settings: SettingsV1,
    model: String,
    norm: NormTagV1,
    norm_values: NormV1,
}

#[derive(Serialize, Deserialize)]
struct SettingsV1 {
    engine: EngineKind,
    engine_chosen: bool,
    encoding: EncodingV1,
    false_accept_rate: f64,
    keep_features: bool,
    keep_crops: bool,
    #[serde(default)]
    keep_portraits: bool,
    index: Index,
}

#[derive(Serialize, Deserialize)]
struct EncodingV1 {
    values: Values,
    competition: Competition,
    active_bits: u16,
    landmarks: u8,
}

#[derive(Serialize, Deserialize)]
struct NormTagV1 {
    number: i32,
    fingerprint: String,
    subjects: usize,
}

#[derive(Serialize, Deserialize)]
struct NormV1 {
    mean: Vec<f32>,
    standard_deviation: Vec<f32>,
}

#[derive(Serialize, Deserialize)]
pub struct BoxV1 {
    x: i32,
    y: i32,
    width: i32,
    height: i32,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
pub struct TemplateV1 {
    norm: i32,
    /// Base64 of the b-string.
    bits: String,
    fingerprint: Option<String>,
    quality: Option<f64>,
}

#[serde_as]
#[derive(Serialize, Deserialize)]
pub struct StoredFeaturesV1 {
    model: String,
    /// Little-endian 16-bit integers.
    #[serde_as(as = "Base64")]
    values: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct EndingV1 {
    faces: usize,
    fingerprint: String,
    /// A calibration, which only the version that wrote it reads.
    thresholds: Option<serde_json::Value>,
}

impl From<Header> for HeaderLineV1 {
    fn from(header: Header) -> Self {
        let collection = HeaderV1 {
            settings: header.settings.into(),
            model: header.model,
            norm: NormTagV1 {
                number: header.norm.number,
                fingerprint: header.norm.fingerprint,
                subjects: header.norm.subjects,
            },
            norm_values: NormV1 {
                mean: header.norm_values.mean,
                standard_deviation: header.norm_values.standard_deviation,
            },
        };
        Self {
            likeness_export: EXPORT_FORMAT,
            collection,
        }
    }
}

impl From<HeaderV1> for Header {
    fn from(header: HeaderV1) -> Self {
        Self {
            settings: header.settings.into(),
            model: header.model,
            norm: NormTag {
                number: header.norm.number,
                fingerprint: header.norm.fingerprint,
                subjects: header.norm.subjects,
            },
            norm_values: Norm {
                mean: header.norm_values.mean,
                standard_deviation: header.norm_values.standard_deviation,
            },
        }
    }
}

impl From<Settings> for SettingsV1 {
    fn from(settings: Settings) -> Self {
        Self {
            engine: settings.engine,
            engine_chosen: settings.engine_chosen,
            encoding: EncodingV1 {
                values: settings.encoding.values,
                competition: settings.encoding.competition,
                active_bits: settings.encoding.active_bits,
                landmarks: settings.encoding.landmarks,
            },
            false_accept_rate: settings.false_accept_rate,
            keep_features: settings.keep_features,
            keep_crops: settings.keep_crops,
            keep_portraits: settings.keep_portraits,
            index: settings.index,
        }
    }
}

impl From<SettingsV1> for Settings {
    fn from(settings: SettingsV1) -> Self {
        Self {
            engine: settings.engine,
            engine_chosen: settings.engine_chosen,
            encoding: Encoding {
                values: settings.encoding.values,
                competition: settings.encoding.competition,
                active_bits: settings.encoding.active_bits,
                landmarks: settings.encoding.landmarks,
            },
            false_accept_rate: settings.false_accept_rate,
            keep_features: settings.keep_features,
            keep_crops: settings.keep_crops,
            keep_portraits: settings.keep_portraits,
            index: settings.index,
        }
    }
}

impl FaceLineV1 {
    pub fn new(collection: &Collection, row: ExportRow) -> Self {
        let template = row.bits.map(|bits| TemplateV1 {
            norm: collection.norm.number,
            bits: BASE64_STANDARD.encode(bits.bytes()),
            fingerprint: Some(collection.norm.fingerprint.clone()),
            quality: row.fidelity.map(Fidelity::share),
        });
        let stored_features = row.features.map(|features| StoredFeaturesV1 {
            model: collection.model.clone(),
            values: features.to_bytes(),
        });
        Self {
            subject: row.name,
            metadata: row.metadata,
            face_id: row.id,
            r#box: row.bounds.map(Into::into),
            template,
            stored_features,
            crop: row.crop,
            portrait: row.portrait,
        }
    }
}

impl From<PixelBox> for BoxV1 {
    fn from([x, y, width, height]: PixelBox) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }
}

impl From<BoxV1> for PixelBox {
    fn from(bounds: BoxV1) -> Self {
        [bounds.x, bounds.y, bounds.width, bounds.height]
    }
}

impl TryFrom<TemplateV1> for Template {
    type Error = Fault;

    fn try_from(template: TemplateV1) -> Result<Self, Fault> {
        Ok(Self {
            norm: template.norm,
            imprint: parse_imprint(&template.bits, template.quality)?,
            fingerprint: template.fingerprint,
        })
    }
}

impl StoredFeaturesV1 {
    /// The template beside them holds their quality.
    pub fn into_input(self, template: Option<TemplateV1>) -> Result<Input, Fault> {
        let description = Description {
            features: Features::from_bytes(&self.values),
            fidelity: parse_quality(template.and_then(|template| template.quality))?,
        };
        Ok(Input::Stored {
            model: self.model,
            description,
        })
    }
}

impl From<Ending> for EndingLineV1 {
    fn from(ending: Ending) -> Self {
        let end = EndingV1 {
            faces: ending.faces,
            fingerprint: ending.fingerprint,
            thresholds: ending
                .calibration
                .map(|calibration| serde_json::json!(calibration)),
        };
        Self { end }
    }
}

impl From<EndingV1> for Ending {
    fn from(ending: EndingV1) -> Self {
        Self {
            faces: ending.faces,
            fingerprint: ending.fingerprint,
            calibration: ending.thresholds.and_then(Calibration::from_stored),
        }
    }
}
