//! What a call reads of the database before it judges a face.

use std::sync::Arc;

use futures_util::TryFutureExt;

use super::codecs::Codecs;
use super::decision::Court;
use super::fault::{Fault, Result};
use super::galleries::Galleries;
use super::names::Name;
use super::shared_reads::SharedReads;
use crate::collection::Collection;
use crate::dfm::imprint::Imprint;
use crate::store::{FacesByName, Store};

pub struct Courts {
    store: Store,
    codecs: Arc<Codecs>,
    galleries: Arc<Galleries>,
    /// By name.
    collections: SharedReads<String, Option<Collection>>,
    /// By the collection's id, for each caller's subject.
    faces: SharedReads<i64, Arc<FacesByName>, String>,
}

impl Courts {
    pub fn new(store: Store, codecs: Arc<Codecs>, galleries: Arc<Galleries>) -> Self {
        Self {
            store,
            codecs,
            galleries,
            collections: SharedReads::default(),
            faces: SharedReads::default(),
        }
    }

    pub async fn of(&self, collection: &Name) -> Result<Court> {
        let read = |_| self.store.collection(collection).err_into();
        let row = self
            .collections
            .ask(collection.to_string(), (), read)
            .await?;
        let row = row.ok_or_else(|| Fault::no_collection(collection))?;
        let view = self.galleries.view(&row).await?;
        Court::new(self.codecs.of(&view.collection).await?, view).await
    }

    /// With a subject's faces, under the court's norm.
    pub async fn with_faces(
        &self,
        collection: &Name,
        subject: &Name,
    ) -> Result<(Court, Arc<[Imprint]>)> {
        loop {
            let court = self.of(collection).await?;
            let row = &court.view.collection;
            let read = |names| {
                self.store
                    .faces_by_name(row, names)
                    .map_ok(Arc::new)
                    .err_into()
            };
            let by_name = self.faces.ask(row.id, subject.to_string(), read).await?;
            let own = by_name.get(&**subject);
            let own = own.ok_or_else(|| Fault::no_subject(subject))?;
            if own.norm == row.norm.number {
                return Ok((court, own.imprints.clone()));
            }
        }
    }
}
