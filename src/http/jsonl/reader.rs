//! Cutting a streamed body into batches of whole lines.

use axum::body::{Body, BodyDataStream};
use tokio::time::Instant;

use crate::http::body::next_chunk;
use crate::http::limits::STALL_TIMEOUT;
use crate::service::{Code, Result};

const MAX_LINE_BYTES: usize = 8 << 20;
/// A batch is stored in one transaction, which other writes to the collection wait for.
const BATCH_BYTES: usize = 2 << 20;

pub struct LineReader {
    chunks: BodyDataStream,
    /// The start of a line whose end has not come yet.
    unfinished_line: Vec<u8>,
}

impl LineReader {
    pub fn new(body: Body) -> Self {
        Self {
            chunks: body.into_data_stream(),
            unfinished_line: Vec::new(),
        }
    }

    /// Whole lines; none at the end of the body.
    pub async fn next_batch(&mut self) -> Result<Vec<u8>> {
        let mut batch = std::mem::take(&mut self.unfinished_line);
        let mut end_of_whole_lines = 0;
        while end_of_whole_lines == 0 || batch.len() < BATCH_BYTES {
            let deadline = Instant::now() + STALL_TIMEOUT;
            let Some(chunk) = next_chunk(&mut self.chunks, deadline).await? else {
                return Ok(batch);
            };
            if let Some(line_break) = chunk.iter().rposition(|&byte| byte == b'\n') {
                end_of_whole_lines = batch.len() + line_break + 1;
            }
            batch.extend_from_slice(&chunk);
            if end_of_whole_lines == 0 && batch.len() > MAX_LINE_BYTES {
                return Err(Code::TooLarge
                    .because("a line can be at most 8 MiB; send JSON Lines, one object per line"));
            }
        }
        self.unfinished_line = batch.split_off(end_of_whole_lines);
        Ok(batch)
    }
}
