//! The half of `benches/run` that needs the library itself. It prints JSON.
//!
//! `prepare FOLDER OUT FACES` writes a gallery and probes; `time OUT` times the scans; `agree OUT` counts where
//! skipping changes the answer; `decode FILE` times the JPEG decoder alone.

use std::fs;
use std::path::Path;
use std::time::Instant;

use likeness::algebra::{centre, eigen, scatter, stack};
use likeness::dfm::bstring::{BITS, BString, BYTES};
use likeness::dfm::competition::compete;
use likeness::dfm::encoding::Encoding;
use likeness::dfm::expansion::expand;
use likeness::dfm::features::Features;
use likeness::dfm::statistics::Statistics;
use likeness::eval::rng;
use likeness::gallery::{Candidate, Entry, Gallery, Kernel, Probe, Search};
use likeness::model::Model;
use likeness::vision::decode::EncodedImage;
use ndarray::{Array2, Axis};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use serde_json::{Value, json};

fn main() {
    let arguments: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    let result = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["prepare", folder, out, faces] => {
            prepare(Path::new(folder), Path::new(out), faces.parse().unwrap())
        }
        ["time", out] => time(Path::new(out)),
        ["agree", out] => agree(Path::new(out)),
        ["decode", file] => decode(&fs::read(file).unwrap()),
        _ => json!("run benches/run instead"),
    };
    println!("{result}");
}

fn sorted(folder: &Path) -> Vec<std::path::PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths
}

/// Made-up faces have the mean and covariance of the real ones after whitening, and go through the rest of the
/// real encoder. Every second real person is planted among them; the probes are planted people and strangers in turn.
fn prepare(folder: &Path, out: &Path, faces: usize) -> Value {
    let model = Model::gabor();
    let features = |path: &std::path::PathBuf| {
        let face = model
            .engine
            .as_ref()?
            .faces(&EncodedImage::open(&fs::read(path).ok()?).ok()?, 1)
            .ok()?
            .pop()?;
        Some(model.kind.features(face.description))
    };
    let mut people: Vec<Vec<Features>> = sorted(folder)
        .par_iter()
        .map(|person| sorted(person).iter().filter_map(features).collect())
        .collect();
    people.retain(|photos| !photos.is_empty());
    let encoder = model.encoder(
        Encoding::default(),
        model.freeze(
            &Statistics::of(people.iter().map(|photos| &photos[0])),
            people.len(),
        ),
    );
    let mut whitened = stack(&Vec::from_iter(
        people.iter().flatten().map(|face| encoder.whitened(face)),
    ));
    let mean = centre(&mut whitened);
    let (variances, axes) = eigen(&scatter(&whitened));
    let colouring = axes
        * &variances
            .mapv(|variance| variance.max(0.0).sqrt())
            .insert_axis(Axis(1));
    let thousand = |batch| {
        let mut rng = rng(batch);
        let drawn = Array2::from_shape_simple_fn((1000, mean.len()), || {
            rng.sample::<f32, _>(StandardNormal)
        })
        .dot(&colouring)
            + &mean;
        Vec::from_iter(
            drawn
                .rows()
                .into_iter()
                .map(|row| compete(&expand(&row.to_vec()), BITS, BITS / 2)),
        )
    };
    let mut gallery: Vec<BString> = (0..faces / 1000)
        .into_par_iter()
        .flat_map_iter(thousand)
        .collect();
    let mut probes = Vec::new();
    for (pair, both) in people.chunks_exact(2).enumerate() {
        gallery[pair * (faces / people.len() * 2)] = encoder.encode(&both[0][0]);
        probes.extend(
            both[0]
                .get(1)
                .into_iter()
                .flat_map(|again| [again, &both[1][0]])
                .map(|face| encoder.encode(face)),
        );
    }
    fs::create_dir_all(out).unwrap();
    for (name, strings) in [("probes.bin", &probes), ("gallery.bin", &gallery)] {
        fs::write(
            out.join(name),
            Vec::from_iter(strings.iter().flat_map(BString::bytes).copied()),
        )
        .unwrap();
    }
    json!({"faces": gallery.len(), "probes": probes.len()})
}

fn read(file: &Path) -> Vec<BString> {
    fs::read(file)
        .unwrap()
        .chunks(BYTES)
        .filter_map(BString::from_bytes)
        .collect()
}

