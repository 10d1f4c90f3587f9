//! A user's own engines: in the models' folder, `NAME.engine.toml` beside an ONNX file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use figment::Figment;
use figment::providers::{Format, Toml};
use serde::Deserialize;

use super::hub::YUNET_FILE;
use crate::model::{EngineKind, Model};
use crate::vision::neural::{ChannelOrder, InputFormat};

const SUFFIX: &str = ".engine.toml";

/// `docs/engines.md` explains each field.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    file: PathBuf,
    input_size: usize,
    channel_order: ChannelOrder,
    mean: PerChannel,
    std: PerChannel,
    #[serde(alias = "license")]
    licence: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "a number, or a list of three")]
enum PerChannel {
    Same(f32),
    Each([f32; 3]),
}

impl PerChannel {
    fn values(self) -> [f32; 3] {
        match self {
            Self::Same(value) => [value; 3],
            Self::Each(values) => values,
        }
    }
}

/// For each engine its bare model, and then its calibrations, the oldest first.
pub fn own_models(folder: &Path) -> Result<Vec<Model>> {
    let mut models = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let path = entry?.path();
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(name) = file_name
            .strip_suffix(SUFFIX)
            .filter(|name| !name.starts_with('.'))
        {
            let bare = bare_model(folder, name, &path)
                .with_context(|| format!("cannot use {}", path.display()))?;
            let calibrated = calibrations(folder, &bare)?;
            models.push(bare);
            models.extend(calibrated);
        }
    }
    Ok(models)
}

fn bare_model(folder: &Path, name: &str, manifest: &Path) -> Result<Model> {
    let kind = name.parse()?;
    ensure!(
        matches!(kind, EngineKind::Own(_)),
        "`{name}` is a built-in engine's name"
    );
    let manifest: Manifest = Figment::from(Toml::file_exact(manifest))
        .extract()
        .map_err(|error| anyhow!("{error}"))?;
    let format = InputFormat {
        side: manifest.input_size,
        channel_order: manifest.channel_order,
        mean: manifest.mean.values(),
        std: manifest.std.values(),
    };
    ensure!(
        (16..=1024).contains(&format.side),
        "`input_size` must be from 16 to 1,024"
    );
    ensure!(
        format.std.iter().all(|&std| std > 0.0),
        "`std` must be above 0"
    );

    let file = folder.join(&manifest.file);
    let network = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let model = Model::own(kind, &YUNET_FILE.read(folder)?, &network, format)
        .with_context(|| format!("{} does not run", file.display()))?;
    tracing::info!(engine = name, licence = manifest.licence, "loaded");
    Ok(model)
}

fn calibrations(folder: &Path, bare: &Model) -> Result<Vec<Model>> {
    let read = |path: PathBuf| {
        let in_file = || format!("cannot use {}", path.display());
        bare.calibrated(&fs::read(&path).with_context(in_file)?)
            .with_context(in_file)
    };
    let files = calibration_files(folder, bare).take_while(|path| path.exists());
    files.map(read).collect()
}

/// Where training puts a model's calibration. Earlier ones stay, for the collections that they
/// made.
pub fn next_calibration_file(folder: &Path, model: &Model) -> PathBuf {
    let mut files = calibration_files(folder, model);
    files
        .find(|path| !path.exists())
        .expect("the names never end")
}

/// They are named for the network and the manifest that they hold for.
fn calibration_files(folder: &Path, model: &Model) -> impl Iterator<Item = PathBuf> {
    let stem = format!("{}-{}", model.kind, model.features_version);
    (1..).map(move |number| folder.join(format!("{stem}.{number}.calibration")))
}
