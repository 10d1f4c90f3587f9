//! What a call is aimed at.

use std::ops::Deref;

use uuid::Uuid;

use super::fault::Result;
use super::names::Name;
use crate::collection::Collection;

/// A collection's name, and what must still hold when a call gets to it. A key can be revoked, and
/// a collection made anew, while a call waits or runs.
#[derive(Clone, Debug)]
pub struct Target {
    name: Name,
    /// `None` for the admin key of the settings, and for the service's own work.
    pub(super) key: Option<Uuid>,
    /// Once a long call has found its collection.
    pub(super) id: Option<i64>,
}

impl Target {
    pub fn new(name: Name, key: Option<Uuid>) -> Self {
        Self {
            name,
            key,
            id: None,
        }
    }

    /// For the service's own work on a collection.
    pub(super) fn of(collection: &Collection) -> Result<Self> {
        Ok(Self {
            name: Name::new(&collection.name)?,
            key: None,
            id: Some(collection.id),
        })
    }

    /// Whether the collection with this id is the one that was meant.
    pub(super) fn is(&self, id: i64) -> bool {
        self.id.is_none_or(|own| own == id)
    }
}

impl Deref for Target {
    type Target = Name;

    fn deref(&self) -> &Name {
        &self.name
    }
}
