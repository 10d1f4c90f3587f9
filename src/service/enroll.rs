//! Adding faces, one at a time or in bulk.

use std::collections::{HashMap, HashSet};

use uuid::Uuid;

use super::input::{Observation, Signature};
use super::pool::run_under_lock;
use super::write::Write;
use super::{Code, Decision, Fault, Input, Metadata, Name, Result, Service};
use crate::dfm::bstring::BString;
use crate::model::Model;
use crate::store::{FaceRow, NewFace, PixelBox};
use crate::vision::quality::Flaw;

#[derive(Clone, Copy, Default)]
pub struct EnrollOptions {
    /// Of several faces, take the most prominent rather than refuse.
    pub main_face: bool,
    /// Refuse a face that matches another subject.
    pub unique: bool,
}

pub struct Enrollment {
    pub subject: Name,
    pub metadata: Option<Metadata>,
    pub input: Input,
}

#[derive(Clone, Copy)]
pub struct Enrolled {
    pub face_id: Uuid,
    pub bounds: Option<PixelBox>,
    /// False if the subject had this very face already.
    pub is_new: bool,
}

/// A face that has passed every check that needs no lock.
pub(super) struct Arrival {
    pub subject: Name,
    pub metadata: Option<Metadata>,
    pub signature: Signature,
    /// Given by an import, so that ids survive a move.
    pub id: Option<Uuid>,
    pub bounds: Option<PixelBox>,
    pub crop: Option<Vec<u8>>,
}

impl Observation {
    pub(super) fn fit_to_enroll(&self) -> Result<()> {
        let Some(flaw) = self.face.as_ref().and_then(|face| face.flaw) else {
            return Ok(());
        };
        let code = match flaw {
            Flaw::TooSmall(_) => Code::FaceTooSmall,
            Flaw::Blurred => Code::FaceBlurred,
            Flaw::BadlyFitted => Code::FaceBadlyFitted,
        };
        Err(code.because(flaw))
    }
}

impl Service {
    pub async fn enroll(
        &self,
        collection: &Name,
        enrollment: Enrollment,
        options: EnrollOptions,
    ) -> Result<Enrolled> {
        let seen = self.collection(collection).await?;
        if options.unique {
            // So that a long load does not happen under the lock.
            self.view(&seen).await?;
        }
        let model = self.model_of(&seen)?;
        let (this, observer, collection) = (self.clone(), model.clone(), collection.clone());
        let arrival = self
            .pool
            .run(move || this.admit(&observer, enrollment, options.main_face))
            .await??;
        self.detached(async move |this| {
            let mut write = this.write(&collection).await?;
            let (mut encoded, refusal) = this
                .encode_arrivals(&mut write, &model, vec![arrival])
                .await?;
            let Some(face) = encoded.pop() else {
                return Err(refusal.expect("a face is encoded or refused"));
            };
            if options.unique {
                this.refuse_lookalike(&mut write, &face).await?;
            }
            let enrolled = write.add_faces(vec![face]).await?[0];
            this.renorm_if_due(&mut write).await?;
            this.commit(write).await?;
            Ok(enrolled)
        })
        .await
    }

    /// From inside a job.
    pub(super) fn admit(
        &self,
        model: &Model,
        enrollment: Enrollment,
        main_face: bool,
    ) -> Result<Arrival> {
        let mut faces = self.observe(model, enrollment.input, if main_face { 1 } else { 2 })?;
        if faces.len() > 1 {
            return Err(Code::SeveralFaces
                .because("the image shows several faces; crop it, or add `?face=main` to take the most prominent"));
        }
        let seen = faces.pop().ok_or_else(Fault::no_face)?;
        seen.fit_to_enroll()?;
        let (bounds, crop) = seen.face.map(|face| (face.pixel_box(), face.crop)).unzip();
        Ok(Arrival {
            subject: enrollment.subject,
            metadata: enrollment.metadata,
            signature: seen.signature,
            id: None,
            bounds,
            crop,
        })
    }

    /// Encodes under the lock, since only there is the norm known. Stops at the first face that is refused.
    pub(super) async fn encode_arrivals(
        &self,
        write: &mut Write,
        model: &Model,
        arrivals: Vec<Arrival>,
    ) -> Result<(Vec<Ready>, Option<Fault>)> {
        let collection = write.db.collection.clone();
        if collection.model != model.id {
            return Err(Code::Conflict
                .because("the collection's engine changed during the call; send the face again"));
        }
        let codec = self.codec_in(write, &collection.norm).await?;
        let next = match &collection.renorm {
            Some(renorm) => Some(self.codec_in(write, &renorm.norm).await?),
            None => None,
        };
        let first_length = arrivals
            .iter()
            .find_map(|arrival| arrival.signature.features())
            .map(|features| features.0.len());
        let dimensions = collection.contents.dimensions.or(first_length);
        write.db.collection.contents.dimensions = dimensions;
        let encode = move || {
            let mut ready = Vec::with_capacity(arrivals.len());
            for arrival in arrivals {
                let next_bits =
                    || Some(next.as_ref()?.encoder.encode(arrival.signature.features()?));
                match codec.bits(&arrival.signature, dimensions) {
                    Ok(bits) => ready.push(Ready {
                        bits,
                        next_bits: next_bits(),
                        arrival,
                    }),
                    Err(fault) => return (ready, Some(fault)),
                }
            }
            (ready, None)
        };
        run_under_lock(encode).await
    }

