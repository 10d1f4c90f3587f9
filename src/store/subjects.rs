//! Subjects: names and metadata.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::value::RawValue;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row, query, query_as, query_scalar};

use super::connection::Store;
use super::error::Result;
use super::link::Link;
use super::snapshot::Snapshot;
use super::writer::Writer;
use crate::collection::Collection;

#[derive(Clone, Debug)]
pub struct Subject {
    pub id: i64,
    pub name: String,
    pub metadata: Option<Box<RawValue>>,
    pub faces: i64,
}

impl FromRow<'_, PgRow> for Subject {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            name: row.try_get("name")?,
            metadata: row.try_get("metadata")?,
            faces: row.try_get("faces")?,
        })
    }
}

/// A subject that a write has named, and found to be there.
pub struct KnownSubject {
    pub id: i64,
    pub metadata: Option<Box<RawValue>>,
}

/// `$1` is the collection.
macro_rules! select_subjects_where {
    ($rest:literal) => {
        concat!(
            "SELECT id, name, metadata,
                    (SELECT count(*) FROM faces WHERE collection = $1 AND subject = s.id) AS faces
             FROM subjects s WHERE collection = $1 AND ",
            $rest
        )
    };
}

async fn subject(link: &mut Link, collection: i64, name: &str) -> Result<Option<Subject>> {
    let select = query_as(select_subjects_where!("name = $2"))
        .bind(collection)
        .bind(name);
    Ok(select.fetch_optional(link).await?)
}

impl Store {
    pub async fn subject(&self, collection: &Collection, name: &str) -> Result<Option<Subject>> {
        subject(
            &mut self.reader(&collection.name).await?,
            collection.id,
            name,
        )
        .await
    }

    /// In order of name.
    pub async fn subjects(
        &self,
        collection: &Collection,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Subject>> {
        Ok(
            query_as(select_subjects_where!("name > $2 ORDER BY name LIMIT $3"))
                .bind(collection.id)
                .bind(after)
                .bind(limit as i64)
                .fetch_all(&mut self.reader(&collection.name).await?)
                .await?,
        )
    }

    /// In order of name.
    pub async fn subjects_with_ids(
        &self,
        collection: &Collection,
        ids: &[i64],
    ) -> Result<Vec<Subject>> {
        let mut subjects: Vec<Subject> = query_as(select_subjects_where!("id = ANY($2)"))
            .bind(collection.id)
            .bind(ids)
            .fetch_all(&mut self.reader(&collection.name).await?)
            .await?;
        // Here, since the planner might otherwise walk the whole index of names.
        subjects.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(subjects)
    }

    /// In order.
    pub async fn names(
        &self,
        collection: &Collection,
        after: &str,
        limit: usize,
    ) -> Result<Vec<String>> {
        Ok(query_scalar(
            "SELECT name FROM subjects WHERE collection = $1 AND name > $2 ORDER BY name LIMIT $3",
        )
        .bind(collection.id)
        .bind(after)
        .bind(limit as i64)
        .fetch_all(&mut self.reader(&collection.name).await?)
        .await?)
    }
}

impl Snapshot {
    /// Of the subjects with these ids, each with its id.
    pub async fn names(&mut self, ids: Range<i64>) -> Result<Vec<(String, i64)>> {
        Ok(
            query_as(
                "SELECT name, id FROM subjects WHERE collection = $1 AND id >= $2 AND id < $3",
            )
            .bind(self.collection.id)
            .bind(ids.start)
            .bind(ids.end)
            .fetch_all(&mut self.link)
            .await?,
        )
    }
}

impl Writer {
    pub async fn subject(&mut self, name: &str) -> Result<Option<Subject>> {
        subject(&mut self.link, self.collection.id, name).await
    }

    pub async fn all_subject_ids(&mut self) -> Result<Vec<i64>> {
        Ok(
            query_scalar("SELECT id FROM subjects WHERE collection = $1")
                .bind(self.collection.id)
                .fetch_all(self.link.reading(self.collection.rows()))
                .await?,
        )
    }

    /// By name, those that are there.
    pub async fn known_subjects(
        &mut self,
        names: &[&str],
    ) -> Result<HashMap<String, KnownSubject>> {
        let rows: Vec<(String, i64, Option<Box<RawValue>>)> = query_as(
            "SELECT name, id, metadata FROM subjects WHERE collection = $1 AND name = ANY($2)",
        )
        .bind(self.collection.id)
        .bind(names)
        .fetch_all(&mut self.link)
        .await?;
        let by_name = |(name, id, metadata)| (name, KnownSubject { id, metadata });
        Ok(rows.into_iter().map(by_name).collect())
    }

    /// They get the next ids, in order.
    pub async fn insert_subjects(
        &mut self,
        names: &[&str],
        metadata: &[Option<&str>],
    ) -> Result<()> {
        query(
            "INSERT INTO subjects SELECT $1, $2 + place, name, metadata::json
             FROM unnest($3::text[], $4::text[]) WITH ORDINALITY AS new (name, metadata, place)",
        )
        .bind(self.collection.id)
        .bind(self.collection.last_subject)
        .bind(names)
        .bind(metadata)
        .execute(&mut self.link)
        .await?;
        let first = self.collection.last_subject + 1;
        self.collection.last_subject += names.len() as i64;
        self.changed_subjects
            .extend(first..=self.collection.last_subject);
        Ok(())
    }

    pub async fn replace_metadata(&mut self, metadata_of: &HashMap<i64, &str>) -> Result<()> {
        query(
            "UPDATE subjects SET metadata = new.metadata::json
             FROM unnest($2::bigint[], $3::text[]) AS new (id, metadata)
             WHERE collection = $1 AND subjects.id = new.id AND subjects.id = ANY($2)",
        )
        .bind(self.collection.id)
        .bind(Vec::from_iter(metadata_of.keys()))
        .bind(Vec::from_iter(metadata_of.values()))
        .execute(&mut self.link)
        .await?;
        Ok(())
    }

    /// Saves the name and the metadata.
    pub async fn save_subject(&mut self, subject: &Subject) -> Result<()> {
        query(
            "UPDATE subjects SET name = $3, metadata = $4::json WHERE collection = $1 AND id = $2",
        )
        .bind(self.collection.id)
        .bind(subject.id)
        .bind(&subject.name)
        .bind(subject.metadata.as_deref().map(RawValue::get))
        .execute(&mut self.link)
        .await?;
        self.changed_subjects.insert(subject.id);
        Ok(())
    }

    /// For subjects whose faces have been moved or deleted. Returns how many there were.
    pub async fn delete_subjects(&mut self, ids: &[i64]) -> Result<usize> {
        let deleted = query(
            "WITH dropped AS (DELETE FROM dropped_faces WHERE collection = $1 AND subject = ANY($2))
             DELETE FROM subjects WHERE collection = $1 AND id = ANY($2)",
        )
            .bind(self.collection.id)
            .bind(ids)
            .execute(&mut self.link)
            .await?;
        self.changed_subjects.extend(ids);
        Ok(deleted.rows_affected() as usize)
    }
}
