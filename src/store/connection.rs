//! The connections, which work both directly and through a pooler in transaction mode, and which no
//! one collection can use up.
//!
//! A pooler may give each statement another server connection, where what the last one prepared is
//! missing. Behind one, statements are therefore not cached, and even a single read has a
//! transaction around it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgConnection, PgPool, raw_sql};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use uuid::Uuid;

use super::address::{Address, connect};
use super::error::{Outage, Result};
use super::link::{Link, PATIENCE};
use super::migrations::migrate;
use super::server::ServerFacts;
use crate::shares::{Shares, permit_of};

const LONGEST_WAIT_FOR_CONNECTION: Duration = Duration::from_secs(5);
/// While the connections that a kind of work may use are all busy.
const LONGEST_WAIT_FOR_SHARE: Duration = Duration::from_secs(60);
const LONGEST_MIGRATION: Duration = Duration::from_secs(3600);
/// A connection that answered this recently needs no round trip to prove that it is alive.
const SURELY_ALIVE: Duration = Duration::from_millis(50);
const LONGEST_PING: Duration = Duration::from_secs(1);
const LONGEST_ANALYSIS: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    address: Arc<Address>,
    is_behind_pooler: bool,
    /// Half of the connections, for each collection's reads.
    shares: Arc<Shares<String>>,
    /// Three quarters of them, for all that holds one for long: writes, scans and exports.
    long_uses: Arc<Semaphore>,
}

impl Store {
    /// Connects, checks the server, and brings the tables up to date.
    pub async fn open(address: Address, connections: u32) -> anyhow::Result<Self> {
        // PgBouncer refuses this start-up parameter.
        let options = address.options.clone().extra_float_digits(None);
        let options = options
            .disable_statement_logging()
            .application_name("likeness");
        let uncached = options.clone().statement_cache_capacity(0);
        let is_behind_pooler = prepare_database(uncached.clone()).await?;

        let pool = PgPoolOptions::new()
            .max_connections(connections)
            .acquire_timeout(LONGEST_WAIT_FOR_CONNECTION)
            .test_before_acquire(false)
            .before_acquire(|connection, usage| Box::pin(check_alive(connection, usage.idle_for)))
            .connect_lazy_with(if is_behind_pooler { uncached } else { options });
        let connections = connections as usize;
        Ok(Self {
            pool,
            address: Arc::new(address),
            is_behind_pooler,
            shares: Arc::new(Shares::new(connections.div_ceil(2))),
            long_uses: Arc::new(Semaphore::new((connections * 3 / 4).max(1))),
        })
    }

    /// For reads that take no longer in a large collection.
    pub(super) async fn quick_reader(&self) -> Result<Link> {
        self.ready_to_read(self.link().await?).await
    }

    /// For reads of many rows.
    pub(super) async fn reader(&self, collection: &str) -> Result<Link> {
        let share = self.share_of(collection).await?;
        self.ready_to_read(self.link_holding(vec![share]).await?)
            .await
    }

    /// For reads of a whole collection.
    pub(super) async fn scanner(&self, collection: &str) -> Result<Link> {
        let permits = vec![self.share_of(collection).await?, self.long_use().await?];
        self.ready_to_read(self.link_holding(permits).await?).await
    }

    pub(super) async fn link(&self) -> Result<Link> {
        self.link_holding(Vec::new()).await
    }

    pub(super) async fn link_for_long(&self) -> Result<Link> {
        self.link_holding(vec![self.long_use().await?]).await
    }

    async fn link_holding(&self, permits: Vec<OwnedSemaphorePermit>) -> Result<Link> {
        match self.pool.acquire().await {
            Ok(connection) => Ok(Link::new(connection, permits)),
            Err(_) if self.address.has_full_disk() => Err(Outage::DiskFull.into()),
            Err(error) => Err(error.into()),
        }
    }

    async fn ready_to_read(&self, mut link: Link) -> Result<Link> {
        if self.is_behind_pooler {
            link.begin("BEGIN").await?;
        }
        Ok(link)
    }

    async fn share_of(&self, collection: &str) -> Result<OwnedSemaphorePermit> {
        unless_busy(self.shares.take(collection.to_owned())).await
    }

    async fn long_use(&self) -> Result<OwnedSemaphorePermit> {
        unless_busy(permit_of(self.long_uses.clone())).await
    }

    pub async fn ping(&self) -> Result<()> {
        raw_sql("SELECT").execute(&mut self.link().await?).await?;
        Ok(())
    }

    /// Tells the planner how the tables have grown. Autovacuum would, but up to a minute into an
    /// import.
    pub async fn analyse(&self) -> Result<()> {
        let analyse = "SET LOCAL client_min_messages = error;
                       ANALYZE (SKIP_LOCKED) faces (collection, id, subject),
                                             subjects (collection, id, name)";
        let mut link = self.link_for_long().await?;
        raw_sql(analyse)
            .execute(link.waiting(LONGEST_ANALYSIS))
            .await?;
        Ok(())
    }

    pub async fn close(&self) {
        let _ = timeout(LONGEST_PING, self.pool.close()).await;
    }
}

async fn unless_busy<T>(permit: impl Future<Output = T>) -> Result<T> {
    let permit = timeout(LONGEST_WAIT_FOR_SHARE, permit).await;
    permit.map_err(|_| Outage::Busy.into())
}

/// Returns whether the server is behind a pooler.
async fn prepare_database(options: PgConnectOptions) -> anyhow::Result<bool> {
    let made_up_name = format!("likeness {}", Uuid::new_v4());
    let mut connection = connect(&options.application_name(&made_up_name))
        .await
        .context("cannot connect to PostgreSQL")?;
    let server = timeout(PATIENCE, ServerFacts::read(&mut connection)).await;
    let server = server.context("PostgreSQL does not answer")??;
    server.check()?;
    let migration = timeout(LONGEST_MIGRATION, migrate(&mut connection)).await;
    migration.context("the migration of the database took over an hour")??;
    connection.close().await?;
    Ok(server.is_behind_pooler(&made_up_name))
}

async fn check_alive(connection: &mut PgConnection, idle_for: Duration) -> sqlx::Result<bool> {
    let is_alive = idle_for < SURELY_ALIVE
        || matches!(timeout(LONGEST_PING, connection.ping()).await, Ok(Ok(())));
    Ok(is_alive)
}
