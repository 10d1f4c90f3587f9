//! A face on its way into a collection: checked without the lock, then encoded and stored under it.

use std::collections::{HashMap, HashSet};

use uuid::Uuid;

use super::extract::Extracted;
use super::fault::{Fault, Result};
use super::input::{Descriptor, Input};
use super::metadata::Metadata;
use super::names::Name;
use super::only_face::only_face;
use super::pool::run_at_once;
use super::roster::{NamedSubject, ensure_subjects};
use super::write::Write;
use crate::collection::Settings;
use crate::dfm::bstring::BString;
use crate::dfm::imprint::Imprint;
use crate::model::Model;
use crate::store::{FaceIdentity, NewFace, PixelBox};

#[derive(Clone)]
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
pub struct PendingFace {
    pub subject: Name,
    pub metadata: Option<Metadata>,
    pub descriptor: Descriptor,
    /// Given by an import, so that ids survive a move.
    pub id: Option<Uuid>,
    pub bounds: Option<PixelBox>,
    pub crop: Option<Vec<u8>>,
    pub portrait: Option<Vec<u8>>,
}

impl PendingFace {
    /// Of the one face among `faces`, if it is fit to enroll.
    pub fn new(
        model: &Model,
        subject: Name,
        metadata: Option<Metadata>,
        faces: Vec<Extracted>,
    ) -> Result<Self> {
        let mut extracted = only_face(model, faces)?;
        extracted.check_fit_to_enroll()?;
        Ok(Self {
            subject,
            metadata,
            descriptor: extracted.descriptor,
            id: None,
            bounds: extracted
                .face
                .as_ref()
                .map(|face| face.alignment.pixel_box()),
            portrait: extracted
                .face
                .as_mut()
                .and_then(|face| face.portrait.take()),
            crop: extracted.face.map(|face| face.quality.crop),
        })
    }
}

/// A pending face with its b-strings.
pub struct ReadyFace {
    pub pending: PendingFace,
    pub imprint: Imprint,
    /// Under the next norm, while a renorm is under way.
    next_bits: Option<BString>,
}

impl ReadyFace {
    /// Only what the collection keeps.
    fn into_row(self, id: Uuid, subject: i64, settings: &Settings) -> NewFace {
        let PendingFace {
            descriptor,
            bounds,
            crop,
            portrait,
            ..
        } = self.pending;
        NewFace {
            id,
            subject,
            bits: self.imprint.bits,
            fidelity: self.imprint.fidelity,
            next_bits: self.next_bits,
            bounds,
            features: descriptor
                .features()
                .filter(|_| settings.keep_features)
                .cloned(),
            crop: crop.filter(|_| settings.keep_crops),
            portrait: portrait.filter(|_| settings.keep_portraits),
        }
    }
}

/// The faces before the first that was refused, and why that one was.
pub struct ReadyFaces {
    pub faces: Vec<ReadyFace>,
    pub refusal: Option<Fault>,
}

/// Encodes under the lock, since only there is the norm known. `model` made the features.
pub async fn encode(
    write: &mut Write,
    model: &Model,
    pending: Vec<PendingFace>,
) -> Result<ReadyFaces> {
    let collection = write.collection().clone();
    if write.model()?.features_version != model.features_version {
        return Err(Fault::engine_changed());
    }
    let codec = write.codec(&collection.coding()).await?;
    let next_codec = match &collection.renorm {
        Some(renorm) => Some(write.codec(&collection.coding_after(renorm)).await?),
        None => None,
    };
    let first_dimensions = pending.iter().find_map(|face| face.descriptor.dimensions());
    let dimensions = collection.dimensions.or(first_dimensions);
    write.collection().dimensions = dimensions;

    run_at_once(move || {
        let mut faces = Vec::with_capacity(pending.len());
        for pending in pending {
            let imprint = match codec.imprint(&pending.descriptor, dimensions) {
                Ok(imprint) => imprint,
                Err(fault) => {
                    return ReadyFaces {
                        faces,
                        refusal: Some(fault),
                    };
                }
            };
            let next = next_codec.as_ref().zip(pending.descriptor.features());
            let next_bits = next.map(|(codec, features)| codec.encoder.encode(features));
            faces.push(ReadyFace {
                pending,
                imprint,
                next_bits,
            });
        }
        ReadyFaces {
            faces,
            refusal: None,
        }
    })
    .await
}

/// Stores the faces that are not there yet, and makes their subjects if need be.
pub async fn store(write: &mut Write, faces: Vec<ReadyFace>) -> Result<Vec<Enrolled>> {
    let settings = write.collection().settings;
    let pending = faces.iter().map(|face| &face.pending);
    let named = pending.clone().map(|face| NamedSubject {
        name: &face.subject,
        metadata: face.metadata.as_ref(),
    });
    let subjects = ensure_subjects(write, &Vec::from_iter(named)).await?;

    let identity = |(face, &subject): (&ReadyFace, _)| FaceIdentity {
        subject,
        bits: face.imprint.bits,
    };
    let identities: Vec<FaceIdentity> = faces.iter().zip(&subjects).map(identity).collect();
    let mut of_old_subjects = identities.clone();
    of_old_subjects.retain(|identity| identity.subject <= write.last_old_subject);
    let wanted_ids: Vec<Uuid> = pending.filter_map(|face| face.id).collect();
    let stored = write.db.faces_like(&wanted_ids, &of_old_subjects).await?;
    let mut taken_ids: HashSet<Uuid> = stored.iter().map(|&(id, _)| id).collect();
    let mut id_of: HashMap<FaceIdentity, Uuid> = stored
        .into_iter()
        .map(|(id, identity)| (identity, id))
        .collect();

    let mut rows = Vec::new();
    let mut enrolled = Vec::new();
    let mut late_portraits = Vec::new();
    for (face, identity) in faces.into_iter().zip(identities) {
        let bounds = face.pending.bounds;
        if let Some(&face_id) = id_of.get(&identity) {
            late_portraits.extend(face.pending.portrait.map(|portrait| (face_id, portrait)));
            enrolled.push(Enrolled {
                face_id,
                bounds,
                is_new: false,
            });
            continue;
        }
        let wanted_if_free = face.pending.id.filter(|&id| taken_ids.insert(id));
        let face_id = wanted_if_free.unwrap_or_else(Uuid::now_v7);
        id_of.insert(identity, face_id);
        enrolled.push(Enrolled {
            face_id,
            bounds,
            is_new: true,
        });
        rows.push(face.into_row(face_id, identity.subject, &settings));
    }
    write.insert_faces(&rows).await?;
    if settings.keep_portraits && !late_portraits.is_empty() {
        write.db.add_missing_portraits(&late_portraits).await?;
    }
    Ok(enrolled)
}
