//! A connection that is in use. Every statement goes through here, and so has a deadline: one that
//! passes ends the connection, since a network can swallow it without a word to either side.

use std::io;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgQueryResult, PgRow, PgStatement, PgTypeInfo};
use sqlx::{Either, Execute, Executor, Postgres, SqlStr, raw_sql};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

/// How long the server may be silent.
pub const PATIENCE: Duration = Duration::from_secs(10);
/// And how much longer for each row that a statement reads or changes. They allow for slow disks.
const PATIENCE_PER_ROW_READ: Duration = Duration::from_micros(20);
const PATIENCE_PER_ROW_CHANGED: Duration = Duration::from_millis(1);

#[derive(Debug)]
pub struct Link {
    /// `None` only while it is dropped.
    connection: Option<PoolConnection<Postgres>>,
    /// For the next statement.
    patience: Duration,
    is_in_transaction: bool,
    has_gone_silent: bool,
    permits: Vec<OwnedSemaphorePermit>,
}

impl Link {
    /// The `permits` are held for as long as the connection is.
    pub fn new(connection: PoolConnection<Postgres>, permits: Vec<OwnedSemaphorePermit>) -> Self {
        Self {
            connection: Some(connection),
            patience: PATIENCE,
            is_in_transaction: false,
            has_gone_silent: false,
            permits,
        }
    }

    /// The transaction is rolled back unless it is committed.
    pub async fn begin(&mut self, statements: &'static str) -> sqlx::Result<()> {
        self.is_in_transaction = true;
        raw_sql(statements).execute(self).await?;
        Ok(())
    }

    pub async fn commit(mut self) -> sqlx::Result<()> {
        raw_sql("COMMIT").execute(&mut self).await?;
        self.is_in_transaction = false;
        Ok(())
    }

    /// Gives the next statement so much more time.
    pub fn waiting(&mut self, longer: Duration) -> &mut Self {
        self.patience = PATIENCE + longer;
        self
    }

    /// Gives the next statement the time to read so many rows.
    pub fn reading(&mut self, rows: usize) -> &mut Self {
        self.waiting(PATIENCE_PER_ROW_READ.mul_f64(rows as f64))
    }

    pub fn changing(&mut self, rows: usize) -> &mut Self {
        self.waiting(PATIENCE_PER_ROW_CHANGED.mul_f64(rows as f64))
    }

    fn next_statement(&mut self) -> (&mut PoolConnection<Postgres>, Deadline<'_>) {
        let deadline = Deadline {
            patience: std::mem::replace(&mut self.patience, PATIENCE),
            has_gone_silent: &mut self.has_gone_silent,
        };
        (self.connection.as_mut().expect("not dropped"), deadline)
    }
}

/// For each of a statement's answers.
struct Deadline<'a> {
    patience: Duration,
    has_gone_silent: &'a mut bool,
}

impl Deadline<'_> {
    async fn keep<T>(&mut self, answer: impl Future<Output = T>) -> sqlx::Result<T> {
        let answer = timeout(self.patience, answer).await;
        *self.has_gone_silent |= answer.is_err();
        answer.map_err(|_| silence())
    }
}

pub fn silence() -> sqlx::Error {
    io::Error::new(io::ErrorKind::TimedOut, "the server does not answer").into()
}

impl<'c> Executor<'c> for &'c mut Link {
    type Database = Postgres;

    fn fetch_many<'e, 'q: 'e, E>(
        self,
        query: E,
    ) -> BoxStream<'e, sqlx::Result<Either<PgQueryResult, PgRow>>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        let (connection, deadline) = self.next_statement();
        let state = (connection.fetch_many(query), deadline);
        let answers = stream::try_unfold(state, |(mut answers, mut deadline)| async {
            let answer = deadline.keep(answers.next()).await?.transpose()?;
            Ok(answer.map(|answer| (answer, (answers, deadline))))
        });
        answers.boxed()
    }

    fn fetch_optional<'e, 'q: 'e, E>(self, query: E) -> BoxFuture<'e, sqlx::Result<Option<PgRow>>>
    where
        'c: 'e,
        E: 'q + Execute<'q, Postgres>,
    {
        let (connection, mut deadline) = self.next_statement();
        let row = connection.fetch_optional(query);
        async move { deadline.keep(row).await? }.boxed()
    }

    fn prepare_with<'e>(
        self,
        sql: SqlStr,
        parameters: &'e [PgTypeInfo],
    ) -> BoxFuture<'e, sqlx::Result<PgStatement>>
    where
        'c: 'e,
    {
        let (connection, mut deadline) = self.next_statement();
        let statement = connection.prepare_with(sql, parameters);
        async move { deadline.keep(statement).await? }.boxed()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let connection = self.connection.take().expect("dropped once");
        if self.has_gone_silent {
            return close(connection);
        }
        let permits = std::mem::take(&mut self.permits);
        let is_in_transaction = self.is_in_transaction;
        tokio::spawn(async move {
            release(connection, is_in_transaction).await;
            drop(permits);
        });
    }
}

/// The pool would wait for ever to hear from a connection that it takes back.
async fn release(mut connection: PoolConnection<Postgres>, is_in_transaction: bool) {
    if is_in_transaction {
        let rollback = connection.execute(raw_sql("ROLLBACK"));
        if !matches!(timeout(PATIENCE, rollback).await, Ok(Ok(_))) {
            return close(connection);
        }
    }
    let _ = timeout(PATIENCE, connection.return_to_pool()).await;
}

fn close(connection: PoolConnection<Postgres>) {
    drop(connection.detach());
}
