//! The `limit` and the `cursor` of lists.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::Deserialize;
use utoipa::IntoParams;
use uuid::Uuid;

use super::base64::decode_base64;
use crate::service::{Code, Fault, Result};

/// What a query string's `limit` may be.
pub struct LimitRule {
    pub default: usize,
    pub maximum: usize,
}

/// For pages of subjects and of faces.
pub const PAGE_LIMIT: LimitRule = LimitRule {
    default: 100,
    maximum: 1000,
};

impl LimitRule {
    pub fn check(&self, asked: Option<usize>) -> Result<usize> {
        let limit = asked.unwrap_or(self.default);
        if !(1..=self.maximum).contains(&limit) {
            let detail = format!("it must be from 1 to {}", self.maximum);
            return Err(Code::BadRequest.because(detail).in_field("limit"));
        }
        Ok(limit)
    }
}

/// For a page of faces.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FaceQuery {
    /// The `next_cursor` of the page before.
    pub cursor: Option<Uuid>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    pub limit: Option<usize>,
}

/// Cuts a page that was fetched with one item too many, and returns its last item if more follow.
pub fn cut_page<T>(items: &mut Vec<T>, limit: usize) -> Option<&T> {
    if items.len() <= limit {
        return None;
    }
    items.truncate(limit);
    items.last()
}

pub fn cursor_after_name(name: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(name)
}

/// The name after which a page starts; empty for the first page.
pub fn name_in_cursor(cursor: Option<&str>) -> Result<String> {
    let bytes = decode_base64(cursor.unwrap_or_default()).ok_or_else(bad_cursor)?;
    let name = String::from_utf8(bytes).map_err(|_| bad_cursor())?;
    // PostgreSQL takes no text with NUL.
    if name.contains('\0') {
        return Err(bad_cursor());
    }
    Ok(name)
}

/// The number after which a page starts; 0 for the first page.
pub fn number_in_cursor(cursor: Option<&str>) -> Result<i64> {
    match cursor {
        Some(cursor) => cursor.parse().map_err(|_| bad_cursor()),
        None => Ok(0),
    }
}

fn bad_cursor() -> Fault {
    Code::BadRequest
        .because("it must be the `next_cursor` of the page before")
        .in_field("cursor")
}
