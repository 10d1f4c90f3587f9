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

use super::body::STALL;
use super::health::METRICS;

const GRACE: Duration = Duration::from_secs(20);

/// Serves until `stop`, then lets the requests that are under way finish.
pub async fn serve(mut listener: TcpListener, router: Router, stop: impl Future) {
    let (connections, mut stop, mut http) =
        (GracefulShutdown::new(), pin!(stop), http1::Builder::new());
    http.timer(TokioTimer::new()).header_read_timeout(STALL);
    // Without it, samples pile up for as long as no one reads the metrics.
    let mut upkeep = tokio::time::interval(Duration::from_secs(5));
    loop {
        tokio::select! {
            (stream, _) = Listener::accept(&mut listener) => {
                // Only speed depends on it.
                let _ = stream.set_nodelay(true);
                let connection = http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone()));
                tokio::spawn(connections.watch(connection));
            }
            _ = upkeep.tick() => METRICS.run_upkeep(),
            _ = &mut stop => break,
        }
    }
    drop(listener);
    if tokio::time::timeout(GRACE, connections.shutdown())
        .await
        .is_err()
    {
        tracing::warn!("stopping with requests still under way");
    }
}
