//! The experiments of Ma's thesis (2010). Each split deals every person's photos into a gallery, a
//! training group that sets the thresholds, and a test group that is measured.

mod experiment;
mod measures;
mod probes;
mod split;
mod thresholds;

pub use self::experiment::{Experiment, LEAST_PROBES};

/// A split holds a distance for every probe, gallery photo and region.
pub const MOST_PHOTOS_FOR_MA: usize = 2000;
