//! What the service does, apart from how it is asked. A call goes: bytes, features, b-string, scan,
//! decision.

mod codecs;
mod collections;
mod decision;
mod duplicates;
mod enroll;
mod extract;
mod fault;
mod galleries;
mod input;
mod keys;
mod lookup;
mod maintenance;
mod matching;
mod models;
mod names;
mod parts;
mod pending;
mod pool;
mod rate;
mod regional;
mod renorm;
mod search;
mod settings;
mod subjects;
mod transfer;
mod write;
mod writes;

pub use self::collections::DEFAULT_COLLECTION;
pub use self::decision::Candidate;
pub use self::duplicates::{Duplicate, DuplicatePage};
pub use self::enroll::EnrollOptions;
pub use self::extract::MAX_FACES;
pub use self::fault::{Code, Fault, Result};
pub use self::input::{Input, Template};
pub use self::keys::{Grant, create_key, new_secret};
pub use self::matching::{Encoded, Identification, Verification};
pub use self::names::{Metadata, Name};
pub use self::parts::{Service, ServiceOptions};
pub use self::pending::{Enrolled, Enrollment};
pub use self::rate::CallRate;
pub use self::regional::Ballot;
pub use self::settings::SettingsChange;
pub use self::subjects::SubjectChange;
pub use self::transfer::{Ending, Export, Header, ImportLine, Imported};
