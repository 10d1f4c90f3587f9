//! `GET /export`, streamed from one snapshot.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use tokio::sync::mpsc;
use tokio::time::timeout;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::access::MayWrite;
use super::app::App;
use super::jsonl::format_1::{EndingLineV1, FaceLineV1, HeaderLineV1};
use super::limits::STALL_TIMEOUT;
use crate::collection::Collection;
use crate::service::{Export, Result, Service, Target};

const CHUNK_BYTES: usize = 256 << 10;
/// How far the writing may run ahead of the caller.
const QUEUED_CHUNKS: usize = 2;
/// How long the caller may take over a chunk.
const SEND_TIMEOUT: Duration = STALL_TIMEOUT.saturating_mul(3);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(export))
}

/// Export a collection
///
/// JSON Lines: a header, a line per face, an ending. It holds all that import needs to give the
/// same answers elsewhere.
#[utoipa::path(
    get,
    path = "/v1/collections/{collection}/export",
    responses((
        status = 200,
        description = "The collection as of one moment",
        body = String,
        content_type = "application/x-ndjson",
    )),
)]
async fn export(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
) -> Result<impl IntoResponse> {
    let export = service.transfers.export(&caller.collection).await?;
    let content_type = [(CONTENT_TYPE, "application/x-ndjson")];
    Ok((
        content_type,
        streamed_body(service, caller.collection, export),
    ))
}

fn streamed_body(service: Arc<Service>, target: Target, export: Export) -> Body {
    let (chunks, mut receiver) = mpsc::channel(QUEUED_CHUNKS);
    let recipient = Recipient {
        service,
        target,
        collection: export.snapshot.collection.clone(),
        chunks,
    };
    let writer = tokio::spawn(write_export(export, recipient));
    let chunks = stream::poll_fn(move |context| receiver.poll_recv(context));
    // A failure breaks the connection, so that half an export cannot pass for a whole one.
    let failure = stream::once(writer).filter_map(async |outcome| match outcome {
        Ok(Ok(())) => None,
        Ok(Err(error)) => Some(error),
        Err(panic) => Some(io::Error::from(panic)),
    });
    Body::from_stream(chunks.map(Ok).chain(failure.map(Err)))
}

async fn write_export(export: Export, recipient: Recipient) -> io::Result<()> {
    let _permit = export.permit;
    let mut snapshot = export.snapshot;
    let mut chunk = Vec::new();
    write_line(&mut chunk, &HeaderLineV1::from(export.header));
    let mut rows = pin!(snapshot.export());
    while let Some(row) = rows.try_next().await.map_err(io::Error::other)? {
        write_line(&mut chunk, &FaceLineV1::new(&recipient.collection, row));
        if chunk.len() >= CHUNK_BYTES {
            recipient.send(std::mem::take(&mut chunk)).await?;
        }
    }
    write_line(&mut chunk, &EndingLineV1::from(export.ending));
    recipient.send(chunk).await
}

fn write_line(chunk: &mut Vec<u8>, line: &impl Serialize) {
    serde_json::to_writer(&mut *chunk, line).expect("plain data");
    chunk.push(b'\n');
}

/// The caller, for as long as their key and the collection last.
struct Recipient {
    service: Arc<Service>,
    target: Target,
    collection: Collection,
    chunks: mpsc::Sender<Vec<u8>>,
}

impl Recipient {
    async fn send(&self, chunk: Vec<u8>) -> io::Result<()> {
        let room = timeout(SEND_TIMEOUT, self.chunks.reserve()).await?;
        let room = room.map_err(io::Error::other)?;
        let transfers = &self.service.transfers;
        let confirmed = transfers.confirm(&self.target, &self.collection).await;
        confirmed.map_err(io::Error::other)?;
        room.send(chunk);
        Ok(())
    }
}
