//! `/recognition/subjects`

use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{Body, Call, Result};
use crate::service::{Name, SubjectChange};

#[derive(Deserialize)]
pub struct Named {
    subject: String,
}

pub async fn create(call: Call, Body(named): Body<Named>) -> Result<(StatusCode, Json<Value>)> {
    let subject = call.subject(&named.subject).await?;
    call.service
        .create_subject(call.collection, subject.clone())
        .await?;
    Ok((StatusCode::CREATED, Json(json!({"subject": *subject}))))
}

pub async fn list(call: Call) -> Result<Json<Value>> {
    let subjects = call
        .service
        .subjects(&call.collection, "", "", u32::MAX as usize)
        .await?;
    Ok(Json(
        json!({"subjects": Vec::from_iter(subjects.into_iter().map(|subject| subject.name))}),
    ))
}

/// Renaming to a name that is taken merges the two.
pub async fn rename(call: Call, Body(named): Body<Named>) -> Result<Json<Value>> {
    let (old, taken) = (
        call.subject(&call.path_subject).await?,
        call.subject(&named.subject).await?,
    );
    let new = if taken == old {
        Name::new(&named.subject)?
    } else {
        taken
    };
    let updated = new != old;
    call.service
        .change_subject(
            call.collection,
            old,
            SubjectChange {
                name: Some(new),
                merge: true,
                metadata: None,
            },
        )
        .await?;
    Ok(Json(json!({"updated": updated})))
}

pub async fn delete(call: Call) -> Result<Json<Value>> {
    let subject = call.subject(&call.path_subject).await?;
    call.service
        .delete_subject(call.collection, subject.clone())
        .await?;
    Ok(Json(json!({"subject": *subject})))
}

pub async fn delete_all(call: Call) -> Result<Json<Value>> {
    Ok(Json(
        json!({"deleted": call.service.delete_all_subjects(call.collection).await?}),
    ))
}
