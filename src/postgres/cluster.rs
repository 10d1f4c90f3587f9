//! The database cluster's folder, and the socket in it.

use std::fs::{self, File};
use std::io;
use std::io::ErrorKind::{ConnectionRefused, NotFound};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::store::Address;

pub const SUPERUSER: &str = "likeness";
/// It only names the socket: the server listens on no network.
pub const SOCKET_PORT: u16 = 5432;

/// The folder of a database cluster, held open.
pub struct Cluster {
    folder: PathBuf,
    handle: File,
}

impl Cluster {
    pub fn of(data_dir: &Path) -> Result<Self> {
        let folder = folder_in(data_dir)?;
        let handle =
            File::open(&folder).with_context(|| format!("cannot open {}", folder.display()))?;
        Ok(Self { folder, handle })
    }

    /// Valid while `self` lives.
    pub fn address(&self) -> Address {
        Address::of_private_server(&self.socket_folder(), SOCKET_PORT, SUPERUSER)
    }

    fn socket_folder(&self) -> PathBuf {
        // A socket's path may be only about 100 bytes long.
        if cfg!(target_os = "linux") {
            descriptor_path(&self.handle)
        } else {
            self.folder.clone()
        }
    }

    /// After a power cut, the process id in the server's lock files may be another program's, and
    /// the server would take that for itself still running. One that runs listens on its socket.
    pub fn remove_stale_locks(&self) -> io::Result<()> {
        let socket = format!(".s.PGSQL.{SOCKET_PORT}");
        let listening = UnixStream::connect(self.socket_folder().join(&socket));
        if !listening.is_err_and(|error| matches!(error.kind(), ConnectionRefused | NotFound)) {
            return Ok(());
        }
        for name in ["postmaster.pid", &format!("{socket}.lock")] {
            let file = self.folder.join(name);
            if file.exists() {
                fs::remove_file(file)?;
            }
        }
        Ok(())
    }
}

/// Where a data directory keeps its cluster.
pub fn folder_in(data_dir: &Path) -> io::Result<PathBuf> {
    std::path::absolute(data_dir.join("postgres"))
}

/// The major version of PostgreSQL that made the cluster. `None` if there is no cluster yet.
pub fn version_of(folder: &Path) -> Option<String> {
    let text = fs::read_to_string(folder.join("PG_VERSION")).ok()?;
    Some(text.trim().to_owned())
}

/// On Linux, a short path to an open folder, for any process that holds the descriptor.
pub fn descriptor_path(handle: &File) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}
