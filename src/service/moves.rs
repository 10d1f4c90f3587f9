//! A move to another engine, as far as it happens under the collection's lock: its start, the end
//! of each pass, and the switch. `mover.rs` does the work between those.

use uuid::Uuid;

use super::fault::{Code, Result};
use super::settings::{SWAP_ADVICE, SettingsChange, validate};
use super::write::Write;
use crate::collection::{Coding, EngineMove, Hold, NormTag, Settings};
use crate::dfm::encoding::Encoding;
use crate::model::{EngineKind, Model};
use crate::store::FeaturesOf;

/// Starts a move, or calls one off, as the engine in `change` asks. Returns the rest of the change.
pub async fn direct(
    write: &mut Write,
    change: SettingsChange,
    may_strand: Option<bool>,
) -> Result<SettingsChange> {
    let collection = write.collection().clone();
    let under_way = collection.engine_move.as_ref().map(|state| state.engine);
    let mut rest = change;
    match change.engine {
        Some(engine) if engine != collection.settings.engine && collection.lifecycle.faces > 0 => {
            if under_way != Some(engine) {
                let encoding = change.encoding.unwrap_or_default();
                start(
                    write,
                    engine,
                    encoding,
                    change.applied_to(collection.settings),
                )
                .await?;
            }
            rest.engine = None;
            rest.encoding = None;
        }
        Some(_) if under_way.is_some() => {
            write.collection().engine_move = None;
            write.db.clear_move().await?;
        }
        _ => {}
    }
    if let Some((state, may_strand)) = write.collection().engine_move.as_mut().zip(may_strand) {
        state.may_strand = may_strand;
    }
    Ok(rest)
}

async fn start(
    write: &mut Write,
    engine: EngineKind,
    encoding: Encoding,
    settings: Settings,
) -> Result<()> {
    let model = write.models().latest(engine)?;
    validate(
        &Settings {
            encoding,
            ..settings
        },
        Some(&model),
    )?;
    if model.engine.is_none() || !write.db.has_portraits().await? {
        return Err(Code::Conflict.because(format!(
            "a collection with faces moves only to an engine that reads photos, and only if its \
             faces were enrolled with `keep_portraits`. {SWAP_ADVICE}"
        )));
    }
    write.db.clear_move().await?;
    let collection = write.collection();
    collection.renorm = None;
    collection.engine_move = Some(EngineMove {
        engine,
        model: model.id.clone(),
        encoding,
        norm: None,
        last_face_done: Uuid::nil(),
        faces_done: 0,
        may_strand: false,
        hold: None,
    });
    Ok(())
}

/// After the last face in order of id. Returns the move as it goes on, unless it has ended.
pub async fn end_pass(
    write: &mut Write,
    model: &Model,
    mut state: EngineMove,
) -> Result<Option<EngineMove>> {
    state.last_face_done = Uuid::nil();
    // An import brings faces with ids of any age.
    if write.db.has_unmoved_faces(&state).await? {
        return Ok(Some(state));
    }
    let stranded_subjects = write.db.count_stranded_subjects().await?;
    match state.coding() {
        None => state.norm = Some(freeze(write, model, state.encoding, stranded_subjects).await?),
        Some(_) if stranded_subjects > 0 && !state.may_strand => {
            state.hold = Some(Hold {
                stranded_subjects,
                counter: write.collection().revision.counter + 1,
            });
        }
        Some(coding) => {
            switch(write, model, coding, stranded_subjects).await?;
            return Ok(None);
        }
    }
    Ok(Some(state))
}

async fn freeze(
    write: &mut Write,
    model: &Model,
    encoding: Encoding,
    stranded: usize,
) -> Result<NormTag> {
    let statistics = write.statistics_of_all(FeaturesOf::NextEngine).await?;
    let collection = write.collection();
    let subjects = collection.lifecycle.freeze() - stranded;
    let norm = model.freeze_blurred(&statistics, subjects);
    let tag = NormTag {
        number: collection.norm.number + 1,
        fingerprint: model.fingerprint(encoding, &norm),
        subjects,
    };
    write.db.save_norm(&tag, &norm).await?;
    Ok(tag)
}

async fn switch(write: &mut Write, model: &Model, coding: Coding, stranded: usize) -> Result<()> {
    let faces = write.db.switch_faces(coding.norm.number).await?;
    let collection = write.collection();
    collection.settings.engine = coding.engine;
    collection.settings.engine_chosen = true;
    collection.settings.encoding = coding.encoding;
    collection.model = coding.model;
    collection.norm = coding.norm;
    collection.dimensions = model.dimensions;
    let lifecycle = &mut collection.lifecycle;
    lifecycle.faces = faces;
    lifecycle.faces_without_features = if collection.settings.keep_features {
        0
    } else {
        faces
    };
    lifecycle.recount_subjects_with_faces(stranded, 0);
    write.count_statistics().await?;
    write.calibrate().await
}
