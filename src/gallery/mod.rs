//! A collection's b-strings, packed in memory, and the scan for a probe's nearest subjects.

mod kernel;
mod packed;
mod probe;
mod scan;
mod search;
mod segment;
#[cfg(test)]
mod tests;

pub use self::kernel::Kernel;
pub use self::packed::{Gallery, Packer};
pub use self::probe::{Neighbour, Probe};
pub use self::search::{EXACT_UP_TO, Search};
pub use self::segment::Entry;
