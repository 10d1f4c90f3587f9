//! What the service needs of the server, and what lies between the two.

use anyhow::ensure;
use sqlx::{PgConnection, Row, raw_sql};

/// `bit_count` came with this version.
pub const OLDEST_MAJOR_VERSION: u32 = 14;

/// It is read without a prepared statement, since that might not survive a pooler.
pub struct ServerFacts {
    major_version: u32,
    encoding: String,
    /// The application name, if the server heard it as the connection started.
    name_at_start: Option<String>,
}

impl ServerFacts {
    pub async fn read(connection: &mut PgConnection) -> sqlx::Result<Self> {
        let select = "
            SELECT current_setting('server_version_num')::int / 10000,
                   current_setting('server_encoding'),
                   (SELECT setting FROM pg_settings
                    WHERE name = 'application_name' AND source = 'client')";
        let row = raw_sql(select).fetch_one(connection).await?;
        Ok(Self {
            major_version: row.try_get::<i32, _>(0)?.cast_unsigned(),
            encoding: row.try_get(1)?,
            name_at_start: row.try_get(2)?,
        })
    }

    pub fn check(&self) -> anyhow::Result<()> {
        ensure!(
            self.major_version >= OLDEST_MAJOR_VERSION,
            "the server is PostgreSQL {}, and Likeness needs {OLDEST_MAJOR_VERSION} or later",
            self.major_version
        );
        ensure!(
            self.encoding == "UTF8",
            "the database's encoding is {}, and names need UTF8; make one with \
             `createdb --encoding UTF8 --template template0`",
            self.encoding
        );
        Ok(())
    }

    /// A pooler's connections to the server start under another name than the one that this
    /// connection made up.
    pub fn is_behind_pooler(&self, made_up_name: &str) -> bool {
        self.name_at_start.as_deref() != Some(made_up_name)
    }
}
