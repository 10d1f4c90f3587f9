//! Boosts the face finder, mining harder non-faces as it grows.

use glam::{Affine2, UVec2, Vec2};
use image::metadata::Orientation;
use multiversion::multiversion;
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::sample::{Sample, jitter, rng};
use crate::vision::gabor::finder::{
    Finder, SIZE_STEP, Stage, Test, Tree, WINDOW, WINDOW_IN_FACE, toned,
};
use crate::vision::gabor::wavelet::FACE_SIDE;
use crate::vision::geometry::{Bounds, scale_of};
use crate::vision::picture::Raster;

type Window = [u8; WINDOW * WINDOW];

const STAGES: usize = 64;
const TREES_PER_STAGE: usize = 12;
const COPIES_PER_FACE: usize = 12;
/// The share of the faces that each stage may lose.
const LOSS_PER_STAGE: f32 = 0.000_3;
/// A vote of this size multiplies a window's odds by e.
const VOTE_UNIT: f32 = 48.0;

/// No face is upright in a photo that is turned like this, bystanders included.
pub const TURNS: [Orientation; 6] = [
    Orientation::Rotate90,
    Orientation::Rotate180,
    Orientation::Rotate270,
    Orientation::FlipVertical,
    Orientation::Rotate90FlipH,
    Orientation::Rotate270FlipH,
];

/// Windows of one class, with their running scores.
struct Class {
    /// 1 for faces, -1 for the rest.
    sign: f32,
    windows: Vec<(Window, i16)>,
}

pub fn train(samples: &[Sample], mean_shape: &[Vec2]) -> Finder {
    let faces = (0..samples.len() * COPIES_PER_FACE).into_par_iter();
    let faces = faces.map(|i| {
        (
            face_window(&samples[i % samples.len()], mean_shape, &mut rng(1, i)),
            0,
        )
    });
    let mut faces = Class {
        sign: 1.0,
        windows: faces.collect(),
    };
    let mut others = Class {
        sign: -1.0,
        windows: Vec::new(),
    };
    let mut finder = Finder::default();
    for stage in 0..STAGES {
        let mut rng = rng(2, stage);
        if [0, 1, 2, 3, 5, 8, 12, 18, 26, 38].contains(&stage) {
            others.windows = mine(&finder, samples, mean_shape, faces.windows.len(), &mut rng);
        }
        if others.windows.is_empty() {
            break;
        }
        let trees = (0..TREES_PER_STAGE)
            .map(|_| grow(&mut faces, &mut others, &mut rng))
            .collect();
        let mut scores: Vec<i16> = faces.windows.iter().map(|&(_, score)| score).collect();
        let lost = (scores.len() as f32 * LOSS_PER_STAGE) as usize;
        let least = *scores.select_nth_unstable(lost).1;
        faces.windows.retain(|&(_, score)| score >= least);
        tracing::debug!(
            stage,
            least,
            passing = others.windows.iter().filter(|w| w.1 >= least).count()
        );
        finder.stages.push(Stage { trees, least });
    }
    finder
}

/// A face as the nearest window would see it.
fn face_window(sample: &Sample, mean_shape: &[Vec2], rng: &mut ChaCha8Rng) -> Window {
    let sample = sample.varied(mean_shape, rng);
    let turn = if rng.random_bool(0.4) { 0.4 } else { 0.15 };
    let pose =
        sample.pose(mean_shape) * jitter(rng, 2.4, turn, SIZE_STEP.ln() * 0.55) * WINDOW_IN_FACE;
    // The pyramid's levels are made from one another, so they differ in sharpness.
    let side = rng.random_range(WINDOW..2 * WINDOW);
    let pose = pose * Affine2::from_scale(Vec2::splat(WINDOW as f32 / side as f32));
    let greys = sample.picture.excerpt(pose, side).crop(pose, side);
    let raster = Raster {
        size: UVec2::splat(side as u32),
        pixels: greys.iter().map(|&[grey]| [grey as u8]).collect(),
    };
    let window = toned(&raster).resized(UVec2::splat(WINDOW as u32));
    std::array::from_fn(|i| window.pixels[i][0])
}

