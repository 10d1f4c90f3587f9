//! This replica's copy of each collection, and how it follows the database.

use std::pin::pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;

use super::codec::Codec;
use super::search::Waiting;
use super::{Code, Fault, Result, Service, locked, promptly};
use crate::gallery::{Gallery, Packer};
use crate::store::{Collection, Index, Snapshot};

pub(super) const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Beyond this many changed subjects, streaming the whole gallery takes less memory than patching it.
const MOST_PATCHED: usize = 200_000;

#[derive(Default)]
pub struct Mirror {
    view: Mutex<Option<Arc<View>>>,
    /// Held by the one task that brings the view up to date.
    applier: tokio::sync::Mutex<()>,
    /// Writers queue here rather than on the row lock, where each would hold a connection.
    pub write_turn: Arc<tokio::sync::Mutex<()>>,
    /// For the present norm, and the one before or after it.
    pub codecs: Mutex<Vec<Arc<Codec>>>,
}

/// A collection and its gallery as of one moment.
pub struct View {
    pub collection: Collection,
    pub gallery: Gallery,
    pub waiting: Waiting,
    /// Every write acknowledged before this is in the view.
    as_of: Instant,
}

impl Service {
    pub(super) fn mirror(&self, collection: &str) -> Arc<Mirror> {
        locked(&self.mirrors)
            .entry(collection.to_owned())
            .or_default()
            .clone()
    }

    /// A view that holds every write that `seen`, just read from the database, counts.
    pub(super) async fn view(&self, seen: &Collection) -> Result<Arc<View>> {
        let (mirror, asked, (id, token)) = (
            self.mirror(&seen.name),
            Instant::now(),
            (seen.id, seen.token),
        );
        let serves = move |view: &Arc<View>| {
            view.collection.id == id && (view.collection.token == token || view.as_of > asked)
        };
        if let Some(view) = locked(&mirror.view).clone().filter(serves) {
            return Ok(view);
        }
        let (this, name) = (self.clone(), seen.name.clone());
        // A task of its own, so that a caller who hangs up does not throw a long load away.
        let catch_up = async move {
            let _applier = mirror.applier.lock().await;
            let old = locked(&mirror.view).clone();
            if let Some(view) = old.clone().filter(serves) {
                return Ok(view);
            }
            let as_of = Instant::now();
            let mut snapshot = this
                .store
                .snapshot(id)
                .await?
                .ok_or_else(|| Fault::no_collection(&name))?;
            let gallery = this.next_gallery(old, &mut snapshot).await?;
            let view = Arc::new(View {
                collection: snapshot.collection,
                gallery,
                waiting: Waiting::default(),
                as_of,
            });
            *locked(&mirror.view) = Some(view.clone());
            Ok(view)
        };
        tokio::spawn(catch_up).await?
    }

    async fn next_gallery(
        &self,
        old: Option<Arc<View>>,
        snapshot: &mut Snapshot,
    ) -> Result<Gallery> {
        let layout = |collection: &Collection| {
            (
                collection.id,
                collection.norm.clone(),
                collection.settings.index,
            )
        };
        if snapshot.collection.settings.index == Index::Postgres {
            return Ok(Gallery::default());
        }
        if let Some(old) = old.filter(|old| layout(&old.collection) == layout(&snapshot.collection))
            && let Some(changed) = snapshot.changed_since(&old.collection).await?
            && changed.len() <= MOST_PATCHED
        {
            let fresh = snapshot.entries_of(&changed).await?;
            let is_light = changed.len() <= 4;
            let patch = move || old.gallery.with(&changed, &fresh);
            return if is_light {
                Ok(patch())
            } else {
                self.pool.run_admitted(patch).await
            };
        }
        metrics::counter!("likeness_gallery_loads_total").increment(1);
        let (mut packer, mut entries) = (Packer::default(), pin!(snapshot.entries()));
        while let Some(entry) = entries.try_next().await? {
            packer.extend([entry]);
        }
        Ok(packer.finish())
    }

    /// Ready once every gallery has been loaded, and for as long as the database answers.
    pub async fn readiness(&self) -> Result<()> {
        if !self.loaded.load(Ordering::Acquire) {
            return Err(Code::Unavailable.because("the galleries are still being loaded"));
        }
        promptly(self.store.ping()).await
    }

    pub(super) async fn keep_warm(&self) {
        loop {
            // A failure has been logged, and the next round tries again.
            if self.follow_database().await.is_ok() {
                self.loaded.store(true, Ordering::Release);
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    async fn follow_database(&self) -> Result<()> {
        let collections = promptly(self.store.collections()).await?;
        locked(&self.mirrors).retain(|name, _| {
            collections
                .binary_search_by(|collection| collection.name.cmp(name))
                .is_ok()
        });
        let (mut faces, mut outcome) = (0, Ok(()));
        for collection in &collections {
            // One collection's trouble must not keep deleted faces in the others' galleries.
            outcome = outcome.and(
                self.view(collection)
                    .await
                    .map(|view| faces += view.gallery.faces()),
            );
        }
        metrics::gauge!("likeness_gallery_faces").set(faces as f64);
        outcome
    }
}
