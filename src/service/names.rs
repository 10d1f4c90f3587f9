//! Text from callers that is safe to store, and to find again in a URL.

use std::fmt;
use std::ops::Deref;

use unicode_normalization::UnicodeNormalization;

use super::fault::{Code, Result};

const MAX_NAME_CHARS: usize = 256;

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
