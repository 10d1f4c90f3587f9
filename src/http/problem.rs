//! Faults as RFC 9457 problem documents.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::service::{Code, Fault};

pub const MEDIA_TYPE: &str = "application/problem+json";

/// What went wrong. Some codes bring further members, such as `field`, `subject` or `line`.
#[derive(Serialize, ToSchema)]
pub struct Problem {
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

pub fn status(code: Code) -> StatusCode {
    use Code::*;
    match code {
        BadRequest => StatusCode::BAD_REQUEST,
        Unauthorized => StatusCode::UNAUTHORIZED,
        Forbidden => StatusCode::FORBIDDEN,
        NotFound => StatusCode::NOT_FOUND,
        MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Timeout => StatusCode::REQUEST_TIMEOUT,
        StaleTemplate | AlreadyEnrolled | SubjectExists | Conflict => StatusCode::CONFLICT,
        TooLarge | TooManyPixels => StatusCode::PAYLOAD_TOO_LARGE,
        BadName | BadImage | BadGraph | BadFeatures | BadTemplate | BadLine => {
            StatusCode::UNPROCESSABLE_ENTITY
        }
        NoFace | SeveralFaces | FaceTooSmall | FaceBlurred | FaceBadlyFitted => {
            StatusCode::UNPROCESSABLE_ENTITY
        }
        Internal => StatusCode::INTERNAL_SERVER_ERROR,
        EngineUnavailable | Overloaded | Unavailable => StatusCode::SERVICE_UNAVAILABLE,
    }
}

impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        let (
            status,
            Fault {
                code,
                detail,
                facts,
            },
        ) = (status(self.code), self);
        let title = status.canonical_reason().unwrap_or_default();
        let problem = Problem {
            r#type: "about:blank",
            title,
            status: status.as_u16(),
            code,
            detail,
            facts: *facts,
        };
        let mut response =
            (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(problem)).into_response();
        match code {
            Code::Unauthorized => response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
            Code::Overloaded | Code::Unavailable => {
                response.headers_mut().insert(header::RETRY_AFTER, 1.into())
            }
            _ => None,
        };
        response
    }
}
