//! A face as JSON, and which of its fields counts.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::base64::decode_image;
use super::json::{bounded_array, parse_json};
use super::wire::{TemplateJson, parse_metadata};
use crate::service::{Code, Fault, Input, Metadata, Result, Template};

/// A face, as one of `image`, `graph`, `features` or `template`. A face from `encode` can be sent
/// as it is.
#[derive(Deserialize, ToSchema)]
pub struct FaceJson {
    /// An image file, as base64 or a data URL.
    #[schema(example = "data:image/jpeg;base64,/9j/4AAQ...")]
    image: Option<String>,
    /// A model graph: the amplitudes of each jet. For `gabor`, 48 jets of 40.
    #[serde(default, deserialize_with = "bounded_array")]
    graph: Option<Vec<Vec<f32>>>,
    /// An embedding.
    #[serde(default, deserialize_with = "bounded_array")]
    features: Option<Vec<f32>>,
    template: Option<TemplateJson>,
    /// When enrolling: any JSON to keep with the subject. An object is merged into the subject's
    /// own.
    #[schema(value_type = Option<serde_json::Value>)]
    metadata: Option<Box<RawValue>>,
    /// The whole reply of `encode`.
    #[schema(ignore)]
    #[serde(default, deserialize_with = "bounded_array")]
    faces: Option<Vec<Box<RawValue>>>,
    #[schema(ignore)]
    false_accept_rate: Option<IgnoredAny>,
    #[schema(ignore)]
    unique: Option<IgnoredAny>,
}

impl FaceJson {
    fn into_fields(self) -> FaceFields<TemplateJson> {
        FaceFields {
            image: self.image,
            graph: self.graph,
            features: self.features,
            template: self.template,
        }
    }
}

/// The fields that can hold a face, in a request or in a line of an import. Each of those has its
/// own type `T` for a template.
pub struct FaceFields<T> {
    pub image: Option<String>,
    pub graph: Option<Vec<Vec<f32>>>,
    pub features: Option<Vec<f32>>,
    pub template: Option<T>,
}

impl<T: TryInto<Template, Error = Fault>> FaceFields<T> {
    /// `None` if all are empty. A graph or features outlast any norm, so they are preferred to a
    /// template that comes with them.
    pub fn into_input(self) -> Result<Option<Input>> {
        let input = match (self.image, self.graph, self.features, self.template) {
            (None, None, None, None) => return Ok(None),
            (Some(image), None, None, None) => Input::image(decode_image(&image)?),
            (None, Some(jets), None, _) => Input::Graph(jets),
            (None, None, Some(embedding), _) => Input::Features(embedding),
            (None, None, None, Some(template)) => Input::Template(template.try_into()?),
            _ => return Err(not_exactly_one()),
        };
        Ok(Some(input))
    }
}

/// Parses a [`FaceJson`], which must hold a face.
pub fn parse_face_json(json: &[u8]) -> Result<(Input, Option<Metadata>)> {
    let mut face: FaceJson = parse_json(json).map_err(with_code_of_field)?;
    if face.false_accept_rate.is_some() || face.unique.is_some() {
        return Err(misplaced_safeguard());
    }
    let metadata = parse_metadata(face.metadata.as_deref())?;
    let encoded_faces = face.faces.take();
    let input = match (face.into_fields().into_input()?, encoded_faces) {
        (Some(input), _) => input,
        (None, Some(faces)) => only_face(&faces)?,
        (None, None) => return Err(not_exactly_one()),
    };
    Ok((input, metadata))
}

/// The face in a whole reply of `encode`.
fn only_face(faces: &[Box<RawValue>]) -> Result<Input> {
    match faces {
        [] => Err(Fault::no_face()),
        [face] => {
            let face: FaceJson = parse_json(face.get().as_bytes())?;
            face.into_fields().into_input()?.ok_or_else(not_exactly_one)
        }
        _ => Err(Code::SeveralFaces
            .because("send one of them")
            .in_field("faces")),
    }
}

/// Other unknown fields are let pass, but a caller who sends one of these relies on it.
pub fn misplaced_safeguard() -> Fault {
    Code::BadRequest.because("`false_accept_rate` and `unique` go in the URL's query, not the body")
}

fn not_exactly_one() -> Fault {
    Code::BadRequest.because("send exactly one of `image`, `graph`, `features` or `template`")
}

/// Gives a syntax error inside a graph, such as NaN, the same code as any other flaw in it.
fn with_code_of_field(fault: Fault) -> Fault {
    let field = fault.facts.get("field").and_then(|field| field.as_str());
    let code = match field {
        Some(field) if field.starts_with("graph") => Code::BadGraph,
        Some(field) if field.starts_with("features") => Code::BadFeatures,
        Some(field) if field.starts_with("template") => Code::BadTemplate,
        _ => fault.code,
    };
    Fault { code, ..fault }
}
