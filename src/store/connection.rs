//! Connections that work both directly and through a pooler in transaction mode, such as PgBouncer.
//!
//! A pooler may give each statement another server connection, where what the last one prepared is
//! missing. Behind one, statements are therefore not cached, and even a single read has a
//! transaction around it.

use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{
    ConnectOptions, Connection, PgConnection, PgPool, PgTransaction, Postgres, Row, raw_sql,
};

use super::error::Result;
use super::migrations::migrate;

const LONGEST_WAIT_FOR_CONNECTION: Duration = Duration::from_secs(5);
/// A connection that answered this recently needs no round trip to prove that it is alive.
const SURELY_ALIVE: Duration = Duration::from_millis(50);

/// Where a database is.
#[derive(Clone)]
pub struct Address(PgConnectOptions);

impl Address {
    pub fn parse(url: &str) -> anyhow::Result<Self> {
        url.parse().map(Self).context(
            "DATABASE_URL is not a PostgreSQL URL, such as postgres://user:password@host/name",
        )
    }

    /// The first database of the server whose socket is in `folder`.
    pub fn of_socket(folder: &Path, port: u16, user: &str) -> Self {
        let options = PgConnectOptions::new_without_pgpass()
            .socket(folder)
            .port(port);
        Self(options.username(user).database("postgres"))
    }

    /// Connects, and hangs up again.
    pub async fn try_connect(&self) -> Result<()> {
        Ok(self.0.connect().await?.close().await?)
    }
}

#[derive(Clone)]
pub struct Store {
    pub(super) pool: PgPool,
    is_through_pooler: bool,
}

impl Store {
    /// Connects, and brings the tables up to date.
    pub async fn open(Address(options): Address, connections: u32) -> anyhow::Result<Self> {
        // PgBouncer refuses this start-up parameter.
        let options = options.extra_float_digits(None);
        let options = options
            .disable_statement_logging()
            .application_name("likeness");
        let uncached = options.clone().statement_cache_capacity(0);

        let mut connection = uncached
            .connect()
            .await
            .context("cannot connect to PostgreSQL")?;
        let is_through_pooler = is_through_pooler(&mut connection).await?;
        migrate(&mut connection).await?;
        connection.close().await?;

        let pool = PgPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(LONGEST_WAIT_FOR_CONNECTION)
            .test_before_acquire(false)
            .before_acquire(|connection, usage| Box::pin(is_alive(connection, usage.idle_for)))
            .connect_lazy_with(if is_through_pooler { uncached } else { options });
        Ok(Self {
            pool,
            is_through_pooler,
        })
    }

    pub(super) async fn reader(&self) -> Result<ReadConnection> {
        Ok(if self.is_through_pooler {
            ReadConnection::Pooled(self.pool.begin().await?)
        } else {
            ReadConnection::Direct(self.pool.acquire().await?)
        })
    }

    pub async fn ping(&self) -> Result<()> {
        raw_sql("SELECT").execute(&self.pool).await?;
        Ok(())
    }

    /// Tells the planner how the tables have grown. Autovacuum would, but up to a minute into an
    /// import.
    pub async fn analyse(&self) -> Result<()> {
        let analyse = "ANALYZE (SKIP_LOCKED) faces (collection, id, subject),
                                             subjects (collection, id, name)";
        raw_sql(analyse).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

/// A server hears a client's application name at start-up, while a pooler has to set it afterwards.
async fn is_through_pooler(connection: &mut PgConnection) -> Result<bool> {
    let select = "SELECT source <> 'client' FROM pg_settings WHERE name = 'application_name'";
    Ok(raw_sql(select).fetch_one(connection).await?.try_get(0)?)
}

async fn is_alive(connection: &mut PgConnection, idle_for: Duration) -> sqlx::Result<bool> {
    Ok(idle_for < SURELY_ALIVE || connection.ping().await.is_ok())
}

/// For reading only: behind a pooler it is rolled back.
pub(super) enum ReadConnection {
    Direct(PoolConnection<Postgres>),
    Pooled(PgTransaction<'static>),
}

impl Deref for ReadConnection {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        match self {
            Self::Direct(connection) => connection,
            Self::Pooled(transaction) => transaction,
        }
    }
}

impl DerefMut for ReadConnection {
    fn deref_mut(&mut self) -> &mut PgConnection {
        match self {
            Self::Direct(connection) => connection,
            Self::Pooled(transaction) => transaction,
        }
    }
}
