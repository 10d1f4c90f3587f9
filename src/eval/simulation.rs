//! A collection without a database. It freezes, calibrates and decides with the service's code.

use std::sync::Arc;

use rayon::prelude::*;

use crate::dfm::calibration::Calibration;
use crate::dfm::cohort::Cohort;
use crate::dfm::decision::{Decider, Decision, Profile};
use crate::dfm::encoder::Encoder;
use crate::dfm::encoding::Encoding;
use crate::dfm::evidence::{Evidence, Hearing};
use crate::dfm::features::Features;
use crate::dfm::fidelity::usual_loss;
use crate::dfm::imprint::Description;
use crate::dfm::lifecycle::{FaceCount, Lifecycle};
use crate::dfm::norm::Norm;
use crate::dfm::panel::Panel;
use crate::dfm::rivals::Stakes;
use crate::dfm::similarity::SimilarityScale;
use crate::dfm::statistics::{COUNTED_FACES, Statistics};
use crate::model::Model;
use crate::vision::Face;

/// A face in a photo, as the service sees it.
#[derive(Clone)]
pub struct Sighting {
    pub description: Description,
    pub is_fit_to_enroll: bool,
}

impl Sighting {
    pub fn of(model: &Model, mut face: Face) -> Self {
        let description = model.describe(&mut face);
        Self {
            description,
            is_fit_to_enroll: face.quality.defect.is_none(),
        }
    }

    pub fn features(&self) -> &Features {
        &self.description.features
    }
}

/// One subject's photos, the oldest first.
pub type Album<'a> = Vec<&'a Sighting>;

/// How many of these subjects the service has in its norm, once they are enrolled one by one.
pub fn subjects_in_norm(subjects: usize) -> usize {
    let mut lifecycle = Lifecycle::default();
    let mut in_norm = 0;
    for _ in 0..subjects {
        lifecycle.recount_subjects_with_faces(0, 1);
        lifecycle.add_faces(FaceCount {
            all: 1,
            without_features: 0,
        });
        if lifecycle.is_renorm_due(in_norm) {
            in_norm = lifecycle.freeze();
        }
    }
    in_norm
}

/// An encoder, and the cohort under its norm.
struct Yardstick {
    encoder: Arc<Encoder>,
    cohort: Option<Cohort>,
}

impl Yardstick {
    fn new(model: &Model, encoding: Encoding, norm: Norm) -> Arc<Self> {
        let encoder = Arc::new(model.encoder(encoding, norm));
        Arc::new(Self {
            cohort: model.cohort(&encoder),
            encoder,
        })
    }

    fn panel(&self, subjects: &[Album]) -> Panel {
        let stride = Panel::stride(subjects.len());
        let seated = (1..)
            .zip(subjects)
            .filter(|(number, _)| number % stride == 0);
        let faces = seated.flat_map(|(number, album)| album.iter().map(move |face| (number, face)));
        let encoded = faces.map(|(number, face)| (number, self.encoder.encode(face.features())));
        Panel::of(&Vec::from_iter(encoded))
    }

    fn hearing<'a>(&'a self, panel: &'a Panel, subjects: &[Album]) -> Hearing<'a> {
        Hearing {
            panel,
            cohort: self.cohort.as_ref(),
            scale: SimilarityScale::of(self.encoder.encoding),
            usual_loss: usual_loss(
                subjects
                    .iter()
                    .flatten()
                    .map(|face| face.description.fidelity)
                    .collect(),
            ),
            subjects: subjects.len(),
            subjects_in_norm: subjects_in_norm(subjects.len()),
        }
    }
}

/// Makes collections that have the same settings.
pub struct Simulator<'a> {
    model: &'a Model,
    false_accept_rate: f64,
    under_first_norm: Arc<Yardstick>,
}

