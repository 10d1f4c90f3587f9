//! `POST /import`: lines are read, parsed and stored a batch at a time, so memory does not grow with the file.

use axum::Json;
use axum::body::{Body, BodyDataStream};
use axum::extract::State;
use serde::Serialize;
use tokio::time::Instant;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::access::MayWrite;
use super::app::App;
use super::body::next_chunk;
use super::json::trim_text;
use super::limits::STALL_TIMEOUT;
use super::lines::{Line, Parsed};
use super::problem::status_of;
use crate::service::{Code, Ending, Fault, ImportLine, Imported, Result, Service};
use crate::store::Role;

const MAX_LINE: usize = 8 << 20;
/// One transaction. Other writes to the collection wait for it.
const BATCH_BYTES: usize = 2 << 20;
/// About what two batches take once they are parsed.
const MEMORY: usize = 96 << 20;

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
#[utoipa::path(post, path = "/v1/collections/{collection}/import", request_body(description = "JSON Lines, with any Content-Type", content = String, content_type = "text/plain"),
    responses((status = 200, description = "Every line is stored", body = ImportSummary)))]
async fn import(
    State(app): State<App>,
    caller: MayWrite,
    body: Body,
) -> Result<Json<ImportSummary>> {
    let (_memory, service) = (app.reserve_memory(MEMORY)?, app.service);
    let mut reader = Reader {
        chunks: body.into_data_stream(),
        rest: Vec::new(),
    };
    let mut import = Import {
        service,
        caller,
        summary: ImportSummary::default(),
        awaits_ending: false,
        ending: None,
    };
    let Err(fault) = import.run(&mut reader).await else {
        return Ok(Json(import.summary));
    };
    let ImportSummary {
        lines, imported, ..
    } = import.summary;
    let detail = format!(
        "line {}: {}. The {lines} lines before it are stored, with {imported} new faces; it and those after it are not",
        lines + 1,
        fault.detail
    );
    let code = if status_of(fault.code) == status_of(Code::BadRequest) {
        Code::BadLine
    } else {
        fault.code
    };
    Err(Fault {
        code,
        detail,
        ..fault
    }
    .with("line", lines + 1)
    .with("imported", imported))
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
            let Some(chunk) = next_chunk(&mut self.chunks, Instant::now() + STALL_TIMEOUT).await?
            else {
                return Ok(batch);
            };
            whole = chunk
                .iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(whole, |end| batch.len() + end + 1);
            batch.extend_from_slice(&chunk);
            if whole == 0 && batch.len() > MAX_LINE {
                return Err(Code::TooLarge
                    .because("a line can be at most 8 MiB; send JSON Lines, one object per line"));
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
    awaits_ending: bool,
    ending: Option<Ending>,
}

/// The lines that are not blank, with their numbers, up to and including the first bad one.
struct Batch {
    lines: Vec<(usize, Result<Parsed>)>,
    /// The number of its last line.
    end: usize,
}

impl Batch {
    fn parse(bytes: &[u8], after: usize) -> Self {
        let mut batch = Self {
            lines: Vec::new(),
            end: after,
        };
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            batch.end += 1;
            batch
                .lines
                .extend((!trim_text(line).is_empty()).then(|| (batch.end, Line::parse(line))));
            if batch.lines.last().is_some_and(|(_, line)| line.is_err()) {
                break;
            }
        }
        batch
    }
}

impl Import {
    async fn run(&mut self, reader: &mut Reader) -> Result<()> {
        let service = self.service.clone();
        let mut batch_after = async |after: usize| {
            let bytes = reader.batch().await?;
            service
                .compute_admitted(move || Batch::parse(&bytes, after))
                .await
        };
        let mut batch = batch_after(0).await?;
        while batch.end > self.summary.lines {
            // The next batch is read and parsed while the database takes this one.
            let end = batch.end;
            let (stored, next) = tokio::join!(self.store(batch), batch_after(end));
            batch = stored.and(next)?;
        }
        if self.awaits_ending {
            return Err(Code::BadLine.because("the export is cut short: its last line is missing"));
        }
        // An ending carries thresholds, which are an admin's to set.
        let ending = self.ending.take().filter(|_| self.may_configure().is_ok());
        self.service
            .finish_import(self.caller.collection.clone(), ending)
            .await
    }

    fn may_configure(&self) -> Result<()> {
        self.caller
            .grant
            .allows(Role::Admin, Some(&self.caller.collection))
    }

    async fn store(&mut self, batch: Batch) -> Result<()> {
        let mut run = Vec::new();
        for (number, line) in batch.lines {
            if !matches!(line, Ok(Parsed::Subject(_))) {
                self.store_subjects(std::mem::take(&mut run), number - 1)
                    .await?;
            }
            match line? {
                Parsed::Subject(line) => run.push((number, *line)),
                Parsed::Header(header) => {
                    self.service
                        .import_header(
                            self.caller.collection.clone(),
                            *header,
                            self.may_configure(),
                        )
                        .await?;
                    self.awaits_ending = true;
                }
                Parsed::Ending(ending) => (self.awaits_ending, self.ending) = (false, Some(ending)),
            }
        }
        self.store_subjects(run, batch.end).await
    }

    /// Takes the summary on to line `end`, or to the line before the first that is refused.
    async fn store_subjects(&mut self, run: Vec<(usize, ImportLine)>, end: usize) -> Result<()> {
        let (numbers, lines): (Vec<usize>, Vec<ImportLine>) = run.into_iter().unzip();
        let imported = match lines.is_empty() {
            true => Imported::default(),
            false => {
                self.service
                    .import_batch(self.caller.collection.clone(), lines)
                    .await?
            }
        };
        self.summary.lines = numbers
            .get(imported.lines)
            .map_or(end, |refused| refused - 1);
        self.summary.imported += imported.new_faces;
        self.summary.already_present += imported.known_faces;
        imported.refusal.map_or(Ok(()), Err)
    }
}
