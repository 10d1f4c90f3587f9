//! Crops, and the regional model that is trained on them.

use sqlx::{query, query_scalar};

use super::connection::Store;
use super::error::Result;
use super::writer::Writer;
use crate::collection::Collection;

impl Store {
    pub async fn regional_model(&self, collection: i64) -> Result<Option<Vec<u8>>> {
        Ok(
            query_scalar("SELECT model FROM regional_models WHERE collection = $1")
                .bind(collection)
                .fetch_optional(&mut self.quick_reader().await?)
                .await?,
        )
    }

    /// The subject's newest crops.
    pub async fn crops(&self, collection: i64, subject: i64, limit: i64) -> Result<Vec<Vec<u8>>> {
        Ok(query_scalar(
            "SELECT crop FROM faces WHERE collection = $1 AND subject = $2 AND crop IS NOT NULL
             ORDER BY id DESC LIMIT $3",
        )
        .bind(collection)
        .bind(subject)
        .bind(limit)
        .fetch_all(&mut self.quick_reader().await?)
        .await?)
    }

    /// For each of the newest subjects that have crops, its oldest ones.
    pub async fn sample_of_crops(
        &self,
        collection: &Collection,
        subjects: i64,
        crops_each: i64,
    ) -> Result<Vec<Vec<Vec<u8>>>> {
        Ok(query_scalar(
            "WITH chosen AS (
                 SELECT DISTINCT subject FROM faces WHERE collection = $1 AND crop IS NOT NULL
                 ORDER BY subject DESC LIMIT $2
             )
             SELECT ARRAY(
                 SELECT crop FROM faces
                 WHERE collection = $1 AND subject = chosen.subject AND crop IS NOT NULL
                 ORDER BY id LIMIT $3
             ) FROM chosen ORDER BY subject",
        )
        .bind(collection.id)
        .bind(subjects)
        .bind(crops_each)
        .fetch_all(
            self.scanner(&collection.name)
                .await?
                .reading(collection.rows()),
        )
        .await?)
    }
}

impl Writer {
    pub async fn save_regional_model(&mut self, model: &[u8]) -> Result<()> {
        query(
            "INSERT INTO regional_models VALUES ($1, $2)
             ON CONFLICT (collection) DO UPDATE SET model = $2",
        )
        .bind(self.collection.id)
        .bind(model)
        .execute(&mut self.link)
        .await?;
        Ok(())
    }

    /// Deletes the crops, and what was learnt from them.
    pub async fn delete_crops(&mut self) -> Result<()> {
        query(
            "WITH model AS (DELETE FROM regional_models WHERE collection = $1)
             UPDATE faces SET crop = NULL WHERE collection = $1 AND crop IS NOT NULL",
        )
        .bind(self.collection.id)
        .execute(self.link.changing(self.collection.rows()))
        .await?;
        Ok(())
    }
}
