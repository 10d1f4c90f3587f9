//! Extractors for CompreFace's request bodies.

use axum::extract::{FromRequest, Request};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::error::{CompreFaceCode, CompreFaceError, Result};
use crate::http::app::App;
use crate::http::base64::decode_base64;
use crate::http::body::{JsonBody, NamedParts, Upload};
use crate::http::json::parse_json;
use crate::http::limits::MAX_BODY;
use crate::service::{self, Input, Reservation};

/// Files by field name, from multipart parts or from base64 in JSON.
pub struct UploadedImages {
    files: NamedParts,
    _reservation: Reservation,
}

impl FromRequest<App> for UploadedImages {
    type Rejection = CompreFaceError;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (upload, reservation) = Upload::read(request, app, MAX_BODY).await?;
        let files = if upload.is_multipart() {
            upload.into_named_parts().await?
        } else {
            app.parse(reservation.collection(), upload.bytes, parse_base64_files)
                .await?
        };
        Ok(Self {
            files,
            _reservation: reservation,
        })
    }
}

impl UploadedImages {
    /// A field of the form that is no file.
    pub fn take_text(&mut self, name: &str) -> Option<String> {
        String::from_utf8(self.files.remove(name)?).ok()
    }

    pub fn take(&mut self, name: &str) -> Result<Input> {
        self.files.remove(name).map(Input::image).ok_or_else(|| {
            CompreFaceCode::MissingPart.bad_request(format!("Required part {name} is missing"))
        })
    }
}

#[derive(Deserialize)]
struct Base64Files {
    file: Option<String>,
    source_image: Option<String>,
    target_image: Option<String>,
}

fn parse_base64_files(json: Vec<u8>) -> service::Result<NamedParts> {
    let sent: Base64Files = parse_json(&json)?;
    let mut files = NamedParts::new();
    for (name, text) in [
        ("file", sent.file),
        ("source_image", sent.source_image),
        ("target_image", sent.target_image),
    ] {
        let Some(text) = text else { continue };
        // What is not base64 goes on as it is, to be refused as no image.
        let bytes = decode_base64(&text).unwrap_or_else(|| text.into_bytes());
        files.insert(name.to_owned(), bytes);
    }
    Ok(files)
}

/// A [`JsonBody`] with CompreFace's errors.
pub struct CompreFaceBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for CompreFaceBody<T> {
    type Rejection = CompreFaceError;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        match JsonBody::from_request(request, app).await {
            Ok(JsonBody(body)) => Ok(Self(body)),
            Err(fault) => Err(CompreFaceCode::BadJson.bad_request(fault)),
        }
    }
}
