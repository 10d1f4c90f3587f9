//! The instruction sets that the scan is compiled for. The scan is written once, with `count_ones`
//! over whole lanes; the compiler turns that into each set's own population count.

use super::search::Seeker;
use super::segment::Segment;

/// Can only be had from [`Kernel::available`], so the processor always supports it.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub name: &'static str,
    scan: unsafe fn(&mut Seeker, &Segment),
}

/// The scan compiled with the given features, if the processor has them all.
#[cfg(target_arch = "x86_64")]
macro_rules! x86_kernel {
    ($name:literal, $($feature:tt),+) => {{
        $(#[target_feature(enable = $feature)])+
        fn scan(seeker: &mut Seeker, segment: &Segment) {
            seeker.scan(segment);
        }
        ($(is_x86_feature_detected!($feature))&&+).then_some(Kernel { name: $name, scan })
    }};
}

impl Kernel {
    /// Fastest first, and never empty.
    pub fn available() -> Vec<Self> {
        // Every 64-bit Arm processor has NEON, so there the plain build already uses it.
        let name = if cfg!(target_arch = "aarch64") { "neon" } else { "portable" };
        let kernels = [
            #[cfg(target_arch = "x86_64")]
            x86_kernel!("avx512", "avx512f", "avx512bw", "avx512vl", "avx512vpopcntdq", "popcnt", "bmi1"),
            #[cfg(target_arch = "x86_64")]
            x86_kernel!("avx2", "avx2", "popcnt", "bmi1"),
            Some(Self { name, scan: Seeker::scan }),
        ];
        kernels.into_iter().flatten().collect()
    }

    pub fn fastest() -> Self {
        Self::available()[0]
    }

    pub(super) fn scan(self, seeker: &mut Seeker, segment: &Segment) {
        // SAFETY: `available` made this kernel after it found every feature that the function needs.
        unsafe { (self.scan)(seeker, segment) }
    }
}
