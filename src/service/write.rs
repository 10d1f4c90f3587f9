//! A collection that is locked for a change. Subjects and faces change only through here, which
//! keeps the counts, the running statistics and the thresholds in step with them.

use std::sync::Arc;

use tokio::sync::{Notify, OwnedMutexGuard};
use uuid::Uuid;

use super::codecs::{Codec, Codecs};
use super::fault::Result;
use super::pool::run_at_once;
use crate::collection::{Collection, NormTag};
use crate::dfm::calibration::Calibration;
use crate::dfm::evidence::Hearing;
use crate::dfm::features::Features;
use crate::dfm::lifecycle::{FaceCount, Pace};
use crate::dfm::norm::Norm;
use crate::dfm::similarity::SimilarityScale;
use crate::model::Model;
use crate::store::{NamedSubject, NewFace, Store, Writer};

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
    _turn: OwnedMutexGuard<()>,
}

/// What some subjects bring to the running statistics, taken before their faces change.
#[must_use = "the statistics are only right once this is settled"]
struct Contribution {
    subjects: Vec<i64>,
    features: Vec<Features>,
}

impl Write {
    pub fn new(db: Writer, context: Arc<WriteContext>, turn: OwnedMutexGuard<()>) -> Self {
        Self {
            faces_at_start: db.collection.lifecycle.faces,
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
        self.context.codecs.models.of(&self.db.collection)
    }

    /// Reads the norm in this transaction, which may have only just made it.
    pub async fn codec(&mut self, tag: &NormTag) -> Result<Arc<Codec>> {
        let collection = self.db.collection.clone();
        self.context
            .codecs
            .under(&collection, tag, self.db.norm(tag))
            .await
    }

    /// The id of each subject. Those that are not there yet are made.
    pub async fn ensure_subjects(&mut self, subjects: &[NamedSubject<'_>]) -> Result<Vec<i64>> {
        let last_before = self.collection().last_subject;
        let ids = self.db.ensure_subjects(subjects).await?;
        let made = self.collection().last_subject - last_before;
        self.collection().lifecycle.add_subjects(made as usize);
        Ok(ids)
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

        let before = self.contribution_of(subjects).await?;
        self.db.insert_faces(faces).await?;
        self.settle(before).await?;
        self.collection().lifecycle.add_faces(count);
        if count.without_features > 0 {
            // The next norm could not encode them.
            self.collection().renorm = None;
        }
        Ok(())
    }

    /// Deletes the subjects' faces, or only the one with this id, and returns how many there were.
    pub async fn delete_faces(&mut self, subjects: &[i64], only: Option<Uuid>) -> Result<usize> {
        let before = self.contribution_of(subjects.to_vec()).await?;
        let count = self.db.delete_faces(subjects, only).await?;
        self.settle(before).await?;
        self.collection().lifecycle.remove_faces(count);
        Ok(count.all)
    }

    pub async fn move_faces(&mut self, from: i64, to: i64) -> Result<()> {
        let before = self.contribution_of(vec![from, to]).await?;
        let moved = self.db.move_faces(from, to).await?;
        self.settle(before).await?;
        self.collection().lifecycle.move_faces(moved);
        Ok(())
    }

    async fn contribution_of(&mut self, mut subjects: Vec<i64>) -> Result<Contribution> {
        subjects.sort_unstable();
        subjects.dedup();
        let features = self.db.counted_features(&subjects).await?;
        Ok(Contribution { subjects, features })
    }

    /// Replaces the subjects' earlier contribution with their present one.
    async fn settle(&mut self, before: Contribution) -> Result<()> {
        let after = self.db.counted_features(&before.subjects).await?;
        if before.features == after {
            return Ok(());
        }
        let mut statistics = self.db.statistics().await?;
        for face in &before.features {
            statistics.remove(face);
        }
        for face in &after {
            statistics.add(face);
        }
        Ok(self.db.save_statistics(&statistics).await?)
    }

    /// Stores a norm that was frozen from so many subjects, and returns what names it.
    pub async fn save_norm(
        &mut self,
        norm: &Norm,
        number: i32,
        subjects: usize,
    ) -> Result<NormTag> {
        let fingerprint = self
            .model()?
            .fingerprint(self.collection().settings.encoding, norm);
        let tag = NormTag {
            number,
            fingerprint,
            subjects,
        };
        self.db.save_norm(&tag, norm).await?;
        Ok(tag)
    }

    /// What `ask` makes of the collection's panel, under the present norm.
    pub async fn hear<T: Send + 'static>(&mut self, ask: fn(Hearing) -> T) -> Result<T> {
        let Collection {
            norm, lifecycle, ..
        } = self.collection().clone();
        let codec = self.codec(&norm).await?;
        let (panel, usual_loss) = self.db.panel().await?;
        run_at_once(move || {
            ask(Hearing {
                panel: &panel,
                cohort: codec.cohort.as_ref(),
                scale: SimilarityScale::of(codec.encoder.encoding),
                usual_loss,
                subjects: lifecycle.subjects,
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

/// Whether the number of faces has passed a power of two.
fn has_doubled(before: usize, after: usize) -> bool {
    let magnitude = |faces: usize| faces.max(LEAST_FACES_TO_ANALYSE).ilog2();
    magnitude(after) > magnitude(before)
}
