//! Making, changing and deleting collections.

use std::sync::Arc;

use super::write::Write;
use super::{Code, Fault, Name, Result, Service, locked, promptly};
use crate::dfm::encoding::Encoding;
use crate::dfm::norm::Norm;
use crate::dfm::statistics::Statistics;
use crate::model::{EngineKind, Model};
use crate::store::{self, Collection, Index, Settings};
use crate::vision::Engine;
use crate::vision::gabor::reconstruct::png;

pub const DEFAULT_COLLECTION: &str = "default";

/// What is left out stays as it is, or takes its default in a new collection.
#[derive(Clone, Copy, Default)]
pub struct SettingsChange {
    pub engine: Option<EngineKind>,
    pub encoding: Option<Encoding>,
    pub false_accept_rate: Option<f64>,
    pub keep_features: Option<bool>,
    pub keep_crops: Option<bool>,
    pub index: Option<Index>,
}

impl SettingsChange {
    pub(super) fn applied_to(self, old: Settings) -> Result<Settings> {
        let new = Settings {
            engine: self.engine.unwrap_or(old.engine),
            engine_chosen: old.engine_chosen || self.engine.is_some() || self.encoding.is_some(),
            encoding: self.encoding.unwrap_or(old.encoding),
            false_accept_rate: self.false_accept_rate.unwrap_or(old.false_accept_rate),
            keep_features: self.keep_features.unwrap_or(old.keep_features),
            keep_crops: self.keep_crops.unwrap_or(old.keep_crops),
            index: self.index.unwrap_or(old.index),
        };
        let refuse = |field, why: &str| Err(Code::BadRequest.because(why).in_field(field));
        if !(1e-9..=0.1).contains(&new.false_accept_rate) {
            return refuse(
                "false_accept_rate",
                "it must be from 0.000000001 to 0.1; 0.001 is one stranger in a thousand",
            );
        }
        if let Some(flaw) = new.encoding.flaw() {
            return refuse("encoding", flaw);
        }
        if new.engine != EngineKind::Gabor && new.encoding != Encoding::default() {
            return refuse(
                "encoding",
                "the dissertation's encodings need `\"engine\": \"gabor\"`",
            );
        }
        if new.engine == EngineKind::External && !new.keep_features {
            return refuse(
                "keep_features",
                "an `external` collection learns its norm from its features, so it must keep them",
            );
        }
        Ok(new)
    }
}

impl Service {
    pub async fn collection(&self, name: &str) -> Result<Collection> {
        promptly(self.store.collection(name))
            .await?
            .ok_or_else(|| Fault::no_collection(name))
    }

    pub async fn collections(&self) -> Result<Vec<Collection>> {
        Ok(self.store.collections().await?)
    }

    pub(super) fn model(&self, engine: EngineKind) -> Result<Arc<Model>> {
        let missing = "this replica lacks the `neural` engine's models; run `likeness models pull` or pass `--models DIR`, then restart it";
        self.models
            .get(engine)
            .ok_or_else(|| Code::EngineUnavailable.because(missing))
    }

    fn default_settings(&self) -> Settings {
        Settings {
            engine: self.models.best(),
            engine_chosen: false,
            encoding: Encoding::default(),
            false_accept_rate: 0.001,
            keep_features: true,
            keep_crops: false,
            index: Index::Memory,
        }
    }

    /// Until someone uses it or names its engine, `default` follows the best engine that is installed.
    pub(super) async fn ensure_default(&self) -> Result<()> {
        let mut write = self.create_or_write(DEFAULT_COLLECTION).await?;
        let Collection {
            settings,
            contents,
            counter,
            ..
        } = &write.db.collection;
        if *counter == 0
            || (contents.faces == 0
                && !settings.engine_chosen
                && settings.engine != self.models.best())
        {
            let settings = Settings {
                engine: self.models.best(),
                ..*settings
            };
            self.configure(&mut write, settings).await?;
            self.commit(write).await?;
        }
        Ok(())
    }

    pub(super) async fn create_or_write(&self, name: &str) -> Result<Write> {
        self.write_by(
            name,
            self.store.create_or_write(name, self.default_settings()),
        )
        .await
    }

    /// Returns the collection, and whether it is new.
    pub async fn set_collection(
        &self,
        name: Name,
        change: SettingsChange,
        may_create: bool,
    ) -> Result<(Collection, bool)> {
        self.detached(async move |this| {
            let mut write = if may_create {
                this.create_or_write(&name).await?
            } else {
                this.write(&name).await?
            };
            let Collection {
                mut settings,
                counter,
                ..
            } = write.db.collection;
            // Only `gabor` has encodings to choose from.
            if counter == 0
                && change
                    .encoding
                    .is_some_and(|encoding| encoding != Encoding::default())
            {
                settings.engine = EngineKind::Gabor;
            }
            this.configure(&mut write, change.applied_to(settings)?)
                .await?;
            Ok((this.commit(write).await?, counter == 0))
        })
        .await
    }

    pub(super) async fn configure(&self, write: &mut Write, settings: Settings) -> Result<()> {
        let old = std::mem::replace(&mut write.db.collection.settings, settings);
        if write.db.collection.counter == 0
            || (old.engine, old.encoding) != (settings.engine, settings.encoding)
        {
            let norm = self
                .model(settings.engine)?
                .freeze(&Statistics::default(), 0);
            self.start_afresh(write, &norm, write.db.collection.norm.number + 1, 0)
                .await?;
        }
        if old.index != Index::Postgres && settings.index == Index::Postgres {
            let lacking = |error: store::Error| match error.is_outage() {
                true => Fault::from(error),
                false => Code::Conflict.because(format!(
                    "install pgvector, and have a superuser run `CREATE EXTENSION vector`: {error}"
                )),
            };
            write
                .db
                .enable_pgvector()
                .await
                .map_err(|error| lacking(error).in_field("index"))?;
        }
        if old.keep_crops && !settings.keep_crops {
            write.db.delete_crops().await?;
        }
        Ok(())
    }

    /// Gives an empty collection its engine's model and a norm.
    pub(super) async fn start_afresh(
        &self,
        write: &mut Write,
        norm: &Norm,
        number: i32,
        subjects: i64,
    ) -> Result<()> {
        let collection = &mut write.db.collection;
        if collection.contents.faces > 0 {
            let detail = "the engine and the encoding can only change while a collection has no faces; make a new collection";
            return Err(Code::Conflict.because(detail));
        }
        collection.model = self.model(collection.settings.engine)?.id.clone();
        (collection.renorm, collection.contents.dimensions) = (None, norm.dimensions());
        write.db.collection.norm = self.save_norm(write, norm, number, subjects).await?;
        self.calibrate(write).await
    }

    /// The norm's mean face, as a PNG file.
    pub async fn mean_face(&self, name: &Name) -> Result<Vec<u8>> {
        let codec = self.codec(&self.collection(name).await?).await?;
        self.compute(move || match &codec.model.engine {
            Some(Engine::Gabor(gabor)) => {
                Ok(png(&gabor.typical_face(&codec.encoder.norm.mean).into()))
            }
            _ => Err(Code::Conflict
                .because("only the jets of a `gabor` collection can be drawn as a face")),
        })
        .await
    }

    pub async fn delete_collection(&self, name: Name) -> Result<()> {
        self.detached(async move |this| {
            this.write(&name).await?.db.delete_collection().await?;
            locked(&this.mirrors).remove(&*name);
            Ok(())
        })
        .await
    }
}
