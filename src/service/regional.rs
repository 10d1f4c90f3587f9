//! Verifying by regional voting. The model holds no one's crops: a subject's are read at each call,
//! so enrolling and deleting take effect without training again.

use std::sync::Arc;

use super::extract::{Extracted, Extractor};
use super::fault::{Code, Fault, Result};
use super::input::Input;
use super::lookup::find_collection;
use super::names::Name;
use super::pool::Lane;
use super::rate::CallRate;
use super::target::Target;
use super::write::Write;
use super::writes::Writes;
use crate::collection::Collection;
use crate::regional::Crop;
use crate::regional::subspace::Subspace;
use crate::regional::verifier::{LEAST_PEOPLE, Verifier, count};
use crate::store::Store;
use crate::vision::Face;
use crate::vision::Wanted;

const TRAINING_SUBJECTS: i64 = 200;
const TRAINING_CROPS_EACH: i64 = 5;
const COMPARED_CROPS: i64 = 32;

pub struct Ballot {
    /// Row by row.
    pub votes: Vec<bool>,
    pub needed: usize,
    /// How often a stranger gets this many votes.
    pub stranger_chance: f64,
    pub face: Face,
}

pub struct RegionalTraining {
    /// How many it learnt from.
    pub subjects: usize,
    /// For a subject with one face.
    pub votes_needed: usize,
}

pub struct RegionalVoting {
    pub(super) store: Store,
    pub(super) extractor: Extractor,
    pub(super) writes: Arc<Writes>,
}

impl RegionalVoting {
    pub async fn train(&self, collection: &Target, subspace: Subspace) -> Result<RegionalTraining> {
        let row = find_collection(&self.store, collection).await?;
        let people = self.training_crops(&row).await?;
        let subjects = people.len();
        let train = move || Verifier::train(subspace, &people);
        let pool = &self.extractor.pool;
        let verifier = pool.admit_and_run(Lane::bulk(collection), train).await?;

        let save = async move |mut write: Write| {
            let now = write.collection();
            if now.id != row.id || !now.settings.keep_crops {
                return Err(Code::Conflict.because("the crops were deleted during the training"));
            }
            let votes_needed = verifier.votes_needed(now.settings.false_accept_rate);
            let bytes = postcard::to_stdvec(&verifier).map_err(Fault::internal)?;
            write.db.save_regional_model(&bytes).await?;
            write.commit().await?;
            Ok(RegionalTraining {
                subjects,
                votes_needed,
            })
        };
        self.writes.run(collection, save).await
    }

    /// By subject.
    async fn training_crops(&self, collection: &Collection) -> Result<Vec<Vec<Crop>>> {
        let sample = self
            .store
            .sample_of_crops(collection, TRAINING_SUBJECTS, TRAINING_CROPS_EACH)
            .await?;
        if sample.len() < LEAST_PEOPLE {
            return Err(Code::Conflict.because(format!(
                "training takes {LEAST_PEOPLE} subjects whose photos were enrolled with \
                 `keep_crops` on, and there are {}",
                sample.len()
            )));
        }
        Ok(sample.iter().map(|crops| to_crops(crops)).collect())
    }

    pub async fn verify(
        &self,
        collection: &Name,
        subject: &Name,
        input: Input,
        rate: CallRate,
    ) -> Result<Ballot> {
        let collection = find_collection(&self.store, collection).await?;
        let verifier = self
            .store
            .regional_model(collection.id)
            .await?
            .ok_or_else(|| {
                let why =
                    "this collection has no regional model; POST to its /regional/train first";
                Code::Conflict.because(why)
            })?;
        let enrolled = self.enrolled_crops(&collection, subject).await?;
        let tries = enrolled.len() as f64;
        let rate_per_crop = rate.under(&collection.settings)? / tries;
        let model = self.extractor.models.of(&collection)?;
        let vote = move |mut faces: Vec<Extracted>| {
            let main_face = faces.pop().ok_or_else(Fault::no_face)?;
            let face = main_face.face.ok_or_else(|| {
                Code::BadRequest.because("regional voting compares pixels, so it takes an image")
            })?;
            let verifier: Verifier = postcard::from_bytes(&verifier).map_err(Fault::internal)?;
            let votes = verifier.votes(&Crop::new(&face.quality.crop), &enrolled);
            let chance_per_crop = verifier.impostor_chance_of_at_least(count(&votes));
            Ok(Ballot {
                votes,
                stranger_chance: (tries * chance_per_crop).min(1.0),
                needed: verifier.votes_needed(rate_per_crop),
                face,
            })
        };
        self.extractor
            .extract(&collection.name, model, input, Wanted::faces(1), vote)
            .await
    }

    /// At least one.
    async fn enrolled_crops(&self, collection: &Collection, name: &Name) -> Result<Vec<Crop>> {
        let subject = self.store.subject(collection, name).await?;
        let subject = subject.ok_or_else(|| Fault::no_subject(name))?;
        let crops = self
            .store
            .crops(collection.id, subject.id, COMPARED_CROPS)
            .await?;
        if crops.is_empty() {
            let why = "this subject has no crop; enroll a photo of them while `keep_crops` is on";
            return Err(Code::Conflict.because(why));
        }
        Ok(to_crops(&crops))
    }
}

fn to_crops(stored: &[Vec<u8>]) -> Vec<Crop> {
    stored.iter().map(|bytes| Crop::new(bytes)).collect()
}
