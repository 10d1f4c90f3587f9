//! Finding the nearest subjects: many probes in one pass, on one or more threads.

use std::sync::Arc;

use super::kernel::Kernel;
use super::packed::Gallery;
use super::probe::{Neighbour, Probe};
use super::scan::Scan;
use super::segment::{SEGMENT_CAPACITY, Segment};

/// Up to this many faces, reading everything is quick enough, and exact.
pub const EXACT_UP_TO: usize = 16 * SEGMENT_CAPACITY;

/// How to search.
#[derive(Clone, Copy)]
pub struct Search {
    pub kernel: Kernel,
    pub threads: usize,
    /// Whether the bits come from random planes, which allows skipping.
    pub is_rotated: bool,
}

impl Search {
    /// For each probe its nearest subjects, nearest first. All probes share one pass over memory.
    pub fn nearest(self, gallery: &Gallery, probes: &[Probe]) -> Vec<Vec<Neighbour>> {
        let may_skip = self.is_rotated && gallery.faces() > EXACT_UP_TO;
        let pass = |segments| self.pass(segments, probes, may_skip);
        let segments_per_thread = gallery.segments.len().div_ceil(self.threads).max(1);
        let mut shares = gallery.segments.chunks(segments_per_thread);
        let own_share = shares.next().unwrap_or_default();
        std::thread::scope(|scope| {
            let helpers: Vec<_> = shares.map(|share| scope.spawn(|| pass(share))).collect();
            let mut scans = pass(own_share);
            for helper in helpers {
                merge(&mut scans, helper.join().expect("a scan does not panic"));
            }
            scans.into_iter().map(|scan| scan.nearest).collect()
        })
    }

    /// Each segment is read for all the probes while it is in the cache.
    fn pass(self, segments: &[Arc<Segment>], probes: &[Probe], may_skip: bool) -> Vec<Scan> {
        let mut scans: Vec<Scan> = probes
            .iter()
            .map(|probe| Scan::new(probe, may_skip))
            .collect();
        for step in 0..=segments.len() {
            for scan in &mut scans {
                self.kernel.step(scan, segments, step);
            }
        }
        scans
    }
}

fn merge(scans: &mut [Scan], others: Vec<Scan>) {
    for (scan, other) in scans.iter_mut().zip(others) {
        for neighbour in other.nearest {
            scan.offer(neighbour);
        }
    }
}
