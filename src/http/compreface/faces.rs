//! `/recognition/faces`

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use serde_json::{Value, json};
use uuid::Uuid;

use super::body::UploadedImages;
use super::call::CompreFaceCall;
use super::error::{CompreFaceCode, CompreFaceError, Result};
use crate::http::app::App;
use crate::http::body::Upload;
use crate::http::json::parse_json;
use crate::http::limits::MAX_SMALL_BODY;
use crate::service::{self, Code, EnrollOptions, Enrollment, Name};

const DEFAULT_PAGE_SIZE: usize = 20;
const MAX_PAGE_SIZE: usize = 100_000;

pub async fn enroll(
    call: CompreFaceCall,
    mut images: UploadedImages,
) -> Result<(StatusCode, Json<Value>)> {
    let in_form = images.take_text("subject");
    let subject =
        required_subject(&call, call.query_text("subject").or(in_form.as_deref())).await?;
    let enrollment = Enrollment {
        subject: subject.clone(),
        metadata: None,
        input: images.take("file")?,
    };
    let face = call
        .service
        .enroller
        .enroll(&call.collection, enrollment, EnrollOptions::default())
        .await?;
    Ok((StatusCode::CREATED, Json(face_json(face.face_id, &subject))))
}

pub async fn list(call: CompreFaceCall) -> Result<Json<Value>> {
    let page = call.query_number("page", 0)?.unwrap_or(0);
    let size = call.query_number("size", 1)?.unwrap_or(DEFAULT_PAGE_SIZE);
    let size = size.min(MAX_PAGE_SIZE);
    let subject = match call.query_text("subject") {
        None | Some("") => None,
        Some(name) => Some(Name::new(name)?),
    };
    let (faces, total) = call
        .service
        .subjects
        .numbered_faces(&call.collection, subject.as_ref(), page * size, size)
        .await?;
    let faces: Vec<Value> = faces
        .iter()
        .map(|face| face_json(face.id, &face.subject))
        .collect();
    Ok(Json(json!({
        "faces": faces,
        "page_number": page,
        "page_size": size,
        "total_pages": total.div_ceil(size),
        "total_elements": total,
    })))
}

pub async fn delete_of_subject(call: CompreFaceCall) -> Result<Json<Value>> {
    let subject = required_subject(&call, call.query_text("subject")).await?;
    let deleted = match call
        .service
        .subjects
        .delete(&call.collection, subject)
        .await
    {
        Ok(faces) => faces,
        Err(fault) if fault.code == Code::NotFound => 0,
        Err(fault) => return Err(fault.into()),
    };
    Ok(Json(json!({"deleted": deleted})))
}

pub async fn delete(call: CompreFaceCall) -> Result<Json<Value>> {
    let deleted = delete_face(&call, call.face_id).await;
    deleted.map(Json).map_err(CompreFaceError::about_a_face)
}

/// Passes over ids that no face has.
pub async fn delete_many(
    State(app): State<App>,
    call: CompreFaceCall,
    request: Request,
) -> Result<Json<Vec<Value>>> {
    let (upload, _reservation) = Upload::read(request, &app, MAX_SMALL_BODY).await?;
    let ids: Vec<Uuid> = parse_json(&upload.bytes)?;
    let mut deleted = Vec::new();
    for id in ids {
        match delete_face(&call, id).await {
            Ok(face) => deleted.push(face),
            Err(fault) if fault.code == Code::NotFound => {}
            Err(fault) => return Err(fault.into()),
        }
    }
    Ok(Json(deleted))
}

/// A missing name must never stand for every subject.
async fn required_subject(call: &CompreFaceCall, name: Option<&str>) -> Result<Name> {
    let Some(name) = name else {
        let message = "Required parameter subject is missing";
        return Err(CompreFaceCode::MissingParameter.bad_request(message));
    };
    call.resolve_subject(name).await
}

async fn delete_face(call: &CompreFaceCall, id: Uuid) -> service::Result<Value> {
    let (face, _) = call
        .service
        .subjects
        .face(&call.collection, None, id)
        .await?;
    let subject = Name::new(&face.subject)?;
    call.service
        .subjects
        .delete_face(&call.collection, subject, id)
        .await?;
    Ok(face_json(id, &face.subject))
}

fn face_json(id: Uuid, subject: &str) -> Value {
    json!({"image_id": id, "subject": subject})
}
