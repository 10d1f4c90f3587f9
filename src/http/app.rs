//! The state that all requests share.

use std::sync::Arc;

use axum::extract::FromRef;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::json::trim_text;
use super::limits::BODY_MEMORY;
use crate::service::{Code, Result, Service};

/// Larger JSON is parsed on the worker pool.
const MAX_PARSED_INLINE: usize = 128 << 10;

#[derive(Clone)]
pub struct App {
    pub service: Arc<Service>,
    /// A permit for each byte.
    body_memory: Arc<Semaphore>,
}

impl App {
    pub fn new(service: Arc<Service>) -> Self {
        Self {
            service,
            body_memory: Arc::new(Semaphore::new(BODY_MEMORY)),
        }
    }

    /// Takes a share of [`BODY_MEMORY`], or refuses at once.
    pub fn reserve_memory(&self, bytes: usize) -> Result<OwnedSemaphorePermit> {
        let memory = self.body_memory.clone();
        memory.try_acquire_many_owned(bytes as u32).map_err(|_| {
            Code::Overloaded.because("too many large uploads are under way; try again shortly")
        })
    }

    /// Runs `parser`, on the worker pool if the bytes are large JSON.
    pub async fn parse<T: Send + 'static>(
        &self,
        bytes: Vec<u8>,
        parser: fn(Vec<u8>) -> Result<T>,
    ) -> Result<T> {
        let is_large_json =
            bytes.len() > MAX_PARSED_INLINE && matches!(trim_text(&bytes), [b'{' | b'"', ..]);
        if is_large_json {
            self.service.pool.run(move || parser(bytes)).await?
        } else {
            parser(bytes)
        }
    }
}

impl FromRef<App> for Arc<Service> {
    fn from_ref(app: &App) -> Self {
        app.service.clone()
    }
}
