//! Settings: the defaults, then a TOML file, then `LIKENESS_*` variables, then flags.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use figment::Figment;
use figment::providers::{Env, Format, Serialized, Toml};
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, OneOrMany, serde_as, skip_serializing_none};
use tracing::level_filters::LevelFilter;

use crate::gallery::Kernel;

/// Variables that hold text even when it looks like a number or a list.
const TEXT_VARIABLES: [&str; 4] = ["admin_key", "data_dir", "models", "database_url"];
/// Variables that flags read, and which are no settings.
const FLAG_VARIABLES: [&str; 3] = ["config", "url", "key"];

#[skip_serializing_none]
#[derive(clap::Args, Serialize)]
pub struct Flags {
    /// A TOML file of settings
    #[arg(long, global = true, env = "LIKENESS_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    config: Option<PathBuf>,
    /// The address to serve on [default: 127.0.0.1:8080]
    #[arg(long, global = true, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    /// Where the private PostgreSQL, the admin key and pulled models are kept
    #[arg(long, global = true, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The folder with the neural engine's models [default: `models` in the data directory]
    #[arg(long, global = true, value_name = "DIR")]
    models: Option<PathBuf>,
}

/// `config/default.toml` explains each.
#[serde_as]
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub listen: SocketAddr,
    data_dir: Option<PathBuf>,
    pub models: Option<PathBuf>,
    pub database_url: Option<String>,
    pub database_connections: u32,
    pub admin_key: Option<String>,
    #[serde_as(as = "OneOrMany<_>")]
    pub cors_origins: Vec<String>,
    workers: u16,
    pub queue: u32,
    kernel: String,
    #[serde_as(as = "DisplayFromStr")]
    pub log: LevelFilter,
}

impl Settings {
    pub fn load(flags: &Flags) -> Result<Self> {
        let mut layers = Figment::from(Toml::string(include_str!("../../config/default.toml")));
        if let Some(file) = &flags.config {
            layers = layers.merge(Toml::file_exact(file));
        }
        let variables = Env::prefixed("LIKENESS_").ignore(&FLAG_VARIABLES);
        for (name, text) in Env::raw()
            .only(&["database_url"])
            .iter()
            .chain(variables.clone().only(&TEXT_VARIABLES).iter())
        {
            layers = if text.is_empty() {
                layers
            } else {
                layers.merge((name.as_str(), text))
            };
        }
        let layers = layers
            .merge(variables.ignore(&TEXT_VARIABLES))
            .merge(Serialized::defaults(flags));
        let settings: Self = layers
            .extract()
            .map_err(|error| anyhow!("bad setting: {error}"))?;
        ensure!(
            settings.database_connections >= 4,
            "bad setting: `database_connections` must be at least 4"
        );
        let is_usable =
            |key: &String| key.len() >= 16 && key.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(
            settings.admin_key.as_ref().is_none_or(is_usable),
            "bad setting: `admin_key` (LIKENESS_ADMIN_KEY) must be at least 16 ASCII characters, with no spaces"
        );
        let is_origin = |origin: &&String| {
            origin
                .split_once("://")
                .is_some_and(|(_, host)| !host.is_empty() && !host.contains(['/', '*', ',', ' ']))
        };
        if let Some(bad) = settings
            .cors_origins
            .iter()
            .find(|origin| !is_origin(origin))
        {
            bail!(
                "bad setting: `cors_origins` has `{bad}`; write each like https://app.example.com, with no path"
            );
        }
        Ok(settings)
    }

    pub fn data_dir(&self) -> Result<PathBuf> {
        let shared = if nix::unistd::geteuid().is_root() {
            Some("/var/lib".into())
        } else {
            dirs::data_dir()
        };
        self.data_dir
            .clone()
            .or(shared.map(|shared| shared.join("likeness")))
            .context("there is no home folder; pass --data-dir")
    }

    pub fn models_dir(&self) -> Result<PathBuf> {
        self.models
            .clone()
            .map_or_else(|| Ok(self.data_dir()?.join("models")), Ok)
    }

    pub fn workers(&self) -> Result<usize> {
        Ok(if self.workers > 0 {
            self.workers.into()
        } else {
            std::thread::available_parallelism()?.get()
        })
    }

    pub fn kernel(&self) -> Result<Kernel> {
        let available = Kernel::available();
        let names = available
            .iter()
            .map(|kernel| kernel.name)
            .collect::<Vec<_>>()
            .join(", ");
        let chosen = available
            .into_iter()
            .find(|kernel| [kernel.name, "auto"].contains(&self.kernel.as_str()));
        chosen.with_context(|| {
            format!(
                "bad setting: `kernel` is `{}`, and this processor has {names}",
                self.kernel
            )
        })
    }
}
