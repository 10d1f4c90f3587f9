//! A model: an engine, what is known about its features beforehand, and the id that collections record.

use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use crate::dfm::bstring::BString;
use crate::dfm::calibration::Calibration;
use crate::dfm::encoding::{Encoder, Encoding, JET_LENGTH, Prior};
use crate::dfm::features::Features;
use crate::dfm::norm::Norm;
use crate::dfm::statistics::Statistics;
use crate::digest::short_hash;
use crate::vision::Engine;
use crate::vision::gabor::Gabor;
use crate::vision::neural::Neural;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[derive(strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum EngineKind {
    Gabor,
    Neural,
    #[value(skip)]
    External,
}

impl EngineKind {
    /// Each jet of a model graph is scaled to unit length; anything else as a whole.
    pub fn features(self, values: Vec<f32>) -> Features {
        let group = if self == Self::Gabor {
            JET_LENGTH
        } else {
            values.len()
        };
        Features::new(values, group)
    }
}

pub struct Model {
    pub kind: EngineKind,
    /// Changes with anything that could change a face's features or bits.
    pub id: String,
    pub engine: Option<Engine>,
    pub prior: Option<Arc<Prior>>,
}

impl Model {
    /// The one that `likeness train` made, which is part of the binary.
    pub fn gabor() -> Arc<Self> {
        static MODEL: LazyLock<Arc<Model>> = LazyLock::new(|| {
            let file = include_bytes!("../model/gabor.bin");
            let (gabor, prior): (Gabor, Prior) =
                postcard::from_bytes(file).expect("the model was trained by this code");
            let id = format!("gabor-{}", short_hash(&[file]));
            Arc::new(Model {
                kind: EngineKind::Gabor,
                id,
                engine: Some(Engine::Gabor(gabor)),
                prior: Some(prior.into()),
            })
        });
        MODEL.clone()
    }

    /// From the files of YuNet and SFace.
    pub fn neural([yunet, sface]: &[Vec<u8>; 2]) -> anyhow::Result<Arc<Self>> {
        let prior = include_bytes!("../model/neural.bin");
        Ok(Arc::new(Self {
            kind: EngineKind::Neural,
            id: format!("neural-{}", short_hash(&[yunet, sface, prior])),
            engine: Some(Engine::Neural(Neural::load(yunet, sface)?.into())),
            prior: Some(Arc::new(postcard::from_bytes(prior)?)),
        }))
    }

    pub fn external() -> Arc<Self> {
        Arc::new(Self {
            kind: EngineKind::External,
            id: "external-1".into(),
            engine: None,
            prior: None,
        })
    }

    pub fn freeze(&self, statistics: &Statistics, subjects: usize) -> Norm {
        Norm::freeze(
            statistics,
            subjects,
            self.prior.as_ref().map(|prior| &prior.norm),
        )
    }

    /// Whether a norm from a file fits this model.
    pub fn could_freeze(&self, norm: &Norm) -> bool {
        self.prior
            .as_ref()
            .is_none_or(|prior| prior.norm.dimensions() == norm.dimensions())
            && norm.mean.len() == norm.standard_deviation.len()
            && norm.mean.iter().all(|mean| mean.abs() <= 1.0)
            && norm
                .standard_deviation
                .iter()
                .all(|spread| (1e-6..=1.0).contains(spread))
    }

    pub fn encoder(&self, encoding: Encoding, norm: Norm) -> Encoder {
        Encoder {
            encoding,
            norm,
            prior: self.prior.clone(),
        }
    }

    pub fn calibrate(
        &self,
        encoding: Encoding,
        sample: &[BString],
        subjects: usize,
        in_norm: usize,
    ) -> Option<Calibration> {
        Calibration::new(
            sample,
            subjects,
            in_norm,
            self.prior.as_ref().map(|prior| prior.conditions(encoding)),
        )
    }
}

/// The models that this process has.
#[derive(Clone, Default)]
pub struct Models {
    pub neural: Option<Arc<Model>>,
}

impl Models {
    pub fn get(&self, kind: EngineKind) -> Option<Arc<Model>> {
        match kind {
            EngineKind::Gabor => Some(Model::gabor()),
            EngineKind::Neural => self.neural.clone(),
            EngineKind::External => Some(Model::external()),
        }
    }

    /// The engine of new collections.
    pub fn best(&self) -> EngineKind {
        if self.neural.is_some() {
            EngineKind::Neural
        } else {
            EngineKind::Gabor
        }
    }
}
