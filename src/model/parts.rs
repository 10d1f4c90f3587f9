//! One model, and what its three parts do.

use std::sync::Arc;

use super::engine_kind::EngineKind;
use crate::dfm::bstring::fraction;
use crate::dfm::cohort::{Cohort, CohortPrior};
use crate::dfm::encoder::{Encoder, EncodingPrior};
use crate::dfm::encoding::Encoding;
use crate::dfm::estimator::{FidelityEstimator, Symptoms};
use crate::dfm::features::Features;
use crate::dfm::fidelity::Fidelity;
use crate::dfm::imprint::Description;
use crate::dfm::norm::Norm;
use crate::dfm::statistics::Statistics;
use crate::digest::short_hash;
use crate::vision::quality::Defect;
use crate::vision::{Engine, Face};

pub struct Model {
    /// What collections and exports record. It changes with the features and with the bits, and
    /// not with the thresholds.
    pub id: String,
    pub kind: EngineKind,
    /// Models that share it can take each other's stored features.
    pub features_version: String,
    /// The length of its features. `None` where the caller sends them.
    pub dimensions: Option<usize>,
    /// Makes features. `None` where the caller sends them.
    pub engine: Option<Engine>,
    /// Makes bits. `None` where nothing is known of the features beforehand.
    pub encoding_prior: Option<Arc<EncodingPrior>>,
    /// These two make thresholds. `None` likewise.
    pub cohort_prior: Option<Arc<CohortPrior>>,
    pub fidelity_estimator: Option<FidelityEstimator>,
}

impl Model {
    /// For features that the caller makes.
    pub fn external() -> Self {
        Self::bare(EngineKind::External, "1".into(), None)
    }

    /// One that knows nothing of its features beforehand.
    pub(super) fn bare(kind: EngineKind, features_version: String, engine: Option<Engine>) -> Self {
        Self {
            id: format!("{kind}-{features_version}"),
            kind,
            features_version,
            dimensions: None,
            engine,
            encoding_prior: None,
            cohort_prior: None,
            fidelity_estimator: None,
        }
    }

    fn shipped_norm(&self) -> Option<&Norm> {
        self.encoding_prior.as_ref().map(|prior| &prior.norm)
    }

    /// The norm of a collection that has no faces yet.
    pub fn first_norm(&self) -> Norm {
        self.freeze(&Statistics::default(), 0)
    }

    pub fn freeze(&self, statistics: &Statistics, subjects: usize) -> Norm {
        Norm::freeze(statistics, subjects, self.shipped_norm())
    }

    /// A norm that may be stored, since it gives away no one's face.
    pub fn freeze_blurred(&self, statistics: &Statistics, subjects: usize) -> Norm {
        Norm::freeze_blurred(statistics, subjects, self.shipped_norm())
    }

    /// Whether a norm from a file fits this model.
    pub fn accepts_norm(&self, norm: &Norm) -> bool {
        let is_as_long = match norm.dimensions() {
            Some(length) => self.dimensions.is_none_or(|own| own == length),
            None => self.shipped_norm().is_none(),
        };
        norm.is_plausible() && is_as_long
    }

    /// Equal for two collections exactly when their b-strings can be compared.
    pub fn fingerprint(&self, encoding: Encoding, norm: &Norm) -> String {
        let bytes = postcard::to_stdvec(&(&self.id, encoding, norm)).expect("plain data");
        short_hash(&[&bytes])
    }

    pub fn encoder(&self, encoding: Encoding, norm: Norm) -> Encoder {
        Encoder {
            encoding,
            norm,
            prior: self.encoding_prior.clone(),
        }
    }

    pub fn cohort(&self, encoder: &Arc<Encoder>) -> Option<Cohort> {
        Some(Cohort::new(self.cohort_prior.clone()?, encoder.clone()))
    }

    /// A face that keeps too little to enroll gets that as its defect, unless it has another.
    pub fn describe(&self, face: &mut Face) -> Description {
        let features = self.kind.features(face.embedding.values());
        let fidelity = self.fidelity(&features, &face.quality_inputs());
        if fidelity.is_some_and(|fidelity| fidelity < Fidelity::LEAST_TO_ENROLL) {
            face.quality.defect.get_or_insert(Defect::Poor);
        }
        let is_middling = fidelity.is_some_and(|fidelity| fidelity < Fidelity::LEAST_IF_IN_DOUBT);
        if is_middling && !face.alignment.is_sure {
            face.quality.defect.get_or_insert(Defect::Doubtful);
        }
        Description { features, fidelity }
    }

    /// Between two faces under the shipped norm, apart from any collection.
    pub fn distance(&self, a: &Features, b: &Features) -> f64 {
        let encoder = self.encoder(Encoding::default(), self.first_norm());
        fraction(encoder.encode(a).differing(&encoder.encode(b)))
    }

    fn fidelity(&self, features: &Features, quality_inputs: &[f32]) -> Option<Fidelity> {
        let estimator = self.fidelity_estimator.as_ref()?;
        let encoder = self.encoder(Encoding::default(), self.first_norm());
        Some(estimator.estimate(&Symptoms::of(quality_inputs, features, &encoder)))
    }
}
