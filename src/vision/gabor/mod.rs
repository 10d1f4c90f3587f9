//! The built-in engine: find faces, match the bunch graph to each, take the jets.

pub mod bunch;
pub mod cascade;
pub mod finder;
pub mod jet;
mod lighting;
pub mod reconstruct;
mod stages;
pub mod wavelet;

pub use self::stages::Gabor;
