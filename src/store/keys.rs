//! API keys, of which only hashes are stored.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row, query, query_as};
use strum::VariantNames;
use uuid::Uuid;

use super::connection::Store;
use super::error::{Result, StoreError};
use super::link::Link;
use super::writer::Writer;

/// Each role may do all that the ones before it may.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    PartialOrd,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// Verifies and identifies, and sees only the decisions.
    Match,
    /// Also enrolls, reads and deletes.
    Write,
    /// Also manages collections and keys.
    Admin,
}

#[derive(Clone, Debug)]
pub struct Key {
    pub id: Uuid,
    pub role: Role,
    pub collection: Option<String>,
    pub label: Option<String>,
    pub created_at: DateTime<Utc>,
}

impl FromRow<'_, PgRow> for Key {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let role: &str = row.try_get("role")?;
        Ok(Self {
            id: row.try_get("id")?,
            role: role.parse().map_err(|error| sqlx::Error::ColumnDecode {
                index: "role".into(),
                source: Box::new(error),
            })?,
            collection: row.try_get("collection")?,
            label: row.try_get("label")?,
            created_at: row.try_get("created_at")?,
        })
    }
}

impl Store {
    /// `None` if there is no such collection.
    pub async fn create_key(
        &self,
        hash: &[u8],
        role: Role,
        collection: Option<&str>,
        label: Option<&str>,
    ) -> Result<Option<Key>> {
        let mut link = self.link().await?;
        link.begin("BEGIN").await?;
        let inserted = query_as(
            "INSERT INTO keys (id, hash, role, collection, label) VALUES ($1, $2, $3, $4, $5)
             RETURNING *",
        )
        .bind(Uuid::now_v7())
        .bind(hash)
        .bind(role.to_string())
        .bind(collection)
        .bind(label)
        .fetch_one(&mut link)
        .await;
        let key = match inserted.map_err(StoreError::from) {
            Err(error) if error.is_dangling() => return Ok(None),
            key => key?,
        };
        link.commit().await?;
        Ok(Some(key))
    }

    pub async fn key(&self, hash: &[u8]) -> Result<Option<Key>> {
        let select = query_as("SELECT * FROM keys WHERE hash = $1").bind(hash);
        Ok(select
            .fetch_optional(&mut self.quick_reader().await?)
            .await?)
    }

    pub async fn has_key(&self, id: Uuid) -> Result<bool> {
        has_key(&mut self.quick_reader().await?, id).await
    }

    /// Oldest first. Those of a role that only a later version knows are left out.
    pub async fn keys(&self, after: Uuid, limit: usize) -> Result<Vec<Key>> {
        Ok(
            query_as("SELECT * FROM keys WHERE id > $1 AND role = ANY($2) ORDER BY id LIMIT $3")
                .bind(after)
                .bind(Role::VARIANTS)
                .bind(limit as i64)
                .fetch_all(&mut self.quick_reader().await?)
                .await?,
        )
    }

    /// Whether there was such a key.
    pub async fn revoke_key(&self, id: Uuid) -> Result<bool> {
        let mut link = self.link().await?;
        link.begin("BEGIN").await?;
        let delete = query("DELETE FROM keys WHERE id = $1").bind(id);
        let deleted = delete.execute(&mut link).await?;
        link.commit().await?;
        Ok(deleted.rows_affected() > 0)
    }
}

impl Writer {
    pub async fn has_key(&mut self, id: Uuid) -> Result<bool> {
        has_key(&mut self.link, id).await
    }
}

async fn has_key(link: &mut Link, id: Uuid) -> Result<bool> {
    let select = query("SELECT FROM keys WHERE id = $1").bind(id);
    Ok(select.fetch_optional(link).await?.is_some())
}
