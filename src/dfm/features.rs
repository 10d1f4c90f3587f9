//! What an engine says about a face, before any norm.

use std::ops::RangeInclusive;

use crate::linear::scale_to_unit;

/// The stored value that stands for 1.
pub const FULL_SCALE: f32 = i16::MAX as f32;
/// How many values a face can have.
pub const DIMENSIONS: RangeInclusive<usize> = 16..=8192;

/// Values from -1 to 1 in fixed point. They are rounded once, here, so that sums are exact and a
/// stored face encodes to the same bits as a fresh one.
#[derive(Clone, Debug, PartialEq)]
pub struct Features(pub Vec<i16>);

impl Features {
    /// Scales each group of values to unit length: each jet of a model graph, or a whole embedding.
    pub fn new(mut values: Vec<f32>, group: usize) -> Self {
        values.chunks_mut(group).for_each(scale_to_unit);
        Self::rounded(values.into_iter())
    }

    /// Without scaling, as for a mean of faces.
    pub fn rounded(values: impl Iterator<Item = f32>) -> Self {
        Self(values.map(to_fixed_point).collect())
    }

    pub fn dimensions(&self) -> usize {
        self.0.len()
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = f32> {
        self.0.iter().map(|&value| f32::from(value) / FULL_SCALE)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let (pairs, _) = bytes.as_chunks();
        Self(pairs.iter().copied().map(i16::from_le_bytes).collect())
    }
}

/// Rounds half away from zero.
fn to_fixed_point(value: f32) -> i16 {
    (value * FULL_SCALE + 0.5f32.copysign(value)) as i16
}
