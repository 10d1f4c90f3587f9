//! Finding the nearest subjects while reading as little as possible.
//!
//! When every bit is a random plane, a part of a b-string is a random sample of it. A face whose head
//! is much farther than a distance that matters almost surely is so as a whole, and its rest stays unread.

use std::array::from_fn;
use std::sync::Arc;

use super::segment::{CAPACITY, HEAD_WORDS, LANES, MIDDLE_WORDS, Parts, Segment};
use super::{Gallery, Kernel};
use crate::dfm::bstring::{BITS, BString, differing};

/// In standard deviations of the sample: the nearest subject, or a match, is passed over once in 50,000
/// searches at the worst.
const SURE: f32 = 4.25;
/// The same for the candidates after it, which decide nothing.
const LIKELY: f32 = 1.5;
/// Below this size reading everything is quick enough, and exact.
const EXACT_UP_TO: usize = 16 * CAPACITY;

#[derive(Clone, Copy)]
pub struct Probe {
    pub bits: BString,
    /// How many subjects to find; at least 1.
    pub limit: usize,
    /// The most differing bits that still make a match.
    pub threshold: u32,
    /// Leave out the subjects beyond the threshold, which is quicker.
    pub matches_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub differing: u32,
    pub subject: i64,
}

/// How to search.
#[derive(Clone, Copy)]
pub struct Search {
    pub kernel: Kernel,
    pub threads: usize,
    /// Whether the bits come from random planes, which allows skipping.
    pub sampled: bool,
}

impl Gallery {
    /// For each probe its nearest subjects, nearest first. All probes share one pass over memory.
    pub fn nearest(&self, probes: &[Probe], search: Search) -> Vec<Vec<Candidate>> {
        let skips = search.sampled && self.faces > EXACT_UP_TO;
        let pass = |segments: &[Arc<Segment>]| {
            let mut seekers: Vec<Seeker> = probes.iter().map(|probe| Seeker::new(probe, skips)).collect();
            for segment in segments {
                seekers.iter_mut().for_each(|seeker| search.kernel.scan(seeker, segment));
            }
            seekers
        };
        let mut shares = self.segments.chunks(self.segments.len().div_ceil(search.threads).max(1));
        let own = shares.next().unwrap_or_default();
        std::thread::scope(|scope| {
            let helpers: Vec<_> = shares.map(|share| scope.spawn(|| pass(share))).collect();
            let mut seekers = pass(own);
            for helper in helpers {
                for (seeker, other) in seekers.iter_mut().zip(helper.join().expect("a scan does not panic")) {
                    other.nearest.into_iter().for_each(|candidate| seeker.offer(candidate));
                }
            }
            seekers.into_iter().map(|seeker| seeker.nearest).collect()
        })
    }
}

/// One probe on its way through the gallery.
pub struct Seeker {
    parts: Parts,
    limit: usize,
    threshold: u32,
    farthest: u32,
    skips: bool,
    /// Distinct subjects, sorted.
    nearest: Vec<Candidate>,
    /// The most bits in which a face may differ and still be read on: in its head, in head and middle, and in all.
    cutoffs: [u32; 3],
}

impl Seeker {
    fn new(probe: &Probe, skips: bool) -> Self {
        let Probe { bits, limit, threshold, matches_only } = *probe;
        let farthest = if matches_only { threshold } else { BITS as u32 };
        let mut seeker =
            Self { parts: Parts::of(&bits), limit, threshold, farthest, skips, nearest: Vec::new(), cutoffs: [0; 3] };
        seeker.tighten();
        seeker
    }

    /// Each step first lists the faces that go on, without a branch, so that their loads overlap.
    #[inline(always)]
    pub fn scan(&mut self, segment: &Segment) {
        let mut heads = [0u32; CAPACITY];
        for (block, distances) in segment.heads.iter().zip(heads.as_chunks_mut::<LANES>().0) {
            let mut sums = [0u64; LANES];
            for (line, word) in block.iter().zip(self.parts.head) {
                sums = from_fn(|lane| sums[lane] + u64::from((line.0[lane] ^ word).count_ones()));
            }
            *distances = sums.map(|sum| sum as u32);
        }
        let mut open = [0u16; CAPACITY];
        let mut count = 0;
        for (face, &distance) in heads[..segment.subjects.len()].iter().enumerate() {
            open[count % CAPACITY] = face as u16;
            count += usize::from(distance <= self.cutoffs[0]);
        }
        let mut still_open = 0;
        for place in 0..count {
            let face = usize::from(open[place]);
            heads[face] += differing(&segment.middles[face].0, &self.parts.middle);
            open[still_open] = face as u16;
            still_open += usize::from(heads[face] <= self.cutoffs[1]);
        }
        for face in open[..still_open].iter().copied().map(usize::from) {
            let differing = heads[face] + differing(&segment.tails[face], &self.parts.tail);
            if differing <= self.cutoffs[2] {
                self.offer(Candidate { differing, subject: segment.subjects[face] });
            }
        }
    }

    #[cold]
    fn offer(&mut self, candidate: Candidate) {
        match self.nearest.iter_mut().find(|known| known.subject == candidate.subject) {
            Some(known) => *known = candidate.min(*known),
            None => self.nearest.push(candidate),
        }
        self.nearest.sort();
        self.nearest.truncate(self.limit);
        self.tighten();
    }

    fn tighten(&mut self) {
        let at = |place: usize| self.nearest.get(place).map_or(self.farthest, |candidate| candidate.differing);
        let last = at(self.limit - 1);
        let decisive = at(0).max(self.threshold).min(last);
        let cutoff = |words| match self.skips {
            true => sample_bound(decisive, words, SURE).max(sample_bound(last, words, LIKELY)),
            false => last,
        };
        self.cutoffs = [cutoff(HEAD_WORDS), cutoff(HEAD_WORDS + MIDDLE_WORDS), last];
    }
}

/// How many of `differing` bits fall in a sample of `words`, `margin` standard deviations above the
/// mean of the hypergeometric distribution.
fn sample_bound(differing: u32, words: usize, margin: f32) -> u32 {
    let (rate, share) = (differing as f32 / BITS as f32, (words * 64) as f32 / BITS as f32);
    let mean = differing as f32 * share;
    (mean + margin * (mean * (1.0 - rate) * (1.0 - share)).sqrt() + 0.5) as u32
}
