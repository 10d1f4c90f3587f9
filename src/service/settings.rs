//! Changing a collection's settings, and what each change takes.

use super::fault::{Code, Result};
use super::rate::check_rate;
use super::write::Write;
use crate::collection::{Index, NormTag, Settings};
use crate::dfm::encoding::Encoding;
use crate::dfm::norm::Norm;
use crate::model::{EngineKind, Model};

pub const SWAP_ADVICE: &str = "Otherwise import the photos into a new collection, then PATCH that \
    one with this one's `name` and `\"swap\": true`";

/// What is left out stays as it is, or takes its default in a new collection.
#[derive(Clone, Copy, Default)]
pub struct SettingsChange {
    pub engine: Option<EngineKind>,
    pub encoding: Option<Encoding>,
    pub false_accept_rate: Option<f64>,
    pub keep_features: Option<bool>,
    pub keep_crops: Option<bool>,
    pub keep_portraits: Option<bool>,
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
            keep_portraits: self.keep_portraits.unwrap_or(old.keep_portraits),
            index: self.index.unwrap_or(old.index),
        }
    }
}

/// `model` is the one that a new collection of their engine gets, if this replica has it.
pub fn validate(settings: &Settings, model: Option<&Model>) -> Result<()> {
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
    if model.is_some_and(|model| model.encoding_prior.is_none()) && !settings.keep_features {
        let why =
            "this engine learns its norm from the collection's features, so they must be kept";
        return Err(refusal("keep_features", why));
    }
    Ok(())
}

pub async fn configure(write: &mut Write, new: Settings) -> Result<()> {
    let model = write.models().latest(new.engine);
    validate(&new, model.as_deref().ok())?;
    let old = std::mem::replace(&mut write.collection().settings, new);
    if write.collection().is_new() || old.engine != new.engine || old.encoding != new.encoding {
        let model = model?;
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
    if old.keep_portraits && !new.keep_portraits {
        if write.collection().engine_move.is_some() {
            let why = "the move to another engine needs them; let it end, or call it off";
            return Err(Code::Conflict.because(why).in_field("keep_portraits"));
        }
        write.db.delete_portraits().await?;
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
        return Err(Code::Conflict.because(format!(
            "the engine and the encoding of a collection with faces do not change this way. With \
             `keep_portraits`, PATCH moves it to another engine. {SWAP_ADVICE}"
        )));
    }
    let tag = NormTag {
        number: norm_number,
        fingerprint: model.fingerprint(collection.settings.encoding, norm),
        subjects: subjects_in_norm,
    };
    collection.model = model.id.clone();
    collection.renorm = None;
    collection.engine_move = None;
    collection.dimensions = norm.dimensions().or(model.dimensions);
    write.db.save_norm(&tag, norm).await?;
    write.collection().norm = tag;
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
