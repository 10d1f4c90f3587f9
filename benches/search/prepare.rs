//! A large gallery of made-up faces, with real ones planted among them.

use std::f64::consts::PI;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use likeness::algebra::{centre, eigen, scatter, stack};
use likeness::cli::folder::{PhotoFile, list_photos};
use likeness::dfm::bstring::{BITS, BString};
use likeness::dfm::calibration::{Calibration, DEFAULT_FALSE_ACCEPT_RATE};
use likeness::dfm::competition::compete;
use likeness::dfm::decision::Decider;
use likeness::dfm::encoder::Encoder;
use likeness::dfm::encoding::Encoding;
use likeness::dfm::evidence::Hearing;
use likeness::dfm::expansion::expand;
use likeness::dfm::features::Features;
use likeness::dfm::fidelity::Fidelity;
use likeness::dfm::imprint::Imprint;
use likeness::dfm::panel::Panel;
use likeness::dfm::rivals::Stakes;
use likeness::dfm::similarity::SimilarityScale;
use likeness::dfm::statistics::Statistics;
use likeness::eval::rng;
use likeness::model::Model;
use likeness::vision::decode::EncodedImage;
use ndarray::{Array1, Array2, Axis};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use crate::files::Prepared;

const FACES_PER_DRAW: usize = 1000;
/// Enough to count misses of one in 10,000.
const MATCHES: usize = 100_000;

/// Each person's photos in which a face is found.
fn read_people(model: &Model, folder: &Path) -> Vec<Vec<Features>> {
    let features_of = |photo: &PhotoFile| {
        let image = EncodedImage::open(fs::read(&photo.path).ok()?).ok()?;
        let face = model.engine.as_ref()?.main_face(&image).ok()??;
        Some(model.kind.features(face.embedding.values()))
    };
    let photos = list_photos(folder).unwrap();
    photos
        .par_chunk_by(|a, b| a.subject == b.subject)
        .map(|photos| Vec::from_iter(photos.iter().filter_map(features_of)))
        .filter(|photos| !photos.is_empty())
        .collect()
}

/// The Gaussian that has the mean and covariance of the real faces after whitening.
struct Population {
    mean: Array1<f32>,
    colouring: Array2<f32>,
}

impl Population {
    fn like(people: &[Vec<Features>], encoder: &Encoder) -> Self {
        let whitened = people.iter().flatten().map(|face| encoder.whitened(face));
        let mut whitened = stack(&Vec::from_iter(whitened));
        let mean = centre(&mut whitened);
        let (variances, axes) = eigen(&scatter(&whitened));
        let deviations = variances.mapv(|variance| variance.max(0.0).sqrt());
        let colouring = axes * &deviations.insert_axis(Axis(1));
        Self { mean, colouring }
    }

    /// As differences from the mean.
    fn draw(&self, seed: usize) -> Array2<f32> {
        let mut rng = rng(seed);
        let shape = (FACES_PER_DRAW, self.mean.len());
        let noise = Array2::from_shape_simple_fn(shape, || rng.sample::<f32, _>(StandardNormal));
        noise.dot(&self.colouring)
    }

    /// Through the rest of the real encoder.
    fn encode(&self, differences: Array2<f32>) -> Vec<BString> {
        let faces = differences + &self.mean;
        let rows = faces.rows().into_iter();
        Vec::from_iter(rows.map(|row| compete(&expand(&row.to_vec()), BITS, BITS / 2)))
    }

    /// Pairs that are as far apart as the `distances`, in turn.
    fn pairs(&self, seed: usize, distances: &[f64]) -> Vec<(BString, BString)> {
        let angle = |row| (PI * distances[(seed * FACES_PER_DRAW + row) % distances.len()]) as f32;
        let angles = Array2::from_shape_fn((FACES_PER_DRAW, 1), |(row, _)| angle(row));
        let faces = self.draw(2 * seed);
        let mates = &faces * angles.cos() + self.draw(2 * seed + 1) * angles.sin();
        self.encode(faces)
            .into_iter()
            .zip(self.encode(mates))
            .collect()
    }
}

