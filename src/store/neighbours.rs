//! A search's side in the database: naming what a scan found, and searching by pgvector's Hamming
//! distance where there is no gallery. That scan is exact, and uses no index.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use serde_json::value::RawValue;
use sqlx::{query, query_as, query_scalar};
use uuid::Uuid;

use super::columns::bits_under;
use super::connection::Store;
use super::error::Result;
use super::link::Link;
use super::writer::Writer;
use crate::collection::Collection;
use crate::dfm::bstring::BString;
use crate::dfm::fidelity::Fidelity;
use crate::gallery::{Entry, Neighbour, Probe};

/// Grouping a billion rows by subject would cost far more than asking for this many times as many
/// faces, and again if they belong to too few subjects.
const FACES_PER_SUBJECT: usize = 16;

/// Whose a face is.
#[derive(Clone, Debug)]
pub struct FaceOwner {
    pub face_id: Uuid,
    pub subject: String,
    pub metadata: Option<Box<RawValue>>,
    pub fidelity: Option<Fidelity>,
}

/// The place of a face, its id, its subject's name and metadata, and its fidelity.
type OwnerRow = (i64, Uuid, String, Option<Box<RawValue>>, Option<Fidelity>);

/// Two subjects, by their faces that are nearest to each other.
#[derive(Clone, Copy)]
pub struct SubjectPair {
    pub older: Entry,
    pub newer: Entry,
}

/// For each face its owner, or `None` if the face has been deleted since it was found.
async fn owners(
    link: &mut Link,
    collection: i64,
    faces: &[Entry],
) -> Result<Vec<Option<FaceOwner>>> {
    let mut owners = vec![None; faces.len()];
    if faces.is_empty() {
        return Ok(owners);
    }
    let rows: Vec<OwnerRow> = query_as(
        "SELECT place, face.id, name, metadata, quality
         FROM unnest($2, $3) WITH ORDINALITY AS found (subject, bits, place)
         JOIN subjects s ON s.collection = $1 AND s.id = found.subject AND s.id = ANY($2),
         LATERAL (
             SELECT id, quality FROM faces
             WHERE collection = $1 AND subject = s.id AND found.bits IN (bits_odd, bits_even)
             ORDER BY id LIMIT 1
         ) face",
    )
    .bind(collection)
    .bind(Vec::from_iter(faces.iter().map(|face| face.subject)))
    .bind(Vec::from_iter(faces.iter().map(|face| face.bits)))
    .fetch_all(link.reading(faces.len()))
    .await?;
    for (place, face_id, subject, metadata, fidelity) in rows {
        owners[place as usize - 1] = Some(FaceOwner {
            face_id,
            subject,
            metadata,
            fidelity,
        });
    }
    Ok(owners)
}

/// The probe's nearest subjects, nearest first.
async fn nearest(
    link: &mut Link,
    collection: &Collection,
    probe: &Probe,
) -> Result<Vec<Neighbour>> {
    let mut wanted_faces = FACES_PER_SUBJECT * probe.limit;
    loop {
        let mut nearest = nearest_faces(link, collection, probe.bits, wanted_faces).await?;
        let has_every_face = nearest.len() < wanted_faces;
        let mut seen = HashSet::new();
        nearest.retain(|neighbour| seen.insert(neighbour.subject));
        nearest.truncate(probe.limit);
        if nearest.len() == probe.limit || has_every_face {
            return Ok(nearest);
        }
        wanted_faces *= FACES_PER_SUBJECT;
    }
}

async fn nearest_faces(
    link: &mut Link,
    collection: &Collection,
    probe: BString,
    limit: usize,
) -> Result<Vec<Neighbour>> {
    let select = concat!(
        "SELECT subject, bits FROM faces, LATERAL (SELECT ",
        bits_under!("$2"),
        " AS bits) present WHERE collection = $1 AND bits IS NOT NULL
         ORDER BY bits <~> $3, subject, id LIMIT $4"
    );
    let rows: Vec<(i64, BString)> = query_as(select)
        .bind(collection.id)
        .bind(collection.norm.number)
        .bind(probe)
        .bind(limit as i64)
        .fetch_all(link.reading(collection.rows()))
        .await?;
    let neighbour = |(subject, bits)| Neighbour {
        subject,
        differing: probe.differing(&bits),
        bits,
    };
    Ok(rows.into_iter().map(neighbour).collect())
}

/// Whether the server has the Hamming distance, which came with pgvector 0.7.
async fn can_search(link: &mut Link) -> Result<bool> {
    let select = query_scalar("SELECT to_regoperator('<~>(bit, bit)') IS NOT NULL");
    Ok(select.fetch_one(link).await?)
}

impl Writer {
    pub async fn owners(&mut self, faces: &[Entry]) -> Result<Vec<Option<FaceOwner>>> {
        owners(&mut self.link, self.collection.id, faces).await
    }

    pub async fn nearest(&mut self, probe: &Probe) -> Result<Vec<Neighbour>> {
        nearest(&mut self.link, &self.collection, probe).await
    }

    /// Returns whether the server can search then. Fails if it lacks pgvector, or this user may not
    /// enable it.
    pub async fn enable_pgvector(&mut self) -> Result<bool> {
        query("CREATE EXTENSION IF NOT EXISTS vector")
            .execute(&mut self.link)
            .await?;
        can_search(&mut self.link).await
    }
}

impl Store {
    pub async fn owners(
        &self,
        collection: &Collection,
        faces: &[Entry],
    ) -> Result<Vec<Option<FaceOwner>>> {
        owners(
            &mut self.reader(&collection.name).await?,
            collection.id,
            faces,
        )
        .await
    }

    pub async fn nearest(&self, collection: &Collection, probe: &Probe) -> Result<Vec<Neighbour>> {
        nearest(
            &mut self.scanner(&collection.name).await?,
            collection,
            probe,
        )
        .await
    }

    pub async fn can_search(&self) -> Result<bool> {
        can_search(&mut self.quick_reader().await?).await
    }

    /// The pairs within `threshold` whose older subject is in `older`.
    pub async fn pairs_within(
        &self,
        collection: &Collection,
        older: RangeInclusive<i64>,
        threshold: u32,
    ) -> Result<Vec<SubjectPair>> {
        let select = concat!(
            "WITH later AS NOT MATERIALIZED (SELECT subject, ",
            bits_under!("$2"),
            " AS bits FROM faces WHERE collection = $1 AND subject >= $3)
             SELECT DISTINCT ON (a.subject, b.subject) a.subject, a.bits, b.subject, b.bits
             FROM later a JOIN later b ON b.subject > a.subject
             WHERE a.subject <= $4 AND a.bits <~> b.bits <= $5
             ORDER BY a.subject, b.subject, a.bits <~> b.bits"
        );
        let rows: Vec<(i64, BString, i64, BString)> = query_as(select)
            .bind(collection.id)
            .bind(collection.norm.number)
            .bind(older.start())
            .bind(older.end())
            .bind(f64::from(threshold))
            .fetch_all(
                self.scanner(&collection.name)
                    .await?
                    .reading(collection.rows()),
            )
            .await?;
        let pair = |(older, older_bits, newer, newer_bits)| SubjectPair {
            older: Entry {
                subject: older,
                bits: older_bits,
            },
            newer: Entry {
                subject: newer,
                bits: newer_bits,
            },
        };
        Ok(rows.into_iter().map(pair).collect())
    }
}
