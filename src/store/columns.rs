//! How b-strings, features and fidelities lie in their columns.

use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::types::Oid;
use sqlx::postgres::{PgArgumentBuffer, PgHasArrayType, PgTypeInfo, PgValueRef};
use sqlx::{Decode, Encode, Postgres, Type};

use crate::dfm::bstring::{BITS, BString};
use crate::dfm::features::Features;
use crate::dfm::fidelity::Fidelity;

/// A face has one column for odd norms and one for even norms, so that a renorm fills one while the
/// other serves. This is the SQL that chooses by the norm whose number is the expression `$norm`.
macro_rules! by_parity {
    ($norm:literal, $if_odd:literal, $if_even:literal) => {
        concat!(
            "(CASE WHEN ",
            $norm,
            " % 2 = 1 THEN ",
            $if_odd,
            " ELSE ",
            $if_even,
            " END)"
        )
    };
}
pub(super) use by_parity;

/// The SQL for a face's b-string under a norm.
macro_rules! bits_under {
    ($norm:literal) => {
        $crate::store::columns::by_parity!($norm, "bits_odd", "bits_even")
    };
}
pub(super) use bits_under;

/// One value of each item, as an array parameter.
pub fn column<'a, Item, Value>(items: &'a [Item], value: impl Fn(&'a Item) -> Value) -> Vec<Value> {
    items.iter().map(value).collect()
}

/// PostgreSQL's own numbers for the types `bit` and `bit[]`.
const BIT_TYPE: Oid = Oid(1560);
const BIT_ARRAY_TYPE: Oid = Oid(1561);

/// `bit(1920)`, which pgvector can search: the length, then the bytes.
impl Type<Postgres> for BString {
    fn type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(BIT_TYPE)
    }
}

impl PgHasArrayType for BString {
    fn array_type_info() -> PgTypeInfo {
        PgTypeInfo::with_oid(BIT_ARRAY_TYPE)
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
        let after_length = value.as_bytes()?.get(size_of::<i32>()..);
        Ok(after_length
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

/// `smallint`, in hundredths.
impl Type<Postgres> for Fidelity {
    fn type_info() -> PgTypeInfo {
        <i16 as Type<Postgres>>::type_info()
    }
}

impl PgHasArrayType for Fidelity {
    fn array_type_info() -> PgTypeInfo {
        i16::array_type_info()
    }
}

impl Encode<'_, Postgres> for Fidelity {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        Encode::<Postgres>::encode(i16::from(self.hundredths()), buffer)
    }
}

impl Decode<'_, Postgres> for Fidelity {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        let hundredths: i16 = Decode::<Postgres>::decode(value)?;
        Ok(Self::new(f64::from(hundredths) / 100.0).ok_or("a quality is from 1 to 99")?)
    }
}
