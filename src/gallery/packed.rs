//! A gallery never changes. A change makes a new one that shares all untouched segments with the
//! old, so a search is never kept waiting, and a change costs one segment at any size.

use std::sync::Arc;

use super::segment::{Entry, SEGMENT_CAPACITY, Segment};

#[derive(Clone, Default)]
pub struct Gallery {
    /// In order of subject. A subject with many faces may span several.
    pub(super) segments: Vec<Arc<Segment>>,
    faces: usize,
}

impl Gallery {
    pub fn faces(&self) -> usize {
        self.faces
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.segments.iter().flat_map(|segment| segment.entries())
    }

    /// At least the oldest and the newest face of each subject whose number is a multiple of
    /// `stride`, which is a power of two.
    pub fn ends_of_every(&self, stride: i64) -> impl Iterator<Item = Entry> {
        self.segments
            .iter()
            .flat_map(move |segment| segment.ends_of_every(stride))
    }

    /// The segments that hold the subjects after `subject`. The first may hold earlier ones too.
    pub fn after(&self, subject: i64) -> Self {
        let mut later = Self::default();
        for segment in &self.segments {
            if segment.last_subject() > subject {
                later.push(segment.clone());
            }
        }
        later
    }

    /// The gallery in which the `changed` subjects have just the faces in `fresh`. Both are sorted
    /// by subject.
    pub fn with(&self, changed: &[i64], mut fresh: &[Entry]) -> Self {
        let mut packer = Packer::default();
        for (index, segment) in self.segments.iter().enumerate() {
            // New subjects fill the last segment before they start another.
            let is_last = index + 1 == self.segments.len();
            let belonging = if is_last && segment.faces() < SEGMENT_CAPACITY {
                fresh.len()
            } else {
                fresh.partition_point(|entry| entry.subject <= segment.last_subject())
            };
            let (additions, later) = fresh.split_at(belonging);
            fresh = later;

            let is_untouched = additions.is_empty() && !segment.spans_any(changed);
            if is_untouched && !packer.could_merge(segment) {
                packer.share(segment);
            } else {
                packer.extend(patched(segment, changed, additions));
            }
        }
        packer.extend(fresh.iter().copied());
        packer.finish()
    }

    fn push(&mut self, segment: Arc<Segment>) {
        self.faces += segment.faces();
        self.segments.push(segment);
    }
}

/// The segment's entries without those of the `changed` subjects, and with the `additions`.
fn patched(segment: &Segment, changed: &[i64], additions: &[Entry]) -> Vec<Entry> {
    let is_kept = |entry: &Entry| changed.binary_search(&entry.subject).is_err();
    let mut entries: Vec<Entry> = segment.entries().filter(is_kept).collect();
    entries.extend(additions);
    entries.sort_by_key(|entry| entry.subject);
    entries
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
            if self.pending.len() == SEGMENT_CAPACITY {
                self.seal();
            }
        }
    }

    /// Whether the pending entries and the segment's fit in one. Merging them keeps deletions from
    /// leaving many small segments.
    fn could_merge(&self, segment: &Segment) -> bool {
        !self.pending.is_empty() && self.pending.len() + segment.faces() <= SEGMENT_CAPACITY
    }

    /// Takes a segment as it is.
    fn share(&mut self, segment: &Arc<Segment>) {
        self.seal();
        self.gallery.push(segment.clone());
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
