//! Wire types and fields that several resources share.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use strum::VariantNames;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use super::base64::decode_template_bits;
use crate::collection::Index;
use crate::dfm::encoding::{Competition, Values};
use crate::dfm::fidelity::Fidelity;
use crate::dfm::imprint::Imprint;
use crate::regional::subspace::Subspace;
use crate::service::{Code, Fault, Metadata, Name, Result, Template};
use crate::store::{PixelBox, Role};
use crate::vision::Face;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum WhichFace {
    Main,
}

/// A fault names the `field`.
pub fn parse_name(text: &str, field: &str) -> Result<Name> {
    Name::new(text).map_err(|fault| fault.in_field(field))
}

pub fn parse_optional_name(text: Option<&str>, field: &str) -> Result<Option<Name>> {
    text.map(|text| parse_name(text, field)).transpose()
}

pub fn parse_metadata(json: Option<&RawValue>) -> Result<Option<Metadata>> {
    json.map(|json| Metadata::parse(json.get().as_bytes()))
        .transpose()
}

/// From a template's fields.
pub fn parse_imprint(bits: &str, quality: Option<f64>) -> Result<Imprint> {
    Ok(Imprint {
        bits: decode_template_bits(bits)?,
        fidelity: parse_quality(quality)?,
    })
}

pub fn parse_quality(quality: Option<f64>) -> Result<Option<Fidelity>> {
    let refusal = || {
        Code::BadTemplate
            .because("it must be from 0.01 to 0.99")
            .in_field("template.quality")
    };
    quality
        .map(|share| Fidelity::new(share).ok_or_else(refusal))
        .transpose()
}

/// An image file.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct ImageFile(());

/// A face's box, in the upright picture's pixels.
#[derive(Serialize, ToSchema)]
#[schema(as = FaceBox, example = json!({"x": 81, "y": 74, "width": 92, "height": 114}))]
pub struct BoxJson {
    x: i32,
    y: i32,
    width: i32,
    height: i32,
}

impl From<PixelBox> for BoxJson {
    fn from([x, y, width, height]: PixelBox) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }
}

impl From<&Face> for BoxJson {
    fn from(face: &Face) -> Self {
        face.alignment.pixel_box().into()
    }
}

/// A b-string and the norm that it was made under. It is personal data, and goes stale when the
/// norm changes.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Template)]
pub struct TemplateJson {
    #[schema(example = 1)]
    norm: i32,
    /// Base64 of 240 bytes.
    bits: String,
    /// Of the model, the encoding and the norm. If it is sent, it must be the collection's.
    #[schema(example = "5d41402abc4b2a76")]
    fingerprint: Option<String>,
    /// How much of the face its photo kept. A face without it is judged cautiously.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 0.01, maximum = 0.99, example = 0.93)]
    quality: Option<f64>,
}

impl From<Template> for TemplateJson {
    fn from(template: Template) -> Self {
        Self {
            norm: template.norm,
            bits: BASE64_STANDARD.encode(template.imprint.bits.bytes()),
            quality: template.imprint.fidelity.map(Fidelity::share),
            fingerprint: template.fingerprint,
        }
    }
}

impl TryFrom<TemplateJson> for Template {
    type Error = Fault;

    fn try_from(json: TemplateJson) -> Result<Self> {
        Ok(Self {
            norm: json.norm,
            imprint: parse_imprint(&json.bits, json.quality)?,
            fingerprint: json.fingerprint,
        })
    }
}

/// Describes an enum of a lower layer, which knows nothing of OpenAPI.
macro_rules! string_enum {
    ($(#[doc = $doc:literal])* $name:ident: $described:ty) => {
        $(#[doc = $doc])*
        pub struct $name;

        impl ToSchema for $name {}

        impl PartialSchema for $name {
            fn schema() -> RefOr<Schema> {
                string_enum_schema::<$described>(concat!($($doc),*).trim())
            }
        }
    };
}

fn string_enum_schema<T: VariantNames>(description: &str) -> RefOr<Schema> {
    ObjectBuilder::new()
        .schema_type(Type::String)
        .description(Some(description))
        .enum_values(Some(T::VARIANTS.iter().copied()))
        .into()
}

string_enum! {
    /// Where identify searches. `postgres` needs pgvector, and keeps few b-strings in memory.
    IndexName: Index
}
string_enum! {
    /// `match` may verify and identify, and sees only decisions; `write` may also enroll, read and
    /// delete.
    RoleName: Role
}
string_enum! {
    /// What competes for the bits.
    ValuesName: Values
}
string_enum! {
    /// Whether all values compete with each other, or only those of one landmark.
    CompetitionName: Competition
}
string_enum! {
    /// How each region is reduced: by PCA (the default), or by spatially smooth LDA.
    SubspaceName: Subspace
}
