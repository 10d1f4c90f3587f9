//! What the service does, apart from how it is asked. A call goes: bytes, features, b-string, scan, decision.

mod codec;
mod collections;
mod duplicates;
mod enroll;
mod fault;
mod input;
mod keys;
mod matching;
mod names;
mod pool;
mod regional;
mod renorm;
mod replica;
mod search;
mod subjects;
mod transfer;
mod write;

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use tokio::sync::{Notify, Semaphore};
use tokio_util::task::TaskTracker;

pub use self::collections::{DEFAULT_COLLECTION, SettingsChange};
pub use self::duplicates::DuplicatePage;
pub use self::enroll::{EnrollOptions, Enrolled, Enrollment};
pub use self::fault::{Code, Fault, Result};
pub use self::input::{Input, MAX_FACES, Template};
pub use self::keys::{Grant, create_key, new_secret};
pub use self::matching::{Decision, Encoded, Identified};
pub use self::names::{Metadata, Name};
use self::pool::Pool;
pub use self::regional::Ballot;
use self::replica::Mirror;
pub use self::subjects::SubjectChange;
pub use self::transfer::{Ending, Export, Header, ImportLine, Imported};
use crate::gallery::Kernel;
use crate::model::Models;
use crate::store::Store;

pub struct Options {
    pub workers: usize,
    pub queue: usize,
    pub kernel: Kernel,
    /// Valid beside the keys in the database.
    pub admin_key: String,
}

#[derive(Clone)]
pub struct Service(Arc<Shared>);

pub struct Shared {
    store: Store,
    models: Models,
    pool: Pool,
    kernel: Kernel,
    admin_hash: [u8; 32],
    /// By the collection's name.
    mirrors: Mutex<HashMap<String, Arc<Mirror>>>,
    loaded: AtomicBool,
    /// Wakes the task that carries renorms on.
    renorm_started: Notify,
    /// Each export holds a connection for as long as its caller reads.
    exports: Arc<Semaphore>,
    /// Writes that outlive their callers.
    writes: TaskTracker,
}

impl std::ops::Deref for Service {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Service {
    /// Makes the `default` collection if need be. Galleries are loaded by [`Self::maintain`].
    pub async fn start(store: Store, models: Models, options: Options) -> Result<Self> {
        let service = Self(Arc::new(Shared {
            store,
            models,
            pool: Pool::new(options.workers, options.queue),
            kernel: options.kernel,
            admin_hash: keys::hash(&options.admin_key),
            mirrors: Mutex::default(),
            loaded: AtomicBool::new(false),
            renorm_started: Notify::new(),
            exports: Arc::new(Semaphore::new(2)),
            writes: TaskTracker::new(),
        }));
        service.ensure_default().await?;
        Ok(service)
    }

    /// The background work, for as long as it is polled: keeping galleries warm, and carrying renorms on.
    pub async fn maintain(self) {
        tokio::join!(self.keep_warm(), self.carry_renorms());
    }

    /// For the layer above, which has large requests to parse.
    pub async fn compute<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.pool.run(job).await?
    }

    /// The same, for a call that has been let in and must not be refused half-way.
    pub async fn compute_admitted<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        self.pool.run_admitted(job).await
    }

    /// Waits for the writes that are under way.
    pub async fn stop(&self) {
        self.writes.close();
        self.writes.wait().await;
        self.store.close().await;
    }
}

/// Locks that guard a few assignments, none of which can panic.
fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().expect("no holder panics")
}

/// For a call's first query, so that a database that hangs is reported like one that is gone.
async fn promptly<T>(query: impl Future<Output = crate::store::Result<T>>) -> Result<T> {
    let late = |_| Code::Unavailable.because("the database does not answer; try again shortly");
    Ok(
        tokio::time::timeout(std::time::Duration::from_secs(10), query)
            .await
            .map_err(late)??,
    )
}
