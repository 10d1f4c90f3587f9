//! All routes, and the layers around them.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::HeaderValue;
use axum::middleware;
use axum::response::IntoResponse;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::cors::{AllowHeaders, AllowMethods, CorsLayer};
use tower_http::request_id::{MakeRequestUuid, PropagateRequestIdLayer, SetRequestIdLayer};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::app::App;
use super::openapi::{self, BaseDocument};
use super::strict::{KnownParameters, refuse_what_is_ignored};
use super::{
    collections, compreface, console, export, faces, health, import, keys, linger, matching,
    regional, subjects,
};
use crate::service::{Code, Fault, Service};

/// Pages from `cors_origins` may call the API from a browser.
pub fn router(service: Arc<Service>, cors_origins: &[String]) -> anyhow::Result<Router> {
    let cors = cors_layer(cors_origins)?;
    let router = documented_routes()
        .merge(console::routes())
        .fallback(async || Code::NotFound.because("there is no such route; /docs lists them"))
        .method_not_allowed_fallback(async || {
            Code::MethodNotAllowed.because("this route takes other methods; /docs lists them")
        })
        .nest("/api/v1", compreface::routes())
        // `body` sets the limits, with errors that name them.
        .layer(DefaultBodyLimit::disable())
        .layer(middleware::map_request(linger::drained_if_dropped))
        .layer(CatchPanicLayer::custom(|_| {
            Fault::internal("a handler panicked").into_response()
        }))
        .layer(middleware::from_fn(health::observe))
        .layer(PropagateRequestIdLayer::x_request_id())
        .layer(SetRequestIdLayer::x_request_id(MakeRequestUuid))
        .with_state(App::new(service));
    if cors_origins.is_empty() {
        return Ok(router);
    }
    Ok(router.layer(cors))
}

/// The service's own API, its OpenAPI document, and Swagger UI.
fn documented_routes() -> Router<App> {
    let (api, mut document) = OpenApiRouter::with_openapi(BaseDocument::openapi())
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
    let known = KnownParameters::of(&mut document);
    let api = api.route_layer(middleware::map_request_with_state(
        known,
        refuse_what_is_ignored,
    ));
    // Swagger UI would otherwise send the document's address to a validator on the web.
    let docs = SwaggerUi::new("/docs")
        .url("/openapi.json", openapi::complete(document))
        .config(Config::default().validator_url("none"));
    api.merge(docs)
}

fn cors_layer(origins: &[String]) -> anyhow::Result<CorsLayer> {
    let origins: Vec<HeaderValue> = origins
        .iter()
        .map(|origin| origin.parse())
        .collect::<Result<_, _>>()?;
    Ok(CorsLayer::new()
        .allow_origin(origins)
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request()))
}
