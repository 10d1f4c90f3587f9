//! The worker pool: all heavy work runs here, and never on the async threads.
//!
//! Jobs wait in their collection's own lane, which lets only as many through as there are workers.
//! Collections therefore take turns, however long one's queue is. A job that outlasts its turn
//! carries on beside the next, and the system shares the cores between them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit, oneshot};
use tokio::task::spawn_blocking;

use super::budget::{Budget, Reservation};
use super::fault::{Code, Result};
use crate::shares::{Shares, permit_of};
use crate::vision::decode::MAX_MEMORY;

const LONGEST_TURN: Duration = Duration::from_millis(100);

/// Whose a job is, and whether someone is waiting for just that job.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Lane {
    collection: String,
    is_bulk: bool,
}

impl Lane {
    pub fn single(collection: &str) -> Self {
        Self {
            collection: collection.to_owned(),
            is_bulk: false,
        }
    }

    pub fn bulk(collection: &str) -> Self {
        Self::single(collection).into_bulk()
    }

    pub fn into_bulk(self) -> Self {
        Self {
            is_bulk: true,
            ..self
        }
    }
}

pub struct Pool {
    size: usize,
    lanes: Shares<Lane>,
    workers: Arc<Semaphore>,
    /// One fewer, so that bulk work leaves a worker to single calls.
    bulk_workers: Arc<Semaphore>,
    /// Places in the queue, running jobs included.
    places: Arc<Budget>,
    /// Bytes of decoded pictures.
    picture_memory: Arc<Budget>,
}

impl Pool {
    pub fn new(workers: usize, queue: usize) -> Self {
        Self {
            size: workers,
            lanes: Shares::new(workers),
            workers: Arc::new(Semaphore::new(workers)),
            bulk_workers: Arc::new(Semaphore::new((workers - 1).max(1))),
            places: Budget::new(workers + queue),
            picture_memory: Budget::new(MAX_MEMORY as usize),
        }
    }

    /// The number of workers.
    pub fn size(&self) -> usize {
        self.size
    }

    /// A place in the queue, for a call to hold while its jobs wait and run.
    pub fn admit(&self, lane: &Lane) -> Result<Reservation> {
        let mut place = self.places.reservation(&lane.collection);
        if !place.try_grow(1) {
            let why = "too many calls are waiting for a worker; try again shortly";
            return Err(Code::Overloaded.because(why));
        }
        Ok(place)
    }

    /// Runs a call's only job, unless the queue is full.
    pub async fn admit_and_run<T: Send + 'static>(
        &self,
        lane: Lane,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let _place = self.admit(&lane)?;
        self.run(lane, job).await
    }

    /// The job never starts if the caller leaves while it waits.
    pub async fn run<T: Send + 'static>(
        &self,
        lane: Lane,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        self.run_with_memory(lane, 0, job).await
    }

    /// For a job that holds so many bytes of pictures. It takes no worker until they are free.
    pub async fn run_with_memory<T: Send + 'static>(
        &self,
        lane: Lane,
        bytes: usize,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let queued = Instant::now();
        let is_bulk = lane.is_bulk;
        let mut memory = self.picture_memory.reservation(&lane.collection);
        let place_in_lane = self.lanes.take(lane).await;
        memory.grow(bytes).await;
        let turn = self.turn(is_bulk).await;
        metrics::histogram!("likeness_queue_seconds").record(queued.elapsed());

        let (running, ended) = oneshot::channel::<()>();
        tokio::spawn(async move {
            let _turn = turn;
            let _ = tokio::time::timeout(LONGEST_TURN, ended).await;
        });
        let holding_its_share = move || {
            // These go with the job, which outlives a caller that hangs up.
            let _held = (running, place_in_lane, memory);
            job()
        };
        Ok(spawn_blocking(holding_its_share).await?)
    }

    async fn turn(&self, is_bulk: bool) -> Vec<OwnedSemaphorePermit> {
        let mut permits = Vec::new();
        if is_bulk {
            permits.push(permit_of(self.bulk_workers.clone()).await);
        }
        permits.push(permit_of(self.workers.clone()).await);
        permits
    }

    /// Bulk work in short jobs: `job` is given so many of the items at a time.
    pub async fn in_pieces<Item: Clone + Send + 'static, T: Send + 'static>(
        &self,
        collection: &str,
        items: &[Item],
        items_per_piece: usize,
        job: impl Fn(&[Item]) -> Vec<T> + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        let job = Arc::new(job);
        let mut results = Vec::new();
        for piece in items.chunks(items_per_piece) {
            let piece = piece.to_vec();
            let job = job.clone();
            let lane = Lane::bulk(collection);
            results.extend(self.run(lane, move || job(&piece)).await?);
        }
        Ok(results)
    }

    /// From inside a job: up to `most` of the idle workers, for as long as the result is held.
    pub fn borrow_idle(&self, most: usize) -> Option<SemaphorePermit<'_>> {
        let idle = self.workers.available_permits().min(most);
        self.workers.try_acquire_many(idle as u32).ok()
    }
}

/// For the short jobs that are done while a connection to the database is held, which must not wait
/// behind photos. There are never more of them than connections.
pub async fn run_at_once<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    Ok(spawn_blocking(job).await?)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use futures_util::FutureExt;

    use super::*;

    /// Starts a job that runs until the result is dropped, and leaves without waiting for it.
    fn start_endless(pool: &Pool, lane: Lane, bytes: usize) -> mpsc::Sender<()> {
        let (finish, told) = mpsc::channel();
        let job = pool.run_with_memory(lane, bytes, move || told.recv());
        assert!(job.now_or_never().is_none());
        finish
    }

    #[tokio::test]
    async fn a_panic_costs_one_call_and_no_worker() {
        let pool = Pool::new(1, 0);
        let outcome: Result<()> = pool.run(Lane::single("a"), || panic!("on purpose")).await;
        assert_eq!(outcome.unwrap_err().code, Code::Internal);
        assert_eq!(pool.run(Lane::single("a"), || 7).await.unwrap(), 7);
    }

    #[tokio::test]
    async fn a_long_job_holds_up_only_its_own_lane() {
        let pool = Pool::new(1, 0);
        let finish = start_endless(&pool, Lane::bulk("a"), 0);
        let mut next_in_lane = Box::pin(pool.run(Lane::bulk("a"), || ()));
        assert!((&mut next_in_lane).now_or_never().is_none());

        pool.run(Lane::single("a"), || ()).await.unwrap();
        pool.run(Lane::bulk("b"), || ()).await.unwrap();
        assert!((&mut next_in_lane).now_or_never().is_none());
        drop(finish);
        next_in_lane.await.unwrap();
    }

    #[tokio::test]
    async fn a_huge_picture_waits_for_another_without_a_worker() {
        const HUGE: usize = 400 << 20;
        let pool = Pool::new(2, 0);
        let finish = start_endless(&pool, Lane::single("a"), HUGE);
        let mut second = Box::pin(pool.run_with_memory(Lane::single("b"), HUGE, || ()));
        assert!((&mut second).now_or_never().is_none());
        assert_eq!(pool.workers.available_permits(), 1);

        let small = pool.run_with_memory(Lane::single("c"), 50 << 20, || ());
        small.await.unwrap();
        drop(finish);
        second.await.unwrap();
    }
}
