//! Subjects that identify would take for each other. Comparing all with all takes many minutes at a
//! million faces, so each page does a bounded share of the work and says how far it has come.

use std::collections::BTreeMap;

use super::{Name, Result, Service};
use crate::gallery::{Entry, Gallery, Probe};
use crate::store::Collection;

/// About a second's worth.
const COMPARISONS_PER_PAGE: usize = 1 << 28;
const MATCHES_PER_FACE: usize = 32;

pub struct DuplicatePage {
    /// The older subject, the newer one and their distance in bits, nearest first.
    pub pairs: Vec<([String; 2], u32)>,
    pub threshold: Option<u32>,
    /// The subject after which the next page starts.
    pub next: Option<i64>,
    /// The share of all comparisons that this page and those before it have made.
    pub progress: f64,
}

impl Service {
    pub async fn duplicates(&self, collection: &Name, after: i64) -> Result<DuplicatePage> {
        let view = self.view(&self.collection(collection).await?).await?;
        let (this, searched, collection) = (self.clone(), view.clone(), &view.collection);
        let search = move || {
            let later = searched.gallery.after(after);
            let (page, next) = next_page(&later, after);
            (this.pairs(&searched.collection, &later, &page), next)
        };
        let (pairs, next) = self.pool.run(search).await?;
        let names = self.store.subject_names(collection.id, &Vec::from_iter(pairs.keys().flatten().copied())).await?;
        let named =
            |([a, b], differing): ([i64; 2], u32)| Some(([names.get(&a)?.clone(), names.get(&b)?.clone()], differing));
        let mut pairs: Vec<_> = pairs.into_iter().filter_map(named).collect();
        pairs.sort_by_key(|&(_, differing)| differing);
        let left = next.map_or(0.0, |next| view.gallery.after(next).faces() as f64 / view.gallery.faces() as f64);
        Ok(DuplicatePage {
            pairs,
            threshold: collection.threshold(collection.contents.faces),
            next,
            progress: 1.0 - left.powi(2),
        })
    }

    fn pairs(&self, collection: &Collection, later: &Gallery, page: &[Entry]) -> BTreeMap<[i64; 2], u32> {
        let probe = |entry: &Entry| Probe { matches_only: true, ..collection.probe(entry.bits, MATCHES_PER_FACE) };
        let mut pairs = BTreeMap::new();
        for (entry, matches) in page.iter().zip(self.scan(collection, later, &Vec::from_iter(page.iter().map(probe)))) {
            for other in matches.iter().filter(|other| other.subject > entry.subject) {
                let least = pairs.entry([entry.subject, other.subject]).or_insert(other.differing);
                *least = other.differing.min(*least);
            }
        }
        pairs
    }
}

/// The faces of the next whole subjects, and the last of those if more follow.
fn next_page(later: &Gallery, after: i64) -> (Vec<Entry>, Option<i64>) {
    let mut entries = later.entries().filter(|entry| entry.subject > after).peekable();
    let mut page: Vec<Entry> = entries.by_ref().take(COMPARISONS_PER_PAGE / later.faces().max(1) + 1).collect();
    let last = page.last().map(|entry| entry.subject);
    page.extend(std::iter::from_fn(|| entries.next_if(|entry| Some(entry.subject) == last)));
    (page, entries.peek().and(last))
}
