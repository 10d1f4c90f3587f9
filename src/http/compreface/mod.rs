//! CompreFace's API under `/api/v1`, as a thin layer over the same service.

mod faces;
mod matching;
mod subjects;
mod wire;

use axum::routing::{delete, get, post, put};
use axum::{Json, Router};
use serde_json::json;

use self::wire::Error;
use super::app::App;
use super::limits::MAX_BODY;

pub fn routes() -> Router<App> {
    let recognition = Router::new()
        .route(
            "/subjects",
            post(subjects::create)
                .get(subjects::list)
                .delete(subjects::delete_all),
        )
        .route("/subjects/", get(subjects::list))
        .route(
            "/subjects/{subject}",
            put(subjects::rename).delete(subjects::delete),
        )
        .route(
            "/faces",
            post(faces::enroll)
                .get(faces::list)
                .delete(faces::delete_of_subject),
        )
        .route("/faces/delete", post(faces::delete_many))
        .route("/faces/{id}", delete(faces::delete))
        .route("/faces/{id}/verify", post(matching::verify_face))
        .route("/recognize", post(matching::recognize));
    let status = json!({"status": "OK", "dbIsInconsistent": false, "demoFaceCollectionIsInconsistent": false, "saveImagesToDB": false});
    Router::new()
        .nest("/recognition", recognition)
        .route("/detection/detect", post(matching::detect))
        .route("/verification/verify", post(matching::verify))
        .route(
            "/config",
            get(Json(
                json!({"clientMaxFileSize": MAX_BODY, "clientMaxBodySize": MAX_BODY}),
            )),
        )
        .route("/consistence/status", get(Json(status)))
        .fallback(async || Error::not_offered())
        .method_not_allowed_fallback(async || Error::not_offered())
}
