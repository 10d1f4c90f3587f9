//! Reading a collection's row.

use sqlx::{FromRow, Row, query, query_as};

use super::columns::bits_under;
use super::connection::Store;
use super::error::Result;
use crate::collection::Collection;
use crate::dfm::bstring::BString;
use crate::dfm::fidelity::Fidelity;
use crate::dfm::imprint::Imprint;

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

    /// The collection and, if it has this subject, the subject's faces, as of one moment. The
    /// oldest is first.
    pub async fn collection_and_faces(
        &self,
        collection: &str,
        subject: &str,
    ) -> Result<Option<(Collection, Option<Vec<Imprint>>)>> {
        let select = concat!(
            "SELECT c.*, s.id IS NOT NULL AS has_subject, own.* FROM collections c
             LEFT JOIN subjects s ON s.collection = c.id AND s.name = $2, LATERAL (
                 SELECT array_agg(quality ORDER BY id) AS qualities, array_agg(",
            bits_under!("(c.norm -> 'number')::int"),
            "        ORDER BY id) AS bits
                 FROM faces WHERE collection = c.id AND subject = s.id
             ) own
             WHERE c.name = $1"
        );
        let select = query(select).bind(collection).bind(subject);
        let Some(row) = select
            .fetch_optional(&mut self.reader(collection).await?)
            .await?
        else {
            return Ok(None);
        };
        let has_subject: bool = row.try_get("has_subject")?;
        let bits: Option<Vec<BString>> = row.try_get("bits")?;
        let fidelities: Option<Vec<Option<Fidelity>>> = row.try_get("qualities")?;
        let faces = bits
            .into_iter()
            .flatten()
            .zip(fidelities.into_iter().flatten());
        let faces = faces
            .map(|(bits, fidelity)| Imprint { bits, fidelity })
            .collect();
        Ok(Some((
            Collection::from_row(&row)?,
            has_subject.then_some(faces),
        )))
    }
}
