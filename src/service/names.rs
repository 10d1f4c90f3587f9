//! Text from callers that is safe to store, and to find again in a URL.

use std::fmt;
use std::ops::Deref;

use serde_json::Value;
use serde_json::value::RawValue;
use unicode_normalization::UnicodeNormalization;

use super::fault::{Code, Result};

const MAX_NAME_CHARS: usize = 256;
const MAX_METADATA_BYTES: usize = 16 * 1024;
const MAX_METADATA_DEPTH: usize = 16;

/// The name of a subject or a collection, composed (NFC) and trimmed so that names that look the
/// same are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name(String);

impl Name {
    pub fn new(text: &str) -> Result<Self> {
        let name = Self::fragment(text)?;
        match name.as_str() {
            "" => Err(Code::BadName.because("a name cannot be blank")),
            "." | ".." => {
                Err(Code::BadName.because("a name cannot be `.` or `..`, which URLs drop"))
            }
            _ => Ok(Self(name)),
        }
    }

    /// Text that could be part of a name.
    pub fn fragment(text: &str) -> Result<String> {
        let fragment: String = text.trim().nfc().take(MAX_NAME_CHARS + 1).collect();
        if fragment.contains(char::is_control) {
            return Err(Code::BadName
                .because("a name cannot hold NUL, line breaks or other control characters"));
        }
        if fragment.chars().count() > MAX_NAME_CHARS {
            return Err(Code::BadName.because("a name can have at most 256 characters"));
        }
        Ok(fragment)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Any JSON of bounded size. It is kept as text, so that no number loses a digit.
#[derive(Clone, Debug)]
pub struct Metadata(Box<RawValue>);

impl Metadata {
    pub fn parse(json: &[u8]) -> Result<Self> {
        let refusal = |why: String| Code::BadRequest.because(why).in_field("metadata");
        let too_large = || refusal("it can be at most 16 KiB of JSON, 16 levels deep".into());
        let not_json = |error| refusal(format!("it is not JSON: {error}"));
        if json.len() > MAX_METADATA_BYTES {
            return Err(too_large());
        }
        let value = serde_json::from_slice(json).map_err(not_json)?;
        if depth(&value) > MAX_METADATA_DEPTH {
            return Err(too_large());
        }
        // In valid JSON a line break is only ever white space, and an export has one line per face.
        let one_line = String::from_utf8_lossy(json).replace(['\r', '\n'], " ");
        RawValue::from_string(one_line).map(Self).map_err(not_json)
    }

    pub fn as_json(&self) -> &RawValue {
        &self.0
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn a_stored_name_finds_itself(text in any::<String>()) {
            let name = Name::new(&text).ok();
            prop_assert_eq!(name.as_ref().and_then(|name| Name::new(name).ok()), name);
        }
    }
}
