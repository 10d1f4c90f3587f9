//! This replica's copy of the names in each collection that has been searched, and how it follows
//! the database. No index of PostgreSQL's own finds a part of a name.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use super::directory::{DirectoryPage, NameSearch};
use super::fault::{Fault, Result};
use super::pool::{Lane, Pool};
use crate::collection::{Collection, Index, Revision};
use crate::store::{Snapshot, Store};

/// A page holds the subjects with so many consecutive numbers, and is read again if one changes.
const SUBJECTS_PER_PAGE: i64 = 4096;

#[derive(Default)]
struct Directory {
    revision: Option<Revision>,
    pages: BTreeMap<i64, Arc<DirectoryPage>>,
}

type DirectorySlot = Arc<tokio::sync::Mutex<Directory>>;

pub struct Directories {
    store: Store,
    pool: Arc<Pool>,
    /// By the collection's id.
    slots: Mutex<HashMap<i64, DirectorySlot>>,
}

impl Directories {
    pub fn new(store: Store, pool: Arc<Pool>) -> Self {
        Self {
            store,
            pool,
            slots: Mutex::default(),
        }
    }

    /// The subjects that the search finds, in order of name.
    pub async fn search(&self, row: &Collection, mut search: NameSearch) -> Result<Vec<i64>> {
        let slot = self.slots.lock().entry(row.id).or_default().clone();
        let mut directory = slot.lock().await;
        if row.settings.index == Index::Postgres {
            // Such a collection may be too large for memory.
            let mut snapshot = self.snapshot(row).await?;
            for number in page_numbers(&snapshot.collection) {
                search.read(&read_page(&mut snapshot, number).await?);
            }
            return Ok(search.subjects());
        }
        self.update(&mut directory, row).await?;
        let pages = Vec::from_iter(directory.pages.values().cloned());
        drop(directory);
        let read_all = move || {
            pages.iter().for_each(|page| search.read(page));
            search.subjects()
        };
        self.pool.run(Lane::single(&row.name), read_all).await
    }

    /// So that erased names leave the memory too, whether or not anyone searches again.
    pub async fn follow(&self, row: &Collection) -> Result<()> {
        let slot = self.slots.lock().get(&row.id).cloned();
        let Some(Ok(mut directory)) = slot.as_ref().map(|slot| slot.try_lock()) else {
            return Ok(());
        };
        if row.settings.index == Index::Postgres || directory.revision.is_none() {
            *directory = Directory::default();
            return Ok(());
        }
        self.update(&mut directory, row).await
    }

    pub fn forget_all_but(&self, collections: &HashSet<i64>) {
        self.slots.lock().retain(|id, _| collections.contains(id));
    }

    async fn update(&self, directory: &mut Directory, row: &Collection) -> Result<()> {
        if directory.revision == Some(row.revision) {
            return Ok(());
        }
        let mut snapshot = self.snapshot(row).await?;
        let changed = match directory.revision {
            Some(earlier) => snapshot.gallery().changed_since(earlier).await?,
            None => None,
        };
        let outdated: BTreeSet<i64> = match changed {
            Some(subjects) => subjects.iter().map(|id| id / SUBJECTS_PER_PAGE).collect(),
            None => {
                *directory = Directory::default();
                page_numbers(&snapshot.collection).collect()
            }
        };
        for number in outdated {
            let page = read_page(&mut snapshot, number).await?;
            directory.pages.insert(number, Arc::new(page));
        }
        directory.revision = Some(snapshot.collection.revision);
        Ok(())
    }

    async fn snapshot(&self, row: &Collection) -> Result<Snapshot> {
        let snapshot = self.store.lasting_snapshot(row.id).await?;
        snapshot.ok_or_else(|| Fault::no_collection(&row.name))
    }
}

fn page_numbers(collection: &Collection) -> impl Iterator<Item = i64> + use<> {
    0..=collection.last_subject / SUBJECTS_PER_PAGE
}

async fn read_page(snapshot: &mut Snapshot, number: i64) -> Result<DirectoryPage> {
    let first = number * SUBJECTS_PER_PAGE;
    let names = snapshot.names(first..first + SUBJECTS_PER_PAGE).await?;
    Ok(DirectoryPage::of(names))
}
