//! Parsing an import's lines: those of an export, and those that users write themselves.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_with::base64::Base64;
use serde_with::serde_as;
use uuid::Uuid;

use super::format_1::{BoxV1, EXPORT_FORMAT, EndingV1, HeaderV1, StoredFeaturesV1, TemplateV1};
use crate::http::face_json::FaceFields;
use crate::http::json::{bounded_array, parse_json, trim_text};
use crate::http::wire::{parse_metadata, parse_name};
use crate::regional::CROP_SIDE;
use crate::service::{Code, Ending, Header, ImportLine, Result};
use crate::vision::is_portrait;

pub enum ParsedLine {
    Header(Box<Header>),
    Subject(Box<ImportLine>),
    Ending(Ending),
}

pub struct NumberedLine {
    /// In the whole import, from 1.
    pub number: usize,
    pub parsed: Result<ParsedLine>,
}

pub struct ParsedBatch {
    /// Those that are not blank, up to and including the first bad one.
    pub lines: Vec<NumberedLine>,
    /// The number of the last line that was read, blank or not.
    pub last_number: usize,
}

pub fn parse_batch(bytes: &[u8], lines_before: usize) -> ParsedBatch {
    let mut lines = Vec::new();
    let mut number = lines_before;
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        number += 1;
        if trim_text(line).is_empty() {
            continue;
        }
        let parsed = parse_line(line);
        let is_bad = parsed.is_err();
        lines.push(NumberedLine { number, parsed });
        if is_bad {
            break;
        }
    }
    ParsedBatch {
        lines,
        last_number: number,
    }
}

/// The fields of every kind of line, since only they tell which kind it is.
#[serde_as]
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "struct Line")]
struct AnyLineJson {
    // An export's header.
    likeness_export: Option<u32>,
    /// Parsed once the format is known.
    collection: Option<Box<RawValue>>,

    // An export's face.
    subject: Option<String>,
    metadata: Option<Box<RawValue>>,
    face_id: Option<Uuid>,
    r#box: Option<BoxV1>,
    template: Option<TemplateV1>,
    stored_features: Option<StoredFeaturesV1>,
    #[serde_as(as = "Option<Base64>")]
    crop: Option<Vec<u8>>,
    #[serde_as(as = "Option<Base64>")]
    portrait: Option<Vec<u8>>,

    // What a user's own line may hold instead of a template.
    image: Option<String>,
    #[serde(default, deserialize_with = "bounded_array")]
    graph: Option<Vec<Vec<f32>>>,
    #[serde(default, deserialize_with = "bounded_array")]
    features: Option<Vec<f32>>,

    // What `encode` returns beside a face.
    #[serde(rename = "landmarks")]
    _landmarks: Option<IgnoredAny>,
    #[serde(rename = "flaw")]
    _flaw: Option<IgnoredAny>,
    #[serde(rename = "phases")]
    _phases: Option<IgnoredAny>,

    // An export's ending.
    end: Option<EndingV1>,
}

fn parse_line(json: &[u8]) -> Result<ParsedLine> {
    let line: AnyLineJson = parse_json(json)?;
    if let Some(format) = line.likeness_export {
        let header = parse_header(format, line.collection.as_deref())?;
        return Ok(ParsedLine::Header(Box::new(header)));
    }
    if let Some(ending) = line.end {
        return Ok(ParsedLine::Ending(ending.into()));
    }
    Ok(ParsedLine::Subject(Box::new(parse_subject(line)?)))
}

fn parse_header(format: u32, collection: Option<&RawValue>) -> Result<Header> {
    let (EXPORT_FORMAT, Some(json)) = (format, collection) else {
        return Err(Code::BadLine.because(format!(
            "this version reads whole headers of format {EXPORT_FORMAT}, \
             and this is format {format}"
        )));
    };
    let header: HeaderV1 = parse_json(json.get().as_bytes())?;
    Ok(header.into())
}

fn parse_subject(line: AnyLineJson) -> Result<ImportLine> {
    let Some(subject) = line.subject else {
        return Err(Code::BadLine.because("a line needs `subject`, and a face such as `template`"));
    };
    if let Some(crop) = &line.crop
        && crop.len() != CROP_SIDE * CROP_SIDE
    {
        return Err(Code::BadLine
            .because("it must be 64x64 bytes")
            .in_field("crop"));
    }
    if line
        .portrait
        .as_deref()
        .is_some_and(|file| !is_portrait(file))
    {
        let why = "it must be a small JPEG, as in an export";
        return Err(Code::BadLine.because(why).in_field("portrait"));
    }
    let face_fields = FaceFields {
        image: line.image,
        graph: line.graph,
        features: line.features,
        template: line.template,
    };
    let input = match line.stored_features {
        Some(stored) => Some(stored.into_input(face_fields.template)?),
        None => face_fields.into_input()?,
    };
    Ok(ImportLine {
        subject: parse_name(&subject, "subject")?,
        metadata: parse_metadata(line.metadata.as_deref())?,
        input,
        id: line.face_id.filter(|id| !id.is_nil()),
        bounds: line.r#box.map(Into::into),
        crop: line.crop,
        portrait: line.portrait,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FIELD: &str = concat!(
        r#""(subject|metadata|face_id|box|template|stored_features|crop|image|graph|features|end|"#,
        r#"likeness_export|collection)":(1|null|"a"|"AAAA"|\[\]|\[1e99\]|\[\[0\]\]|\{\})"#,
    );

    fn line() -> impl Strategy<Value = String> {
        let object = prop::collection::vec(FIELD, 0..3);
        prop_oneof![
            4 => Just(r#"{"subject":"a"}"#.to_owned()),
            2 => object.prop_map(|fields| format!("{{{}}}", fields.join(","))),
            1 => "[ \r\u{feff}]?",
        ]
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn a_batch_is_its_lines_up_to_the_first_bad_one(
            lines in prop::collection::vec(line(), 0..8),
        ) {
            let batch = parse_batch(lines.join("\n").as_bytes(), 10);
            let mut expected = Vec::new();
            for (line, number) in lines.iter().zip(11..) {
                if !trim_text(line.as_bytes()).is_empty() {
                    expected.push((number, parse_line(line.as_bytes()).is_ok()));
                }
            }
            let first_bad = expected.iter().position(|&(_, is_good)| !is_good);
            expected.truncate(first_bad.map_or(expected.len(), |place| place + 1));
            let found = batch.lines.iter().map(|line| (line.number, line.parsed.is_ok()));
            prop_assert_eq!(Vec::from_iter(found), expected);
        }
    }
}
