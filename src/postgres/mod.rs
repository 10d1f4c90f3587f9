//! The private PostgreSQL: a child process in the data directory, reachable only by a socket
//! inside it.

mod cluster;
mod download;
mod find;
mod launcher;
mod private;
mod supervisor;

pub use self::cluster::Cluster;
pub use self::private::PrivatePostgres;
