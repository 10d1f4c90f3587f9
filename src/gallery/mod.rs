//! A collection's b-strings, packed in memory.
//!
//! A gallery never changes. A change makes a new one that shares all untouched segments with the old,
//! so a search is never kept waiting, and a change costs one segment whatever the gallery's size.

mod kernel;
mod search;
mod seeker;
mod segment;

use std::sync::Arc;

pub use self::kernel::Kernel;
pub use self::search::{Candidate, Probe, Search};
use self::segment::{CAPACITY, Segment};
use crate::dfm::bstring::BString;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    pub subject: i64,
    pub bits: BString,
}

#[derive(Clone, Default)]
pub struct Gallery {
    /// In order of subject. A subject with many faces may span several.
    segments: Vec<Arc<Segment>>,
    faces: usize,
}

impl Gallery {
    pub fn faces(&self) -> usize {
        self.faces
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.segments.iter().flat_map(|segment| segment.entries())
    }

    /// The segments that hold the subjects after `subject`. The first may hold some earlier ones too.
    pub fn after(&self, subject: i64) -> Self {
        let mut later = Self::default();
        let holds_later =
            |segment: &&Arc<Segment>| segment.subjects.last().is_some_and(|&last| last > subject);
        self.segments
            .iter()
            .filter(holds_later)
            .for_each(|segment| later.push(segment.clone()));
        later
    }

    /// The gallery in which the `changed` subjects have just the faces in `fresh`. Both are sorted by subject.
    pub fn with(&self, changed: &[i64], mut fresh: &[Entry]) -> Self {
        let mut packer = Packer::default();
        for (index, segment) in self.segments.iter().enumerate() {
            let (first, last) = (
                segment.subjects[0],
                segment.subjects[segment.subjects.len() - 1],
            );
            let tops_up = index + 1 == self.segments.len() && segment.subjects.len() < CAPACITY;
            let (own, later) =
                fresh.split_at(fresh.partition_point(|entry| tops_up || entry.subject <= last));
            fresh = later;
            let loses = changed
                .get(changed.partition_point(|&subject| subject < first))
                .is_some_and(|&s| s <= last);
            let absorbs = !packer.pending.is_empty()
                && packer.pending.len() + segment.subjects.len() <= CAPACITY;
            if loses || absorbs || !own.is_empty() {
                let mut entries: Vec<Entry> = segment
                    .entries()
                    .filter(|e| changed.binary_search(&e.subject).is_err())
                    .collect();
                entries.extend(own);
                entries.sort_by_key(|entry| entry.subject);
                packer.extend(entries);
            } else {
                packer.seal();
                packer.gallery.push(segment.clone());
            }
        }
        packer.extend(fresh.iter().copied());
        packer.finish()
    }

    fn push(&mut self, segment: Arc<Segment>) {
        self.faces += segment.subjects.len();
        self.segments.push(segment);
    }
}

/// Builds a gallery from entries that arrive in order of subject.
#[derive(Default)]
pub struct Packer {
    gallery: Gallery,
    pending: Vec<Entry>,
}

impl Packer {
    pub fn extend(&mut self, entries: impl IntoIterator<Item = Entry>) {
        for entry in entries {
            self.pending.push(entry);
            if self.pending.len() == CAPACITY {
                self.seal();
            }
        }
    }

    fn seal(&mut self) {
        if !self.pending.is_empty() {
            self.gallery.push(Arc::new(Segment::new(&self.pending)));
            self.pending.clear();
        }
    }

    pub fn finish(mut self) -> Gallery {
        self.seal();
        self.gallery
    }
}

impl FromIterator<Entry> for Gallery {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut packer = Packer::default();
        packer.extend(entries);
        packer.finish()
    }
}

#[cfg(test)]
mod tests;
