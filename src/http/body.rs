//! Reading request bodies, within limits on size, time and the memory that all of them take together.

use std::collections::HashMap;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes};
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::request::Parts;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::Instant;

use super::App;
use crate::service::{Code, Fault, Result};

pub const MAX_BODY: usize = 32 << 20;
/// For all the bodies that are in memory at once.
pub const BODY_MEMORY: usize = 16 * MAX_BODY;
pub const MAX_SETTINGS_BODY: usize = 256 << 10;
pub const STALL: Duration = Duration::from_secs(20);
/// A body that trickles in more slowly than this, on average, has stalled too.
const LEAST_BYTES_PER_SECOND: usize = 4096;
const LONGEST_UPLOAD: Duration = Duration::from_secs(280);

/// A share of [`BODY_MEMORY`]. Whoever takes a body keeps this until the call ends.
pub struct Reservation(#[expect(dead_code, reason = "held, not read")] Vec<OwnedSemaphorePermit>);

pub struct Upload {
    parts: Parts,
    pub bytes: Vec<u8>,
}

fn too_large(limit: usize) -> Fault {
    Code::TooLarge.because(format!(
        "the body is larger than the limit of {limit} bytes"
    ))
}

pub async fn next_chunk(chunks: &mut BodyDataStream, deadline: Instant) -> Result<Option<Bytes>> {
    let stalled = |_| Code::Timeout.because("the body came too slowly; send it again");
    let chunk = tokio::time::timeout_at(deadline, chunks.next())
        .await
        .map_err(stalled)?;
    chunk
        .transpose()
        .map_err(|error| Code::BadRequest.because(format!("the body was cut short: {error}")))
}

impl App {
    pub fn reserve(&self, bytes: usize) -> Result<OwnedSemaphorePermit> {
        let full =
            |_| Code::Overloaded.because("too many large uploads are under way; try again shortly");
        self.body_memory
            .clone()
            .try_acquire_many_owned(bytes as u32)
            .map_err(full)
    }
}

impl Upload {
    pub async fn read(request: Request, app: &App, limit: usize) -> Result<(Self, Reservation)> {
        let (parts, body) = request.into_parts();
        let declared = parts
            .headers
            .get(CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse().ok());
        if declared.is_some_and(|length: usize| length > limit) {
            return Err(too_large(limit));
        }
        let (started, mut chunks, mut bytes, mut permits) = (
            Instant::now(),
            body.into_data_stream(),
            Vec::new(),
            Vec::new(),
        );
        let paid_until = |read: usize| {
            started
                + Duration::from_secs((read / LEAST_BYTES_PER_SECOND) as u64).min(LONGEST_UPLOAD)
        };
        while let Some(chunk) = next_chunk(
            &mut chunks,
            paid_until(bytes.len()).min(Instant::now()) + STALL,
        )
        .await?
        {
            if bytes.len() + chunk.len() > limit {
                return Err(too_large(limit));
            }
            permits.push(app.reserve(chunk.len())?);
            bytes.extend_from_slice(&chunk);
        }
        Ok((Self { parts, bytes }, Reservation(permits)))
    }

    pub fn is_multipart(&self) -> bool {
        self.parts.headers.get(CONTENT_TYPE).is_some_and(|value| {
            value
                .as_bytes()
                .to_ascii_lowercase()
                .starts_with(b"multipart/")
        })
    }

    /// The parts by name.
    pub async fn multipart(self) -> Result<HashMap<String, Vec<u8>>> {
        let malformed = |why: String| {
            Code::BadRequest.because(format!("the multipart body is malformed: {why}"))
        };
        let request = Request::from_parts(self.parts, Body::from(self.bytes));
        let mut multipart = Multipart::from_request(request, &())
            .await
            .map_err(|error| malformed(error.body_text()))?;
        let mut fields = HashMap::new();
        while let Some(field) = multipart
            .next_field()
            .await
            .map_err(|error| malformed(error.body_text()))?
        {
            let name = field.name().unwrap_or_default().to_owned();
            let bytes = field
                .bytes()
                .await
                .map_err(|error| malformed(error.body_text()))?;
            if fields.insert(name.clone(), bytes.into()).is_some() || fields.len() > 32 {
                return Err(Code::BadRequest
                    .because("send each part once, and one image per call")
                    .in_field(&name));
            }
        }
        Ok(fields)
    }
}

/// Windows tools start text files with a byte order mark.
pub fn text(bytes: &[u8]) -> &[u8] {
    bytes
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(bytes)
        .trim_ascii()
}

/// Errors name the field.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(text(bytes)).map_err(|error| {
        // Keeping track of the path is slow, so it is only done once something is wrong.
        let traced = serde_path_to_error::deserialize::<_, T>(
            &mut serde_json::Deserializer::from_slice(text(bytes)),
        )
        .err();
        let fault = Code::BadRequest.because(format!("the JSON is not valid here: {error}"));
        match traced.filter(|traced| traced.path().iter().len() > 0) {
            Some(traced) => fault.in_field(&traced.path().to_string()),
            None => fault,
        }
    })
}

/// A small JSON body, whatever its Content-Type. An empty one reads as `{}`.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for JsonBody<T> {
    type Rejection = Fault;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (Upload { bytes, .. }, _) = Upload::read(request, app, MAX_SETTINGS_BODY).await?;
        match text(&bytes) {
            [] => parse_json(b"{}").map(Self),
            [b'{', ..] => parse_json(&bytes).map(Self),
            _ => Err(Code::BadRequest.because("the body must be a JSON object")),
        }
    }
}
