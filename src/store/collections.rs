//! Reading a collection's row.

use sqlx::{FromRow, query, query_as};

use super::connection::Store;
use super::error::Result;
use crate::collection::Collection;

pub struct CollectionRows {
    /// In order of name.
    pub readable: Vec<Collection>,
    /// How many hold what only a later version knows.
    pub unreadable: usize,
}

impl Store {
    pub async fn collection(&self, name: &str) -> Result<Option<Collection>> {
        let select = query_as("SELECT * FROM collections WHERE name = $1").bind(name);
        Ok(select
            .fetch_optional(&mut self.quick_reader().await?)
            .await?)
    }

    pub async fn collections(&self) -> Result<CollectionRows> {
        let select = query("SELECT * FROM collections ORDER BY name");
        let rows = select.fetch_all(&mut self.quick_reader().await?).await?;
        let readable = Vec::from_iter(rows.iter().flat_map(Collection::from_row));
        Ok(CollectionRows {
            unreadable: rows.len() - readable.len(),
            readable,
        })
    }
}