/// About `wanted` non-faces that the finder still accepts, a few from each view of each photo.
fn mine(
    finder: &Finder,
    samples: &[Sample],
    mean_shape: &[Vec2],
    wanted: usize,
    rng: &mut ChaCha8Rng,
) -> Vec<(Window, i16)> {
    let turns = || TURNS.into_iter().chain([Orientation::NoTransforms]);
    let mut views: Vec<_> = samples
        .iter()
        .flat_map(|sample| turns().map(move |turn| (sample, turn)))
        .collect();
    views.shuffle(rng);
    let mut mined = Vec::new();
    for batch in views.chunks(512) {
        let seed = rng.random_range(0..1 << 30);
        mined.par_extend(
            batch
                .par_iter()
                .enumerate()
                .flat_map_iter(|(i, &(sample, turn))| {
                    non_faces(
                        finder,
                        sample,
                        mean_shape,
                        turn,
                        &mut super::sample::rng(3, seed + i),
                    )
                }),
        );
        if mined.len() >= wanted {
            break;
        }
    }
    mined
}

fn non_faces(
    finder: &Finder,
    sample: &Sample,
    mean_shape: &[Vec2],
    turn: Orientation,
    rng: &mut ChaCha8Rng,
) -> Vec<(Window, i16)> {
    const PER_VIEW: usize = 16;
    let (raster, to_picture) = sample
        .picture
        .scaled(rng.random_range(120.0..200.0) / sample.picture.size().max_element());
    let to_face = sample.pose(mean_shape).inverse() * to_picture;
    // Upright, only the subject's own column is known to hold no second face.
    let beside_subject = |window: Affine2| {
        let window = to_face * window;
        let from_face = Bounds::of_square(window, WINDOW as f32).centre() - FACE_SIDE as f32 / 2.0;
        let size = scale_of(window) / scale_of(WINDOW_IN_FACE);
        from_face.x.abs() < 36.0
            && from_face.y > -60.0
            && (from_face.length() > 28.0 || !(0.55..1.8).contains(&size))
    };
    let (mut kept, mut seen) = (Vec::new(), 0);
    finder.scan(&raster.turned(turn).0, |hit| {
        if turn != Orientation::NoTransforms || beside_subject(hit.window) {
            seen += 1;
            match kept.len() < PER_VIEW {
                true => kept.push((hit.pixels(), hit.score)),
                false => kept
                    .get_mut(rng.random_range(0..seen))
                    .into_iter()
                    .for_each(|slot| *slot = (hit.pixels(), hit.score)),
            }
        }
    });
    kept
}

/// One round of Real AdaBoost. Tests are chosen on a draw by weight, votes on every window.
fn grow(faces: &mut Class, others: &mut Class, rng: &mut ChaCha8Rng) -> Tree {
    let weights = [faces.weights(), others.weights()];
    let drawn = [faces.draw(&weights[0], rng), others.draw(&weights[1], rng)];
    let root = best_test(&drawn, rng);
    let branches = [false, true].map(|answer| {
        let side = |class: usize| {
            drawn[class]
                .iter()
                .copied()
                .filter(|window| passes(&root, window) == answer)
                .collect()
        };
        best_test(&[0, 1].map(side), rng)
    });
    let leaf = |window: &Window| {
        let answer = usize::from(passes(&root, window));
        2 * answer + usize::from(passes(&branches[answer], window))
    };
    let leaves = [&*faces, &*others]
        .map(|class| Vec::from_iter(class.windows.iter().map(|(window, _)| leaf(window))));
    let mut mass = [[1e-3f32; 4]; 2];
    for class in 0..2 {
        leaves[class]
            .iter()
            .zip(&weights[class])
            .for_each(|(&leaf, weight)| mass[class][leaf] += weight);
    }
    let votes: [i8; 4] = std::array::from_fn(|leaf| {
        (0.4 * (mass[0][leaf] / mass[1][leaf]).ln() * VOTE_UNIT).round() as i8
    });
    for (class, leaves) in [faces, others].into_iter().zip(leaves) {
        class
            .windows
            .iter_mut()
            .zip(leaves)
            .for_each(|((_, score), leaf)| *score += i16::from(votes[leaf]));
    }
    Tree {
        root,
        branches,
        votes: bytemuck::cast(votes),
    }
}

