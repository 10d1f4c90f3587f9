//! Faces: b-strings, and what is kept beside them.

use serde_json::value::RawValue;
use sqlx::{FromRow, query, query_as, query_scalar};
use uuid::Uuid;

use super::columns::bits_under;
use super::{Collection, Result, Store, Writer};
use crate::dfm::bstring::BString;
use crate::dfm::features::Features;
use crate::dfm::statistics::COUNTED_FACES;

/// x, y, width and height.
pub type PixelBox = [i32; 4];

/// A face as it is shown.
#[derive(Clone, Debug, FromRow)]
pub struct Face {
    pub id: Uuid,
    pub subject: String,
    /// `None` if it was enrolled under a later norm than the one that was asked for.
    pub bits: Option<BString>,
    #[sqlx(rename = "box")]
    pub bounds: Option<PixelBox>,
}

/// What is stored of a face besides its b-strings.
#[derive(Clone, Debug, Default)]
pub struct NewFace {
    pub id: Uuid,
    pub bounds: Option<PixelBox>,
    pub features: Option<Features>,
    pub crop: Option<Vec<u8>>,
}

pub struct FaceRow {
    pub subject: i64,
    pub face: NewFace,
    pub bits: BString,
    /// Under the next norm, while a renorm is under way.
    pub next_bits: Option<BString>,
}

/// A subject, by its face that is nearest to a probe.
#[derive(Clone, Debug, FromRow)]
pub struct Winner {
    pub subject: String,
    pub metadata: Option<Box<RawValue>>,
    pub face_id: Uuid,
    pub differing: i32,
}

macro_rules! select_faces {
    ($rest:literal) => {
        concat!(
            "SELECT f.id, s.name AS subject, box, ",
            bits_under!("$2"),
            " AS bits FROM faces f JOIN subjects s ON s.collection = $1 AND s.id = f.subject WHERE f.collection = $1 AND ",
            $rest
        )
    };
}

impl Store {
    pub async fn face(&self, collection: &Collection, id: Uuid) -> Result<Option<Face>> {
        let select = query_as(select_faces!("f.id = $3"))
            .bind(collection.id)
            .bind(collection.norm.number);
        Ok(select
            .bind(id)
            .fetch_optional(&mut *self.link().await?)
            .await?)
    }

    /// A subject's faces, oldest first.
    pub async fn faces(
        &self,
        collection: &Collection,
        subject: i64,
        after: Uuid,
        limit: i64,
    ) -> Result<Vec<Face>> {
        let select = query_as(select_faces!(
            "f.subject = $3 AND f.id > $4 ORDER BY f.id LIMIT $5"
        ));
        Ok(select
            .bind(collection.id)
            .bind(collection.norm.number)
            .bind(subject)
            .bind(after)
            .bind(limit)
            .fetch_all(&mut *self.link().await?)
            .await?)
    }

    pub async fn numbered_faces(
        &self,
        collection: &Collection,
        subject: Option<&str>,
        skip: i64,
        limit: i64,
    ) -> Result<Vec<Face>> {
        let select = query_as(select_faces!(
            "($3 IS NULL OR s.name = $3) ORDER BY f.id OFFSET $4 LIMIT $5"
        ))
        .bind(collection.id);
        Ok(select
            .bind(collection.norm.number)
            .bind(subject)
            .bind(skip)
            .bind(limit)
            .fetch_all(&mut *self.link().await?)
            .await?)
    }

    /// The subjects that a scan found, nearest first, less any that have been deleted since.
    pub async fn winners(
        &self,
        collection: &Collection,
        probe: BString,
        subjects: &[i64],
    ) -> Result<Vec<Winner>> {
        winners(&mut *self.link().await?, collection, probe, subjects).await
    }
}

