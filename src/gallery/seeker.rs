//! One probe's scan, which reads as little as possible.
//!
//! When every bit is a random plane, a part of a b-string is a random sample of it. A face whose head
//! is much farther than a distance that matters almost surely is so as a whole, and its rest stays unread.

use std::array::from_fn;
use std::sync::Arc;

use super::kernel::prefetch;
use super::segment::{CAPACITY, HEAD_WORDS, LANES, MIDDLE_WORDS, Parts, Segment};
use super::{Candidate, Probe};
use crate::dfm::bstring::{BITS, differing};

/// Margins in standard deviations of the sample, after the head and after the middle. They hold for
/// the nearest subject and any match; `docs/speed.md` has how seldom they fail.
const SURE: [f32; 2] = [3.6, 4.6];
/// The same for the candidates after it, which decide nothing.
const LIKELY: f32 = 1.5;
/// How many blocks of heads are asked for ahead of time.
const LEAD: usize = 4;

/// A face that is still being read, and the bits that have differed so far.
#[derive(Clone, Copy, Default)]
struct Open {
    face: u16,
    differing: u16,
}

/// One probe on its way through the gallery.
pub struct Seeker {
    parts: Parts,
    limit: usize,
    threshold: u32,
    farthest: u32,
    skips: bool,
    /// Distinct subjects, sorted.
    pub nearest: Vec<Candidate>,
    /// The last segment's faces whose heads were near enough.
    open: Vec<Open>,
    /// The most bits in which a face may differ and still be read on: in its head, in head and middle, and in all.
    cutoffs: [u32; 3],
}

impl Seeker {
    pub fn new(probe: &Probe, skips: bool) -> Self {
        let Probe {
            bits,
            limit,
            threshold,
            matches_only,
        } = *probe;
        let farthest = if matches_only { threshold } else { BITS as u32 };
        let mut seeker = Self {
            parts: Parts::of(&bits),
            limit,
            threshold,
            farthest,
            skips,
            nearest: Vec::new(),
            open: Vec::new(),
            cutoffs: [0; 3],
        };
        seeker.tighten();
        seeker
    }

    /// Reads the heads of segment `step`, and the rest of the one before, which has had time to reach the cache.
    #[inline(always)]
    pub fn scan(&mut self, segments: &[Arc<Segment>], step: usize) {
        let Some(segment) = segments.get(step) else {
            return if let Some(last) = segments.last() {
                self.read_on(last)
            };
        };
        let heads = self.read_heads(segment, segments.get(step + 1).unwrap_or(segment));
        if step > 0 {
            self.read_on(&segments[step - 1]);
        }
        // Listed without a branch, which could not be predicted.
        let (mut open, mut count) = ([Open::default(); CAPACITY], 0);
        for (face, &differing) in heads[..segment.subjects.len()].iter().enumerate() {
            open[count % CAPACITY] = Open {
                face: face as u16,
                differing: differing as u16,
            };
            count += usize::from(differing <= self.cutoffs[0]);
        }
        self.open.extend(&open[..count]);
        self.open
            .iter()
            .for_each(|open| prefetch(&segment.middles[usize::from(open.face)]));
    }

    #[inline(always)]
    fn read_heads(&self, segment: &Segment, next: &Segment) -> [u32; CAPACITY] {
        let mut heads = [0; CAPACITY];
        for (index, (block, distances)) in segment
            .heads
            .iter()
            .zip(heads.as_chunks_mut::<LANES>().0)
            .enumerate()
        {
            let ahead = segment
                .heads
                .get(index + LEAD)
                .or_else(|| next.heads.get(index + LEAD - segment.heads.len()));
            ahead.unwrap_or(block).iter().for_each(prefetch);
            let mut sums = [0u64; LANES];
            for (line, word) in block.iter().zip(self.parts.head) {
                sums = from_fn(|lane| sums[lane] + u64::from((line.0[lane] ^ word).count_ones()));
            }
            *distances = sums.map(|sum| sum as u32);
        }
        heads
    }

    #[inline(always)]
    fn read_on(&mut self, segment: &Segment) {
        let mut count = 0;
        for place in 0..self.open.len() {
            let mut open = self.open[place];
            open.differing += differing(
                &segment.middles[usize::from(open.face)].0,
                &self.parts.middle,
            ) as u16;
            self.open[count] = open;
            count += usize::from(u32::from(open.differing) <= self.cutoffs[1]);
        }
        for place in 0..count {
            let (face, so_far) = (
                usize::from(self.open[place].face),
                u32::from(self.open[place].differing),
            );
            let differing = so_far + differing(&segment.tails[face], &self.parts.tail);
            if differing <= self.cutoffs[2] {
                self.offer(Candidate {
                    differing,
                    subject: segment.subjects[face],
                });
            }
        }
        self.open.clear();
    }

    #[cold]
    pub fn offer(&mut self, candidate: Candidate) {
        match self
            .nearest
            .iter_mut()
            .find(|known| known.subject == candidate.subject)
        {
            Some(known) => *known = candidate.min(*known),
            None => self.nearest.push(candidate),
        }
        self.nearest.sort();
        self.nearest.truncate(self.limit);
        self.tighten();
    }

    fn tighten(&mut self) {
        let at = |place: usize| {
            self.nearest
                .get(place)
                .map_or(self.farthest, |candidate| candidate.differing)
        };
        let last = at(self.limit - 1);
        let decisive = at(0).max(self.threshold).min(last);
        let cutoff = |words, sure| match self.skips {
            true => sample_bound(decisive, words, sure).max(sample_bound(last, words, LIKELY)),
            false => last,
        };
        self.cutoffs = [
            cutoff(HEAD_WORDS, SURE[0]),
            cutoff(HEAD_WORDS + MIDDLE_WORDS, SURE[1]),
            last,
        ];
    }
}

/// How many of `differing` bits fall in a sample of `words`, `margin` standard deviations above the
/// mean of the hypergeometric distribution.
fn sample_bound(differing: u32, words: usize, margin: f32) -> u32 {
    let (rate, share) = (
        differing as f32 / BITS as f32,
        (words * 64) as f32 / BITS as f32,
    );
    let mean = differing as f32 * share;
    (mean + margin * (mean * (1.0 - rate) * (1.0 - share)).sqrt() + 0.5) as u32
}
