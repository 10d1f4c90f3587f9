//! Subjects that identify would take for each other. Comparing all with all takes many minutes at a
//! million faces, so each page does a bounded share of the work and says how far it has come.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::replica::View;
use super::{Name, Result, Service};
use crate::gallery::{Entry, Gallery, Probe};
use crate::store::{Collection, Contents, Index};

/// About a second's worth.
const COMPARISONS_PER_PAGE: usize = 1 << 28;
const COMPARISONS_PER_PAGE_IN_POSTGRES: i64 = 1 << 23;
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

/// The pairs, the subject after which the next page starts, and the share of the faces after it.
type Page = (BTreeMap<[i64; 2], u32>, Option<i64>, f64);

impl Service {
    pub async fn duplicates(&self, collection: &Name, after: i64) -> Result<DuplicatePage> {
        let view = self.view(&self.collection(collection).await?).await?;
        let (collection, threshold) = (
            &view.collection,
            view.collection.threshold(view.collection.contents.faces),
        );
        let (pairs, next, left) = match (threshold, collection.settings.index) {
            (None, _) => Page::default(),
            (_, Index::Memory) => self.page_in_memory(view.clone(), after).await?,
            (Some(threshold), Index::Postgres) => {
                self.page_in_postgres(collection, after, threshold).await?
            }
        };
        let names = self
            .store
            .subject_names(
                collection.id,
                &Vec::from_iter(pairs.keys().flatten().copied()),
            )
            .await?;
        let named = |([a, b], differing): ([i64; 2], u32)| {
            Some(([names.get(&a)?.clone(), names.get(&b)?.clone()], differing))
        };
        let mut pairs: Vec<_> = pairs.into_iter().filter_map(named).collect();
        pairs.sort_by_key(|&(_, differing)| differing);
        Ok(DuplicatePage {
            pairs,
            threshold,
            next,
            progress: 1.0 - left.powi(2),
        })
    }

    async fn page_in_postgres(
        &self,
        collection: &Collection,
        after: i64,
        threshold: u32,
    ) -> Result<Page> {
        let Contents {
            faces,
            last_subject,
            ..
        } = collection.contents;
        let until = after.max(0).saturating_add(
            COMPARISONS_PER_PAGE_IN_POSTGRES / faces.max(1) * last_subject / faces.max(1) + 1,
        );
        let pairs = self
            .store
            .pairs_within(collection, [after, until], threshold)
            .await?;
        let left = (last_subject - until).max(0) as f64 / last_subject.max(1) as f64;
        Ok((
            pairs
                .into_iter()
                .map(|(a, b, differing)| ([a, b], differing.cast_unsigned()))
                .collect(),
            (left > 0.0).then_some(until),
            left,
        ))
    }

    async fn page_in_memory(&self, view: Arc<View>, after: i64) -> Result<Page> {
        let this = self.clone();
        let search = move || {
            let later = view.gallery.after(after);
            let (page, next) = next_page(&later, after);
            let left = next.map_or(0.0, |next| {
                later.after(next).faces() as f64 / view.gallery.faces() as f64
            });
            (this.pairs(&view.collection, &later, &page), next, left)
        };
        self.pool.run(search).await
    }

    fn pairs(
        &self,
        collection: &Collection,
        later: &Gallery,
        page: &[Entry],
    ) -> BTreeMap<[i64; 2], u32> {
        let probe = |entry: &Entry| Probe {
            matches_only: true,
            ..collection.probe(entry.bits, MATCHES_PER_FACE)
        };
        let mut pairs = BTreeMap::new();
        for (entry, matches) in
            page.iter()
                .zip(self.scan(collection, later, &Vec::from_iter(page.iter().map(probe))))
        {
            for other in matches.iter().filter(|other| other.subject > entry.subject) {
                let least = pairs
                    .entry([entry.subject, other.subject])
                    .or_insert(other.differing);
                *least = other.differing.min(*least);
            }
        }
        pairs
    }
}

/// The faces of the next whole subjects, and the last of those if more follow.
fn next_page(later: &Gallery, after: i64) -> (Vec<Entry>, Option<i64>) {
    let mut entries = later
        .entries()
        .filter(|entry| entry.subject > after)
        .peekable();
    let mut page: Vec<Entry> = entries
        .by_ref()
        .take(COMPARISONS_PER_PAGE / later.faces().max(1) + 1)
        .collect();
    let last = page.last().map(|entry| entry.subject);
    page.extend(std::iter::from_fn(|| {
        entries.next_if(|entry| Some(entry.subject) == last)
    }));
    (page, entries.peek().and(last))
}
