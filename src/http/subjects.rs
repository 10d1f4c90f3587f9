//! `/v1/collections/{collection}/subjects`, and the duplicates among them.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::access::{MayWrite, Query, SubjectInPath};
use super::app::App;
use super::body::JsonBody;
use super::json::keep_null;
use super::paging::{PAGE_LIMIT, cursor_after_name, cut_page, name_in_cursor, number_in_cursor};
use super::wire::{parse_metadata, parse_optional_name};
use crate::dfm::bstring::fraction;
use crate::service::{Duplicate, DuplicatePage, Name, Result, Service, SubjectChange};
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
    fn from(subject: Subject) -> Self {
        Self {
            subject: subject.name,
            metadata: subject.metadata,
            faces: subject.faces,
        }
    }
}

#[derive(Deserialize, IntoParams)]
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
#[schema(as = SubjectPage)]
struct SubjectPageJson {
    subjects: Vec<SubjectJson>,
    /// Null on the last page.
    next_cursor: Option<String>,
}

impl SubjectPageJson {
    fn new(mut subjects: Vec<Subject>, limit: usize) -> Self {
        let next_cursor = cut_page(&mut subjects, limit).map(|last| cursor_after_name(&last.name));
        Self {
            subjects: subjects.into_iter().map(Into::into).collect(),
            next_cursor,
        }
    }
}

/// List subjects, in order of name
#[utoipa::path(
    get,
    path = "/v1/collections/{collection}/subjects",
    params(SubjectQuery),
    responses((status = 200, description = "A page", body = SubjectPageJson)),
)]
async fn list_subjects(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
    Query(query): Query<SubjectQuery>,
) -> Result<Json<SubjectPageJson>> {
    let limit = PAGE_LIMIT.check(query.limit)?;
    let after = name_in_cursor(query.cursor.as_deref())?;
    let search = query.search.unwrap_or_default();
    let search = Name::fragment(&search).map_err(|fault| fault.in_field("search"))?;
    let subjects = service
        .subjects
        .list(&caller.collection, &after, &search, limit + 1)
        .await?;
    Ok(Json(SubjectPageJson::new(subjects, limit)))
}

/// Read a subject
#[utoipa::path(
    get,
    path = "/v1/collections/{collection}/subjects/{subject}",
    responses((status = 200, description = "The subject", body = SubjectJson)),
)]
async fn get_subject(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
    SubjectInPath(name): SubjectInPath,
) -> Result<Json<SubjectJson>> {
    let subject = service.subjects.get(&caller.collection, &name).await?;
    Ok(Json(subject.into()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = SubjectPatch, example = json!({"metadata": {"badge": 1042}}))]
struct SubjectPatchJson {
    /// The new name.
    #[serde(alias = "subject")]
    name: Option<String>,
    /// Allows the new name to be another subject's, which then gets this one's faces, and the
    /// fields of metadata that it lacks.
    #[serde(default)]
    merge: bool,
    /// Replaces the metadata; null clears it.
    #[serde(default, deserialize_with = "keep_null")]
    #[schema(value_type = Option<Value>)]
    metadata: Option<Box<RawValue>>,
}

/// Rename or merge a subject, or set its metadata
#[utoipa::path(
    patch,
    path = "/v1/collections/{collection}/subjects/{subject}",
    request_body = SubjectPatchJson,
    responses((status = 200, description = "The subject", body = SubjectJson)),
)]
async fn patch_subject(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
    SubjectInPath(name): SubjectInPath,
    JsonBody(patch): JsonBody<SubjectPatchJson>,
) -> Result<Json<SubjectJson>> {
    let change = SubjectChange {
        name: parse_optional_name(patch.name.as_deref(), "name")?,
        merge: patch.merge,
        metadata: parse_metadata(patch.metadata.as_deref())?,
    };
    let subject = service
        .subjects
        .change(&caller.collection, name, change)
        .await?;
    Ok(Json(subject.into()))
}

/// Delete a subject and all its faces
#[utoipa::path(
    delete,
    path = "/v1/collections/{collection}/subjects/{subject}",
    responses((status = 204, description = "It is gone")),
)]
async fn delete_subject(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
    SubjectInPath(name): SubjectInPath,
) -> Result<StatusCode> {
    service.subjects.delete(&caller.collection, name).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct DuplicateQuery {
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Duplicate)]
struct DuplicateJson {
    /// The subject that was enrolled first.
    a: String,
    b: String,
    distance: f64,
    /// How often a stranger would come this close to anyone in the collection.
    stranger_chance: Option<f64>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = DuplicatePage)]
struct DuplicatePageJson {
    duplicates: Vec<DuplicateJson>,
    /// Of a typical pair. Each pair is judged by its own.
    threshold: Option<f64>,
    /// Null on the last page. A page may be empty and still have a next.
    next_cursor: Option<String>,
    /// The share of the search that is done, 0 to 1.
    progress: f64,
}

impl From<DuplicatePage> for DuplicatePageJson {
    fn from(page: DuplicatePage) -> Self {
        let to_json = |duplicate: Duplicate| DuplicateJson {
            a: duplicate.older,
            b: duplicate.newer,
            distance: duplicate.decision.distance(),
            stranger_chance: duplicate.decision.stranger_chance,
        };
        let duplicates = page.duplicates.into_iter().map(to_json).collect();
        Self {
            duplicates,
            threshold: page.threshold.map(fraction),
            next_cursor: page.next.map(|next| next.to_string()),
            progress: page.progress,
        }
    }
}

/// List pairs of subjects that match each other
///
/// Up to about 16,000 faces the first page is all; beyond that each page does a second's work.
#[utoipa::path(
    get,
    path = "/v1/collections/{collection}/duplicates",
    params(DuplicateQuery),
    responses((status = 200, description = "A page", body = DuplicatePageJson)),
)]
async fn list_duplicates(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
    Query(query): Query<DuplicateQuery>,
) -> Result<Json<DuplicatePageJson>> {
    let after = number_in_cursor(query.cursor.as_deref())?;
    let page = service.duplicates.page(&caller.collection, after).await?;
    Ok(Json(page.into()))
}
