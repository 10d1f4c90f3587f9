//! `/recognition/faces`

use axum::Json;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use serde_json::{Value, json};
use uuid::Uuid;

use super::wire::{Call, Error, Images, Result};
use crate::http::app::App;
use crate::http::body::Upload;
use crate::http::json::parse_json;
use crate::http::limits::MAX_SMALL_BODY;
use crate::service::{self, Code, EnrollOptions, Enrollment, Name};

fn face_json(id: Uuid, subject: &str) -> Value {
    json!({"image_id": id, "subject": subject})
}

impl Call {
    /// An id that is no UUID is one that no face has.
    pub fn face_id(&self) -> Uuid {
        self.path_id.parse().unwrap_or_default()
    }

    /// A missing name must never stand for every subject.
    async fn required_subject(&self) -> Result<Name> {
        self.subject(
            self.text("subject")
                .ok_or_else(|| Error::bad(33, "Required parameter subject is missing"))?,
        )
        .await
    }

    async fn delete_face(&self, id: Uuid) -> service::Result<Value> {
        let (face, _) = self.service.face(&self.collection, None, id).await?;
        self.service
            .delete_face(self.collection.clone(), Name::new(&face.subject)?, id)
            .await?;
        Ok(face_json(id, &face.subject))
    }
}

pub async fn enroll(call: Call, mut images: Images) -> Result<(StatusCode, Json<Value>)> {
    let subject = call.required_subject().await?;
    let enrollment = Enrollment {
        subject: subject.clone(),
        metadata: None,
        input: images.take("file")?,
    };
    let face = call
        .service
        .enroll(&call.collection, enrollment, EnrollOptions::default())
        .await?;
    Ok((StatusCode::CREATED, Json(face_json(face.face_id, &subject))))
}

pub async fn list(call: Call) -> Result<Json<Value>> {
    let (page, size) = (
        call.number("page", 0, 0)?,
        call.number("size", 20, 1)?.min(100_000),
    );
    let subject = call
        .text("subject")
        .filter(|name| !name.is_empty())
        .map(Name::new)
        .transpose()?;
    let (faces, total) = call
        .service
        .numbered_faces(&call.collection, subject.as_ref(), page * size, size)
        .await?;
    let faces: Vec<Value> = faces
        .iter()
        .map(|face| face_json(face.id, &face.subject))
        .collect();
    Ok(Json(
        json!({"faces": faces, "page_number": page, "page_size": size, "total_pages": total.div_ceil(size), "total_elements": total}),
    ))
}

pub async fn delete_of_subject(call: Call) -> Result<Json<Value>> {
    let subject = call.required_subject().await?;
    let deleted = match call.service.delete_subject(call.collection, subject).await {
        Err(fault) if fault.code == Code::NotFound => 0,
        other => other?,
    };
    Ok(Json(json!({"deleted": deleted})))
}

pub async fn delete(call: Call) -> Result<Json<Value>> {
    call.delete_face(call.face_id())
        .await
        .map(Json)
        .map_err(Error::of_face)
}

/// Passes over ids that no face has.
pub async fn delete_many(
    State(app): State<App>,
    call: Call,
    request: Request,
) -> Result<Json<Vec<Value>>> {
    let mut deleted = Vec::new();
    for id in parse_json::<Vec<Uuid>>(&Upload::read(request, &app, MAX_SMALL_BODY).await?.0.bytes)?
    {
        match call.delete_face(id).await {
            Err(fault) if fault.code == Code::NotFound => {}
            other => deleted.push(other?),
        }
    }
    Ok(Json(deleted))
}
