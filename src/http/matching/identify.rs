//! A probe against the whole gallery.

use std::num::NonZeroU32;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use crate::dfm::bstring::fraction;
use crate::http::access::{MayMatch, Query};
use crate::http::app::App;
use crate::http::disclosure::Disclosure;
use crate::http::face_input::{FaceBody, ImageForm};
use crate::http::face_json::FaceJson;
use crate::http::paging::LimitRule;
use crate::http::thresholds::why_no_one_is_accepted;
use crate::http::wire::{BoxJson, ImageFile, WhichFace};
use crate::service::{Candidate, Identification, Inquiry, MAX_FACES, Result, Service};
use crate::vision::{FaceSizes, Wanted};

const CANDIDATE_LIMIT: LimitRule = LimitRule {
    default: 5,
    maximum: 100,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(identify))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct IdentifyQuery {
    /// Candidates per face.
    #[param(minimum = 1, maximum = 100, default = 5)]
    limit: Option<usize>,
    /// `main` takes only the most prominent face, which is quicker.
    #[param(inline)]
    face: Option<WhichFace>,
    /// Leave out faces that are narrower than this many pixels. The larger it is, the quicker.
    #[param(value_type = Option<u32>, minimum = 1, example = 120)]
    min_face: Option<NonZeroU32>,
    /// For this call, instead of the collection's. A `match` key may only tighten it.
    #[param(minimum = 1e-9, maximum = 0.1)]
    false_accept_rate: Option<f64>,
}

impl IdentifyQuery {
    fn wanted(&self) -> Wanted {
        let most = match self.face {
            Some(WhichFace::Main) => 1,
            None => MAX_FACES,
        };
        let from = |width: NonZeroU32| FaceSizes::From(width.get());
        Wanted {
            sizes: self.min_face.map_or(FaceSizes::Usual, from),
            ..Wanted::faces(most)
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Identification)]
struct IdentificationJson {
    /// The most prominent first; empty if the image shows no face.
    faces: Vec<IdentifiedFaceJson>,
}

impl IdentificationJson {
    fn new(faces: Vec<Identification>, disclosure: Disclosure) -> Self {
        let faces = faces
            .into_iter()
            .map(|face| IdentifiedFaceJson::new(face, disclosure))
            .collect();
        Self { faces }
    }
}

/// A `match` key gets only `box`, `match` and `subject`.
#[derive(Serialize, ToSchema)]
#[schema(as = IdentifiedFace)]
struct IdentifiedFaceJson {
    r#box: Option<BoxJson>,
    r#match: bool,
    /// Null unless `match`.
    #[schema(example = "Ann")]
    subject: Option<String>,
    /// The largest distance that matches, for this face and its nearest candidate. Null while the
    /// collection accepts no one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>, example = 0.331)]
    threshold: Option<Option<f64>>,
    /// Distinct subjects, nearest first, whether or not they match.
    #[serde(skip_serializing_if = "Option::is_none")]
    candidates: Option<Vec<CandidateJson>>,
    /// Why the collection accepts no one yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl IdentifiedFaceJson {
    fn new(identified: Identification, disclosure: Disclosure) -> Self {
        let subject = identified.matched().map(|best| best.owner.subject.clone());
        let candidates = identified.candidates.into_iter().map(CandidateJson::from);
        Self {
            r#box: identified.face.as_ref().map(BoxJson::from),
            r#match: subject.is_some(),
            subject,
            threshold: disclosure.reveal(identified.threshold.map(fraction)),
            candidates: disclosure.reveal(candidates).map(Vec::from_iter),
            reason: identified.threshold.is_none().then(why_no_one_is_accepted),
        }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Candidate)]
struct CandidateJson {
    #[schema(example = "Ann")]
    subject: String,
    /// The subject's nearest face.
    face_id: Uuid,
    #[schema(example = 0.214)]
    distance: f64,
    /// How often a stranger would come this close to anyone in the collection.
    #[schema(example = 2.1e-9)]
    stranger_chance: Option<f64>,
    #[schema(value_type = Option<Value>)]
    metadata: Option<Box<RawValue>>,
}

impl From<Candidate> for CandidateJson {
    fn from(candidate: Candidate) -> Self {
        Self {
            subject: candidate.owner.subject,
            face_id: candidate.owner.face_id,
            distance: candidate.decision.distance(),
            stranger_chance: candidate.decision.stranger_chance,
            metadata: candidate.owner.metadata,
        }
    }
}

/// Who is this?
#[utoipa::path(
    post,
    path = "/v1/collections/{collection}/identify",
    params(IdentifyQuery),
    request_body(content(
        (ImageForm = "multipart/form-data"),
        (FaceJson = "application/json"),
        (ImageFile = "application/octet-stream"),
    )),
    responses((status = 200, description = "A decision for each face", body = IdentificationJson)),
)]
async fn identify(
    State(service): State<Arc<Service>>,
    caller: MayMatch,
    Query(query): Query<IdentifyQuery>,
    probe: FaceBody,
) -> Result<Json<IdentificationJson>> {
    let limit = CANDIDATE_LIMIT.check(query.limit)?;
    let inquiry = Inquiry {
        wanted: query.wanted(),
        candidates: caller.disclosure().reveal(limit),
        rate: caller.rate(query.false_accept_rate)?,
    };
    let faces = service
        .matcher
        .identify(&caller.collection, probe.input, inquiry)
        .await?;
    Ok(Json(IdentificationJson::new(faces, caller.disclosure())))
}
