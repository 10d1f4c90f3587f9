//! The forms in which a face comes in: raw bytes, multipart, or JSON.

use axum::extract::{FromRequest, Request};
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::App;
use super::body::{MAX_BODY, Reservation, Upload, parse_json, text};
use super::wire::TemplateJson;
use crate::service::{Code, Fault, Input, Metadata, Result};

/// Larger bodies are parsed on the worker pool.
const PARSED_INLINE: usize = 128 << 10;
const MAX_ARRAY: usize = 1 << 20;

/// A face, as one of `image`, `graph`, `features` or `template`. A face from `encode` can be sent as it is.
#[derive(Default, Deserialize, ToSchema)]
pub struct FaceJson {
    /// An image file, as base64 or a data URL.
    #[schema(example = "data:image/jpeg;base64,/9j/4AAQ...")]
    pub image: Option<String>,
    /// A model graph: the amplitudes of each jet. For `gabor`, 48 jets of 40.
    #[serde(default, deserialize_with = "bounded")]
    pub graph: Option<Vec<Vec<f32>>>,
    /// An embedding.
    #[serde(default, deserialize_with = "bounded")]
    pub features: Option<Vec<f32>>,
    pub template: Option<TemplateJson>,
    /// When enrolling: any JSON to keep with the subject.
    #[schema(value_type = Option<serde_json::Value>)]
    pub metadata: Option<Box<RawValue>>,
    /// The whole reply of `encode`.
    #[schema(ignore)]
    #[serde(default, deserialize_with = "bounded")]
    pub faces: Option<Vec<Box<RawValue>>>,
}

/// An image file.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct ImageFile(());

#[derive(ToSchema)]
#[expect(dead_code, reason = "only describes the form")]
pub struct ImageForm {
    pub image: ImageFile,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "only describes the form")]
pub struct PairForm {
    pub a: ImageFile,
    pub b: ImageFile,
}

/// Two faces. Each may also be a bare base64 image.
#[derive(Deserialize, ToSchema)]
pub struct PairJson {
    #[schema(value_type = FaceJson)]
    a: Box<RawValue>,
    #[schema(value_type = FaceJson)]
    b: Box<RawValue>,
}

/// Base64 in any of its spellings: wrapped, unpadded, URL-safe, or in a data URL.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const LENIENT: GeneralPurposeConfig =
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    const STANDARD: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::STANDARD, LENIENT);
    let text = text
        .trim_start()
        .strip_prefix("data:")
        .and_then(|url| url.split_once(','))
        .map_or(text, |(_, data)| data);
    let standard = |byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    };
    let tidied = || {
        Vec::from_iter(
            text.bytes()
                .filter(|byte| !byte.is_ascii_whitespace())
                .map(standard),
        )
    };
    STANDARD
        .decode(text)
        .or_else(|_| STANDARD.decode(tidied()))
        .ok()
}

/// For fields where `null` means something else than leaving them out.
pub fn present<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<Option<Box<RawValue>>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

/// For arrays, which take many times their text's memory once they are parsed.
pub fn bounded<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
) -> std::result::Result<T, D::Error> {
    let json = <&RawValue>::deserialize(deserializer)?.get();
    if json.len() > MAX_ARRAY {
        return Err(D::Error::custom("it is longer than 1 MiB"));
    }
    serde_json::from_str(json).map_err(D::Error::custom)
}

pub fn metadata(json: Option<&RawValue>) -> Result<Option<Metadata>> {
    json.map(|json| Metadata::parse(json.get().as_bytes()))
        .transpose()
}

impl FaceJson {
    /// A graph or features outlast any norm, so they are preferred to a template that comes with them.
    pub fn input(self) -> Result<Option<Input>> {
        let not_base64 = || {
            Code::BadImage
                .because("it must be base64 or a data URL; the service fetches no URL")
                .in_field("image")
        };
        Ok(Some(match self {
            Self {
                image: Some(image),
                graph: None,
                features: None,
                template: None,
                ..
            } => Input::Image(decode_base64(&image).ok_or_else(not_base64)?),
            Self { image: Some(_), .. }
            | Self {
                graph: Some(_),
                features: Some(_),
                ..
            } => return Err(one_of()),
            Self {
                graph: Some(jets), ..
            } => Input::Graph(jets),
            Self {
                features: Some(values),
                ..
            } => Input::Features(values),
            Self {
                template: Some(template),
                ..
            } => Input::Template(template.try_into()?),
            Self {
                faces: Some(faces), ..
            } => match &faces[..] {
                [] => return Err(Fault::no_face()),
                [face] => {
                    return Self {
                        faces: None,
                        ..parse_json(face.get().as_bytes())?
                    }
                    .input();
                }
                _ => {
                    return Err(Code::SeveralFaces
                        .because("send one of them")
                        .in_field("faces"));
                }
            },
            _ => return Ok(None),
        }))
    }
}

