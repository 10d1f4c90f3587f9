//! Whether two faces are taken for one person's.

use crate::dfm::bstring::fraction;
use crate::gallery::Neighbour;
use crate::store::FaceOwner;

/// A distance against a threshold, both in bits. Without a threshold nothing matches.
#[derive(Clone, Copy, Debug)]
pub struct Decision {
    pub differing: u32,
    pub threshold: Option<u32>,
}

impl Decision {
    pub fn is_match(&self) -> bool {
        self.threshold
            .is_some_and(|threshold| self.differing <= threshold)
    }

    pub fn distance(&self) -> f64 {
        fraction(self.differing)
    }
}

/// A subject whom a probe may be, by the face that is nearest to it.
pub struct Candidate {
    pub owner: FaceOwner,
    pub decision: Decision,
}

/// Takes one of the `owners` for each neighbour. Those without one have been deleted since the
/// scan.
pub fn candidates(
    neighbours: &[Neighbour],
    owners: impl IntoIterator<Item = Option<FaceOwner>>,
    threshold: Option<u32>,
) -> Vec<Candidate> {
    let candidate = |(neighbour, owner): (&Neighbour, Option<FaceOwner>)| {
        let decision = Decision {
            differing: neighbour.differing,
            threshold,
        };
        Some(Candidate {
            owner: owner?,
            decision,
        })
    };
    neighbours
        .iter()
        .zip(owners)
        .filter_map(candidate)
        .collect()
}
