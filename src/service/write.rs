//! A collection that is locked for a change. Subjects and faces change only through here, which
//! keeps the counts, the running statistics and the thresholds in step with them.

use std::sync::Arc;

use tokio::sync::{Notify, OwnedSemaphorePermit};
use uuid::Uuid;

use super::codecs::{Codec, Codecs};
use super::fault::Result;
use super::models::Models;
use super::pool::run_at_once;
use crate::collection::{Coding, Collection};
use crate::dfm::calibration::Calibration;
use crate::dfm::evidence::Hearing;
use crate::dfm::features::Features;
use crate::dfm::lifecycle::{FaceCount, Pace};
use crate::dfm::similarity::SimilarityScale;
use crate::dfm::statistics::Statistics;
use crate::model::Model;
use crate::store::{FeaturesOf, NewFace, Store, Writer};

/// Bounds the features that are in memory while a write goes through all subjects.
pub const SUBJECTS_AT_A_TIME: usize = 2000;
/// Below this many faces, any plan of PostgreSQL's is quick.
const LEAST_FACES_TO_ANALYSE: usize = 128;

/// What all writes share.
pub struct WriteContext {
    pub store: Store,
    pub codecs: Arc<Codecs>,
    /// Wakes the task that carries renorms on.
    pub renorm_under_way: Notify,
}

pub struct Write {
    pub db: Writer,
    pub context: Arc<WriteContext>,
    faces_at_start: usize,
    /// Later subjects were made by this write.
    pub last_old_subject: i64,
    _turn: OwnedSemaphorePermit,
}

/// What some subjects bring to the running statistics, taken before their faces change.
#[must_use = "the statistics are only right once this is settled"]
struct Contribution {
    subjects: Vec<i64>,
    features: Vec<Features>,
}

impl Write {
    pub fn new(db: Writer, context: Arc<WriteContext>, turn: OwnedSemaphorePermit) -> Self {
        Self {
            faces_at_start: db.collection.lifecycle.faces,
            last_old_subject: db.collection.last_subject,
            db,
            context,
            _turn: turn,
        }
    }

    /// The row as it will be saved.
    pub fn collection(&mut self) -> &mut Collection {
        &mut self.db.collection
    }

    pub fn model(&self) -> Result<Arc<Model>> {
        self.models().of(&self.db.collection)
    }

    /// Reads the norm in this transaction, which may have only just made it.
    pub async fn codec(&mut self, coding: &Coding) -> Result<Arc<Codec>> {
        let codecs = &self.context.codecs;
        codecs
            .under(self.db.collection.id, coding, self.db.norm(&coding.norm))
            .await
    }

    pub fn models(&self) -> &Models {
        &self.context.codecs.models
    }

    /// Deletes their faces too, and returns how many those were.
    pub async fn delete_subjects(&mut self, subjects: &[i64]) -> Result<usize> {
        let faces = self.delete_faces(subjects, None).await?;
        let deleted = self.db.delete_subjects(subjects).await?;
        self.collection().lifecycle.remove_subjects(deleted);
        Ok(faces)
    }

    pub async fn insert_faces(&mut self, faces: &[NewFace]) -> Result<()> {
        let with_features = faces.iter().filter(|face| face.features.is_some());
        let subjects: Vec<i64> = with_features.map(|face| face.subject).collect();
        let count = FaceCount {
            all: faces.len(),
            without_features: faces.len() - subjects.len(),
        };

        let owners = distinct(faces.iter().map(|face| face.subject).collect());
        let old_owners = owners.partition_point(|&owner| owner <= self.last_old_subject);
        let had_faces = self.db.count_with_faces(&owners[..old_owners]).await?;

        let before = self.contribution_of(subjects).await?;
        self.db.insert_faces(faces).await?;
        self.settle(before).await?;
        let lifecycle = &mut self.collection().lifecycle;
        lifecycle.add_faces(count);
        lifecycle.recount_subjects_with_faces(had_faces, owners.len());
        if count.without_features > 0 {
            // The next norm could not encode them.
            self.collection().renorm = None;
        }
        Ok(())
    }

    /// Deletes the subjects' faces, or only those with these ids, and returns how many there were.
    pub async fn delete_faces(&mut self, subjects: &[i64], only: Option<&[Uuid]>) -> Result<usize> {
        let had_faces = self.db.count_with_faces(subjects).await?;
        let before = self.contribution_of(subjects.to_vec()).await?;
        let count = self.db.delete_faces(subjects, only).await?;
        self.settle(before).await?;
        self.collection().lifecycle.remove_faces(count);
        self.recount(subjects, had_faces).await?;
        Ok(count.all)
    }

    /// Returns how many there were.
    pub async fn move_faces(&mut self, from: i64, to: i64) -> Result<usize> {
        let had_faces = self.db.count_with_faces(&[from, to]).await?;
        let before = self.contribution_of(vec![from, to]).await?;
        let moved = self.db.move_faces(from, to).await?;
        self.settle(before).await?;
        self.collection().lifecycle.move_faces(moved);
        self.recount(&[from, to], had_faces).await?;
        Ok(moved)
    }

