//! From a photo to its faces and their embeddings: decode, detect, align, assess, embed.

mod alignment;
pub mod decode;
mod engine;
mod face;
pub mod gabor;
pub mod geometry;
mod measures;
pub mod neural;
pub mod picture;
mod png;
pub mod quality;
mod search;
mod stages;
mod warp;

pub use self::alignment::Alignment;
pub use self::engine::Engine;
pub use self::face::{Embedding, Face};
pub use self::png::png;
