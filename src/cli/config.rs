//! The configuration: the defaults, then a TOML file, then `LIKENESS_*` variables, then flags.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use figment::Figment;
use figment::providers::{Env, Format, Serialized, Toml};
use serde::{Deserialize, Serialize};
use serde_with::{DisplayFromStr, OneOrMany, serde_as, skip_serializing_none};
use tracing::level_filters::LevelFilter;

use crate::gallery::Kernel;

pub const MIN_ADMIN_KEY_LENGTH: usize = 16;
const MIN_DATABASE_CONNECTIONS: u32 = 4;

const PREFIX: &str = "LIKENESS_";
const DEFAULTS: &str = include_str!("../../config/default.toml");
/// The settings without a default. They hold text even when it looks like a number or a list.
const TEXT_VARIABLES: [&str; 5] = [
    "admin_key",
    "data_dir",
    "models",
    "database_url",
    "postgres_mirror",
];
/// Variables that flags read, and which are no settings.
const FLAG_VARIABLES: [&str; 3] = ["config", "url", "key"];

#[skip_serializing_none]
#[derive(clap::Args, Serialize)]
pub struct ConfigFlags {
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
    /// The folder with the neural engine's models and your own [default: `models` in the data
    /// directory]
    #[arg(long, global = true, value_name = "DIR")]
    models: Option<PathBuf>,
}

/// `config/default.toml` explains each setting.
#[serde_as]
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub listen: SocketAddr,
    data_dir: Option<PathBuf>,
    pub models: Option<PathBuf>,
    #[serde(deserialize_with = "figment::util::bool_from_str_or_int")]
    pub download_models: bool,
    pub database_url: Option<String>,
    pub postgres_mirror: Option<String>,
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

impl Config {
    pub fn load(flags: &ConfigFlags) -> Result<Self> {
        let mut layers = Figment::from(Toml::string(DEFAULTS));
        if let Some(file) = &flags.config {
            layers = layers.merge(Toml::file_exact(file));
        }
        let config: Self = merge_variables(layers)
            .merge(Serialized::defaults(flags))
            .extract()
            .map_err(|error| anyhow!("bad setting: {error}"))?;
        config.check()?;
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        ensure!(
            self.database_connections >= MIN_DATABASE_CONNECTIONS,
            "bad setting: `database_connections` must be at least {MIN_DATABASE_CONNECTIONS}"
        );
        ensure!(
            self.admin_key.as_deref().is_none_or(is_usable_key),
            "bad setting: `admin_key` (LIKENESS_ADMIN_KEY) must be at least \
             {MIN_ADMIN_KEY_LENGTH} ASCII characters, with no spaces"
        );
        for origin in &self.cors_origins {
            ensure!(
                is_origin(origin),
                "bad setting: `cors_origins` has `{origin}`; \
                 write each like https://app.example.com, with no path"
            );
        }
        Ok(())
    }

    pub fn data_dir(&self) -> Result<PathBuf> {
        if let Some(folder) = &self.data_dir {
            return Ok(folder.clone());
        }
        let parent = if nix::unistd::geteuid().is_root() {
            PathBuf::from("/var/lib")
        } else {
            dirs::data_dir().context("there is no home folder; pass --data-dir")?
        };
        Ok(parent.join("likeness"))
    }

    pub fn models_dir(&self) -> Result<PathBuf> {
        match &self.models {
            Some(folder) => Ok(folder.clone()),
            None => Ok(self.data_dir()?.join("models")),
        }
    }

    pub fn workers(&self) -> Result<usize> {
        match self.workers {
            0 => Ok(std::thread::available_parallelism()?.get()),
            workers => Ok(workers.into()),
        }
    }

    pub fn kernel(&self) -> Result<Kernel> {
        let available = Kernel::available();
        let chosen = available
            .iter()
            .find(|kernel| self.kernel == "auto" || self.kernel == kernel.name);
        chosen.copied().with_context(|| {
            let names: Vec<&str> = available.iter().map(|kernel| kernel.name).collect();
            format!(
                "bad setting: `kernel` is `{}`, and this processor has {}",
                self.kernel,
                names.join(", ")
            )
        })
    }
}

/// Adds `DATABASE_URL`, then the `LIKENESS_*` variables. Empty text counts as not set.
fn merge_variables(mut layers: Figment) -> Figment {
    let variables = Env::prefixed(PREFIX).filter(|name| is_setting(name.as_str()));
    let database_url = Env::raw().only(&["database_url"]);
    let text_variables = variables.clone().only(&TEXT_VARIABLES);
    for (name, text) in database_url.iter().chain(text_variables.iter()) {
        if !text.is_empty() {
            layers = layers.merge((name.as_str(), text));
        }
    }
    layers.merge(variables.ignore(&TEXT_VARIABLES))
}

fn is_setting(name: &str) -> bool {
    let name = name.to_lowercase();
    TEXT_VARIABLES.contains(&name.as_str()) || Figment::from(Toml::string(DEFAULTS)).contains(&name)
}

/// They are no error, since Kubernetes sets such variables for any Service whose name starts with
/// `likeness`.
pub fn unknown_variables() -> Vec<String> {
    let variables = Env::prefixed(PREFIX).ignore(&FLAG_VARIABLES);
    let unknown = variables
        .iter()
        .filter(|(name, _)| !is_setting(name.as_str()));
    let full_name = |name: &str| format!("{PREFIX}{}", name.to_uppercase());
    unknown.map(|(name, _)| full_name(name.as_str())).collect()
}

fn is_usable_key(key: &str) -> bool {
    key.len() >= MIN_ADMIN_KEY_LENGTH && key.bytes().all(|byte| byte.is_ascii_graphic())
}

/// A scheme and one host, with no path and no wildcard.
fn is_origin(text: &str) -> bool {
    text.split_once("://")
        .is_some_and(|(_, host)| !host.is_empty() && !host.contains(['/', '*', ',', ' ']))
}
