//! What a search is asked, and what it finds.

use super::segment::Entry;
use crate::dfm::bstring::BString;

#[derive(Clone, Copy)]
pub struct Probe {
    pub bits: BString,
    /// How many subjects to find; at least 1.
    pub limit: usize,
    /// The most differing bits that may make a match.
    pub threshold: u32,
    /// Leave out the subjects beyond the threshold, which is quicker.
    pub matches_only: bool,
}

/// A subject, by its face that is nearest to a probe; of equally near ones, the first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    pub subject: i64,
    pub differing: u32,
    /// The face's b-string, which tells it from the subject's others.
    pub bits: BString,
}

impl Neighbour {
    pub fn entry(&self) -> Entry {
        Entry {
            subject: self.subject,
            bits: self.bits,
        }
    }

    /// Nearest first, and of equally near ones the older subject.
    pub fn rank(&self) -> (u32, i64) {
        (self.differing, self.subject)
    }
}
