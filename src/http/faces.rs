//! `/v1/collections/{collection}/subjects/{subject}/faces`

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::access::{IdInPath, MayWrite, Query, SubjectInPath};
use super::app::App;
use super::face_input::{FaceBody, ImageForm};
use super::face_json::FaceJson;
use super::paging::{FaceQuery, PAGE_LIMIT, cut_page};
use super::wire::{BoxJson, ImageFile, TemplateJson, WhichFace};
use crate::service::{EnrollOptions, Enrolled, Enrollment, Name, Result, Service, Template};
use crate::store::StoredFace;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(enroll, list_faces))
        .routes(routes!(get_face, delete_face))
        .routes(routes!(get_portrait))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct EnrollQuery {
    /// `main` takes the most prominent of several faces, rather than refusing the photo.
    #[param(inline)]
    face: Option<WhichFace>,
    /// Enroll only if the face matches no other subject; else 409 with that subject.
    unique: Option<bool>,
    /// For `unique`, instead of the collection's.
    #[param(minimum = 1e-9, maximum = 0.1)]
    false_accept_rate: Option<f64>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = EnrolledFace)]
struct EnrolledFaceJson {
    face_id: Uuid,
    #[schema(example = "Ann")]
    subject: String,
    /// Null unless an image was sent.
    r#box: Option<BoxJson>,
    /// False if the subject had this very face already; `face_id` is then that one's.
    new: bool,
}

impl EnrolledFaceJson {
    fn new(enrolled: Enrolled, subject: &Name) -> Self {
        Self {
            face_id: enrolled.face_id,
            subject: subject.to_string(),
            r#box: enrolled.bounds.map(Into::into),
            new: enrolled.is_new,
        }
    }
}

/// Enroll a face
///
/// Makes the subject if need be. The same photo sent twice is one face.
#[utoipa::path(
    post,
    path = "/v1/collections/{collection}/subjects/{subject}/faces",
    params(EnrollQuery),
    request_body(content(
        (ImageForm = "multipart/form-data"),
        (FaceJson = "application/json"),
        (ImageFile = "application/octet-stream"),
    )),
    responses((status = 201, description = "The face is stored", body = EnrolledFaceJson)),
)]
async fn enroll(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
    SubjectInPath(subject): SubjectInPath,
    Query(query): Query<EnrollQuery>,
    body: FaceBody,
) -> Result<(StatusCode, Json<EnrolledFaceJson>)> {
    let options = EnrollOptions {
        main_face: matches!(query.face, Some(WhichFace::Main)),
        unique: query.unique.unwrap_or(false),
        rate: caller.rate(query.false_accept_rate)?,
    };
    let enrollment = Enrollment {
        subject: subject.clone(),
        metadata: body.metadata,
        input: body.input,
    };
    let enrolled = service
        .enroller
        .enroll(&caller.collection, enrollment, options)
        .await?;
    let reply = EnrolledFaceJson::new(enrolled, &subject);
    Ok((StatusCode::CREATED, Json(reply)))
}

#[derive(Serialize, ToSchema)]
#[schema(as = StoredFace)]
struct StoredFaceJson {
    face_id: Uuid,
    subject: String,
    r#box: Option<BoxJson>,
    template: TemplateJson,
}

impl From<(StoredFace, Template)> for StoredFaceJson {
    fn from((face, template): (StoredFace, Template)) -> Self {
        Self {
            face_id: face.id,
            subject: face.subject,
            r#box: face.bounds.map(Into::into),
            template: template.into(),
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = FacePage)]
struct FacePageJson {
    faces: Vec<StoredFaceJson>,
    /// Null on the last page.
    next_cursor: Option<Uuid>,
}

impl FacePageJson {
    fn new(mut faces: Vec<(StoredFace, Template)>, limit: usize) -> Self {
        let next_cursor = cut_page(&mut faces, limit).map(|(last, _)| last.id);
        Self {
            faces: faces.into_iter().map(Into::into).collect(),
            next_cursor,
        }
    }
}

/// List a subject's faces, oldest first
#[utoipa::path(
    get,
    path = "/v1/collections/{collection}/subjects/{subject}/faces",
    params(FaceQuery),
    responses((status = 200, description = "A page", body = FacePageJson)),
)]
async fn list_faces(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
    SubjectInPath(subject): SubjectInPath,
    Query(query): Query<FaceQuery>,
) -> Result<Json<FacePageJson>> {
    let limit = PAGE_LIMIT.check(query.limit)?;
    let after = query.cursor.unwrap_or_default();
    let faces = service
        .subjects
        .faces(&caller.collection, &subject, after, limit + 1)
        .await?;
    Ok(Json(FacePageJson::new(faces, limit)))
}

/// Read a face
#[utoipa::path(
    get,
    path = "/v1/collections/{collection}/subjects/{subject}/faces/{id}",
    responses((status = 200, description = "The face", body = StoredFaceJson)),
)]
async fn get_face(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
    SubjectInPath(subject): SubjectInPath,
    IdInPath(id): IdInPath,
) -> Result<Json<StoredFaceJson>> {
    let face = service
        .subjects
        .face(&caller.collection, Some(&subject), id)
        .await?;
    Ok(Json(face.into()))
}

/// Fetch a face's portrait
///
/// Only faces that were enrolled from a photo while `keep_portraits` was on have one.
#[utoipa::path(
    get,
    path = "/v1/collections/{collection}/subjects/{subject}/faces/{id}/portrait",
    responses((
        status = 200,
        description = "An upright square, up to 256 pixels a side",
        body = ImageFile,
        content_type = "image/jpeg",
    )),
)]
async fn get_portrait(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
    SubjectInPath(subject): SubjectInPath,
    IdInPath(id): IdInPath,
) -> Result<impl IntoResponse> {
    let portrait = service
        .subjects
        .portrait(&caller.collection, &subject, id)
        .await?;
    let headers = [
        (CONTENT_TYPE, "image/jpeg"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ];
    Ok((headers, portrait))
}

/// Delete a face
///
/// The subject stays, even if this was its last.
#[utoipa::path(
    delete,
    path = "/v1/collections/{collection}/subjects/{subject}/faces/{id}",
    responses((status = 204, description = "It is gone")),
)]
async fn delete_face(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
    SubjectInPath(subject): SubjectInPath,
    IdInPath(id): IdInPath,
) -> Result<StatusCode> {
    service
        .subjects
        .delete_face(&caller.collection, subject, id)
        .await?;
    Ok(StatusCode::NO_CONTENT)
}
