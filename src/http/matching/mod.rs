//! The calls that take a probe and store nothing.

mod compare;
mod encode;
mod identify;
mod verify;

use utoipa_axum::router::OpenApiRouter;

use super::app::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .merge(verify::routes())
        .merge(identify::routes())
        .merge(compare::routes())
        .merge(encode::routes())
}
