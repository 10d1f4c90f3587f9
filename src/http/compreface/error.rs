//! CompreFace's numbered errors.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::http::problem::status_of;
use crate::service::{Code, Fault};

pub type Result<T> = std::result::Result<T, CompreFaceError>;

/// The `code` of an error.
#[derive(Clone, Copy)]
pub enum CompreFaceCode {
    NotOffered = 0,
    BadJson = 5,
    UnusableKey = 10,
    MissingHeader = 20,
    BadImage = 21,
    BadValue = 26,
    NoUsableFace = 28,
    SeveralFaces = 31,
    MissingParameter = 33,
    MissingPart = 34,
    ServiceFailed = 41,
    SubjectNotFound = 42,
    SubjectExists = 43,
    FaceNotFound = 44,
}

/// Always JSON, since CompreFace's SDK parses every reply as that, whatever the status.
pub struct CompreFaceError {
    status: StatusCode,
    code: CompreFaceCode,
    message: String,
}

impl CompreFaceCode {
    pub fn bad_request(self, message: impl ToString) -> CompreFaceError {
        self.with_status(StatusCode::BAD_REQUEST, message)
    }

    fn not_found(self, message: impl ToString) -> CompreFaceError {
        self.with_status(StatusCode::NOT_FOUND, message)
    }

    fn with_status(self, status: StatusCode, message: impl ToString) -> CompreFaceError {
        CompreFaceError {
            status,
            code: self,
            message: message.to_string(),
        }
    }
}

impl CompreFaceError {
    pub fn no_face() -> Self {
        // One client compares this very text.
        CompreFaceCode::NoUsableFace.bad_request("No face is found in the given image")
    }

    pub fn several_faces() -> Self {
        CompreFaceCode::SeveralFaces.bad_request("More than one face in the given image")
    }

    pub fn not_offered() -> Self {
        CompreFaceCode::NotOffered.not_found(
            "Likeness does not offer this call; it keeps no photos and takes no embeddings here",
        )
    }

    /// For calls where what is not found is a face rather than a subject.
    pub fn about_a_face(fault: Fault) -> Self {
        if fault.code == Code::NotFound {
            CompreFaceCode::FaceNotFound.not_found(fault.detail)
        } else {
            fault.into()
        }
    }
}

impl From<Fault> for CompreFaceError {
    fn from(Fault { code, detail, .. }: Fault) -> Self {
        let status = status_of(code);
        match code {
            Code::NoFace => Self::no_face(),
            Code::FaceTooSmall | Code::FaceBlurred | Code::FaceBadlyFitted | Code::FacePoor => {
                CompreFaceCode::NoUsableFace.bad_request(detail)
            }
            Code::SeveralFaces => Self::several_faces(),
            Code::BadImage | Code::TooManyPixels => CompreFaceCode::BadImage.bad_request(detail),
            Code::SubjectExists => CompreFaceCode::SubjectExists.bad_request(detail),
            Code::NotFound => CompreFaceCode::SubjectNotFound.not_found(detail),
            Code::Unauthorized | Code::Forbidden => CompreFaceCode::UnusableKey.not_found(detail),
            _ if status.is_server_error() => {
                CompreFaceCode::ServiceFailed.with_status(status, detail)
            }
            _ => CompreFaceCode::BadValue.bad_request(detail),
        }
    }
}

impl IntoResponse for CompreFaceError {
    fn into_response(self) -> Response {
        let body = json!({"code": self.code as u8, "message": self.message});
        (self.status, Json(body)).into_response()
    }
}
