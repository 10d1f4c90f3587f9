//! One face against another.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::dfm::bstring::fraction;
use crate::dfm::decision::Decision;
use crate::http::access::{MayWrite, Query};
use crate::http::app::App;
use crate::http::disclosure::Disclosure;
use crate::http::face_input::{PairBody, PairForm, PairJson};
use crate::http::thresholds::why_no_one_is_accepted;
use crate::service::{Result, Service};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(compare))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct CompareQuery {
    /// For this call, instead of the collection's.
    #[param(minimum = 1e-9, maximum = 0.1)]
    false_accept_rate: Option<f64>,
}

/// A `match` key gets no `distance`, `stranger_chance` or `threshold`, which would guide a forger.
#[derive(Serialize, ToSchema)]
#[schema(as = Comparison)]
pub struct ComparisonJson {
    pub r#match: bool,
    /// The fractional Hamming distance, 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(example = 0.214)]
    pub distance: Option<f64>,
    /// How often a stranger would come this close in such a call. It is a match when that is within
    /// the false accept rate. Null while the collection accepts no one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>, example = 2.1e-12)]
    pub stranger_chance: Option<Option<f64>>,
    /// The largest distance that matches for these two faces. Null while the collection accepts no
    /// one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>, example = 0.362)]
    pub threshold: Option<Option<f64>>,
    /// Why the collection accepts no one yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl ComparisonJson {
    pub fn new(decision: Decision, disclosure: Disclosure) -> Self {
        Self {
            r#match: decision.is_match(),
            distance: disclosure.reveal(decision.distance()),
            stranger_chance: disclosure.reveal(decision.stranger_chance),
            threshold: disclosure.reveal(decision.threshold.map(fraction)),
            reason: decision.threshold.is_none().then(why_no_one_is_accepted),
        }
    }
}

/// Are these two the same person?
///
/// Stores nothing. The collection gives the engine, the norm and the evidence about strangers.
#[utoipa::path(
    post,
    path = "/v1/collections/{collection}/compare",
    params(CompareQuery),
    request_body(content((PairForm = "multipart/form-data"), (PairJson = "application/json"))),
    responses((status = 200, description = "The decision", body = ComparisonJson)),
)]
async fn compare(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
    Query(query): Query<CompareQuery>,
    pair: PairBody,
) -> Result<Json<ComparisonJson>> {
    let rate = caller.rate(query.false_accept_rate)?;
    let faces_per_image = 1;
    let compared = service
        .matcher
        .compare(&caller.collection, pair.a, pair.b, faces_per_image, rate)
        .await?;
    let decision = compared.b[0].decision;
    Ok(Json(ComparisonJson::new(decision, caller.disclosure())))
}
