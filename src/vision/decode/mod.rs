//! Bytes to a picture. The format comes from the bytes, never from a name or a header.

mod av1;
mod common;
mod decoder;
mod encoded;
mod error;
mod heif;
mod jpeg;
mod pixels;
mod tiff;

pub use self::encoded::{EncodedImage, MAX_MEMORY, PictureSource};
pub use self::error::BadImage;
