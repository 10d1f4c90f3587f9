//! A collection's row, and its frozen norms.

use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{FromRow, query, query_as, query_scalar};
use uuid::Uuid;

use super::{Result, Snapshot, Store, Writer};
use crate::dfm::calibration::Calibration;
use crate::dfm::encoding::Encoding;
use crate::dfm::norm::Norm;
use crate::dfm::statistics::Statistics;
use crate::model::EngineKind;

#[derive(Clone, Debug, FromRow)]
pub struct Collection {
    pub id: i64,
    pub name: String,
    #[sqlx(json)]
    pub settings: Settings,
    pub model: String,
    pub counter: i64,
    pub token: i64,
    #[sqlx(json)]
    pub contents: Contents,
    #[sqlx(json)]
    pub norm: NormTag,
    #[sqlx(json(nullable))]
    pub renorm: Option<Renorm>,
    /// `None` while nothing is known about strangers, and so no one is accepted.
    #[sqlx(json(nullable))]
    pub calibration: Option<Calibration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub engine: EngineKind,
    /// Whether a user named the engine, rather than leaving the choice to the service.
    pub engine_chosen: bool,
    pub encoding: Encoding,
    pub false_accept_rate: f64,
    pub keep_features: bool,
    pub keep_crops: bool,
    pub index: Index,
}

/// Where identify searches.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Index {
    Memory,
    Postgres,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Contents {
    pub subjects: i64,
    pub faces: i64,
    /// Faces without features, which no other norm can encode.
    pub bare_faces: i64,
    /// Faces enrolled or deleted since the last calibration.
    pub uncalibrated: i64,
    /// Subjects who came after the norm was frozen.
    pub newcomers: i64,
    /// Subjects are numbered in order of arrival.
    pub last_subject: i64,
    /// The length of the features, once a face has fixed it.
    pub dimensions: Option<usize>,
}

/// What names a norm, and what it was frozen from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NormTag {
    pub number: i32,
    /// Of the model, the encoding and the norm's values: b-strings compare only if it is the same.
    pub fingerprint: String,
    pub subjects: i64,
}

/// A renorm that is under way. Faces are re-encoded in order of id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Renorm {
    pub norm: NormTag,
    pub after: Uuid,
    pub done: i64,
}

impl Store {
    pub async fn collection(&self, name: &str) -> Result<Option<Collection>> {
        Ok(query_as("SELECT * FROM collections WHERE name = $1")
            .bind(name)
            .fetch_optional(&mut *self.link().await?)
            .await?)
    }

    pub async fn collections(&self) -> Result<Vec<Collection>> {
        Ok(query_as("SELECT * FROM collections ORDER BY name")
            .fetch_all(&mut *self.link().await?)
            .await?)
    }

    pub async fn norm(&self, collection: i64, tag: &NormTag) -> Result<Option<Norm>> {
        norm(&mut *self.link().await?, collection, tag).await
    }
}

impl Snapshot {
    pub async fn norm(&mut self) -> Result<Norm> {
        Ok(norm(
            &mut self.transaction,
            self.collection.id,
            &self.collection.norm,
        )
        .await?
        .ok_or(sqlx::Error::RowNotFound)?)
    }
}

async fn norm(
    database: &mut sqlx::PgConnection,
    collection: i64,
    tag: &NormTag,
) -> Result<Option<Norm>> {
    let select = query_scalar("SELECT norm FROM norms WHERE collection = $1 AND fingerprint = $2");
    let norm: Option<Json<Norm>> = select
        .bind(collection)
        .bind(&tag.fingerprint)
        .fetch_optional(database)
        .await?;
    Ok(norm.map(|Json(norm)| norm))
}

impl Writer {
    pub async fn norm(&mut self, tag: &NormTag) -> Result<Option<Norm>> {
        norm(&mut self.transaction, self.collection.id, tag).await
    }

    /// Keeps `norm` beside the present one, which requests that are under way may still ask for.
    pub async fn save_norm(&mut self, tag: &NormTag, norm: &Norm) -> Result<()> {
        query(
            "WITH older AS (DELETE FROM norms WHERE collection = $1 AND fingerprint NOT IN ($2, $4))
             INSERT INTO norms VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        )
        .bind(self.collection.id)
        .bind(&tag.fingerprint)
        .bind(Json(norm))
        .bind(&self.collection.norm.fingerprint)
        .execute(&mut *self.transaction)
        .await?;
        Ok(())
    }

    pub async fn statistics(&mut self) -> Result<Statistics> {
        let select = query_scalar("SELECT sums FROM statistics WHERE collection = $1")
            .bind(self.collection.id);
        let sums: Option<Vec<u8>> = select.fetch_optional(&mut *self.transaction).await?;
        let statistics = sums.map(|sums| postcard::from_bytes(&sums)).transpose();
        Ok(statistics
            .map_err(|error| sqlx::Error::Decode(error.into()))?
            .unwrap_or_default())
    }

    pub async fn save_statistics(&mut self, statistics: &Statistics) -> Result<()> {
        query("INSERT INTO statistics VALUES ($1, $2) ON CONFLICT (collection) DO UPDATE SET sums = $2")
            .bind(self.collection.id)
            .bind(postcard::to_stdvec(statistics).map_err(|error| sqlx::Error::Encode(error.into()))?)
            .execute(&mut *self.transaction)
            .await?;
        Ok(())
    }
}
