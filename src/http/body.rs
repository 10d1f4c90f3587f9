//! Reading request bodies, within limits on size, time and the memory that all of them take.

use std::collections::HashMap;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes};
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::HeaderMap;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::request::Parts;
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::app::{App, reserve_more};
use super::json::{parse_json, trim_text};
use super::limits::{MAX_SMALL_BODY, STALL_TIMEOUT};
use crate::service::{Code, Fault, Name, Reservation, Result};

/// A body that trickles in more slowly than this, on average, has stalled too.
const LEAST_BYTES_PER_SECOND: usize = 4096;
/// The most time that a body can earn by its size.
const LONGEST_UPLOAD: Duration = Duration::from_secs(280);
/// The key of a call whose body took longer is checked again.
const LONGEST_TRUST_IN_KEY: Duration = Duration::from_millis(100);
const MAX_MULTIPART_PARTS: usize = 32;

/// A request whose body has been read whole.
pub struct Upload {
    head: Parts,
    pub bytes: Vec<u8>,
}

/// The parts of a multipart body, by name.
pub type NamedParts = HashMap<String, Vec<u8>>;

impl Upload {
    /// Whoever takes the body keeps its share of the memory until the call ends.
    pub async fn read(request: Request, app: &App, limit: usize) -> Result<(Self, Reservation)> {
        let (head, body) = request.into_parts();
        if declared_length(&head.headers).is_some_and(|length| length > limit) {
            return Err(too_large(limit));
        }
        let started = Instant::now();
        let mut chunks = body.into_data_stream();
        let mut bytes = Vec::new();
        let collection = head.extensions.get::<Name>().map_or("", |name| name);
        let mut memory = app.body_memory.reservation(collection);
        while let Some(chunk) = next_chunk(&mut chunks, deadline(started, bytes.len())).await? {
            if bytes.len() + chunk.len() > limit {
                return Err(too_large(limit));
            }
            reserve_more(&mut memory, chunk.len())?;
            bytes.extend_from_slice(&chunk);
        }
        if let Some(grant) = head.extensions.get()
            && started.elapsed() > LONGEST_TRUST_IN_KEY
        {
            app.service.keys.confirm(grant).await?;
        }
        Ok((Self { head, bytes }, memory))
    }

    pub fn is_multipart(&self) -> bool {
        let Some(content_type) = self.head.headers.get(CONTENT_TYPE) else {
            return false;
        };
        let content_type = content_type.as_bytes().to_ascii_lowercase();
        content_type.starts_with(b"multipart/")
    }

    pub async fn into_named_parts(self) -> Result<NamedParts> {
        let request = Request::from_parts(self.head, Body::from(self.bytes));
        let mut multipart = Multipart::from_request(request, &())
            .await
            .map_err(|error| malformed_multipart(&error.body_text()))?;
        let mut parts = NamedParts::new();
        while let Some(part) = multipart
            .next_field()
            .await
            .map_err(|error| malformed_multipart(&error.body_text()))?
        {
            let name = part.name().unwrap_or_default().to_owned();
            let bytes = part
                .bytes()
                .await
                .map_err(|error| malformed_multipart(&error.body_text()))?;
            let is_repeated = parts.insert(name.clone(), bytes.into()).is_some();
            if is_repeated || parts.len() > MAX_MULTIPART_PARTS {
                return Err(Code::BadRequest
                    .because("send each part once, and one image per call")
                    .in_field(&name));
            }
        }
        Ok(parts)
    }
}

/// `None` at the end of the body.
pub async fn next_chunk(chunks: &mut BodyDataStream, deadline: Instant) -> Result<Option<Bytes>> {
    let Ok(chunk) = tokio::time::timeout_at(deadline, chunks.next()).await else {
        return Err(Code::Timeout.because("the body came too slowly; send it again"));
    };
    chunk
        .transpose()
        .map_err(|error| Code::BadRequest.because(format!("the body was cut short: {error}")))
}

/// When the next chunk is due. The clock runs from now, or from the end of the time that the bytes
/// so far have earned, if that is past.
fn deadline(started: Instant, bytes_read: usize) -> Instant {
    let earned = Duration::from_secs((bytes_read / LEAST_BYTES_PER_SECOND) as u64);
    let earned_until = started + earned.min(LONGEST_UPLOAD);
    earned_until.min(Instant::now()) + STALL_TIMEOUT
}

pub fn declared_length(headers: &HeaderMap) -> Option<usize> {
    headers.get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

fn too_large(limit: usize) -> Fault {
    let detail = format!("the body is larger than the limit of {limit} bytes");
    Code::TooLarge.because(detail)
}

fn malformed_multipart(why: &str) -> Fault {
    Code::BadRequest.because(format!("the multipart body is malformed: {why}"))
}

/// A small JSON body, whatever its Content-Type. An empty one reads as `{}`.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for JsonBody<T> {
    type Rejection = Fault;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let (upload, _reservation) = Upload::read(request, app, MAX_SMALL_BODY).await?;
        match trim_text(&upload.bytes) {
            [] => parse_json(b"{}").map(Self),
            [b'{', ..] => parse_json(&upload.bytes).map(Self),
            _ => Err(Code::BadRequest.because("the body must be a JSON object")),
        }
    }
}
