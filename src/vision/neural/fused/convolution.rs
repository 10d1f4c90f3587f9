//! A convolution as it is read from a file, while the nodes after it are folded into it.

use ndarray::Array2;

pub const KERNEL_SIDE: usize = 3;

#[derive(Clone, Copy, Debug)]
pub enum Reach {
    /// Each output reads all channels of one pixel.
    Pointwise,
    /// Each output reads its own channel of 3x3 pixels.
    Depthwise { stride: usize },
    /// Each output reads all channels of 3x3 pixels.
    Full { stride: usize },
}

pub struct Convolution {
    pub reach: Reach,
    /// For each output channel, what it reads: by row, column and channel.
    pub weights: Array2<f32>,
    pub biases: Vec<f32>,
    /// Of the rectifier, below zero: 0 for ReLU, and 1 for none.
    pub slopes: Vec<f32>,
}

/// `value * scale + shift`, with a scale and a shift for each channel.
pub struct Affine {
    pub scales: Vec<f32>,
    pub shifts: Vec<f32>,
}

impl Convolution {
    pub fn outputs(&self) -> usize {
        self.weights.nrows()
    }

    pub fn is_linear(&self) -> bool {
        self.slopes.iter().all(|&slope| slope == 1.0)
    }

    /// Only a linear one can.
    pub fn absorb(&mut self, affine: &Affine) {
        for (output, mut weights) in self.weights.rows_mut().into_iter().enumerate() {
            let scale = affine.scales[output];
            weights *= scale;
            self.biases[output] = self.biases[output] * scale + affine.shifts[output];
        }
    }
}
