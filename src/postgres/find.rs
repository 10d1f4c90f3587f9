//! Finding PostgreSQL's programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use super::download::{DOWNLOADED_MAJOR_VERSION, download_unless_cached};
use crate::store::OLDEST_MAJOR_VERSION;

/// Packages keep the server off the PATH, in a folder for each version.
struct PackageHome {
    parent: &'static str,
    /// How the names of those folders start.
    prefix: &'static str,
}

const PACKAGE_HOMES: [PackageHome; 4] = [
    PackageHome {
        parent: "/usr/lib/postgresql",
        prefix: "",
    },
    PackageHome {
        parent: "/usr",
        prefix: "pgsql-",
    },
    PackageHome {
        parent: "/opt/homebrew/opt",
        prefix: "postgresql",
    },
    PackageHome {
        parent: "/usr/local/opt",
        prefix: "postgresql",
    },
];

/// The folder with the programs of the major version `wanted`, or without one, of the first
/// version that is new enough. They are downloaded if they are not installed, or for a new cluster
/// if a `mirror` is named.
pub fn find_programs(wanted: Option<&str>, mirror: Option<&str>) -> Result<PathBuf> {
    let prefers_download = wanted.is_none() && mirror.is_some();
    if !prefers_download && let Some(folder) = installed(wanted) {
        return Ok(folder);
    }
    downloaded(wanted.unwrap_or(DOWNLOADED_MAJOR_VERSION), mirror)
        .with_context(|| how_to_install(wanted))
}

fn installed(wanted: Option<&str>) -> Option<PathBuf> {
    let fits = |major: u32| match wanted {
        Some(wanted) => wanted.parse() == Ok(major),
        None => major >= OLDEST_MAJOR_VERSION,
    };
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .chain(package_folders())
        .find(|folder| major_version(folder).is_some_and(fits))
}

/// In reverse order of name, which puts newer versions first.
fn package_folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for PackageHome { parent, prefix } in PACKAGE_HOMES {
        let Ok(entries) = fs::read_dir(parent) else {
            continue;
        };
        for entry in entries.flatten() {
            if entry.file_name().to_string_lossy().starts_with(prefix) {
                folders.push(entry.path().join("bin"));
            }
        }
    }
    folders.sort_by(|a, b| b.cmp(a));
    folders
}

fn downloaded(major: &str, mirror: Option<&str>) -> Result<PathBuf> {
    let folder = download_unless_cached(major, mirror)?;
    major_version(&folder).context("the downloaded server does not run on this system")?;
    Ok(folder)
}

/// `None` if the folder holds no server that runs.
fn major_version(folder: &Path) -> Option<u32> {
    let output = Command::new(folder.join("postgres"))
        .arg("--version")
        .output()
        .ok()?;
    String::from_utf8_lossy(&output.stdout)
        .split([' ', '.'])
        .find_map(|word| word.parse().ok())
}

fn how_to_install(wanted: Option<&str>) -> String {
    if let Some(wanted) = wanted {
        return format!(
            "the data directory needs PostgreSQL {wanted}; install that version, \
             since it could not be downloaded"
        );
    }
    let install = if cfg!(target_os = "macos") {
        "brew install postgresql"
    } else if Path::new("/etc/redhat-release").exists() {
        "sudo dnf install postgresql-server"
    } else {
        "sudo apt-get install postgresql"
    };
    format!(
        "run `{install}` or set DATABASE_URL: PostgreSQL {OLDEST_MAJOR_VERSION} or later \
         is not installed, and could not be downloaded"
    )
}
