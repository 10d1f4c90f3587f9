//! Reading a collection's row.

use sqlx::{FromRow, Row, query, query_as};

use super::columns::bits_under;
use super::connection::Store;
use super::error::Result;
use crate::collection::Collection;
use crate::dfm::bstring::BString;

impl Store {
    pub async fn collection(&self, name: &str) -> Result<Option<Collection>> {
        let select = query_as("SELECT * FROM collections WHERE name = $1").bind(name);
        Ok(select.fetch_optional(&mut *self.reader().await?).await?)
    }

    /// In order of name.
    pub async fn collections(&self) -> Result<Vec<Collection>> {
        let select = query_as("SELECT * FROM collections ORDER BY name");
        Ok(select.fetch_all(&mut *self.reader().await?).await?)
    }

    /// The collection and, if it has this subject, the subject's b-strings, as of one moment.
    pub async fn collection_and_bits(
        &self,
        collection: &str,
        subject: &str,
    ) -> Result<Option<(Collection, Option<Vec<BString>>)>> {
        let select = concat!(
            "SELECT c.*, (
                 SELECT ARRAY(SELECT ",
            bits_under!("(c.norm -> 'number')::int"),
            "        FROM faces WHERE collection = c.id AND subject = s.id)
                 FROM subjects s WHERE collection = c.id AND name = $2
             ) AS bits
             FROM collections c WHERE name = $1"
        );
        let select = query(select).bind(collection).bind(subject);
        let Some(row) = select.fetch_optional(&mut *self.reader().await?).await? else {
            return Ok(None);
        };
        Ok(Some((Collection::from_row(&row)?, row.try_get("bits")?)))
    }
}
