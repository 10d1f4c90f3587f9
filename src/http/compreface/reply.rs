//! What CompreFace's replies say about the faces in an image.

use std::time::Instant;

use serde_json::{Value, json};

use super::call::CompreFaceCall;
use super::error::{CompreFaceError, Result};
use crate::service::MAX_FACES;
use crate::vision::Face;

/// What a call asked to have in its reply.
pub struct ReplyOptions {
    max_faces: usize,
    with_landmarks: bool,
    /// Adds times and versions.
    with_status: bool,
    started: Instant,
}

impl ReplyOptions {
    pub fn of(call: &CompreFaceCall) -> Result<Self> {
        let max_faces = match call.query_number("limit", 0)? {
            None | Some(0) => MAX_FACES,
            Some(limit) => limit,
        };
        let plugins = call.query_text("face_plugins").unwrap_or_default();
        let status = call.query_text("status").unwrap_or_default();
        Ok(Self {
            max_faces,
            with_landmarks: plugins.split(',').any(|name| name.trim() == "landmarks"),
            with_status: status.eq_ignore_ascii_case("true"),
            started: Instant::now(),
        })
    }

    /// A whole reply, whose `result` is the list of faces.
    pub fn result(&self, faces: impl Iterator<Item = (Option<Face>, Value)>) -> Result<Value> {
        let faces = self.face_list(faces)?;
        Ok(self.with_versions(json!({"result": faces})))
    }

    /// The faces, the largest first, each with the fields that come with it. There must be one.
    pub fn face_list(
        &self,
        faces: impl Iterator<Item = (Option<Face>, Value)>,
    ) -> Result<Vec<Value>> {
        let mut faces: Vec<(Face, Value)> = faces
            .filter_map(|(face, fields)| Some((face?, fields)))
            .collect();
        if faces.is_empty() {
            return Err(CompreFaceError::no_face());
        }
        let area = |face: &Face| face.alignment.bounds.area();
        faces.sort_by(|(a, _), (b, _)| area(b).total_cmp(&area(a)));
        faces.truncate(self.max_faces);
        Ok(faces
            .into_iter()
            .map(|(face, fields)| self.face(&face, fields))
            .collect())
    }

    /// `fields` with the face's own added.
    pub fn face(&self, face: &Face, mut fields: Value) -> Value {
        let [x, y, width, height] = face.alignment.pixel_box();
        fields["box"] = json!({
            "probability": face.alignment.confidence,
            "x_min": x,
            "y_min": y,
            "x_max": x + width,
            "y_max": y + height,
        });
        if self.with_landmarks {
            let points = face.alignment.five_points;
            let pixels = points.map(|point| point.round().as_ivec2().to_array());
            fields["landmarks"] = json!(pixels);
        }
        if self.with_status {
            // Detection and embedding are not timed apart.
            let milliseconds = self.started.elapsed().as_millis();
            fields["execution_time"] = json!({"detector": milliseconds, "calculator": 0});
        }
        fields
    }

    pub fn with_versions(&self, mut fields: Value) -> Value {
        if self.with_status {
            let version = concat!("likeness ", env!("CARGO_PKG_VERSION"));
            fields["plugins_versions"] = json!({"detector": version, "calculator": version});
        }
        fields
    }
}
