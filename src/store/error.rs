//! Why a statement failed.

/// The classes of SQLSTATE for which the database, rather than the statement, is at fault.
const OUTAGE_CLASSES: [&str; 7] = [
    "08", // The connection is lost.
    "25", // A standby is read-only.
    "3D", // The database is missing.
    "40", // Transactions conflict.
    "53", // Resources are lacking.
    "55", // The database is closed.
    "57", // The server is shutting down.
];
const CANNOT_CONNECT_NOW: &str = "57P03";

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct StoreError(#[from] sqlx::Error);

pub type Result<T> = std::result::Result<T, StoreError>;

impl StoreError {
    /// Whether the server answers, but is still starting or recovering from a crash.
    pub fn is_starting_up(&self) -> bool {
        self.has_state(CANNOT_CONNECT_NOW)
    }

    /// Whether trying again may help.
    pub fn is_outage(&self) -> bool {
        use sqlx::Error::{Io, PoolClosed, PoolTimedOut, Protocol, Tls};
        matches!(
            self.0,
            Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed
        ) || OUTAGE_CLASSES.iter().any(|class| self.has_state(class))
    }

    /// Whether the server's SQLSTATE starts like this.
    fn has_state(&self, start: &str) -> bool {
        let state = self.0.as_database_error().and_then(|error| error.code());
        state.is_some_and(|state| state.starts_with(start))
    }
}
