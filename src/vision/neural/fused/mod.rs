//! Runs YuNet and SFace several times as fast as a general runtime does.
//!
//! Both are stacks of pointwise and depthwise convolutions. A pixel's channels lie side by side,
//! which is the layout that both kinds want. Each layer takes in the normalisation and the
//! rectifier after it, and wide layers multiply in 8 bits.

mod activation;
mod convolution;
mod depthwise;
mod graph;
mod import;
mod layer;
mod map;
mod pointwise;
mod quantized;
#[cfg(test)]
mod tests;

pub use self::graph::FusedNetwork;
pub use self::map::FeatureMap;
