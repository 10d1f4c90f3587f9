//! One probe's scan, which reads as little as possible.
//!
//! When every bit is a random plane, a part of a b-string is a random sample of it. A face whose
//! head is much farther than a distance that matters almost surely is so as a whole, and its rest
//! stays unread.

use std::sync::Arc;

use bytemuck::cast_ref;
use fearless_simd::prelude::*;
use fearless_simd::{u8x64, u32x16};

use super::probe::{Neighbour, Probe};
use super::segment::{
    Entry, FACES_PER_BLOCK, HEAD_WORDS, Head, HeadBlock, MIDDLE_WORDS, SEGMENT_CAPACITY, Segment,
    SplitBString,
};
use crate::dfm::bstring::{BITS, differing};

/// Margins in standard deviations of the sample, after the head and after the middle. They hold for
/// the nearest subject and any match; `docs/speed.md` has how seldom they fail.
const HEAD_MARGIN: f32 = 3.6;
const MIDDLE_MARGIN: f32 = 4.6;
/// The same for the candidates after the nearest, which decide nothing.
const RUNNER_UP_MARGIN: f32 = 1.5;
/// The same where only matches are wanted. Few come anywhere near a probe's threshold, which is the
/// loosest that any pair has.
const MATCH_HEAD_MARGIN: f32 = 2.6;
const MATCH_MIDDLE_MARGIN: f32 = 3.6;
/// How many blocks of heads are asked for ahead of time.
const PREFETCHED_BLOCKS: usize = 4;

/// A face that is still being read: its place in the segment, above the bits that have differed so
/// far. As one number, it is a vector's lane.
type Survivor = u32;
const PLACE_SHIFT: u32 = 16;

fn place_of(survivor: Survivor) -> usize {
    (survivor >> PLACE_SHIFT) as usize
}

fn differing_so_far(survivor: Survivor) -> u32 {
    survivor % (1 << PLACE_SHIFT)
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
    /// Whether each head is read with its neck. That pays where far faces are of interest too.
    reads_necks: bool,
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
            reads_necks: !(may_skip && probe.matches_only),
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
    pub fn step<S: Simd>(&mut self, simd: S, segments: &[Arc<Segment>], step: usize) {
        let mut listed = [0; SEGMENT_CAPACITY + FACES_PER_BLOCK];
        let mut count = 0;
        if let Some(segment) = segments.get(step) {
            let next = segments.get(step + 1).unwrap_or(segment);
            count = self.list_survivors(simd, segment, next, &mut listed);
            for &survivor in &listed[..count] {
                segment.middles[place_of(survivor)].prefetch();
            }
        }
        if step > 0 {
            self.finish_survivors(&segments[step - 1]);
        }
        self.survivors.extend(&listed[..count]);
    }

    /// Without a branch on the distances, which could not be predicted. Returns how many there are.
    #[inline(always)]
    fn list_survivors<S: Simd>(
        &self,
        simd: S,
        segment: &Segment,
        next: &Segment,
        listed: &mut [Survivor],
    ) -> usize {
        let mut places = u32x16::from_fn(simd, |lane| lane as u32);
        let mut count = 0;
        for block in 0..segment.heads.len() {
            prefetch(&segment.heads, &next.heads, block + PREFETCHED_BLOCKS);
            let mut by_byte = differing_by_byte(simd, &segment.heads[block], &self.parts.head);
            if self.reads_necks {
                prefetch(&segment.necks, &next.necks, block + PREFETCHED_BLOCKS);
                by_byte += differing_by_byte(simd, &segment.necks[block], &self.parts.neck);
            }
            let differing = sums_of_bytes(by_byte.bitcast());
            let is_face = places.simd_lt(segment.faces() as u32);
            let survives = is_face & differing.simd_le(self.cutoffs.head);
            let survivors = (places << PLACE_SHIFT | differing).compress(survives);
            survivors.store_slice(&mut listed[count..][..FACES_PER_BLOCK]);
            count += survives.to_bitmask().count_ones() as usize;
            places += FACES_PER_BLOCK as u32;
        }
        count
    }

    /// Reads the survivors' middles, and then the rest of those that are left.
    #[inline(always)]
    fn finish_survivors(&mut self, segment: &Segment) {
        let mut left = 0;
        for index in 0..self.survivors.len() {
            let mut survivor = self.survivors[index];
            survivor += differing(&segment.middles[place_of(survivor)].0, &self.parts.middle);
            self.survivors[left] = survivor;
            left += usize::from(differing_so_far(survivor) <= self.cutoffs.middle);
        }
        for index in 0..left {
            let survivor = self.survivors[index];
            let in_tail = differing(&segment.tails[place_of(survivor)], &self.parts.tail);
            if differing_so_far(survivor) + in_tail <= self.cutoffs.whole {
                self.consider(segment.entry(place_of(survivor)));
            }
        }
        self.survivors.clear();
    }

    #[inline(always)]
    fn consider(&mut self, Entry { subject, bits }: Entry) {
        let differing = bits.differing(&self.probe.bits);
        if differing <= self.cutoffs.whole {
            self.offer(Neighbour {
                subject,
                differing,
                bits,
            });
        }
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
        let (first_words, head_margin, middle_margin) = if self.reads_necks {
            (2 * HEAD_WORDS, HEAD_MARGIN, MIDDLE_MARGIN)
        } else {
            (HEAD_WORDS, MATCH_HEAD_MARGIN, MATCH_MIDDLE_MARGIN)
        };
        self.cutoffs = Cutoffs {
            head: cutoff(first_words, head_margin),
            middle: cutoff(first_words + MIDDLE_WORDS, middle_margin),
            whole: last_listed,
        };
    }
}

/// The block at this place among `blocks` and the `next` ones, if there is one.
#[inline(always)]
fn prefetch(blocks: &[HeadBlock], next: &[HeadBlock], place: usize) {
    if let Some(block) = blocks.get(place).or_else(|| next.get(place - blocks.len())) {
        for line in block {
            line.prefetch();
        }
    }
}

/// Each face has four bytes, which add up to its differing bits. Two heads' counts fit in them.
#[inline(always)]
fn differing_by_byte<S: Simd>(simd: S, block: &HeadBlock, probe: &Head) -> u8x64<S> {
    let mut counts = u8x64::splat(simd, 0);
    for (line, &piece) in block.iter().zip(probe) {
        let differences = u32x16::load_array_ref(simd, cast_ref(line)) ^ piece;
        counts += differences.bitcast::<u8x64<S>>().count_ones();
    }
    counts
}

#[inline(always)]
fn sums_of_bytes<S: Simd>(lanes: u32x16<S>) -> u32x16<S> {
    let pairs = (lanes & 0x00ff_00ff) + (lanes >> 8 & 0x00ff_00ff);
    (pairs & 0xffff) + (pairs >> 16)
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
