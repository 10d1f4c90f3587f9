//! `/v1/collections/{collection}/subjects`

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;
use super::access::{MayWrite, Query, SubjectName, limit};
use super::body::JsonBody;
use super::face_input::{decode_base64, metadata, present};
use crate::dfm::bstring::fraction;
use crate::service::{Code, Fault, Name, Result, Service, SubjectChange};
use crate::store::Subject;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_subjects))
        .routes(routes!(get_subject, patch_subject, delete_subject))
        .routes(routes!(list_duplicates))
}

#[derive(Serialize, ToSchema)]
#[schema(as = Subject)]
struct SubjectJson {
    #[schema(example = "Ann")]
    subject: String,
    #[schema(value_type = Option<Value>, example = json!({"badge": 1042}))]
    metadata: Option<Box<RawValue>>,
    /// How many faces it has.
    faces: i64,
}

impl From<Subject> for SubjectJson {
    fn from(
        Subject {
            name,
            metadata,
            faces,
            ..
        }: Subject,
    ) -> Self {
        Self {
            subject: name,
            metadata,
            faces,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct SubjectQuery {
    /// Only names that contain this, in any case.
    search: Option<String>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct SubjectPage {
    subjects: Vec<SubjectJson>,
    /// Null on the last page.
    next_cursor: Option<String>,
}

fn bad_cursor() -> Fault {
    Code::BadRequest
        .because("it must be the `next_cursor` of the page before")
        .in_field("cursor")
}

/// Cuts a page that was fetched with one item too many, and returns its last item if more follow.
pub fn last_of_page<T>(items: &mut Vec<T>, limit: usize) -> Option<&T> {
    let has_more = items.len() > limit;
    items.truncate(limit);
    items.last().filter(|_| has_more)
}

/// List subjects, in order of name
#[utoipa::path(get, path = "/v1/collections/{collection}/subjects", params(SubjectQuery),
    responses((status = 200, description = "A page", body = SubjectPage)))]
async fn list_subjects(
    State(service): State<Service>,
    caller: MayWrite,
    Query(query): Query<SubjectQuery>,
) -> Result<Json<SubjectPage>> {
    let limit = limit(query.limit, 100, 1000)?;
    let after = decode_base64(&query.cursor.unwrap_or_default())
        .and_then(|bytes| String::from_utf8(bytes).ok());
    let after = after
        .filter(|after| !after.contains('\0'))
        .ok_or_else(bad_cursor)?;
    let search = Name::fragment(&query.search.unwrap_or_default())
        .map_err(|fault| fault.in_field("search"))?;
    let mut subjects = service
        .subjects(&caller.collection, &after, &search, limit + 1)
        .await?;
    let next_cursor =
        last_of_page(&mut subjects, limit).map(|last| BASE64_URL_SAFE_NO_PAD.encode(&last.name));
    Ok(Json(SubjectPage {
        subjects: subjects.into_iter().map(Into::into).collect(),
        next_cursor,
    }))
}

/// Read a subject
#[utoipa::path(get, path = "/v1/collections/{collection}/subjects/{subject}",
    responses((status = 200, description = "The subject", body = SubjectJson)))]
async fn get_subject(
    State(service): State<Service>,
    caller: MayWrite,
    SubjectName(subject): SubjectName,
) -> Result<Json<SubjectJson>> {
    Ok(Json(
        service.subject(&caller.collection, &subject).await?.into(),
    ))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"metadata": {"badge": 1042}}))]
struct SubjectPatch {
    /// The new name.
    #[serde(alias = "subject")]
    name: Option<String>,
    /// Allows the new name to be another subject's, which then gets this one's faces and keeps its own metadata.
    #[serde(default)]
    merge: bool,
    /// Replaces the metadata; null clears it.
    #[serde(default, deserialize_with = "present")]
    #[schema(value_type = Option<Value>)]
    metadata: Option<Box<RawValue>>,
}

/// Rename or merge a subject, or set its metadata
#[utoipa::path(patch, path = "/v1/collections/{collection}/subjects/{subject}", request_body = SubjectPatch,
    responses((status = 200, description = "The subject", body = SubjectJson)))]
async fn patch_subject(
    State(service): State<Service>,
    caller: MayWrite,
    SubjectName(subject): SubjectName,
    JsonBody(patch): JsonBody<SubjectPatch>,
) -> Result<Json<SubjectJson>> {
    let name = patch
        .name
        .as_deref()
        .map(Name::new)
        .transpose()
        .map_err(|fault| fault.in_field("name"))?;
    let change = SubjectChange {
        name,
        merge: patch.merge,
        metadata: metadata(patch.metadata.as_deref())?,
    };
    Ok(Json(
        service
            .change_subject(caller.collection, subject, change)
            .await?
            .into(),
    ))
}

/// Delete a subject and all its faces
#[utoipa::path(delete, path = "/v1/collections/{collection}/subjects/{subject}", responses((status = 204, description = "It is gone")))]
async fn delete_subject(
    State(service): State<Service>,
    caller: MayWrite,
    SubjectName(subject): SubjectName,
) -> Result<StatusCode> {
    service
        .delete_subject(caller.collection, subject)
        .await
        .map(|_| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct DuplicateQuery {
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Duplicate {
    /// The subject that was enrolled first.
    a: String,
    b: String,
    distance: f64,
}

#[derive(Serialize, ToSchema)]
struct DuplicatePage {
    duplicates: Vec<Duplicate>,
    threshold: Option<f64>,
    /// Null on the last page. A page may be empty and still have a next.
    next_cursor: Option<String>,
    /// The share of the search that is done, 0 to 1.
    progress: f64,
}

/// List pairs of subjects that match each other
///
/// Up to about 16,000 faces the first page is all; beyond that each page does a second's work.
#[utoipa::path(get, path = "/v1/collections/{collection}/duplicates", params(DuplicateQuery),
    responses((status = 200, description = "A page", body = DuplicatePage)))]
async fn list_duplicates(
    State(service): State<Service>,
    caller: MayWrite,
    Query(query): Query<DuplicateQuery>,
) -> Result<Json<DuplicatePage>> {
    let after = query
        .cursor
        .map_or(Ok(0), |cursor| cursor.parse())
        .map_err(|_| bad_cursor())?;
    let page = service.duplicates(&caller.collection, after).await?;
    Ok(Json(DuplicatePage {
        duplicates: page
            .pairs
            .into_iter()
            .map(|([a, b], differing)| Duplicate {
                a,
                b,
                distance: fraction(differing),
            })
            .collect(),
        threshold: page.threshold.map(fraction),
        next_cursor: page.next.map(|next| next.to_string()),
        progress: page.progress,
    }))
}
