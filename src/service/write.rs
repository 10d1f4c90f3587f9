//! What every write goes through: its turn, the running statistics, the norm and the thresholds.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;
use tracing::Instrument;

use super::codec::Codec;
use super::pool::run_under_lock;
use super::{Code, Fault, Result, Service};
use crate::dfm::calibration::SAMPLE_SIZE;
use crate::dfm::features::Features;
use crate::store::{Collection, NormTag, Writer};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// A collection that is locked for a change.
pub struct Write {
    pub db: Writer,
    /// Part of an import, whose last write calibrates in any case, so that this one can do so more seldom.
    pub is_batch: bool,
    faces_before: i64,
    _turn: OwnedMutexGuard<()>,
}

/// The statistics' share of some subjects, taken before their faces change.
#[must_use = "the statistics are only right once this is settled"]
pub struct Recount {
    subjects: Vec<i64>,
    before: Vec<Features>,
}

impl Write {
    pub async fn recount(&mut self, mut subjects: Vec<i64>) -> Result<Recount> {
        subjects.sort_unstable();
        subjects.dedup();
        Ok(Recount {
            before: self.db.counted_features(&subjects).await?,
            subjects,
        })
    }

    pub async fn settle(&mut self, Recount { subjects, before }: Recount) -> Result<()> {
        let after = self.db.counted_features(&subjects).await?;
        if before != after {
            let mut statistics = self.db.statistics().await?;
            before.iter().for_each(|face| statistics.remove(face));
            after.iter().for_each(|face| statistics.add(face));
            self.db.save_statistics(&statistics).await?;
        }
        Ok(())
    }
}

impl Service {
    /// Runs a write in a task of its own, so that it ends the same way whether or not its caller waits.
    pub(super) async fn detached<T, F>(&self, write: impl FnOnce(Self) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
        T: Send + 'static,
    {
        self.writes
            .spawn(write(self.clone()).in_current_span())
            .await?
    }

    pub(super) async fn write(&self, collection: &str) -> Result<Write> {
        self.write_by(collection, self.store.write(collection))
            .await
    }

    pub(super) async fn write_by(
        &self,
        name: &str,
        lock: impl Future<Output = crate::store::Result<Option<Writer>>>,
    ) -> Result<Write> {
        let turn = tokio::time::timeout(
            LONGEST_WAIT,
            self.mirror(name).write_turn.clone().lock_owned(),
        )
        .await;
        let turn = turn.map_err(|_| {
            Code::Overloaded.because("other writes are holding this collection; try again shortly")
        })?;
        let db = lock.await?.ok_or_else(|| Fault::no_collection(name))?;
        Ok(Write {
            is_batch: false,
            faces_before: db.collection.contents.faces,
            db,
            _turn: turn,
        })
    }

    pub(super) async fn codec_in(&self, write: &mut Write, tag: &NormTag) -> Result<Arc<Codec>> {
        self.codec_under(&write.db.collection.clone(), tag, write.db.norm(tag))
            .await
    }

    /// Brings the thresholds up to date in the same transaction, so that all replicas decide alike.
    pub(super) async fn commit(&self, mut write: Write) -> Result<Collection> {
        let collection = &write.db.collection;
        if collection.contents.uncalibrated * if write.is_batch { 2 } else { 16 }
            > collection.contents.faces
        {
            // A replica without the model can still delete faces; the next write elsewhere calibrates.
            if self.model_of(collection).is_ok() {
                self.calibrate(&mut write).await?;
            }
        }
        let has_doubled = write.db.collection.contents.faces.max(128).ilog2()
            > write.faces_before.max(128).ilog2();
        let collection = write.db.commit().await?;
        // The write is stored whatever becomes of this.
        if has_doubled && let Err(error) = self.store.analyse().await {
            tracing::warn!(%error, "the tables were not analysed");
        }
        if collection.renorm.is_some() {
            self.renorm_started.notify_one();
        }
        Ok(collection)
    }

    pub(super) async fn calibrate(&self, write: &mut Write) -> Result<()> {
        let sample = write.db.sample_of_subjects(SAMPLE_SIZE).await?;
        let collection = &mut write.db.collection;
        let (model, encoding) = (self.model_of(collection)?, collection.settings.encoding);
        let (subjects, in_norm) = (
            collection.contents.subjects as usize,
            collection.norm.subjects as usize,
        );
        collection.calibration =
            run_under_lock(move || model.calibrate(encoding, &sample, subjects, in_norm)).await?;
        collection.contents.uncalibrated = 0;
        Ok(())
    }
}
