//! Searching inside PostgreSQL, by pgvector's Hamming distance. The scan is exact, and uses no index.

use sqlx::{query_as, query_scalar};

use super::columns::bits_under;
use super::{Collection, Result, Store, Writer};
use crate::dfm::bstring::BString;

impl Writer {
    /// Fails if the server lacks pgvector, or this user may not enable it.
    pub async fn enable_pgvector(&mut self) -> Result<()> {
        sqlx::query("CREATE EXTENSION IF NOT EXISTS vector")
            .execute(&mut *self.transaction)
            .await?;
        Ok(())
    }
}

impl Store {
    /// The ids of the nearest subjects.
    pub async fn nearest(
        &self,
        collection: &Collection,
        probe: BString,
        limit: usize,
    ) -> Result<Vec<i64>> {
        let select = concat!(
            "SELECT subject FROM faces WHERE collection = $1 ORDER BY ",
            bits_under!("$2"),
            " <~> $3, subject LIMIT $4"
        );
        // Grouping a billion rows by subject would cost far more than asking again for more faces.
        let mut faces = 16 * limit;
        loop {
            let nearest = query_scalar(select)
                .bind(collection.id)
                .bind(collection.norm.number)
                .bind(probe)
                .bind(faces as i64);
            let found: Vec<i64> = nearest.fetch_all(&mut *self.link().await?).await?;
            let mut seen = std::collections::HashSet::new();
            let subjects: Vec<i64> = found
                .iter()
                .copied()
                .filter(|&subject| seen.insert(subject))
                .take(limit)
                .collect();
            if subjects.len() == limit || found.len() < faces {
                return Ok(subjects);
            }
            faces *= 16;
        }
    }

    /// The pairs within `threshold` whose older subject is after `after` and up to `until`, with their distances.
    pub async fn pairs_within(
        &self,
        collection: &Collection,
        [after, until]: [i64; 2],
        threshold: u32,
    ) -> Result<Vec<(i64, i64, i32)>> {
        let select = concat!(
            "WITH later AS NOT MATERIALIZED (SELECT subject, ",
            bits_under!("$2"),
            " AS bits FROM faces WHERE collection = $1 AND subject > $3)
             SELECT a.subject, b.subject, min(a.bits <~> b.bits)::int FROM later a JOIN later b ON b.subject > a.subject
             WHERE a.subject <= $4 AND a.bits <~> b.bits <= $5 GROUP BY 1, 2"
        );
        let select = query_as(select)
            .bind(collection.id)
            .bind(collection.norm.number)
            .bind(after)
            .bind(until)
            .bind(f64::from(threshold));
        Ok(select.fetch_all(&mut *self.link().await?).await?)
    }
}
