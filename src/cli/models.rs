//! The models that a command has, and `likeness models pull`.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::config::Config;
use super::hub::{self, SFACE_FILE, YUNET_FILE};
use super::manifest;
use crate::model::{EngineKind, Model, Registry};

#[derive(clap::Subcommand)]
pub enum ModelsCommand {
    /// Download YuNet and SFace (11 MB) from Hugging Face, or from HF_ENDPOINT
    Pull,
}

/// Without its files there is no neural engine, which is an error only if their folder was named.
pub fn load(config: &Config) -> Result<Registry> {
    let mut registry = Registry::built_in();
    let Ok(folder) = config.models_dir() else {
        return Ok(registry);
    };
    let own_models = manifest::own_models(&folder)?;
    let is_named_for_neural = config.models.is_some() && own_models.is_empty();
    if is_named_for_neural || hub::are_installed(&folder) {
        let networks = [YUNET_FILE.read(&folder)?, SFACE_FILE.read(&folder)?];
        registry.add(Model::neural(&networks)?);
    }
    for model in own_models {
        registry.add(model);
    }
    Ok(registry)
}

/// The engine's latest model.
pub fn installed(models: &Registry, engine: EngineKind) -> Result<Arc<Model>> {
    models.latest(engine).with_context(|| match engine {
        EngineKind::Own(name) => format!("the models' folder has no {name}.engine.toml"),
        _ => "the neural engine's models are not installed; run `likeness models pull`".into(),
    })
}

/// For a start, which goes on without them if they cannot be had. A folder that was named is the
/// user's to fill.
pub fn pull_if_missing(config: &Config) {
    let may_pull = config.download_models && config.models.is_none() && !hub::is_offline();
    if let Ok(folder) = config.models_dir()
        && may_pull
        && !hub::are_installed(&folder)
    {
        tracing::info!("downloading the neural engine's models (11 MB)");
        if let Err(error) = hub::pull_promptly(&folder) {
            tracing::warn!("starting without the neural engine: {error:#}");
        }
    }
}

pub fn pull(config: &Config) -> Result<()> {
    let folder = config.models_dir()?;
    hub::pull(&folder)?;
    println!(
        "The models are in {}. Start the service again to use them.",
        folder.display()
    );
    Ok(())
}
