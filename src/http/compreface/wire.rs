//! CompreFace's keys, query strings, uploads and errors.

use std::collections::HashMap;

use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::http::access::text_in_path;
use crate::http::app::App;
use crate::http::base64::decode_base64;
use crate::http::body::{JsonBody, MemoryReservation, Upload};
use crate::http::json::parse_json;
use crate::http::limits::MAX_BODY;
use crate::http::problem::status_of;
use crate::service::{Code, Fault, Input, Name, Service};
use crate::store::Role;

/// One of CompreFace's numbered errors. Its SDK parses every reply as JSON, whatever the status.
pub struct Error(pub StatusCode, pub u8, pub String);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn bad(code: u8, message: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, code, message.to_string())
    }

    pub fn no_face() -> Self {
        // One client compares this very text.
        Self::bad(28, "No face is found in the given image")
    }

    pub fn not_offered() -> Self {
        Self(
            StatusCode::NOT_FOUND,
            0,
            "Likeness does not offer this call; it keeps no photos and takes no embeddings here"
                .into(),
        )
    }

    /// For calls where what is not found is a face rather than a subject.
    pub fn of_face(fault: Fault) -> Self {
        if fault.code == Code::NotFound {
            Self(StatusCode::NOT_FOUND, 44, fault.detail)
        } else {
            fault.into()
        }
    }
}

impl From<Fault> for Error {
    fn from(Fault { code, detail, .. }: Fault) -> Self {
        match code {
            Code::NoFace => Self::no_face(),
            Code::FaceTooSmall | Code::FaceBlurred | Code::FaceBadlyFitted => Self::bad(28, detail),
            Code::SeveralFaces => Self::bad(31, "More than one face in the given image"),
            Code::BadImage | Code::TooManyPixels => Self::bad(21, detail),
            Code::SubjectExists => Self::bad(43, detail),
            Code::NotFound => Self(StatusCode::NOT_FOUND, 42, detail),
            Code::Unauthorized | Code::Forbidden => Self(StatusCode::NOT_FOUND, 10, detail),
            _ if status_of(code).is_server_error() => Self(status_of(code), 41, detail),
            _ => Self::bad(26, detail),
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"code": self.1, "message": self.2}))).into_response()
    }
}

/// An authorised call: its key's collection, and its parameters from the path and the query.
pub struct Call {
    pub service: Service,
    pub collection: Name,
    pub path_subject: String,
    pub path_id: String,
    query: HashMap<String, String>,
}

impl FromRequestParts<App> for Call {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let key = parts
            .headers
            .get("x-api-key")
            .ok_or_else(|| Error::bad(20, "Missing header: x-api-key"))?;
        let grant = app
            .service
            .authenticate(key.to_str().unwrap_or_default().trim())
            .await?;
        let untied = || {
            Code::Forbidden
                .because("x-api-key must be a `write` key that is tied to one collection")
        };
        let collection = Name::new(grant.collection.as_deref().ok_or_else(untied)?)?;
        grant.allows(Role::Write, Some(&collection))?;
        // The JavaScript SDK joins its options with further question marks.
        let options = [
            "limit",
            "det_prob_threshold",
            "prediction_count",
            "face_plugins",
            "status",
        ];
        let mend =
            |query: String, option| query.replace(&format!("?{option}="), &format!("&{option}="));
        let query = options
            .into_iter()
            .fold(parts.uri.query().unwrap_or_default().to_owned(), mend);
        let query = format!("/?{query}")
            .parse()
            .ok()
            .and_then(|uri| Query::try_from_uri(&uri).ok());
        let Query(query) = query.ok_or_else(|| Error::bad(26, "the query string is malformed"))?;
        let (path_subject, path_id) = (
            text_in_path(parts, "subject").await?,
            text_in_path(parts, "id").await?,
        );
        Ok(Self {
            service: app.service.clone(),
            collection,
            path_subject,
            path_id,
            query,
        })
    }
}

impl Call {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(|text| text.trim())
    }

    pub fn number(&self, name: &str, default: usize, least: usize) -> Result<usize> {
        let number = self
            .text(name)
            .filter(|text| !text.is_empty())
            .map_or(Ok(default as u32), str::parse);
        let number = number
            .ok()
            .map(|number| number as usize)
            .filter(|&number| number >= least);
        number.ok_or_else(|| {
            Error::bad(
                26,
                format!("{name} must be a whole number, at least {least}"),
            )
        })
    }

    /// CompreFace ignores case, so this is the subject that has the name in any case, if there is one.
    pub async fn subject(&self, name: &str) -> Result<Name> {
        let name = Name::new(name)?;
        match self.service.subject(&self.collection, &name).await {
            Err(fault) if fault.code == Code::NotFound => {}
            exact => return Ok(exact.map(|_| name)?),
        }
        let alike = self
            .service
            .subjects(&self.collection, "", &name, 10_000)
            .await?;
        Ok(alike
            .iter()
            .find(|each| each.name.to_lowercase() == name.to_lowercase())
            .map_or(Ok(name), |each| Name::new(&each.name))?)
    }
}

/// Files by field name, from multipart parts or from base64 in JSON.
pub struct Images(
    HashMap<String, Vec<u8>>,
    #[expect(dead_code, reason = "held, not read")] MemoryReservation,
);

#[derive(Deserialize)]
struct Base64Files {
    file: Option<String>,
    source_image: Option<String>,
    target_image: Option<String>,
}

impl FromRequest<App> for Images {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (upload, reservation) = Upload::read(request, app, MAX_BODY).await?;
        let from_json = |bytes: Vec<u8>| {
            let Base64Files {
                file,
                source_image,
                target_image,
            } = parse_json(&bytes)?;
            let files = [
                ("file", file),
                ("source_image", source_image),
                ("target_image", target_image),
            ];
            // What is not base64 goes on as it is, to be refused as no image.
            let decoded = |text: String| decode_base64(&text).unwrap_or_else(|| text.into());
            Ok(files
                .into_iter()
                .filter_map(|(name, text)| Some((name.to_owned(), decoded(text?))))
                .collect())
        };
        Ok(Self(
            if upload.is_multipart() {
                upload.into_named_parts().await?
            } else {
                app.parse(upload.bytes, from_json).await?
            },
            reservation,
        ))
    }
}

impl Images {
    pub fn take(&mut self, name: &str) -> Result<Input> {
        self.0
            .remove(name)
            .map(Input::Image)
            .ok_or_else(|| Error::bad(34, format!("Required part {name} is missing")))
    }
}

/// A small JSON body, with CompreFace's errors.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        Ok(Self(
            JsonBody::from_request(request, app)
                .await
                .map_err(|fault| Error::bad(5, fault))?
                .0,
        ))
    }
}
