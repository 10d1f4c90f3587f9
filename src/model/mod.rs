//! Models: what makes a face's features, its bits and its thresholds. Each has its own version.

mod engine_kind;
mod file;
mod parts;
mod registry;

pub use self::engine_kind::EngineKind;
pub use self::file::{FeaturesAndBits, ThresholdsPart, built_in_features_and_bits, gabor_model};
pub use self::parts::Model;
pub use self::registry::Registry;
