//! Writing a file so that it appears whole or not at all.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use tempfile::NamedTempFile;

pub const READABLE_BY_OWNER: u32 = 0o600;
pub const READABLE_BY_ALL: u32 = 0o644;

/// A file under a temporary name. It is deleted if it is dropped before it is finished.
pub struct UnfinishedFile(NamedTempFile);

impl UnfinishedFile {
    /// `folder` is the one that it will be finished in, since a rename cannot cross file systems.
    pub fn new_in(folder: &Path, mode: u32) -> io::Result<Self> {
        tempfile::Builder::new()
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)
            .map(Self)
    }

    /// Waits for the disk, then takes the place of whatever is at `path`.
    pub fn finish(self, path: &Path) -> Result<()> {
        self.0.as_file().sync_all()?;
        self.0.persist(path)?;
        Ok(())
    }
}

impl Write for UnfinishedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
