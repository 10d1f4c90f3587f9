//! Finding the nearest subjects: many probes in one pass, on one or more threads.

use std::sync::Arc;

use super::seeker::Seeker;
use super::segment::{CAPACITY, Segment};
use super::{Gallery, Kernel};
use crate::dfm::bstring::BString;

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
            let mut seekers: Vec<Seeker> = probes
                .iter()
                .map(|probe| Seeker::new(probe, skips))
                .collect();
            for step in 0..=segments.len() {
                seekers
                    .iter_mut()
                    .for_each(|seeker| search.kernel.scan(seeker, segments, step));
            }
            seekers
        };
        let mut shares = self
            .segments
            .chunks(self.segments.len().div_ceil(search.threads).max(1));
        let own = shares.next().unwrap_or_default();
        std::thread::scope(|scope| {
            let helpers: Vec<_> = shares.map(|share| scope.spawn(|| pass(share))).collect();
            let mut seekers = pass(own);
            for helper in helpers {
                for (seeker, other) in seekers
                    .iter_mut()
                    .zip(helper.join().expect("a scan does not panic"))
                {
                    other
                        .nearest
                        .into_iter()
                        .for_each(|candidate| seeker.offer(candidate));
                }
            }
            seekers.into_iter().map(|seeker| seeker.nearest).collect()
        })
    }
}
