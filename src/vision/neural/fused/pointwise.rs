//! Narrow convolutions, in floats. Their sums are short, so they are made here: without packing,
//! and with the activation applied before they are stored.

use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16};

use super::activation::Activation;
use super::convolution::{Convolution, KERNEL_SIDE};
use super::map::{Block, FeatureMap, LANES};

/// How many pixels' sums fit in the registers of AVX2.
const PIXELS_AT_ONCE: usize = 6;

pub struct Pointwise {
    inputs: usize,
    /// For each block of outputs, the weights of each input.
    weights: Vec<Vec<Block>>,
    activations: Vec<Activation>,
}

impl Pointwise {
    pub fn new(convolution: &Convolution) -> Self {
        let by_input = convolution.weights.columns().into_iter();
        let by_input = Vec::from_iter(by_input.map(|weights| Block::all_of(&weights.to_vec())));
        let of_block = |block: usize| by_input.iter().map(|weights| weights[block]).collect();
        Self {
            inputs: by_input.len(),
            weights: (0..by_input[0].len()).map(of_block).collect(),
            activations: Activation::all_of(convolution),
        }
    }

    fn channels(&self) -> usize {
        self.weights.len() * LANES
    }

    pub fn run(&self, level: Level, input: &FeatureMap) -> FeatureMap {
        let mut output = input.with_channels(self.channels());
        dispatch!(level, simd => self.pixels(simd, input.values(), output.blocks_mut()));
        output
    }

    /// A full 3x3 convolution of a colour picture: each patch counts as one pixel.
    pub fn run_on_patches(&self, level: Level, picture: &FeatureMap, stride: usize) -> FeatureMap {
        let [width, height] = [picture.width, picture.height].map(|side| side.div_ceil(stride));
        let mut output = FeatureMap::new(width, height, self.channels());
        let mut patches = vec![Patch::default(); width];
        for (y, row) in output.rows_mut() {
            cut_patches(picture, y * stride as isize, stride, &mut patches);
            let patches = bytemuck::cast_slice(&patches);
            dispatch!(level, simd => self.pixels(simd, patches, cast_slice_mut(row)));
        }
        output
    }

    #[inline(always)]
    fn pixels<S: Simd>(&self, simd: S, input: &[f32], output: &mut [Block]) {
        let blocks = self.weights.len();
        let mut inputs = input.chunks_exact(PIXELS_AT_ONCE * self.inputs);
        let mut outputs = output.chunks_exact_mut(PIXELS_AT_ONCE * blocks);
        for (input, output) in inputs.by_ref().zip(&mut outputs) {
            self.tile::<S, PIXELS_AT_ONCE>(simd, input, output);
        }
        let inputs = inputs.remainder().chunks_exact(self.inputs);
        for (input, output) in inputs.zip(outputs.into_remainder().chunks_exact_mut(blocks)) {
            self.tile::<S, 1>(simd, input, output);
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const PIXELS: usize>(&self, simd: S, input: &[f32], output: &mut [Block]) {
        let blocks = self.weights.len();
        let mut pixels = [input; PIXELS];
        for (place, pixel) in pixels.iter_mut().enumerate() {
            *pixel = &input[place * self.inputs..][..self.inputs];
        }
        for (block, activation) in self.activations.iter().enumerate() {
            let weights = &self.weights[block][..self.inputs];
            let mut sums = [activation.bias.load(simd); PIXELS];
            for (channel, weight) in weights.iter().enumerate() {
                let weight = weight.load(simd);
                for (sum, pixel) in sums.iter_mut().zip(pixels) {
                    *sum = f32x16::splat(simd, pixel[channel]).mul_add(weight, *sum);
                }
            }
            for (place, sum) in sums.into_iter().enumerate() {
                output[place * blocks + block] = activation.rectified(simd, sum);
            }
        }
    }
}

type Colour = [f32; 3];
type Patch = [[Colour; KERNEL_SIDE]; KERNEL_SIDE];

/// Those around every `stride`th pixel of row `y`. What lies outside the picture is zero.
fn cut_patches(picture: &FeatureMap, y: isize, stride: usize, patches: &mut [Patch]) {
    for (place, down) in [-1, 0, 1].into_iter().enumerate() {
        let row: &[Colour] = picture.row(y + down).as_chunks().0;
        for (x, patch) in (0..).step_by(stride).zip(&mut *patches) {
            let at = |across| row.get(usize::wrapping_add_signed(x, across)).copied();
            let inside = row.get(x.wrapping_sub(1)..).and_then(<[_]>::first_chunk);
            patch[place] = match inside {
                Some(&pixels) => pixels,
                None => [-1, 0, 1].map(|across| at(across).unwrap_or_default()),
            };
        }
    }
}
