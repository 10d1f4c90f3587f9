//! How b-strings and features lie in their columns.

use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::types::Oid;
use sqlx::postgres::{PgArgumentBuffer, PgHasArrayType, PgTypeInfo, PgValueRef};
use sqlx::{Decode, Encode, Postgres, Type};

use crate::dfm::bstring::{BITS, BString};
use crate::dfm::features::Features;

/// The SQL for a face's b-string under the norm whose number is the SQL expression `$norm`.
macro_rules! bits_under {
    ($norm:literal) => {
        concat!(
            "(CASE WHEN ",
            $norm,
            " % 2 = 1 THEN bits_odd ELSE bits_even END)"
        )
    };
}
pub(super) use bits_under;

/// `bit(1920)`, which pgvector can search: the length, then the bytes.
impl Type<Postgres> for BString {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(1560))
    }
}

impl PgHasArrayType for BString {
    fn array_type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(Oid(1561))
    }
}

impl Encode<'_, Postgres> for BString {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        buffer.extend((BITS as i32).to_be_bytes());
        buffer.extend_from_slice(self.bytes());
        Ok(IsNull::No)
    }
}

impl Decode<'_, Postgres> for BString {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        Ok(value
            .as_bytes()?
            .get(4..)
            .and_then(Self::from_bytes)
            .ok_or("a b-string has 1,920 bits")?)
    }
}

impl Type<Postgres> for Features {
    fn type_info() -> PgTypeInfo {
        <Vec<u8> as Type<Postgres>>::type_info()
    }
}

impl Decode<'_, Postgres> for Features {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        Ok(Self::from_bytes(value.as_bytes()?))
    }
}
