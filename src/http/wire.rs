//! Wire types that several resources share.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa::openapi::{ObjectBuilder, Type};

use super::face_input::decode_base64;
use crate::dfm::bstring::BString;
use crate::service::{Code, Fault, Template};
use crate::store::PixelBox;

/// A face's box, in the upright picture's pixels.
#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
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

impl From<BoxJson> for PixelBox {
    fn from(
        BoxJson {
            x,
            y,
            width,
            height,
        }: BoxJson,
    ) -> Self {
        [x, y, width, height]
    }
}

/// A b-string and the norm that it was made under. It is personal data, and goes stale when the norm changes.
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
}

impl From<Template> for TemplateJson {
    fn from(
        Template {
            norm,
            fingerprint,
            bits,
        }: Template,
    ) -> Self {
        Self {
            norm,
            fingerprint,
            bits: BASE64_STANDARD.encode(bits.bytes()),
        }
    }
}

impl TryFrom<TemplateJson> for Template {
    type Error = Fault;

    fn try_from(
        TemplateJson {
            norm,
            bits,
            fingerprint,
        }: TemplateJson,
    ) -> Result<Self, Fault> {
        let bits = decode_base64(&bits).and_then(|bytes| BString::from_bytes(&bytes));
        Ok(Self {
            norm,
            fingerprint,
            bits: bits.ok_or_else(|| {
                Code::BadTemplate
                    .because("it must be base64 of 240 bytes")
                    .in_field("template.bits")
            })?,
        })
    }
}

/// Describes an enum of a lower layer, which knows nothing of OpenAPI.
macro_rules! string_enum {
    ($(#[doc = $doc:literal])* $name:ident: $($value:literal),+) => {
        $(#[doc = $doc])*
        pub struct $name;

        impl ToSchema for $name {}

        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                let description = concat!($($doc),*).trim();
                ObjectBuilder::new().schema_type(Type::String).description(Some(description)).enum_values(Some([$($value),+])).into()
            }
        }
    };
}

string_enum! {
    /// What turns a photo into features. With `external`, the caller sends them.
    EngineName: "gabor", "neural", "external"
}
string_enum! {
    /// Where identify searches. `postgres` needs pgvector, and keeps no b-strings in memory.
    IndexName: "memory", "postgres"
}
string_enum! {
    /// `match` may verify and identify, and sees only decisions; `write` may also enroll, read and delete.
    RoleName: "match", "write", "admin"
}
string_enum! {
    /// What competes for the bits.
    ValuesName: "whitened", "z_scores", "deviations"
}
string_enum! {
    /// Whether all values compete with each other, or only those of one landmark.
    CompetitionName: "by_model_graph", "by_landmark"
}
string_enum! {
    /// How each region is reduced: by PCA (the default), or by spatially smooth LDA.
    SubspaceName: "pca", "slda"
}
