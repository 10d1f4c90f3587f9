//! Recognising, detecting and verifying.

use std::time::Instant;

use axum::Json;
use serde_json::{Value, json};

use super::wire::{Call, Error, Images, Result};
use crate::dfm::bstring::fraction;
use crate::service::{Code, Decision, Input, MAX_FACES};
use crate::store::Winner;
use crate::vision::Face;

/// Clients bring thresholds of their own, from 0.6 to 0.9. The decision sits in a gap that spans them all.
fn similarity(decision: Decision) -> f64 {
    let (distance, threshold) = (
        decision.distance(),
        fraction(decision.threshold.unwrap_or(0)),
    );
    let similarity = match decision.is_match() {
        true => 1.0 - 0.1 * distance / threshold.max(f64::MIN_POSITIVE),
        false => 0.49 * ((1.0 - distance) / (1.0 - threshold)).powi(8),
    };
    (similarity * 1e5).round() / 1e5
}

/// What a call asked to have in its reply.
struct Reply {
    limit: usize,
    has_landmarks: bool,
    has_status: bool,
    started: Instant,
}

impl Reply {
    fn to(call: &Call) -> Result<Self> {
        Ok(Self {
            limit: Some(call.number("limit", 0, 0)?)
                .filter(|&limit| limit > 0)
                .unwrap_or(MAX_FACES),
            has_landmarks: call.text("face_plugins").is_some_and(|plugins| {
                plugins
                    .split(',')
                    .any(|plugin| plugin.trim() == "landmarks")
            }),
            has_status: call
                .text("status")
                .is_some_and(|status| status.eq_ignore_ascii_case("true")),
            started: Instant::now(),
        })
    }

    /// `fields` with the face's own added.
    fn face(&self, face: &Face, mut fields: Value) -> Value {
        let [x, y, width, height] = face.pixel_box();
        fields["box"] = json!({"probability": face.confidence, "x_min": x, "y_min": y, "x_max": x + width, "y_max": y + height});
        if self.has_landmarks {
            fields["landmarks"] = json!(
                face.five_points()
                    .map(|point| point.round().as_ivec2().to_array())
            );
        }
        if self.has_status {
            // Finding and describing faces are not timed apart.
            fields["execution_time"] =
                json!({"detector": self.started.elapsed().as_millis(), "calculator": 0});
        }
        fields
    }

    /// Largest first.
    fn faces(&self, faces: impl Iterator<Item = (Option<Face>, Value)>) -> Result<Vec<Value>> {
        let mut faces: Vec<(Face, Value)> = faces
            .filter_map(|(face, fields)| Some((face?, fields)))
            .collect();
        faces.sort_by(|a, b| b.0.bounds.area().total_cmp(&a.0.bounds.area()));
        let faces: Vec<Value> = faces
            .into_iter()
            .take(self.limit)
            .map(|(face, fields)| self.face(&face, fields))
            .collect();
        if faces.is_empty() {
            Err(Error::no_face())
        } else {
            Ok(faces)
        }
    }

    fn with_versions(&self, mut fields: Value) -> Value {
        if self.has_status {
            let version = concat!("likeness ", env!("CARGO_PKG_VERSION"));
            fields["plugins_versions"] = json!({"detector": version, "calculator": version});
        }
        fields
    }
}

/// A stranger still gets the nearest subjects, with a low similarity: Viseron reads the first unguarded.
pub async fn recognize(call: Call, mut images: Images) -> Result<Json<Value>> {
    let (reply, count) = (
        Reply::to(&call)?,
        call.number("prediction_count", 1, 1)?.min(100),
    );
    let faces = call.service.identify(&call.collection, images.take("file")?, count).await?.into_iter().map(|found| {
        let subject =
            |winner: &Winner| json!({"subject": winner.subject, "similarity": similarity(found.decision(winner))});
        let subjects = Value::from_iter(found.candidates.iter().map(subject));
        (found.face, json!({"subjects": subjects}))
    });
    Ok(Json(
        reply.with_versions(json!({"result": reply.faces(faces)?})),
    ))
}

pub async fn detect(call: Call, mut images: Images) -> Result<Json<Value>> {
    let reply = Reply::to(&call)?;
    let faces = call
        .service
        .encode(&call.collection, images.take("file")?)
        .await?
        .into_iter()
        .map(|encoded| (encoded.face, json!({})));
    Ok(Json(
        reply.with_versions(json!({"result": reply.faces(faces)?})),
    ))
}

pub async fn verify_face(call: Call, mut images: Images) -> Result<Json<Value>> {
    let reply = Reply::to(&call)?;
    let (enrolled, template) = call
        .service
        .face(&call.collection, None, call.face_id())
        .await
        .map_err(Error::of_face)?;
    let compared = call
        .service
        .compare(
            &call.collection,
            Input::Template(template),
            images.take("file")?,
            MAX_FACES,
        )
        .await?;
    let faces = compared.b.into_iter().map(|(face, decision)| {
        (
            face,
            json!({"subject": enrolled.subject, "similarity": similarity(decision)}),
        )
    });
    Ok(Json(
        reply.with_versions(json!({"result": reply.faces(faces)?})),
    ))
}

pub async fn verify(call: Call, mut images: Images) -> Result<Json<Value>> {
    let reply = Reply::to(&call)?;
    let compared = call
        .service
        .compare(
            &call.collection,
            images.take("source_image")?,
            images.take("target_image")?,
            MAX_FACES,
        )
        .await?;
    let [Some(source)] = &compared.a[..] else {
        return Err(Code::SeveralFaces.because("").into());
    };
    let matches = reply.faces(
        compared
            .b
            .into_iter()
            .map(|(face, decision)| (face, json!({"similarity": similarity(decision)}))),
    )?;
    Ok(Json(
        json!({"result": [reply.with_versions(json!({"source_image_face": reply.face(source, json!({})), "face_matches": matches}))]}),
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn similarity_falls_with_distance_and_leaves_a_gap(differing in 0..1920u32, threshold in prop::option::of(0..960u32)) {
            let (decision, farther) = (Decision { differing, threshold }, Decision { differing: differing + 1, threshold });
            let range = if decision.is_match() { 0.9..=1.0 } else { 0.0..=0.49 };
            prop_assert!(range.contains(&similarity(decision)) && similarity(farther) <= similarity(decision));
        }
    }
}
