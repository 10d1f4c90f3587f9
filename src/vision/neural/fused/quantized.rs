//! Wide pointwise convolutions, as matrix products of 8-bit integers.
//!
//! Each output channel's weights have their own scale, and each pixel's inputs their own scale and
//! offset. The integer sums are exact, and so the same on every processor.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, f32x16, i32x16, u8x64, u32x16};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::NdTensorView;

use super::activation::Activation;
use super::convolution::Convolution;
use super::map::{Block, FeatureMap, LANES};

/// AVX2 adds two products in 16 bits, which holds them only if one factor is a bit short.
const LARGEST_INPUT: f32 = 127.0;
const LARGEST_WEIGHT: f32 = 127.0;
/// So many that the weights are read seldom, and so few that their sums stay in the cache.
const PIXELS_AT_ONCE: usize = 256;
/// The inputs are a multiple of this.
pub const BYTES_AT_ONCE: usize = 4 * LANES;

thread_local! {
    /// It cannot be shared, and making one asks the processor what it can do.
    static MULTIPLIER: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

pub struct Quantized {
    weights: PackedBMatrix<i8>,
    scales: Vec<Block>,
    /// Of each output channel's weights, as rounded. A pixel's offset is multiplied by it.
    weight_sums: Vec<Block>,
    activations: Vec<Activation>,
}

/// An input is `least + step * integer`.
#[derive(Clone, Copy)]
struct Quantization {
    least: f32,
    step: f32,
}

impl Quantized {
    pub fn new(convolution: &Convolution) -> Self {
        let mut integers = Vec::new();
        let mut scales = Vec::new();
        let mut weight_sums = Vec::new();
        for weights in convolution.weights.rows() {
            let largest = weights.fold(f32::MIN_POSITIVE, |most, weight| most.max(weight.abs()));
            let rounded = weights.mapv(|weight| (weight / largest * LARGEST_WEIGHT).round());
            let scale = largest / LARGEST_WEIGHT;
            integers.extend(rounded.iter().map(|&weight| weight as i8));
            scales.push(scale);
            weight_sums.push(rounded.sum() * scale);
        }
        let matrix = NdTensorView::from_data(convolution.weights.dim().into(), &integers[..]);
        Self {
            weights: MULTIPLIER.with(|multiplier| multiplier.prepack_b(matrix.transposed())),
            scales: Block::all_of(&scales),
            weight_sums: Block::all_of(&weight_sums),
            activations: Activation::all_of(convolution),
        }
    }

    pub fn run(&self, level: Level, input: &FeatureMap) -> FeatureMap {
        let inputs = input.channels;
        let outputs = self.scales.len() * LANES;
        let mut output = input.with_channels(outputs);
        let mut integers = Vec::new();
        let mut quantizations = Vec::new();
        let strips = input.blocks().chunks(PIXELS_AT_ONCE * inputs / LANES);
        let output_strips = output
            .blocks_mut()
            .chunks_mut(PIXELS_AT_ONCE * outputs / LANES);
        for (strip, output) in strips.zip(output_strips) {
            integers.resize(strip.len() * LANES, 0);
            quantizations.clear();
            let pixels = strip
                .chunks(inputs / LANES)
                .zip(integers.chunks_mut(inputs));
            dispatch!(level, simd => for (pixel, integers) in pixels {
                quantizations.push(quantize(simd, pixel, integers));
            });
            self.multiply(&integers, inputs, bytemuck::cast_slice_mut(output));
            dispatch!(level, simd => self.activate(simd, &quantizations, output));
        }
        output
    }

    fn multiply(&self, integers: &[u8], inputs: usize, sums: &mut [i32]) {
        let pixels = NdTensorView::from_data([integers.len() / inputs, inputs], integers);
        let pixels = GemmInputA::Unpacked(pixels);
        let weights = GemmInputB::Packed(&self.weights);
        MULTIPLIER
            .with(|multiplier| multiplier.gemm(sums, pixels, weights, GemmOptions::default()))
            .expect("the layers fit together");
    }

    /// Turns integer sums into the layer's outputs, in their place.
    #[inline(always)]
    fn activate<S: Simd>(&self, simd: S, quantizations: &[Quantization], output: &mut [Block]) {
        for (pixel, quantization) in output.chunks_mut(self.scales.len()).zip(quantizations) {
            let factors = self.scales.iter().zip(&self.weight_sums);
            let blocks = pixel.iter_mut().zip(&self.activations);
            for ((block, activation), (scale, weight_sum)) in blocks.zip(factors) {
                let integer_sum: i32x16<S> = block.load(simd).bitcast();
                let integer_sum: f32x16<S> = integer_sum.to_float();
                let offset = weight_sum
                    .load(simd)
                    .mul_add(quantization.least, activation.bias.load(simd));
                let sum = integer_sum.mul_add(scale.load(simd) * quantization.step, offset);
                *block = activation.rectified(simd, sum);
            }
        }
    }
}

#[inline(always)]
fn quantize<S: Simd>(simd: S, pixel: &[Block], integers: &mut [u8]) -> Quantization {
    let mut least = pixel[0].load(simd);
    let mut most = least;
    for block in pixel {
        least = least.min(block.load(simd));
        most = most.max(block.load(simd));
    }
    let least = least.reduce_min();
    let step = ((most.reduce_max() - least) / LARGEST_INPUT).max(f32::MIN_POSITIVE);
    let per_step = step.recip();

    let (fours, _) = pixel.as_chunks::<4>();
    for (four, bytes) in fours.iter().zip(integers.as_chunks_mut().0) {
        let mut words = [u32x16::splat(simd, 0); 4];
        for (word, block) in words.iter_mut().zip(four) {
            let steps = (block.load(simd) - least).mul_add(per_step, 0.5);
            *word = steps.to_int::<i32x16<S>>().bitcast();
        }
        let low = simd.relaxed_narrow_u32x16(words[0], words[1]);
        let high = simd.relaxed_narrow_u32x16(words[2], words[3]);
        let narrow: u8x64<S> = simd.relaxed_narrow_u16x32(low, high);
        narrow.store_array(bytes);
    }
    Quantization { least, step }
}
