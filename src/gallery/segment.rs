//! A run of b-strings, each cut into three parts that lie apart so that a scan can stop after the
//! first.

use std::array::from_fn;

use crate::dfm::bstring::{BString, WORDS};

pub const SEGMENT_CAPACITY: usize = 1024;
/// Faces whose heads are interleaved, one per SIMD lane.
pub const FACES_PER_BLOCK: usize = 8;
pub const HEAD_WORDS: usize = 10;
pub const MIDDLE_WORDS: usize = 8;
pub const TAIL_WORDS: usize = WORDS - HEAD_WORDS - MIDDLE_WORDS;

/// A face in a gallery.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub subject: i64,
    pub bits: BString,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct CacheLine(pub [u64; 8]);

impl CacheLine {
    /// Asks for the line ahead of its use. Stable Rust can do so only on x86.
    #[inline(always)]
    pub fn prefetch(&self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE, and the pointer comes from a reference.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(self).cast());
        }
    }
}

/// A b-string's words, dealt out in turn so that each part samples all of it.
pub struct SplitBString {
    pub head: [u64; HEAD_WORDS],
    pub middle: [u64; MIDDLE_WORDS],
    pub tail: [u64; TAIL_WORDS],
}

/// The word that comes at a place when head, middle and tail are laid end to end.
const fn word_at(place: usize) -> usize {
    place % HEAD_WORDS * (WORDS / HEAD_WORDS) + place / HEAD_WORDS
}

impl SplitBString {
    pub fn of(BString(words): &BString) -> Self {
        let at = |place: usize| words[word_at(place)];
        Self {
            head: from_fn(at),
            middle: from_fn(|word| at(HEAD_WORDS + word)),
            tail: from_fn(|word| at(HEAD_WORDS + MIDDLE_WORDS + word)),
        }
    }

    fn joined(&self) -> BString {
        let mut words = [0; WORDS];
        let end_to_end = self.head.iter().chain(&self.middle).chain(&self.tail);
        for (place, &word) in end_to_end.enumerate() {
            words[word_at(place)] = word;
        }
        BString(words)
    }
}

/// For each word of the head, a line with that word of eight faces.
pub type HeadBlock = [CacheLine; HEAD_WORDS];

fn head_block(entries: &[Entry]) -> HeadBlock {
    let word_of = |lane: usize, word| entries.get(lane).map_or(0, |entry| entry.bits.0[word]);
    from_fn(|place| CacheLine(from_fn(|lane| word_of(lane, word_at(place)))))
}

/// Never empty, and sorted by subject.
pub struct Segment {
    pub subjects: Box<[i64]>,
    pub heads: Box<[HeadBlock]>,
    pub middles: Box<[CacheLine]>,
    pub tails: Box<[[u64; TAIL_WORDS]]>,
}

impl Segment {
    pub fn new(entries: &[Entry]) -> Self {
        let split = || entries.iter().map(|entry| SplitBString::of(&entry.bits));
        Self {
            subjects: entries.iter().map(|entry| entry.subject).collect(),
            heads: entries.chunks(FACES_PER_BLOCK).map(head_block).collect(),
            middles: split().map(|parts| CacheLine(parts.middle)).collect(),
            tails: split().map(|parts| parts.tail).collect(),
        }
    }

    pub fn faces(&self) -> usize {
        self.subjects.len()
    }

    pub fn last_subject(&self) -> i64 {
        self.subjects[self.faces() - 1]
    }

    /// Whether any of the sorted `subjects` lies between this segment's first and its last.
    pub fn spans_any(&self, subjects: &[i64]) -> bool {
        let earlier = subjects.partition_point(|&subject| subject < self.subjects[0]);
        subjects
            .get(earlier)
            .is_some_and(|&subject| subject <= self.last_subject())
    }

    pub fn entry(&self, face: usize) -> Entry {
        let block = &self.heads[face / FACES_PER_BLOCK];
        let parts = SplitBString {
            head: from_fn(|word| block[word].0[face % FACES_PER_BLOCK]),
            middle: self.middles[face].0,
            tail: self.tails[face],
        };
        Entry {
            subject: self.subjects[face],
            bits: parts.joined(),
        }
    }

    /// The first and the last face of each subject whose number is a multiple of `stride`, which is
    /// a power of two.
    pub fn ends_of_every(&self, stride: i64) -> impl Iterator<Item = Entry> {
        let is_end = |face: usize| {
            let own = self.subjects.get(face);
            self.subjects.get(face.wrapping_sub(1)) != own || self.subjects.get(face + 1) != own
        };
        (0..self.faces())
            .filter(move |&face| self.subjects[face] & (stride - 1) == 0 && is_end(face))
            .map(|face| self.entry(face))
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        (0..self.faces()).map(|face| self.entry(face))
    }
}
