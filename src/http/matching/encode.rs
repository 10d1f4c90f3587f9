//! A face's features and template, for the caller to keep.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::dfm::encoding::JET_LENGTH;
use crate::http::access::MayWrite;
use crate::http::app::App;
use crate::http::face_input::{FaceBody, ImageForm};
use crate::http::face_json::FaceJson;
use crate::http::wire::{BoxJson, ImageFile, TemplateJson};
use crate::service::{Encoded, Result, Service};
use crate::vision::Embedding;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(encode))
}

#[derive(Serialize, ToSchema)]
#[schema(as = EncodedFaces)]
struct EncodedFacesJson {
    faces: Vec<EncodedFaceJson>,
}

/// Can be sent back as a face. Only `template` is filled unless an image was sent.
#[derive(Serialize, ToSchema)]
#[schema(as = EncodedFace)]
struct EncodedFaceJson {
    r#box: Option<BoxJson>,
    /// Why enrolling this photo would be refused. A graph, features or a template is taken without
    /// that check.
    flaw: Option<String>,
    /// Points as `[x, y]`: 48 from `gabor`, 5 from `neural`.
    landmarks: Option<Vec<[f32; 2]>>,
    /// From `gabor`: 48 jets of 40 amplitudes. The length of each jet is the template's `quality`.
    graph: Option<Vec<Vec<f32>>>,
    /// From `gabor`: the phases that go with `graph`, in radians.
    phases: Option<Vec<Vec<f32>>>,
    /// From `neural`: the embedding. Its length is the template's `quality`.
    features: Option<Vec<f32>>,
    template: TemplateJson,
}

impl From<Encoded> for EncodedFaceJson {
    fn from(encoded: Encoded) -> Self {
        let mut json = Self {
            r#box: None,
            flaw: None,
            landmarks: None,
            graph: None,
            phases: None,
            features: None,
            template: encoded.template.into(),
        };
        let Some((face, description)) = encoded.face else {
            return json;
        };
        json.r#box = Some(BoxJson::from(&face));
        json.flaw = face.quality.defect.map(|defect| defect.to_string());
        let landmarks = face
            .alignment
            .landmarks
            .iter()
            .map(|point| point.to_array());
        json.landmarks = Some(landmarks.collect());
        let values = description.values_with_fidelity();
        match face.embedding {
            Embedding::Graph(graph) => {
                let amplitudes = values.chunks(JET_LENGTH).map(Vec::from);
                let phases = graph.jets.iter().map(|jet| jet.phases().into());
                json.graph = Some(amplitudes.collect());
                json.phases = Some(phases.collect());
            }
            Embedding::Vector(_) => json.features = Some(values),
        }
        json
    }
}

/// Turn faces into model graphs or features, and templates
///
/// Stores nothing.
#[utoipa::path(
    post,
    path = "/v1/collections/{collection}/encode",
    request_body(content(
        (ImageForm = "multipart/form-data"),
        (FaceJson = "application/json"),
        (ImageFile = "application/octet-stream"),
    )),
    responses((
        status = 200,
        description = "The faces, the most prominent first",
        body = EncodedFacesJson,
    )),
)]
async fn encode(
    State(service): State<Arc<Service>>,
    caller: MayWrite,
    body: FaceBody,
) -> Result<Json<EncodedFacesJson>> {
    let encoded = service
        .matcher
        .encode(&caller.collection, body.input)
        .await?;
    let faces = encoded.into_iter().map(Into::into).collect();
    Ok(Json(EncodedFacesJson { faces }))
}
