//! Verifying by regional voting. The model holds no one's crops: a subject's are read at each call, so
//! enrolling and deleting take effect without training again.

use super::pool::run_under_lock;
use super::{Code, Fault, Input, Name, Result, Service};
use crate::regional::Crop;
use crate::regional::subspace::Subspace;
use crate::regional::verifier::{LEAST_PEOPLE, Verifier};
use crate::store::Collection;
use crate::vision::Face;

const TRAINING_SUBJECTS: i64 = 200;
const TRAINING_CROPS_EACH: i64 = 5;
const COMPARED_CROPS: i64 = 32;

pub struct Ballot {
    /// Row by row.
    pub votes: Vec<bool>,
    pub needed: usize,
    pub face: Face,
}

impl Service {
    /// Returns how many subjects it learnt from, and the votes that a subject with one face needs.
    pub async fn train_regional(
        &self,
        collection: Name,
        subspace: Subspace,
    ) -> Result<(usize, usize)> {
        self.detached(async move |this| {
            let mut write = this.write(&collection).await?;
            let crops = write.db.sample_of_crops(TRAINING_SUBJECTS, TRAINING_CROPS_EACH).await?;
            let people: Vec<Vec<Crop>> = crops.chunk_by(|a, b| a.0 == b.0).map(|own| own.iter().map(|(_, crop)| Crop::new(crop)).collect()).collect();
            let count = people.len();
            if count < LEAST_PEOPLE {
                let detail = format!("training takes {LEAST_PEOPLE} subjects whose photos were enrolled with `keep_crops` on, and there are {count}");
                return Err(Code::Conflict.because(detail));
            }
            let verifier = run_under_lock(move || Verifier::train(subspace, &people)).await?;
            write.db.save_regional_model(&postcard::to_stdvec(&verifier).map_err(Fault::internal)?).await?;
            Ok((count, verifier.votes_needed(this.commit(write).await?.settings.false_accept_rate)))
        })
        .await
    }

    pub async fn verify_regional(
        &self,
        collection: &Name,
        subject: &Name,
        input: Input,
    ) -> Result<Ballot> {
        let collection = self.collection(collection).await?;
        let Collection { id, settings, .. } = collection;
        let untrained = || {
            Code::Conflict
                .because("this collection has no regional model; POST to its /regional/train first")
        };
        let verifier = self.store.regional_model(id).await?.ok_or_else(untrained)?;
        let subject = self
            .store
            .subject(id, subject)
            .await?
            .ok_or_else(|| Fault::no_subject(subject))?;
        let enrolled: Vec<Crop> = self
            .store
            .crops(id, subject.id, COMPARED_CROPS)
            .await?
            .iter()
            .map(|crop| Crop::new(crop))
            .collect();
        if enrolled.is_empty() {
            return Err(Code::Conflict.because(
                "this subject has no crop; enroll a photo of them while `keep_crops` is on",
            ));
        }
        let (this, model) = (self.clone(), self.model_of(&collection)?);
        self.compute(move || {
            let seen = this
                .observe(&model, input, 1)?
                .pop()
                .ok_or_else(Fault::no_face)?;
            let face = seen.face.ok_or_else(|| {
                Code::BadRequest.because("regional voting compares pixels, so it takes an image")
            })?;
            let verifier: Verifier = postcard::from_bytes(&verifier).map_err(Fault::internal)?;
            let needed = verifier.votes_needed(settings.false_accept_rate / enrolled.len() as f64);
            Ok(Ballot {
                votes: verifier.votes(&Crop::new(&face.crop), &enrolled),
                needed,
                face,
            })
        })
        .await
    }
}
