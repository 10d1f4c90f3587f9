//! One model, and what its three parts do.

use std::sync::Arc;

use super::engine_kind::EngineKind;
use crate::dfm::calibration::{Calibration, CalibrationPrior, Evidence};
use crate::dfm::encoder::{Encoder, EncodingPrior};
use crate::dfm::encoding::Encoding;
use crate::dfm::norm::Norm;
use crate::dfm::statistics::Statistics;
use crate::digest::short_hash;
use crate::vision::Engine;

pub struct Model {
    /// What collections and exports record. It changes with the features and with the bits, and
    /// not with the thresholds.
    pub id: String,
    pub kind: EngineKind,
    /// Models that share it can take each other's stored features.
    pub features_version: String,
    /// Makes features. `None` where the caller sends them.
    pub engine: Option<Engine>,
    /// Makes bits. `None` where nothing is known of the features beforehand.
    pub encoding_prior: Option<Arc<EncodingPrior>>,
    /// Makes thresholds. `None` likewise.
    pub calibration_prior: Option<CalibrationPrior>,
}

impl Model {
    /// For features that the caller makes.
    pub fn external() -> Self {
        let id = "external-1";
        Self {
            id: id.into(),
            kind: EngineKind::External,
            features_version: id.into(),
            engine: None,
            encoding_prior: None,
            calibration_prior: None,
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

    /// Whether a norm from a file fits this model.
    pub fn accepts_norm(&self, norm: &Norm) -> bool {
        let is_as_long = |shipped: &Norm| shipped.dimensions() == norm.dimensions();
        norm.is_plausible() && self.shipped_norm().is_none_or(is_as_long)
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

    /// `None` while too little is known about impostors to accept anyone.
    pub fn calibrate(&self, encoding: Encoding, evidence: Evidence) -> Option<Calibration> {
        match &self.calibration_prior {
            Some(prior) => Some(Calibration::with_prior(evidence, prior.range(encoding))),
            None => Calibration::without_prior(evidence),
        }
    }
}
