//! SHA-256 as text, which names models and norms and checks downloads.

use sha2::{Digest, Sha256};

/// The hash of the parts laid end to end, in hexadecimal.
pub fn sha256(parts: &[&[u8]]) -> String {
    let hash = parts
        .iter()
        .fold(Sha256::new(), Sha256::chain_update)
        .finalize();
    hash.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The first 64 bits, which are enough to tell apart things that no one forges.
pub fn short_hash(parts: &[&[u8]]) -> String {
    sha256(parts)[..16].to_owned()
}
