//! What callers keep with a subject.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::fault::{Code, Result};

const MAX_METADATA_BYTES: usize = 16 * 1024;
const MAX_METADATA_DEPTH: usize = 16;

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

/// Objects are merged field by field. Where both have a value, or are no objects, `winning`'s
/// stands.
pub fn merged_metadata(
    losing: Option<&RawValue>,
    winning: Option<&RawValue>,
) -> Result<Option<Box<RawValue>>> {
    let winning = winning.filter(|json| json.get() != "null");
    let Some((losing, winning)) = losing.zip(winning) else {
        return Ok(winning.or(losing).map(RawValue::to_owned));
    };
    let merged = merged(losing, winning);
    if merged.get().len() > MAX_METADATA_BYTES {
        let why = "merged with the subject's own it would pass 16 KiB; replace that by PATCH first";
        return Err(Code::BadRequest.because(why).in_field("metadata"));
    }
    Ok(Some(merged))
}

fn merged(losing: &RawValue, winning: &RawValue) -> Box<RawValue> {
    // An export repeats a subject's metadata with each face, and it keeps its very text.
    if losing.get() == winning.get() {
        return winning.to_owned();
    }
    let (Some(mut all), Some(winning_fields)) = (fields(losing), fields(winning)) else {
        return winning.to_owned();
    };
    for (name, value) in winning_fields {
        let value = all
            .get(&name)
            .map(|old| merged(old, &value))
            .unwrap_or(value);
        all.insert(name, value);
    }
    to_raw_value(&all).expect("plain data")
}

/// `None` unless it is an object.
fn fields(json: &RawValue) -> Option<BTreeMap<String, Box<RawValue>>> {
    serde_json::from_str(json.get()).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn merging_loses_no_field_and_no_digit(
            losing in prop::collection::btree_map("[a-e]", any::<u128>(), 0..5),
            winning in prop::collection::btree_map("[a-e]", any::<u128>(), 0..5),
        ) {
            let nested = |fields| to_raw_value(&BTreeMap::from([("inner", fields)])).unwrap();
            let merged = merged(&nested(losing.clone()), &nested(winning.clone()));
            let expected = nested(losing.into_iter().chain(winning).collect());
            prop_assert_eq!(merged.get(), expected.get());
        }
    }
}
