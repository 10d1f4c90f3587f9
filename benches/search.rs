//! The half of `benches/run` that needs the library itself. It prints JSON.
//!
//! - `prepare FOLDER OUT FACES` writes a gallery and probes.
//! - `time OUT` times the scans.
//! - `agree OUT` counts where skipping changes the answer.
//! - `decode FILE` times the JPEG decoder alone.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use likeness::algebra::{centre, eigen, scatter, stack};
use likeness::dfm::bstring::{BITS, BString, BYTES, fraction};
use likeness::dfm::calibration::{Calibration, DEFAULT_FALSE_ACCEPT_RATE};
use likeness::dfm::competition::compete;
use likeness::dfm::encoder::Encoder;
use likeness::dfm::encoding::Encoding;
use likeness::dfm::evidence::Hearing;
use likeness::dfm::expansion::expand;
use likeness::dfm::features::Features;
use likeness::dfm::panel::Panel;
use likeness::dfm::rivals::Stakes;
use likeness::dfm::similarity::SimilarityScale;
use likeness::dfm::statistics::Statistics;
use likeness::eval::rng;
use likeness::gallery::{Entry, Gallery, Kernel, Neighbour, Probe, Search};
use likeness::model::gabor_model;
use likeness::vision::decode::{EncodedImage, PictureSource};
use ndarray::{Array2, Axis};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use serde_json::{Value, json};

