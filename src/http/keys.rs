//! `/v1/keys`

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::access::{IdInPath, MayManageKeys, Query};
use super::app::App;
use super::body::JsonBody;
use super::paging::{LimitRule, cut_page};
use super::wire::{RoleName, parse_optional_name};
use crate::service::{Result, Service};
use crate::store::{Key, Role};

const KEY_LIMIT: LimitRule = LimitRule {
    default: 1000,
    maximum: 1000,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(create_key, list_keys))
        .routes(routes!(revoke_key))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(
    as = KeyRequest,
    example = json!({"role": "match", "collection": "default", "label": "front door"}),
)]
struct KeyRequestJson {
    #[schema(value_type = RoleName)]
    role: Role,
    /// Ties the key to one collection.
    collection: Option<String>,
    /// A note on who holds it.
    label: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Key)]
struct KeyJson {
    id: Uuid,
    /// The secret. It is shown once, when the key is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[schema(value_type = RoleName)]
    role: Role,
    collection: Option<String>,
    label: Option<String>,
    created_at: DateTime<Utc>,
}

impl From<Key> for KeyJson {
    fn from(key: Key) -> Self {
        Self {
            id: key.id,
            key: None,
            role: key.role,
            collection: key.collection,
            label: key.label,
            created_at: key.created_at,
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = KeyList)]
struct KeyListJson {
    keys: Vec<KeyJson>,
    /// Null on the last page.
    next_cursor: Option<Uuid>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct KeyQuery {
    /// The `next_cursor` of the page before.
    cursor: Option<Uuid>,
    #[param(minimum = 1, maximum = 1000, default = 1000)]
    limit: Option<usize>,
}

/// Make a key
#[utoipa::path(
    post,
    path = "/v1/keys",
    request_body = KeyRequestJson,
    responses((status = 201, description = "The key and its secret", body = KeyJson)),
)]
async fn create_key(
    State(service): State<Arc<Service>>,
    _: MayManageKeys,
    JsonBody(request): JsonBody<KeyRequestJson>,
) -> Result<(StatusCode, Json<KeyJson>)> {
    let collection = parse_optional_name(request.collection.as_deref(), "collection")?;
    let label = parse_optional_name(request.label.as_deref(), "label")?;
    let (key, secret) = service
        .keys
        .create(request.role, collection.as_ref(), label.as_ref())
        .await?;
    let reply = KeyJson {
        key: Some(secret),
        ..key.into()
    };
    Ok((StatusCode::CREATED, Json(reply)))
}

/// List the keys, oldest first and without their secrets
#[utoipa::path(
    get,
    path = "/v1/keys",
    params(KeyQuery),
    responses((status = 200, description = "A page", body = KeyListJson)),
)]
async fn list_keys(
    State(service): State<Arc<Service>>,
    _: MayManageKeys,
    Query(query): Query<KeyQuery>,
) -> Result<Json<KeyListJson>> {
    let limit = KEY_LIMIT.check(query.limit)?;
    let after = query.cursor.unwrap_or_default();
    let mut keys = service.keys.list(after, limit + 1).await?;
    let next_cursor = cut_page(&mut keys, limit).map(|last| last.id);
    let keys = keys.into_iter().map(Into::into).collect();
    Ok(Json(KeyListJson { keys, next_cursor }))
}

/// Revoke a key, at once and on every replica
#[utoipa::path(
    delete,
    path = "/v1/keys/{id}",
    responses((status = 204, description = "It is revoked")),
)]
async fn revoke_key(
    State(service): State<Arc<Service>>,
    _: MayManageKeys,
    IdInPath(id): IdInPath,
) -> Result<StatusCode> {
    service.keys.revoke(id).await?;
    Ok(StatusCode::NO_CONTENT)
}
