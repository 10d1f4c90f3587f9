//! The background work: keeping galleries warm, and finishing what collections have left to do.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::codecs::Codecs;
use super::directories::Directories;
use super::fault::{Code, Fault, Result};
use super::galleries::Galleries;
use super::mover::Mover;
use super::renorm;
use super::settings::LACKS_PGVECTOR;
use super::target::Target;
use super::write::Write;
use super::writes::Writes;
use crate::collection::{Collection, Index};
use crate::store::Store;

const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub struct Maintenance {
    store: Store,
    codecs: Arc<Codecs>,
    galleries: Arc<Galleries>,
    directories: Arc<Directories>,
    writes: Arc<Writes>,
    mover: Mover,
    /// As of the last look at all collections: how many this version cannot read, or what the
    /// replica lacks.
    readiness: Mutex<Result<usize>>,
}

impl Maintenance {
    pub(super) fn new(
        store: Store,
        codecs: Arc<Codecs>,
        galleries: Arc<Galleries>,
        directories: Arc<Directories>,
        writes: Arc<Writes>,
        mover: Mover,
    ) -> Self {
        Self {
            store,
            codecs,
            galleries,
            directories,
            writes,
            mover,
            readiness: Mutex::new(Err(
                Code::Unavailable.because("the galleries are still being loaded")
            )),
        }
    }

    /// Works for as long as it is polled. A failure has been logged, and the next round tries
    /// again.
    pub async fn run(&self) {
        tokio::join!(
            self.keep_galleries_warm(),
            self.finish_collections_work(),
            self.carry_moves_on()
        );
    }

    /// Ready once every gallery has been loaded, for as long as the database answers and the
    /// replica has what the collections need. Returns how many only a later version can read.
    pub async fn readiness(&self) -> Result<usize> {
        let unreadable = self.readiness.lock().clone()?;
        self.store.ping().await?;
        Ok(unreadable)
    }

    /// Waits for the writes that are under way.
    pub async fn stop(&self) {
        self.writes.finish().await;
        self.store.close().await;
    }

    async fn keep_galleries_warm(&self) {
        loop {
            let _ = self.follow_database().await;
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    async fn follow_database(&self) -> Result<()> {
        let rows = self.store.collections().await?;
        let collections = rows.readable;
        let ids: HashSet<i64> = collections.iter().map(|collection| collection.id).collect();
        self.codecs.forget_all_but(&ids);
        self.galleries.forget_all_but(&ids);
        self.directories.forget_all_but(&ids);

        let mut faces = 0;
        let mut outcome = Ok(());
        for collection in &collections {
            // One collection's trouble must not keep deleted faces in the others' galleries.
            match self.galleries.view(collection).await {
                Ok(_) if collection.settings.index == Index::Postgres => {}
                Ok(view) => faces += view.gallery.faces(),
                Err(fault) if fault.code == Code::Unavailable => outcome = Err(fault),
                Err(_) => {}
            }
            let _ = self.directories.follow(collection).await;
        }
        metrics::gauge!("likeness_gallery_faces").set(faces as f64);
        let unusable = collections
            .iter()
            .filter_map(Collection::unusable_evidence)
            .count();
        metrics::gauge!("likeness_collections_with_unusable_evidence").set(unusable as f64);
        outcome?;

        let lack = self.lack(&collections).await?;
        self.set_readiness(lack.map_or(Ok(rows.unreadable), Err));
        Ok(())
    }

    /// What keeps this replica from serving one of the collections.
    async fn lack(&self, collections: &[Collection]) -> Result<Option<Fault>> {
        let needs_pgvector = collections
            .iter()
            .any(|collection| collection.settings.index == Index::Postgres);
        if needs_pgvector && !self.store.can_search().await? {
            return Ok(Some(Code::Unavailable.because(LACKS_PGVECTOR)));
        }
        let models = &self.codecs.models;
        Ok(collections
            .iter()
            .find_map(|collection| models.of(collection).err()))
    }

    fn set_readiness(&self, new: Result<usize>) {
        let mut readiness = self.readiness.lock();
        if let Err(lack) = &new
            && !matches!(&*readiness, Err(known) if known.detail == lack.detail)
        {
            tracing::error!("not ready: {lack}");
        }
        *readiness = new;
    }

    /// Also takes up what a crash, another replica or another version has left.
    async fn finish_collections_work(&self) {
        loop {
            self.work_on(has_work_left).await;
            // Each batch's commit asks for the next.
            let _ = tokio::time::timeout(POLL_INTERVAL, self.writes.renorm_under_way()).await;
        }
    }

    async fn carry_moves_on(&self) {
        loop {
            let rows = self.store.collections().await;
            let mut has_worked = false;
            for collection in rows.iter().flat_map(|rows| &rows.readable) {
                has_worked |= self.mover.next_batch(collection).await.unwrap_or(false);
            }
            if !has_worked {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        }
    }

    /// After an upgrade, so that no call finds a collection without thresholds.
    pub(super) async fn calibrate_outdated(&self) {
        self.work_on(|collection| collection.calibration.is_none())
            .await;
    }

    async fn work_on(&self, is_wanted: fn(&Collection) -> bool) {
        let Ok(rows) = self.store.collections().await else {
            return;
        };
        for collection in rows.readable {
            if is_wanted(&collection)
                && self.codecs.models.of(&collection).is_ok()
                && let Ok(target) = Target::of(&collection)
            {
                let _ = self.writes.run(&target, next_piece_of_work).await;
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
