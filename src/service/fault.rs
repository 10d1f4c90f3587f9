//! Why a call failed.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::store::StoreError;
use crate::vision::decode::BadImage;

const ENGINE_CHANGED: &str = "the collection's engine changed during the call; send the face again";

/// Stable names that programs can act on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    BadRequest,
    BadName,
    BadImage,
    BadGraph,
    BadFeatures,
    BadTemplate,
    BadLine,
    TooLarge,
    TooManyPixels,
    Timeout,
    NoFace,
    SeveralFaces,
    FaceTooSmall,
    FaceBlurred,
    FaceBadlyFitted,
    FacePoor,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    StaleTemplate,
    AlreadyEnrolled,
    SubjectExists,
    Conflict,
    CollectionExists,
    EngineUnavailable,
    Overloaded,
    Unavailable,
    Internal,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Fault {
    pub code: Code,
    /// Names the cause and the way out.
    pub detail: String,
    /// Facts for programs, such as the subject that is in the way.
    pub facts: Box<Map<String, Value>>,
}

pub type Result<T> = std::result::Result<T, Fault>;

impl Code {
    pub fn because(self, detail: impl ToString) -> Fault {
        Fault {
            code: self,
            detail: detail.to_string(),
            facts: Box::default(),
        }
    }
}

impl Fault {
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.facts.insert(name.to_owned(), value.into());
        self
    }

    /// Says which field of the request is at fault.
    pub fn in_field(mut self, field: &str) -> Self {
        self.detail = format!("`{field}`: {}", self.detail);
        self.with("field", field)
    }

    pub fn no_collection(name: &str) -> Self {
        Code::NotFound.because(format!("there is no collection `{name}`; PUT makes one"))
    }

    pub fn collection_deleted() -> Self {
        Code::NotFound.because("the collection was deleted or renamed during the call")
    }

    /// The collection has moved or been swapped since the call's faces were extracted.
    pub fn engine_changed() -> Self {
        Code::Conflict.because(ENGINE_CHANGED)
    }

    pub fn is_engine_changed(&self) -> bool {
        self.detail == ENGINE_CHANGED
    }

    pub fn unknown_key() -> Self {
        Code::Unauthorized.because("this key is unknown or revoked")
    }

    pub fn no_subject(name: &str) -> Self {
        Code::NotFound.because(format!(
            "there is no subject `{name}` in this collection; enrolling a face makes one"
        ))
    }

    pub fn no_face() -> Self {
        Code::NoFace.because(
            "no face was found in the image; send one with a face at least 48 pixels wide, seen \
             from the front",
        )
    }

    pub fn overtaken() -> Self {
        Code::Unavailable.because("the collection's norm changed during the call; try again")
    }

    /// The cause goes to the log, and not to the caller.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "a call failed");
        Code::Internal.because("the service failed; its log has the cause under this request's id")
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        if error.is_unknown_format() {
            tracing::warn!(%error, "a row is in a format that this version does not know");
            let why = "a later version of Likeness stored this; upgrade this replica";
            return Code::EngineUnavailable.because(why);
        }
        let Some(outage) = error.outage() else {
            return Self::internal(error);
        };
        tracing::warn!(%error, "{outage}");
        Code::Unavailable.because(format!("{outage}; try again later"))
    }
}

impl From<BadImage> for Fault {
    fn from(error: BadImage) -> Self {
        match error {
            BadImage::TooManyPixels(..) | BadImage::TooMuchMemory(_) => {
                Code::TooManyPixels.because(error)
            }
            _ => Code::BadImage.because(error),
        }
    }
}

impl From<tokio::task::JoinError> for Fault {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}
