//! What passes from one layer to the next.

use std::cell::RefCell;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use fearless_simd::f32x16;
use fearless_simd::prelude::*;

pub const LANES: usize = 16;

/// As many channels as are worked on at once.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block(pub [f32; LANES]);

impl Block {
    /// The last is filled up with zeros.
    pub fn all_of(values: &[f32]) -> Vec<Self> {
        let mut blocks = vec![Self::default(); values.len().div_ceil(LANES)];
        cast_slice_mut(&mut blocks)[..values.len()].copy_from_slice(values);
        blocks
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }
}

thread_local! {
    /// The memory of dropped maps. Fresh pages would cost as much as the arithmetic.
    static SPARE: RefCell<Vec<Vec<Block>>> = const { RefCell::new(Vec::new()) };
}

/// Rows of pixels, each with its channels side by side.
pub struct FeatureMap {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    memory: Vec<Block>,
}

impl FeatureMap {
    /// Its values are left over from earlier maps, and must all be written.
    pub fn new(width: usize, height: usize, channels: usize) -> Self {
        Self {
            width,
            height,
            channels,
            memory: spare_memory((width * height * channels).div_ceil(LANES)),
        }
    }

    pub fn of_pixels(width: usize, pixels: &[[f32; 3]]) -> Self {
        let mut picture = Self::new(width, pixels.len() / width, 3);
        picture.values_mut().copy_from_slice(pixels.as_flattened());
        picture
    }

    pub fn with_channels(&self, channels: usize) -> Self {
        Self::new(self.width, self.height, channels)
    }

    pub fn values(&self) -> &[f32] {
        &cast_slice(&self.memory)[..self.width * self.height * self.channels]
    }

    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut cast_slice_mut(&mut self.memory)[..self.width * self.height * self.channels]
    }

    /// The channels must be whole blocks.
    pub fn blocks(&self) -> &[Block] {
        cast_slice(self.values())
    }

    pub fn blocks_mut(&mut self) -> &mut [Block] {
        cast_slice_mut(self.values_mut())
    }

    /// Empty above and below the map.
    #[inline(always)]
    pub fn row(&self, y: isize) -> &[f32] {
        let mut rows = self.values().chunks_exact(self.width * self.channels);
        rows.nth(y.cast_unsigned()).unwrap_or(&self.values()[..0])
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = (isize, &mut [f32])> {
        let length = self.width * self.channels;
        (0..).zip(self.values_mut().chunks_exact_mut(length))
    }
}

/// The smallest that is large enough, or else the largest, grown.
fn spare_memory(blocks: usize) -> Vec<Block> {
    let mut memory = SPARE.with_borrow_mut(|spare| {
        spare.sort_by_key(Vec::len);
        match spare.iter().position(|memory| memory.len() >= blocks) {
            Some(place) => spare.remove(place),
            None => spare.pop().unwrap_or_default(),
        }
    });
    if memory.len() < blocks {
        memory = vec![Block::default(); blocks];
    }
    memory
}

impl Drop for FeatureMap {
    fn drop(&mut self) {
        SPARE.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.memory)));
    }
}
