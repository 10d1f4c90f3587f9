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
mod portrait;
pub mod quality;
mod search;
mod stages;
mod template;
mod wanted;
mod warp;

pub use self::alignment::Alignment;
pub use self::engine::Engine;
pub use self::face::{Embedding, Face};
pub use self::png::png;
pub use self::portrait::is_portrait;
pub use self::wanted::{FaceSizes, Wanted};
