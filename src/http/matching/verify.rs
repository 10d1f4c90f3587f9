//! A probe against one subject, by DFM or by regional voting.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::compare::ComparisonJson;
use crate::http::access::{MayMatch, Query, SubjectInPath};
use crate::http::app::App;
use crate::http::disclosure::Disclosure;
use crate::http::face_input::{FaceBody, ImageForm};
use crate::http::face_json::FaceJson;
use crate::http::wire::{BoxJson, ImageFile};
use crate::regional::verifier::{GRID_SIDE, REGIONS, count};
use crate::service::{Ballot, Result, Service, Verification};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(verify))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct VerifyQuery {
    /// With `regional`, `distance` is the share of the regions that voted no.
    #[param(inline)]
    method: Option<VerifyMethod>,
    /// For this call, instead of the collection's. A `match` key may only tighten it.
    #[param(minimum = 1e-9, maximum = 0.1)]
    false_accept_rate: Option<f64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum VerifyMethod {
    Dfm,
    Regional,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Verification)]
struct VerificationJson {
    #[serde(flatten)]
    comparison: ComparisonJson,
    /// Of the most prominent face, which is the one that was checked. Null unless an image was
    /// sent.
    r#box: Option<BoxJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    votes: Option<VotesJson>,
}

/// With `method=regional`, and not for a `match` key.
#[derive(Serialize, ToSchema)]
#[schema(as = Votes)]
struct VotesJson {
    /// Each region's vote, in 10 rows of 10.
    regions: Vec<Vec<bool>>,
    total: usize,
    needed: usize,
}

impl From<&Ballot> for VotesJson {
    fn from(ballot: &Ballot) -> Self {
        let rows = ballot.votes.chunks(GRID_SIDE);
        Self {
            regions: rows.map(<[bool]>::to_vec).collect(),
            total: count(&ballot.votes),
            needed: ballot.needed,
        }
    }
}

impl VerificationJson {
    fn by_dfm(verification: &Verification, disclosure: Disclosure) -> Self {
        Self {
            comparison: ComparisonJson::new(verification.decision, disclosure),
            r#box: verification.face.as_ref().map(BoxJson::from),
            votes: None,
        }
    }

    fn by_regions(ballot: &Ballot, disclosure: Disclosure) -> Self {
        let votes = VotesJson::from(ballot);
        let comparison = ComparisonJson {
            r#match: votes.total >= votes.needed,
            distance: disclosure.reveal(share_against(votes.total)),
            threshold: disclosure.reveal(Some(share_against(votes.needed))),
            stranger_chance: disclosure.reveal(Some(ballot.stranger_chance)),
            reason: None,
        };
        Self {
            comparison,
            r#box: Some(BoxJson::from(&ballot.face)),
            votes: disclosure.reveal(votes),
        }
    }
}

/// The share of the regions that vote no, which stands in for a distance.
fn share_against(votes_in_favour: usize) -> f64 {
    1.0 - votes_in_favour as f64 / REGIONS as f64
}

/// Is this the subject?
#[utoipa::path(
    post,
    path = "/v1/collections/{collection}/subjects/{subject}/verify",
    params(VerifyQuery),
    request_body(content(
        (ImageForm = "multipart/form-data"),
        (FaceJson = "application/json"),
        (ImageFile = "application/octet-stream"),
    )),
    responses((status = 200, description = "The decision", body = VerificationJson)),
)]
async fn verify(
    State(service): State<Arc<Service>>,
    caller: MayMatch,
    SubjectInPath(subject): SubjectInPath,
    Query(query): Query<VerifyQuery>,
    probe: FaceBody,
) -> Result<Json<VerificationJson>> {
    let collection = &caller.collection;
    let rate = caller.rate(query.false_accept_rate)?;
    let reply = match query.method.unwrap_or(VerifyMethod::Dfm) {
        VerifyMethod::Dfm => {
            let verification = service
                .matcher
                .verify(collection, &subject, probe.input, rate)
                .await?;
            VerificationJson::by_dfm(&verification, caller.disclosure())
        }
        VerifyMethod::Regional => {
            let ballot = service
                .regional
                .verify(collection, &subject, probe.input, rate)
                .await?;
            VerificationJson::by_regions(&ballot, caller.disclosure())
        }
    };
    Ok(Json(reply))
}
