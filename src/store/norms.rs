//! Frozen norms, and the running statistics that the next one is frozen from.

use sqlx::types::Json;
use sqlx::{query, query_scalar};

use super::connection::Store;
use super::error::Result;
use super::link::Link;
use super::snapshot::Snapshot;
use super::writer::Writer;
use crate::collection::NormTag;
use crate::dfm::features::Features;
use crate::dfm::norm::Norm;
use crate::dfm::statistics::{COUNTED_FACES, Statistics};

#[derive(Clone, Copy, PartialEq)]
pub enum FeaturesOf {
    PresentEngine,
    /// The one that the collection is moving to.
    NextEngine,
}

async fn norm(link: &mut Link, collection: i64, tag: &NormTag) -> Result<Option<Norm>> {
    let norm: Option<Json<Norm>> =
        query_scalar("SELECT norm FROM norms WHERE collection = $1 AND fingerprint = $2")
            .bind(collection)
            .bind(&tag.fingerprint)
            .fetch_optional(link)
            .await?;
    Ok(norm.map(|Json(norm)| norm))
}

impl Store {
    pub async fn norm(&self, collection: i64, tag: &NormTag) -> Result<Option<Norm>> {
        norm(&mut self.quick_reader().await?, collection, tag).await
    }
}

impl Snapshot {
    pub async fn norm(&mut self) -> Result<Norm> {
        let norm = norm(&mut self.link, self.collection.id, &self.collection.norm).await?;
        Ok(norm.ok_or(sqlx::Error::RowNotFound)?)
    }
}

impl Writer {
    pub async fn norm(&mut self, tag: &NormTag) -> Result<Option<Norm>> {
        norm(&mut self.link, self.collection.id, tag).await
    }

    /// Keeps `norm` beside the present one, which calls that are under way may still ask for.
    pub async fn save_norm(&mut self, tag: &NormTag, norm: &Norm) -> Result<()> {
        query(
            "WITH older AS (DELETE FROM norms WHERE collection = $1 AND fingerprint NOT IN ($2, $4))
             INSERT INTO norms VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        )
        .bind(self.collection.id)
        .bind(&tag.fingerprint)
        .bind(Json(norm))
        .bind(&self.collection.norm.fingerprint)
        .execute(&mut self.link)
        .await?;
        Ok(())
    }

    /// `None` if they have yet to be counted.
    pub async fn statistics(&mut self) -> Result<Option<Statistics>> {
        let sums: Option<Vec<u8>> =
            query_scalar("SELECT sums FROM statistics WHERE collection = $1")
                .bind(self.collection.id)
                .fetch_optional(&mut self.link)
                .await?;
        let statistics = sums.map(|sums| postcard::from_bytes(&sums)).transpose();
        Ok(statistics.map_err(|error| sqlx::Error::Decode(error.into()))?)
    }

    pub async fn save_statistics(&mut self, statistics: &Statistics) -> Result<()> {
        query(
            "INSERT INTO statistics VALUES ($1, $2)
             ON CONFLICT (collection) DO UPDATE SET sums = $2",
        )
        .bind(self.collection.id)
        .bind(postcard::to_stdvec(statistics).expect("plain data"))
        .execute(&mut self.link)
        .await?;
        Ok(())
    }

    /// The features that these subjects bring to the running statistics.
    pub async fn counted_features(
        &mut self,
        subjects: &[i64],
        of: FeaturesOf,
    ) -> Result<Vec<Features>> {
        Ok(query_scalar(
            "SELECT counted FROM unnest($2) AS chosen (id), LATERAL (
                 SELECT counted FROM faces,
                     LATERAL (SELECT CASE WHEN $4 THEN next_features ELSE features END) f (counted)
                 WHERE collection = $1 AND subject = chosen.id AND counted IS NOT NULL
                 ORDER BY id DESC LIMIT $3
             ) newest",
        )
        .bind(self.collection.id)
        .bind(subjects)
        .bind(COUNTED_FACES as i64)
        .bind(of == FeaturesOf::NextEngine)
        .fetch_all(&mut self.link)
        .await?)
    }
}
