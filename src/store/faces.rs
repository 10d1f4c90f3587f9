//! Reading faces, and encoding them anew.

use std::collections::HashMap;
use std::sync::Arc;

use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row, query, query_as};
use uuid::Uuid;

use super::columns::{bits_under, by_parity};
use super::connection::Store;
use super::error::Result;
use super::writer::Writer;
use crate::collection::Collection;
use crate::dfm::bstring::BString;
use crate::dfm::features::Features;
use crate::dfm::fidelity::{Fidelity, usual_loss};
use crate::dfm::imprint::Imprint;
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

/// A subject's faces, oldest first.
pub struct OwnFaces {
    /// The number of the collection's norm when they were read.
    pub norm: i32,
    pub imprints: Arc<[Imprint]>,
}

pub type FacesByName = HashMap<String, OwnFaces>;

/// A subject's name, the norm, and each face's b-string and fidelity.
type OwnFacesRow = (String, i32, Vec<BString>, Vec<Option<Fidelity>>);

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

    /// Of those of the named subjects that are there.
    pub async fn faces_by_name(
        &self,
        collection: &Collection,
        names: Vec<String>,
    ) -> Result<FacesByName> {
        let select = concat!(
            "SELECT name, present.norm, coalesce(bits, '{}'), coalesce(qualities, '{}')
             FROM (SELECT (norm -> 'number')::int AS norm FROM collections WHERE id = $1) present,
             subjects s, LATERAL (
                 SELECT array_agg(quality ORDER BY id) AS qualities, array_agg(",
            bits_under!("present.norm"),
            "        ORDER BY id) AS bits
                 FROM faces WHERE collection = $1 AND subject = s.id
             ) own
             WHERE s.collection = $1 AND name = ANY($2)"
        );
        let rows: Vec<OwnFacesRow> = query_as(select)
            .bind(collection.id)
            .bind(names)
            .fetch_all(&mut self.reader(&collection.name).await?)
            .await?;
        let by_name = |(name, norm, bits, fidelities): OwnFacesRow| {
            let faces = bits.into_iter().zip(fidelities);
            let imprints = faces.map(|(bits, fidelity)| Imprint { bits, fidelity });
            let imprints = imprints.collect();
            (name, OwnFaces { norm, imprints })
        };
        Ok(rows.into_iter().map(by_name).collect())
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
                    .reading(collection.rows()),
            )
            .await?)
    }
}

impl Writer {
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
            .fetch_all(self.link.reading(self.collection.rows()))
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
            by_parity!("$2", "bits_odd", "new.bits"),
            ", bits_even = ",
            by_parity!("$2", "new.bits", "bits_even"),
            " FROM unnest($3, $4) AS new (id, bits)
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
