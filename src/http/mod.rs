//! The HTTP interface: routes, wire types, keys and errors.

mod access;
mod body;
mod collections;
mod compreface;
mod console;
mod export;
mod face_input;
mod faces;
mod health;
mod import;
mod keys;
mod lines;
mod linger;
mod matching;
mod openapi;
mod problem;
mod regional;
mod server;
mod subjects;
mod wire;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, FromRef};
use axum::http::HeaderValue;
use axum::response::IntoResponse;
use tokio::sync::Semaphore;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::cors::{AllowHeaders, AllowMethods, CorsLayer};
use tower_http::request_id::{MakeRequestUuid, PropagateRequestIdLayer, SetRequestIdLayer};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_swagger_ui::{Config, SwaggerUi};

pub use self::body::MAX_BODY;
pub use self::server::serve;
use crate::service::{Code, Fault, Service};

#[derive(Clone)]
pub struct App {
    service: Service,
    body_memory: Arc<Semaphore>,
}

impl FromRef<App> for Service {
    fn from_ref(app: &App) -> Self {
        app.service.clone()
    }
}

/// Pages from `cors_origins` may call the API from a browser.
pub fn router(service: Service, cors_origins: &[String]) -> anyhow::Result<Router> {
    let origins: Vec<HeaderValue> = cors_origins
        .iter()
        .map(|origin| origin.parse())
        .collect::<Result<_, _>>()?;
    let cors = CorsLayer::new()
        .allow_origin(origins)
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request());
    let (api, document) = OpenApiRouter::with_openapi(openapi::Base::openapi())
        .merge(matching::routes())
        .merge(faces::routes())
        .merge(subjects::routes())
        .merge(collections::routes())
        .merge(regional::routes())
        .merge(import::routes())
        .merge(export::routes())
        .merge(keys::routes())
        .merge(health::routes())
        .split_for_parts();
    // Swagger UI would otherwise send the document's address to a validator on the web.
    let docs = SwaggerUi::new("/docs")
        .url("/openapi.json", openapi::complete(document))
        .config(Config::default().validator_url("none"));
    let router = api
        .merge(docs)
        .merge(console::routes())
        .fallback(async || Code::NotFound.because("there is no such route; /docs lists them"))
        .method_not_allowed_fallback(async || {
            Code::MethodNotAllowed.because("this route takes other methods; /docs lists them")
        })
        .nest("/api/v1", compreface::routes())
        // `body` sets the limits, with errors that name them.
        .layer(DefaultBodyLimit::disable())
        .layer(axum::middleware::map_request(linger::drained_if_dropped))
        .layer(CatchPanicLayer::custom(|_| {
            Fault::internal("a handler panicked").into_response()
        }))
        .layer(axum::middleware::from_fn(health::observe))
        .layer(PropagateRequestIdLayer::x_request_id())
        .layer(SetRequestIdLayer::x_request_id(MakeRequestUuid))
        .with_state(App {
            service,
            body_memory: Arc::new(Semaphore::new(body::BODY_MEMORY)),
        });
    Ok(if cors_origins.is_empty() {
        router
    } else {
        router.layer(cors)
    })
}
