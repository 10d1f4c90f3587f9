//! Parsing the JSON that callers send.

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::service::{Code, Fault};

const MAX_ARRAY_BYTES: usize = 1 << 20;

/// Without white space at its ends, and without the byte order mark that Windows tools write.
pub fn trim_text(bytes: &[u8]) -> &[u8] {
    let byte_order_mark = "\u{feff}".as_bytes();
    let text = bytes.strip_prefix(byte_order_mark).unwrap_or(bytes);
    text.trim_ascii()
}

/// Errors name the field.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Fault> {
    let json = trim_text(bytes);
    serde_json::from_slice(json).map_err(|error| {
        let fault = Code::BadRequest.because(format!("the JSON is not valid here: {error}"));
        match field_at_fault::<T>(json) {
            Some(field) => fault.in_field(&field),
            None => fault,
        }
    })
}

/// Parses again: keeping track of the path is slow, so it is only done once something is wrong.
fn field_at_fault<T: DeserializeOwned>(json: &[u8]) -> Option<String> {
    let mut deserializer = serde_json::Deserializer::from_slice(json);
    let error = serde_path_to_error::deserialize::<_, T>(&mut deserializer).err()?;
    let is_in_a_field = error.path().iter().len() > 0;
    is_in_a_field.then(|| error.path().to_string())
}

/// Deserializes a field where `null` means something else than leaving it out.
pub fn keep_null<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Box<RawValue>>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

/// Deserializes an array, which takes many times its text's memory, unless that text is long.
pub fn bounded_array<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
) -> Result<T, D::Error> {
    let json = <&RawValue>::deserialize(deserializer)?.get();
    if json.len() > MAX_ARRAY_BYTES {
        return Err(D::Error::custom("it is longer than 1 MiB"));
    }
    serde_json::from_str(json).map_err(D::Error::custom)
}
