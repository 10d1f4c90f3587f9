//! `likeness import` and `likeness export`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use rayon::prelude::*;
use serde_json::Value;
use ureq::SendBody;

use super::client::{Client, Refusal, Target, escaped};
use super::folder::{self, PhotoFile};
use super::settings::Settings;

#[derive(clap::Args)]
pub struct Import {
    /// A folder of `<subject>/<image>`, or a file of JSON Lines; `-` reads standard input
    source: PathBuf,
    /// In a photo of several people, enroll the most prominent rather than refuse it
    #[arg(long)]
    main_face: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct Export {
    /// The file to write [default: standard output]
    file: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
}

pub fn export(settings: &Settings, Export { file, target }: Export) -> Result<()> {
    let mut lines = Client::new(settings, target)?
        .call("GET", "/export", ())?
        .into_body()
        .into_reader();
    let Some(file) = file.filter(|file| file != "-") else {
        return io::copy(&mut lines, &mut io::stdout())
            .map(drop)
            .context("the export broke off");
    };
    // Only its owner can read it, and it replaces an earlier export only once it is whole.
    let folder = std::path::absolute(&file)?.with_file_name("");
    let mut unfinished = tempfile::NamedTempFile::new_in(&folder)
        .with_context(|| format!("cannot write in {}", folder.display()))?;
    io::copy(&mut lines, &mut unfinished).context("the export broke off")?;
    unfinished.as_file().sync_all()?;
    unfinished
        .persist(&file)
        .with_context(|| format!("cannot write {}", file.display()))?;
    eprintln!("Wrote {}", file.display());
    Ok(())
}

pub fn import(
    settings: &Settings,
    Import {
        source,
        main_face,
        target,
    }: Import,
) -> Result<ExitCode> {
    let client = Client::new(settings, target)?;
    if source.is_dir() {
        return import_folder(&client, &source, main_face, settings.workers()?);
    }
    let lines: Box<dyn Read> = if source == Path::new("-") {
        Box::new(io::stdin())
    } else {
        let file =
            File::open(&source).with_context(|| format!("cannot read {}", source.display()))?;
        Box::new(
            folder::progress(file.metadata()?.len(), "{bytes} of {total_bytes}").wrap_read(file),
        )
    };
    let mut lines = BufReader::new(lines);
    // An export makes its collection itself. For anything else, a wrong key shows before the upload rather than after.
    if !lines.fill_buf()?.starts_with(br#"{"likeness_export""#) {
        ensure_collection(&client)?;
    }
    let summary: Value = client
        .call("POST", "/import", SendBody::from_reader(&mut lines))?
        .body_mut()
        .read_json()?;
    drop(lines);
    println!(
        "Imported {} faces; {} were there already",
        summary["imported"], summary["already_present"]
    );
    Ok(ExitCode::SUCCESS)
}

fn ensure_collection(client: &Client) -> Result<Value> {
    let mut reply = match client.call("GET", "", ()) {
        Err(error)
            if error
                .downcast_ref::<Refusal>()
                .is_some_and(|refusal| refusal.status == 404) =>
        {
            eprintln!("Making the collection");
            client.call("PUT", "", "{}")?
        }
        other => other?,
    };
    Ok(reply.body_mut().read_json()?)
}

#[derive(PartialEq)]
enum Outcome {
    Enrolled,
    AlreadyThere,
    Refused,
}

fn import_folder(
    client: &Client,
    folder: &Path,
    main_face: bool,
    workers: usize,
) -> Result<ExitCode> {
    let photos = folder::photos(folder)?;
    if ensure_collection(client)?["engine"] == "gabor" {
        eprintln!(
            "This collection's engine, gabor, needs photos from the front. For any others, see `likeness models pull`."
        );
    }
    let bar = folder::progress(photos.len() as u64, "{pos} of {len} photos");
    let enroll = |photo: &PhotoFile| {
        bar.inc(1);
        let error = match enroll(client, photo, main_face) {
            Ok(is_new) => {
                return Ok(if is_new {
                    Outcome::Enrolled
                } else {
                    Outcome::AlreadyThere
                });
            }
            Err(error) => error,
        };
        let is_the_photos_fault = error.is::<io::Error>()
            || error
                .downcast_ref::<Refusal>()
                .is_some_and(|refusal| [413, 422].contains(&refusal.status));
        anyhow::ensure!(
            is_the_photos_fault,
            error.context("the import stopped; running it again is safe")
        );
        bar.suspend(|| {
            eprintln!(
                "{}: {}",
                photo.path.display(),
                error.to_string().replace("?face=main", "--main-face")
            )
        });
        Ok(Outcome::Refused)
    };
    // More calls than workers, so that none idles while a commit waits for the disk.
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads((2 * workers + 1).min(64))
        .build()?;
    let outcomes: Vec<Outcome> = threads.install(|| {
        photos
            .iter()
            .par_bridge()
            .map(enroll)
            .collect::<Result<_>>()
    })?;
    bar.finish_and_clear();
    let count = |kind| outcomes.iter().filter(|&outcome| *outcome == kind).count();
    let (enrolled, known, refused) = (
        count(Outcome::Enrolled),
        count(Outcome::AlreadyThere),
        count(Outcome::Refused),
    );
    println!("Enrolled {enrolled} photos; {known} were there already; {refused} were refused");
    Ok(if refused == photos.len() {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}

/// Whether the face is new. Waits out a busy service.
fn enroll(client: &Client, photo: &PhotoFile, main_face: bool) -> Result<bool> {
    if fs::metadata(&photo.path)?.len() > crate::http::MAX_BODY as u64 {
        return Err(io::Error::other("the file is larger than the limit of 32 MiB").into());
    }
    let (bytes, query) = (
        fs::read(&photo.path)?,
        if main_face { "?face=main" } else { "" },
    );
    let call = || {
        client.call(
            "POST",
            &format!("/subjects/{}/faces{query}", escaped(&photo.subject)),
            &bytes,
        )
    };
    let is_busy = |error: &anyhow::Error| {
        error
            .downcast_ref::<Refusal>()
            .is_some_and(|refusal| ["overloaded", "unavailable"].contains(&&*refusal.code))
    };
    let mut reply = call();
    for _ in 0..30 {
        if reply.as_ref().is_err_and(is_busy) {
            std::thread::sleep(Duration::from_secs(1));
            reply = call();
        }
    }
    Ok(reply?.body_mut().read_json::<Value>()?["new"] == true)
}
