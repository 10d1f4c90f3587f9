//! One probe's scan, which reads as little as possible.
//!
//! When every bit is a random plane, a part of a b-string is a random sample of it. A face whose
//! head is much farther than a distance that matters almost surely is so as a whole, and its rest
//! stays unread.

use std::array::from_fn;
use std::sync::Arc;

use super::probe::{Neighbour, Probe};
use super::segment::{
    CacheLine, Entry, FACES_PER_BLOCK, HEAD_WORDS, MIDDLE_WORDS, SEGMENT_CAPACITY, Segment,
    SplitBString,
};
use crate::dfm::bstring::{BITS, differing};

/// Margins in standard deviations of the sample, after the head and after the middle. They hold for
/// the nearest subject and any match; `docs/speed.md` has how seldom they fail.
const HEAD_MARGIN: f32 = 3.6;
const MIDDLE_MARGIN: f32 = 4.6;
/// The same for the candidates after the nearest, which decide nothing.
const RUNNER_UP_MARGIN: f32 = 1.5;
/// How many blocks of heads are asked for ahead of time.
const PREFETCHED_BLOCKS: usize = 4;

/// A face that is still being read, and the bits that have differed so far.
#[derive(Clone, Copy, Default)]
struct Survivor {
    face: u16,
    differing: u16,
}

/// The most bits in which a face may have differed, after each part, and still be of interest.
#[derive(Default)]
struct Cutoffs {
    head: u32,
    middle: u32,
    whole: u32,
}

/// One probe on its way through the gallery.
pub struct Scan {
    probe: Probe,
    parts: SplitBString,
    may_skip: bool,
    /// Distinct subjects, nearest first.
    pub nearest: Vec<Neighbour>,
    /// The previous segment's faces whose heads were near enough.
    survivors: Vec<Survivor>,
    cutoffs: Cutoffs,
}

impl Scan {
    pub fn new(probe: &Probe, may_skip: bool) -> Self {
        let mut scan = Self {
            probe: *probe,
            parts: SplitBString::of(&probe.bits),
            may_skip,
            nearest: Vec::new(),
            survivors: Vec::new(),
            cutoffs: Cutoffs::default(),
        };
        scan.tighten_cutoffs();
        scan
    }

    /// Reads the heads of segment `step`, and the rest of the one before, which has had time to
    /// reach the cache. The steps go from 0 to one past the last segment.
    #[inline(always)]
    pub fn step(&mut self, segments: &[Arc<Segment>], step: usize) {
        let Some(segment) = segments.get(step) else {
            if let Some(last) = segments.last() {
                self.finish_survivors(last);
            }
            return;
        };
        let next = segments.get(step + 1).unwrap_or(segment);
        let heads = self.read_heads(segment, next);
        if step > 0 {
            self.finish_survivors(&segments[step - 1]);
        }
        self.list_survivors(&heads[..segment.faces()]);
        for survivor in &self.survivors {
            segment.middles[usize::from(survivor.face)].prefetch();
        }
    }

    /// The differing bits in each face's head.
    #[inline(always)]
    fn read_heads(&self, segment: &Segment, next: &Segment) -> [u32; SEGMENT_CAPACITY] {
        let mut heads = [0; SEGMENT_CAPACITY];
        let (by_block, _) = heads.as_chunks_mut::<FACES_PER_BLOCK>();
        for (index, (block, distances)) in segment.heads.iter().zip(by_block).enumerate() {
            let ahead = index + PREFETCHED_BLOCKS;
            let in_next = || next.heads.get(ahead - segment.heads.len());
            let upcoming = segment.heads.get(ahead).or_else(in_next).unwrap_or(block);
            upcoming.iter().for_each(CacheLine::prefetch);

            let mut sums = [0u64; FACES_PER_BLOCK];
            for (line, word) in block.iter().zip(self.parts.head) {
                sums = from_fn(|lane| sums[lane] + u64::from((line.0[lane] ^ word).count_ones()));
            }
            *distances = sums.map(|sum| sum as u32);
        }
        heads
    }

    /// Without a branch, which could not be predicted.
    #[inline(always)]
    fn list_survivors(&mut self, heads: &[u32]) {
        let mut listed = [Survivor::default(); SEGMENT_CAPACITY];
        let mut count = 0;
        for (face, &differing) in heads.iter().enumerate() {
            listed[count % SEGMENT_CAPACITY] = Survivor {
                face: face as u16,
                differing: differing as u16,
            };
            count += usize::from(differing <= self.cutoffs.head);
        }
        self.survivors.extend(&listed[..count]);
    }

    /// Reads the survivors' middles, and then the tails of those that are left.
    #[inline(always)]
    fn finish_survivors(&mut self, segment: &Segment) {
        let mut left = 0;
        for place in 0..self.survivors.len() {
            let mut survivor = self.survivors[place];
            let middle = &segment.middles[usize::from(survivor.face)];
            survivor.differing += differing(&middle.0, &self.parts.middle) as u16;
            self.survivors[left] = survivor;
            left += usize::from(u32::from(survivor.differing) <= self.cutoffs.middle);
        }
        for place in 0..left {
            let survivor = self.survivors[place];
            let face = usize::from(survivor.face);
            let in_tail = differing(&segment.tails[face], &self.parts.tail);
            let differing = u32::from(survivor.differing) + in_tail;
            if differing <= self.cutoffs.whole {
                let Entry { subject, bits } = segment.entry(face);
                self.offer(Neighbour {
                    subject,
                    differing,
                    bits,
                });
            }
        }
        self.survivors.clear();
    }

    #[cold]
    pub fn offer(&mut self, neighbour: Neighbour) {
        let same_subject = |known: &Neighbour| known.subject == neighbour.subject;
        if let Some(known) = self.nearest.iter().position(same_subject) {
            if self.nearest[known].differing <= neighbour.differing {
                return;
            }
            self.nearest.remove(known);
        }
        let place = self
            .nearest
            .partition_point(|known| known.rank() < neighbour.rank());
        self.nearest.insert(place, neighbour);
        self.nearest.truncate(self.probe.limit);
        self.tighten_cutoffs();
    }

    fn tighten_cutoffs(&mut self) {
        let Probe {
            limit,
            threshold,
            matches_only,
            ..
        } = self.probe;
        let farthest = if matches_only { threshold } else { BITS as u32 };
        let distance_at = |place: usize| {
            self.nearest
                .get(place)
                .map_or(farthest, |known| known.differing)
        };
        let last_listed = distance_at(limit - 1);
        let decisive = distance_at(0).max(threshold).min(last_listed);
        let cutoff = |words, margin| {
            if !self.may_skip {
                return last_listed;
            }
            let for_runners_up = sample_bound(last_listed, words, RUNNER_UP_MARGIN);
            sample_bound(decisive, words, margin).max(for_runners_up)
        };
        self.cutoffs = Cutoffs {
            head: cutoff(HEAD_WORDS, HEAD_MARGIN),
            middle: cutoff(HEAD_WORDS + MIDDLE_WORDS, MIDDLE_MARGIN),
            whole: last_listed,
        };
    }
}

/// How many of `differing` bits fall in a sample of `words`, `margin` standard deviations above the
/// mean of the hypergeometric distribution.
fn sample_bound(differing: u32, words: usize, margin: f32) -> u32 {
    let distance = differing as f32 / BITS as f32;
    let sampled_share = (words * 64) as f32 / BITS as f32;
    let mean = differing as f32 * sampled_share;
    let variance = mean * (1.0 - distance) * (1.0 - sampled_share);
    (mean + margin * variance.sqrt() + 0.5) as u32
}
