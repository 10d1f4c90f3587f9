//! PostgreSQL, which is the truth. All SQL is in this module.

mod collections;
mod columns;
mod connection;
mod error;
mod faces;
mod keys;
mod migrations;
mod neighbours;
mod norms;
mod records;
mod regional;
mod snapshot;
mod subjects;
mod writer;

pub use self::connection::{Address, Store};
pub use self::error::{Result, StoreError};
pub use self::faces::{FaceIdentity, NewFace, PixelBox, StoredFace};
pub use self::keys::{Key, Role};
pub use self::neighbours::{FaceOwner, SubjectPair};
pub use self::snapshot::{ExportRow, Snapshot};
pub use self::subjects::{NamedSubject, Subject};
pub use self::writer::Writer;
