//! Making, changing and deleting collections.

use std::sync::Arc;

use uuid::Uuid;

use super::codecs::Codecs;
use super::fault::{Code, Fault, Result};
use super::lookup::find_collection;
use super::names::Name;
use super::pool::{Lane, Pool};
use super::settings::{SettingsChange, configure};
use super::target::Target;
use super::write::Write;
use super::writes::{IfMissing, Writes};
use super::{moves, renorm};
use crate::collection::{Collection, Settings};
use crate::dfm::encoding::Encoding;
use crate::model::EngineKind;
use crate::store::{Store, UnusableFace};
use crate::vision::png;

pub const DEFAULT_COLLECTION: &str = "default";

pub struct SavedCollection {
    pub collection: Collection,
    pub was_made: bool,
}

pub struct CollectionChange {
    /// Here, another engine moves a collection that has faces.
    pub settings: SettingsChange,
    /// Whether a move may leave a subject without faces.
    pub may_strand: Option<bool>,
    pub renaming: Option<Renaming>,
}

pub enum Renaming {
    To(Name),
    SwapWith(Name),
}

pub struct Collections {
    pub(super) store: Store,
    pub(super) pool: Arc<Pool>,
    pub(super) codecs: Arc<Codecs>,
    pub(super) writes: Arc<Writes>,
}

impl Collections {
    pub async fn get(&self, name: &Name) -> Result<Collection> {
        find_collection(&self.store, name).await
    }

    pub async fn list(&self) -> Result<Vec<Collection>> {
        Ok(self.store.collections().await?.readable)
    }

    /// Until someone uses it or names its engine, `default` follows the best installed engine.
    pub(super) async fn ensure_default(&self) -> Result<()> {
        let engine = self.codecs.models.best_engine();
        let follow_best_engine = async move |mut write: Write| {
            let collection = write.collection();
            let settings = collection.settings;
            let is_unused = collection.lifecycle.faces == 0 && !settings.engine_chosen;
            if collection.is_new() || (is_unused && settings.engine != engine) {
                configure(&mut write, Settings { engine, ..settings }).await?;
                write.commit().await?;
            }
            Ok(())
        };
        let default = Target::new(Name::new(DEFAULT_COLLECTION)?, None);
        let outcome = self
            .writes
            .run_or(IfMissing::Create, &default, follow_best_engine);
        match outcome.await {
            // A later version has made it its own, which need not keep the others from being
            // served.
            Err(fault) if fault.code == Code::EngineUnavailable => Ok(()),
            outcome => outcome,
        }
    }

    /// Makes the collection, or changes it if it exists.
    pub async fn put(&self, name: &Target, change: SettingsChange) -> Result<SavedCollection> {
        self.writes
            .run_or(IfMissing::Create, name, move |write| apply(write, change))
            .await
    }

    /// Makes the collection, unless it exists.
    pub async fn create(&self, name: &Target, change: SettingsChange) -> Result<SavedCollection> {
        let create = async move |mut write: Write| {
            if !write.collection().is_new() {
                let why = format!(
                    "there is a collection `{}` already",
                    write.collection().name
                );
                return Err(Code::CollectionExists.because(why));
            }
            apply(write, change).await
        };
        self.writes.run_or(IfMissing::Create, name, create).await
    }

    pub async fn change(&self, name: &Target, change: CollectionChange) -> Result<Collection> {
        let apply = async move |mut write: Write| {
            let settings = moves::direct(&mut write, change.settings, change.may_strand).await?;
            let settings = settings.applied_to(write.collection().settings);
            configure(&mut write, settings).await?;
            if let Some(renaming) = change.renaming {
                rename(&mut write, renaming).await?;
            }
            write.commit().await
        };
        self.writes.run(name, apply).await
    }

    /// Those of the move to another engine that is under way, or else of the last one.
    pub async fn unusable_faces(
        &self,
        name: &Name,
        after: Uuid,
        limit: usize,
    ) -> Result<Vec<UnusableFace>> {
        let collection = self.get(name).await?;
        Ok(self.store.unusable_faces(&collection, after, limit).await?)
    }

    /// Starts a renorm, unless one is under way. A small collection's is done when this returns.
    pub async fn renorm(&self, name: &Target) -> Result<Collection> {
        let start = async |mut write: Write| {
            renorm::start_on_request(&mut write).await?;
            write.commit().await
        };
        self.writes.run(name, start).await
    }

    /// The norm's mean face, as a PNG file.
    pub async fn mean_face(&self, name: &Name) -> Result<Vec<u8>> {
        let codec = self.codecs.of(&self.get(name).await?).await?;
        let draw = move || {
            let face = codec
                .model
                .engine
                .as_ref()?
                .draw(&codec.encoder.norm.mean)?;
            Some(png(&face.into()))
        };
        let drawn = self.pool.admit_and_run(Lane::single(name), draw).await?;
        drawn.ok_or_else(|| {
            Code::Conflict.because("only the jets of a `gabor` collection can be drawn as a face")
        })
    }

    pub async fn delete(&self, name: &Target) -> Result<()> {
        self.writes
            .run(name, async |write: Write| {
                Ok(write.db.delete_collection().await?)
            })
            .await
    }
}

async fn apply(mut write: Write, change: SettingsChange) -> Result<SavedCollection> {
    let was_made = write.collection().is_new();
    let mut settings = write.collection().settings;
    // Only `gabor` has encodings to choose from.
    if was_made
        && change
            .encoding
            .is_some_and(|encoding| encoding != Encoding::default())
    {
        settings.engine = EngineKind::Gabor;
    }
    configure(&mut write, change.applied_to(settings)).await?;
    Ok(SavedCollection {
        collection: write.commit().await?,
        was_made,
    })
}

async fn rename(write: &mut Write, renaming: Renaming) -> Result<()> {
    match renaming {
        Renaming::To(name) | Renaming::SwapWith(name) if *name == write.collection().name => Ok(()),
        Renaming::To(name) => write.db.rename(&name).await?.then_some(()).ok_or_else(|| {
            Code::Conflict.because(format!(
                "there is a collection `{name}` already; send `\"swap\": true` to trade names"
            ))
        }),
        Renaming::SwapWith(name) => {
            let was_there = write.db.swap_names(&name).await?;
            was_there
                .then_some(())
                .ok_or_else(|| Fault::no_collection(&name))
        }
    }
}