impl Class {
    /// Highest for the windows that are most wrong; they sum to 1.
    fn weights(&self) -> Vec<f32> {
        let wrongness: Vec<f32> = self
            .windows
            .iter()
            .map(|&(_, score)| -self.sign * f32::from(score) / VOTE_UNIT)
            .collect();
        let worst = wrongness.iter().copied().fold(f32::MIN, f32::max);
        // Capped, so that a few mislabelled windows cannot take all the weight.
        let weights: Vec<f32> = wrongness
            .iter()
            .map(|wrong| (wrong - worst + 2.0).min(0.0).exp())
            .collect();
        let total: f32 = weights.iter().sum();
        weights.iter().map(|weight| weight / total).collect()
    }

    fn draw(&self, weights: &[f32], rng: &mut ChaCha8Rng) -> Vec<&Window> {
        let by_weight = WeightedIndex::new(weights).expect("weights sum to 1");
        (0..self.windows.len().min(4096))
            .map(|_| &self.windows[rng.sample(&by_weight)].0)
            .collect()
    }
}

fn index([x, y]: [u8; 2]) -> usize {
    usize::from(y) * WINDOW + usize::from(x)
}

fn passes(test: &Test, window: &Window) -> bool {
    test.passes(window[index(test.bright)], window[index(test.dark)])
}

/// Of many random tests, the one that best tells the two classes apart.
fn best_test(classes: &[Vec<&Window>; 2], rng: &mut ChaCha8Rng) -> Test {
    let by_pixel = |windows: &Vec<&Window>| -> Vec<Vec<u8>> {
        (0..WINDOW * WINDOW)
            .into_par_iter()
            .map(|pixel| windows.iter().map(|window| window[pixel]).collect())
            .collect()
    };
    let pixels = classes.each_ref().map(by_pixel);
    let mut random_test = |_| {
        let bright = [(); 2].map(|()| rng.random_range(0..WINDOW as u8));
        let reach: i8 = [2, 4, 8, 23][rng.random_range(0..4)];
        let dark = bright.map(|at| {
            at.saturating_add_signed(rng.random_range(-reach..=reach))
                .min(WINDOW as u8 - 1)
        });
        Test {
            bright,
            dark,
            margin: [0, 2, 4, 7, 11, 16, 24, 36][rng.random_range(0..8)],
        }
    };
    let tests: Vec<Test> = (0..8 * classes[0].len().max(64))
        .map(&mut random_test)
        .collect();
    let overlap = |test: &Test| {
        let [faces, others] = [0, 1].map(|class| {
            count(
                test,
                &pixels[class][index(test.bright)],
                &pixels[class][index(test.dark)],
            )
        });
        let failing = (classes[0].len() - faces) * (classes[1].len() - others);
        (((faces * others) as f32).sqrt() + (failing as f32).sqrt()).to_bits()
    };
    tests
        .into_par_iter()
        .min_by_key(overlap)
        .expect("there are tests")
}

#[multiversion(targets("x86_64+avx2"))]
fn count(test: &Test, bright: &[u8], dark: &[u8]) -> usize {
    bright
        .iter()
        .zip(dark)
        .fold(0u16, |sum, (&bright, &dark)| {
            sum.wrapping_add(test.passes(bright, dark).into())
        })
        .into()
}
