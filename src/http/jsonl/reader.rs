//! Cutting a streamed body into batches of whole lines.

use std::sync::Arc;

use axum::body::{Body, BodyDataStream, Bytes};
use tokio::time::Instant;

use crate::http::app::reserve_more;
use crate::http::body::next_chunk;
use crate::http::limits::STALL_TIMEOUT;
use crate::service::{Budget, Code, Name, Reservation, Result};

const MAX_LINE_BYTES: usize = 8 << 20;
/// A batch is stored in one transaction, which other writes to the collection wait for.
const BATCH_BYTES: usize = 2 << 20;
const BATCH_LINES: usize = 8192;
/// About what a line takes until it is stored: so much, and so many times its text.
const MEMORY_PER_LINE: usize = 2048;
const MEMORY_PER_BYTE: usize = 3;

/// Whole lines; none at the end of the body.
pub struct LineBatch {
    pub text: Vec<u8>,
    pub memory: Reservation,
}

pub struct LineReader {
    chunks: BodyDataStream,
    /// What has come and is in no batch yet.
    unread: Bytes,
    /// It is reported once the lines before it have been handed out.
    has_met_long_line: bool,
    memory: Arc<Budget>,
    collection: Name,
}

impl LineReader {
    pub fn new(body: Body, memory: Arc<Budget>, collection: Name) -> Self {
        Self {
            chunks: body.into_data_stream(),
            unread: Bytes::new(),
            has_met_long_line: false,
            memory,
            collection,
        }
    }

    pub async fn next_batch(&mut self) -> Result<LineBatch> {
        let mut batch = LineBatch {
            text: Vec::new(),
            memory: self.memory.reservation(&self.collection),
        };
        for _ in 0..BATCH_LINES {
            if batch.text.len() >= BATCH_BYTES || !self.read_line(&mut batch).await? {
                break;
            }
        }
        if self.has_met_long_line && batch.text.is_empty() {
            let why = "a line can be at most 8 MiB; send JSON Lines, one object per line";
            return Err(Code::TooLarge.because(why));
        }
        Ok(batch)
    }

    /// Adds a line to the batch, and says whether another may follow.
    async fn read_line(&mut self, batch: &mut LineBatch) -> Result<bool> {
        let start = batch.text.len();
        while !self.has_met_long_line && self.fill().await? {
            let line_end = memchr::memchr(b'\n', &self.unread).map(|place| place + 1);
            let piece = self.unread.split_to(line_end.unwrap_or(self.unread.len()));
            let line_memory = line_end.map_or(0, |_| MEMORY_PER_LINE);
            reserve_more(
                &mut batch.memory,
                line_memory + MEMORY_PER_BYTE * piece.len(),
            )?;
            batch.text.extend_from_slice(&piece);
            if batch.text.len() - start > MAX_LINE_BYTES + "\r\n".len() {
                self.has_met_long_line = true;
                batch.text.truncate(start);
            } else if line_end.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the body has more.
    async fn fill(&mut self) -> Result<bool> {
        while self.unread.is_empty() {
            let deadline = Instant::now() + STALL_TIMEOUT;
            match next_chunk(&mut self.chunks, deadline).await? {
                Some(chunk) => self.unread = chunk,
                None => return Ok(false),
            }
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use futures_util::stream;
    use proptest::prelude::*;

    use super::*;

    async fn batches(text: &[u8], chunk_length: usize) -> Vec<Vec<u8>> {
        let chunks = text.chunks(chunk_length).map(Vec::from);
        let chunks = Vec::from_iter(chunks.map(Ok::<_, Infallible>));
        let body = Body::from_stream(stream::iter(chunks));
        let mut reader = LineReader::new(body, Budget::new(64 << 20), Name::new("c").unwrap());
        let mut batches = Vec::new();
        loop {
            match reader.next_batch().await.unwrap().text {
                batch if batch.is_empty() => return batches,
                batch => batches.push(batch),
            }
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(24))]

        #[test]
        fn batches_are_whole_lines_and_lose_nothing_however_the_body_is_cut(
            part in "[a\n\r]{0,12}",
            repeats in 0..9000usize,
            chunk_length in 1..3000usize,
        ) {
            let text = part.repeat(repeats).into_bytes();
            let runtime = tokio::runtime::Runtime::new().unwrap();
            let batches = runtime.block_on(batches(&text, chunk_length));
            prop_assert_eq!(batches.concat(), text);
            prop_assert!(batches.iter().rev().skip(1).all(|batch| batch.ends_with(b"\n")));
        }
    }
}
