//! A run of b-strings, each cut into four parts that lie apart so that a scan can stop after the
//! first.

use std::array::from_fn;

use bytemuck::{Pod, Zeroable, cast, cast_ref};

use crate::dfm::bstring::{BString, WORDS};

pub const SEGMENT_CAPACITY: usize = 1024;
/// Faces whose heads are interleaved, one per SIMD lane.
pub const FACES_PER_BLOCK: usize = 16;
/// The neck is as long as the head.
pub const HEAD_WORDS: usize = 5;
pub const MIDDLE_WORDS: usize = 8;
pub const TAIL_WORDS: usize = WORDS - 2 * HEAD_WORDS - MIDDLE_WORDS;
/// Each lane holds half a word.
pub const HEAD_LINES: usize = 2 * HEAD_WORDS;

/// A face in a gallery.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub subject: i64,
    pub bits: BString,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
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
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SplitBString {
    pub head: Head,
    pub neck: Head,
    pub middle: [u64; MIDDLE_WORDS],
    pub tail: [u64; TAIL_WORDS],
}

pub type Head = [u32; HEAD_LINES];

/// The word that comes at a place when the parts are laid end to end.
const fn word_at(place: usize) -> usize {
    place % HEAD_WORDS * (WORDS / HEAD_WORDS) + place / HEAD_WORDS
}

impl SplitBString {
    pub fn of(BString(words): &BString) -> Self {
        cast::<[u64; WORDS], _>(from_fn(|place| words[word_at(place)]))
    }

    fn joined(self) -> BString {
        let mut words = [0; WORDS];
        for (place, word) in cast::<_, [u64; WORDS]>(self).into_iter().enumerate() {
            words[word_at(place)] = word;
        }
        BString(words)
    }
}

/// The heads or necks of 16 faces: line by line, the same piece of each.
pub type HeadBlock = [CacheLine; HEAD_LINES];

fn head_blocks(faces: &[SplitBString], part: fn(&SplitBString) -> &Head) -> Box<[HeadBlock]> {
    let block = |faces: &[SplitBString]| {
        let piece = |lane: usize, line: usize| faces.get(lane).map_or(0, |face| part(face)[line]);
        from_fn(|line| cast::<[u32; FACES_PER_BLOCK], _>(from_fn(|lane| piece(lane, line))))
    };
    faces.chunks(FACES_PER_BLOCK).map(block).collect()
}

fn head_in(blocks: &[HeadBlock], face: usize) -> Head {
    let block = &blocks[face / FACES_PER_BLOCK];
    from_fn(|line| cast_ref::<_, [u32; FACES_PER_BLOCK]>(&block[line])[face % FACES_PER_BLOCK])
}

/// Never empty, and sorted by subject.
pub struct Segment {
    pub subjects: Box<[i64]>,
    pub heads: Box<[HeadBlock]>,
    pub necks: Box<[HeadBlock]>,
    pub middles: Box<[CacheLine]>,
    pub tails: Box<[[u64; TAIL_WORDS]]>,
}

impl Segment {
    pub fn new(entries: &[Entry]) -> Self {
        let faces = Vec::from_iter(entries.iter().map(|entry| SplitBString::of(&entry.bits)));
        Self {
            subjects: entries.iter().map(|entry| entry.subject).collect(),
            heads: head_blocks(&faces, |face| &face.head),
            necks: head_blocks(&faces, |face| &face.neck),
            middles: faces.iter().map(|face| CacheLine(face.middle)).collect(),
            tails: faces.iter().map(|face| face.tail).collect(),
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
        let parts = SplitBString {
            head: head_in(&self.heads, face),
            neck: head_in(&self.necks, face),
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
