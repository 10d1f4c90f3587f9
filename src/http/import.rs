//! `POST /import`: lines are read, parsed and stored a batch at a time, so memory does not grow with the file.

use axum::Json;
use axum::body::{Body, BodyDataStream};
use axum::extract::State;
use serde::Serialize;
use tokio::time::Instant;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;
use super::access::MayWrite;
use super::body::{STALL, next_chunk, text};
use super::lines::{Line, Parsed};
use super::problem::status;
use crate::service::{Code, Ending, Fault, ImportLine, Result, Service};
use crate::store::Role;

const MAX_LINE: usize = 8 << 20;
/// One transaction. Other writes to the collection wait for it.
const BATCH_BYTES: usize = 2 << 20;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(import))
}

#[derive(Default, Serialize, ToSchema)]
struct ImportSummary {
    /// Lines that were read and stored.
    lines: usize,
    /// Faces that were added.
    imported: usize,
    /// Faces that the collection had already.
    already_present: usize,
}

/// Import an export, or lines of `{subject, template}`
///
/// A line may hold `graph`, `features` or `image` instead, and `metadata`. Importing stops at the first bad line,
/// with all before it stored and none after; the problem's `line` and `imported` say how far it came. Sending the
/// same lines again adds nothing. An export's header makes or reconfigures an empty collection, which takes an admin key.
#[utoipa::path(post, path = "/v1/collections/{collection}/import", request_body(content = String, content_type = "application/x-ndjson"),
    responses((status = 200, description = "Every line is stored", body = ImportSummary)))]
async fn import(State(service): State<Service>, caller: MayWrite, body: Body) -> Result<Json<ImportSummary>> {
    let mut reader = Reader { chunks: body.into_data_stream(), rest: Vec::new() };
    let mut import = Import { service, caller, summary: ImportSummary::default(), has_header: false, ending: None };
    let Err(fault) = import.run(&mut reader).await else { return Ok(Json(import.summary)) };
    let ImportSummary { lines, imported, .. } = import.summary;
    let detail = format!(
        "line {}: {}. The {lines} lines before it are stored, with {imported} new faces; it and those after it are not",
        lines + 1,
        fault.detail
    );
    let code = if status(fault.code) == status(Code::BadRequest) { Code::BadLine } else { fault.code };
    Err(Fault { code, detail, ..fault }.with("line", lines + 1).with("imported", imported))
}

struct Reader {
    chunks: BodyDataStream,
    /// The start of a line whose end has not come yet.
    rest: Vec<u8>,
}

impl Reader {
    /// Whole lines; none at the end of the body.
    async fn batch(&mut self) -> Result<Vec<u8>> {
        let (mut batch, mut whole) = (std::mem::take(&mut self.rest), 0);
        while whole == 0 || batch.len() < BATCH_BYTES {
            let Some(chunk) = next_chunk(&mut self.chunks, Instant::now() + STALL).await? else { return Ok(batch) };
            whole = chunk.iter().rposition(|&byte| byte == b'\n').map_or(whole, |end| batch.len() + end + 1);
            batch.extend_from_slice(&chunk);
            if whole == 0 && batch.len() > MAX_LINE {
                return Err(Code::TooLarge.because("a line can be at most 8 MiB; send JSON Lines, one object per line"));
            }
        }
        self.rest = batch.split_off(whole);
        Ok(batch)
    }
}

struct Import {
    service: Service,
    caller: MayWrite,
    summary: ImportSummary,
    has_header: bool,
    ending: Option<Ending>,
}

/// Lines up to and including the first bad one. `None` is a blank line.
fn parse(batch: &[u8]) -> Vec<Result<Option<Parsed>>> {
    let mut lines = Vec::new();
    for line in batch.split_inclusive(|&byte| byte == b'\n') {
        lines.push(if text(line).is_empty() { Ok(None) } else { Line::parse(line).map(Some) });
        if lines.last().is_some_and(Result::is_err) {
            break;
        }
    }
    lines
}

impl Import {
    async fn run(&mut self, reader: &mut Reader) -> Result<()> {
        let service = self.service.clone();
        let mut next_lines = async || {
            let batch = reader.batch().await?;
            service.compute_admitted(move || parse(&batch)).await
        };
        let mut lines = next_lines().await?;
        while !lines.is_empty() {
            // The next batch is read and parsed while the database takes this one.
            let (stored, next) = tokio::join!(self.store(lines), next_lines());
            lines = stored.and(next)?;
        }
        if self.has_header && self.ending.is_none() {
            return Err(Code::BadLine.because("the export is cut short: its last line is missing"));
        }
        self.service.finish_import(self.caller.collection.clone(), self.ending.take()).await
    }

    async fn store(&mut self, lines: Vec<Result<Option<Parsed>>>) -> Result<()> {
        let mut run = Vec::new();
        for line in lines {
            match line {
                Ok(Some(Parsed::Subject(line))) => run.push(Some(*line)),
                Ok(None) => run.push(None),
                other => {
                    self.store_run(std::mem::take(&mut run)).await?;
                    match other? {
                        Some(Parsed::Header(header)) => {
                            let may_configure = self.caller.grant.allows(Role::Admin, Some(&self.caller.collection));
                            self.service.import_header(self.caller.collection.clone(), *header, may_configure).await?;
                            (self.has_header, self.ending) = (true, None);
                        }
                        Some(Parsed::Ending(ending)) => self.ending = Some(ending),
                        _ => {}
                    }
                    self.summary.lines += 1;
                }
            }
        }
        self.store_run(run).await
    }

    /// Subjects' lines, and the blank ones between them.
    async fn store_run(&mut self, run: Vec<Option<ImportLine>>) -> Result<()> {
        let (length, places) = (run.len(), Vec::from_iter((0..run.len()).filter(|&place| run[place].is_some())));
        if places.is_empty() {
            self.summary.lines += length;
            return Ok(());
        }
        let imported =
            self.service.import_batch(self.caller.collection.clone(), run.into_iter().flatten().collect()).await?;
        self.summary.lines += places.get(imported.lines).unwrap_or(&length);
        self.summary.imported += imported.new_faces;
        self.summary.already_present += imported.known_faces;
        imported.refusal.map_or(Ok(()), Err)
    }
}
