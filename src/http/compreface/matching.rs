//! Recognising, detecting and verifying.

use axum::Json;
use serde_json::{Value, json};

use super::body::UploadedImages;
use super::call::CompreFaceCall;
use super::error::{CompreFaceError, Result};
use super::reply::ReplyOptions;
use super::similarity::similarity;
use crate::dfm::decision::Decision;
use crate::service::{CallRate, Identification, Input, Inquiry, MAX_FACES};
use crate::vision::{FaceSizes, Wanted};

const MAX_PREDICTIONS: usize = 100;

/// A stranger still gets the nearest subjects, with a low similarity: Viseron reads the first
/// unguarded.
pub async fn recognize(call: CompreFaceCall, mut images: UploadedImages) -> Result<Json<Value>> {
    let options = ReplyOptions::of(&call)?;
    let predictions = call.query_number("prediction_count", 1)?.unwrap_or(1);
    let probe = images.take("file")?;
    let inquiry = Inquiry {
        wanted: Wanted {
            sizes: FaceSizes::Usual,
            ..Wanted::faces(MAX_FACES)
        },
        candidates: Some(predictions.min(MAX_PREDICTIONS)),
        rate: CallRate::default(),
    };
    let matcher = &call.service.matcher;
    let identified = matcher.identify(&call.collection, probe, inquiry).await?;
    let faces = identified.into_iter().map(|identified| {
        let fields = json!({"subjects": candidates_json(&identified)});
        (identified.face, fields)
    });
    options.result(faces).map(Json)
}

pub async fn detect(call: CompreFaceCall, mut images: UploadedImages) -> Result<Json<Value>> {
    let options = ReplyOptions::of(&call)?;
    let image = images.take("file")?;
    let encoded = call.service.matcher.encode(&call.collection, image).await?;
    let faces = encoded
        .into_iter()
        .map(|encoded| (encoded.face.map(|(face, _)| face), json!({})));
    options.result(faces).map(Json)
}

/// Each face in the image against one that is enrolled.
pub async fn verify_face(call: CompreFaceCall, mut images: UploadedImages) -> Result<Json<Value>> {
    let options = ReplyOptions::of(&call)?;
    let (enrolled, template) = call
        .service
        .subjects
        .face(&call.collection, None, call.face_id)
        .await
        .map_err(CompreFaceError::about_a_face)?;
    let reference = Input::Template(template);
    let probe = images.take("file")?;
    let compared = call
        .service
        .matcher
        .compare(
            &call.collection,
            reference,
            probe,
            MAX_FACES,
            CallRate::default(),
        )
        .await?;
    let faces = compared
        .b
        .into_iter()
        .map(|probe| (probe.face, subject_json(&enrolled.subject, probe.decision)));
    options.result(faces).map(Json)
}

/// Each face in the target image against the only one in the source image.
pub async fn verify(call: CompreFaceCall, mut images: UploadedImages) -> Result<Json<Value>> {
    let options = ReplyOptions::of(&call)?;
    let source = images.take("source_image")?;
    let target = images.take("target_image")?;
    let compared = call
        .service
        .matcher
        .compare(
            &call.collection,
            source,
            target,
            MAX_FACES,
            CallRate::default(),
        )
        .await?;
    let [Some(source_face)] = &compared.a[..] else {
        return Err(CompreFaceError::several_faces());
    };
    let target_faces = compared.b.into_iter().map(|probe| {
        (
            probe.face,
            json!({"similarity": similarity(probe.decision)}),
        )
    });
    let face_matches = options.face_list(target_faces)?;
    let result = options.with_versions(json!({
        "source_image_face": options.face(source_face, json!({})),
        "face_matches": face_matches,
    }));
    Ok(Json(json!({"result": [result]})))
}

fn candidates_json(identified: &Identification) -> Value {
    identified
        .candidates
        .iter()
        .map(|candidate| subject_json(&candidate.owner.subject, candidate.decision))
        .collect()
}

fn subject_json(subject: &str, decision: Decision) -> Value {
    json!({"subject": subject, "similarity": similarity(decision)})
}
