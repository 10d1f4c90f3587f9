//! This replica's copy of each collection's b-strings, and how it follows the database.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use futures_util::TryStreamExt;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::fault::{Fault, Result};
use super::pool::run_at_once;
use crate::collection::{Collection, Index};
use crate::dfm::panel::Panel;
use crate::gallery::{Gallery, Neighbour, Packer, Probe};
use crate::store::{GalleryReader, Store, Writer};

/// Beyond this many changed subjects, streaming the whole gallery takes less memory than patching.
const MOST_SUBJECTS_PATCHED: usize = 200_000;
/// Patching this many takes less time than handing them to a worker.
const MOST_SUBJECTS_PATCHED_INLINE: usize = 4;

/// A collection and its gallery as of one moment.
pub struct View {
    pub collection: Collection,
    /// Where PostgreSQL searches, it holds only the panel's subjects.
    pub gallery: Gallery,
    panel: OnceLock<Panel>,
    /// The searches that will share the next pass over the gallery.
    pub waiting: Mutex<Vec<WaitingSearch>>,
    /// Every write that was acknowledged before this is in the view.
    as_of: Instant,
}

impl View {
    pub fn panel(&self) -> &Panel {
        self.panel.get_or_init(|| {
            let entries = self.gallery.ends_of_every(self.collection.panel_stride());
            Panel::of(&Vec::from_iter(
                entries.map(|entry| (entry.subject, entry.bits)),
            ))
        })
    }
}

/// The subjects whose number is a multiple of this are kept in memory.
fn stride_in_memory(collection: &Collection) -> i64 {
    match collection.settings.index {
        Index::Memory => 1,
        Index::Postgres => collection.panel_stride(),
    }
}

pub struct WaitingSearch {
    pub probes: Vec<Probe>,
    pub reply: oneshot::Sender<Vec<Vec<Neighbour>>>,
}

/// Where a collection's latest view is kept.
#[derive(Default)]
struct ViewSlot {
    view: Mutex<Option<Arc<View>>>,
    /// Held by the one task that brings the view up to date.
    refreshing: tokio::sync::Mutex<()>,
}

impl ViewSlot {
    /// The view, if it holds every write that a row which was read before `asked` counts.
    fn if_current(&self, row: &Collection, asked: Instant) -> Option<Arc<View>> {
        let view = self.view.lock().clone()?;
        (view.collection.revision == row.revision || view.as_of > asked).then_some(view)
    }

    /// `reader` sees every write that was acknowledged before `as_of`.
    async fn update(&self, mut reader: GalleryReader<'_>, as_of: Instant) -> Result<Arc<View>> {
        let old = self.view.lock().clone();
        let view = Arc::new(View {
            gallery: gallery_of(&mut reader, old).await?,
            collection: reader.collection.clone(),
            panel: OnceLock::new(),
            waiting: Mutex::default(),
            as_of,
        });
        *self.view.lock() = Some(view.clone());
        Ok(view)
    }
}

pub struct Galleries {
    store: Store,
    /// By the collection's id.
    slots: Mutex<HashMap<i64, Arc<ViewSlot>>>,
}

impl Galleries {
    pub fn new(store: Store) -> Self {
        Self {
            store,
            slots: Mutex::default(),
        }
    }

    /// A view that holds every write that `row`, just read from the database, counts.
    pub async fn view(self: &Arc<Self>, row: &Collection) -> Result<Arc<View>> {
        let asked = Instant::now();
        let slot = self.slot(row.id);
        if let Some(view) = slot.if_current(row, asked) {
            return Ok(view);
        }
        let galleries = self.clone();
        let row = row.clone();
        // A task of its own, so that a caller who hangs up does not throw a long load away.
        tokio::spawn(async move { galleries.refresh(&slot, &row, asked).await }).await?
    }

    async fn refresh(
        &self,
        slot: &ViewSlot,
        row: &Collection,
        asked: Instant,
    ) -> Result<Arc<View>> {
        let _refreshing = slot.refreshing.lock().await;
        if let Some(view) = slot.if_current(row, asked) {
            return Ok(view);
        }
        let as_of = Instant::now();
        let snapshot = self.store.snapshot(row.id).await?;
        let mut snapshot = snapshot.ok_or_else(|| Fault::no_collection(&row.name))?;
        slot.update(snapshot.gallery(), as_of).await
    }

    /// The same for a write, which reads through its own connection and waits for no one.
    pub async fn view_under_lock(&self, writer: &mut Writer) -> Result<Arc<View>> {
        let asked = Instant::now();
        let slot = self.slot(writer.collection.id);
        match slot.if_current(&writer.collection, asked) {
            Some(view) => Ok(view),
            None => slot.update(writer.gallery(), asked).await,
        }
    }

    fn slot(&self, collection: i64) -> Arc<ViewSlot> {
        self.slots.lock().entry(collection).or_default().clone()
    }

    pub fn forget_all_but(&self, collections: &HashSet<i64>) {
        self.slots.lock().retain(|id, _| collections.contains(id));
    }
}

async fn gallery_of(reader: &mut GalleryReader<'_>, old: Option<Arc<View>>) -> Result<Gallery> {
    let stride = stride_in_memory(reader.collection);
    if let Some(old) = old
        && stride_in_memory(&old.collection) == stride
        && old.collection.norm == reader.collection.norm
        && let Some(mut changed) = reader.changed_since(old.collection.revision).await?
        && changed.len() <= MOST_SUBJECTS_PATCHED
    {
        changed.retain(|subject| subject % stride == 0);
        let fresh = reader.entries_of(&changed).await?;
        let is_quick = changed.len() <= MOST_SUBJECTS_PATCHED_INLINE;
        let patch = move || old.gallery.with(&changed, &fresh);
        return if is_quick {
            Ok(patch())
        } else {
            run_at_once(patch).await
        };
    }
    load(reader, stride).await
}

async fn load(reader: &mut GalleryReader<'_>, stride: i64) -> Result<Gallery> {
    metrics::counter!("likeness_gallery_loads_total").increment(1);
    let mut packer = Packer::default();
    let mut entries = pin!(reader.entries(stride));
    while let Some(entry) = entries.try_next().await? {
        packer.extend([entry]);
    }
    Ok(packer.finish())
}
