//! How `import` and `export` reach a running service.

use std::fmt::Display;

use anyhow::{Context, Result, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use ureq::http::{Request, Response, Uri};
use ureq::{Agent, AsSendBody, Body};

use super::admin_key;
use super::config::Config;
use crate::download::client_config;
use crate::service::DEFAULT_COLLECTION;

/// More than an import has threads, so that each keeps its connection.
const MAX_IDLE_CONNECTIONS: usize = 256;

#[derive(clap::Args)]
pub struct ClientArguments {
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

impl Client {
    pub fn new(config: &Config, arguments: ClientArguments) -> Result<Self> {
        let key = match arguments.key {
            Some(key) => key,
            None => {
                // This machine's admin key is sent to no other machine.
                ensure!(
                    arguments.url.as_deref().is_none_or(is_on_this_machine),
                    "a service on another machine needs --key or LIKENESS_KEY"
                );
                admin_key::read(config)?
            }
        };
        let url = arguments
            .url
            .unwrap_or_else(|| format!("http://{}", config.listen));
        let collection_url = format!(
            "{}/v1/collections/{}",
            url.trim_end_matches('/'),
            escaped(&arguments.collection)
        );
        // A proxy for the web must not see keys and faces on their way to a service next door.
        let agent_config = client_config()
            .proxy(None)
            .http_status_as_error(false)
            .max_idle_connections_per_host(MAX_IDLE_CONNECTIONS)
            .max_idle_connections(MAX_IDLE_CONNECTIONS)
            .build();
        Ok(Self {
            agent: agent_config.into(),
            collection_url,
            key: key.trim().to_owned(),
        })
    }

    /// `path` is under the collection. A problem document comes back as a [`Refusal`].
    pub fn call(&self, method: &str, path: &str, body: impl AsSendBody) -> Result<Response<Body>> {
        let url = &self.collection_url;
        let request = Request::builder()
            .method(method)
            .uri(format!("{url}{path}"))
            .header("Authorization", format!("Bearer {}", self.key))
            .body(body)
            .context("--url or --key is not valid")?;
        let mut response = self
            .agent
            .run(request)
            .with_context(|| format!("no answer from {url}; is the service running?"))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let refusal: Refusal = response
            .body_mut()
            .read_json()
            .with_context(|| format!("{url} answered {status}"))?;
        Err(refusal.into())
    }
}

/// A name as one segment of a path.
pub fn escaped(name: &str) -> impl Display {
    utf8_percent_encode(name, NON_ALPHANUMERIC)
}

fn is_on_this_machine(url: &str) -> bool {
    url.parse::<Uri>()
        .is_ok_and(|url| matches!(url.host(), Some("localhost" | "127.0.0.1" | "[::1]")))
}
