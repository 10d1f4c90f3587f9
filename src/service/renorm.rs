//! Moving to a new norm. It is frozen, faces are re-encoded batch by batch beside their present
//! b-strings, and one write then switches norm and thresholds. Any replica can take the next batch.

use uuid::Uuid;

use super::fault::{Code, Result};
use super::pool::run_at_once;
use super::write::Write;
use crate::collection::Renorm;
use crate::dfm::bstring::BString;

/// Enrollments wait for one batch at the most.
const FACES_PER_BATCH: usize = 500;

/// Starts a renorm, unless one is under way.
pub async fn start_on_request(write: &mut Write) -> Result<()> {
    if let Some(obstacle) = write.collection().lifecycle.renorm_obstacle() {
        return Err(Code::Conflict.because(obstacle));
    }
    if write.collection().renorm.is_none() {
        start(write).await?;
    }
    Ok(())
}

pub async fn start_if_due(write: &mut Write) -> Result<()> {
    let collection = write.collection();
    if collection.renorm.is_none() && collection.lifecycle.is_renorm_due(collection.norm.subjects) {
        start(write).await?;
    }
    Ok(())
}

/// A small collection's renorm is also finished.
async fn start(write: &mut Write) -> Result<()> {
    let mut statistics = write.statistics().await?;
    let subjects = write.collection().lifecycle.freeze();
    let surplus = write.hear(|hearing| hearing.surplus_subjects()).await?;
    for face in write.db.counted_features(&surplus).await? {
        statistics.remove(&face);
    }
    let norm = write
        .model()?
        .freeze_blurred(&statistics, subjects - surplus.len());
    let number = write.collection().norm.number + 1;
    let norm = write.save_norm(&norm, number, subjects).await?;
    write.collection().renorm = Some(Renorm {
        norm,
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
    let codec = write.codec(&renorm.norm).await?;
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
        write.collection().norm = renorm.norm;
        return write.calibrate().await;
    }
    write.collection().renorm = Some(Renorm {
        norm: renorm.norm,
        last_face_done: ids[FACES_PER_BATCH - 1],
        faces_done: renorm.faces_done + FACES_PER_BATCH,
    });
    Ok(())
}
