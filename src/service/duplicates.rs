//! Subjects that identify would take for each other. Comparing all with all takes many minutes at a
//! million faces, so each page does a bounded share of the work and says how far it has come.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::codecs::Codecs;
use super::decision::{Court, FoundFace, found_faces};
use super::fault::Result;
use super::galleries::{Galleries, View};
use super::lookup::find_collection;
use super::names::Name;
use super::search::Searcher;
use crate::collection::{Collection, Index};
use crate::dfm::decision::Decision;
use crate::gallery::{Entry, Gallery, Probe};
use crate::store::{Store, SubjectPair};

/// Each is about a second's worth.
const COMPARISONS_PER_PAGE: usize = 1 << 28;
const COMPARISONS_PER_PAGE_IN_POSTGRES: i64 = 1 << 23;
const MATCHES_PER_FACE: usize = 32;

pub struct Duplicate {
    pub older: String,
    pub newer: String,
    pub decision: Decision,
}

pub struct DuplicatePage {
    /// Nearest first.
    pub duplicates: Vec<Duplicate>,
    /// Of a typical pair.
    pub threshold: Option<u32>,
    /// The subject after which the next page starts.
    pub next: Option<i64>,
    /// The share of all comparisons that this page and those before it have made.
    pub progress: f64,
}

/// The pairs of a page that are near enough to be judged.
#[derive(Default)]
struct PairPage {
    pairs: Vec<SubjectPair>,
    next: Option<i64>,
    /// The share of the faces that come after `next`.
    share_left: f64,
}

pub struct Duplicates {
    pub(super) store: Store,
    pub(super) codecs: Arc<Codecs>,
    pub(super) galleries: Arc<Galleries>,
    pub(super) searcher: Searcher,
}

impl Duplicates {
    /// The pairs whose older subject is among the next ones after `after`.
    pub async fn page(&self, collection: &Name, after: i64) -> Result<DuplicatePage> {
        let row = find_collection(&self.store, collection).await?;
        let view = self.galleries.view(&row).await?;
        let collection = &view.collection;
        let court = Court::new(self.codecs.of(collection).await?, view.clone()).await?;
        let loosest = collection.loosest_threshold(collection.settings.false_accept_rate);
        let page = match (loosest, collection.settings.index) {
            (None, _) => PairPage::default(),
            (Some(_), Index::Memory) => self.page_in_memory(view.clone(), after).await?,
            (Some(threshold), Index::Postgres) => {
                self.page_in_postgres(collection, after, threshold).await?
            }
        };
        Ok(DuplicatePage {
            duplicates: self.matching(court, page.pairs).await?,
            threshold: collection.typical_threshold(collection.lifecycle.faces),
            next: page.next,
            // The faces that are left are compared only with each other.
            progress: 1.0 - page.share_left.powi(2),
        })
    }

    async fn matching(&self, court: Court, pairs: Vec<SubjectPair>) -> Result<Vec<Duplicate>> {
        let faces: HashSet<Entry> = pairs
            .iter()
            .flat_map(|pair| [pair.older, pair.newer])
            .collect();
        let faces = Vec::from_iter(faces);
        let owners = self.store.owners(court.view.collection.id, &faces).await?;
        let found = found_faces(&faces, owners);
        self.searcher
            .pool
            .run_admitted(move || judge(&court, &pairs, &found))
            .await
    }

    async fn page_in_postgres(
        &self,
        collection: &Collection,
        after: i64,
        threshold: u32,
    ) -> Result<PairPage> {
        let faces = collection.lifecycle.faces.max(1) as i64;
        let faces_per_page = COMPARISONS_PER_PAGE_IN_POSTGRES / faces;
        let subjects_per_page = faces_per_page * collection.last_subject / faces + 1;
        let first = after.max(0).saturating_add(1);
        let last = after.max(0).saturating_add(subjects_per_page);
        let subjects_left = (collection.last_subject - last).max(0);
        Ok(PairPage {
            pairs: self
                .store
                .pairs_within(collection, first..=last, threshold)
                .await?,
            next: (subjects_left > 0).then_some(last),
            share_left: subjects_left as f64 / collection.last_subject.max(1) as f64,
        })
    }

    async fn page_in_memory(&self, view: Arc<View>, after: i64) -> Result<PairPage> {
        let searcher = self.searcher.clone();
        let search = move || {
            let later = view.gallery.after(after);
            let (entries, next) = entries_of_page(&later, after);
            let faces_left = next.map_or(0, |next| later.after(next).faces());
            PairPage {
                pairs: near_pairs(&searcher, &view.collection, &later, &entries),
                next,
                share_left: faces_left as f64 / view.gallery.faces().max(1) as f64,
            }
        };
        self.searcher.pool.run(search).await
    }
}

/// The `pairs` that match, nearest first. They come in order of their subjects.
fn judge(court: &Court, pairs: &[SubjectPair], found: &[FoundFace]) -> Vec<Duplicate> {
    let collection = &court.view.collection;
    let stakes = collection.search_stakes(collection.settings.false_accept_rate);
    let decider = court.decider();
    let profiles = found
        .iter()
        .map(|face| (face.entry, (&face.owner, decider.profile(face.imprint()))));
    let profiles: HashMap<_, _> = profiles.collect();
    let if_matching = |pair: &SubjectPair| {
        let (older, older_profile) = profiles.get(&pair.older)?;
        let (newer, newer_profile) = profiles.get(&pair.newer)?;
        let decision = decider.decide(older_profile, newer_profile, stakes);
        decision.is_match().then(|| Duplicate {
            older: older.subject.clone(),
            newer: newer.subject.clone(),
            decision,
        })
    };
    let mut duplicates: Vec<Duplicate> = pairs.iter().filter_map(if_matching).collect();
    duplicates.sort_by_key(|duplicate| duplicate.decision.differing);
    duplicates
}

/// The faces of the next whole subjects, and the last of those if more follow.
fn entries_of_page(later: &Gallery, after: i64) -> (Vec<Entry>, Option<i64>) {
    let faces_per_page = COMPARISONS_PER_PAGE / later.faces().max(1) + 1;
    let mut entries = later
        .entries()
        .filter(|entry| entry.subject > after)
        .peekable();
    let mut page: Vec<Entry> = entries.by_ref().take(faces_per_page).collect();
    let last_subject = page.last().map(|entry| entry.subject);
    while let Some(entry) = entries.next_if(|entry| Some(entry.subject) == last_subject) {
        page.push(entry);
    }
    (page, entries.peek().and(last_subject))
}

/// The pairs of one of the `entries` and a newer subject in `later`.
fn near_pairs(
    searcher: &Searcher,
    collection: &Collection,
    later: &Gallery,
    entries: &[Entry],
) -> Vec<SubjectPair> {
    let probe = |entry: &Entry| Probe {
        matches_only: true,
        ..collection.probe(
            entry.bits,
            MATCHES_PER_FACE,
            collection.settings.false_accept_rate,
        )
    };
    let probes: Vec<Probe> = entries.iter().map(probe).collect();
    let mut nearest = BTreeMap::new();
    for (&older, found) in entries
        .iter()
        .zip(searcher.scan(collection, later, &probes))
    {
        for newer in found.iter().filter(|other| other.subject > older.subject) {
            let pair = (
                newer.differing,
                SubjectPair {
                    older,
                    newer: newer.entry(),
                },
            );
            let known = nearest
                .entry((older.subject, newer.subject))
                .or_insert(pair);
            if newer.differing < known.0 {
                *known = pair;
            }
        }
    }
    nearest.into_values().map(|(_, pair)| pair).collect()
}
