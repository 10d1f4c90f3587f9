//! `/v1/collections/{collection}/regional`

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::access::MayAdminister;
use super::app::App;
use super::body::JsonBody;
use super::wire::SubspaceName;
use crate::regional::subspace::Subspace;
use crate::service::{Result, Service};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(train_regional))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = RegionalSettings)]
struct RegionalSettingsJson {
    #[serde(default)]
    #[schema(value_type = SubspaceName)]
    subspace: Subspace,
}

#[derive(Serialize, ToSchema)]
#[schema(as = RegionalModel)]
struct RegionalModelJson {
    /// How many subjects it learnt from.
    subjects: usize,
    /// Of 100, for a subject with one face.
    votes_needed: usize,
}

/// Train regional voting on the collection's crops
///
/// Takes `keep_crops` and 20 subjects. Afterwards `verify?method=regional` works, also for subjects
/// enrolled later.
#[utoipa::path(
    post,
    path = "/v1/collections/{collection}/regional/train",
    request_body = Option<RegionalSettingsJson>,
    responses((status = 200, description = "It is trained", body = RegionalModelJson)),
)]
async fn train_regional(
    State(service): State<Arc<Service>>,
    caller: MayAdminister,
    JsonBody(settings): JsonBody<RegionalSettingsJson>,
) -> Result<Json<RegionalModelJson>> {
    let training = service
        .regional
        .train(&caller.collection, settings.subspace)
        .await?;
    Ok(Json(RegionalModelJson {
        subjects: training.subjects,
        votes_needed: training.votes_needed,
    }))
}
