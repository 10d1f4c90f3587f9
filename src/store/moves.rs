//! What a move to another engine keeps beside each face, and its switch.

use sqlx::{query, query_as, query_scalar};
use uuid::Uuid;

use super::columns::{by_parity, column};
use super::connection::Store;
use super::error::Result;
use super::link::Link;
use super::writer::Writer;
use crate::collection::{Collection, EngineMove};
use crate::dfm::bstring::BString;
use crate::dfm::features::Features;
use crate::dfm::fidelity::Fidelity;
use crate::dfm::imprint::Description;

/// A face that the move's present pass has yet to reach.
pub struct UnmovedFace {
    pub id: Uuid,
    /// From an earlier pass.
    pub description: Option<Description>,
    /// Only if it has no description.
    pub portrait: Option<Vec<u8>>,
}

pub struct MovedFace {
    pub id: Uuid,
    /// Or why the new engine cannot use it.
    pub description: std::result::Result<Description, String>,
    /// Once the move has its norm.
    pub bits: Option<BString>,
}

pub struct UnusableFace {
    pub id: Uuid,
    pub subject: String,
    pub refusal: String,
}

type UnmovedRow = (Uuid, Option<Features>, Option<Fidelity>, Option<Vec<u8>>);

async fn unmoved_faces(
    link: &mut Link,
    collection: &Collection,
    state: &EngineMove,
    limit: usize,
) -> Result<Vec<UnmovedFace>> {
    let rows: Vec<UnmovedRow> = query_as(
        "SELECT id, next_features, next_quality, CASE WHEN next_features IS NULL THEN portrait END
         FROM faces WHERE collection = $1 AND id > $2 AND next_refusal IS NULL
         AND CASE WHEN $3 THEN next_bits IS NULL ELSE next_features IS NULL END
         ORDER BY id LIMIT $4",
    )
    .bind(collection.id)
    .bind(state.last_face_done)
    .bind(state.norm.is_some())
    .bind(limit as i64)
    .fetch_all(link.reading(collection.rows()))
    .await?;
    let face = |(id, features, fidelity, portrait): UnmovedRow| UnmovedFace {
        id,
        description: features.map(|features| Description { features, fidelity }),
        portrait,
    };
    Ok(rows.into_iter().map(face).collect())
}

impl Store {
    /// The next ones in order of id.
    pub async fn unmoved_faces(
        &self,
        collection: &Collection,
        state: &EngineMove,
        limit: usize,
    ) -> Result<Vec<UnmovedFace>> {
        let mut link = self.scanner(&collection.name).await?;
        unmoved_faces(&mut link, collection, state, limit).await
    }

    /// Those of the move that is under way, or else of the last one, in order of id.
    pub async fn unusable_faces(
        &self,
        collection: &Collection,
        after: Uuid,
        limit: usize,
    ) -> Result<Vec<UnusableFace>> {
        let rows: Vec<(Uuid, String, String)> = query_as(
            "SELECT unusable.id, name, refusal FROM (
                 SELECT id, subject, next_refusal AS refusal FROM faces
                 WHERE $4 AND collection = $1 AND next_refusal IS NOT NULL
                 UNION ALL
                 SELECT id, subject, refusal FROM dropped_faces WHERE collection = $1
             ) unusable JOIN subjects s ON s.collection = $1 AND s.id = subject
             WHERE unusable.id > $2 ORDER BY unusable.id LIMIT $3",
        )
        .bind(collection.id)
        .bind(after)
        .bind(limit as i64)
        .bind(collection.engine_move.is_some())
        .fetch_all(
            self.scanner(&collection.name)
                .await?
                .reading(collection.rows()),
        )
        .await?;
        let face = |(id, subject, refusal)| UnusableFace {
            id,
            subject,
            refusal,
        };
        Ok(rows.into_iter().map(face).collect())
    }
}

impl Writer {
    pub async fn has_unmoved_faces(&mut self, state: &EngineMove) -> Result<bool> {
        let first = unmoved_faces(&mut self.link, &self.collection, state, 1).await?;
        Ok(!first.is_empty())
    }

    /// Passes over those that have been deleted.
    pub async fn save_moved_faces(&mut self, faces: &[MovedFace]) -> Result<()> {
        let descriptions = column(faces, |face| face.description.as_ref().ok());
        query(
            "UPDATE faces SET next_features = new.features, next_quality = new.quality,
                              next_bits = new.bits, next_refusal = new.refusal
             FROM unnest($2, $3, $4, $5, $6) AS new (id, features, quality, bits, refusal)
             WHERE collection = $1 AND faces.id = new.id AND faces.id = ANY($2)",
        )
        .bind(self.collection.id)
        .bind(column(faces, |face| face.id))
        .bind(column(&descriptions, |face| {
            face.map(|face| face.features.to_bytes())
        }))
        .bind(column(&descriptions, |face| {
            face.and_then(|face| face.fidelity)
        }))
        .bind(column(faces, |face| face.bits))
        .bind(column(faces, |face| {
            face.description.as_ref().err().map(String::as_str)
        }))
        .execute(&mut self.link)
        .await?;
        Ok(())
    }

    /// How many subjects have faces, and none that the new engine can use.
    pub async fn count_stranded_subjects(&mut self) -> Result<usize> {
        let count: i64 = query_scalar(
            "SELECT count(*) FROM (
                 SELECT FROM faces WHERE collection = $1
                 GROUP BY subject HAVING bool_and(next_refusal IS NOT NULL)
             ) stranded",
        )
        .bind(self.collection.id)
        .fetch_one(self.link.reading(self.collection.rows()))
        .await?;
        Ok(count as usize)
    }

    /// Forgets what an unfinished move has made, and what the last one dropped.
    pub async fn clear_move(&mut self) -> Result<()> {
        query(
            "WITH dropped AS (DELETE FROM dropped_faces WHERE collection = $1)
             UPDATE faces
             SET next_features = NULL, next_quality = NULL, next_bits = NULL, next_refusal = NULL
             WHERE collection = $1 AND (next_features IS NOT NULL OR next_refusal IS NOT NULL)",
        )
        .bind(self.collection.id)
        .execute(self.link.changing(self.collection.rows()))
        .await?;
        Ok(())
    }

    /// Gives each face what the move has made, under the norm with this number, and drops those
    /// that it could not use. Returns how many are left.
    pub async fn switch_faces(&mut self, norm: i32) -> Result<usize> {
        let switch = concat!(
            "WITH deleted AS (
                 DELETE FROM faces WHERE collection = $1 AND next_refusal IS NOT NULL
                 RETURNING collection, id, subject, next_refusal
             ), listed AS (INSERT INTO dropped_faces SELECT * FROM deleted)
             UPDATE faces SET features = CASE WHEN $3 THEN next_features END,
                 quality = next_quality, bits_odd = ",
            by_parity!("$2", "next_bits", "bits_odd"),
            ", bits_even = ",
            by_parity!("$2", "bits_even", "next_bits"),
            ", next_features = NULL, next_quality = NULL, next_bits = NULL
             WHERE collection = $1 AND next_refusal IS NULL"
        );
        let switched = query(switch)
            .bind(self.collection.id)
            .bind(norm)
            .bind(self.collection.settings.keep_features)
            .execute(self.link.changing(self.collection.rows()))
            .await?;
        Ok(switched.rows_affected() as usize)
    }
}
