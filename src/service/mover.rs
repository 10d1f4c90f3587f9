//! Carrying a move to another engine on, a batch of faces at a time. The portraits are read without
//! the collection's lock. Any replica that has the new model can take the next batch.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use glam::Vec2;

use super::extract::{Extracted, Extractor};
use super::fault::{Code, Fault, Result};
use super::input::{Descriptor, Input};
use super::moves;
use super::pool::{Lane, run_at_once};
use super::target::Target;
use super::write::Write;
use super::writes::Writes;
use crate::collection::{Collection, EngineMove};
use crate::dfm::imprint::Description;
use crate::model::Model;
use crate::store::{MovedFace, Store, UnmovedFace};
use crate::vision::Wanted;
use crate::vision::decode::EncodedImage;

const FACES_PER_BATCH: usize = 64;

pub struct Mover {
    pub(super) store: Store,
    pub(super) extractor: Extractor,
    pub(super) writes: Arc<Writes>,
}

impl Mover {
    /// Returns whether there was anything to do.
    pub async fn next_batch(&self, collection: &Collection) -> Result<bool> {
        let is_held = |state: &EngineMove| {
            state
                .hold
                .is_some_and(|hold| hold.counter == collection.revision.counter)
        };
        let Some(state) = collection
            .engine_move
            .clone()
            .filter(|state| !is_held(state))
        else {
            return Ok(false);
        };
        let model = self.extractor.models.required(state.engine, &state.model)?;
        let faces = self
            .store
            .unmoved_faces(collection, &state, FACES_PER_BATCH)
            .await?;
        let portraits = faces
            .iter()
            .filter(|face| face.description.is_none())
            .count();
        let moved: Vec<MovedFace> = stream::iter(faces)
            .map(|face| self.moved(&collection.name, &model, face))
            .buffered(self.extractor.pool.size())
            .boxed()
            .try_collect()
            .await?;

        let save = async move |mut write: Write| {
            // Another replica may have been first, or a caller may have changed the move.
            if write.collection().engine_move.as_ref() == Some(&state) {
                let state = EngineMove {
                    faces_done: state.faces_done + portraits,
                    ..state
                };
                write.collection().engine_move = save(&mut write, &model, state, moved).await?;
                write.commit().await?;
            }
            Ok(true)
        };
        self.writes.run(&Target::of(collection)?, save).await
    }

    async fn moved(
        &self,
        collection: &str,
        model: &Arc<Model>,
        face: UnmovedFace,
    ) -> Result<MovedFace> {
        let description = match (face.description, face.portrait) {
            (Some(description), _) => Ok(description),
            (None, Some(portrait)) => self.describe(collection, model, portrait).await,
            (None, None) => Err(Code::NotFound.because("the face has no portrait")),
        };
        Ok(MovedFace {
            id: face.id,
            description: match description {
                Err(fault) if fault.code == Code::Internal => return Err(fault),
                outcome => outcome.map_err(|fault| fault.detail),
            },
            bits: None,
        })
    }

    async fn describe(
        &self,
        collection: &str,
        model: &Arc<Model>,
        portrait: Vec<u8>,
    ) -> Result<Description> {
        let extractor = &self.extractor;
        let size = EncodedImage::open(&portrait)?.size();
        let input = extractor.check(model, Input::image(portrait))?;
        let lane = Lane::bulk(collection);
        let describe = move |faces| central_face(faces, size.as_vec2() / 2.0);
        extractor
            .extract_checked(lane, model.clone(), input, Wanted::faces(1), describe)
            .await
    }
}

/// A neighbour in a portrait's margin must never stand in for its subject.
fn central_face(mut faces: Vec<Extracted>, centre: Vec2) -> Result<Description> {
    let is_central = |extracted: &Extracted| {
        let face = extracted.face.as_ref();
        face.is_some_and(|face| face.alignment.bounds.contains(centre))
    };
    let extracted = faces.pop().filter(is_central).ok_or_else(Fault::no_face)?;
    extracted.check_fit_to_enroll()?;
    match extracted.descriptor {
        Descriptor::Features(description) => Ok(description),
        Descriptor::Template(_) => unreachable!("a photo gives features"),
    }
}

/// Returns the move as it goes on, unless it has ended.
async fn save(
    write: &mut Write,
    model: &Model,
    mut state: EngineMove,
    mut faces: Vec<MovedFace>,
) -> Result<Option<EngineMove>> {
    if let Some(coding) = state.coding() {
        let codec = write.codec(&coding).await?;
        let encode = move || {
            for face in &mut faces {
                let description = face.description.as_ref().ok();
                face.bits = description.map(|face| codec.encoder.encode(&face.features));
            }
            faces
        };
        faces = run_at_once(encode).await?;
    }
    write.db.save_moved_faces(&faces).await?;
    state.hold = None;
    match faces.get(FACES_PER_BATCH - 1) {
        Some(last) => Ok(Some(EngineMove {
            last_face_done: last.id,
            ..state
        })),
        None => moves::end_pass(write, model, state).await,
    }
}
