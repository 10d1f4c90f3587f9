use std::collections::BTreeMap;

use proptest::prelude::*;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::dfm::bstring::BITS;

fn random_entries(rng: &mut ChaCha8Rng, subject: i64, count: usize) -> Vec<Entry> {
    (0..count)
        .map(|_| Entry {
            subject,
            bits: BString(rng.random()),
        })
        .collect()
}

/// Counts bit by bit and sorts everything.
fn naive(entries: &[Entry], probe: &Probe) -> Vec<Candidate> {
    let mut nearest = BTreeMap::new();
    for entry in entries {
        let differing = (0..BITS)
            .filter(|&bit| entry.bits.bit(bit) != probe.bits.bit(bit))
            .count() as u32;
        nearest
            .entry(entry.subject)
            .and_modify(|least: &mut u32| *least = differing.min(*least))
            .or_insert(differing);
    }
    let mut candidates: Vec<_> = nearest
        .into_iter()
        .map(|(subject, differing)| Candidate { differing, subject })
        .collect();
    candidates.sort();
    candidates.truncate(probe.limit);
    candidates
}

proptest! {
    #![proptest_config(crate::seeded(24))]

    #[test]
    fn every_kernel_agrees_with_the_naive_scan(seed: u64, subjects in 0..900i64, limit in 1..12usize, threads in 1..4usize) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let entries: Vec<Entry> = (0..subjects).flat_map(|subject| random_entries(rng, subject, 1 + subject as usize % 4)).collect();
        let probes = [(); 2].map(|()| Probe { bits: BString(rng.random()), limit, threshold: 600, matches_only: false });
        let (gallery, expected) = (Gallery::from_iter(entries.clone()), probes.map(|probe| naive(&entries, &probe)));
        for kernel in Kernel::available() {
            prop_assert_eq!(&gallery.nearest(&probes, Search { kernel, threads, sampled: true }), &expected, "{}", kernel.name);
        }
    }

    #[test]
    fn changes_give_what_a_fresh_load_would(
        rounds in prop::collection::vec(prop::collection::btree_map(0..30i64, prop_oneof![0..3usize, 0..1500usize], 1..6), 1..20),
    ) {
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        let (mut gallery, mut truth) = (Gallery::default(), BTreeMap::new());
        for round in rounds {
            let fresh: BTreeMap<_, _> = round.iter().map(|(&subject, &count)| (subject, random_entries(rng, subject, count))).collect();
            gallery = gallery.with(&Vec::from_iter(round.into_keys()), &Vec::from_iter(fresh.values().flatten().copied()));
            truth.extend(fresh);
            prop_assert!(gallery.entries().eq(truth.values().flatten().copied()));
            prop_assert_eq!(gallery.faces(), gallery.entries().count());
        }
    }
}

#[test]
fn single_enrollments_fill_segments() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let enroll =
        |gallery: Gallery, subject| gallery.with(&[subject], &random_entries(rng, subject, 1));
    assert_eq!((0..2500).fold(Gallery::default(), enroll).segments.len(), 3);
}

#[test]
fn skipping_keeps_the_winner_even_at_the_threshold() {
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
    let search = |sampled| {
        gallery.nearest(
            &probes,
            Search {
                kernel: Kernel::fastest(),
                threads: 1,
                sampled,
            },
        )
    };
    assert_eq!(search(true), search(false));
}
