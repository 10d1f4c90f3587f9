//! A 3x3 convolution of each channel by itself.

use std::array::from_fn;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

use super::activation::Activation;
use super::convolution::{Convolution, KERNEL_SIDE};
use super::map::{Block, FeatureMap};

type Taps = [[Block; KERNEL_SIDE]; KERNEL_SIDE];

pub struct Depthwise {
    stride: usize,
    /// For each block of channels.
    kernels: Vec<Taps>,
    activations: Vec<Activation>,
}

impl Depthwise {
    pub fn new(convolution: &Convolution, stride: usize) -> Self {
        let taps = convolution.weights.columns().into_iter();
        let taps = Vec::from_iter(taps.map(|tap| Block::all_of(&tap.to_vec())));
        let kernel = |block| from_fn(|y| from_fn(|x| taps[y * KERNEL_SIDE + x][block]));
        Self {
            stride,
            kernels: (0..taps[0].len()).map(kernel).collect(),
            activations: Activation::all_of(convolution),
        }
    }

    pub fn run(&self, level: Level, input: &FeatureMap) -> FeatureMap {
        let [width, height] = [input.width, input.height].map(|side| side.div_ceil(self.stride));
        let mut output = FeatureMap::new(width, height, input.channels);
        for (y, row) in output.rows_mut() {
            let middle = y * self.stride as isize;
            let around = [-1, 0, 1].map(|down| cast_slice(input.row(middle + down)));
            dispatch!(level, simd => self.row(simd, around, cast_slice_mut(row)));
        }
        output
    }

    /// A block of channels at a time, so that its kernel stays in registers.
    #[inline(always)]
    fn row<S: Simd>(&self, simd: S, around: [&[Block]; KERNEL_SIDE], output: &mut [Block]) {
        let blocks = self.kernels.len();
        for block in 0..blocks {
            let kernel = self.kernels[block];
            let activation = self.activations[block];
            let mut left = block.wrapping_sub(blocks);
            for pixel in output[block..].iter_mut().step_by(blocks) {
                let mut sums = [f32x16::splat(simd, 0.0); KERNEL_SIDE];
                sums[0] = activation.bias.load(simd);
                for y in 0..KERNEL_SIDE {
                    for (x, weight) in kernel[y].iter().enumerate() {
                        // What lies outside the map counts as zero.
                        if let Some(value) = around[y].get(left.wrapping_add(x * blocks)) {
                            sums[y] = value.load(simd).mul_add(weight.load(simd), sums[y]);
                        }
                    }
                }
                *pixel = activation.rectified(simd, sums[0] + sums[1] + sums[2]);
                left = left.wrapping_add(self.stride * blocks);
            }
        }
    }
}
