//! `/v1/keys`

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::access::{IdInPath, MayManageKeys};
use super::app::App;
use super::body::JsonBody;
use super::wire::{RoleName, parse_optional_name};
use crate::service::{Result, Service};
use crate::store::{Key, Role};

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

/// List the keys, without their secrets
#[utoipa::path(
    get,
    path = "/v1/keys",
    responses((status = 200, description = "The keys", body = KeyListJson)),
)]
async fn list_keys(
    State(service): State<Arc<Service>>,
    _: MayManageKeys,
) -> Result<Json<KeyListJson>> {
    let keys = service.keys.list().await?;
    let keys = keys.into_iter().map(Into::into).collect();
    Ok(Json(KeyListJson { keys }))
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
