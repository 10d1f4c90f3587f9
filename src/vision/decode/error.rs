//! Why a file gives no picture.

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub enum BadImage {
    #[error("the file is empty")]
    Empty,
    #[error("the file is not an image; send JPEG, PNG, HEIC, AVIF, WebP, GIF, TIFF, BMP or PNM")]
    NotAnImage,
    #[error("the image is cut short or damaged ({0}); send it again")]
    Damaged(String),
    #[error("{0} is not supported; save it as an ordinary JPEG or PNG")]
    Unsupported(String),
    #[error(
        "the image has too many pixels ({0}x{1}; the limit is 120 megapixels, and 65,535 a side); \
         scale it down"
    )]
    TooManyPixels(u32, u32),
    #[error(
        "the image has too many pixels for its format: it would take {0} MiB of memory, and the \
         limit is 512 MiB; scale it down, or save it as an ordinary JPEG"
    )]
    TooMuchMemory(u64),
}

pub fn damaged(cause: impl ToString) -> BadImage {
    BadImage::Damaged(cause.to_string().trim().trim_matches('"').to_owned())
}

/// For a valid file. `variant` completes "... is not supported".
pub fn unsupported(variant: impl ToString) -> BadImage {
    BadImage::Unsupported(variant.to_string())
}
