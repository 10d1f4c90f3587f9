//! The accept loop. axum's own sets no limit on how long a client may take over its headers.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;

use super::health::METRICS;

/// How long a connection may wait for the head of its next request. Load balancers reuse one for up
/// to 60 s, and would send a request into one that is closing.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
/// How long the requests that are under way at a stop have to finish.
const GRACE_PERIOD: Duration = Duration::from_secs(20);
/// Without upkeep, samples pile up for as long as no one reads the metrics.
const METRICS_UPKEEP_INTERVAL: Duration = Duration::from_secs(5);

/// Serves until `stop`, then lets the requests that are under way finish.
pub async fn serve(mut listener: TcpListener, router: Router, stop: impl Future) {
    let mut stop = pin!(stop);
    let connections = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new());
    http.header_read_timeout(KEEP_ALIVE);
    let mut upkeep = tokio::time::interval(METRICS_UPKEEP_INTERVAL);
    loop {
        tokio::select! {
            (stream, _) = Listener::accept(&mut listener) => {
                // Only speed depends on it.
                let _ = stream.set_nodelay(true);
                let service = TowerToHyperService::new(router.clone());
                let connection = http.serve_connection(TokioIo::new(stream), service);
                tokio::spawn(connections.watch(connection));
            }
            _ = upkeep.tick() => METRICS.run_upkeep(),
            _ = &mut stop => break,
        }
    }
    drop(listener);
    let finished = tokio::time::timeout(GRACE_PERIOD, connections.shutdown()).await;
    if finished.is_err() {
        tracing::warn!("stopping with requests still under way");
    }
}
