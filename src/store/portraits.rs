//! The faces' portraits.

use sqlx::{query, query_scalar};
use uuid::Uuid;

use super::columns::column;
use super::connection::Store;
use super::error::Result;
use super::writer::Writer;

impl Store {
    pub async fn portrait(&self, collection: i64, face: Uuid) -> Result<Option<Vec<u8>>> {
        let portrait: Option<Option<Vec<u8>>> =
            query_scalar("SELECT portrait FROM faces WHERE collection = $1 AND id = $2")
                .bind(collection)
                .bind(face)
                .fetch_optional(&mut self.quick_reader().await?)
                .await?;
        Ok(portrait.flatten())
    }
}

impl Writer {
    pub async fn has_portraits(&mut self) -> Result<bool> {
        Ok(query_scalar(
            "SELECT EXISTS (SELECT FROM faces WHERE collection = $1 AND portrait IS NOT NULL)",
        )
        .bind(self.collection.id)
        .fetch_one(self.link.reading(self.collection.rows()))
        .await?)
    }

    /// By the face's id. A move that has passed over one of them takes it up again.
    pub async fn add_missing_portraits(&mut self, portraits: &[(Uuid, Vec<u8>)]) -> Result<()> {
        query(
            "UPDATE faces SET portrait = new.portrait, next_refusal = NULL
             FROM unnest($2, $3) AS new (id, portrait)
             WHERE collection = $1 AND faces.id = new.id AND faces.id = ANY($2)
             AND faces.portrait IS NULL",
        )
        .bind(self.collection.id)
        .bind(column(portraits, |(id, _)| *id))
        .bind(column(portraits, |(_, portrait)| &portrait[..]))
        .execute(&mut self.link)
        .await?;
        Ok(())
    }

    pub async fn delete_portraits(&mut self) -> Result<()> {
        query("UPDATE faces SET portrait = NULL WHERE collection = $1 AND portrait IS NOT NULL")
            .bind(self.collection.id)
            .execute(self.link.changing(self.collection.rows()))
            .await?;
        Ok(())
    }
}
