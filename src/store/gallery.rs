//! Reading a collection's b-strings, and which of them have changed.

use futures_util::{Stream, TryStreamExt};
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row, query_as};

use super::columns::bits_under;
use super::error::Result;
use super::link::Link;
use super::snapshot::Snapshot;
use super::writer::Writer;
use crate::collection::{Collection, Revision};
use crate::gallery::Entry;

/// It sees the faces just as `collection` counts them.
pub struct GalleryReader<'a> {
    link: &'a mut Link,
    pub collection: &'a Collection,
}

impl Snapshot {
    pub fn gallery(&mut self) -> GalleryReader<'_> {
        GalleryReader {
            link: &mut self.link,
            collection: &self.collection,
        }
    }
}

impl Writer {
    /// Before the write has changed anything.
    pub fn gallery(&mut self) -> GalleryReader<'_> {
        GalleryReader {
            link: &mut self.link,
            collection: &self.collection,
        }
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

impl GalleryReader<'_> {
    /// The subjects that have changed since `earlier`, sorted. `None` if the log does not lead from
    /// there to here, because it was pruned or the database was restored.
    pub async fn changed_since(&mut self, earlier: Revision) -> Result<Option<Vec<i64>>> {
        let log: Vec<(i64, Vec<i64>)> = query_as(
            "SELECT token, CASE WHEN counter > $2 THEN subjects ELSE '{}' END FROM changes
             WHERE collection = $1 AND counter >= $2 ORDER BY counter",
        )
        .bind(self.collection.id)
        .bind(earlier.counter)
        .fetch_all(&mut *self.link)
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
            .fetch_all(&mut *self.link)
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
            .fetch(self.link.reading(stride as usize))
            .err_into()
    }
}
