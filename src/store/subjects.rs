//! Subjects: names and metadata.

use std::collections::HashMap;

use serde_json::value::RawValue;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection, Row, query, query_as, query_scalar};

use super::connection::Store;
use super::error::Result;
use super::writer::Writer;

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

/// A subject as a caller names it, whether or not it exists.
#[derive(Clone, Copy)]
pub struct NamedSubject<'a> {
    pub name: &'a str,
    /// `None` leaves the subject's own as it is.
    pub metadata: Option<&'a RawValue>,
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

async fn subject(
    database: &mut PgConnection,
    collection: i64,
    name: &str,
) -> Result<Option<Subject>> {
    let select = query_as(select_subjects_where!("name = $2"))
        .bind(collection)
        .bind(name);
    Ok(select.fetch_optional(database).await?)
}

/// A regular expression for `text` in any case. Case is folded here, because what the database
/// folds depends on its locale.
fn pattern_in_any_case(text: &str) -> String {
    let pattern = |character: char| {
        if character.is_alphabetic() {
            format!(
                "({}|{}|{character})",
                character.to_lowercase(),
                character.to_uppercase()
            )
        } else {
            format!("\\U{:08x}", u32::from(character))
        }
    };
    text.chars().map(pattern).collect()
}

impl Store {
    pub async fn subject(&self, collection: i64, name: &str) -> Result<Option<Subject>> {
        subject(&mut *self.reader().await?, collection, name).await
    }

    /// In order of name, those that contain `search` in any case.
    pub async fn subjects(
        &self,
        collection: i64,
        after: &str,
        search: &str,
        limit: usize,
    ) -> Result<Vec<Subject>> {
        Ok(query_as(select_subjects_where!(
            "name > $2 AND name ~ $3 ORDER BY name LIMIT $4"
        ))
        .bind(collection)
        .bind(after)
        .bind(pattern_in_any_case(search))
        .bind(limit as i64)
        .fetch_all(&mut *self.reader().await?)
        .await?)
    }
}

impl Writer {
    pub async fn subject(&mut self, name: &str) -> Result<Option<Subject>> {
        subject(&mut self.transaction, self.collection.id, name).await
    }

    pub async fn all_subject_ids(&mut self) -> Result<Vec<i64>> {
        Ok(
            query_scalar("SELECT id FROM subjects WHERE collection = $1")
                .bind(self.collection.id)
                .fetch_all(&mut *self.transaction)
                .await?,
        )
    }

    /// The id of each subject, in order. Those that are not there yet are made, with the next ids.
    /// Where a name stands several times, its last metadata counts.
    pub async fn ensure_subjects(&mut self, subjects: &[NamedSubject<'_>]) -> Result<Vec<i64>> {
        let known = self.ids_by_name(subjects).await?;
        let mut id_of: HashMap<&str, i64> = known
            .iter()
            .map(|(name, id)| (name.as_str(), *id))
            .collect();
        let mut ids = Vec::with_capacity(subjects.len());
        let mut new_names = Vec::new();
        let mut metadata_of = HashMap::new();
        for subject in subjects {
            let id = *id_of.entry(subject.name).or_insert_with(|| {
                new_names.push(subject.name);
                self.collection.last_subject + new_names.len() as i64
            });
            ids.push(id);
            if let Some(metadata) = subject.metadata {
                metadata_of.insert(id, metadata.get());
            }
        }
        let new_metadata: Vec<Option<&str>> = new_names
            .iter()
            .map(|name| metadata_of.remove(&id_of[name]))
            .collect();
        if !new_names.is_empty() {
            self.insert_subjects(&new_names, &new_metadata).await?;
        }
        if !metadata_of.is_empty() {
            self.replace_metadata(&metadata_of).await?;
        }
        Ok(ids)
    }

    async fn ids_by_name(&mut self, subjects: &[NamedSubject<'_>]) -> Result<Vec<(String, i64)>> {
        Ok(
            query_as("SELECT name, id FROM subjects WHERE collection = $1 AND name = ANY($2)")
                .bind(self.collection.id)
                .bind(Vec::from_iter(subjects.iter().map(|subject| subject.name)))
                .fetch_all(&mut *self.transaction)
                .await?,
        )
    }

    async fn insert_subjects(&mut self, names: &[&str], metadata: &[Option<&str>]) -> Result<()> {
        query(
            "INSERT INTO subjects SELECT $1, $2 + place, name, metadata::json
             FROM unnest($3::text[], $4::text[]) WITH ORDINALITY AS new (name, metadata, place)",
        )
        .bind(self.collection.id)
        .bind(self.collection.last_subject)
        .bind(names)
        .bind(metadata)
        .execute(&mut *self.transaction)
        .await?;
        self.collection.last_subject += names.len() as i64;
        Ok(())
    }

    async fn replace_metadata(&mut self, metadata_of: &HashMap<i64, &str>) -> Result<()> {
        query(
            "UPDATE subjects SET metadata = new.metadata::json
             FROM unnest($2::bigint[], $3::text[]) AS new (id, metadata)
             WHERE collection = $1 AND subjects.id = new.id AND subjects.id = ANY($2)",
        )
        .bind(self.collection.id)
        .bind(Vec::from_iter(metadata_of.keys()))
        .bind(Vec::from_iter(metadata_of.values()))
        .execute(&mut *self.transaction)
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
        .execute(&mut *self.transaction)
        .await?;
        Ok(())
    }

    /// For subjects whose faces have been moved or deleted. Returns how many there were.
    pub async fn delete_subjects(&mut self, ids: &[i64]) -> Result<usize> {
        let deleted = query("DELETE FROM subjects WHERE collection = $1 AND id = ANY($2)")
            .bind(self.collection.id)
            .bind(ids)
            .execute(&mut *self.transaction)
            .await?;
        Ok(deleted.rows_affected() as usize)
    }
}
