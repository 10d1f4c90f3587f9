//! The background work: keeping galleries warm, and finishing what collections have left to do.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::codecs::Codecs;
use super::fault::{Code, Result};
use super::galleries::Galleries;
use super::lookup::promptly;
use super::renorm;
use super::write::Write;
use super::writes::Writes;
use crate::collection::{Collection, Index};
use crate::store::Store;

const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub struct Maintenance {
    store: Store,
    codecs: Arc<Codecs>,
    galleries: Arc<Galleries>,
    writes: Arc<Writes>,
    has_loaded_galleries: AtomicBool,
}

impl Maintenance {
    pub(super) fn new(
        store: Store,
        codecs: Arc<Codecs>,
        galleries: Arc<Galleries>,
        writes: Arc<Writes>,
    ) -> Self {
        Self {
            store,
            codecs,
            galleries,
            writes,
            has_loaded_galleries: AtomicBool::new(false),
        }
    }

    /// Works for as long as it is polled. A failure has been logged, and the next round tries
    /// again.
    pub async fn run(&self) {
        tokio::join!(self.keep_galleries_warm(), self.finish_collections_work());
    }

    /// Ready once every gallery has been loaded, and for as long as the database answers.
    pub async fn readiness(&self) -> Result<()> {
        if !self.has_loaded_galleries.load(Ordering::Acquire) {
            return Err(Code::Unavailable.because("the galleries are still being loaded"));
        }
        promptly(self.store.ping()).await
    }

    /// Waits for the writes that are under way.
    pub async fn stop(&self) {
        self.writes.finish().await;
        self.store.close().await;
    }

    async fn keep_galleries_warm(&self) {
        loop {
            if self.follow_database().await.is_ok() {
                self.has_loaded_galleries.store(true, Ordering::Release);
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    async fn follow_database(&self) -> Result<()> {
        let collections = promptly(self.store.collections()).await?;
        let ids: HashSet<i64> = collections.iter().map(|collection| collection.id).collect();
        self.codecs.forget_all_but(&ids);
        self.galleries.forget_all_but(&ids);

        let mut faces = 0;
        let mut outcome = Ok(());
        for collection in &collections {
            // One collection's trouble must not keep deleted faces in the others' galleries.
            match self.galleries.view(collection).await {
                Ok(_) if collection.settings.index == Index::Postgres => {}
                Ok(view) => faces += view.gallery.faces(),
                Err(fault) => outcome = Err(fault),
            }
        }
        metrics::gauge!("likeness_gallery_faces").set(faces as f64);
        let unusable = collections
            .iter()
            .filter_map(Collection::unusable_evidence)
            .count();
        metrics::gauge!("likeness_collections_with_unusable_evidence").set(unusable as f64);
        outcome
    }

    /// Also takes up what a crash, another replica or another version has left.
    async fn finish_collections_work(&self) {
        loop {
            self.work_on(has_work_left).await;
            // Each batch's commit asks for the next.
            let _ = tokio::time::timeout(POLL_INTERVAL, self.writes.renorm_under_way()).await;
        }
    }

    /// After an upgrade, so that no call finds a collection without thresholds.
    pub(super) async fn calibrate_outdated(&self) {
        self.work_on(|collection| collection.calibration.is_none())
            .await;
    }

    async fn work_on(&self, is_wanted: fn(&Collection) -> bool) {
        for collection in self.store.collections().await.unwrap_or_default() {
            if is_wanted(&collection) && self.codecs.models.of(&collection).is_ok() {
                let _ = self.writes.run(&collection.name, next_piece_of_work).await;
            }
        }
    }
}

fn has_work_left(collection: &Collection) -> bool {
    collection.renorm.is_some() || collection.calibration.is_none()
}

/// The commit itself calibrates.
async fn next_piece_of_work(mut write: Write) -> Result<Collection> {
    renorm::next_batch(&mut write).await?;
    write.commit().await
}
