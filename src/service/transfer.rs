//! Exports and imports: a header, the faces, an ending.

use std::ops::Range;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::batch::{AdmittedLines, ImportLine, Imported};
use super::extract::Extractor;
use super::fault::{Code, Fault, Result};
use super::keys::confirm_key;
use super::lookup::find_collection;
use super::target::Target;
use super::write::Write;
use super::writes::{IfMissing, Writes};
use super::{renorm, settings};
use crate::collection::{Collection, NormTag, Settings};
use crate::dfm::calibration::Calibration;
use crate::dfm::norm::Norm;
use crate::model::Model;
use crate::store::{Snapshot, Store};

/// Each holds a connection for as long as its caller reads.
const EXPORTS_AT_ONCE: usize = 2;
/// Leaves room for any number of later renorms.
const NORM_NUMBERS: Range<i32> = 1..1 << 30;

/// All that a collection's b-strings and answers rest on.
pub struct Header {
    pub settings: Settings,
    pub model: String,
    pub norm: NormTag,
    pub norm_values: Norm,
}

/// Shows that an export is whole, and carries the thresholds that its faces gave.
pub struct Ending {
    pub faces: usize,
    pub fingerprint: String,
    /// `None` if it is of another version.
    pub calibration: Option<Calibration>,
}

impl Ending {
    /// Whether the collection is just what the export held.
    fn describes(&self, collection: &Collection) -> bool {
        self.faces == collection.lifecycle.faces && self.fingerprint == collection.norm.fingerprint
    }
}

pub struct Export {
    pub header: Header,
    pub ending: Ending,
    pub snapshot: Snapshot,
    pub permit: OwnedSemaphorePermit,
}

pub struct Transfers {
    store: Store,
    extractor: Extractor,
    writes: Arc<Writes>,
    exports: Arc<Semaphore>,
}

impl Transfers {
    pub(super) fn new(store: Store, extractor: Extractor, writes: Arc<Writes>) -> Self {
        Self {
            store,
            extractor,
            writes,
            exports: Arc::new(Semaphore::new(EXPORTS_AT_ONCE)),
        }
    }

    pub async fn export(&self, name: &Target) -> Result<Export> {
        let permit = self.exports.clone().try_acquire_owned().map_err(|_| {
            let why = "two exports are running on this replica; try again when one has ended";
            Code::Overloaded.because(why)
        })?;
        let id = find_collection(&self.store, name).await?.id;
        let snapshot = self.store.lasting_snapshot(id).await?;
        let mut snapshot = snapshot.ok_or_else(|| Fault::no_collection(name))?;
        let collection = snapshot.collection.clone();
        let ending = Ending {
            faces: collection.lifecycle.faces,
            fingerprint: collection.norm.fingerprint.clone(),
            calibration: collection.calibration,
        };
        let header = Header {
            settings: Settings {
                engine_chosen: true,
                ..collection.settings
            },
            model: collection.model,
            norm: collection.norm,
            norm_values: snapshot.norm().await?,
        };
        Ok(Export {
            header,
            ending,
            snapshot,
            permit,
        })
    }

    /// Fails once an export's key is revoked, or its collection is deleted.
    pub async fn confirm(&self, target: &Target, exported: &Collection) -> Result<()> {
        confirm_key(&self.store, target.key).await?;
        match self.store.collection(target).await? {
            Some(collection) if collection.id == exported.id => Ok(()),
            _ => Err(Fault::collection_deleted()),
        }
    }

    /// Ties an import to the collection that has its name now, if there is one.
    pub async fn bind(&self, target: &mut Target) -> Result<()> {
        if target.id.is_none() {
            target.id = self.store.collection(target).await?.map(|found| found.id);
        }
        Ok(())
    }

    /// An empty or missing collection becomes the export's own, unless it was given another engine.
    /// One with faces stays as it is, and can take the export's faces only if they have its own
    /// model's features.
    pub async fn import_header(
        &self,
        name: &Target,
        header: Header,
        may_configure: Result<()>,
    ) -> Result<()> {
        let if_missing = if may_configure.is_ok() {
            IfMissing::Create
        } else {
            IfMissing::Refuse
        };
        let models = self.extractor.models.clone();
        let adopt = async move |mut write: Write| {
            let latest = models.latest(header.settings.engine)?;
            if write.collection().lifecycle.faces > 0 {
                let own = write.model()?;
                let fits = models.shares_features(&header.model, &own);
                return if fits {
                    Ok(())
                } else {
                    Err(other_model(&header, &own))
                };
            }
            check_engine(&write.collection().settings, &header)?;
            let model = models
                .get(&header.model)
                .filter(|model| model.kind == latest.kind);
            let model = model.ok_or_else(|| other_model(&header, &latest))?;
            may_configure?;
            start_as_export(&mut write, &model, header).await?;
            write.commit().await?;
            Ok(())
        };
        self.writes.run_or(if_missing, name, adopt).await
    }

    /// Stores the lines in one transaction, as far as they are right.
    pub async fn import_batch(&self, name: &Target, lines: Vec<ImportLine>) -> Result<Imported> {
        let collection = find_collection(&self.store, name).await?;
        let model = self.extractor.models.of(&collection)?;
        let admitted = AdmittedLines::of(&self.extractor, &collection, &model, lines).await?;
        self.writes
            .run(name, async move |write| admitted.store(write, &model).await)
            .await
    }

    /// The norm stays put during an import, since later lines may hold templates; now it may move.
    /// A collection that is just what `ending`'s export held takes its thresholds instead.
    pub async fn finish_import(&self, name: &Target, ending: Option<Ending>) -> Result<()> {
        let finish = async move |mut write: Write| {
            let collection = write.collection();
            match ending.filter(|ending| ending.describes(collection)) {
                Some(ending) => {
                    collection.calibration = ending.calibration;
                    collection.lifecycle.mark_restored(collection.norm.subjects);
                }
                None => renorm::start_if_due(&mut write).await?,
            }
            write.commit().await?;
            Ok(())
        };
        self.writes.run(name, finish).await
    }
}

fn check_engine(own: &Settings, header: &Header) -> Result<()> {
    let exported = header.settings.engine;
    if own.engine_chosen && own.engine != exported {
        return Err(Code::Conflict.because(format!(
            "the export is of the engine `{exported}`, and this collection was given `{}`; import \
             it under a new name",
            own.engine
        )));
    }
    Ok(())
}

fn other_model(header: &Header, here: &Model) -> Fault {
    Code::Conflict.because(format!(
        "the export was made by the model {}, and this collection has {}",
        header.model, here.id
    ))
}

/// Gives an empty collection an export's settings and norm.
async fn start_as_export(write: &mut Write, model: &Model, header: Header) -> Result<()> {
    let Header {
        norm: tag,
        norm_values: norm,
        ..
    } = &header;
    if !model.accepts_norm(norm) || !NORM_NUMBERS.contains(&tag.number) {
        return Err(Code::BadLine.because("the header's norm is damaged"));
    }
    // Where to search is a matter of this machine, not of the export.
    let settings = Settings {
        index: write.collection().settings.index,
        ..header.settings
    };
    settings::validate(&settings, Some(model))?;
    write.collection().settings = settings;
    settings::start_afresh(write, model, norm, tag.number, tag.subjects).await
}