    /// The lock keeps every other replica from enrolling the same person meanwhile.
    async fn refuse_lookalike(&self, write: &mut Write, face: &Ready) -> Result<()> {
        let collection = write.db.collection.clone();
        let threshold = collection.threshold(collection.contents.faces);
        if threshold.is_none() && collection.contents.faces > 0 {
            return Err(Code::Conflict.because(
                "the collection has no thresholds yet, so `unique` cannot be checked; enroll more subjects first",
            ));
        }
        let nearest = self
            .nearest(
                &self.view(&collection).await?,
                vec![collection.probe(face.bits, 2)],
            )
            .await?;
        let winners = write.db.winners(face.bits, &nearest[0]).await?;
        let other = winners
            .into_iter()
            .find(|winner| winner.subject != *face.arrival.subject);
        match other.filter(|other| {
            Decision {
                differing: other.differing.cast_unsigned(),
                threshold,
            }
            .is_match()
        }) {
            Some(other) => Err(Code::AlreadyEnrolled
                .because(format!("this face matches the subject `{}`", other.subject))
                .with("subject", other.subject)),
            None => Ok(()),
        }
    }
}

/// An arrival with its b-strings.
pub(super) struct Ready {
    arrival: Arrival,
    bits: BString,
    next_bits: Option<BString>,
}

impl Write {
    /// Stores the faces that are not there yet. A face is there if its subject has the same b-string.
    pub(super) async fn add_faces(&mut self, faces: Vec<Ready>) -> Result<Vec<Enrolled>> {
        let (settings, last_old) = (
            self.db.collection.settings,
            self.db.collection.contents.last_subject,
        );
        let named = faces.iter().map(|Ready { arrival, .. }| {
            (
                &*arrival.subject,
                arrival.metadata.as_ref().map(|metadata| &*metadata.0),
            )
        });
        let subjects = self.db.ensure_subjects(&Vec::from_iter(named)).await?;

        let ids: Vec<Uuid> = faces.iter().filter_map(|face| face.arrival.id).collect();
        let (old_subjects, old_bits): (Vec<i64>, Vec<BString>) = subjects
            .iter()
            .zip(&faces)
            .filter(|&(&subject, _)| subject <= last_old)
            .map(|(&subject, face)| (subject, face.bits))
            .unzip();
        let stored = self.db.faces_like(&ids, &old_subjects, &old_bits).await?;
        let mut taken_ids: HashSet<Uuid> = stored.iter().map(|&(id, ..)| id).collect();
        let mut known: HashMap<(i64, BString), Uuid> = stored
            .into_iter()
            .map(|(id, subject, bits)| ((subject, bits), id))
            .collect();

        let (mut rows, mut enrolled) = (Vec::new(), Vec::new());
        for (
            Ready {
                arrival,
                bits,
                next_bits,
            },
            subject,
        ) in faces.into_iter().zip(subjects)
        {
            let is_new = !known.contains_key(&(subject, bits));
            let free_id = || {
                arrival
                    .id
                    .filter(|&id| taken_ids.insert(id))
                    .unwrap_or_else(Uuid::now_v7)
            };
            let id = *known.entry((subject, bits)).or_insert_with(free_id);
            enrolled.push(Enrolled {
                face_id: id,
                bounds: arrival.bounds,
                is_new,
            });
            if is_new {
                let features = arrival
                    .signature
                    .features()
                    .filter(|_| settings.keep_features)
                    .cloned();
                let face = NewFace {
                    id,
                    bounds: arrival.bounds,
                    features,
                    crop: arrival.crop.filter(|_| settings.keep_crops),
                };
                rows.push(FaceRow {
                    subject,
                    face,
                    bits,
                    next_bits,
                });
            }
        }
        if rows.iter().any(|row| row.face.features.is_none()) {
            self.db.collection.renorm = None;
        }
        let recount = self
            .recount(
                rows.iter()
                    .filter(|row| row.face.features.is_some())
                    .map(|row| row.subject)
                    .collect(),
            )
            .await?;
        self.db.insert_faces(&rows).await?;
        self.settle(recount).await?;
        Ok(enrolled)
    }
}
