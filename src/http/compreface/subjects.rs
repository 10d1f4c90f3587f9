//! `/recognition/subjects`

use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::body::CompreFaceBody;
use super::call::CompreFaceCall;
use super::error::{CompreFaceCode, Result};
use crate::service::{Name, SubjectChange};

#[derive(Deserialize)]
pub struct SubjectNameJson {
    subject: String,
}

pub async fn create(
    call: CompreFaceCall,
    CompreFaceBody(body): CompreFaceBody<SubjectNameJson>,
) -> Result<(StatusCode, Json<Value>)> {
    let subject = call.resolve_subject(&body.subject).await?;
    call.service
        .subjects
        .create(&call.collection, subject.clone())
        .await?;
    Ok((StatusCode::CREATED, Json(json!({"subject": *subject}))))
}

pub async fn list(call: CompreFaceCall) -> Result<Json<Value>> {
    let names = call.service.subjects.names(&call.collection).await?;
    Ok(Json(json!({"subjects": names})))
}

/// Renaming to a name that is taken merges the two.
pub async fn rename(
    call: CompreFaceCall,
    CompreFaceBody(body): CompreFaceBody<SubjectNameJson>,
) -> Result<Json<Value>> {
    let old_name = call.resolve_subject(&call.subject_in_path).await?;
    let mut new_name = call.resolve_subject(&body.subject).await?;
    if new_name == old_name {
        // At most the case changes, and resolving has undone that.
        new_name = Name::new(&body.subject)?;
    }
    let updated = new_name != old_name;
    let change = SubjectChange {
        name: Some(new_name),
        merge: true,
        metadata: None,
    };
    call.service
        .subjects
        .change(&call.collection, old_name, change)
        .await?;
    Ok(Json(json!({"updated": updated})))
}

pub async fn delete(call: CompreFaceCall) -> Result<Json<Value>> {
    let subject = call.resolve_subject(&call.subject_in_path).await?;
    call.service
        .subjects
        .delete(&call.collection, subject.clone())
        .await?;
    Ok(Json(json!({"subject": *subject})))
}

pub async fn delete_all(call: CompreFaceCall) -> Result<Json<Value>> {
    if call.query_text("subject").is_some() {
        let message = "this call deletes every subject; DELETE /subjects/{subject} deletes one";
        return Err(CompreFaceCode::BadValue.bad_request(message));
    }
    let deleted = call.service.subjects.delete_all(&call.collection).await?;
    Ok(Json(json!({"deleted": deleted})))
}
