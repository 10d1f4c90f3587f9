//! `/v1/collections`

mod wire;

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::header::{CONTENT_TYPE, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::wire::{
    CollectionJson, CollectionListJson, CollectionSettingsJson, UnusableFacePageJson,
};
use super::access::{Authenticated, MayAdminister, MayWrite, Query};
use super::app::App;
use super::body::JsonBody;
use super::paging::{FaceQuery, PAGE_LIMIT, cut_page};
use super::wire::ImageFile;
use crate::service::{Renaming, Result, Service};
use crate::store::Role;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_collections))
        .routes(routes!(
            put_collection,
            get_collection,
            patch_collection,
            delete_collection
        ))
        .routes(routes!(renorm))
        .routes(routes!(list_unusable_faces))
        .routes(routes!(mean_face))
}

/// List the collections that the key may read
#[utoipa::path(
    get,
    path = "/v1/collections",
    responses((status = 200, description = "The collections", body = CollectionListJson)),
)]
async fn list_collections(
    State(service): State<Arc<Service>>,
    Authenticated(grant): Authenticated,
) -> Result<Json<CollectionListJson>> {
    // Against the key's own collection, only the role is checked.
    grant.allows(Role::Write, grant.collection.as_deref())?;
    let mut readable = service.collections.list().await?;
    readable.retain(|collection| grant.allows(Role::Write, Some(&collection.name)).is_ok());
    let collections = readable.into_iter().map(Into::into).collect();
    Ok(Json(CollectionListJson { collections }))
}

/// Make a collection, or change it if it exists
#[utoipa::path(
    put,
    path = "/v1/collections/{collection}",
    params((
        "If-None-Match" = Option<String>,
        Header,
        nullable = false,
        description = "`*` makes the collection only if it is new, and gives 412 otherwise",
    )),
    request_body = CollectionSettingsJson,
    responses(
        (status = 201, description = "It was made", body = CollectionJson),
        (status = 200, description = "It existed", body = CollectionJson),
    ),
)]
async fn put_collection(
    State(service): State<Arc<Service>>,
    caller: MayAdminister,
    headers: HeaderMap,
    JsonBody(settings): JsonBody<CollectionSettingsJson>,
) -> Result<(StatusCode, Json<CollectionJson>)> {
    let settings = settings.for_put()?;
    let collections = &service.collections;
    let saved = if headers.get(IF_NONE_MATCH).is_some_and(|tags| tags == "*") {
        collections.create(&caller.collection, settings).await?
    } else {
        collections.put(&caller.collection, settings).await?
    };
    let status = if saved.was_made {
        StatusCode::CREATED
    } else {
        StatusCode::OK
    };
    Ok((status, Json(saved.collection.into())))
}

/// Read a collection's settings, counts and thresholds
#[utoipa::path(
    get,
    path = "/v1/collections/{collection}",
    responses((status = 200, description = "The collection", body = CollectionJson)),
)]
async fn get_collection(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
) -> Result<Json<CollectionJson>> {
    let collection = service.collections.get(&caller.collection).await?;
    Ok(Json(collection.into()))
}

/// Change a collection's settings, rename it, or move it to another engine
///
/// With faces, another `engine` starts a move, which takes `keep_portraits` and shows its progress
/// in `move`. Naming the present engine calls it off.
#[utoipa::path(
    patch,
    path = "/v1/collections/{collection}",
    request_body = CollectionSettingsJson,
    responses((status = 200, description = "The collection", body = CollectionJson)),
)]
async fn patch_collection(
    State(service): State<Arc<Service>>,
    caller: MayAdminister,
    JsonBody(settings): JsonBody<CollectionSettingsJson>,
) -> Result<Json<CollectionJson>> {
    let change = settings.for_patch()?;
    if let Some(Renaming::To(name) | Renaming::SwapWith(name)) = &change.renaming {
        caller.grant.allows(Role::Admin, Some(name))?;
    }
    let collection = service
        .collections
        .change(&caller.collection, change)
        .await?;
    Ok(Json(collection.into()))
}

/// Delete a collection, all its subjects, and the keys tied to it
#[utoipa::path(
    delete,
    path = "/v1/collections/{collection}",
    responses((status = 204, description = "It is gone")),
)]
async fn delete_collection(
    State(service): State<Arc<Service>>,
    caller: MayAdminister,
) -> Result<StatusCode> {
    service.collections.delete(&caller.collection).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Freeze a new norm and re-encode every face
///
/// This also happens by itself whenever half of the subjects or faces are new. Serving goes on, and
/// the collection's `renorm` shows the progress. Templates that callers hold go stale.
#[utoipa::path(
    post,
    path = "/v1/collections/{collection}/renorm",
    responses((status = 202, description = "It is done, or under way", body = CollectionJson)),
)]
async fn renorm(
    State(service): State<Arc<Service>>,
    caller: MayAdminister,
) -> Result<(StatusCode, Json<CollectionJson>)> {
    let collection = service.collections.renorm(&caller.collection).await?;
    Ok((StatusCode::ACCEPTED, Json(collection.into())))
}

/// List the faces that a move to another engine cannot use
///
/// Those of the move that is under way, or else those that the last one dropped.
#[utoipa::path(
    get,
    path = "/v1/collections/{collection}/move/unusable",
    params(FaceQuery),
    responses((status = 200, description = "A page", body = UnusableFacePageJson)),
)]
async fn list_unusable_faces(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
    Query(query): Query<FaceQuery>,
) -> Result<Json<UnusableFacePageJson>> {
    let limit = PAGE_LIMIT.check(query.limit)?;
    let after = query.cursor.unwrap_or_default();
    let collections = &service.collections;
    let mut faces = collections
        .unusable_faces(&caller.collection, after, limit + 1)
        .await?;
    let next_cursor = cut_page(&mut faces, limit).map(|last| last.id);
    let faces = faces.into_iter().map(Into::into).collect();
    Ok(Json(UnusableFacePageJson { faces, next_cursor }))
}

/// Draw the norm's mean face
///
/// For `gabor` collections. The amplitudes are the norm's; phases and shape are the model's, since
/// neither is stored.
#[utoipa::path(
    get,
    path = "/v1/collections/{collection}/norm/image",
    responses((
        status = 200,
        description = "128x128 grey",
        body = ImageFile,
        content_type = "image/png",
    )),
)]
async fn mean_face(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
) -> Result<impl IntoResponse> {
    let png = service.collections.mean_face(&caller.collection).await?;
    Ok(([(CONTENT_TYPE, "image/png")], png))
}
