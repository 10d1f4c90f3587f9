//! Connections that work both directly and through a pooler in transaction mode, such as PgBouncer.
//!
//! A pooler may give each statement another server connection, where what the last one prepared is missing.
//! Behind one, statements are therefore not cached, and even a single read has a transaction around it.

use std::ops::{Deref, DerefMut};

use sqlx::pool::PoolConnection;
use sqlx::{PgConnection, PgTransaction, Postgres, Row};

use super::{Result, Store};

/// For reading only: behind a pooler it is rolled back.
pub enum Link {
    Direct(PoolConnection<Postgres>),
    Pooled(PgTransaction<'static>),
}

/// A server hears a client's application name at start-up, while a pooler has to set it afterwards.
pub async fn is_through_pooler(connection: &mut PgConnection) -> Result<bool> {
    let select = "SELECT source <> 'client' FROM pg_settings WHERE name = 'application_name'";
    Ok(sqlx::raw_sql(select)
        .fetch_one(connection)
        .await?
        .try_get(0)?)
}

impl Store {
    pub(super) async fn link(&self) -> Result<Link> {
        Ok(if self.is_through_pooler {
            Link::Pooled(self.pool.begin().await?)
        } else {
            Link::Direct(self.pool.acquire().await?)
        })
    }
}

impl Deref for Link {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        match self {
            Self::Direct(connection) => connection,
            Self::Pooled(transaction) => transaction,
        }
    }
}

impl DerefMut for Link {
    fn deref_mut(&mut self) -> &mut PgConnection {
        match self {
            Self::Direct(connection) => connection,
            Self::Pooled(transaction) => transaction,
        }
    }
}
