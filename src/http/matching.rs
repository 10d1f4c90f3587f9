//! Verify, identify, compare and encode.

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use uuid::Uuid;

use super::App;
use super::access::{MayMatch, MayWrite, Query, SubjectName, limit};
use super::collections::uncalibrated;
use super::face_input::{FaceJson, ImageFile, ImageForm, OneFace, PairForm, PairJson, TwoFaces};
use super::regional::Votes;
use super::wire::{BoxJson, TemplateJson};
use crate::dfm::bstring::fraction;
use crate::regional::verifier::{REGIONS, count};
use crate::service::{Ballot, Decision, Encoded, Identified, Result, Service};
use crate::store::{Role, Winner};
use crate::vision::Face;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(verify))
        .routes(routes!(identify))
        .routes(routes!(compare))
        .routes(routes!(encode))
}

fn box_of(face: Option<&Face>) -> Option<BoxJson> {
    face.map(|face| face.pixel_box().into())
}

/// A `match` key gets neither `distance` nor `threshold`, which would guide a forger.
#[derive(Serialize, ToSchema)]
struct Comparison {
    r#match: bool,
    /// The fractional Hamming distance, 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(example = 0.214)]
    distance: Option<f64>,
    /// The largest distance that matches. Null while the collection accepts no one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>, example = 0.362)]
    threshold: Option<Option<f64>>,
    /// Why the collection accepts no one yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl Comparison {
    fn new(decision: Decision, role: Role) -> Self {
        let sees_all = role > Role::Match;
        Self {
            r#match: decision.is_match(),
            distance: sees_all.then(|| decision.distance()),
            threshold: sees_all.then(|| decision.threshold.map(fraction)),
            reason: decision.threshold.is_none().then(uncalibrated),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Verification {
    #[serde(flatten)]
    comparison: Comparison,
    /// Of the most prominent face, which is the one that was checked. Null unless an image was sent.
    r#box: Option<BoxJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    votes: Option<Votes>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct VerifyQuery {
    /// With `regional`, `distance` is the share of the regions that voted no.
    #[param(inline)]
    method: Option<Method>,
}

#[derive(PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Method {
    Dfm,
    Regional,
}

impl Verification {
    fn by_regions(ballot: Ballot, role: Role) -> Self {
        let (sees_all, total) = (role > Role::Match, count(&ballot.votes));
        let share_against = |votes: usize| 1.0 - votes as f64 / REGIONS as f64;
        let (distance, threshold) = (
            sees_all.then(|| share_against(total)),
            sees_all.then(|| Some(share_against(ballot.needed))),
        );
        let comparison = Comparison {
            r#match: total >= ballot.needed,
            distance,
            threshold,
            reason: None,
        };
        Self {
            comparison,
            r#box: box_of(Some(&ballot.face)),
            votes: sees_all.then(|| Votes::from(&ballot)),
        }
    }
}

/// Is this the subject?
#[utoipa::path(post, path = "/v1/collections/{collection}/subjects/{subject}/verify", params(VerifyQuery),
    request_body(content((ImageForm = "multipart/form-data"), (FaceJson = "application/json"), (ImageFile = "application/octet-stream"))),
    responses((status = 200, description = "The decision", body = Verification)))]
