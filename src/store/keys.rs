//! API keys, of which only hashes are stored.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, query, query_as};
use uuid::Uuid;

use super::{Result, Store};

/// Each role may do all that the ones before it may.
#[derive(
    Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize, sqlx::Type, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// Verify and identify, seeing only the decisions
    Match,
    /// Also enroll, read and delete
    Write,
    /// Also manage collections and keys
    Admin,
}

#[derive(Clone, Debug, FromRow)]
pub struct Key {
    pub id: Uuid,
    pub role: Role,
    pub collection: Option<String>,
    pub label: Option<String>,
    pub created_at: DateTime<Utc>,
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
        let insert = query_as(
            "INSERT INTO keys (id, hash, role, collection, label) SELECT $1, $2, $3, $4, $5
             WHERE $4 IS NULL OR EXISTS (SELECT FROM collections WHERE name = $4 FOR KEY SHARE) RETURNING *",
        );
        let mut transaction = self.pool.begin().await?;
        let key = insert
            .bind(Uuid::now_v7())
            .bind(hash)
            .bind(role)
            .bind(collection)
            .bind(label)
            .fetch_optional(&mut *transaction)
            .await?;
        transaction.commit().await?;
        Ok(key)
    }

    pub async fn key(&self, hash: &[u8]) -> Result<Option<Key>> {
        Ok(query_as("SELECT * FROM keys WHERE hash = $1")
            .bind(hash)
            .fetch_optional(&mut *self.link().await?)
            .await?)
    }

    pub async fn keys(&self) -> Result<Vec<Key>> {
        Ok(query_as("SELECT * FROM keys ORDER BY id")
            .fetch_all(&mut *self.link().await?)
            .await?)
    }

    /// Whether there was such a key.
    pub async fn revoke_key(&self, id: Uuid) -> Result<bool> {
        let mut transaction = self.pool.begin().await?;
        let deleted = query("DELETE FROM keys WHERE id = $1")
            .bind(id)
            .execute(&mut *transaction)
            .await?
            .rows_affected();
        transaction.commit().await?;
        Ok(deleted > 0)
    }
}
