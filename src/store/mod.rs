//! PostgreSQL, which is the truth. All SQL is in this module.

mod address;
mod collections;
mod columns;
mod connection;
mod error;
mod face_writes;
mod faces;
mod gallery;
mod keys;
mod link;
mod migrations;
mod namesakes;
mod neighbours;
mod norms;
mod records;
mod regional;
mod server;
mod snapshot;
mod subjects;
mod writer;

pub use self::address::Address;
pub use self::collections::CollectionRows;
pub use self::connection::Store;
pub use self::error::{Result, StoreError};
pub use self::face_writes::{FaceIdentity, NewFace};
pub use self::faces::{PixelBox, StoredFace};
pub use self::gallery::GalleryReader;
pub use self::keys::{Key, Role};
pub use self::namesakes::Namesake;
pub use self::neighbours::{FaceOwner, SubjectPair};
pub use self::server::OLDEST_MAJOR_VERSION;
pub use self::snapshot::{ExportRow, Snapshot};
pub use self::subjects::{KnownSubject, Subject};
pub use self::writer::Writer;
