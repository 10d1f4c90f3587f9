//! Why a statement failed.

/// The states, or classes of SQLSTATE, for which the database is at fault rather than the
/// statement. The first that fits counts.
const OUTAGES: [(&str, Outage); 11] = [
    ("53100", Outage::DiskFull),
    ("53200", Outage::OutOfMemory),
    ("53300", Outage::TooManyConnections),
    ("25006", Outage::ReadOnly),
    ("55P03", Outage::Busy),     // A lock was not had in time.
    ("40", Outage::Busy),        // Transactions conflict.
    ("08", Outage::Unreachable), // The connection is lost.
    ("25", Outage::Unreachable), // An idle transaction was ended.
    ("3D", Outage::Unreachable), // The database is missing.
    ("55", Outage::Unreachable), // The database is closed.
    ("57", Outage::Unreachable), // The server is shutting down.
];
const CANNOT_CONNECT_NOW: &str = "57P03";
const FOREIGN_KEY_VIOLATION: &str = "23503";
const UNIQUE_VIOLATION: &str = "23505";

/// A failure after which trying again may help.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Outage {
    #[error("the database cannot be reached")]
    Unreachable,
    #[error("the database is busy with other calls")]
    Busy,
    #[error("the database's disk is full")]
    DiskFull,
    #[error("the database is out of memory")]
    OutOfMemory,
    #[error("the database has too many connections")]
    TooManyConnections,
    #[error("the database is read-only")]
    ReadOnly,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    Driver(#[from] sqlx::Error),
    /// One that the service sees without the server's word.
    #[error(transparent)]
    Outage(#[from] Outage),
}

pub type Result<T> = std::result::Result<T, StoreError>;

impl StoreError {
    /// Whether the server answers, but is still starting or recovering from a crash.
    pub fn is_starting_up(&self) -> bool {
        self.has_state(CANNOT_CONNECT_NOW)
    }

    pub fn is_duplicate(&self) -> bool {
        self.has_state(UNIQUE_VIOLATION)
    }

    /// Whether a row refers to one that is not there.
    pub fn is_dangling(&self) -> bool {
        self.has_state(FOREIGN_KEY_VIOLATION)
    }

    /// Whether a row holds what this version does not know.
    pub fn is_unknown_format(&self) -> bool {
        matches!(self, Self::Driver(sqlx::Error::ColumnDecode { .. }))
    }

    pub fn outage(&self) -> Option<Outage> {
        use sqlx::Error::{Io, PoolClosed, PoolTimedOut, Protocol, Tls};
        match self {
            Self::Outage(outage) => Some(*outage),
            Self::Driver(Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed) => {
                Some(Outage::Unreachable)
            }
            Self::Driver(_) => {
                let known = OUTAGES.iter().find(|(state, _)| self.has_state(state));
                known.map(|&(_, outage)| outage)
            }
        }
    }

    /// Whether the server's SQLSTATE starts like this.
    fn has_state(&self, start: &str) -> bool {
        let Self::Driver(sqlx::Error::Database(error)) = self else {
            return false;
        };
        error.code().is_some_and(|state| state.starts_with(start))
    }
}
