//! Subjects whose names differ only in case.

use sqlx::{query, query_as};

use super::connection::Store;
use super::error::Result;
use super::link::Link;
use super::writer::Writer;
use crate::collection::Collection;

pub struct Namesake {
    pub name: String,
    /// Whether another subject has had this name in another case.
    pub had_namesake: bool,
}

/// Those that have `name` in any case, its own included. Case is folded here, because what the
/// database folds depends on its locale. The query spells the name out along the index, keeping the
/// spellings that some name starts with.
async fn namesakes(link: &mut Link, collection: i64, name: &str) -> Result<Vec<Namesake>> {
    let letters = |spell: fn(char) -> String| Vec::from_iter(name.chars().map(spell));
    let rows: Vec<(String, bool)> = query_as(
        r#"WITH RECURSIVE spellings (start, letters) AS (
               SELECT ''::text COLLATE "C", 0
               UNION
               SELECT start || letter, letters + 1 FROM spellings,
                   unnest(ARRAY[($2)[letters + 1], ($3)[letters + 1], ($4)[letters + 1]]) letter
               WHERE letter IS NOT NULL AND (
                   SELECT starts_with(name, start || letter) FROM subjects
                   WHERE collection = $1 AND name >= start || letter ORDER BY name LIMIT 1
               )
           )
           SELECT name, had_namesake FROM subjects WHERE collection = $1
           AND name = ANY(ARRAY(SELECT start FROM spellings WHERE letters = cardinality($2)))"#,
    )
    .bind(collection)
    .bind(letters(String::from))
    .bind(letters(|letter| letter.to_lowercase().collect()))
    .bind(letters(|letter| letter.to_uppercase().collect()))
    .fetch_all(link)
    .await?;
    let namesake = |(name, had_namesake)| Namesake { name, had_namesake };
    Ok(rows.into_iter().map(namesake).collect())
}

impl Store {
    pub async fn namesakes(&self, collection: &Collection, name: &str) -> Result<Vec<Namesake>> {
        namesakes(
            &mut self.reader(&collection.name).await?,
            collection.id,
            name,
        )
        .await
    }
}

impl Writer {
    /// Before a subject gives up this name: notes on the others that it was not theirs.
    pub async fn mark_namesakes(&mut self, name: &str) -> Result<()> {
        let namesakes = namesakes(&mut self.link, self.collection.id, name).await?;
        let names = namesakes.into_iter().map(|namesake| namesake.name);
        let others = Vec::from_iter(names.filter(|other| other != name));
        query("UPDATE subjects SET had_namesake = true WHERE collection = $1 AND name = ANY($2)")
            .bind(self.collection.id)
            .bind(others)
            .execute(&mut self.link)
            .await?;
        Ok(())
    }
}
