//! Enrolling one face.

use std::sync::Arc;

use super::decision::{Court, found_faces};
use super::extract::Extractor;
use super::fault::{Code, Result};
use super::galleries::{Galleries, View};
use super::lookup::find_collection;
use super::only_face::wanted_to_enroll;
use super::pending::{self, Enrolled, Enrollment, PendingFace, ReadyFace};
use super::rate::CallRate;
use super::renorm;
use super::search::Searcher;
use super::target::Target;
use super::write::Write;
use super::writes::Writes;
use crate::gallery::Neighbour;
use crate::model::Model;
use crate::store::Store;

#[derive(Clone, Copy, Default)]
pub struct EnrollOptions {
    /// Of several faces, take the most prominent rather than refuse.
    pub main_face: bool,
    /// Refuse a face that matches another subject.
    pub unique: bool,
    /// For `unique`.
    pub rate: CallRate,
}

#[derive(Clone)]
pub struct Enroller {
    pub(super) store: Store,
    pub(super) extractor: Extractor,
    pub(super) galleries: Arc<Galleries>,
    pub(super) searcher: Searcher,
    pub(super) writes: Arc<Writes>,
}

impl Enroller {
    pub async fn enroll(
        &self,
        collection: &Target,
        enrollment: Enrollment,
        options: EnrollOptions,
    ) -> Result<Enrolled> {
        match self
            .enroll_once(collection, enrollment.clone(), options)
            .await
        {
            Err(fault) if fault.is_engine_changed() => {
                self.enroll_once(collection, enrollment, options).await
            }
            outcome => outcome,
        }
    }

    async fn enroll_once(
        &self,
        collection: &Target,
        enrollment: Enrollment,
        options: EnrollOptions,
    ) -> Result<Enrolled> {
        let row = find_collection(&self.store, collection).await?;
        if options.unique {
            // So that a long load does not happen under the lock.
            self.galleries.view(&row).await?;
        }
        let model = self.extractor.models.of(&row)?;
        let Enrollment {
            subject,
            metadata,
            input,
        } = enrollment;
        let wanted = wanted_to_enroll(&row.settings, options.main_face);
        let admit = {
            let model = model.clone();
            move |faces| PendingFace::new(&model, subject, metadata, faces)
        };
        let face = self
            .extractor
            .extract(collection, model.clone(), input, wanted, admit)
            .await?;
        let enroller = self.clone();
        let store = async move |write| enroller.store(write, &model, face, options).await;
        self.writes.run(collection, store).await
    }

    async fn store(
        &self,
        mut write: Write,
        model: &Model,
        face: PendingFace,
        options: EnrollOptions,
    ) -> Result<Enrolled> {
        let view = match options.unique {
            true => Some(self.galleries.view_under_lock(&mut write.db).await?),
            false => None,
        };
        let ready = pending::encode(&mut write, model, vec![face]).await?;
        if let Some(refusal) = ready.refusal {
            return Err(refusal);
        }
        if let Some(view) = view {
            self.check_unique(&mut write, view, &ready.faces[0], options.rate)
                .await?;
        }
        let enrolled = pending::store(&mut write, ready.faces).await?;
        renorm::start_if_due(&mut write).await?;
        write.commit().await?;
        Ok(enrolled[0])
    }

    /// The lock keeps every other replica from enrolling the same person meanwhile.
    async fn check_unique(
        &self,
        write: &mut Write,
        view: Arc<View>,
        face: &ReadyFace,
        rate: CallRate,
    ) -> Result<()> {
        let collection = write.collection().clone();
        let rate = rate.under(&collection.settings)?;
        let court = Court::new(write.codec(&collection.coding()).await?, view).await?;
        if collection.typical_threshold(1).is_none() && collection.lifecycle.faces > 0 {
            return Err(Code::Conflict.because(
                "the collection has no thresholds yet, so `unique` cannot be checked; enroll more \
                 subjects first",
            ));
        }
        // Two, since the nearest may be the face's own subject.
        let probe = collection.probe(face.imprint.bits, 2, rate);
        let nearest = self
            .searcher
            .nearest_under_lock(&mut write.db, &court.view, probe)
            .await?;
        let entries = Vec::from_iter(nearest.iter().map(Neighbour::entry));
        let mut others = found_faces(&entries, write.db.owners(&entries).await?);
        others.retain(|other| other.owner.subject != *face.pending.subject);
        let candidates = court.candidates(face.imprint, others, collection.search_stakes(rate));
        let Some(other) = candidates
            .into_iter()
            .find(|other| other.decision.is_match())
        else {
            return Ok(());
        };
        let subject = other.owner.subject;
        let why = format!("this face matches the subject `{subject}`");
        Err(Code::AlreadyEnrolled.because(why).with("subject", subject))
    }
}
