//! What an engine says about a face, before any norm.

use crate::linear::scale_to_unit;

/// One feature's full scale.
pub const ONE: f32 = i16::MAX as f32;

/// Values from -1 to 1 in fixed point. They are rounded once, here, so that sums are exact and a
/// stored face encodes to the same bits as a fresh one.
#[derive(Clone, Debug, PartialEq)]
pub struct Features(pub Vec<i16>);

impl Features {
    /// Scales each group of `group` values to unit length: each jet of a model graph, or a whole embedding.
    pub fn new(mut values: Vec<f32>, group: usize) -> Self {
        values.chunks_mut(group).for_each(scale_to_unit);
        Self(
            values
                .iter()
                .map(|value| (value * ONE + 0.5f32.copysign(*value)) as i16)
                .collect(),
        )
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = f32> {
        self.0.iter().map(|&value| f32::from(value) / ONE)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(
            bytes
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(i16::from_le_bytes)
                .collect(),
        )
    }
}