    /// So many of these subjects had faces before their change.
    async fn recount(&mut self, subjects: &[i64], had_faces: usize) -> Result<()> {
        let have_faces = self.db.count_with_faces(subjects).await?;
        let lifecycle = &mut self.collection().lifecycle;
        lifecycle.recount_subjects_with_faces(had_faces, have_faces);
        Ok(())
    }

    async fn contribution_of(&mut self, subjects: Vec<i64>) -> Result<Contribution> {
        let subjects = distinct(subjects);
        let features = self
            .db
            .counted_features(&subjects, FeaturesOf::PresentEngine)
            .await?;
        Ok(Contribution { subjects, features })
    }

    /// Replaces the subjects' earlier contribution with their present one.
    async fn settle(&mut self, before: Contribution) -> Result<()> {
        let after = self
            .db
            .counted_features(&before.subjects, FeaturesOf::PresentEngine)
            .await?;
        if before.features == after {
            return Ok(());
        }
        let Some(mut statistics) = self.db.statistics().await? else {
            return self.count_statistics().await.map(drop);
        };
        for face in &before.features {
            statistics.remove(face);
        }
        for face in &after {
            statistics.add(face);
        }
        Ok(self.db.save_statistics(&statistics).await?)
    }

    pub async fn statistics(&mut self) -> Result<Statistics> {
        match self.db.statistics().await? {
            Some(statistics) => Ok(statistics),
            None => self.count_statistics().await,
        }
    }

    /// Makes them from the faces that are there now, and saves them.
    pub async fn count_statistics(&mut self) -> Result<Statistics> {
        let statistics = self.statistics_of_all(FeaturesOf::PresentEngine).await?;
        self.db.save_statistics(&statistics).await?;
        Ok(statistics)
    }

    pub async fn statistics_of_all(&mut self, of: FeaturesOf) -> Result<Statistics> {
        let mut statistics = Statistics::default();
        for subjects in self.db.all_subject_ids().await?.chunks(SUBJECTS_AT_A_TIME) {
            for face in self.db.counted_features(subjects, of).await? {
                statistics.add(&face);
            }
        }
        Ok(statistics)
    }

    /// What `ask` makes of the collection's panel, under the present norm.
    pub async fn hear<T: Send + 'static>(&mut self, ask: fn(Hearing) -> T) -> Result<T> {
        let Collection {
            norm, lifecycle, ..
        } = self.collection().clone();
        let codec = self.codec(&self.db.collection.coding()).await?;
        let (panel, usual_loss) = self.db.panel().await?;
        run_at_once(move || {
            ask(Hearing {
                panel: &panel,
                cohort: codec.cohort.as_ref(),
                scale: SimilarityScale::of(codec.encoder.encoding),
                usual_loss,
                subjects: lifecycle.subjects_with_faces,
                subjects_in_norm: norm.subjects,
            })
        })
        .await
    }

    /// Measures the thresholds again.
    pub async fn calibrate(&mut self) -> Result<()> {
        let calibration = self.hear(Calibration::of).await?;
        let collection = self.collection();
        if let Some(why) = calibration.unusable
            && collection.unusable_evidence() != Some(why)
        {
            tracing::warn!(collection = collection.name, %why, "the evidence is unusable");
        }
        collection.calibration = Some(calibration);
        collection.lifecycle.mark_calibrated();
        Ok(())
    }

    pub async fn commit(self) -> Result<Collection> {
        self.commit_at(Pace::Single).await
    }

    /// Brings the thresholds up to date in the same transaction, so that all replicas decide alike.
    pub async fn commit_at(mut self, pace: Pace) -> Result<Collection> {
        let collection = &self.db.collection;
        let is_due =
            collection.lifecycle.is_calibration_due(pace) || collection.calibration.is_none();
        // A replica without the model can still delete faces; the next write elsewhere calibrates.
        if is_due && self.model().is_ok() {
            self.calibrate().await?;
        }
        let collection = self.db.commit().await?;
        if has_doubled(self.faces_at_start, collection.lifecycle.faces)
            && let Err(error) = self.context.store.analyse().await
        {
            // The write is stored all the same.
            tracing::warn!(%error, "the tables were not analysed");
        }
        if collection.renorm.is_some() {
            self.context.renorm_under_way.notify_one();
        }
        Ok(collection)
    }
}

/// In order.
fn distinct(mut subjects: Vec<i64>) -> Vec<i64> {
    subjects.sort_unstable();
    subjects.dedup();
    subjects
}

/// Whether the number of faces has passed a power of two.
fn has_doubled(before: usize, after: usize) -> bool {
    let magnitude = |faces: usize| faces.max(LEAST_FACES_TO_ANALYSE).ilog2();
    magnitude(after) > magnitude(before)
}
