//! Changing a collection's settings, and what each change takes.

use super::fault::{Code, Result};
use super::rate::check_rate;
use super::write::Write;
use crate::collection::{Index, Settings};
use crate::dfm::encoding::Encoding;
use crate::dfm::norm::Norm;
use crate::model::{EngineKind, Model};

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
    pub(super) fn applied_to(self, old: Settings) -> Settings {
        Settings {
            engine: self.engine.unwrap_or(old.engine),
            engine_chosen: old.engine_chosen || self.engine.is_some() || self.encoding.is_some(),
            encoding: self.encoding.unwrap_or(old.encoding),
            false_accept_rate: self.false_accept_rate.unwrap_or(old.false_accept_rate),
            keep_features: self.keep_features.unwrap_or(old.keep_features),
            keep_crops: self.keep_crops.unwrap_or(old.keep_crops),
            index: self.index.unwrap_or(old.index),
        }
    }
}

pub fn validate(settings: &Settings) -> Result<()> {
    let refusal = |field, why: &str| Code::BadRequest.because(why).in_field(field);
    check_rate(settings.false_accept_rate)?;
    settings
        .encoding
        .validate()
        .map_err(|why| refusal("encoding", why))?;
    if settings.engine != EngineKind::Gabor && settings.encoding != Encoding::default() {
        let why = "the dissertation's encodings need `\"engine\": \"gabor\"`";
        return Err(refusal("encoding", why));
    }
    if settings.engine == EngineKind::External && !settings.keep_features {
        let why =
            "an `external` collection learns its norm from its features, so it must keep them";
        return Err(refusal("keep_features", why));
    }
    Ok(())
}

pub async fn configure(write: &mut Write, new: Settings) -> Result<()> {
    validate(&new)?;
    let old = std::mem::replace(&mut write.collection().settings, new);
    if write.collection().is_new() || old.engine != new.engine || old.encoding != new.encoding {
        let model = write.context.codecs.models.latest(new.engine)?;
        let number = write.collection().norm.number + 1;
        start_afresh(write, &model, &model.first_norm(), number, 0).await?;
    }
    if old.index != Index::Postgres && new.index == Index::Postgres {
        enable_pgvector(write)
            .await
            .map_err(|fault| fault.in_field("index"))?;
    }
    if old.keep_crops && !new.keep_crops {
        write.db.delete_crops().await?;
    }
    Ok(())
}

/// Gives an empty collection a model, and a norm that was frozen from so many subjects.
pub async fn start_afresh(
    write: &mut Write,
    model: &Model,
    norm: &Norm,
    norm_number: i32,
    subjects_in_norm: usize,
) -> Result<()> {
    let collection = write.collection();
    if collection.lifecycle.faces > 0 {
        return Err(Code::Conflict.because(
            "the engine and the encoding can only change while a collection has no faces; make a \
             new collection",
        ));
    }
    collection.model = model.id.clone();
    collection.renorm = None;
    collection.dimensions = norm.dimensions();
    write.collection().norm = write.save_norm(norm, norm_number, subjects_in_norm).await?;
    write.calibrate().await
}

pub const LACKS_PGVECTOR: &str = "searching in PostgreSQL takes pgvector 0.7 or later; install it, \
    and have a superuser run `CREATE EXTENSION vector` or `ALTER EXTENSION vector UPDATE`";

async fn enable_pgvector(write: &mut Write) -> Result<()> {
    match write.db.enable_pgvector().await {
        Ok(true) => Ok(()),
        Ok(false) => Err(Code::Conflict.because(LACKS_PGVECTOR)),
        Err(error) if error.outage().is_some() => Err(error.into()),
        Err(error) => Err(Code::Conflict.because(format!("{LACKS_PGVECTOR}: {error}"))),
    }
}
