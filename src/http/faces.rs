//! `/v1/collections/{collection}/subjects/{subject}/faces`

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::App;
use super::access::{Id, MayWrite, Query, SubjectName, limit};
use super::face_input::{FaceJson, ImageFile, ImageForm, OneFace};
use super::subjects::last_of_page;
use super::wire::{BoxJson, TemplateJson};
use crate::service::{EnrollOptions, Enrollment, Result, Service, Template};
use crate::store::Face;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(enroll, list_faces))
        .routes(routes!(get_face, delete_face))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct EnrollQuery {
    /// `main` takes the most prominent of several faces, rather than refusing the photo.
    #[param(inline)]
    face: Option<WhichFace>,
    /// Enroll only if the face matches no other subject; else 409 with that subject.
    unique: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum WhichFace {
    Main,
}

#[derive(Serialize, ToSchema)]
struct EnrolledFace {
    face_id: Uuid,
    #[schema(example = "Ann")]
    subject: String,
    /// Null unless an image was sent.
    r#box: Option<BoxJson>,
    /// False if the subject had this very face already; `face_id` is then that one's.
    new: bool,
}

/// Enroll a face
///
/// Makes the subject if need be. The same photo sent twice is one face.
#[utoipa::path(post, path = "/v1/collections/{collection}/subjects/{subject}/faces", params(EnrollQuery),
    request_body(content((ImageForm = "multipart/form-data"), (FaceJson = "application/json"), (ImageFile = "application/octet-stream"))),
    responses((status = 201, description = "The face is stored", body = EnrolledFace)))]
async fn enroll(
    State(service): State<Service>,
    caller: MayWrite,
    SubjectName(subject): SubjectName,
    Query(query): Query<EnrollQuery>,
    OneFace(input, metadata, _memory): OneFace,
) -> Result<(StatusCode, Json<EnrolledFace>)> {
    let options = EnrollOptions {
        main_face: query.face.is_some(),
        unique: query.unique.unwrap_or(false),
    };
    let face = service
        .enroll(
            &caller.collection,
            Enrollment {
                subject: subject.clone(),
                metadata,
                input,
            },
            options,
        )
        .await?;
    let reply = EnrolledFace {
        face_id: face.face_id,
        subject: subject.to_string(),
        r#box: face.bounds.map(Into::into),
        new: face.is_new,
    };
    Ok((StatusCode::CREATED, Json(reply)))
}

#[derive(Serialize, ToSchema)]
struct StoredFace {
    face_id: Uuid,
    subject: String,
    r#box: Option<BoxJson>,
    template: TemplateJson,
}

impl From<(Face, Template)> for StoredFace {
    fn from((face, template): (Face, Template)) -> Self {
        Self {
            face_id: face.id,
            subject: face.subject,
            r#box: face.bounds.map(Into::into),
            template: template.into(),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct FaceQuery {
    /// The `next_cursor` of the page before.
    cursor: Option<Uuid>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct FacePage {
    faces: Vec<StoredFace>,
    /// Null on the last page.
    next_cursor: Option<Uuid>,
}

/// List a subject's faces, oldest first
#[utoipa::path(get, path = "/v1/collections/{collection}/subjects/{subject}/faces", params(FaceQuery),
    responses((status = 200, description = "A page", body = FacePage)))]
async fn list_faces(
    State(service): State<Service>,
    caller: MayWrite,
    SubjectName(subject): SubjectName,
    Query(query): Query<FaceQuery>,
) -> Result<Json<FacePage>> {
    let limit = limit(query.limit, 100, 1000)?;
    let mut faces = service
        .faces(
            &caller.collection,
            &subject,
            query.cursor.unwrap_or_default(),
            limit + 1,
        )
        .await?;
    let next_cursor = last_of_page(&mut faces, limit).map(|(last, _)| last.id);
    Ok(Json(FacePage {
        faces: faces.into_iter().map(Into::into).collect(),
        next_cursor,
    }))
}

/// Read a face
#[utoipa::path(get, path = "/v1/collections/{collection}/subjects/{subject}/faces/{id}",
    responses((status = 200, description = "The face", body = StoredFace)))]
async fn get_face(
    State(service): State<Service>,
    caller: MayWrite,
    SubjectName(subject): SubjectName,
    Id(id): Id,
) -> Result<Json<StoredFace>> {
    Ok(Json(
        service
            .face(&caller.collection, Some(&subject), id)
            .await?
            .into(),
    ))
}

/// Delete a face
///
/// The subject stays, even if this was its last.
#[utoipa::path(delete, path = "/v1/collections/{collection}/subjects/{subject}/faces/{id}", responses((status = 204, description = "It is gone")))]
async fn delete_face(
    State(service): State<Service>,
    caller: MayWrite,
    SubjectName(subject): SubjectName,
    Id(id): Id,
) -> Result<StatusCode> {
    service
        .delete_face(caller.collection, subject, id)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}
