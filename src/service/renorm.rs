//! The norm's life. The next norm is frozen, faces are re-encoded batch by batch beside their present
//! b-strings, and one write then switches norm and thresholds. Any replica can take the next batch.

use super::pool::run_under_lock;
use super::replica::POLL_INTERVAL;
use super::write::Write;
use super::{Code, Name, Result, Service};
use crate::dfm::norm::{Norm, is_outgrown};
use crate::store::{Collection, NormTag, Renorm};

/// Enrollments wait for one batch at the most.
const BATCH: usize = 500;

impl Service {
    /// Starts a renorm, unless one is under way. A small collection's is done when this returns.
    pub async fn renorm(&self, collection: &Name) -> Result<Collection> {
        let collection = collection.clone();
        self.detached(async move |this| {
            let mut write = this.write(&collection).await?;
            if let Some(obstacle) = obstacle(&write.db.collection) {
                return Err(Code::Conflict.because(obstacle));
            }
            if write.db.collection.renorm.is_none() {
                this.start_renorm(&mut write).await?;
            }
            this.commit(write).await
        })
        .await
    }

    pub(super) async fn renorm_if_due(&self, write: &mut Write) -> Result<()> {
        let collection = &write.db.collection;
        let (subjects, newcomers) = (
            collection.contents.subjects as usize,
            collection.contents.newcomers as usize,
        );
        if collection.renorm.is_none()
            && obstacle(collection).is_none()
            && is_outgrown(collection.norm.subjects as usize, subjects, newcomers)
        {
            self.start_renorm(write).await?;
        }
        Ok(())
    }

    async fn start_renorm(&self, write: &mut Write) -> Result<()> {
        let (statistics, collection) = (write.db.statistics().await?, &write.db.collection);
        // Subjects without faces say nothing about the average one.
        let subjects = collection.contents.subjects.min(statistics.count);
        let norm = self
            .model_of(collection)?
            .freeze(&statistics, subjects as usize);
        let norm = self
            .save_norm(write, &norm, write.db.collection.norm.number + 1, subjects)
            .await?;
        let collection = &mut write.db.collection;
        collection.renorm = Some(Renorm {
            norm,
            after: uuid::Uuid::nil(),
            done: 0,
        });
        collection.contents.newcomers = 0;
        if collection.contents.faces < BATCH as i64 {
            self.renorm_batch(write).await?;
        }
        Ok(())
    }

    pub(super) async fn save_norm(
        &self,
        write: &mut Write,
        norm: &Norm,
        number: i32,
        subjects: i64,
    ) -> Result<NormTag> {
        let collection = &write.db.collection;
        let tag = NormTag {
            number,
            subjects,
            fingerprint: norm.fingerprint(&collection.model, collection.settings.encoding),
        };
        write.db.save_norm(&tag, norm).await?;
        Ok(tag)
    }

    async fn renorm_batch(&self, write: &mut Write) -> Result<()> {
        let Some(mut renorm) = write.db.collection.renorm.take() else {
            return Ok(());
        };
        let codec = self.codec_in(write, &renorm.norm).await?;
        let (ids, faces): (Vec<_>, Vec<_>) = write
            .db
            .features_after(renorm.after, BATCH)
            .await?
            .into_iter()
            .unzip();
        let bits: Vec<_> = run_under_lock(move || {
            faces
                .iter()
                .map(|face| codec.encoder.encode(face))
                .collect()
        })
        .await?;
        write.db.save_next_bits(&ids, &bits).await?;
        if ids.len() < BATCH {
            write.db.collection.norm = renorm.norm;
            return self.calibrate(write).await;
        }
        (renorm.after, renorm.done) = (ids[BATCH - 1], renorm.done + BATCH as i64);
        write.db.collection.renorm = Some(renorm);
        Ok(())
    }

    /// Also takes up what a crash or another replica has left.
    pub(super) async fn carry_renorms(&self) {
        loop {
            for collection in self.store.collections().await.unwrap_or_default() {
                if collection.renorm.is_some() && self.model_of(&collection).is_ok() {
                    // Each batch's commit asks for the next. A failure has been logged, and is tried again.
                    let _ = self.next_batch(&collection.name).await;
                }
            }
            let _ = tokio::time::timeout(POLL_INTERVAL, self.renorm_started.notified()).await;
        }
    }

    async fn next_batch(&self, collection: &str) -> Result<Collection> {
        let mut write = self.write(collection).await?;
        self.renorm_batch(&mut write).await?;
        self.commit(write).await
    }
}

fn obstacle(collection: &Collection) -> Option<String> {
    match collection.contents.bare_faces {
        0 if collection.contents.faces == 0 => {
            Some("the collection has no faces to take a norm from".into())
        }
        0 => None,
        bare => Some(format!(
            "{bare} faces are stored without features and cannot be re-encoded, so the collection keeps its norm"
        )),
    }
}