fn one_of() -> Fault {
    Code::BadRequest.because("send exactly one of `image`, `graph`, `features` or `template`")
}

/// No image format starts with a brace or a quote, so the bytes say more than a Content-Type does.
fn parse_face(bytes: Vec<u8>) -> Result<(Input, Option<Metadata>)> {
    let mut face: FaceJson = match text(&bytes) {
        [b'{', ..] => parse_json(&bytes).map_err(by_field)?,
        [b'"', ..] => FaceJson {
            image: Some(parse_json(&bytes)?),
            ..FaceJson::default()
        },
        _ => return Ok((Input::Image(bytes), None)),
    };
    let metadata = metadata(face.metadata.take().as_deref())?;
    Ok((face.input()?.ok_or_else(one_of)?, metadata))
}

/// Gives a syntax error inside a graph, such as NaN, the same code as any other flaw in it.
fn by_field(fault: Fault) -> Fault {
    let field = fault
        .facts
        .get("field")
        .and_then(|field| field.as_str())
        .unwrap_or_default();
    let codes = [
        ("graph", Code::BadGraph),
        ("features", Code::BadFeatures),
        ("template", Code::BadTemplate),
    ];
    Fault {
        code: codes
            .iter()
            .find(|(name, _)| field.starts_with(name))
            .map_or(fault.code, |&(_, code)| code),
        ..fault
    }
}

impl App {
    pub async fn parse<T: Send + 'static>(
        &self,
        bytes: Vec<u8>,
        parser: fn(Vec<u8>) -> Result<T>,
    ) -> Result<T> {
        let is_heavy = bytes.len() > PARSED_INLINE && matches!(text(&bytes), [b'{' | b'"', ..]);
        if is_heavy {
            self.service.compute(move || parser(bytes)).await
        } else {
            parser(bytes)
        }
    }
}

fn missing_part(name: &str) -> Fault {
    Code::BadRequest
        .because("the multipart body has no part of this name")
        .in_field(name)
}

pub struct OneFace(pub Input, pub Option<Metadata>, pub Reservation);

impl FromRequest<App> for OneFace {
    type Rejection = Fault;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (upload, reservation) = Upload::read(request, app, MAX_BODY).await?;
        if !upload.is_multipart() {
            let (input, metadata) = app.parse(upload.bytes, parse_face).await?;
            return Ok(Self(input, metadata, reservation));
        }
        let mut parts = upload.multipart().await?;
        let metadata = parts
            .get("metadata")
            .filter(|json| !json.is_empty())
            .map(|json| Metadata::parse(text(json)))
            .transpose()?;
        Ok(Self(
            Input::Image(parts.remove("image").ok_or_else(|| missing_part("image"))?),
            metadata,
            reservation,
        ))
    }
}

pub struct TwoFaces(pub Input, pub Input, pub Reservation);

impl FromRequest<App> for TwoFaces {
    type Rejection = Fault;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (upload, reservation) = Upload::read(request, app, MAX_BODY).await?;
        let [a, b] = if upload.is_multipart() {
            let mut parts = upload.multipart().await?;
            let mut part = |name| parts.remove(name).ok_or_else(|| missing_part(name));
            [part("a")?, part("b")?]
        } else {
            let PairJson { a, b } = app.parse(upload.bytes, |bytes| parse_json(&bytes)).await?;
            [a, b].map(|json| json.get().into())
        };
        let (a, _) = app
            .parse(a, parse_face)
            .await
            .map_err(|fault| fault.in_field("a"))?;
        let (b, _) = app
            .parse(b, parse_face)
            .await
            .map_err(|fault| fault.in_field("b"))?;
        Ok(Self(a, b, reservation))
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn every_spelling_of_base64_gives_the_same_bytes(bytes: Vec<u8>) {
            let plain = BASE64_STANDARD.encode(&bytes);
            let wrapped = plain.as_bytes().chunks(20).map(String::from_utf8_lossy).collect::<Vec<_>>().join("\r\n");
            for spelling in [format!("data:image/png;base64,{plain}"), BASE64_URL_SAFE_NO_PAD.encode(&bytes), wrapped, plain] {
                prop_assert_eq!(decode_base64(&spelling), Some(bytes.clone()));
            }
        }
    }
}
