//! How `import` and `export` reach a running service.

use std::fs;

use anyhow::{Context, Result, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use ureq::http::{Request, Response, Uri};
use ureq::{Agent, AsSendBody, Body};

use super::serve::KEY_FILE;
use super::settings::Settings;
use crate::download::client_config;
use crate::service::DEFAULT_COLLECTION;

#[derive(clap::Args)]
pub struct Target {
    #[arg(long, short, default_value = DEFAULT_COLLECTION)]
    collection: String,
    /// The service [default: the one at the `listen` setting]
    #[arg(long, env = "LIKENESS_URL")]
    url: Option<String>,
    /// An API key [default: this machine's admin key, for a service on this machine]
    #[arg(long, env = "LIKENESS_KEY", hide_env_values = true)]
    key: Option<String>,
}

/// A call that the service answered with a problem document.
#[derive(Debug, Deserialize, thiserror::Error)]
#[error("{detail} ({code})")]
pub struct Refusal {
    pub status: u16,
    pub code: String,
    detail: String,
}

pub struct Client {
    agent: Agent,
    collection_url: String,
    key: String,
}

pub fn escaped(segment: &str) -> impl std::fmt::Display {
    utf8_percent_encode(segment, NON_ALPHANUMERIC)
}

/// It is sent to no other machine.
fn own_admin_key(settings: &Settings, url: Option<&str>) -> Result<String> {
    let is_local = |url: &str| {
        url.parse::<Uri>()
            .is_ok_and(|url| matches!(url.host(), Some("localhost" | "127.0.0.1" | "[::1]")))
    };
    ensure!(
        url.is_none_or(is_local),
        "a service on another machine needs --key or LIKENESS_KEY"
    );
    if let Some(key) = &settings.admin_key {
        return Ok(key.clone());
    }
    let file = settings.data_dir()?.join(KEY_FILE);
    fs::read_to_string(&file).with_context(|| {
        format!(
            "cannot read {}; pass --key or set LIKENESS_KEY",
            file.display()
        )
    })
}

impl Client {
    pub fn new(
        settings: &Settings,
        Target {
            collection,
            url,
            key,
        }: Target,
    ) -> Result<Self> {
        let key = key.map_or_else(|| own_admin_key(settings, url.as_deref()), Ok)?;
        let url = url.unwrap_or_else(|| format!("http://{}", settings.listen));
        // A proxy for the web must not see keys and faces on their way to a service next door.
        let agent = client_config()
            .proxy(None)
            .http_status_as_error(false)
            .max_idle_connections_per_host(256)
            .max_idle_connections(256);
        let collection_url = format!(
            "{}/v1/collections/{}",
            url.trim_end_matches('/'),
            escaped(&collection)
        );
        Ok(Self {
            agent: agent.build().into(),
            collection_url,
            key: key.trim().to_owned(),
        })
    }

    /// `path` is under the collection.
    pub fn call(&self, method: &str, path: &str, body: impl AsSendBody) -> Result<Response<Body>> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.collection_url));
        let request = request
            .header("Authorization", format!("Bearer {}", self.key))
            .body(body)
            .context("--url or --key is not valid")?;
        let unreachable = || {
            format!(
                "no answer from {}; is the service running?",
                self.collection_url
            )
        };
        let mut response = self.agent.run(request).with_context(unreachable)?;
        if response.status().is_success() {
            return Ok(response);
        }
        let status = response.status();
        Err(response
            .body_mut()
            .read_json::<Refusal>()
            .with_context(|| format!("{} answered {status}", self.collection_url))?
            .into())
    }
}
