//! `/v1/keys`

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::App;
use super::access::{Id, MayManageKeys};
use super::body::JsonBody;
use super::wire::RoleName;
use crate::service::{Name, Result, Service};
use crate::store::{Key, Role};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(create_key, list_keys))
        .routes(routes!(revoke_key))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"role": "match", "collection": "default", "label": "front door"}))]
struct KeyRequest {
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
    fn from(
        Key {
            id,
            role,
            collection,
            label,
            created_at,
        }: Key,
    ) -> Self {
        Self {
            id,
            key: None,
            role,
            collection,
            label,
            created_at,
        }
    }
}

#[derive(Serialize, ToSchema)]
struct KeyList {
    keys: Vec<KeyJson>,
}

/// Make a key
#[utoipa::path(post, path = "/v1/keys", request_body = KeyRequest, responses((status = 201, description = "The key and its secret", body = KeyJson)))]
async fn create_key(
    State(service): State<Service>,
    _: MayManageKeys,
    JsonBody(request): JsonBody<KeyRequest>,
) -> Result<(StatusCode, Json<KeyJson>)> {
    let name = |text: Option<String>, field| {
        text.as_deref()
            .map(Name::new)
            .transpose()
            .map_err(|fault| fault.in_field(field))
    };
    let (collection, label) = (
        name(request.collection, "collection")?,
        name(request.label, "label")?,
    );
    let (key, secret) = service
        .create_key(request.role, collection.as_ref(), label.as_ref())
        .await?;
    Ok((
        StatusCode::CREATED,
        Json(KeyJson {
            key: Some(secret),
            ..key.into()
        }),
    ))
}

/// List the keys, without their secrets
#[utoipa::path(get, path = "/v1/keys", responses((status = 200, description = "The keys", body = KeyList)))]
async fn list_keys(State(service): State<Service>, _: MayManageKeys) -> Result<Json<KeyList>> {
    Ok(Json(KeyList {
        keys: service.keys().await?.into_iter().map(Into::into).collect(),
    }))
}

/// Revoke a key, at once and on every replica
#[utoipa::path(delete, path = "/v1/keys/{id}", responses((status = 204, description = "It is revoked")))]
async fn revoke_key(
    State(service): State<Service>,
    _: MayManageKeys,
    Id(id): Id,
) -> Result<StatusCode> {
    service
        .revoke_key(id)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}
