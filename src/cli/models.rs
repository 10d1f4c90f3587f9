//! The neural engine's files: where they come from, and `likeness models pull`.

use std::io::{self, Read, Write};
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::config::Config;
use super::progress;
use super::unfinished::{READABLE_BY_ALL, UnfinishedFile};
use crate::digest::sha256;
use crate::download;
use crate::model::{Model, Registry};

const DEFAULT_HUB: &str = "https://huggingface.co";

#[derive(clap::Subcommand)]
pub enum ModelsCommand {
    /// Download YuNet and SFace (11 MB) from Hugging Face, or from HF_ENDPOINT
    Pull,
}

struct PublishedFile {
    repository: &'static str,
    name: &'static str,
    bytes: u64,
    sha256: &'static str,
}

const YUNET_FILE: PublishedFile = PublishedFile {
    repository: "opencv/face_detection_yunet",
    name: "face_detection_yunet_2023mar.onnx",
    bytes: 232_589,
    sha256: "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
};
const SFACE_FILE: PublishedFile = PublishedFile {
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

    fn read(&self, folder: &Path) -> Result<Vec<u8>> {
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

    fn download(&self, url: &str) -> Result<Vec<u8>> {
        // One byte too many is enough to fail the check.
        let body = download::get(url)?.into_reader().take(self.bytes + 1);
        let mut body = progress::of_bytes(self.bytes).wrap_read(body);
        let mut bytes = Vec::new();
        io::copy(&mut body, &mut bytes)?;
        self.check(&bytes)?;
        Ok(bytes)
    }
}

/// YuNet and SFace.
pub fn read_files(config: &Config) -> Result<[Vec<u8>; 2]> {
    let folder = config.models_dir()?;
    Ok([YUNET_FILE.read(&folder)?, SFACE_FILE.read(&folder)?])
}

/// Without the files there is no neural engine, which is an error only if their folder was named.
pub fn load(config: &Config) -> Result<Registry> {
    let mut registry = Registry::built_in();
    if config.models.is_some() || are_installed(config) {
        registry.add(Model::neural(&read_files(config)?)?);
    }
    Ok(registry)
}

fn are_installed(config: &Config) -> bool {
    config
        .models_dir()
        .is_ok_and(|folder| FILES.iter().all(|file| folder.join(file.name).exists()))
}

/// Downloads each file that is missing or damaged.
pub fn pull(config: &Config) -> Result<()> {
    let folder = config.models_dir()?;
    let hub = match env::var("HF_ENDPOINT") {
        Ok(hub) if !hub.is_empty() => hub,
        _ => DEFAULT_HUB.to_owned(),
    };
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for file in FILES {
        if file.read(&folder).is_ok() {
            continue;
        }
        let url = file.url(&hub);
        let bytes = file.download(&url).with_context(|| {
            format!(
                "cannot download {url}; fetch it another way and put it in {}",
                folder.display()
            )
        })?;
        let mut unfinished = UnfinishedFile::new_in(&folder, READABLE_BY_ALL)?;
        unfinished.write_all(&bytes)?;
        unfinished.finish(&folder.join(file.name))?;
    }
    println!(
        "The models are in {}. Start the service again to use them.",
        folder.display()
    );
    Ok(())
}