/// Identify's default.
const CANDIDATES: usize = 5;
const PROBES_PER_BATCH: usize = 64;
const FACES_PER_DRAW: usize = 1000;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments = arguments
        .iter()
        .map(String::as_str)
        .filter(|&argument| argument != "--bench");
    let result = match Vec::from_iter(arguments)[..] {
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

fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn features_of(photo: &Path) -> Option<Features> {
    let model = gabor_model();
    let bytes = fs::read(photo).ok()?;
    let image = EncodedImage::open(&bytes).ok()?;
    let face = model.engine.as_ref()?.faces(&image, 1).ok()?.pop()?;
    Some(model.kind.features(face.embedding.values()))
}

/// Each person's photos in which a face is found.
fn read_people(folder: &Path) -> Vec<Vec<Features>> {
    let read_person = |person: &PathBuf| -> Vec<Features> {
        sorted_entries(person)
            .iter()
            .filter_map(|photo| features_of(photo))
            .collect()
    };
    let people = sorted_entries(folder);
    people
        .par_iter()
        .map(read_person)
        .filter(|photos| !photos.is_empty())
        .collect()
}

/// They have the mean and covariance of the real faces after whitening, and go through the rest of
/// the real encoder.
fn made_up_faces(people: &[Vec<Features>], encoder: &Encoder, count: usize) -> Vec<BString> {
    let whitened = people.iter().flatten().map(|face| encoder.whitened(face));
    let mut whitened = stack(&Vec::from_iter(whitened));
    let mean = centre(&mut whitened);
    let (variances, axes) = eigen(&scatter(&whitened));
    let deviations = variances.mapv(|variance| variance.max(0.0).sqrt());
    let colouring = axes * &deviations.insert_axis(Axis(1));
    let draw = |seed| {
        let mut rng = rng(seed);
        let shape = (FACES_PER_DRAW, mean.len());
        let noise = Array2::from_shape_simple_fn(shape, || rng.sample::<f32, _>(StandardNormal));
        let faces = noise.dot(&colouring) + &mean;
        let rows = faces.rows().into_iter();
        Vec::from_iter(rows.map(|row| compete(&expand(&row.to_vec()), BITS, BITS / 2)))
    };
    (0..count / FACES_PER_DRAW)
        .into_par_iter()
        .flat_map_iter(draw)
        .collect()
}

/// Every second real person is planted among made-up faces. The probes are planted people and
/// impostors in turn.
fn prepare(folder: &Path, out: &Path, faces: usize) -> Value {
    let model = gabor_model();
    let people = read_people(folder);
    let statistics = Statistics::of(people.iter().map(|photos| &photos[0]));
    let encoder = model.encoder(Encoding::default(), model.freeze(&statistics, people.len()));
    let mut gallery = made_up_faces(&people, &encoder, faces);
    let spacing = faces / people.len() * 2;
    let mut probes = Vec::new();
    for (place, [planted, impostor]) in people.as_chunks().0.iter().enumerate() {
        gallery[place * spacing] = encoder.encode(&planted[0]);
        if let Some(genuine) = planted.get(1) {
            probes.extend([genuine, &impostor[0]].map(|face| encoder.encode(face)));
        }
    }
    fs::create_dir_all(out).unwrap();
    write_bits(&out.join("probes.bin"), &probes);
    write_bits(&out.join("gallery.bin"), &gallery);
    json!({"faces": gallery.len(), "probes": probes.len()})
}

fn write_bits(file: &Path, faces: &[BString]) {
    fs::write(
        file,
        Vec::from_iter(faces.iter().flat_map(BString::bytes).copied()),
    )
    .unwrap();
}

fn read_bits(file: &Path) -> Vec<BString> {
    fs::read(file)
        .unwrap()
        .chunks(BYTES)
        .filter_map(BString::from_bytes)
        .collect()
}

fn gallery_of(faces: &[BString]) -> Gallery {
    faces
        .iter()
        .zip(0..)
        .map(|(&bits, subject)| Entry { subject, bits })
        .collect()
}

/// The one within which a service that knows only these faces would judge a pair.
fn identify_threshold(faces: &[BString]) -> u32 {
    let stride = Panel::stride(faces.len()) as usize;
    let seated = (0..).zip(faces.iter().copied()).step_by(stride);
    let scale = SimilarityScale::of(Encoding::default());
    let calibration = Calibration::of(Hearing {
        panel: &Panel::of(&Vec::from_iter(seated)),
        cohort: None,
        scale,
        usual_loss: None,
        subjects: faces.len(),
        subjects_in_norm: faces.len(),
    });
    let stakes = Stakes {
        false_accept_rate: DEFAULT_FALSE_ACCEPT_RATE,
        faces: faces.len(),
    };
    scale.differing(calibration.loosest_level(stakes).unwrap())
}

fn probe(bits: BString, threshold: u32) -> Probe {
    Probe {
        bits,
        limit: CANDIDATES,
        threshold,
        matches_only: false,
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

fn time(out: &Path) -> Value {
    let faces = read_bits(&out.join("gallery.bin"));
    let gallery = gallery_of(&faces);
    let threshold = identify_threshold(&faces);
    let probes = read_bits(&out.join("probes.bin"))
        .into_iter()
        .cycle()
        .take(PROBES_PER_BATCH);
    let probes: Vec<Probe> = probes.map(|bits| probe(bits, threshold)).collect();
    let times = |kernel: Kernel| {
        let skipping = Search {
            kernel,
            threads: 1,
            is_rotated: true,
        };
        let exact = Search {
            is_rotated: false,
            ..skipping
        };
        let one = |search: Search, index| search.nearest(&gallery, &probes[index..=index]);
        let times = json!({
            "one": median_ms(PROBES_PER_BATCH, |index| one(skipping, index)),
            "one_exact": median_ms(9, |index| one(exact, index)),
            "batch": median_ms(3, |_| skipping.nearest(&gallery, &probes)),
        });
        json!({"kernel": kernel.name, "ms": times})
    };
    Kernel::available().into_iter().map(times).collect()
}

/// The face with so many bits flipped that it lies from just inside the threshold to as far as the
/// nearest impostor.
fn borderline(face: &BString, threshold: u32, seed: usize) -> BString {
    let mut rng = rng(seed);
    let flip = rng.random_range(fraction(threshold) - 0.02..0.42);
    BString::from_bits(&Vec::from_iter(
        (0..BITS).map(|bit| face.bit(bit) ^ rng.random_bool(flip)),
    ))
}

/// Half of the probes are impostors, and half are borderline.
fn agree(out: &Path) -> Value {
    const ENROLLED: usize = 50_000;
    let faces = read_bits(&out.join("gallery.bin"));
    let (enrolled, impostors) = faces.split_at(ENROLLED);
    let gallery = gallery_of(enrolled);
    let threshold = identify_threshold(enrolled);
    let mut probes = Vec::new();
    for (face, &impostor) in enrolled.iter().zip(impostors) {
        probes.push(probe(impostor, threshold));
        probes.push(probe(borderline(face, threshold, probes.len()), threshold));
    }
    let search = |is_rotated| -> Vec<Vec<Neighbour>> {
        let search = Search {
            kernel: Kernel::fastest(),
            threads: 1,
            is_rotated,
        };
        let batches = probes.par_chunks(PROBES_PER_BATCH);
        batches
            .flat_map(|batch| search.nearest(&gallery, batch))
            .collect()
    };
    let mut other_nearest = 0;
    let mut runners_up_found = 0;
    for (skipping, exact) in search(true).into_iter().zip(search(false)) {
        other_nearest += usize::from(skipping[0] != exact[0]);
        runners_up_found += exact[1..]
            .iter()
            .filter(|each| skipping.contains(each))
            .count();
    }
    json!({
        "probes": probes.len(),
        "other_winner": other_nearest,
        "lower_found": runners_up_found as f64 / ((CANDIDATES - 1) * probes.len()) as f64,
    })
}

fn decode(jpeg: &[u8]) -> Value {
    let image = EncodedImage::open(jpeg).unwrap();
    json!({
        "colour": median_ms(15, |_| image.decode::<3>()),
        "grey": median_ms(15, |_| image.decode::<1>()),
    })
}
