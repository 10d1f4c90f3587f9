//! The worker pool: all heavy work runs here, a bounded amount at a time, and never on the async
//! threads.

use std::sync::Arc;
use std::time::Instant;

use tokio::runtime::Handle;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::fault::{Code, Result};
use crate::vision::decode::MAX_PIXELS;

pub struct Pool {
    workers: Arc<Semaphore>,
    /// Places in the queue, running jobs included.
    places: Semaphore,
    /// Decoded pixels that may be in memory at once.
    pixels: Semaphore,
}

impl Pool {
    pub fn new(workers: usize, queue: usize) -> Self {
        Self {
            workers: Arc::new(Semaphore::new(workers)),
            places: Semaphore::new(workers + queue),
            pixels: Semaphore::new(MAX_PIXELS as usize),
        }
    }

    /// Runs `job`, unless the queue is full. It never starts if the caller leaves while it waits.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let full = |_| {
            Code::Overloaded.because("too many calls are waiting for a worker; try again shortly")
        };
        let _place = self.places.try_acquire().map_err(full)?;
        self.run_admitted(job).await
    }

    /// For the later steps of a call that has been let in, which should not be thrown away.
    pub async fn run_admitted<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let queued = Instant::now();
        let worker = self
            .workers
            .clone()
            .acquire_owned()
            .await
            .expect("the pool is never closed");
        metrics::histogram!("likeness_queue_seconds").record(queued.elapsed());
        let holding_worker = move || {
            // The permit goes with the job, which outlives a caller that hangs up.
            let _worker = worker;
            job()
        };
        Ok(tokio::task::spawn_blocking(holding_worker).await?)
    }

    /// From inside a job: up to `most` of the idle workers, for as long as the result is held.
    pub fn borrow_idle(&self, most: usize) -> Option<SemaphorePermit<'_>> {
        let idle = self.workers.available_permits().min(most);
        self.workers.try_acquire_many(idle as u32).ok()
    }

    /// From inside a job: waits until there is room for this many pixels.
    pub fn reserve_pixels(&self, pixels: u32) -> SemaphorePermit<'_> {
        Handle::current()
            .block_on(self.pixels.acquire_many(pixels))
            .expect("the pool is never closed")
    }
}

/// For the short jobs of a write, which must not hold up every other write while photos go first.
/// There are never more of them than connections to the database.
pub async fn run_under_lock<T: Send + 'static>(
    job: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    Ok(tokio::task::spawn_blocking(job).await?)
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_panic_costs_one_call_and_no_worker() {
        let pool = Pool::new(1, 0);
        let outcome: Result<()> = pool.run(|| panic!("on purpose")).await;
        assert_eq!(outcome.unwrap_err().code, Code::Internal);
        assert_eq!(pool.run(|| 7).await.unwrap(), 7);
    }

    #[tokio::test]
    async fn a_job_keeps_its_worker_after_its_caller_left() {
        let pool = Pool::new(1, 0);
        let (finish, told) = std::sync::mpsc::channel::<()>();
        assert!(pool.run(move || told.recv()).now_or_never().is_none());
        assert_eq!(pool.workers.available_permits(), 0);
        drop(finish);
        pool.run(|| ()).await.unwrap();
    }

    #[tokio::test]
    async fn two_huge_photos_are_never_decoded_together() {
        const HUGE: u32 = 70_000_000;
        let pool = Arc::new(Pool::new(2, 0));
        let inner = pool.clone();
        let second_fits = move || {
            let _first = inner.reserve_pixels(HUGE);
            inner.pixels.try_acquire_many(HUGE).is_ok()
        };
        assert!(!pool.run(second_fits).await.unwrap());
    }
}
