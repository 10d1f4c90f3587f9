//! Starting a data directory's own server.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::cluster::{self, Cluster};
use super::find::find_programs;
use super::launcher::Launcher;
use super::supervisor::Supervisor;
use crate::store::Address;

/// How long a server may give no answer at all.
const START_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Stops when dropped, and on Linux also when this process dies.
pub struct PrivatePostgres {
    // Fields are dropped in order, so the lock is held until the server has stopped.
    _supervisor: Supervisor,
    cluster: Cluster,
    _lock: File,
}

impl PrivatePostgres {
    /// Starts the data directory's server, making its cluster first if need be. `None` if another
    /// process runs it. `mirror` is where to download PostgreSQL from.
    pub async fn start(data_dir: &Path, mirror: Option<&str>) -> Result<Option<Self>> {
        make_data_dir(data_dir)?;
        let Some(lock) = try_lock(data_dir)? else {
            return Ok(None);
        };
        let folder = cluster::folder_in(data_dir)?;
        let version = cluster::version_of(&folder);
        let launcher = Launcher::new(find_programs(version.as_deref(), mirror)?)?;
        if version.is_none() {
            launcher.initialise(&folder)?;
        }
        let cluster = Cluster::of(data_dir)?;
        cluster.remove_stale_locks()?;
        let log = data_dir.join("postgres.log");
        let server = launcher.server(&folder, File::create(&log)?)?;
        let postgres = Self {
            _supervisor: Supervisor::start(server),
            cluster,
            _lock: lock,
        };
        postgres
            .wait_until_up()
            .await
            .with_context(|| format!("PostgreSQL did not start; see {}", log.display()))?;
        Ok(Some(postgres))
    }

    pub fn address(&self) -> Address {
        self.cluster.address()
    }

    async fn wait_until_up(&self) -> Result<()> {
        let started = Instant::now();
        while let Err(error) = self.address().try_connect().await {
            // A server that answers at all is recovering from a crash, which takes as long as it
            // takes.
            if !error.is_starting_up() && started.elapsed() > START_TIMEOUT {
                ensure!(!self.address().has_full_disk(), "the disk is full");
                return Err(error.into());
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
        Ok(())
    }
}

fn make_data_dir(data_dir: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(data_dir)
        .with_context(|| {
            format!(
                "cannot make {}; choose another --data-dir",
                data_dir.display()
            )
        })
}

/// `None` if another process holds the data directory's lock.
fn try_lock(data_dir: &Path) -> Result<Option<File>> {
    let lock = File::create(data_dir.join("lock"))
        .with_context(|| format!("cannot write in {}", data_dir.display()))?;
    match lock.try_lock() {
        Ok(()) => Ok(Some(lock)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(error) => Err(error.into()),
    }
}
