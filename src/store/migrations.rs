//! Bringing the tables up to date.

use anyhow::{Context, Result};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{Connection, PgConnection, SqlSafeStr, raw_sql};

/// In order. The database keeps each one's checksum, so a released one is never edited. They are
/// listed here because sqlx's macro for this has the whole of sqlx compiled a second time.
const MIGRATIONS: [(&str, &str); 4] = [
    ("tables", include_str!("../../migrations/0001_tables.sql")),
    ("quality", include_str!("../../migrations/0002_quality.sql")),
    (
        "who counts",
        include_str!("../../migrations/0003_who_counts.sql"),
    ),
    (
        "portraits and moves",
        include_str!("../../migrations/0004_portraits_and_moves.sql"),
    ),
];

/// In one transaction, since a session's own lock would not survive a pooler.
pub async fn migrate(connection: &mut PgConnection) -> Result<()> {
    let mut transaction = connection.begin().await?;
    let lock = "SET LOCAL client_min_messages = warning; SELECT pg_advisory_xact_lock(1920)";
    raw_sql(lock).execute(&mut *transaction).await?;
    let migration = |(version, (name, sql)): (i64, (&'static str, &'static str))| {
        Migration::new(
            version,
            name.into(),
            MigrationType::Simple,
            sql.into_sql_str(),
            false,
        )
    };
    let mut migrator = Migrator::with_migrations((1..).zip(MIGRATIONS).map(migration).collect());
    migrator.set_locking(false);
    // `run` is the same, but its future cannot be sent to another thread.
    let (up_to_version, only_mark_as_done) = (None, false);
    migrator
        .run_direct(up_to_version, &mut *transaction, only_mark_as_done)
        .await
        .context("cannot migrate the database")?;
    Ok(transaction.commit().await?)
}
