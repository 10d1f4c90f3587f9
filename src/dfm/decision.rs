//! Whether two faces are taken for one person's. The threshold follows from the two: their kind,
//! their fidelity and their neighbours.

use super::bstring::{BString, fraction};
use super::census::same_person_level;
use super::cohort::Cohort;
use super::evidence::Evidence;
use super::fidelity::Fidelity;
use super::imprint::Imprint;
use super::panel::{Panel, neighbour_ranks};
use super::rivals::{Rivals, Stakes, Standing};
use super::similarity::SimilarityScale;

/// A face that is ready to be judged against others.
#[derive(Clone, Copy)]
pub struct Profile {
    bits: BString,
    standing: Standing,
}

impl Profile {
    pub fn differing(&self, other: &Self) -> u32 {
        self.bits.differing(&other.bits)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Decision {
    pub differing: u32,
    /// The most bits that may differ for this pair. Without one, nothing matches.
    pub threshold: Option<u32>,
    /// How often a stranger comes this close in such a call. `None` likewise.
    pub stranger_chance: Option<f64>,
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

/// One collection's means of deciding.
#[derive(Clone, Copy)]
pub struct Decider<'a> {
    pub scale: SimilarityScale,
    pub cohort: Option<&'a Cohort>,
    pub evidence: Option<&'a Evidence>,
    pub panel: &'a Panel,
}

impl Decider<'_> {
    pub fn profile(&self, Imprint { bits, fidelity }: Imprint) -> Profile {
        let face = &bits;
        let crowding = self.cohort.map_or(0.0, |cohort| cohort.crowding(face));
        let standing = Standing {
            crowding,
            foreignness: self.cohort.map_or(0.0, |cohort| cohort.foreignness(face)),
            neighbourhood: self.neighbourhood(face, crowding),
            loss: fidelity.map(Fidelity::loss),
        };
        Profile { bits, standing }
    }

    fn neighbourhood(&self, face: &BString, crowding: f64) -> Option<f64> {
        let evidence = self.evidence?;
        let same_person = same_person_level(self.cohort, crowding, evidence.strangers_reach);
        let ranks = neighbour_ranks(evidence.people);
        let distance =
            self.panel
                .neighbours_distance(face, ranks, self.scale.differing(same_person));
        Some(self.scale.similarity(distance?))
    }

    fn rivals(&self, a: &Profile, b: &Profile) -> Option<Rivals> {
        Rivals::of(
            a.standing.paired_with(b.standing),
            self.cohort,
            self.evidence,
        )
    }

    pub fn decide(&self, probe: &Profile, other: &Profile, stakes: Stakes) -> Decision {
        self.against(&[self.rivals(probe, other)], probe, other, stakes)
    }

    /// For each of a probe's candidates, the nearest first. The nearest one's rivals are
    /// everyone's, so that no other matches unless it does.
    pub fn decide_among(
        &self,
        probe: &Profile,
        candidates: &[Profile],
        stakes: Stakes,
    ) -> Vec<Decision> {
        let of_nearest = candidates
            .first()
            .and_then(|nearest| self.rivals(probe, nearest));
        let decide = |other| {
            self.against(
                &[self.rivals(probe, other), of_nearest],
                probe,
                other,
                stakes,
            )
        };
        candidates.iter().map(decide).collect()
    }

    fn against(
        &self,
        all: &[Option<Rivals>],
        a: &Profile,
        b: &Profile,
        stakes: Stakes,
    ) -> Decision {
        let differing = a.differing(b);
        let similarity = self.scale.similarity(differing);
        let known = || all.iter().flatten();
        let level = known().map(|rivals| rivals.level(stakes)).reduce(f64::max);
        let chances = known().map(|rivals| rivals.chance(similarity, stakes.faces));
        Decision {
            differing,
            threshold: level.map(|level| self.scale.differing(level)),
            stranger_chance: chances.reduce(f64::max),
        }
    }
}
