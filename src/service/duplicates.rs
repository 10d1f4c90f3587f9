//! Subjects that identify would take for each other. Comparing all with all takes many minutes at a
//! million faces, so each page does a bounded share of the work and says how far it has come.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::codecs::Codecs;
use super::decision::{Court, FoundFace, found_faces};
use super::fault::Result;
use super::galleries::{Galleries, View};
use super::lookup::find_collection;
use super::names::Name;
use super::pool::Lane;
use super::search::Searcher;
use crate::collection::{Collection, Index};
use crate::dfm::decision::{Decision, Profile};
use crate::gallery::{Entry, Gallery, Probe};
use crate::store::{Store, SubjectPair};

/// Each is about a second's worth.
const COMPARISONS_PER_PAGE: usize = 1 << 28;
const COMPARISONS_PER_PAGE_IN_POSTGRES: i64 = 1 << 23;
const MATCHES_PER_FACE: usize = 32;
/// Each is a few hundredths of a second's worth.
const COMPARISONS_PER_PIECE: usize = 1 << 22;
const JUDGED_PER_PIECE: usize = 256;
/// Fewer would not repay a pass over a large gallery.
const LEAST_FACES_PER_PIECE: usize = 16;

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

struct ProfiledFace {
    subject: String,
    profile: Profile,
}

type Profiles = HashMap<Entry, ProfiledFace>;

pub struct Duplicates {
    pub(super) store: Store,
    pub(super) codecs: Arc<Codecs>,
    pub(super) galleries: Arc<Galleries>,
    pub(super) searcher: Searcher,
}

impl Duplicates {
    /// The pairs whose older subject is among the next ones after `after`.
    pub async fn page(&self, collection: &Name, after: i64) -> Result<DuplicatePage> {
        let _place = self.searcher.pool.admit(&Lane::bulk(collection))?;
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

    /// The `pairs` that match, nearest first. They come in order of their subjects.
    async fn matching(&self, court: Court, pairs: Vec<SubjectPair>) -> Result<Vec<Duplicate>> {
        let court = Arc::new(court);
        let faces = self.profiled_faces(&court, &pairs).await?;
        let name = court.view.collection.name.clone();
        let judge = move |pairs: &[SubjectPair]| {
            let matching = pairs
                .iter()
                .filter_map(|pair| if_matching(&court, &faces, pair));
            matching.collect()
        };
        let pool = &self.searcher.pool;
        let mut duplicates = pool
            .in_pieces(&name, &pairs, JUDGED_PER_PIECE, judge)
            .await?;
        duplicates.sort_by_key(|duplicate| duplicate.decision.differing);
        Ok(duplicates)
    }

    async fn profiled_faces(&self, court: &Arc<Court>, pairs: &[SubjectPair]) -> Result<Profiles> {
        let collection = &court.view.collection;
        let faces: HashSet<Entry> = pairs
            .iter()
            .flat_map(|pair| [pair.older, pair.newer])
            .collect();
        let faces = Vec::from_iter(faces);
        let found = found_faces(&faces, self.store.owners(collection, &faces).await?);
        let court = court.clone();
        let profile = move |face: &FoundFace| {
            let profiled = ProfiledFace {
                subject: face.owner.subject.clone(),
                profile: court.decider().profile(face.imprint()),
            };
            (face.entry, profiled)
        };
        let profile_all = move |faces: &[FoundFace]| faces.iter().map(&profile).collect();
        let pool = &self.searcher.pool;
        let profiles = pool.in_pieces(&collection.name, &found, JUDGED_PER_PIECE, profile_all);
        Ok(profiles.await?.into_iter().collect())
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
        let later = view.gallery.after(after);
        let (entries, next) = entries_of_page(&later, after);
        let faces_left = next.map_or(0, |next| later.after(next).faces());
        let share_left = faces_left as f64 / view.gallery.faces().max(1) as f64;

        let name = view.collection.name.clone();
        let faces_per_piece = COMPARISONS_PER_PIECE / later.faces().max(1);
        let faces_per_piece = faces_per_piece.max(LEAST_FACES_PER_PIECE);
        let searcher = self.searcher.clone();
        let search = move |entries: &[Entry]| near_pairs(&searcher, &view, entries);
        let pool = &self.searcher.pool;
        let pairs = pool
            .in_pieces(&name, &entries, faces_per_piece, search)
            .await?;
        Ok(PairPage {
            pairs: nearest_of_each_two_subjects(pairs),
            next,
            share_left,
        })
    }
}

fn if_matching(court: &Court, faces: &Profiles, pair: &SubjectPair) -> Option<Duplicate> {
    let collection = &court.view.collection;
    let stakes = collection.search_stakes(collection.settings.false_accept_rate);
    let older = faces.get(&pair.older)?;
    let newer = faces.get(&pair.newer)?;
    let decision = court
        .decider()
        .decide(&older.profile, &newer.profile, stakes);
    decision.is_match().then(|| Duplicate {
        older: older.subject.clone(),
        newer: newer.subject.clone(),
        decision,
    })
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

/// The pairs of one of the `entries`, which are in order of subject, and a newer subject's face.
fn near_pairs(searcher: &Searcher, view: &View, entries: &[Entry]) -> Vec<SubjectPair> {
    let collection = &view.collection;
    let probe = |entry: &Entry| Probe {
        matches_only: true,
        ..collection.probe(
            entry.bits,
            MATCHES_PER_FACE,
            collection.settings.false_accept_rate,
        )
    };
    let probes: Vec<Probe> = entries.iter().map(probe).collect();
    let later = view.gallery.after(entries[0].subject);
    let mut pairs = Vec::new();
    for (&older, found) in entries
        .iter()
        .zip(searcher.scan(collection, &later, &probes))
    {
        for newer in found.iter().filter(|other| other.subject > older.subject) {
            let newer = newer.entry();
            pairs.push(SubjectPair { older, newer });
        }
    }
    nearest_of_each_two_subjects(pairs)
}

/// In order of their subjects.
fn nearest_of_each_two_subjects(mut pairs: Vec<SubjectPair>) -> Vec<SubjectPair> {
    let subjects = |pair: &SubjectPair| (pair.older.subject, pair.newer.subject);
    let differing = |pair: &SubjectPair| pair.older.bits.differing(&pair.newer.bits);
    pairs.sort_by_cached_key(|pair| (subjects(pair), differing(pair)));
    pairs.dedup_by_key(|pair| subjects(pair));
    pairs
}
