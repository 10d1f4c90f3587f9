//! Reading a collection as of one moment, however long the reading takes.

use futures_util::{Stream, TryStreamExt};
use serde_json::value::RawValue;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row, query_as};
use uuid::Uuid;

use super::columns::bits_under;
use super::connection::Store;
use super::error::Result;
use super::faces::PixelBox;
use super::link::Link;
use crate::collection::Collection;
use crate::dfm::bstring::BString;
use crate::dfm::features::Features;
use crate::dfm::fidelity::Fidelity;

pub struct Snapshot {
    pub(super) link: Link,
    pub collection: Collection,
}

/// A subject with one of its faces, or alone if it has none.
pub struct ExportRow {
    pub name: String,
    pub metadata: Option<Box<RawValue>>,
    pub id: Option<Uuid>,
    pub bits: Option<BString>,
    pub fidelity: Option<Fidelity>,
    pub bounds: Option<PixelBox>,
    pub features: Option<Features>,
    pub crop: Option<Vec<u8>>,
    pub portrait: Option<Vec<u8>>,
}

impl FromRow<'_, PgRow> for ExportRow {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(Self {
            name: row.try_get("name")?,
            metadata: row.try_get("metadata")?,
            id: row.try_get("id")?,
            bits: row.try_get("bits")?,
            fidelity: row.try_get("quality")?,
            bounds: row.try_get("box")?,
            features: row.try_get("features")?,
            crop: row.try_get("crop")?,
            portrait: row.try_get("portrait")?,
        })
    }
}

impl Store {
    pub async fn snapshot(&self, collection: i64) -> Result<Option<Snapshot>> {
        Snapshot::take(self.link().await?, collection).await
    }

    /// For a reader who may take any time over it.
    pub async fn lasting_snapshot(&self, collection: i64) -> Result<Option<Snapshot>> {
        Snapshot::take(self.link_for_long().await?, collection).await
    }
}

impl Snapshot {
    async fn take(mut link: Link, collection: i64) -> Result<Option<Self>> {
        // Sorting a whole collection would spill it to disk, when an index already has it in order.
        let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
                     SET LOCAL enable_sort = off; SET LOCAL jit = off";
        link.begin(begin).await?;
        // The subquery has Citus read the row on the node that holds the faces, at their moment.
        let select = query_as(
            "SELECT *, EXISTS (SELECT FROM changes WHERE collection = $1) FROM collections
             WHERE id = $1",
        )
        .bind(collection);
        let collection = select.fetch_optional(&mut link).await?;
        Ok(collection.map(|collection| Self { link, collection }))
    }

    pub fn export(&mut self) -> impl Stream<Item = Result<ExportRow>> {
        let select = concat!(
            "SELECT name, metadata, f.id, box, features, crop, portrait, quality, ",
            bits_under!("$2"),
            " AS bits FROM subjects s LEFT JOIN faces f ON f.collection = $1 AND f.subject = s.id
             WHERE s.collection = $1 ORDER BY s.id"
        );
        query_as(select)
            .bind(self.collection.id)
            .bind(self.collection.norm.number)
            .fetch(&mut self.link)
            .err_into()
    }
}
