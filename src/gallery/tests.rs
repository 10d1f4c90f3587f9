use std::collections::{BTreeMap, HashSet};

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::dfm::bstring::{BITS, BString};

fn random_entries(rng: &mut ChaCha8Rng, subject: i64, count: usize) -> Vec<Entry> {
    (0..count)
        .map(|_| Entry {
            subject,
            bits: BString(rng.random()),
        })
        .collect()
}

/// Counts bit by bit and sorts everything.
fn naive(entries: &[Entry], probe: &Probe) -> Vec<Neighbour> {
    let neighbour = |&Entry { subject, bits }: &Entry| {
        let differing = (0..BITS)
            .filter(|&bit| bits.bit(bit) != probe.bits.bit(bit))
            .count();
        Neighbour {
            subject,
            differing: differing as u32,
            bits,
        }
    };
    let mut neighbours: Vec<Neighbour> = entries.iter().map(neighbour).collect();
    neighbours.sort_by_key(Neighbour::rank);
    let mut seen = HashSet::new();
    neighbours.retain(|neighbour| seen.insert(neighbour.subject));
    neighbours.truncate(probe.limit);
    neighbours
}

/// For some subjects, their new number of faces: few, or more than a segment holds.
fn change() -> impl Strategy<Value = BTreeMap<i64, usize>> {
    btree_map(0..30i64, prop_oneof![0..3usize, 0..1500usize], 1..6)
}

proptest! {
    #![proptest_config(crate::seeded(24))]

    #[test]
    fn every_kernel_agrees_with_the_naive_scan(
        seed: u64,
        subjects in 0..900i64,
        limit in 1..12usize,
        threads in 1..4usize,
    ) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let entries: Vec<Entry> = (0..subjects)
            .flat_map(|subject| random_entries(rng, subject, 1 + subject as usize % 4))
            .collect();
        let probes = [BString(rng.random()), BString(rng.random())]
            .map(|bits| Probe { bits, limit, threshold: 600, matches_only: false });
        let expected = probes.map(|probe| naive(&entries, &probe));
        let gallery = Gallery::from_iter(entries);
        for kernel in Kernel::available() {
            let search = Search { kernel, threads, is_rotated: true };
            prop_assert_eq!(&search.nearest(&gallery, &probes), &expected, "{}", kernel.name);
        }
    }

    #[test]
    fn changes_give_what_a_fresh_load_would(changes in vec(change(), 1..20)) {
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        let mut gallery = Gallery::default();
        let mut truth = BTreeMap::new();
        for change in changes {
            let mut fresh = Vec::new();
            for (&subject, &count) in &change {
                let entries = random_entries(rng, subject, count);
                fresh.extend(&entries);
                truth.insert(subject, entries);
            }
            gallery = gallery.with(&Vec::from_iter(change.into_keys()), &fresh);
            prop_assert!(gallery.entries().eq(truth.values().flatten().copied()));
            prop_assert_eq!(gallery.faces(), gallery.entries().count());
        }
    }
}

#[test]
fn single_enrollments_fill_segments() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let mut gallery = Gallery::default();
    for subject in 0..2500 {
        gallery = gallery.with(&[subject], &random_entries(rng, subject, 1));
    }
    assert_eq!(gallery.segments.len(), 3);
}

#[test]
fn skipping_keeps_the_nearest_subject_even_at_the_threshold() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let entries: Vec<Entry> = (0..20_000)
        .flat_map(|subject| random_entries(rng, subject, 1))
        .collect();
    let near = |entry: &Entry| {
        let flip = rng.random_range(0.38..0.5);
        let bits: Vec<bool> = (0..BITS)
            .map(|bit| entry.bits.bit(bit) ^ rng.random_bool(flip))
            .collect();
        Probe {
            bits: BString::from_bits(&bits),
            limit: 1,
            threshold: 800,
            matches_only: false,
        }
    };
    let probes: Vec<Probe> = entries.iter().step_by(20).map(near).collect();
    let gallery = Gallery::from_iter(entries);
    let skipping = Search {
        kernel: Kernel::fastest(),
        threads: 1,
        is_rotated: true,
    };
    let exact = Search {
        is_rotated: false,
        ..skipping
    };
    assert_eq!(
        skipping.nearest(&gallery, &probes),
        exact.nearest(&gallery, &probes)
    );
}

#[test]
fn a_search_for_matches_finds_those_well_inside_the_threshold_with_every_kernel() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let entries: Vec<Entry> = (0..20_000)
        .flat_map(|subject| random_entries(rng, subject, 1))
        .collect();
    let mate = |entry: &Entry| {
        let bits = (0..BITS).map(|bit| entry.bits.bit(bit) ^ rng.random_bool(0.29));
        Probe {
            bits: BString::from_bits(&Vec::from_iter(bits)),
            limit: 1,
            threshold: 680,
            matches_only: true,
        }
    };
    let probes: Vec<Probe> = entries.iter().step_by(37).map(mate).collect();
    let gallery = Gallery::from_iter(entries);
    for kernel in Kernel::available() {
        let search = Search {
            kernel,
            threads: 1,
            is_rotated: true,
        };
        let found = search.nearest(&gallery, &probes).concat();
        let subjects = found.iter().map(|neighbour| neighbour.subject);
        assert!(subjects.eq((0..20_000).step_by(37)), "{}", kernel.name);
    }
}
