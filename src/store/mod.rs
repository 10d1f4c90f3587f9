//! PostgreSQL, which is the truth. All SQL is in this module.

mod collections;
mod columns;
mod faces;
mod keys;
mod link;
mod regional;
mod snapshot;
mod subjects;
mod vector;
mod writer;

use std::time::Duration;

use anyhow::Context;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgPool};

pub use self::collections::{Collection, Contents, Index, NormTag, Renorm, Settings};
pub use self::faces::{Face, FaceRow, NewFace, PixelBox, Winner};
pub use self::keys::{Key, Role};
pub use self::snapshot::{ExportRow, Snapshot};
pub use self::subjects::Subject;
pub use self::writer::Writer;

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(#[from] sqlx::Error);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// Whether the server answers, but is still starting or recovering from a crash.
    pub fn is_starting_up(&self) -> bool {
        self.0
            .as_database_error()
            .and_then(|error| error.code())
            .as_deref()
            == Some("57P03")
    }

    /// Whether the database, rather than the statement, is at fault, so that trying again may help.
    pub fn is_outage(&self) -> bool {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls};
        // Lost connection, read-only standby, missing database, conflict, lack of resources, closed database, shutdown.
        const CLASSES: [&str; 7] = ["08", "25", "3D", "40", "53", "55", "57"];
        match &self.0 {
            Database(error) => error
                .code()
                .is_some_and(|code| CLASSES.iter().any(|class| code.starts_with(class))),
            other => matches!(
                other,
                Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed
            ),
        }
    }
}

/// Where a database is.
#[derive(Clone)]
pub struct Address(PgConnectOptions);

impl Address {
    pub fn parse(url: &str) -> anyhow::Result<Self> {
        Ok(Self(url.parse().context(
            "DATABASE_URL is not a PostgreSQL URL, such as postgres://user:password@host/name",
        )?))
    }

    /// The first database of the server whose socket is in `folder`.
    pub fn of_socket(folder: &std::path::Path, port: u16, user: &str) -> Self {
        Self(
            PgConnectOptions::new_without_pgpass()
                .socket(folder)
                .port(port)
                .username(user)
                .database("postgres"),
        )
    }

    /// Connects, and hangs up again.
    pub async fn try_connect(&self) -> Result<()> {
        Ok(self.0.connect().await?.close().await?)
    }
}

#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    is_through_pooler: bool,
}

impl Store {
    /// Connects, and brings the tables up to date.
    pub async fn open(Address(options): Address, connections: u32) -> anyhow::Result<Self> {
        // PgBouncer refuses this start-up parameter.
        let options = options
            .extra_float_digits(None)
            .disable_statement_logging()
            .application_name("likeness");
        let uncached = options.clone().statement_cache_capacity(0);
        let mut connection = uncached
            .connect()
            .await
            .context("cannot connect to PostgreSQL")?;
        let is_through_pooler = link::is_through_pooler(&mut connection).await?;
        // One transaction, since a session's own lock would not survive a pooler.
        let mut transaction = connection.begin().await?;
        sqlx::raw_sql(
            "SET LOCAL client_min_messages = warning; SELECT pg_advisory_xact_lock(1920)",
        )
        .execute(&mut *transaction)
        .await?;
        sqlx::migrate!()
            .set_locking(false)
            .run(&mut *transaction)
            .await
            .context("cannot migrate the database")?;
        transaction.commit().await?;
        connection.close().await?;

        let pool =
            PgPoolOptions::new()
                .max_connections(connections)
                .acquire_timeout(Duration::from_secs(5))
                // A connection that has only just answered needs no round trip to prove it.
                .test_before_acquire(false)
                .before_acquire(|connection, seen| {
                    Box::pin(async move {
                        Ok(seen.idle_for < Duration::from_millis(50)
                            || connection.ping().await.is_ok())
                    })
                })
                .connect_lazy_with(if is_through_pooler { uncached } else { options });
        Ok(Self {
            pool,
            is_through_pooler,
        })
    }

    pub async fn ping(&self) -> Result<()> {
        sqlx::raw_sql("SELECT").execute(&self.pool).await?;
        Ok(())
    }

    /// Tells the planner how the tables have grown. Autovacuum would, but up to a minute into an import.
    pub async fn analyse(&self) -> Result<()> {
        let analyse = "ANALYZE (SKIP_LOCKED) faces (collection, id, subject), subjects (collection, id, name)";
        sqlx::raw_sql(analyse).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}
