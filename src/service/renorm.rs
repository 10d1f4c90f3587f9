//! Moving to a new norm. It is frozen, faces are re-encoded batch by batch beside their present
//! b-strings, and one write then switches norm and thresholds. Any replica can take the next batch.

use uuid::Uuid;

use super::fault::{Code, Result};
use super::pool::run_at_once;
use super::write::Write;
use crate::collection::{NormTag, Renorm};
use crate::dfm::bstring::BString;
use crate::store::FeaturesOf;

/// Enrollments wait for one batch at the most.
const FACES_PER_BATCH: usize = 500;

/// Starts a renorm, unless one is under way.
pub async fn start_on_request(write: &mut Write) -> Result<()> {
    let collection = write.collection();
    if let Some(obstacle) = collection.lifecycle.renorm_obstacle() {
        return Err(Code::Conflict.because(obstacle));
    }
    if collection.engine_move.is_some() {
        let why = "the collection is moving to another engine, and gets a new norm with that";
        return Err(Code::Conflict.because(why));
    }
    if collection.renorm.is_none() {
        start(write).await?;
    }
    Ok(())
}

pub async fn start_if_due(write: &mut Write) -> Result<()> {
    let collection = write.collection();
    let is_at_rest = collection.renorm.is_none() && collection.engine_move.is_none();
    if is_at_rest && collection.lifecycle.is_renorm_due(collection.norm.subjects) {
        start(write).await?;
    }
    Ok(())
}

/// It takes up the latest model of the same features. A small collection's renorm is also finished.
async fn start(write: &mut Write) -> Result<()> {
    let mut statistics = write.statistics().await?;
    let subjects = write.collection().lifecycle.freeze();
    let surplus = write.hear(|hearing| hearing.surplus_subjects()).await?;
    for face in write
        .db
        .counted_features(&surplus, FeaturesOf::PresentEngine)
        .await?
    {
        statistics.remove(&face);
    }
    let model = write.models().successor(&write.model()?);
    let norm = model.freeze_blurred(&statistics, subjects - surplus.len());
    let collection = write.collection();
    let tag = NormTag {
        number: collection.norm.number + 1,
        fingerprint: model.fingerprint(collection.settings.encoding, &norm),
        subjects,
    };
    write.db.save_norm(&tag, &norm).await?;
    write.collection().renorm = Some(Renorm {
        model: model.id.clone(),
        norm: tag,
        last_face_done: Uuid::nil(),
        faces_done: 0,
    });
    if write.collection().lifecycle.faces < FACES_PER_BATCH {
        next_batch(write).await?;
    }
    Ok(())
}

/// After the last batch, the collection switches to the new norm.
pub async fn next_batch(write: &mut Write) -> Result<()> {
    let Some(renorm) = write.collection().renorm.take() else {
        return Ok(());
    };
    let coding = write.collection().coding_after(&renorm);
    let codec = write.codec(&coding).await?;
    let faces = write
        .db
        .features_after(renorm.last_face_done, FACES_PER_BATCH)
        .await?;
    let ids: Vec<Uuid> = faces.iter().map(|&(id, _)| id).collect();
    let encode = move || {
        faces
            .iter()
            .map(|(_, face)| codec.encoder.encode(face))
            .collect()
    };
    let bits: Vec<BString> = run_at_once(encode).await?;
    write.db.save_next_bits(&ids, &bits).await?;

    if ids.len() < FACES_PER_BATCH {
        write.collection().model = renorm.model;
        write.collection().norm = renorm.norm;
        return write.calibrate().await;
    }
    write.collection().renorm = Some(Renorm {
        last_face_done: ids[FACES_PER_BATCH - 1],
        faces_done: renorm.faces_done + FACES_PER_BATCH,
        ..renorm
    });
    Ok(())
}
