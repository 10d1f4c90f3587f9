//! What it takes to decide in a collection, as of one moment.

use std::sync::Arc;

use tokio::task::spawn_blocking;

use super::codecs::Codec;
use super::fault::{Code, Result};
use super::galleries::View;
use crate::dfm::cohort::Cohort;
use crate::dfm::decision::{Decider, Decision};
use crate::dfm::evidence::Evidence;
use crate::dfm::imprint::Imprint;
use crate::dfm::rivals::Stakes;
use crate::gallery::Entry;
use crate::store::FaceOwner;

/// A face that a search found, and whose it is.
#[derive(Clone)]
pub struct FoundFace {
    pub entry: Entry,
    pub owner: FaceOwner,
}

impl FoundFace {
    pub fn imprint(&self) -> Imprint {
        Imprint {
            bits: self.entry.bits,
            fidelity: self.owner.fidelity,
        }
    }
}

/// Takes one of the `owners` for each entry. Those without one have been deleted since the
/// scan.
pub fn found_faces(
    entries: &[Entry],
    owners: impl IntoIterator<Item = Option<FaceOwner>>,
) -> Vec<FoundFace> {
    let found = |(&entry, owner): (&Entry, Option<FaceOwner>)| {
        Some(FoundFace {
            entry,
            owner: owner?,
        })
    };
    entries.iter().zip(owners).filter_map(found).collect()
}

/// A subject whom a probe may be, by the face that is nearest to it.
pub struct Candidate {
    pub owner: FaceOwner,
    pub decision: Decision,
}

pub struct Court {
    pub codec: Arc<Codec>,
    pub view: Arc<View>,
    evidence: Option<Evidence>,
}

impl Court {
    /// The codec is for the view's norm.
    pub async fn new(codec: Arc<Codec>, view: Arc<View>) -> Result<Self> {
        let calibration = view.collection.calibration.ok_or_else(|| {
            let why = "the collection's thresholds are being measured again; try again shortly";
            Code::Unavailable.because(why)
        })?;
        if codec
            .cohort
            .as_ref()
            .is_some_and(|cohort| !cohort.is_encoded())
        {
            let codec = codec.clone();
            spawn_blocking(move || codec.cohort.iter().for_each(Cohort::encode)).await?;
        }
        Ok(Self {
            codec,
            view,
            evidence: calibration.evidence,
        })
    }

    pub fn decider(&self) -> Decider<'_> {
        Decider {
            scale: self.view.collection.scale(),
            cohort: self.codec.cohort.as_ref(),
            evidence: self.evidence.as_ref(),
            panel: self.view.panel(),
        }
    }

    /// Judges the faces that a search found for a probe, the nearest first.
    pub fn candidates(
        &self,
        probe: Imprint,
        found: Vec<FoundFace>,
        stakes: Stakes,
    ) -> Vec<Candidate> {
        let decider = self.decider();
        let profiles = Vec::from_iter(found.iter().map(|face| decider.profile(face.imprint())));
        let decisions = decider.decide_among(&decider.profile(probe), &profiles, stakes);
        let candidate = |(face, decision): (FoundFace, _)| Candidate {
            owner: face.owner,
            decision,
        };
        found.into_iter().zip(decisions).map(candidate).collect()
    }
}
