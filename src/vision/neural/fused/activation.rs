//! The bias and the rectifier, which a convolution applies before it stores a sum.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::convolution::Convolution;
use super::map::Block;

/// For one block of output channels.
#[derive(Clone, Copy)]
pub struct Activation {
    pub bias: Block,
    slope: Block,
}

impl Activation {
    pub fn all_of(convolution: &Convolution) -> Vec<Self> {
        let biases = Block::all_of(&convolution.biases);
        let slopes = Block::all_of(&convolution.slopes);
        let both = biases.into_iter().zip(slopes);
        both.map(|(bias, slope)| Self { bias, slope }).collect()
    }

    /// PReLU: a negative sum is multiplied by its channel's slope.
    #[inline(always)]
    pub fn rectified<S: Simd>(&self, simd: S, sum: f32x16<S>) -> Block {
        let negative = sum.min(0.0);
        let rectified = negative.mul_add(self.slope.load(simd), sum.max(0.0));
        Block(rectified.to_array())
    }
}
