//! A run of b-strings, each cut into three parts that lie apart so that a scan can stop after the first.

use std::array::from_fn;

use super::Entry;
use crate::dfm::bstring::{BString, WORDS};

pub const CAPACITY: usize = 1024;
/// Faces whose heads are interleaved, one per SIMD lane.
pub const LANES: usize = 8;
pub const HEAD_WORDS: usize = 10;
pub const MIDDLE_WORDS: usize = 8;
pub const TAIL_WORDS: usize = WORDS - HEAD_WORDS - MIDDLE_WORDS;

/// One cache line.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Line(pub [u64; 8]);

/// A b-string's words, dealt out in turn so that each part samples all of it.
pub struct Parts {
    pub head: [u64; HEAD_WORDS],
    pub middle: [u64; MIDDLE_WORDS],
    pub tail: [u64; TAIL_WORDS],
}

/// The word that comes at a place when head, middle and tail are laid end to end.
const fn word_at(place: usize) -> usize {
    place % HEAD_WORDS * (WORDS / HEAD_WORDS) + place / HEAD_WORDS
}

impl Parts {
    pub fn of(BString(words): &BString) -> Self {
        let at = |place: usize| words[word_at(place)];
        Self {
            head: from_fn(at),
            middle: from_fn(|i| at(HEAD_WORDS + i)),
            tail: from_fn(|i| at(HEAD_WORDS + MIDDLE_WORDS + i)),
        }
    }

    fn whole(&self) -> BString {
        let mut words = [0; WORDS];
        self.head
            .iter()
            .chain(&self.middle)
            .chain(&self.tail)
            .enumerate()
            .for_each(|(place, &word)| words[word_at(place)] = word);
        BString(words)
    }
}

/// Never empty, and sorted by subject.
pub struct Segment {
    pub subjects: Box<[i64]>,
    /// For each eight faces, a line per head word.
    pub heads: Box<[[Line; HEAD_WORDS]]>,
    pub middles: Box<[Line]>,
    pub tails: Box<[[u64; TAIL_WORDS]]>,
}

impl Segment {
    pub fn new(entries: &[Entry]) -> Self {
        let head = |block: &[Entry], word: usize| {
            Line(from_fn(|lane| {
                block.get(lane).map_or(0, |e| e.bits.0[word_at(word)])
            }))
        };
        Self {
            subjects: entries.iter().map(|entry| entry.subject).collect(),
            heads: entries
                .chunks(LANES)
                .map(|block| from_fn(|word| head(block, word)))
                .collect(),
            middles: entries
                .iter()
                .map(|entry| Line(Parts::of(&entry.bits).middle))
                .collect(),
            tails: entries
                .iter()
                .map(|entry| Parts::of(&entry.bits).tail)
                .collect(),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.subjects.iter().enumerate().map(|(face, &subject)| {
            let head = self.heads[face / LANES].map(|line| line.0[face % LANES]);
            Entry {
                subject,
                bits: Parts {
                    head,
                    middle: self.middles[face].0,
                    tail: self.tails[face],
                }
                .whole(),
            }
        })
    }
}
