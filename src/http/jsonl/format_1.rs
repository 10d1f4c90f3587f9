//! Format 1 of an export: a header, a line per face, and an ending.
//!
//! Users keep such files, so these types never change. They share only the enums of plain words
//! with the rest of the crate.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::base64::Base64;
use serde_with::{serde_as, skip_serializing_none};
use uuid::Uuid;

use crate::collection::{Collection, Index, NormTag, Settings};
use crate::dfm::calibration::{Basis, Calibration};
use crate::dfm::encoding::{Competition, Encoding, Values};
use crate::dfm::features::Features;
use crate::dfm::impostors::Impostors;
use crate::dfm::norm::Norm;
use crate::http::base64::decode_template_bits;
use crate::model::EngineKind;
use crate::service::{Ending, Fault, Header, Input, Template};
use crate::store::{ExportRow, PixelBox};

/// The value of `likeness_export`.
pub const EXPORT_FORMAT: u32 = 1;
/// The version of the thresholds that an ending holds.
const FORMAT_1_THRESHOLDS: u32 = 1;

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

#[derive(Serialize, Deserialize)]
pub struct TemplateV1 {
    norm: i32,
    /// Base64 of the b-string.
    bits: String,
    fingerprint: Option<String>,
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
    calibration: Option<CalibrationV1>,
}

#[derive(Serialize, Deserialize)]
struct CalibrationV1 {
    strangers: ImpostorsV1,
    basis: BasisV1,
    subjects: usize,
}

#[derive(Serialize, Deserialize)]
struct ImpostorsV1 {
    median: f64,
    spread: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum BasisV1 {
    Shipped,
    Blended,
    Collection,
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
            bits: decode_template_bits(&template.bits)?,
            fingerprint: template.fingerprint,
        })
    }
}

impl From<StoredFeaturesV1> for Input {
    fn from(stored: StoredFeaturesV1) -> Self {
        Self::Stored {
            model: stored.model,
            features: Features::from_bytes(&stored.values),
        }
    }
}

impl From<Ending> for EndingLineV1 {
    fn from(ending: Ending) -> Self {
        let end = EndingV1 {
            faces: ending.faces,
            fingerprint: ending.fingerprint,
            calibration: ending.calibration.map(Into::into),
        };
        Self { end }
    }
}

impl From<EndingV1> for Ending {
    fn from(ending: EndingV1) -> Self {
        Self {
            faces: ending.faces,
            fingerprint: ending.fingerprint,
            calibration: ending.calibration.map(Into::into),
        }
    }
}

impl From<Calibration> for CalibrationV1 {
    fn from(calibration: Calibration) -> Self {
        Self {
            strangers: ImpostorsV1 {
                median: calibration.impostors.median,
                spread: calibration.impostors.spread,
            },
            basis: match calibration.basis {
                Basis::Shipped => BasisV1::Shipped,
                Basis::Blended => BasisV1::Blended,
                Basis::Collection => BasisV1::Collection,
            },
            subjects: calibration.subjects,
        }
    }
}

impl From<CalibrationV1> for Calibration {
    fn from(calibration: CalibrationV1) -> Self {
        Self {
            version: FORMAT_1_THRESHOLDS,
            impostors: Impostors {
                median: calibration.strangers.median,
                spread: calibration.strangers.spread,
            },
            basis: match calibration.basis {
                BasisV1::Shipped => Basis::Shipped,
                BasisV1::Blended => Basis::Blended,
                BasisV1::Collection => Basis::Collection,
            },
            subjects: calibration.subjects,
        }
    }
}
