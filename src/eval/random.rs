//! The experiments' random numbers.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

/// Every draw has its own seed, so results do not depend on the threads.
pub fn rng(draw: usize) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(draw as u64)
}