async fn winners(
    database: &mut sqlx::PgConnection,
    collection: &Collection,
    probe: BString,
    subjects: &[i64],
) -> Result<Vec<Winner>> {
    let select = concat!(
        "SELECT name AS subject, metadata, face_id, differing FROM subjects s,
         LATERAL (SELECT id AS face_id, bit_count($3 # ",
        bits_under!("$2"),
        ")::int AS differing FROM faces WHERE collection = $1 AND subject = s.id ORDER BY 2, 1 LIMIT 1) nearest
         WHERE collection = $1 AND id = ANY($4) AND differing IS NOT NULL ORDER BY differing, id"
    );
    Ok(query_as(select)
        .bind(collection.id)
        .bind(collection.norm.number)
        .bind(probe)
        .bind(subjects)
        .fetch_all(database)
        .await?)
}

impl Writer {
    pub async fn winners(&mut self, probe: BString, subjects: &[i64]) -> Result<Vec<Winner>> {
        winners(&mut self.transaction, &self.collection, probe, subjects).await
    }

    /// The id, subject and b-string of the faces that have one of these ids, or one of these subjects and b-strings.
    pub async fn faces_like(
        &mut self,
        ids: &[Uuid],
        subjects: &[i64],
        bits: &[BString],
    ) -> Result<Vec<(Uuid, i64, BString)>> {
        let select = concat!(
            "SELECT id, subject, ",
            bits_under!("$2"),
            " FROM faces WHERE collection = $1 AND id = ANY($3) UNION ALL
             SELECT id, subject, ",
            bits_under!("$2"),
            " FROM faces WHERE collection = $1 AND subject = ANY($4)
             AND sha256(bit_send(",
            bits_under!("$2"),
            ")) IN (SELECT sha256(bit_send(unnest($5))))"
        );
        let select = query_as(select)
            .bind(self.collection.id)
            .bind(self.collection.norm.number);
        Ok(select
            .bind(ids)
            .bind(subjects)
            .bind(bits)
            .fetch_all(&mut *self.transaction)
            .await?)
    }

    pub async fn insert_faces(&mut self, rows: &[FaceRow]) -> Result<()> {
        fn column<'a, T>(rows: &'a [FaceRow], value: impl Fn(&'a FaceRow) -> T) -> Vec<T> {
            rows.iter().map(value).collect()
        }
        let mut bits = [
            column(rows, |row| row.next_bits),
            column(rows, |row| Some(row.bits)),
        ];
        bits.rotate_left(self.collection.norm.number as usize % 2);
        let [odd, even] = bits;
        query(
            "INSERT INTO faces SELECT $1, id, subject, odd, even, box::int[], features, crop
             FROM unnest($2, $3, $4, $5, $6::text[], $7, $8) AS new (id, subject, odd, even, box, features, crop)",
        )
        .bind(self.collection.id)
        .bind(column(rows, |row| row.face.id))
        .bind(column(rows, |row| row.subject))
        .bind(odd)
        .bind(even)
        .bind(column(rows, |row| row.face.bounds.map(|[x, y, width, height]| format!("{{{x},{y},{width},{height}}}"))))
        .bind(column(rows, |row| row.face.features.as_ref().map(Features::to_bytes)))
        .bind(column(rows, |row| row.face.crop.as_deref()))
        .execute(&mut *self.transaction)
        .await?;
        let bare = rows
            .iter()
            .filter(|row| row.face.features.is_none())
            .count();
        self.count_faces(rows.len() as i64, bare as i64);
        self.changed.extend(rows.iter().map(|row| row.subject));
        Ok(())
    }

    /// Deletes the subjects' faces, or only the one with this id, and returns how many there were.
    pub async fn delete_faces(&mut self, subjects: &[i64], only: Option<Uuid>) -> Result<i64> {
        let (faces, bare): (i64, i64) = query_as(
            "WITH gone AS (
                 DELETE FROM faces WHERE collection = $1 AND subject = ANY($2) AND ($3 IS NULL OR id = $3) RETURNING features IS NULL AS bare
             ) SELECT count(*), count(*) FILTER (WHERE bare) FROM gone",
        )
        .bind(self.collection.id)
        .bind(subjects)
        .bind(only)
        .fetch_one(&mut *self.transaction)
        .await?;
        self.count_faces(-faces, -bare);
        self.changed.extend(subjects);
        Ok(faces)
    }

    pub async fn move_faces(&mut self, from: i64, to: i64) -> Result<()> {
        let update = query("UPDATE faces SET subject = $3 WHERE collection = $1 AND subject = $2")
            .bind(self.collection.id);
        let moved = update
            .bind(from)
            .bind(to)
            .execute(&mut *self.transaction)
            .await?
            .rows_affected();
        self.collection.contents.uncalibrated += moved.cast_signed();
        self.changed.extend([from, to]);
        Ok(())
    }

    fn count_faces(&mut self, faces: i64, bare: i64) {
        let contents = &mut self.collection.contents;
        contents.faces += faces;
        contents.bare_faces += bare;
        contents.uncalibrated += faces.abs();
    }

    /// The features that these subjects bring to the running statistics.
    pub async fn counted_features(&mut self, subjects: &[i64]) -> Result<Vec<Features>> {
        let select = query_scalar(
            "SELECT features FROM unnest($2) AS chosen (id), LATERAL (
                 SELECT features FROM faces WHERE collection = $1 AND subject = chosen.id AND features IS NOT NULL ORDER BY id LIMIT $3
             ) oldest",
        );
        Ok(select
            .bind(self.collection.id)
            .bind(subjects)
            .bind(COUNTED_FACES as i64)
            .fetch_all(&mut *self.transaction)
            .await?)
    }

    /// The oldest b-string of each of up to `wanted` subjects, spread evenly over the collection's history.
    pub async fn sample_of_subjects(&mut self, wanted: usize) -> Result<Vec<BString>> {
        let select = concat!(
            "WITH numbered AS (SELECT id, row_number() OVER (ORDER BY id) AS place FROM subjects WHERE collection = $1)
             SELECT bits FROM numbered, LATERAL (SELECT ",
            bits_under!("$2"),
            " AS bits FROM faces WHERE collection = $1 AND subject = numbered.id ORDER BY id LIMIT 1) oldest
             WHERE place * $3 % $4 < $3 ORDER BY place"
        );
        let select = query_scalar(select)
            .bind(self.collection.id)
            .bind(self.collection.norm.number)
            .bind(wanted as i64);
        Ok(select
            .bind(self.collection.contents.subjects.max(1))
            .fetch_all(&mut *self.transaction)
            .await?)
    }

    /// The next faces in order of id, in a collection where all have features.
    pub async fn features_after(
        &mut self,
        after: Uuid,
        limit: usize,
    ) -> Result<Vec<(Uuid, Features)>> {
        let select = query_as(
            "SELECT id, features FROM faces WHERE collection = $1 AND id > $2 ORDER BY id LIMIT $3",
        );
        Ok(select
            .bind(self.collection.id)
            .bind(after)
            .bind(limit as i64)
            .fetch_all(&mut *self.transaction)
            .await?)
    }

    /// Stores b-strings for the norm that follows the present one.
    pub async fn save_next_bits(&mut self, ids: &[Uuid], bits: &[BString]) -> Result<()> {
        query(
            "UPDATE faces SET bits_odd = CASE WHEN $2 % 2 = 1 THEN bits_odd ELSE next END,
                              bits_even = CASE WHEN $2 % 2 = 1 THEN next ELSE bits_even END
             FROM unnest($3, $4) AS new (id, next) WHERE collection = $1 AND faces.id = new.id AND faces.id = ANY($3)",
        )
        .bind(self.collection.id)
        .bind(self.collection.norm.number)
        .bind(ids)
        .bind(bits)
        .execute(&mut *self.transaction)
        .await?;
        Ok(())
    }
}
