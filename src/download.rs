//! The HTTP client, for the few files that are fetched and for the commands that call a service.

use std::time::Duration;

use ureq::config::{Config, ConfigBuilder};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Body, Error};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const REPLY_TIMEOUT: Duration = Duration::from_secs(60);
/// Enough for a PostgreSQL server over a slow line.
const BODY_TIMEOUT: Duration = Duration::from_secs(1800);

/// Trusts the system's certificates, and takes proxies from the environment.
pub fn client_config() -> ConfigBuilder<AgentScope> {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .build();
    Config::builder()
        .tls_config(tls)
        .timeout_connect(Some(CONNECT_TIMEOUT))
}

/// The body of a file on the web.
pub fn get(url: &str) -> Result<Body, Error> {
    get_with_token(url, None)
}

/// The token is not passed on to where the file is redirected.
pub fn get_with_token(url: &str, bearer_token: Option<&str>) -> Result<Body, Error> {
    let config = client_config()
        .timeout_recv_response(Some(REPLY_TIMEOUT))
        .timeout_recv_body(Some(BODY_TIMEOUT));
    let mut request = config.build().new_agent().get(url);
    if let Some(token) = bearer_token {
        request = request.header("Authorization", format!("Bearer {token}"));
    }
    Ok(request.call()?.into_body())
}
