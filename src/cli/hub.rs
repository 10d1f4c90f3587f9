//! The neural engine's files, and downloading them from Hugging Face.

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressBar;

use super::progress;
use super::unfinished::{READABLE_BY_ALL, UnfinishedFile};
use crate::digest::sha256;
use crate::download;

const DEFAULT_HUB: &str = "https://huggingface.co";
/// A start does not wait for a hub that is silent for this long, or slower than this.
const LONGEST_SILENCE: Duration = Duration::from_secs(4);
const LEAST_BYTES_PER_SECOND: f64 = 50_000.0;
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct PublishedFile {
    repository: &'static str,
    name: &'static str,
    bytes: u64,
    sha256: &'static str,
}

pub const YUNET_FILE: PublishedFile = PublishedFile {
    repository: "opencv/face_detection_yunet",
    name: "face_detection_yunet_2023mar.onnx",
    bytes: 232_589,
    sha256: "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
};
pub const SFACE_FILE: PublishedFile = PublishedFile {
    repository: "opencv/face_recognition_sface",
    name: "face_recognition_sface_2021dec_int8bq.onnx",
    bytes: 10_667_852,
    sha256: "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
};
const FILES: [PublishedFile; 2] = [YUNET_FILE, SFACE_FILE];

impl PublishedFile {
    /// The shipped thresholds hold for these very files and no others.
    fn check(&self, bytes: &[u8]) -> Result<()> {
        let hash = sha256(&[bytes]);
        ensure!(
            hash == self.sha256,
            "its SHA-256 is {hash}, and should be {}",
            self.sha256
        );
        Ok(())
    }

    pub fn read(&self, folder: &Path) -> Result<Vec<u8>> {
        let path = folder.join(self.name);
        let cannot_use = || {
            format!(
                "cannot use {}, which `likeness models pull` fetches",
                path.display()
            )
        };
        let bytes = fs::read(&path).with_context(cannot_use)?;
        self.check(&bytes).with_context(cannot_use)?;
        Ok(bytes)
    }

    fn url(&self, hub: &str) -> String {
        let hub = hub.trim_end_matches('/');
        format!("{hub}/{}/resolve/main/{}", self.repository, self.name)
    }

    fn download(&self, url: &str, bar: &ProgressBar) -> Result<Vec<u8>> {
        let body = download::get_with_token(url, variable("HF_TOKEN").as_deref())?;
        // One byte too many is enough to fail the check.
        let mut body = bar.wrap_read(body.into_reader().take(self.bytes + 1));
        let mut bytes = Vec::new();
        io::copy(&mut body, &mut bytes)?;
        self.check(&bytes)?;
        Ok(bytes)
    }
}

/// Empty text counts as not set.
fn variable(name: &str) -> Option<String> {
    let text = env::var(name).ok()?.trim().to_owned();
    (!text.is_empty()).then_some(text)
}

pub fn is_offline() -> bool {
    let is_true = |text: String| ["1", "true", "yes", "on"].contains(&&*text.to_lowercase());
    variable("HF_HUB_OFFLINE").is_some_and(is_true)
}

pub fn are_installed(folder: &Path) -> bool {
    FILES.iter().all(|file| folder.join(file.name).exists())
}

/// Downloads each file that is missing or damaged.
pub fn pull(folder: &Path) -> Result<()> {
    pull_showing(folder, &progress_bar())
}

/// The same, unless the hub keeps it waiting. The download then goes on, for the next start.
pub fn pull_promptly(folder: &Path) -> Result<()> {
    let bar = progress_bar();
    let pulling = thread::spawn({
        let folder = folder.to_owned();
        let bar = bar.clone();
        move || pull_showing(&folder, &bar)
    });
    let waited = wait_while_it_flows(&bar, || pulling.is_finished());
    bar.finish_and_clear();
    waited?;
    pulling.join().map_err(|_| anyhow!("the download failed"))?
}

fn wait_while_it_flows(bar: &ProgressBar, is_done: impl Fn() -> bool) -> Result<()> {
    let started = Instant::now();
    let mut received = 0;
    let mut last_heard = started;
    while !is_done() {
        thread::sleep(POLL_INTERVAL);
        if bar.position() > received {
            received = bar.position();
            last_heard = Instant::now();
        }
        let earned = Duration::from_secs_f64(received as f64 / LEAST_BYTES_PER_SECOND);
        ensure!(
            last_heard.min(started + earned).elapsed() < LONGEST_SILENCE,
            "the hub does not answer, or is very slow"
        );
    }
    Ok(())
}

fn progress_bar() -> ProgressBar {
    progress::of_bytes(FILES.iter().map(|file| file.bytes).sum())
}

fn pull_showing(folder: &Path, bar: &ProgressBar) -> Result<()> {
    let hub = variable("HF_ENDPOINT").unwrap_or(DEFAULT_HUB.into());
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for file in FILES {
        if file.read(folder).is_ok() {
            bar.dec_length(file.bytes);
            continue;
        }
        let url = file.url(&hub);
        let bytes = file.download(&url, bar).with_context(|| {
            format!(
                "cannot download {url}; fetch it another way and put it in {}",
                folder.display()
            )
        })?;
        let mut unfinished = UnfinishedFile::new_in(folder, READABLE_BY_ALL)?;
        unfinished.write_all(&bytes)?;
        unfinished.finish(&folder.join(file.name))?;
    }
    Ok(())
}
