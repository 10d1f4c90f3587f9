//! Extractors for the forms in which a face comes in: raw bytes, multipart, or JSON.

use axum::extract::{FromRequest, Request};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::app::App;
use super::base64::decode_image;
use super::body::{NamedParts, Upload};
use super::face_json::{FaceJson, misplaced_safeguard, parse_face_json};
use super::json::{parse_json, trim_text};
use super::limits::MAX_BODY;
use super::wire::ImageFile;
use crate::service::{Code, Fault, Input, Metadata, Reservation, Result};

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
    #[schema(ignore)]
    false_accept_rate: Option<IgnoredAny>,
}

/// An [`ImageFile`], an [`ImageForm`] or a [`FaceJson`].
pub struct FaceBody {
    pub input: Input,
    pub metadata: Option<Metadata>,
    _reservation: Reservation,
}

impl FromRequest<App> for FaceBody {
    type Rejection = Fault;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (upload, reservation) = Upload::read(request, app, MAX_BODY).await?;
        let (input, metadata) = if upload.is_multipart() {
            parse_image_form(form_parts(upload).await?)?
        } else {
            app.parse(reservation.collection(), upload.bytes, parse_face)
                .await?
        };
        Ok(Self {
            input,
            metadata,
            _reservation: reservation,
        })
    }
}

/// A [`PairForm`] or a [`PairJson`].
pub struct PairBody {
    pub a: Input,
    pub b: Input,
    _reservation: Reservation,
}

impl FromRequest<App> for PairBody {
    type Rejection = Fault;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (upload, reservation) = Upload::read(request, app, MAX_BODY).await?;
        let [a, b] = if upload.is_multipart() {
            let mut parts = form_parts(upload).await?;
            [take_part(&mut parts, "a")?, take_part(&mut parts, "b")?]
        } else {
            let pair: PairJson = app
                .parse(reservation.collection(), upload.bytes, |bytes| {
                    parse_json(&bytes)
                })
                .await?;
            if pair.false_accept_rate.is_some() {
                return Err(misplaced_safeguard());
            }
            [pair.a, pair.b].map(|json| json.get().into())
        };
        Ok(Self {
            a: parse_face_of_pair(app, reservation.collection(), a, "a").await?,
            b: parse_face_of_pair(app, reservation.collection(), b, "b").await?,
            _reservation: reservation,
        })
    }
}

/// No image format starts with a brace or a quote, so the bytes say more than a Content-Type does.
fn parse_face(bytes: Vec<u8>) -> Result<(Input, Option<Metadata>)> {
    match trim_text(&bytes) {
        [b'{', ..] => parse_face_json(&bytes),
        [b'"', ..] => {
            let base64: String = parse_json(&bytes)?;
            Ok((Input::image(decode_image(&base64)?), None))
        }
        _ => Ok((Input::image(bytes), None)),
    }
}

async fn parse_face_of_pair(
    app: &App,
    collection: &str,
    bytes: Vec<u8>,
    field: &str,
) -> Result<Input> {
    match app.parse(collection, bytes, parse_face).await {
        Ok((input, _metadata)) => Ok(input),
        Err(fault) => Err(fault.in_field(field)),
    }
}

async fn form_parts(upload: Upload) -> Result<NamedParts> {
    let parts = upload.into_named_parts().await?;
    if parts.contains_key("false_accept_rate") || parts.contains_key("unique") {
        return Err(misplaced_safeguard());
    }
    Ok(parts)
}

fn parse_image_form(mut parts: NamedParts) -> Result<(Input, Option<Metadata>)> {
    let metadata = match parts.get("metadata") {
        Some(json) if !json.is_empty() => Some(Metadata::parse(trim_text(json))?),
        _ => None,
    };
    let image = take_part(&mut parts, "image")?;
    Ok((Input::image(image), metadata))
}

fn take_part(parts: &mut NamedParts, name: &str) -> Result<Vec<u8>> {
    parts.remove(name).ok_or_else(|| {
        Code::BadRequest
            .because("the multipart body has no part of this name")
            .in_field(name)
    })
}
