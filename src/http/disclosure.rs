//! A `match` key sees only decisions. Distances, chances, thresholds, candidates and votes would
//! guide a forger, so replies take each of them through [`Disclosure::reveal`].

use crate::store::Role;

#[derive(Clone, Copy)]
pub enum Disclosure {
    DecisionsOnly,
    Full,
}

impl Disclosure {
    pub fn for_role(role: Role) -> Self {
        match role {
            Role::Match => Self::DecisionsOnly,
            Role::Write | Role::Admin => Self::Full,
        }
    }

    /// Something that a decision rests on, if the caller may see it.
    pub fn reveal<T>(self, evidence: T) -> Option<T> {
        match self {
            Self::DecisionsOnly => None,
            Self::Full => Some(evidence),
        }
    }
}
