//! Decoding the base64 that callers send.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::dfm::bstring::BString;
use crate::service::{Code, Result};

/// The standard alphabet, with or without padding.
const DECODER: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Base64 in any of its spellings: wrapped, unpadded, URL-safe, or in a data URL.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let text = data_url_payload(text).unwrap_or(text);
    // Most base64 is plain, and is decoded without a copy.
    DECODER
        .decode(text)
        .or_else(|_| DECODER.decode(in_standard_spelling(text)))
        .ok()
}

/// The field `image`.
pub fn decode_image(text: &str) -> Result<Vec<u8>> {
    decode_base64(text).ok_or_else(|| {
        Code::BadImage
            .because("it must be base64 or a data URL; the service fetches no URL")
            .in_field("image")
    })
}

/// The field `bits` of a template.
pub fn decode_template_bits(text: &str) -> Result<BString> {
    let bits = decode_base64(text).and_then(|bytes| BString::from_bytes(&bytes));
    bits.ok_or_else(|| {
        Code::BadTemplate
            .because("it must be base64 of 240 bytes")
            .in_field("template.bits")
    })
}

fn data_url_payload(text: &str) -> Option<&str> {
    let url = text.trim_start().strip_prefix("data:")?;
    let (_media_type, payload) = url.split_once(',')?;
    Some(payload)
}

fn in_standard_spelling(text: &str) -> Vec<u8> {
    text.bytes()
        .filter(|byte| !byte.is_ascii_whitespace())
        .map(|byte| match byte {
            b'-' => b'+',
            b'_' => b'/',
            other => other,
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
    use proptest::prelude::*;

    use super::decode_base64;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn no_text_gives_more_bytes_than_it_holds(text in "(data:)?[ -~\n]{0,12}|\\PC*") {
            prop_assert!(decode_base64(&text).unwrap_or_default().len() <= text.len());
        }

        #[test]
        fn every_spelling_of_base64_gives_the_same_bytes(bytes: Vec<u8>) {
            let plain = BASE64_STANDARD.encode(&bytes);
            let data_url = format!("data:image/png;base64,{plain}");
            let url_safe = BASE64_URL_SAFE_NO_PAD.encode(&bytes);
            let lines: Vec<_> = plain.as_bytes().chunks(20).map(String::from_utf8_lossy).collect();
            let wrapped = lines.join("\r\n");
            for spelling in [data_url, url_safe, wrapped, plain] {
                prop_assert_eq!(decode_base64(&spelling), Some(bytes.clone()));
            }
        }
    }
}
