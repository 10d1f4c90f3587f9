//! The export format: JSON Lines, with a header, a line per face, and an ending.

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_with::base64::Base64;
use serde_with::{serde_as, skip_serializing_none};
use uuid::Uuid;

use super::face_json::FaceFields;
use super::json::{bounded_array, parse_json};
use super::wire::{BoxJson, TemplateJson, parse_metadata};
use crate::dfm::features::Features;
use crate::regional::CROP_SIDE;
use crate::service::{Code, Ending, Header, ImportLine, Input, Name, Result, Template};
use crate::store::{Collection, ExportRow};

const FORMAT: u32 = 1;

/// One line of any of the three kinds.
#[serde_as]
#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    likeness_export: Option<u32>,
    /// Parsed once the format is known.
    collection: Option<Box<RawValue>>,

    subject: Option<String>,
    metadata: Option<Box<RawValue>>,
    face_id: Option<Uuid>,
    r#box: Option<BoxJson>,
    template: Option<TemplateJson>,
    stored_features: Option<StoredFeatures>,
    #[serde_as(as = "Option<Base64>")]
    crop: Option<Vec<u8>>,
    image: Option<String>,
    #[serde(default, deserialize_with = "bounded_array")]
    graph: Option<Vec<Vec<f32>>>,
    #[serde(default, deserialize_with = "bounded_array")]
    features: Option<Vec<f32>>,
    /// What `encode` returns beside a face.
    #[serde(skip_serializing, rename = "landmarks")]
    _landmarks: Option<serde::de::IgnoredAny>,
    #[serde(skip_serializing, rename = "flaw")]
    _flaw: Option<serde::de::IgnoredAny>,
    #[serde(skip_serializing, rename = "phases")]
    _phases: Option<serde::de::IgnoredAny>,

    end: Option<Ending>,
}

#[serde_as]
#[derive(Serialize, Deserialize)]
struct StoredFeatures {
    model: String,
    /// Little-endian 16-bit integers.
    #[serde_as(as = "Base64")]
    values: Vec<u8>,
}

pub enum Parsed {
    Header(Box<Header>),
    Subject(Box<ImportLine>),
    Ending(Ending),
}

impl Line {
    pub fn header(header: &Header) -> Self {
        Self {
            likeness_export: Some(FORMAT),
            collection: Some(to_raw_value(header).expect("plain data")),
            ..Self::default()
        }
    }

    pub fn face(collection: &Collection, row: ExportRow) -> Self {
        Self {
            subject: Some(row.name),
            metadata: row.metadata,
            face_id: row.id,
            r#box: row.bounds.map(Into::into),
            template: row
                .bits
                .map(|bits| Template::under(&collection.norm, bits).into()),
            stored_features: row.features.map(|features| StoredFeatures {
                model: collection.model.clone(),
                values: features.to_bytes(),
            }),
            crop: row.crop,
            ..Self::default()
        }
    }

    pub fn ending(ending: Ending) -> Self {
        Self {
            end: Some(ending),
            ..Self::default()
        }
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        serde_json::to_writer(&mut *out, self).expect("plain data");
        out.push(b'\n');
    }

    pub fn parse(json: &[u8]) -> Result<Parsed> {
        let line: Self = parse_json(json)?;
        match (line.likeness_export, &line.collection, line.end) {
            (Some(FORMAT), Some(header), _) => {
                return parse_json(header.get().as_bytes()).map(Parsed::Header);
            }
            (Some(format), ..) => {
                return Err(Code::BadLine.because(format!(
                    "this version reads whole headers of format {FORMAT}, and this is format {format}"
                )));
            }
            (.., Some(ending)) => return Ok(Parsed::Ending(ending)),
            _ => {}
        }
        let subject = line.subject.ok_or_else(|| {
            Code::BadLine.because("a line needs `subject`, and a face such as `template`")
        })?;
        if line
            .crop
            .as_ref()
            .is_some_and(|crop| crop.len() != CROP_SIDE * CROP_SIDE)
        {
            return Err(Code::BadLine
                .because("it must be 64x64 bytes")
                .in_field("crop"));
        }
        let input = match line.stored_features {
            Some(StoredFeatures { model, values }) => Some(Input::Stored {
                model,
                features: Features::from_bytes(&values),
            }),
            None => FaceFields {
                image: line.image,
                graph: line.graph,
                features: line.features,
                template: line.template,
            }
            .into_input()?,
        };
        Ok(Parsed::Subject(Box::new(ImportLine {
            subject: Name::new(&subject).map_err(|fault| fault.in_field("subject"))?,
            metadata: parse_metadata(line.metadata.as_deref())?,
            input,
            id: line.face_id.filter(|id| !id.is_nil()),
            bounds: line.r#box.map(Into::into),
            crop: line.crop,
        })))
    }
}