impl<'a> Simulator<'a> {
    pub fn new(model: &'a Model, encoding: Encoding, false_accept_rate: f64) -> Self {
        let under_first_norm = Yardstick::new(model, encoding, model.first_norm());
        Self {
            model,
            false_accept_rate,
            under_first_norm,
        }
    }

    /// Once these subjects are enrolled in turn.
    pub fn encoder_after(&self, subjects: &[Album]) -> Arc<Encoder> {
        self.yardstick_after(subjects).encoder.clone()
    }

    /// Only the last of the service's norms is frozen. So the surplus subjects are sought under the
    /// first norm, where the service has the one before the last.
    fn yardstick_after(&self, subjects: &[Album]) -> Arc<Yardstick> {
        let first = &self.under_first_norm;
        let in_norm = &subjects[..subjects_in_norm(subjects.len())];
        if in_norm.is_empty() {
            return first.clone();
        }
        let surplus = first
            .hearing(&first.panel(in_norm), in_norm)
            .surplus_subjects();
        let people = (1..)
            .zip(in_norm)
            .filter(|(number, _)| !surplus.contains(number));
        let counted = people.flat_map(|(_, album)| album.iter().rev().take(COUNTED_FACES));
        let statistics = Statistics::of(counted.map(|face| face.features()));
        let norm = self
            .model
            .freeze_blurred(&statistics, in_norm.len() - surplus.len());
        Yardstick::new(self.model, first.encoder.encoding, norm)
    }

    /// The subjects are enrolled in turn, each with all their photos.
    pub fn enroll(&self, subjects: &[Album]) -> Simulation {
        let yardstick = self.yardstick_after(subjects);
        let panel = yardstick.panel(subjects);
        let hearing = yardstick.hearing(&panel, subjects);
        let evidence = Calibration::of(hearing).evidence;
        let mut simulation = Simulation {
            yardstick,
            panel,
            evidence,
            false_accept_rate: self.false_accept_rate,
            subjects: Vec::new(),
        };
        let profiles = |album: &Album| album.iter().map(|face| simulation.profile(face)).collect();
        simulation.subjects = subjects.par_iter().map(profiles).collect();
        simulation
    }
}

pub struct Simulation {
    yardstick: Arc<Yardstick>,
    panel: Panel,
    evidence: Option<Evidence>,
    false_accept_rate: f64,
    /// Each one's faces.
    subjects: Vec<Vec<Profile>>,
}

impl Simulation {
    fn decider(&self) -> Decider<'_> {
        Decider {
            scale: SimilarityScale::of(self.yardstick.encoder.encoding),
            cohort: self.yardstick.cohort.as_ref(),
            evidence: self.evidence.as_ref(),
            panel: &self.panel,
        }
    }

    pub fn profile(&self, face: &Sighting) -> Profile {
        let imprint = face.description.imprint(&self.yardstick.encoder);
        self.decider().profile(imprint)
    }

    /// In a call that gives a stranger so many faces to resemble.
    pub fn decide(&self, probe: &Profile, other: &Profile, faces: usize) -> Decision {
        let stakes = Stakes {
            false_accept_rate: self.false_accept_rate,
            faces,
        };
        self.decider().decide(probe, other, stakes)
    }

    pub fn verifies(&self, probe: &Profile, subject: usize) -> bool {
        let faces = &self.subjects[subject];
        let nearest = faces.iter().min_by_key(|face| face.differing(probe));
        nearest.is_some_and(|nearest| self.decide(probe, nearest, faces.len()).is_match())
    }

    /// The place of the subject that matches.
    pub fn identify(&self, probe: &Profile) -> Option<usize> {
        let numbered = self.subjects.iter().enumerate();
        let faces =
            numbered.flat_map(|(subject, faces)| faces.iter().map(move |face| (subject, face)));
        let (subject, nearest) = faces
            .clone()
            .min_by_key(|(_, face)| face.differing(probe))?;
        self.decide(probe, nearest, faces.count())
            .is_match()
            .then_some(subject)
    }
}
