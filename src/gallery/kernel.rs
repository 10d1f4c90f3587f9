//! The instruction sets that the scan is compiled for. It is written once, on portable vectors.

use std::sync::Arc;

use fearless_simd::{Level, dispatch};

use super::scan::Scan;
use super::segment::Segment;

#[derive(Clone, Copy)]
pub struct Kernel {
    pub name: &'static str,
    level: Level,
}

impl Kernel {
    /// Fastest first, and never empty.
    pub fn available() -> Vec<Self> {
        // Every 64-bit Arm processor has NEON.
        let baseline = if cfg!(target_arch = "aarch64") {
            "neon"
        } else {
            "portable"
        };
        let levels = [
            #[cfg(target_arch = "x86_64")]
            ("avx512", Level::new().as_avx512().map(Level::Avx512)),
            #[cfg(target_arch = "x86_64")]
            ("avx2", Level::new().as_avx2().map(Level::Avx2)),
            (baseline, Some(Level::baseline())),
        ];
        let kernel = |(name, level): (_, Option<_>)| level.map(|level| Self { name, level });
        levels.into_iter().filter_map(kernel).collect()
    }

    pub fn fastest() -> Self {
        Self::available()[0]
    }

    pub(super) fn step(self, scan: &mut Scan, segments: &[Arc<Segment>], step: usize) {
        dispatch!(self.level, simd => scan.step(simd, segments, step));
    }
}
