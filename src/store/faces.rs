//! Faces: b-strings, and what is kept beside them.

use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row, query, query_as, query_scalar};
use uuid::Uuid;

use super::columns::{bits_under, by_parity};
use super::connection::Store;
use super::error::Result;
use super::writer::Writer;
use crate::collection::Collection;
use crate::dfm::bstring::BString;
use crate::dfm::features::Features;
use crate::dfm::fidelity::{Fidelity, usual_loss};
use crate::dfm::lifecycle::FaceCount;
use crate::dfm::panel::Panel;

/// x, y, width and height.
pub type PixelBox = [i32; 4];

/// A face as it is listed.
#[derive(Clone, Debug)]
pub struct StoredFace {
    pub id: Uuid,
    pub subject: String,
    /// `None` if it was enrolled under a later norm than the one that was asked for.
    pub bits: Option<BString>,
    pub fidelity: Option<Fidelity>,
    pub bounds: Option<PixelBox>,
}

impl FromRow<'_, PgRow> for StoredFace {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            subject: row.try_get("subject")?,
            bits: row.try_get("bits")?,
            fidelity: row.try_get("quality")?,
            bounds: row.try_get("box")?,
        })
    }
}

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
}

/// Two faces are the same one if they have this in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FaceIdentity {
    pub subject: i64,
    pub bits: BString,
}

/// `$1` is the collection, and `$2` the number of its norm.
macro_rules! select_faces_where {
    ($rest:literal) => {
        concat!(
            "SELECT f.id, s.name AS subject, box, quality, ",
            bits_under!("$2"),
            " AS bits FROM faces f JOIN subjects s ON s.collection = $1 AND s.id = f.subject
             WHERE f.collection = $1 AND ",
            $rest
        )
    };
}

impl Store {
    pub async fn face(&self, collection: &Collection, id: Uuid) -> Result<Option<StoredFace>> {
        Ok(query_as(select_faces_where!("f.id = $3"))
            .bind(collection.id)
            .bind(collection.norm.number)
            .bind(id)
            .fetch_optional(&mut self.quick_reader().await?)
            .await?)
    }

    /// A subject's faces, oldest first.
    pub async fn faces(
        &self,
        collection: &Collection,
        subject: i64,
        after: Uuid,
        limit: usize,
    ) -> Result<Vec<StoredFace>> {
        Ok(query_as(select_faces_where!(
            "f.subject = $3 AND f.id > $4 ORDER BY f.id LIMIT $5"
        ))
        .bind(collection.id)
        .bind(collection.norm.number)
        .bind(subject)
        .bind(after)
        .bind(limit as i64)
        .fetch_all(&mut self.reader(&collection.name).await?)
        .await?)
    }

    /// A run of the collection's or a subject's faces, by their place.
    pub async fn numbered_faces(
        &self,
        collection: &Collection,
        subject: Option<&str>,
        skip: usize,
        limit: usize,
    ) -> Result<Vec<StoredFace>> {
        let select =
            select_faces_where!("($3 IS NULL OR s.name = $3) ORDER BY f.id OFFSET $4 LIMIT $5");
        Ok(query_as(select)
            .bind(collection.id)
            .bind(collection.norm.number)
            .bind(subject)
            .bind(skip as i64)
            .bind(limit as i64)
            .fetch_all(
                self.scanner(&collection.name)
                    .await?
                    .through(collection.rows()),
            )
            .await?)
    }
}

/// One value of each item, as an array parameter.
fn column<'a, Item, Value>(items: &'a [Item], value: impl Fn(&'a Item) -> Value) -> Vec<Value> {
    items.iter().map(value).collect()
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
                 (collection, id, subject, box, features, crop, quality, bits_odd, bits_even)
             SELECT $1, id, subject, box::int[], features, crop, quality, ",
            by_parity!("$2", "bits", "next_bits"),
            ", ",
            by_parity!("$2", "next_bits", "bits"),
            " FROM unnest($3, $4, $5, $6, $7::text[], $8, $9, $10)
             AS new (id, subject, bits, next_bits, box, features, crop, quality)"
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
        .fetch_one(self.link.through(self.collection.rows()))
        .await?;
        self.changed_subjects.extend(subjects);
        Ok(FaceCount {
            all: all as usize,
            without_features: without_features as usize,
        })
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
            .fetch_all(self.link.through(self.collection.rows()))
            .await?)
    }

    /// Returns how many there were.
    pub async fn move_faces(&mut self, from: i64, to: i64) -> Result<usize> {
        let moved = query("UPDATE faces SET subject = $3 WHERE collection = $1 AND subject = $2")
            .bind(self.collection.id)
            .bind(from)
            .bind(to)
            .execute(self.link.through(self.collection.rows()))
            .await?;
        self.changed_subjects.extend([from, to]);
        Ok(moved.rows_affected() as usize)
    }

    /// With the loss of fidelity that is usual among its subjects' oldest and newest faces.
    pub async fn panel(&mut self) -> Result<(Panel, Option<f64>)> {
        let select = concat!(
            "WITH own AS NOT MATERIALIZED (SELECT id, subject, quality, ",
            bits_under!("$2"),
            " AS bits FROM faces WHERE collection = $1)
             SELECT s.id, bits, quality FROM subjects s, LATERAL (
                 (SELECT * FROM own WHERE subject = s.id ORDER BY id LIMIT 1)
                 UNION ALL
                 (SELECT * FROM own WHERE subject = s.id ORDER BY id DESC LIMIT 1)
             ) ends
             WHERE s.collection = $1 AND s.id % $3 = 0 ORDER BY s.id, ends.id"
        );
        let rows: Vec<(i64, BString, Option<Fidelity>)> = query_as(select)
            .bind(self.collection.id)
            .bind(self.collection.norm.number)
            .bind(self.collection.panel_stride())
            .fetch_all(self.link.through(self.collection.rows()))
            .await?;
        let split = |(subject, bits, fidelity)| ((subject, bits), fidelity);
        let (faces, fidelities): (Vec<_>, _) = rows.into_iter().map(split).unzip();
        Ok((Panel::of(&faces), usual_loss(fidelities)))
    }

    /// The next faces in order of id, in a collection where all have features.
    pub async fn features_after(
        &mut self,
        after: Uuid,
        limit: usize,
    ) -> Result<Vec<(Uuid, Features)>> {
        Ok(query_as(
            "SELECT id, features FROM faces WHERE collection = $1 AND id > $2 ORDER BY id LIMIT $3",
        )
        .bind(self.collection.id)
        .bind(after)
        .bind(limit as i64)
        .fetch_all(&mut self.link)
        .await?)
    }

    /// Stores b-strings for the norm that follows the present one.
    pub async fn save_next_bits(&mut self, ids: &[Uuid], bits: &[BString]) -> Result<()> {
        let update = concat!(
            "UPDATE faces SET bits_odd = ",
            by_parity!("$2", "bits_odd", "next_bits"),
            ", bits_even = ",
            by_parity!("$2", "next_bits", "bits_even"),
            " FROM unnest($3, $4) AS new (id, next_bits)
             WHERE collection = $1 AND faces.id = new.id AND faces.id = ANY($3)"
        );
        query(update)
            .bind(self.collection.id)
            .bind(self.collection.norm.number)
            .bind(ids)
            .bind(bits)
            .execute(&mut self.link)
            .await?;
        Ok(())
    }
}
