//! Health, readiness and metrics. They hold no one's data, and need no key.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tracing::Instrument;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;
use crate::service::{Result, Service};

const HISTOGRAM_BUCKETS_IN_SECONDS: [f64; 11] = [
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0,
];

pub static METRICS: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    PrometheusBuilder::new()
        .set_buckets(&HISTOGRAM_BUCKETS_IN_SECONDS)
        .and_then(PrometheusBuilder::install_recorder)
        .expect("there are buckets, and no other recorder")
});

pub fn routes() -> OpenApiRouter<App> {
    // What is measured before the recorder is installed is lost.
    LazyLock::force(&METRICS);
    OpenApiRouter::new()
        .routes(routes!(healthz))
        .routes(routes!(readyz))
        .routes(routes!(metrics))
}

/// Is the process alive?
#[utoipa::path(
    get,
    path = "/healthz",
    security(()),
    responses((status = 200, description = "It is", body = String)),
)]
async fn healthz() -> &'static str {
    "ok\n"
}

/// Are the galleries and their models loaded, and does the database answer?
#[utoipa::path(
    get,
    path = "/readyz",
    security(()),
    responses((status = 200, description = "Ready; otherwise 503", body = String)),
)]
async fn readyz(State(service): State<Arc<Service>>) -> Result<String> {
    Ok(match service.maintenance.readiness().await? {
        0 => "ready\n".into(),
        unreadable => format!("ready\ncollections that need a later version: {unreadable}\n"),
    })
}

/// Metrics for Prometheus
#[utoipa::path(
    get,
    path = "/metrics",
    security(()),
    responses((status = 200, description = "In the text format", body = String)),
)]
async fn metrics() -> String {
    METRICS.render()
}

/// Traces and counts each request by its route, never by its URL, which holds people's names.
pub async fn observe(route: Option<MatchedPath>, request: Request, next: Next) -> Response {
    let route = route.as_ref().map_or("unknown", MatchedPath::as_str);
    let started = Instant::now();
    let id = request.headers().get("x-request-id");
    let id = id.and_then(|id| id.to_str().ok());
    let span = tracing::info_span!("request", id, method = %request.method(), route);

    let response = next.run(request).instrument(span.clone()).await;

    let status = response.status();
    tracing::debug!(
        parent: &span,
        status = status.as_u16(),
        elapsed = ?started.elapsed(),
        "answered"
    );
    let labels = [
        ("route", route.to_owned()),
        ("status", status.as_str().to_owned()),
    ];
    metrics::histogram!("likeness_request_seconds", &labels).record(started.elapsed());
    response
}
