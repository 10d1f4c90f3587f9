//! Where a database is.

use std::path::Path;

use anyhow::Context;
use nix::sys::statvfs::statvfs;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions, Connection, PgConnection};
use tokio::time::timeout;

use super::error::Result;
use super::link::{PATIENCE, silence};

/// PostgreSQL stops when it cannot make a new segment of its log, which has this size.
const LOG_SEGMENT_BYTES: u64 = 16 << 20;

#[derive(Clone)]
pub struct Address {
    pub(super) options: PgConnectOptions,
    /// Whether the server keeps its data in the socket's folder.
    is_private: bool,
}

impl Address {
    pub fn parse(url: &str) -> anyhow::Result<Self> {
        let options = url.parse().context(
            "DATABASE_URL is not a PostgreSQL URL, such as postgres://user:password@host/name",
        )?;
        Ok(Self {
            options,
            is_private: false,
        })
    }

    /// The first database of the server whose data and socket are in `folder`.
    pub fn of_private_server(folder: &Path, port: u16, user: &str) -> Self {
        // Each of these would otherwise come from the PG* variables, which are meant for others.
        let options = PgConnectOptions::new_without_pgpass()
            .socket(folder)
            .port(port)
            .ssl_mode(PgSslMode::Disable)
            .username(user)
            .database("postgres");
        Self {
            options,
            is_private: true,
        }
    }

    /// Connects, and hangs up again.
    pub async fn try_connect(&self) -> Result<()> {
        Ok(connect(&self.options).await?.close().await?)
    }

    /// Known only of a private server, which can be too short of room to say so itself.
    pub fn has_full_disk(&self) -> bool {
        let folder = self.options.get_socket().filter(|_| self.is_private);
        let disk = folder.and_then(|folder| statvfs(folder).ok());
        disk.is_some_and(|disk| {
            u128::from(disk.blocks_available()) * u128::from(disk.fragment_size())
                < LOG_SEGMENT_BYTES.into()
        })
    }
}

pub(super) async fn connect(options: &PgConnectOptions) -> Result<PgConnection> {
    let connection = timeout(PATIENCE, options.connect()).await;
    Ok(connection.map_err(|_| silence())??)
}
