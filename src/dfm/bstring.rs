//! The b-string: 1,920 bits that say where a face stands out from the average one.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u64x8};

pub const BITS: usize = 1920;
pub const BYTES: usize = BITS / 8;
pub const WORDS: usize = BITS / 64;

/// Bit 0 is the highest bit of the first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BString(pub [u64; WORDS]);

impl BString {
    /// Bits that `bits` does not reach stay clear.
    pub fn from_bits(bits: &[bool]) -> Self {
        let mut bytes = [0; BYTES];
        for (byte, bits) in bytes.iter_mut().zip(bits.chunks(8)) {
            *byte = bits
                .iter()
                .zip((0..8).rev())
                .map(|(&bit, place)| u8::from(bit) << place)
                .sum();
        }
        Self(bytemuck::cast(bytes))
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        bytemuck::try_pod_read_unaligned(bytes).ok().map(Self)
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    pub fn bit(&self, index: usize) -> bool {
        self.bytes()[index / 8] & (0x80 >> (index % 8)) != 0
    }

    pub fn active(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// The Hamming distance, in bits.
    #[inline(always)]
    pub fn differing(&self, other: &Self) -> u32 {
        differing(&self.0, &other.0)
    }

    /// The fractional Hamming distance, 0 to 1.
    pub fn distance(&self, other: &Self) -> f64 {
        fraction(self.differing(other))
    }
}

#[inline(always)]
pub fn differing<const N: usize>(a: &[u64; N], b: &[u64; N]) -> u32 {
    a.iter()
        .zip(b)
        .map(|(a, b)| u64::from((a ^ b).count_ones()))
        .sum::<u64>() as u32
}

/// A number of bits as a share of a b-string.
pub fn fraction(bits: u32) -> f64 {
    f64::from(bits) / BITS as f64
}

/// The Hamming distance from `face` to each of the `others`.
pub fn differing_from_each(face: &BString, others: &[BString]) -> Vec<u32> {
    let mut distances = vec![0; others.len()];
    dispatch!(Level::new(), simd => for (distance, other) in distances.iter_mut().zip(others) {
        *distance = differing_in_vectors(simd, face, other);
    });
    distances
}

/// Left to itself, the compiler gathers one word of several faces, which is far slower.
#[inline(always)]
fn differing_in_vectors<S: Simd>(simd: S, BString(a): &BString, BString(b): &BString) -> u32 {
    let (a_vectors, a_rest) = a.as_chunks();
    let (b_vectors, b_rest) = b.as_chunks();
    let mut counts = u64x8::splat(simd, 0);
    for (a, b) in a_vectors.iter().zip(b_vectors) {
        counts += (u64x8::load_array_ref(simd, a) ^ u64x8::load_array_ref(simd, b)).count_ones();
    }
    let in_rest = a_rest.iter().zip(b_rest).map(|(a, b)| (a ^ b).count_ones());
    counts.reduce_sum() as u32 + in_rest.sum::<u32>()
}
