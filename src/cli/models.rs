//! The neural engine's files: where they come from, and `likeness models pull`.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::folder::progress;
use super::settings::Settings;
use crate::digest::sha256;
use crate::download;
use crate::model::{Model, Models};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Download YuNet and SFace (11 MB) from Hugging Face, or from HF_ENDPOINT
    Pull,
}

struct Published {
    repository: &'static str,
    name: &'static str,
    bytes: u64,
    sha256: &'static str,
}

const FILES: [Published; 2] = [
    Published {
        repository: "opencv/face_detection_yunet",
        name: "face_detection_yunet_2023mar.onnx",
        bytes: 232_589,
        sha256: "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    },
    Published {
        repository: "opencv/face_recognition_sface",
        name: "face_recognition_sface_2021dec_int8bq.onnx",
        bytes: 10_667_852,
        sha256: "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
    },
];

impl Published {
    /// The shipped thresholds hold for these very files and no others.
    fn checked(&self, bytes: Vec<u8>) -> Result<Vec<u8>> {
        let hash = sha256(&[&bytes]);
        ensure!(
            hash == self.sha256,
            "its SHA-256 is {hash}, and should be {}",
            self.sha256
        );
        Ok(bytes)
    }

    fn read(&self, folder: &Path) -> Result<Vec<u8>> {
        let path = folder.join(self.name);
        let bytes = fs::read(&path)
            .map_err(Into::into)
            .and_then(|bytes| self.checked(bytes));
        bytes.with_context(|| {
            format!(
                "cannot use {}, which `likeness models pull` fetches",
                path.display()
            )
        })
    }

    fn download(&self, url: &str) -> Result<Vec<u8>> {
        let body = download::get(url)?.into_reader();
        let mut bytes = Vec::new();
        io::copy(
            &mut progress(self.bytes, "{bytes} of {total_bytes}")
                .wrap_read(body.take(self.bytes + 1)),
            &mut bytes,
        )?;
        self.checked(bytes)
    }
}

/// YuNet and SFace.
pub fn files(settings: &Settings) -> Result<[Vec<u8>; 2]> {
    let folder = settings.models_dir()?;
    Ok([FILES[0].read(&folder)?, FILES[1].read(&folder)?])
}

/// Without the files there is no neural engine, which is an error only if their folder was named.
pub fn load(settings: &Settings) -> Result<Models> {
    let is_installed = settings
        .models_dir()
        .is_ok_and(|folder| FILES.iter().all(|file| folder.join(file.name).exists()));
    let neural =
        (is_installed || settings.models.is_some()).then(|| Model::neural(&files(settings)?));
    Ok(Models {
        neural: neural.transpose()?,
    })
}

pub fn run(settings: &Settings, Command::Pull: Command) -> Result<()> {
    let folder = settings.models_dir()?;
    let hub = std::env::var("HF_ENDPOINT")
        .ok()
        .filter(|hub| !hub.is_empty())
        .unwrap_or_else(|| "https://huggingface.co".into());
    fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for file in FILES.iter().filter(|file| file.read(&folder).is_err()) {
        let url = format!(
            "{}/{}/resolve/main/{}",
            hub.trim_end_matches('/'),
            file.repository,
            file.name
        );
        let by_hand = || {
            format!(
                "cannot download {url}; fetch it another way and put it in {}",
                folder.display()
            )
        };
        let bytes = file.download(&url).with_context(by_hand)?;
        let mut unfinished = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))
            .tempfile_in(&folder)?;
        unfinished.write_all(&bytes)?;
        unfinished.as_file().sync_all()?;
        unfinished.persist(folder.join(file.name))?;
    }
    println!(
        "The models are in {}. Start the service again to use them.",
        folder.display()
    );
    Ok(())
}
