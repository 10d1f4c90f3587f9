//! Faults as RFC 9457 problem documents.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::service::{Code, Fault};

pub const PROBLEM_MEDIA_TYPE: &str = "application/problem+json";
const RETRY_AFTER_SECONDS: u32 = 1;

/// What went wrong. Some codes bring further members, such as `field`, `subject` or `line`.
#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ProblemJson {
    #[schema(example = "about:blank")]
    r#type: &'static str,
    #[schema(example = "Unprocessable Entity")]
    title: &'static str,
    #[schema(example = 422)]
    status: u16,
    /// Stable; for programs to act on.
    #[schema(value_type = String, example = "no_face")]
    code: Code,
    /// The cause and the way out.
    #[schema(example = "no face was found in the image")]
    detail: String,
    #[serde(flatten)]
    #[schema(ignore)]
    facts: Map<String, Value>,
}

pub fn status_of(code: Code) -> StatusCode {
    match code {
        Code::BadRequest => StatusCode::BAD_REQUEST,
        Code::Unauthorized => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Code::Timeout => StatusCode::REQUEST_TIMEOUT,
        Code::StaleTemplate | Code::AlreadyEnrolled | Code::SubjectExists | Code::Conflict => {
            StatusCode::CONFLICT
        }
        Code::CollectionExists => StatusCode::PRECONDITION_FAILED,
        Code::TooLarge | Code::TooManyPixels => StatusCode::PAYLOAD_TOO_LARGE,
        Code::BadName
        | Code::BadImage
        | Code::BadGraph
        | Code::BadFeatures
        | Code::BadTemplate
        | Code::BadLine
        | Code::NoFace
        | Code::SeveralFaces
        | Code::FaceTooSmall
        | Code::FaceBlurred
        | Code::FaceBadlyFitted
        | Code::FacePoor => StatusCode::UNPROCESSABLE_ENTITY,
        Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        Code::EngineUnavailable | Code::Overloaded | Code::Unavailable => {
            StatusCode::SERVICE_UNAVAILABLE
        }
    }
}

impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        let status = status_of(self.code);
        let problem = ProblemJson {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            code: self.code,
            detail: self.detail,
            facts: *self.facts,
        };
        let content_type = [(header::CONTENT_TYPE, PROBLEM_MEDIA_TYPE)];
        let mut response = (status, content_type, Json(problem)).into_response();
        let headers = response.headers_mut();
        match self.code {
            Code::Unauthorized => {
                headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            Code::Overloaded | Code::Unavailable => {
                headers.insert(header::RETRY_AFTER, RETRY_AFTER_SECONDS.into());
            }
            _ => {}
        }
        response
    }
}
