//! `likeness export`

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::client::{Client, ClientArguments};
use super::config::Config;
use super::unfinished::{READABLE_BY_OWNER, UnfinishedFile};

#[derive(clap::Args)]
pub struct ExportArguments {
    /// The file to write [default: standard output]
    file: Option<PathBuf>,
    #[command(flatten)]
    client: ClientArguments,
}

pub fn run(config: &Config, arguments: ExportArguments) -> Result<()> {
    let client = Client::new(config, arguments.client)?;
    let lines = client.call("GET", "/export", ())?.into_body().into_reader();
    match arguments.file {
        Some(file) if file != Path::new("-") => save(lines, &file),
        _ => copy(lines, &mut io::stdout()),
    }
}

/// Replaces an earlier export only once the new one is whole.
fn save(lines: impl Read, file: &Path) -> Result<()> {
    let folder = std::path::absolute(file)?.with_file_name("");
    let mut unfinished = UnfinishedFile::new_in(&folder, READABLE_BY_OWNER)
        .with_context(|| format!("cannot write in {}", folder.display()))?;
    copy(lines, &mut unfinished)?;
    unfinished
        .finish(file)
        .with_context(|| format!("cannot write {}", file.display()))?;
    eprintln!("Wrote {}", file.display());
    Ok(())
}

fn copy(mut lines: impl Read, output: &mut impl Write) -> Result<()> {
    io::copy(&mut lines, output).context("the export broke off")?;
    Ok(())
}
