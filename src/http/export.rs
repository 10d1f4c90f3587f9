//! `GET /export`, streamed from one snapshot.

use std::io;
use std::pin::pin;

use axum::body::Body;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use futures_util::{TryStreamExt, stream};
use tokio::sync::mpsc;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::access::MayWrite;
use super::app::App;
use super::limits::STALL_TIMEOUT;
use super::lines::Line;
use crate::service::{Export, Result, Service};

const CHUNK: usize = 256 << 10;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(export))
}

/// Export a collection
///
/// JSON Lines: a header, a line per face, an ending. It holds all that import needs to give the same answers elsewhere.
#[utoipa::path(get, path = "/v1/collections/{collection}/export",
    responses((status = 200, description = "The collection as of one moment", body = String, content_type = "application/x-ndjson")))]
async fn export(State(service): State<Service>, caller: MayWrite) -> Result<impl IntoResponse> {
    let export = service.export(&caller.collection).await?;
    let (sender, mut chunks) = mpsc::channel(2);
    let mut writer = tokio::spawn(write_lines(export, sender));
    // A failure breaks the connection, so that half an export cannot pass for a whole one.
    let body = stream::poll_fn(
        move |context| match std::task::ready!(chunks.poll_recv(context)) {
            Some(chunk) => Some(Ok(chunk)).into(),
            None => pin!(&mut writer).poll(context).map(|end| {
                end.unwrap_or_else(|panic| Err(panic.into()))
                    .err()
                    .map(Err::<_, io::Error>)
            }),
        },
    );
    Ok((
        [(CONTENT_TYPE, "application/x-ndjson")],
        Body::from_stream(body),
    ))
}

async fn write_lines(
    Export {
        header,
        ending,
        mut snapshot,
        permit: _permit,
    }: Export,
    sender: mpsc::Sender<Vec<u8>>,
) -> io::Result<()> {
    let send = async |chunk| {
        sender
            .send_timeout(chunk, 3 * STALL_TIMEOUT)
            .await
            .map_err(|_| io::Error::from(io::ErrorKind::TimedOut))
    };
    let (collection, mut chunk) = (snapshot.collection.clone(), Vec::new());
    Line::header(&header).write(&mut chunk);
    let mut rows = pin!(snapshot.export());
    while let Some(row) = rows.try_next().await.map_err(io::Error::other)? {
        Line::face(&collection, row).write(&mut chunk);
        if chunk.len() >= CHUNK {
            send(std::mem::take(&mut chunk)).await?;
        }
    }
    Line::ending(ending).write(&mut chunk);
    send(chunk).await
}
