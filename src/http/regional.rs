//! Regional voting: its training, and what it adds to verify's reply.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;
use super::access::MayAdminister;
use super::body::JsonBody;
use super::wire::SubspaceName;
use crate::regional::subspace::Subspace;
use crate::regional::verifier::{GRID_SIDE, count};
use crate::service::{Ballot, Result, Service};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(train_regional))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RegionalSettings {
    #[serde(default)]
    #[schema(value_type = SubspaceName)]
    subspace: Subspace,
}

#[derive(Serialize, ToSchema)]
struct RegionalModel {
    /// How many subjects it learnt from.
    subjects: usize,
    /// Of 100, for a subject with one face.
    votes_needed: usize,
}

/// Train regional voting on the collection's crops
///
/// Takes `keep_crops` and 20 subjects. Afterwards `verify?method=regional` works, also for subjects enrolled later.
#[utoipa::path(post, path = "/v1/collections/{collection}/regional/train", request_body = Option<RegionalSettings>,
    responses((status = 200, description = "It is trained", body = RegionalModel)))]
async fn train_regional(
    State(service): State<Service>,
    caller: MayAdminister,
    JsonBody(settings): JsonBody<RegionalSettings>,
) -> Result<Json<RegionalModel>> {
    let (subjects, votes_needed) = service
        .train_regional(caller.collection, settings.subspace)
        .await?;
    Ok(Json(RegionalModel {
        subjects,
        votes_needed,
    }))
}

/// With `method=regional`, and not for a `match` key.
#[derive(Serialize, ToSchema)]
pub struct Votes {
    /// Each region's vote, in 10 rows of 10.
    regions: Vec<Vec<bool>>,
    total: usize,
    needed: usize,
}

impl From<&Ballot> for Votes {
    fn from(Ballot { votes, needed, .. }: &Ballot) -> Self {
        Self {
            regions: votes.chunks(GRID_SIDE).map(<[bool]>::to_vec).collect(),
            total: count(votes),
            needed: *needed,
        }
    }
}
