//! One write to one collection. The collection's row lock orders the writes, so the change log has no gaps.

use std::collections::BTreeSet;

use sqlx::types::Json;
use sqlx::{PgTransaction, query, query_as};

use super::{Collection, Contents, NormTag, Result, Settings, Store};

/// A replica that is further behind than this many writes loads the gallery again.
const CHANGES_KEPT: i64 = 1024;

/// Nothing is stored unless it is committed.
pub struct Writer {
    pub(super) transaction: PgTransaction<'static>,
    /// The row as it will be saved.
    pub collection: Collection,
    /// Subjects whose faces have changed.
    pub(super) changed: BTreeSet<i64>,
}

impl Store {
    /// Locks the collection, if there is one.
    pub async fn write(&self, name: &str) -> Result<Option<Writer>> {
        Writer::lock(self.begin().await?, name).await
    }

    /// Locks the collection, which is first made if there is none. A new one has a `counter` of 0 and no norm yet.
    pub async fn create_or_write(&self, name: &str, settings: Settings) -> Result<Option<Writer>> {
        let mut transaction = self.begin().await?;
        query("INSERT INTO collections (name, settings, model, contents, norm) VALUES ($1, $2, '', $3, $4) ON CONFLICT DO NOTHING")
            .bind(name)
            .bind(Json(settings))
            .bind(Json(Contents::default()))
            .bind(Json(NormTag::default()))
            .execute(&mut *transaction)
            .await?;
        Writer::lock(transaction, name).await
    }

    async fn begin(&self) -> Result<PgTransaction<'static>> {
        // A replica that freezes while it holds the lock must not stop the others for good.
        let begin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '2min'";
        Ok(self.pool.begin_with(begin).await?)
    }
}

impl Writer {
    async fn lock(mut transaction: PgTransaction<'static>, name: &str) -> Result<Option<Self>> {
        let select =
            query_as("SELECT * FROM collections WHERE name = $1 FOR NO KEY UPDATE").bind(name);
        let collection = select.fetch_optional(&mut *transaction).await?;
        Ok(collection.map(|collection| Self {
            transaction,
            collection,
            changed: BTreeSet::new(),
        }))
    }

    pub async fn commit(mut self) -> Result<Collection> {
        let collection = &mut self.collection;
        (collection.counter, collection.token) = (collection.counter + 1, rand::random());
        query(
            "WITH logged AS (INSERT INTO changes VALUES ($1, $2, $3, $4)),
                  pruned AS (DELETE FROM changes WHERE collection = $1 AND counter = $2 - $5)
             UPDATE collections
             SET counter = $2, token = $3, settings = $6, model = $7, contents = $8, norm = $9, renorm = $10, calibration = $11
             WHERE id = $1",
        )
        .bind(collection.id)
        .bind(collection.counter)
        .bind(collection.token)
        .bind(Vec::from_iter(self.changed))
        .bind(CHANGES_KEPT)
        .bind(Json(collection.settings))
        .bind(&collection.model)
        .bind(Json(&collection.contents))
        .bind(Json(&collection.norm))
        .bind(collection.renorm.as_ref().map(Json))
        .bind(collection.calibration.as_ref().map(Json))
        .execute(&mut *self.transaction)
        .await?;
        self.transaction.commit().await?;
        Ok(self.collection)
    }

    /// Deletes the collection, all that it holds, and the keys tied to it.
    pub async fn delete_collection(mut self) -> Result<()> {
        query(
            "WITH faces AS (DELETE FROM faces WHERE collection = $1), subjects AS (DELETE FROM subjects WHERE collection = $1)
             DELETE FROM collections WHERE id = $1",
        )
        .bind(self.collection.id)
        .execute(&mut *self.transaction)
        .await?;
        Ok(self.transaction.commit().await?)
    }
}
