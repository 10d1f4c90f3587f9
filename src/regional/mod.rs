//! Ma's regional voting: a face is cut into regions, each is compared in a subspace of its own,
//! and each casts a vote.

mod crop;
pub mod grid;
mod region;
pub mod subspace;
mod subspaces;
pub mod verifier;
pub mod votes;

pub use self::crop::{CROP_SIDE, Crop};
pub use self::subspaces::Subspaces;
