//! One step of a fused network.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::convolution::{Affine, Convolution, Reach};
use super::depthwise::Depthwise;
use super::map::{Block, FeatureMap, LANES};
use super::pointwise::Pointwise;
use super::quantized::{BYTES_AT_ONCE, Quantized};

/// From this many inputs, 8 bits save more than converting to them costs.
const LEAST_QUANTIZED_INPUTS: usize = 128;

/// Map 0 is the picture, and each step makes the next.
pub struct Step {
    pub layer: Layer,
    pub inputs: Vec<usize>,
}

pub enum Layer {
    Pointwise(Pointwise),
    Quantized(Quantized),
    Depthwise(Depthwise),
    Full {
        weights: Pointwise,
        stride: usize,
    },
    Affine(Affine),
    /// The largest of each 2x2 pixels.
    MaxPool,
    /// Each pixel becomes 2x2.
    Upsample,
    Add,
    Sigmoid,
    /// The whole map as one pixel.
    Flatten,
    /// Drops the channels that only filled up a block.
    Keep {
        channels: usize,
    },
}

impl From<Convolution> for Layer {
    fn from(convolution: Convolution) -> Self {
        let (outputs, inputs) = convolution.weights.dim();
        let is_wide = inputs >= LEAST_QUANTIZED_INPUTS
            && inputs.is_multiple_of(BYTES_AT_ONCE)
            && outputs.is_multiple_of(LANES);
        match convolution.reach {
            Reach::Pointwise if is_wide => Self::Quantized(Quantized::new(&convolution)),
            Reach::Pointwise => Self::Pointwise(Pointwise::new(&convolution)),
            Reach::Depthwise { stride } => Self::Depthwise(Depthwise::new(&convolution, stride)),
            Reach::Full { stride } => Self::Full {
                weights: Pointwise::new(&convolution),
                stride,
            },
        }
    }
}

impl Layer {
    pub fn run(&self, level: Level, inputs: &[&FeatureMap]) -> FeatureMap {
        let input = inputs[0];
        match self {
            Self::Pointwise(layer) => layer.run(level, input),
            Self::Quantized(layer) => layer.run(level, input),
            Self::Depthwise(layer) => layer.run(level, input),
            Self::Full { weights, stride } => weights.run_on_patches(level, input, *stride),
            Self::Affine(affine) => transformed(input, affine),
            Self::MaxPool => dispatch!(level, simd => max_pooled(simd, input)),
            Self::Upsample => upsampled(input),
            Self::Add => {
                let sums = input.values().iter().zip(inputs[1].values());
                filled(
                    input.with_channels(input.channels),
                    sums.map(|(a, b)| a + b),
                )
            }
            Self::Sigmoid => {
                let sigmoids = input.values().iter().map(|x| 1.0 / (1.0 + (-x).exp()));
                filled(input.with_channels(input.channels), sigmoids)
            }
            Self::Flatten => {
                let pixel = FeatureMap::new(1, 1, input.values().len());
                filled(pixel, input.values().iter().copied())
            }
            Self::Keep { channels } => first_channels(input, *channels),
        }
    }
}

fn filled(mut map: FeatureMap, values: impl Iterator<Item = f32>) -> FeatureMap {
    for (place, value) in map.values_mut().iter_mut().zip(values) {
        *place = value;
    }
    map
}

/// The scales and shifts repeat as often as it takes.
fn transformed(input: &FeatureMap, affine: &Affine) -> FeatureMap {
    let mut output = input.with_channels(input.channels);
    let period = affine.scales.len();
    let pixels = input.values().chunks(period);
    for (output, pixel) in output.values_mut().chunks_mut(period).zip(pixels) {
        let factors = affine.scales.iter().zip(&affine.shifts);
        for ((output, value), (scale, shift)) in output.iter_mut().zip(pixel).zip(factors) {
            *output = value * scale + shift;
        }
    }
    output
}

fn first_channels(input: &FeatureMap, channels: usize) -> FeatureMap {
    let mut output = input.with_channels(channels);
    let pixels = input.values().chunks(input.channels);
    for (output, pixel) in output.values_mut().chunks_mut(channels).zip(pixels) {
        output.copy_from_slice(&pixel[..channels]);
    }
    output
}

#[inline(always)]
fn max_pooled<S: Simd>(simd: S, input: &FeatureMap) -> FeatureMap {
    let blocks = input.channels / LANES;
    let mut output = FeatureMap::new(input.width / 2, input.height / 2, input.channels);
    for (y, row) in output.rows_mut() {
        let [upper, lower]: [&[Block]; 2] = [2 * y, 2 * y + 1].map(|y| cast_slice(input.row(y)));
        for (x, pixel) in cast_slice_mut::<_, Block>(row)
            .chunks_exact_mut(blocks)
            .enumerate()
        {
            for (left, block) in (2 * x * blocks..).zip(pixel) {
                let right = left + blocks;
                let above = upper[left].load(simd).max(upper[right].load(simd));
                let below = lower[left].load(simd).max(lower[right].load(simd));
                block.0 = above.max(below).to_array();
            }
        }
    }
    output
}

fn upsampled(input: &FeatureMap) -> FeatureMap {
    let channels = input.channels;
    let mut output = FeatureMap::new(2 * input.width, 2 * input.height, channels);
    for (y, row) in output.rows_mut() {
        for (x, pixel) in row.chunks_mut(channels).enumerate() {
            pixel.copy_from_slice(&input.row(y / 2)[x / 2 * channels..][..channels]);
        }
    }
    output
}
