//! `POST /import`: lines are read, parsed and stored a batch at a time, so memory does not grow
//! with the file.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use futures_util::FutureExt;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::access::MayWrite;
use super::app::App;
use super::jsonl::parse::{NumberedLine, ParsedBatch, ParsedLine, parse_batch};
use super::jsonl::reader::{LineBatch, LineReader};
use super::problem::status_of;
use crate::service::{
    Code, Ending, Fault, Header, ImportLine, Lane, Name, Reservation, Result, Service,
};
use crate::store::Role;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(import))
}

#[derive(Default, Serialize, ToSchema)]
#[schema(as = ImportSummary)]
struct ImportSummaryJson {
    /// Lines that were read and stored.
    lines: usize,
    /// Faces that were added.
    imported: usize,
    /// Faces that the collection had already.
    already_present: usize,
}

/// Import an export, or lines of `{subject, template}`
///
/// A line may hold `graph`, `features` or `image` instead, and `metadata`. Importing stops at the
/// first bad line, with all before it stored and none after; the problem's `line` and `imported`
/// say how far it came. Sending the same lines again adds nothing. An export's header makes or
/// reconfigures an empty collection, which takes an admin key.
#[utoipa::path(
    post,
    path = "/v1/collections/{collection}/import",
    request_body(
        description = "JSON Lines, with any Content-Type",
        content = String,
        content_type = "text/plain",
    ),
    responses((status = 200, description = "Every line is stored", body = ImportSummaryJson)),
)]
async fn import(
    State(app): State<App>,
    caller: MayWrite,
    body: Body,
) -> Result<Json<ImportSummaryJson>> {
    let reader = LineReader::new(body, app.body_memory, Name::clone(&caller.collection));
    let mut import = ImportCall::new(app.service, caller);
    match import.run(reader).await {
        Ok(()) => Ok(Json(import.summary)),
        Err(fault) => Err(with_progress(fault, &import.summary)),
    }
}

/// Says at which line the import stopped, and what it had stored by then.
fn with_progress(mut fault: Fault, summary: &ImportSummaryJson) -> Fault {
    let stored_lines = summary.lines;
    let bad_line = stored_lines + 1;
    fault.detail = format!(
        "line {bad_line}: {}. The {stored_lines} lines before it are stored, with {} new faces; \
         it and those after it are not",
        fault.detail, summary.imported
    );
    if status_of(fault.code) == StatusCode::BAD_REQUEST {
        fault.code = Code::BadLine;
    }
    fault
        .with("line", bad_line)
        .with("imported", summary.imported)
}

/// An import that is under way.
struct ImportCall {
    service: Arc<Service>,
    caller: MayWrite,
    summary: ImportSummaryJson,
    /// Whether an export's header has come, and its ending has not.
    awaits_ending: bool,
    ending: Option<Ending>,
}

/// Lines about subjects that follow each other, and so are stored together.
#[derive(Default)]
struct PendingLines {
    numbers: Vec<usize>,
    lines: Vec<ImportLine>,
}

impl ImportCall {
    fn new(service: Arc<Service>, caller: MayWrite) -> Self {
        Self {
            service,
            caller,
            summary: ImportSummaryJson::default(),
            awaits_ending: false,
            ending: None,
        }
    }

    async fn run(&mut self, mut reader: LineReader) -> Result<()> {
        let service = self.service.clone();
        service.transfers.bind(&mut self.caller.collection).await?;
        let mut next = read_batch(&service, &mut reader, 0).await;
        loop {
            let (batch, _memory) = next?;
            if batch.last_number == self.summary.lines {
                return self.finish().await;
            }
            // The next batch is read and parsed while the database takes this one.
            let reading = read_batch(&service, &mut reader, batch.last_number).map(Ok);
            ((), next) = tokio::try_join!(self.store_batch(batch), reading)?;
        }
    }

    async fn store_batch(&mut self, batch: ParsedBatch) -> Result<()> {
        let mut pending = PendingLines::default();
        for NumberedLine { number, parsed } in batch.lines {
            // Any other line, a bad one too, takes effect only once all before it are stored.
            if !matches!(parsed, Ok(ParsedLine::Subject(_))) {
                let before = std::mem::take(&mut pending);
                self.store_subjects(before, number - 1).await?;
            }
            match parsed? {
                ParsedLine::Subject(line) => {
                    pending.numbers.push(number);
                    pending.lines.push(*line);
                }
                ParsedLine::Header(header) => {
                    self.store_header(*header).await?;
                    self.awaits_ending = true;
                }
                ParsedLine::Ending(ending) => {
                    self.ending = Some(ending);
                    self.awaits_ending = false;
                }
            }
        }
        self.store_subjects(pending, batch.last_number).await
    }

    /// It may make the collection.
    async fn store_header(&mut self, header: Header) -> Result<()> {
        let transfers = &self.service.transfers;
        transfers
            .import_header(&self.caller.collection, header, self.may_configure())
            .await?;
        transfers.bind(&mut self.caller.collection).await
    }

    /// Takes the summary on to line `last_number`, or to the line before the first that is refused.
    async fn store_subjects(&mut self, pending: PendingLines, last_number: usize) -> Result<()> {
        if pending.lines.is_empty() {
            self.summary.lines = last_number;
            return Ok(());
        }
        let imported = self
            .service
            .transfers
            .import_batch(&self.caller.collection, pending.lines)
            .await?;
        self.summary.lines = match pending.numbers.get(imported.lines) {
            Some(refused) => refused - 1,
            None => last_number,
        };
        self.summary.imported += imported.new_faces;
        self.summary.already_present += imported.known_faces;
        match imported.refusal {
            Some(fault) => Err(fault),
            None => Ok(()),
        }
    }

    async fn finish(&mut self) -> Result<()> {
        if self.awaits_ending {
            return Err(Code::BadLine.because("the export is cut short: its last line is missing"));
        }
        // An ending carries thresholds, which are an admin's to set.
        let ending = self.ending.take().filter(|_| self.may_configure().is_ok());
        self.service
            .transfers
            .finish_import(&self.caller.collection, ending)
            .await
    }

    fn may_configure(&self) -> Result<()> {
        let caller = &self.caller;
        caller.grant.allows(Role::Admin, Some(&caller.collection))
    }
}

/// With the memory that the batch takes until it is stored.
async fn read_batch(
    service: &Service,
    reader: &mut LineReader,
    lines_before: usize,
) -> Result<(ParsedBatch, Reservation)> {
    let LineBatch { text, memory } = reader.next_batch().await?;
    let lane = Lane::bulk(memory.collection());
    let parse = move || parse_batch(&text, lines_before);
    Ok((service.pool.run(lane, parse).await?, memory))
}
