//! Where PostgreSQL's programs are.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

/// `bit_count` came with this version.
const OLDEST: u32 = 14;

/// Packages keep the server off the PATH, in a folder per version: (parent, the start of the folder's name).
const HOMES: [(&str, &str); 4] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
];

/// The folder of the server of the major version `wanted`, or else of the first one that is new enough.
pub fn find(_data_dir: &Path, wanted: Option<&str>) -> Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut packaged: Vec<PathBuf> = HOMES.iter().flat_map(|&(parent, start)| versions_in(parent, start)).collect();
    packaged.sort_by(|a, b| b.cmp(a));
    let fits = |major: u32| wanted.map_or(major >= OLDEST, |wanted| wanted.parse() == Ok(major));
    if let Some(folder) =
        std::env::split_paths(&path).chain(packaged).find(|folder| major_version(folder).is_some_and(fits))
    {
        return Ok(folder);
    }
    let install = if cfg!(target_os = "macos") {
        "brew install postgresql"
    } else if Path::new("/etc/redhat-release").exists() {
        "sudo dnf install postgresql-server"
    } else {
        "sudo apt-get install postgresql"
    };
    match wanted {
        Some(wanted) => {
            bail!("the data directory was made by PostgreSQL {wanted}, which is not installed; install that version")
        }
        None => bail!("PostgreSQL {OLDEST} or later is not installed; run `{install}`, or set DATABASE_URL"),
    }
}

fn versions_in(parent: &str, start: &str) -> impl Iterator<Item = PathBuf> {
    let entries = std::fs::read_dir(parent).into_iter().flatten().flatten();
    entries
        .filter(move |entry| entry.file_name().to_string_lossy().starts_with(start))
        .map(|entry| entry.path().join("bin"))
}

fn major_version(folder: &Path) -> Option<u32> {
    let output = Command::new(folder.join("postgres")).arg("--version").output().ok()?;
    String::from_utf8_lossy(&output.stdout).split([' ', '.']).find_map(|word| word.parse().ok())
}
