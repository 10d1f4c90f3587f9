//! Measuring accuracy on a set of faces, with the service's own code and no database.

pub mod decisions;
pub mod groups;
mod information;
pub mod kite;
pub mod ma;
pub mod metrics;
pub mod pairs;
mod people;
pub mod plot;
mod random;
pub mod relevance;
pub mod report;
pub mod simulation;
pub mod standard;
pub mod table;

pub use self::people::People;
pub use self::random::rng;
