use fearless_simd::Level;
use ndarray::Array2;
use proptest::prelude::*;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::convolution::{Convolution, Reach};
use super::layer::Layer;
use super::map::FeatureMap;

fn levels() -> impl Iterator<Item = Level> {
    let levels = [
        Some(Level::new()),
        #[cfg(target_arch = "x86_64")]
        Level::new().as_avx2().map(Level::Avx2),
        Some(Level::baseline()),
    ];
    levels.into_iter().flatten()
}

/// What one output channel reads around a pixel, in the order of its weights.
fn inputs_of(map: &FeatureMap, reach: Reach, [x, y]: [usize; 2], output: usize) -> Vec<f32> {
    let (radius, stride, channels) = match reach {
        Reach::Pointwise => (0, 1, 0..map.channels),
        Reach::Depthwise { stride } => (1, stride, output..output + 1),
        Reach::Full { stride } => (1, stride, 0..map.channels),
    };
    let around = |at: usize| (-radius..=radius).map(move |step| (at * stride) as isize + step);
    let mut inputs = Vec::new();
    for y in around(y) {
        for x in around(x) {
            let pixel = map.row(y).chunks(map.channels).nth(x.cast_unsigned());
            inputs.extend(
                channels
                    .clone()
                    .map(|at| pixel.map_or(0.0, |pixel| pixel[at])),
            );
        }
    }
    inputs
}

/// With the channels of its input and its output, and how far rounding may take it.
fn kinds() -> impl Strategy<Value = (Reach, usize, usize, f32)> {
    prop_oneof![
        Just((Reach::Pointwise, 32, 10, 1e-4)),
        Just((Reach::Pointwise, 192, 48, 0.2)),
        (1..=2usize).prop_map(|stride| (Reach::Depthwise { stride }, 48, 48, 1e-4)),
        (1..=2usize).prop_map(|stride| (Reach::Full { stride }, 3, 32, 1e-4)),
    ]
}

proptest! {
    #![proptest_config(crate::seeded(48))]

    #[test]
    fn every_instruction_set_agrees_with_the_naive_convolution(
        seed: u64,
        (reach, channels, outputs, tolerance) in kinds(),
        width in 1..20usize,
        height in 1..20usize,
    ) {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut random = || rng.random_range(-1.0..1.0);
        let mut input = FeatureMap::new(width, height, channels);
        input.values_mut().fill_with(&mut random);
        let length = inputs_of(&input, reach, [0, 0], 0).len();
        let weights = Array2::from_shape_simple_fn((outputs, length), &mut random);
        let biases = Vec::from_iter((0..outputs).map(|_| random()));
        let slopes = Vec::from_iter((0..outputs).map(|_| random()));
        let layer = Layer::from(Convolution {
            reach,
            weights: weights.clone(),
            biases: biases.clone(),
            slopes: slopes.clone(),
        });
        for level in levels() {
            let map = layer.run(level, &[&input]);
            for (place, pixel) in map.values().chunks(map.channels).enumerate() {
                for output in 0..outputs {
                    let at = [place % map.width, place / map.width];
                    let inputs = ndarray::arr1(&inputs_of(&input, reach, at, output));
                    let sum = weights.row(output).dot(&inputs) + biases[output];
                    let expected = if sum < 0.0 { sum * slopes[output] } else { sum };
                    prop_assert!((pixel[output] - expected).abs() < tolerance, "{level:?}");
                }
            }
        }
    }
}
