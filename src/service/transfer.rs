//! Exports and imports: a header, the faces, an ending.

use serde::{Deserialize, Serialize};
use tokio::sync::OwnedSemaphorePermit;
use uuid::Uuid;

use super::enroll::Arrival;
use super::{Code, Enrollment, Fault, Input, Metadata, Name, Result, Service, SettingsChange};
use crate::dfm::calibration::Calibration;
use crate::dfm::norm::Norm;
use crate::store::{NormTag, PixelBox, Settings, Snapshot};

/// All that a collection's b-strings and answers rest on.
#[derive(Serialize, Deserialize)]
pub struct Header {
    pub settings: Settings,
    pub model: String,
    pub norm: NormTag,
    pub norm_values: Norm,
}

/// Shows that an export is whole, and carries the thresholds that its faces gave.
#[derive(Serialize, Deserialize)]
pub struct Ending {
    pub faces: i64,
    pub fingerprint: String,
    pub calibration: Option<Calibration>,
}

pub struct Export {
    pub header: Header,
    pub ending: Ending,
    pub snapshot: Snapshot,
    pub permit: OwnedSemaphorePermit,
}

pub struct ImportLine {
    pub subject: Name,
    pub metadata: Option<Metadata>,
    /// `None` for a subject without faces.
    pub input: Option<Input>,
    pub id: Option<Uuid>,
    pub bounds: Option<PixelBox>,
    pub crop: Option<Vec<u8>>,
}

/// What became of a batch. Its first `lines` are stored, and `refusal` says what is wrong with the next.
#[derive(Default)]
pub struct Imported {
    pub lines: usize,
    pub new_faces: usize,
    pub known_faces: usize,
    pub refusal: Option<Fault>,
}

impl Service {
    pub async fn export(&self, name: &Name) -> Result<Export> {
        let busy = |_| {
            Code::Overloaded
                .because("two exports are running on this replica; try again when one has ended")
        };
        let permit = self.exports.clone().try_acquire_owned().map_err(busy)?;
        let mut snapshot = self
            .store
            .snapshot(self.collection(name).await?.id)
            .await?
            .ok_or_else(|| Fault::no_collection(name))?;
        let (norm_values, collection) = (snapshot.norm().await?, snapshot.collection.clone());
        let ending = Ending {
            faces: collection.contents.faces,
            fingerprint: collection.norm.fingerprint.clone(),
            calibration: collection.calibration,
        };
        let settings = Settings {
            engine_chosen: true,
            ..collection.settings
        };
        let header = Header {
            settings,
            model: collection.model,
            norm: collection.norm,
            norm_values,
        };
        Ok(Export {
            header,
            ending,
            snapshot,
            permit,
        })
    }

    /// An empty or missing collection becomes the export's own. One with faces stays as it is, and can take
    /// the export's faces only if the same model made them.
    pub async fn import_header(
        &self,
        name: Name,
        header: Header,
        may_configure: Result<()>,
    ) -> Result<()> {
        self.detached(async move |this| {
            let mut write = if may_configure.is_ok() {
                this.create_or_write(&name).await?
            } else {
                this.write(&name).await?
            };
            let (collection, model) = (
                &mut write.db.collection,
                this.model(header.settings.engine)?,
            );
            let model_here = if collection.contents.faces > 0 {
                &collection.model
            } else {
                &model.id
            };
            if header.model != *model_here {
                let detail = format!(
                    "the export was made by the model {}, and this collection has {model_here}",
                    header.model
                );
                return Err(Code::Conflict.because(detail));
            }
            if collection.contents.faces > 0 {
                return Ok(());
            }
            may_configure?;
            if !model.could_freeze(&header.norm_values)
                || !(1..1 << 30).contains(&header.norm.number)
                || header.norm.subjects < 0
            {
                return Err(Code::BadLine.because("the header's norm is damaged"));
            }
            // Where to search is a matter of this machine, not of the export.
            let settings = Settings {
                index: collection.settings.index,
                ..header.settings
            };
            collection.settings = SettingsChange::default().applied_to(settings)?;
            this.start_afresh(
                &mut write,
                &header.norm_values,
                header.norm.number,
                header.norm.subjects,
            )
            .await?;
            this.commit(write).await.map(drop)
        })
        .await
    }

    /// Stores the lines in one transaction, as far as they are right.
    pub async fn import_batch(&self, name: Name, lines: Vec<ImportLine>) -> Result<Imported> {
        let model = self.model_of(&self.collection(&name).await?)?;
        let (this, observer) = (self.clone(), model.clone());
        let admit = move || {
            let (mut arrivals, mut faceless, mut refusal) = (Vec::new(), Vec::new(), None);
            for ImportLine {
                subject,
                metadata,
                input,
                id,
                bounds,
                crop,
            } in lines
            {
                let Some(input) = input else {
                    faceless.push((arrivals.len(), subject, metadata));
                    continue;
                };
                match this.admit(
                    &observer,
                    Enrollment {
                        subject,
                        metadata,
                        input,
                    },
                    false,
                ) {
                    Ok(seen) => arrivals.push(Arrival {
                        id,
                        bounds: seen.bounds.or(bounds),
                        crop: seen.crop.or(crop),
                        ..seen
                    }),
                    Err(fault) => {
                        refusal = Some(fault);
                        break;
                    }
                }
            }
            (arrivals, faceless, refusal)
        };
        let (arrivals, mut faceless, refusal) = self.pool.run_admitted(admit).await?;
        self.detached(async move |this| {
            let mut write = this.write(&name).await?;
            write.is_batch = true;
            let (ready, earlier_refusal) =
                this.encode_arrivals(&mut write, &model, arrivals).await?;
            faceless.retain(|&(faces_before, ..)| faces_before <= ready.len());
            let enrolled = write.add_faces(ready).await?;
            let subjects = faceless.iter().map(|(_, name, metadata)| {
                (&**name, metadata.as_ref().map(|metadata| &*metadata.0))
            });
            write.db.ensure_subjects(&Vec::from_iter(subjects)).await?;
            this.commit(write).await?;
            let new_faces = enrolled.iter().filter(|face| face.is_new).count();
            let lines = enrolled.len() + faceless.len();
            Ok(Imported {
                lines,
                new_faces,
                known_faces: enrolled.len() - new_faces,
                refusal: earlier_refusal.or(refusal),
            })
        })
        .await
    }

    /// The norm stays put during an import, since later lines may hold templates; now it may move.
    /// A collection that is just what `ending`'s export held takes that export's thresholds instead.
    pub async fn finish_import(&self, name: Name, ending: Option<Ending>) -> Result<()> {
        self.detached(async move |this| {
            let mut write = this.write(&name).await?;
            let collection = &mut write.db.collection;
            match ending.filter(|end| {
                end.faces == collection.contents.faces
                    && end.fingerprint == collection.norm.fingerprint
            }) {
                Some(ending)
                    if ending
                        .calibration
                        .is_none_or(|calibration| calibration.is_plausible()) =>
                {
                    collection.contents.newcomers =
                        (collection.contents.subjects - collection.norm.subjects).max(0);
                    (collection.calibration, collection.contents.uncalibrated) =
                        (ending.calibration, 0);
                }
                _ => this.renorm_if_due(&mut write).await?,
            }
            this.commit(write).await.map(drop)
        })
        .await
    }
}
