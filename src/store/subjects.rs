//! Subjects: names and metadata.

use std::collections::HashMap;

use serde_json::value::RawValue;
use sqlx::{FromRow, Row, query, query_as};

use super::columns::bits_under;
use super::{Collection, Result, Store, Writer};
use crate::dfm::bstring::BString;

#[derive(Clone, Debug, FromRow)]
pub struct Subject {
    pub id: i64,
    pub name: String,
    pub metadata: Option<Box<RawValue>>,
    pub faces: i64,
}

macro_rules! select_subjects {
    ($rest:literal) => {
        concat!(
            "SELECT id, name, metadata, (SELECT count(*) FROM faces WHERE collection = $1 AND subject = s.id) AS faces
             FROM subjects s WHERE collection = $1 AND ",
            $rest
        )
    };
}

async fn subject(
    database: &mut sqlx::PgConnection,
    collection: i64,
    name: &str,
) -> Result<Option<Subject>> {
    Ok(query_as(select_subjects!("name = $2"))
        .bind(collection)
        .bind(name)
        .fetch_optional(database)
        .await?)
}

impl Store {
    pub async fn subject(&self, collection: i64, name: &str) -> Result<Option<Subject>> {
        subject(&mut *self.link().await?, collection, name).await
    }

    /// In order of name, those that contain `search` in any case.
    pub async fn subjects(
        &self,
        collection: i64,
        after: &str,
        search: &str,
        limit: i64,
    ) -> Result<Vec<Subject>> {
        // Case is folded here, because what the database folds depends on its locale.
        let either_case = |c: char| match c.is_alphabetic() {
            true => format!("({}|{}|{c})", c.to_lowercase(), c.to_uppercase()),
            false => format!("\\U{:08x}", u32::from(c)),
        };
        let select = query_as(select_subjects!(
            "name > $2 AND name ~ $3 ORDER BY name LIMIT $4"
        ))
        .bind(collection)
        .bind(after);
        Ok(select
            .bind(String::from_iter(search.chars().map(either_case)))
            .bind(limit)
            .fetch_all(&mut *self.link().await?)
            .await?)
    }

    pub async fn subject_names(
        &self,
        collection: i64,
        ids: &[i64],
    ) -> Result<HashMap<i64, String>> {
        let select =
            query_as("SELECT id, name FROM subjects WHERE collection = $1 AND id = ANY($2)");
        Ok(select
            .bind(collection)
            .bind(ids)
            .fetch_all(&mut *self.link().await?)
            .await?
            .into_iter()
            .collect())
    }

    /// The collection and, if it has this subject, the subject's b-strings, as of one moment.
    pub async fn collection_and_bits(
        &self,
        collection: &str,
        subject: &str,
    ) -> Result<Option<(Collection, Option<Vec<BString>>)>> {
        let select = concat!(
            "SELECT c.*, (SELECT ARRAY(SELECT ",
            bits_under!("(c.norm -> 'number')::int"),
            " FROM faces WHERE collection = c.id AND subject = s.id) FROM subjects s WHERE collection = c.id AND name = $2) AS bits
             FROM collections c WHERE name = $1"
        );
        let row = query(select)
            .bind(collection)
            .bind(subject)
            .fetch_optional(&mut *self.link().await?)
            .await?;
        row.map(|row| Ok((Collection::from_row(&row)?, row.try_get("bits")?)))
            .transpose()
    }
}

impl Writer {
    pub async fn subject(&mut self, name: &str) -> Result<Option<Subject>> {
        subject(&mut self.transaction, self.collection.id, name).await
    }

    pub async fn subject_ids(&mut self) -> Result<Vec<i64>> {
        let select = sqlx::query_scalar("SELECT id FROM subjects WHERE collection = $1")
            .bind(self.collection.id);
        Ok(select.fetch_all(&mut *self.transaction).await?)
    }

    /// The id for each name, in order. Subjects that are not there yet are made; metadata is set where it is given.
    pub async fn ensure_subjects(
        &mut self,
        subjects: &[(&str, Option<&RawValue>)],
    ) -> Result<Vec<i64>> {
        let known: Vec<(String, i64)> =
            query_as("SELECT name, id FROM subjects WHERE collection = $1 AND name = ANY($2)")
                .bind(self.collection.id)
                .bind(Vec::from_iter(subjects.iter().map(|&(name, _)| name)))
                .fetch_all(&mut *self.transaction)
                .await?;
        let mut id_of: HashMap<&str, i64> = known
            .iter()
            .map(|(name, id)| (name.as_str(), *id))
            .collect();
        let (contents, mut new_names) = (&mut self.collection.contents, Vec::new());
        let last_old = contents.last_subject;
        let mut id_for = |name| {
            *id_of.entry(name).or_insert_with(|| {
                new_names.push(name);
                last_old + new_names.len() as i64
            })
        };
        let ids: Vec<i64> = subjects.iter().map(|&(name, _)| id_for(name)).collect();
        let mut metadata: HashMap<i64, &str> = ids
            .iter()
            .zip(subjects)
            .filter_map(|(&id, &(_, metadata))| Some((id, metadata?.get())))
            .collect();
        if !new_names.is_empty() {
            contents.last_subject += new_names.len() as i64;
            contents.subjects += new_names.len() as i64;
            contents.newcomers += new_names.len() as i64;
            query(
                "INSERT INTO subjects SELECT $1, $2 + place, name, metadata::json
                 FROM unnest($3::text[], $4::text[]) WITH ORDINALITY AS new (name, metadata, place)",
            )
            .bind(self.collection.id)
            .bind(last_old)
            .bind(new_names)
            .bind(Vec::from_iter((last_old + 1..=contents.last_subject).map(|id| metadata.remove(&id))))
            .execute(&mut *self.transaction)
            .await?;
        }
        if !metadata.is_empty() {
            query(
                "UPDATE subjects SET metadata = new.metadata::json FROM unnest($2::bigint[], $3::text[]) AS new (id, metadata)
                 WHERE collection = $1 AND subjects.id = new.id AND subjects.id = ANY($2)",
            )
            .bind(self.collection.id)
            .bind(Vec::from_iter(metadata.keys()))
            .bind(Vec::from_iter(metadata.values()))
            .execute(&mut *self.transaction)
            .await?;
        }
        Ok(ids)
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

    /// For subjects whose faces have been moved or deleted.
    pub async fn delete_subjects(&mut self, ids: &[i64]) -> Result<()> {
        let delete = query("DELETE FROM subjects WHERE collection = $1 AND id = ANY($2)")
            .bind(self.collection.id)
            .bind(ids);
        self.collection.contents.subjects -= delete
            .execute(&mut *self.transaction)
            .await?
            .rows_affected()
            .cast_signed();
        Ok(())
    }
}
