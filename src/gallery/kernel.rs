//! The instruction sets that the scan is compiled for. The scan is written once, with `count_ones`
//! over whole lanes; the compiler turns that into each set's own population count.

use std::sync::Arc;

use super::scan::Scan;
use super::segment::Segment;

/// Can only be had from [`Kernel::available`], so the processor always supports it.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub name: &'static str,
    step: unsafe fn(&mut Scan, &[Arc<Segment>], usize),
}

/// The scan compiled with the given features, if the processor has them all.
#[cfg(target_arch = "x86_64")]
macro_rules! x86_kernel {
    ($name:literal, $($feature:tt),+) => {{
        $(#[target_feature(enable = $feature)])+
        fn step(scan: &mut Scan, segments: &[Arc<Segment>], step: usize) {
            scan.step(segments, step);
        }
        ($(is_x86_feature_detected!($feature))&&+).then_some(Kernel { name: $name, step })
    }};
}

impl Kernel {
    /// Fastest first, and never empty.
    pub fn available() -> Vec<Self> {
        // Every 64-bit Arm processor has NEON, so there the plain build already uses it.
        let name = if cfg!(target_arch = "aarch64") {
            "neon"
        } else {
            "portable"
        };
        let kernels = [
            #[cfg(target_arch = "x86_64")]
            x86_kernel!(
                "avx512",
                "avx512f",
                "avx512bw",
                "avx512vl",
                "avx512vpopcntdq",
                "popcnt",
                "bmi1"
            ),
            #[cfg(target_arch = "x86_64")]
            x86_kernel!("avx2", "avx2", "popcnt", "bmi1"),
            Some(Self {
                name,
                step: Scan::step,
            }),
        ];
        kernels.into_iter().flatten().collect()
    }

    pub fn fastest() -> Self {
        Self::available()[0]
    }

    pub(super) fn step(self, scan: &mut Scan, segments: &[Arc<Segment>], step: usize) {
        // SAFETY: `available` made this kernel after it found every feature that it needs.
        unsafe { (self.step)(scan, segments, step) }
    }
}
