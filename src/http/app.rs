//! The state that all requests share.

use std::sync::Arc;

use axum::extract::FromRef;

use super::json::trim_text;
use super::limits::BODY_MEMORY;
use crate::service::{Budget, Code, Lane, Reservation, Result, Service};

/// Larger JSON is parsed on the worker pool.
const MAX_PARSED_INLINE: usize = 128 << 10;

#[derive(Clone)]
pub struct App {
    pub service: Arc<Service>,
    /// In bytes.
    pub body_memory: Arc<Budget>,
}

impl App {
    pub fn new(service: Arc<Service>) -> Self {
        Self {
            service,
            body_memory: Budget::new(BODY_MEMORY),
        }
    }

    /// Runs `parser`, on the worker pool if the bytes are large JSON.
    pub async fn parse<T: Send + 'static>(
        &self,
        collection: &str,
        bytes: Vec<u8>,
        parser: fn(Vec<u8>) -> Result<T>,
    ) -> Result<T> {
        let is_large_json =
            bytes.len() > MAX_PARSED_INLINE && matches!(trim_text(&bytes), [b'{' | b'"', ..]);
        if is_large_json {
            let lane = Lane::single(collection);
            self.service
                .pool
                .admit_and_run(lane, move || parser(bytes))
                .await?
        } else {
            parser(bytes)
        }
    }
}

/// Adds to a body's share of the memory, or refuses at once.
pub fn reserve_more(memory: &mut Reservation, bytes: usize) -> Result<()> {
    if !memory.try_grow(bytes) {
        let why = "too many large uploads are under way; try again shortly";
        return Err(Code::Overloaded.because(why));
    }
    Ok(())
}

impl FromRef<App> for Arc<Service> {
    fn from_ref(app: &App) -> Self {
        app.service.clone()
    }
}
