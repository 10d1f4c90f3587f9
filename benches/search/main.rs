//! The half of `benches/run` that needs the library itself. It prints JSON.
//!
//! - `prepare FOLDER OUT FACES [YUNET SFACE]` writes a gallery and probes.
//! - `time OUT` times the scans.
//! - `agree OUT` counts where skipping changes the answer.

mod files;
mod prepare;

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use likeness::dfm::bstring::BString;
use likeness::gallery::{Entry, Gallery, Kernel, Neighbour, Probe, Search};
use likeness::model::{Model, gabor_model};
use rayon::prelude::*;
use serde_json::{Value, json};

use self::files::Prepared;
use self::prepare::prepare;

/// Identify's default.
const CANDIDATES: usize = 5;
const PROBES_PER_BATCH: usize = 64;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments = arguments
        .iter()
        .map(String::as_str)
        .filter(|&argument| argument != "--bench");
    let result = match Vec::from_iter(arguments)[..] {
        ["prepare", folder, out, faces, ref networks @ ..] => {
            let prepared = prepare(&model(networks), Path::new(folder), faces.parse().unwrap());
            prepared.write(Path::new(out));
            json!({"matches": prepared.matches.len()})
        }
        ["time", out] => time(&Prepared::read(Path::new(out))),
        ["agree", out] => agree(&Prepared::read(Path::new(out))),
        _ => json!("run benches/run instead"),
    };
    println!("{result}");
}

fn model(networks: &[&str]) -> Arc<Model> {
    match *networks {
        [yunet, sface] => {
            let files = [yunet, sface].map(|file| fs::read(file).unwrap());
            Arc::new(Model::neural(&files).unwrap())
        }
        _ => gabor_model(),
    }
}

fn gallery_of(faces: &[BString]) -> Gallery {
    faces
        .iter()
        .zip(0..)
        .map(|(&bits, subject)| Entry { subject, bits })
        .collect()
}

/// As a `match` key's searches are, or with `candidates` as another key's are.
fn probes(faces: &[BString], threshold: u32, candidates: bool) -> Vec<Probe> {
    let probe = |&bits| Probe {
        bits,
        limit: if candidates { CANDIDATES } else { 1 },
        threshold,
        matches_only: !candidates,
    };
    faces.iter().map(probe).collect()
}

fn one_thread(kernel: Kernel, may_skip: bool) -> Search {
    Search {
        kernel,
        threads: 1,
        is_rotated: may_skip,
    }
}

fn median_ms<T>(runs: usize, mut run: impl FnMut(usize) -> T) -> f64 {
    let mut times = Vec::new();
    for index in 0..runs {
        let started = Instant::now();
        std::hint::black_box(run(index));
        times.push(started.elapsed().as_secs_f64() * 1e3);
    }
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}

fn time(prepared: &Prepared) -> Value {
    let gallery = gallery_of(&prepared.gallery);
    let faces = &prepared.probes[..PROBES_PER_BATCH];
    let [decision, candidates] =
        [false, true].map(|candidates| probes(faces, prepared.threshold, candidates));
    let times = |kernel: Kernel| {
        let one = |probes: &[Probe], may_skip| {
            median_ms(PROBES_PER_BATCH, |index| {
                one_thread(kernel, may_skip).nearest(&gallery, &probes[index..=index])
            })
        };
        let batch = |probes| median_ms(3, |_| one_thread(kernel, true).nearest(&gallery, probes));
        let times = json!({
            "decision": one(&decision, true),
            "candidates": one(&candidates, true),
            "exact": one(&candidates, false),
            "decisions_at_once": batch(&decision),
            "candidates_at_once": batch(&candidates),
        });
        json!({"kernel": kernel.name, "ms": times})
    };
    let kernels = Kernel::available().into_iter();
    let vector_kernels = kernels.filter(|kernel| kernel.name != "portable");
    vector_kernels.map(times).collect()
}

fn nearest(gallery: &Gallery, probes: &[Probe], may_skip: bool) -> Vec<Vec<Neighbour>> {
    let search = one_thread(Kernel::fastest(), may_skip);
    let batches = probes.par_chunks(PROBES_PER_BATCH);
    batches
        .flat_map(|batch| search.nearest(gallery, batch))
        .collect()
}

fn agree(prepared: &Prepared) -> Value {
    let Prepared {
        gallery,
        matches,
        threshold,
        ..
    } = prepared;
    // Whether a face is skipped does not depend on the faces after it.
    let enrolled = gallery_of(&gallery[..matches.len()]);
    let misses = |candidates| {
        let found = nearest(&enrolled, &probes(matches, *threshold, candidates), true);
        let is_missed = |(subject, found): &(usize, &Vec<Neighbour>)| {
            let own = matches[*subject].differing(&gallery[*subject]);
            found.first().is_none_or(|first| first.differing > own)
        };
        found.iter().enumerate().filter(is_missed).count()
    };

    let whole = gallery_of(gallery);
    let real = probes(&prepared.probes, *threshold, true);
    let [skipping, exact] = [true, false].map(|may_skip| nearest(&whole, &real, may_skip));
    let in_both = |(skipping, exact): (&Vec<Neighbour>, &Vec<Neighbour>)| {
        exact.iter().filter(|each| skipping.contains(each)).count()
    };
    let candidates_found: usize = skipping.iter().zip(&exact).map(in_both).sum();
    json!({
        "matches": matches.len(),
        "missed_for_decision": misses(false),
        "missed_for_candidates": misses(true),
        "candidates_found": candidates_found as f64 / (CANDIDATES * real.len()) as f64,
    })
}