/// The gallery, and a maker of probes with identify's default limit and the threshold that the service would set.
fn searchable(faces: &[BString]) -> (Gallery, impl Fn(BString) -> Probe) {
    let sample: Vec<BString> = faces
        .iter()
        .step_by(faces.len().div_ceil(2048))
        .copied()
        .collect();
    let calibration = Model::gabor()
        .calibrate(Encoding::default(), &sample, faces.len(), faces.len())
        .unwrap();
    let threshold = calibration.threshold(0.001, faces.len() as u64);
    let gallery = faces
        .iter()
        .zip(0..)
        .map(|(&bits, subject)| Entry { subject, bits })
        .collect();
    (gallery, move |bits| Probe {
        bits,
        limit: 5,
        threshold,
        matches_only: false,
    })
}

fn median_ms<T>(runs: usize, mut run: impl FnMut(usize) -> T) -> f64 {
    let mut time = |index| {
        let started = Instant::now();
        std::hint::black_box(run(index));
        started.elapsed().as_secs_f64() * 1e3
    };
    let mut times: Vec<f64> = (0..runs).map(&mut time).collect();
    times.sort_by(f64::total_cmp);
    times[runs / 2]
}

fn time(out: &Path) -> Value {
    let faces = read(&out.join("gallery.bin"));
    let (gallery, probe) = searchable(&faces);
    let probes: Vec<Probe> = read(&out.join("probes.bin"))
        .into_iter()
        .cycle()
        .take(64)
        .map(probe)
        .collect();
    let times = |kernel: Kernel| {
        let search = Search {
            kernel,
            threads: 1,
            sampled: true,
        };
        let times = json!({
            "one": median_ms(64, |index| gallery.nearest(&probes[index..=index], search)),
            "one_exact": median_ms(9, |index| gallery.nearest(&probes[index..=index], Search { sampled: false, ..search })),
            "batch": median_ms(3, |_| gallery.nearest(&probes, search)),
        });
        json!({"kernel": kernel.name, "ms": times})
    };
    Kernel::available().into_iter().map(times).collect()
}

/// Half of the probes are strangers. The others are enrolled faces with so many bits flipped that they lie
/// from just inside the threshold to as far as the nearest stranger.
fn agree(out: &Path) -> Value {
    const PROBES: usize = 100_000;
    let faces = read(&out.join("gallery.bin"));
    let (enrolled, strangers) = (&faces[..50_000], &faces[50_000..]);
    let (gallery, probe) = searchable(enrolled);
    let borderline = |index: usize| {
        let (mut rng, face) = (rng(index), &enrolled[index / 2]);
        let flip = rng.random_range(f64::from(probe(*face).threshold) / BITS as f64 - 0.02..0.42);
        BString::from_bits(&Vec::from_iter(
            (0..BITS).map(|bit| face.bit(bit) ^ rng.random_bool(flip)),
        ))
    };
    let probes = (0..PROBES).map(|index| {
        probe(if index % 2 == 0 {
            strangers[index / 2]
        } else {
            borderline(index)
        })
    });
    let probes: Vec<Probe> = probes.collect();
    let search = |sampled| -> Vec<Vec<Candidate>> {
        probes
            .par_chunks(64)
            .flat_map(|batch| {
                gallery.nearest(
                    batch,
                    Search {
                        kernel: Kernel::fastest(),
                        threads: 1,
                        sampled,
                    },
                )
            })
            .collect()
    };
    let both: Vec<_> = search(true).into_iter().zip(search(false)).collect();
    let lower_found = both.iter().map(|(skipping, exact)| {
        exact[1..]
            .iter()
            .filter(|candidate| skipping.contains(candidate))
            .count()
    });
    json!({
        "probes": PROBES,
        "other_winner": both.iter().filter(|(skipping, exact)| skipping[0] != exact[0]).count(),
        "lower_found": lower_found.sum::<usize>() as f64 / (4 * PROBES) as f64,
    })
}

fn decode(jpeg: &[u8]) -> Value {
    let photo = EncodedImage::open(jpeg).unwrap();
    json!({"colour": median_ms(15, |_| photo.decode::<3>()), "grey": median_ms(15, |_| photo.decode::<1>())})
}
