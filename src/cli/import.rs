//! `likeness import`

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Error, Result};
use indicatif::ProgressBar;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;
use serde_json::Value;
use ureq::http::{Response, StatusCode};
use ureq::{Body, SendBody};

use super::client::{Client, ClientArguments, Refusal, escaped};
use super::config::Config;
use super::folder::{PhotoFile, list_photos};
use super::progress;
use crate::http::MAX_BODY;

/// How the first line of an export starts.
const EXPORT_START: &[u8] = br#"{"likeness_export""#;
const MAX_CONCURRENT_CALLS: usize = 64;
/// How often a photo is sent again to a busy service, and how long after.
const MAX_RETRIES: usize = 30;
const RETRY_PAUSE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct ImportArguments {
    /// A folder of `<subject>/<image>`, or a file of JSON Lines; `-` reads standard input
    source: PathBuf,
    /// In a photo of several people, enroll the most prominent rather than refuse it
    #[arg(long)]
    main_face: bool,
    #[command(flatten)]
    client: ClientArguments,
}

pub fn run(config: &Config, arguments: ImportArguments) -> Result<ExitCode> {
    let client = Client::new(config, arguments.client)?;
    let source = &arguments.source;
    if source.is_dir() {
        return import_folder(&client, source, arguments.main_face, config.workers()?);
    }
    let summary = upload_lines(&client, open_lines(source)?)?;
    println!(
        "Imported {} faces; {} were there already",
        summary["imported"], summary["already_present"]
    );
    Ok(ExitCode::SUCCESS)
}

fn open_lines(source: &Path) -> Result<Box<dyn Read>> {
    if source == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    let file = File::open(source).with_context(|| format!("cannot read {}", source.display()))?;
    let bar = progress::of_bytes(file.metadata()?.len());
    Ok(Box::new(bar.wrap_read(file)))
}

/// Gives the service's summary.
fn upload_lines(client: &Client, lines: impl Read) -> Result<Value> {
    let mut lines = BufReader::new(lines);
    // An export makes its collection itself. For anything else, a wrong key shows before the
    // upload rather than after.
    if !lines.fill_buf()?.starts_with(EXPORT_START) {
        get_or_make_collection(client)?;
    }
    let mut reply = client.call("POST", "/import", SendBody::from_reader(&mut lines))?;
    Ok(reply.body_mut().read_json()?)
}

fn get_or_make_collection(client: &Client) -> Result<Value> {
    let mut reply = match client.call("GET", "", ()) {
        Err(error) if has_status(&error, StatusCode::NOT_FOUND) => {
            eprintln!("Making the collection");
            client.call("PUT", "", "{}")?
        }
        other => other?,
    };
    Ok(reply.body_mut().read_json()?)
}

#[derive(PartialEq)]
enum PhotoOutcome {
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
    let photos = list_photos(folder)?;
    let collection = get_or_make_collection(client)?;
    if let Some(notice) = collection["engine_notice"].as_str() {
        eprintln!("This collection's engine is gabor. {notice}");
    }
    let outcomes = enroll_all(client, &photos, main_face, workers)?;
    let count = |kind| outcomes.iter().filter(|&outcome| *outcome == kind).count();
    let enrolled = count(PhotoOutcome::Enrolled);
    let known = count(PhotoOutcome::AlreadyThere);
    let refused = count(PhotoOutcome::Refused);
    println!("Enrolled {enrolled} photos; {known} were there already; {refused} were refused");
    if refused == photos.len() {
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

/// Lists each photo that is refused, and stops at any other failure.
fn enroll_all(
    client: &Client,
    photos: &[PhotoFile],
    main_face: bool,
    workers: usize,
) -> Result<Vec<PhotoOutcome>> {
    let bar = progress::of_items(photos.len(), "photos");
    let outcome_of = |photo: &PhotoFile| {
        bar.inc(1);
        match enroll(client, photo, main_face) {
            Ok(outcome) => Ok(outcome),
            Err(error) if is_fault_of_photo(&error) => {
                print_refusal(&bar, photo, &error);
                Ok(PhotoOutcome::Refused)
            }
            Err(error) => Err(error.context("the import stopped; running it again is safe")),
        }
    };
    // More calls than workers, so that none idles while a commit waits for the disk.
    let calls = (2 * workers + 1).min(MAX_CONCURRENT_CALLS);
    let threads = ThreadPoolBuilder::new().num_threads(calls).build()?;
    threads.install(|| photos.iter().par_bridge().map(outcome_of).collect())
}

fn enroll(client: &Client, photo: &PhotoFile, main_face: bool) -> Result<PhotoOutcome> {
    if fs::metadata(&photo.path)?.len() > MAX_BODY as u64 {
        return Err(io::Error::other("the file is larger than the limit of 32 MiB").into());
    }
    let bytes = fs::read(&photo.path)?;
    let query = if main_face { "?face=main" } else { "" };
    let path = format!("/subjects/{}/faces{query}", escaped(&photo.subject));
    let mut reply = retry_while_busy(|| client.call("POST", &path, &bytes))?;
    let enrollment: Value = reply.body_mut().read_json()?;
    if enrollment["new"] == true {
        Ok(PhotoOutcome::Enrolled)
    } else {
        Ok(PhotoOutcome::AlreadyThere)
    }
}

fn retry_while_busy(call: impl Fn() -> Result<Response<Body>>) -> Result<Response<Body>> {
    for _ in 0..MAX_RETRIES {
        match call() {
            Err(error) if is_busy(&error) => thread::sleep(RETRY_PAUSE),
            reply => return reply,
        }
    }
    call()
}

fn print_refusal(bar: &ProgressBar, photo: &PhotoFile, error: &Error) {
    // The service's advice names its query parameter, which is a flag here.
    let reason = error.to_string().replace("?face=main", "--main-face");
    bar.suspend(|| eprintln!("{}: {reason}", photo.path.display()));
}

/// Its file cannot be read, or the service will not take it.
fn is_fault_of_photo(error: &Error) -> bool {
    error.is::<io::Error>()
        || has_status(error, StatusCode::PAYLOAD_TOO_LARGE)
        || has_status(error, StatusCode::UNPROCESSABLE_ENTITY)
}

fn has_status(error: &Error, status: StatusCode) -> bool {
    error
        .downcast_ref::<Refusal>()
        .is_some_and(|refusal| refusal.status == status.as_u16())
}

fn is_busy(error: &Error) -> bool {
    error
        .downcast_ref::<Refusal>()
        .is_some_and(|refusal| matches!(refusal.code.as_str(), "overloaded" | "unavailable"))
}
