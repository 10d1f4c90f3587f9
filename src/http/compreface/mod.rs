//! CompreFace's API under `/api/v1`, as a thin layer over the same service.

mod body;
mod call;
mod error;
mod faces;
mod matching;
mod reply;
mod similarity;
mod subjects;

use axum::routing::{delete, get, post, put};
use axum::{Json, Router};
use serde_json::json;

use self::error::CompreFaceError;
use super::app::App;
use super::limits::MAX_BODY;

pub fn routes() -> Router<App> {
    let config = json!({"clientMaxFileSize": MAX_BODY, "clientMaxBodySize": MAX_BODY});
    let status = json!({
        "status": "OK",
        "dbIsInconsistent": false,
        "demoFaceCollectionIsInconsistent": false,
        "saveImagesToDB": false,
    });
    Router::new()
        .nest("/recognition", recognition_routes())
        .route("/detection/detect", post(matching::detect))
        .route("/verification/verify", post(matching::verify))
        .route("/config", get(Json(config)))
        .route("/consistence/status", get(Json(status)))
        .fallback(async || CompreFaceError::not_offered())
        .method_not_allowed_fallback(async || CompreFaceError::not_offered())
}

fn recognition_routes() -> Router<App> {
    Router::new()
        .route(
            "/subjects",
            post(subjects::create)
                .get(subjects::list)
                .delete(subjects::delete_all),
        )
        // A blank name must never stand for every subject, so these two take no DELETE.
        .route("/subjects/", post(subjects::create).get(subjects::list))
        .route("/faces/", post(faces::enroll).get(faces::list))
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
        .route("/recognize", post(matching::recognize))
        .route("/recognize/", post(matching::recognize))
}