pub fn prepare(model: &Model, folder: &Path, faces: usize) -> Prepared {
    let people = read_people(model, folder);
    let statistics = Statistics::of(people.iter().map(|photos| &photos[0]));
    let norm = model.freeze(&statistics, people.len());
    let encoder = Arc::new(model.encoder(Encoding::default(), norm));
    let population = Population::like(&people, &encoder);
    let draws = faces / FACES_PER_DRAW;
    let made_up = (0..draws).into_par_iter();
    let made_up = made_up.flat_map_iter(|seed| population.encode(population.draw(seed)));
    let mut gallery: Vec<BString> = made_up.collect();

    let stride = Panel::stride(faces) as usize;
    let seated = (0..).zip(gallery.iter().copied()).step_by(stride);
    let panel = Panel::of(&Vec::from_iter(seated));
    let cohort = model.cohort(&encoder);
    let scale = SimilarityScale::of(Encoding::default());
    let calibration = Calibration::of(Hearing {
        panel: &panel,
        cohort: cohort.as_ref(),
        scale,
        usual_loss: None,
        subjects: faces,
        subjects_in_norm: faces,
    });
    let decider = Decider {
        scale,
        cohort: cohort.as_ref(),
        evidence: calibration.evidence.as_ref(),
        panel: &panel,
    };
    let stakes = Stakes {
        false_accept_rate: DEFAULT_FALSE_ACCEPT_RATE,
        faces,
    };

    let mut distances = own_distances(&people, &encoder);
    // Pairs that are farther than this never match, and would only take time.
    let threshold = scale.differing(calibration.loosest_level(stakes).unwrap());
    distances.retain(|&distance| distance < f64::from(threshold) / BITS as f64 + 0.05);
    let (enrolled, matches): (Vec<_>, _) = (draws..)
        .map(|seed| population.pairs(seed, &distances))
        .flat_map(|pairs| accepted(pairs, &decider, stakes))
        .take(MATCHES)
        .unzip();
    gallery[..MATCHES].copy_from_slice(&enrolled);
    Prepared {
        probes: plant(&people, &encoder, &mut gallery[MATCHES..]),
        gallery,
        matches,
        threshold,
    }
}

/// From each person's first photo to their others.
fn own_distances(people: &[Vec<Features>], encoder: &Encoder) -> Vec<f64> {
    let mut distances = Vec::new();
    for photos in people {
        let first = encoder.encode(&photos[0]);
        distances.extend(
            photos[1..]
                .iter()
                .map(|photo| first.distance(&encoder.encode(photo))),
        );
    }
    distances
}

/// As photos of the best quality, whose thresholds are the loosest.
fn accepted(
    pairs: Vec<(BString, BString)>,
    decider: &Decider,
    stakes: Stakes,
) -> Vec<(BString, BString)> {
    let fidelity = Some(Fidelity::nearest(1.0));
    let profile = |bits| decider.profile(Imprint { bits, fidelity });
    let is_match = |&(face, mate): &_| {
        decider
            .decide(&profile(mate), &profile(face), stakes)
            .is_match()
    };
    pairs.into_par_iter().filter(is_match).collect()
}

/// Plants every second person, and returns photos of planted people and of strangers in turn.
fn plant(people: &[Vec<Features>], encoder: &Encoder, gallery: &mut [BString]) -> Vec<BString> {
    let spacing = gallery.len() / people.len() * 2;
    let mut probes = Vec::new();
    for (place, [planted, stranger]) in people.as_chunks().0.iter().enumerate() {
        gallery[place * spacing] = encoder.encode(&planted[0]);
        if let Some(another) = planted.get(1) {
            probes.extend([another, &stranger[0]].map(|face| encoder.encode(face)));
        }
    }
    probes
}
