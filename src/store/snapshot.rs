//! Reading a collection as of one moment, however long the reading takes.

use futures_util::{Stream, TryStreamExt};
use serde_json::value::RawValue;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgTransaction, Row, query_as};
use uuid::Uuid;

use super::columns::bits_under;
use super::connection::Store;
use super::error::Result;
use super::faces::PixelBox;
use crate::collection::{Collection, Revision};
use crate::dfm::bstring::BString;
use crate::dfm::features::Features;
use crate::dfm::fidelity::Fidelity;
use crate::gallery::Entry;

pub struct Snapshot {
    pub(super) transaction: PgTransaction<'static>,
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
        })
    }
}

impl FromRow<'_, PgRow> for Entry {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        // By place, since looking up names would slow the load of a million.
        Ok(Self {
            subject: row.try_get(0)?,
            bits: row.try_get(1)?,
        })
    }
}

impl Store {
    pub async fn snapshot(&self, collection: i64) -> Result<Option<Snapshot>> {
        // Sorting a whole collection would spill it to disk, when an index already has it in order.
        let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
                     SET LOCAL enable_sort = off; SET LOCAL jit = off";
        let mut transaction = self.pool.begin_with(begin).await?;
        let select = query_as("SELECT * FROM collections WHERE id = $1").bind(collection);
        let collection = select.fetch_optional(&mut *transaction).await?;
        Ok(collection.map(|collection| Snapshot {
            transaction,
            collection,
        }))
    }
}

impl Snapshot {
    /// The subjects that have changed since `earlier`, sorted. `None` if the log does not lead from
    /// there to here, because it was pruned or the database was restored.
    pub async fn changed_since(&mut self, earlier: Revision) -> Result<Option<Vec<i64>>> {
        let log: Vec<(i64, Vec<i64>)> = query_as(
            "SELECT token, CASE WHEN counter > $2 THEN subjects ELSE '{}' END FROM changes
             WHERE collection = $1 AND counter >= $2 ORDER BY counter",
        )
        .bind(self.collection.id)
        .bind(earlier.counter)
        .fetch_all(&mut *self.transaction)
        .await?;
        if log.first().is_none_or(|&(token, _)| token != earlier.token) {
            return Ok(None);
        }
        let mut subjects: Vec<i64> = log.into_iter().flat_map(|(_, subjects)| subjects).collect();
        subjects.sort_unstable();
        subjects.dedup();
        Ok(Some(subjects))
    }

    /// The faces of these subjects, in order of subject and then of age.
    pub async fn entries_of(&mut self, subjects: &[i64]) -> Result<Vec<Entry>> {
        let select = concat!(
            "SELECT subject, ",
            bits_under!("$2"),
            " FROM faces WHERE collection = $1 AND subject = ANY($3) ORDER BY subject, id"
        );
        Ok(query_as(select)
            .bind(self.collection.id)
            .bind(self.collection.norm.number)
            .bind(subjects)
            .fetch_all(&mut *self.transaction)
            .await?)
    }

    /// The faces of the subjects whose number is a multiple of `stride`, in the same order.
    pub fn entries(&mut self, stride: i64) -> impl Stream<Item = Result<Entry>> {
        let select = concat!(
            "SELECT subject, ",
            bits_under!("$2"),
            " FROM faces WHERE collection = $1 AND subject % $3 = 0 ORDER BY subject, id"
        );
        query_as(select)
            .bind(self.collection.id)
            .bind(self.collection.norm.number)
            .bind(stride)
            .fetch(&mut *self.transaction)
            .err_into()
    }

    pub fn export(&mut self) -> impl Stream<Item = Result<ExportRow>> {
        let select = concat!(
            "SELECT name, metadata, f.id, box, features, crop, quality, ",
            bits_under!("$2"),
            " AS bits FROM subjects s LEFT JOIN faces f ON f.collection = $1 AND f.subject = s.id
             WHERE s.collection = $1 ORDER BY s.id"
        );
        query_as(select)
            .bind(self.collection.id)
            .bind(self.collection.norm.number)
            .fetch(&mut *self.transaction)
            .err_into()
    }
}
