//! One write to one collection. The collection's row lock orders the writes, so the change log has
//! no gaps.

use std::collections::BTreeSet;
use std::time::Duration;

use sqlx::types::Json;
use sqlx::{query, query_as};

use super::connection::Store;
use super::error::Result;
use super::link::Link;
use super::records::{
    ContentsRecord, MoveRecord, NormTagRecord, RenormRecord, SettingsRecord, changed_settings,
};
use crate::collection::{Collection, Revision, Settings};

/// A replica that is further behind than this many writes loads the gallery again.
const CHANGES_KEPT: i64 = 1024;
/// The `lock_timeout` below.
const LONGEST_WAIT_FOR_LOCK: Duration = Duration::from_secs(30);

/// Nothing is stored unless it is committed.
pub struct Writer {
    pub(super) link: Link,
    /// The row as it will be saved.
    pub collection: Collection,
    settings_when_locked: Settings,
    /// Those whose faces or names have changed.
    pub(super) changed_subjects: BTreeSet<i64>,
}

impl Store {
    /// Locks the collection, if there is one. With `if_missing`, it is first made with those
    /// settings if there is none.
    pub async fn write(&self, name: &str, if_missing: Option<Settings>) -> Result<Option<Writer>> {
        // A replica that freezes or is cut off while it holds the lock must not stop the others.
        let begin = "BEGIN ISOLATION LEVEL READ COMMITTED;
                     SET LOCAL idle_in_transaction_session_timeout = '20s';
                     SET LOCAL lock_timeout = '30s'";
        let mut link = self.link_for_long().await?;
        link.begin(begin).await?;
        if let Some(settings) = if_missing {
            query(
                "INSERT INTO collections (name, settings, model, contents, norm)
                 VALUES ($1, $2, '', $3, $4) ON CONFLICT DO NOTHING",
            )
            .bind(name)
            .bind(Json(SettingsRecord::from(settings)))
            .bind(Json(ContentsRecord::default()))
            .bind(Json(NormTagRecord::default()))
            .execute(link.waiting(LONGEST_WAIT_FOR_LOCK))
            .await?;
        }
        let mut locked = lock(&mut link, name).await?;
        if locked.is_none() {
            // A swap may have given the name to another row, while this waited for the first.
            locked = lock(&mut link, name).await?;
        }
        let Some(collection) = locked else {
            return Ok(None);
        };
        Ok(Some(Writer {
            link,
            settings_when_locked: collection.settings,
            collection,
            changed_subjects: BTreeSet::new(),
        }))
    }
}

async fn lock(link: &mut Link, name: &str) -> Result<Option<Collection>> {
    let select = query_as("SELECT * FROM collections WHERE name = $1 FOR NO KEY UPDATE");
    Ok(select
        .bind(name)
        .fetch_optional(link.waiting(LONGEST_WAIT_FOR_LOCK))
        .await?)
}

impl Writer {
    /// Its keys follow. Returns whether the name was free; if not, the write cannot go on.
    pub async fn rename(&mut self, name: &str) -> Result<bool> {
        match self.set_name(self.collection.id, name).await {
            Err(error) if error.is_duplicate() => return Ok(false),
            outcome => outcome?,
        }
        self.collection.name = name.to_owned();
        Ok(true)
    }

    /// Trades names with another collection, and returns whether there is one. Keys stay with the
    /// names.
    pub async fn swap_names(&mut self, name: &str) -> Result<bool> {
        let Some(other) = lock(&mut self.link, name).await? else {
            return Ok(false);
        };
        let old_name = std::mem::replace(&mut self.collection.name, other.name);
        // No collection can be called this.
        self.set_name(other.id, &format!("\n{}", other.id)).await?;
        self.set_name(self.collection.id, name).await?;
        self.set_name(other.id, &old_name).await?;
        query(
            "UPDATE keys SET collection = CASE collection WHEN $1 THEN $2 ELSE $1 END
             WHERE collection IN ($1, $2)",
        )
        .bind(name)
        .bind(old_name)
        .execute(&mut self.link)
        .await?;
        Ok(true)
    }

    async fn set_name(&mut self, collection: i64, name: &str) -> Result<()> {
        query("UPDATE collections SET name = $2 WHERE id = $1")
            .bind(collection)
            .bind(name)
            .execute(self.link.waiting(LONGEST_WAIT_FOR_LOCK))
            .await?;
        Ok(())
    }

    /// Fields that only a later version knows stay in the row.
    pub async fn commit(mut self) -> Result<Collection> {
        let collection = &mut self.collection;
        collection.revision = Revision {
            counter: collection.revision.counter + 1,
            token: rand::random(),
        };
        query(
            "WITH logged AS (INSERT INTO changes VALUES ($1, $2, $3, $4)),
                  pruned AS (DELETE FROM changes WHERE collection = $1 AND counter = $2 - $5)
             UPDATE collections
             SET counter = $2, token = $3, settings = settings || $6, model = $7,
                 contents = contents || $8, norm = norm || $9,
                 renorm = coalesce(renorm, '{}') || $10, calibration = $11,
                 engine_move = coalesce(engine_move, '{}') || $12
             WHERE id = $1",
        )
        .bind(collection.id)
        .bind(collection.revision.counter)
        .bind(collection.revision.token)
        .bind(Vec::from_iter(self.changed_subjects))
        .bind(CHANGES_KEPT)
        .bind(Json(changed_settings(
            self.settings_when_locked,
            collection.settings,
        )))
        .bind(&collection.model)
        .bind(Json(ContentsRecord::of(collection)))
        .bind(Json(NormTagRecord::from(collection.norm.clone())))
        .bind(collection.renorm.clone().map(RenormRecord::from).map(Json))
        .bind(collection.calibration.map(Json))
        .bind(
            collection
                .engine_move
                .clone()
                .map(MoveRecord::from)
                .map(Json),
        )
        .execute(&mut self.link)
        .await?;
        self.link.commit().await?;
        Ok(self.collection)
    }

    /// Deletes the collection, all that it holds, and the keys tied to it.
    pub async fn delete_collection(mut self) -> Result<()> {
        for delete in [
            "DELETE FROM faces WHERE collection = $1",
            "DELETE FROM subjects WHERE collection = $1",
            "DELETE FROM collections WHERE id = $1",
        ] {
            let link = self.link.changing(self.collection.rows());
            query(delete).bind(self.collection.id).execute(link).await?;
        }
        Ok(self.link.commit().await?)
    }
}