async fn verify(
    State(service): State<Service>,
    caller: MayMatch,
    SubjectName(subject): SubjectName,
    Query(query): Query<VerifyQuery>,
    OneFace(input, _, _memory): OneFace,
) -> Result<Json<Verification>> {
    if query.method == Some(Method::Regional) {
        let ballot = service
            .verify_regional(&caller.collection, &subject, input)
            .await?;
        return Ok(Json(Verification::by_regions(ballot, caller.grant.role)));
    }
    let (decision, face) = service.verify(&caller.collection, &subject, input).await?;
    Ok(Json(Verification {
        comparison: Comparison::new(decision, caller.grant.role),
        r#box: box_of(face.as_ref()),
        votes: None,
    }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct IdentifyQuery {
    /// Candidates per face.
    #[param(minimum = 1, maximum = 100, default = 5)]
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct Identification {
    /// The most prominent first; empty if the image shows no face.
    faces: Vec<IdentifiedFace>,
}

/// A `match` key gets only `box`, `match` and `subject`.
#[derive(Serialize, ToSchema)]
struct IdentifiedFace {
    r#box: Option<BoxJson>,
    r#match: bool,
    /// Null unless `match`.
    #[schema(example = "Ann")]
    subject: Option<String>,
    /// The largest distance that matches. Null while the collection accepts no one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<f64>, example = 0.331)]
    threshold: Option<Option<f64>>,
    /// Distinct subjects, nearest first, whether or not they match.
    #[serde(skip_serializing_if = "Option::is_none")]
    candidates: Option<Vec<Candidate>>,
    /// Why the collection accepts no one yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Candidate {
    #[schema(example = "Ann")]
    subject: String,
    /// The subject's nearest face.
    face_id: Uuid,
    #[schema(example = 0.214)]
    distance: f64,
    #[schema(value_type = Option<Value>)]
    metadata: Option<Box<RawValue>>,
}

impl IdentifiedFace {
    fn new(found: Identified, role: Role) -> Self {
        let (sees_all, subject) = (
            role > Role::Match,
            found.matched().map(|winner| winner.subject.clone()),
        );
        let candidate = |Winner {
                             subject,
                             metadata,
                             face_id,
                             differing,
                         }| Candidate {
            subject,
            face_id,
            distance: fraction(differing as u32),
            metadata,
        };
        Self {
            r#box: box_of(found.face.as_ref()),
            r#match: subject.is_some(),
            subject,
            threshold: sees_all.then(|| found.threshold.map(fraction)),
            candidates: sees_all.then(|| found.candidates.into_iter().map(candidate).collect()),
            reason: found.threshold.is_none().then(uncalibrated),
        }
    }
}

/// Who is this?
#[utoipa::path(post, path = "/v1/collections/{collection}/identify", params(IdentifyQuery),
    request_body(content((ImageForm = "multipart/form-data"), (FaceJson = "application/json"), (ImageFile = "application/octet-stream"))),
    responses((status = 200, description = "A decision for each face", body = Identification)))]
async fn identify(
    State(service): State<Service>,
    caller: MayMatch,
    Query(query): Query<IdentifyQuery>,
    OneFace(input, _, _memory): OneFace,
) -> Result<Json<Identification>> {
    let faces = service
        .identify(&caller.collection, input, limit(query.limit, 5, 100)?)
        .await?;
    Ok(Json(Identification {
        faces: faces
            .into_iter()
            .map(|face| IdentifiedFace::new(face, caller.grant.role))
            .collect(),
    }))
}

/// Are these two the same person?
///
/// Stores nothing. The collection gives the engine, the norm and the threshold.
#[utoipa::path(post, path = "/v1/collections/{collection}/compare",
    request_body(content((PairForm = "multipart/form-data"), (PairJson = "application/json"))),
    responses((status = 200, description = "The decision", body = Comparison)))]
async fn compare(
    State(service): State<Service>,
    caller: MayWrite,
    TwoFaces(a, b, _memory): TwoFaces,
) -> Result<Json<Comparison>> {
    Ok(Json(Comparison::new(
        service.compare(&caller.collection, a, b, 1).await?.b[0].1,
        caller.grant.role,
    )))
}

#[derive(Serialize, ToSchema)]
struct EncodedFaces {
    faces: Vec<EncodedFace>,
}

/// Can be sent back as a face. Only `template` is filled unless an image was sent.
#[derive(Serialize, ToSchema)]
struct EncodedFace {
    r#box: Option<BoxJson>,
    /// Why enrolling this photo would be refused. A graph, features or a template is taken without that check.
    flaw: Option<String>,
    /// Points as `[x, y]`: 48 from `gabor`, 5 from `neural`.
    landmarks: Option<Vec<[f32; 2]>>,
    /// From `gabor`: 48 jets of 40 amplitudes.
    graph: Option<Vec<Vec<f32>>>,
    /// From `gabor`: the phases that go with `graph`, in radians.
    phases: Option<Vec<Vec<f32>>>,
    /// From `neural`: the embedding.
    features: Option<Vec<f32>>,
    template: TemplateJson,
}

impl From<Encoded> for EncodedFace {
    fn from(Encoded { face, template }: Encoded) -> Self {
        let face = face.as_ref();
        let jets = face
            .and_then(|face| face.graph.as_ref())
            .map(|graph| &graph.jets);
        Self {
            r#box: box_of(face),
            flaw: face.and_then(|face| face.flaw).map(|flaw| flaw.to_string()),
            landmarks: face.map(|face| {
                face.landmarks
                    .iter()
                    .map(|point| point.to_array())
                    .collect()
            }),
            graph: jets.map(|jets| jets.iter().map(|jet| jet.amplitudes().into()).collect()),
            phases: jets.map(|jets| jets.iter().map(|jet| jet.phases().into()).collect()),
            features: face
                .filter(|_| jets.is_none())
                .map(|face| face.description.clone()),
            template: template.into(),
        }
    }
}

/// Turn faces into model graphs or features, and templates
///
/// Stores nothing.
#[utoipa::path(post, path = "/v1/collections/{collection}/encode",
    request_body(content((ImageForm = "multipart/form-data"), (FaceJson = "application/json"), (ImageFile = "application/octet-stream"))),
    responses((status = 200, description = "The faces, the most prominent first", body = EncodedFaces)))]
async fn encode(
    State(service): State<Service>,
    caller: MayWrite,
    OneFace(input, _, _memory): OneFace,
) -> Result<Json<EncodedFaces>> {
    Ok(Json(EncodedFaces {
        faces: service
            .encode(&caller.collection, input)
            .await?
            .into_iter()
            .map(Into::into)
            .collect(),
    }))
}
