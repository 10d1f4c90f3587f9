//! Adding, moving and deleting faces.

use sqlx::{query, query_as, query_scalar};
use uuid::Uuid;

use super::columns::{bits_under, by_parity, column};
use super::error::Result;
use super::faces::PixelBox;
use super::writer::Writer;
use crate::dfm::bstring::BString;
use crate::dfm::features::Features;
use crate::dfm::fidelity::Fidelity;
use crate::dfm::lifecycle::FaceCount;

pub struct NewFace {
    pub id: Uuid,
    pub subject: i64,
    pub bits: BString,
    /// Under the next norm, while a renorm is under way.
    pub next_bits: Option<BString>,
    pub fidelity: Option<Fidelity>,
    pub bounds: Option<PixelBox>,
    pub features: Option<Features>,
    pub crop: Option<Vec<u8>>,
    pub portrait: Option<Vec<u8>>,
}

/// Two faces are the same one if they have this in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FaceIdentity {
    pub subject: i64,
    pub bits: BString,
}

/// As text, since `unnest` would flatten an array of arrays.
fn box_literal([x, y, width, height]: PixelBox) -> String {
    format!("{{{x},{y},{width},{height}}}")
}

impl Writer {
    /// The faces that have one of these ids or, at least, one of these identities.
    pub async fn faces_like(
        &mut self,
        ids: &[Uuid],
        identities: &[FaceIdentity],
    ) -> Result<Vec<(Uuid, FaceIdentity)>> {
        // By hash, since PostgreSQL has no hash join on bit strings.
        let select = concat!(
            "WITH own AS NOT MATERIALIZED (SELECT id, subject, ",
            bits_under!("$2"),
            " AS bits FROM faces WHERE collection = $1)
             SELECT * FROM own WHERE id = ANY($3)
             UNION ALL
             SELECT * FROM own WHERE subject = ANY($4)
             AND sha256(bit_send(bits)) IN (SELECT sha256(bit_send(unnest($5))))"
        );
        let rows: Vec<(Uuid, i64, BString)> = query_as(select)
            .bind(self.collection.id)
            .bind(self.collection.norm.number)
            .bind(ids)
            .bind(column(identities, |face| face.subject))
            .bind(column(identities, |face| face.bits))
            .fetch_all(&mut self.link)
            .await?;
        let faces = rows
            .into_iter()
            .map(|(id, subject, bits)| (id, FaceIdentity { subject, bits }));
        Ok(faces.collect())
    }

    pub async fn insert_faces(&mut self, faces: &[NewFace]) -> Result<()> {
        let insert = concat!(
            "INSERT INTO faces
                 (collection, id, subject, box, features, crop, quality, portrait,
                  bits_odd, bits_even)
             SELECT $1, id, subject, box::int[], features, crop, quality, portrait, ",
            by_parity!("$2", "bits", "next_bits"),
            ", ",
            by_parity!("$2", "next_bits", "bits"),
            " FROM unnest($3, $4, $5, $6, $7::text[], $8, $9, $10, $11)
             AS new (id, subject, bits, next_bits, box, features, crop, quality, portrait)"
        );
        query(insert)
            .bind(self.collection.id)
            .bind(self.collection.norm.number)
            .bind(column(faces, |face| face.id))
            .bind(column(faces, |face| face.subject))
            .bind(column(faces, |face| face.bits))
            .bind(column(faces, |face| face.next_bits))
            .bind(column(faces, |face| face.bounds.map(box_literal)))
            .bind(column(faces, |face| {
                face.features.as_ref().map(Features::to_bytes)
            }))
            .bind(column(faces, |face| face.crop.as_deref()))
            .bind(column(faces, |face| face.fidelity))
            .bind(column(faces, |face| face.portrait.as_deref()))
            .execute(&mut self.link)
            .await?;
        self.changed_subjects
            .extend(faces.iter().map(|face| face.subject));
        Ok(())
    }

    /// Deletes the subjects' faces, or only those with these ids.
    pub async fn delete_faces(
        &mut self,
        subjects: &[i64],
        only: Option<&[Uuid]>,
    ) -> Result<FaceCount> {
        let faces = self.count_faces(subjects).await?;
        let (all, without_features): (i64, i64) = query_as(
            "WITH deleted AS (
                 DELETE FROM faces
                 WHERE collection = $1 AND subject = ANY($2) AND ($3 IS NULL OR id = ANY($3))
                 RETURNING features IS NULL AS lacks_features
             )
             SELECT count(*), count(*) FILTER (WHERE lacks_features) FROM deleted",
        )
        .bind(self.collection.id)
        .bind(subjects)
        .bind(only)
        .fetch_one(self.link.changing(faces))
        .await?;
        self.changed_subjects.extend(subjects);
        Ok(FaceCount {
            all: all as usize,
            without_features: without_features as usize,
        })
    }

    async fn count_faces(&mut self, subjects: &[i64]) -> Result<usize> {
        let count: i64 =
            query_scalar("SELECT count(*) FROM faces WHERE collection = $1 AND subject = ANY($2)")
                .bind(self.collection.id)
                .bind(subjects)
                .fetch_one(&mut self.link)
                .await?;
        Ok(count as usize)
    }

    /// How many of these subjects have a face.
    pub async fn count_with_faces(&mut self, subjects: &[i64]) -> Result<usize> {
        if subjects.is_empty() {
            return Ok(0);
        }
        let count: i64 = query_scalar(
            "SELECT count(*) FROM unnest($2) AS chosen (id), LATERAL (
                 SELECT FROM faces WHERE collection = $1 AND subject = chosen.id LIMIT 1
             ) any_face",
        )
        .bind(self.collection.id)
        .bind(subjects)
        .fetch_one(&mut self.link)
        .await?;
        Ok(count as usize)
    }

    /// The faces of `subject` that `other` has too.
    pub async fn faces_in_common(&mut self, subject: i64, other: i64) -> Result<Vec<Uuid>> {
        let select = concat!(
            "WITH own AS NOT MATERIALIZED (SELECT id, subject, sha256(bit_send(",
            bits_under!("$2"),
            ")) AS hash FROM faces WHERE collection = $1)
             SELECT id FROM own
             WHERE subject = $3 AND hash IN (SELECT hash FROM own WHERE subject = $4)"
        );
        Ok(query_scalar(select)
            .bind(self.collection.id)
            .bind(self.collection.norm.number)
            .bind(subject)
            .bind(other)
            .fetch_all(self.link.reading(self.collection.rows()))
            .await?)
    }

    /// Returns how many there were.
    pub async fn move_faces(&mut self, from: i64, to: i64) -> Result<usize> {
        let faces = self.count_faces(&[from]).await?;
        let moved = query("UPDATE faces SET subject = $3 WHERE collection = $1 AND subject = $2")
            .bind(self.collection.id)
            .bind(from)
            .bind(to)
            .execute(self.link.changing(faces))
            .await?;
        self.changed_subjects.extend([from, to]);
        Ok(moved.rows_affected() as usize)
    }
}
