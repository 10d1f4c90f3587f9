//! The files that `likeness train` writes, of which those in `model/` are part of the binary.
//!
//! A file holds three parts, end to end: what makes features, what makes bits, and what makes
//! thresholds. The first two have their bytes' hashes as versions, so that a changed part is a new
//! model and can never be taken for the one that made a stored face.

use std::sync::{Arc, LazyLock};

use anyhow::ensure;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::engine_kind::EngineKind;
use super::parts::Model;
use crate::dfm::cohort::CohortPrior;
use crate::dfm::encoder::EncodingPrior;
use crate::dfm::estimator::FidelityEstimator;
use crate::dfm::features::DIMENSIONS;
use crate::digest::short_hash;
use crate::vision::gabor::Gabor;
use crate::vision::neural::{self, InputFormat, NetworkEmbedder};

/// Format 1 hashed the thresholds into a model's id too. Its models keep those ids: for each, the
/// id that it would get today, and the one that it has.
const FORMAT_1_IDS: [(&str, &str); 2] = [
    ("gabor-81789d36577290f0", "gabor-b8fe857bf0c4c517"),
    ("neural-24d75352ced93be7", "neural-4458823a371eef85"),
];

const GABOR_FILE: &[u8] = include_bytes!("../../model/gabor.bin");
/// It serves the collections that it made, until their next renorm.
const FORMAT_1_GABOR_FILE: &[u8] = include_bytes!("../../model/gabor-1.bin");
const NEURAL_FILE: &[u8] = include_bytes!("../../model/neural.bin");

/// A file's first two parts. `Extractor` is what makes features, or `()` where that is in other
/// people's files.
#[derive(Serialize, Deserialize)]
pub struct FeaturesAndBits<Extractor> {
    pub extractor: Extractor,
    pub encoding_prior: EncodingPrior,
}

/// A file's last part. It is learnt with a model that has only the first two.
#[derive(Serialize, Deserialize)]
pub struct ThresholdsPart {
    pub cohort: CohortPrior,
    pub fidelity: FidelityEstimator,
}

/// The built-in engine's model.
pub fn gabor_model() -> Arc<Model> {
    static MODEL: LazyLock<Arc<Model>> = LazyLock::new(|| {
        Arc::new(Model::gabor(GABOR_FILE).expect("the model was trained by this code"))
    });
    MODEL.clone()
}

pub(super) fn format_1_gabor_model() -> Model {
    Model::gabor(FORMAT_1_GABOR_FILE).expect("the model was trained by this code")
}

/// The first two parts of the file that this binary has for an engine that reads photos.
pub fn built_in_features_and_bits(kind: EngineKind) -> &'static [u8] {
    fn first_parts<Extractor: DeserializeOwned>(file: &[u8]) -> &[u8] {
        let parts = postcard::take_from_bytes::<FeaturesAndBits<Extractor>>(file);
        let (_, rest) = parts.expect("the model was trained by this code");
        &file[..file.len() - rest.len()]
    }
    if kind == EngineKind::Gabor {
        first_parts::<Gabor>(GABOR_FILE)
    } else {
        first_parts::<()>(NEURAL_FILE)
    }
}

impl Model {
    /// From a file that training wrote for `gabor`.
    pub fn gabor(mut file: &[u8]) -> postcard::Result<Self> {
        let (gabor, extractor_version): (Gabor, _) = take_part(&mut file)?;
        // The finder and the judge choose where to look. What is seen there is the graph's doing.
        let features_version = short_hash(&[&postcard::to_stdvec(&gabor.bunch)?]);
        let engine = Some(gabor.into_engine());
        let bare = Self::bare(EngineKind::Gabor, features_version, engine);
        bare.with_priors(&extractor_version, file)
    }

    /// From the files of YuNet and SFace.
    pub fn neural([yunet, sface]: &[Vec<u8>; 2]) -> anyhow::Result<Self> {
        let embedder = NetworkEmbedder::sface(sface)?;
        let engine = Some(neural::engine(yunet, embedder)?);
        let bare = Self::bare(EngineKind::Neural, short_hash(&[yunet, sface]), engine);
        Ok(bare.calibrated(NEURAL_FILE)?)
    }

    /// From the files of YuNet and of a user's own network. It knows nothing of its features yet.
    pub fn own(
        kind: EngineKind,
        yunet: &[u8],
        network: &[u8],
        format: InputFormat,
    ) -> anyhow::Result<Self> {
        let embedder = NetworkEmbedder::load(network, format)?;
        let dimensions = embedder.try_out()?;
        ensure!(
            DIMENSIONS.contains(&dimensions),
            "its first output has {dimensions} values, and an embedding has 16 to 8,192"
        );
        let features_version = short_hash(&[yunet, network, &postcard::to_stdvec(&format)?]);
        let engine = Some(neural::engine(yunet, embedder)?);
        Ok(Self {
            dimensions: Some(dimensions),
            ..Self::bare(kind, features_version, engine)
        })
    }

    /// The same networks, with a file that training wrote for them.
    pub fn calibrated(&self, file: &[u8]) -> postcard::Result<Self> {
        self.with_priors(&self.features_version, file)
    }

    /// `priors` is a file from its second part on.
    fn with_priors(&self, extractor_version: &str, mut priors: &[u8]) -> postcard::Result<Self> {
        let (encoding_prior, bits_version): (EncodingPrior, _) = take_part(&mut priors)?;
        let thresholds = (!priors.is_empty())
            .then(|| postcard::from_bytes(priors))
            .transpose()?;
        let (cohort_prior, fidelity_estimator) = thresholds
            .map(|ThresholdsPart { cohort, fidelity }| (Arc::new(cohort), fidelity))
            .unzip();
        Ok(Self {
            id: model_id(self.kind, extractor_version, &bits_version),
            kind: self.kind,
            features_version: self.features_version.clone(),
            dimensions: encoding_prior.norm.dimensions(),
            engine: self.engine.clone(),
            encoding_prior: Some(Arc::new(encoding_prior)),
            cohort_prior,
            fidelity_estimator,
        })
    }
}

/// Reads the next part of a file, and returns it with its version.
fn take_part<Part: DeserializeOwned>(file: &mut &[u8]) -> postcard::Result<(Part, String)> {
    let (part, rest) = postcard::take_from_bytes(file)?;
    let version = short_hash(&[&file[..file.len() - rest.len()]]);
    *file = rest;
    Ok((part, version))
}

fn model_id(kind: EngineKind, extractor_version: &str, bits_version: &str) -> String {
    let hash = short_hash(&[extractor_version.as_bytes(), bits_version.as_bytes()]);
    let id = format!("{kind}-{hash}");
    let released = FORMAT_1_IDS.iter().find(|(today, _)| *today == id);
    released.map_or(id, |(_, released)| released.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_byte_changed(place: usize) -> Model {
        let mut file = GABOR_FILE.to_vec();
        file[place] ^= 1;
        Model::gabor(&file).unwrap()
    }

    #[test]
    fn only_the_features_and_the_bits_are_in_the_id() {
        let length = built_in_features_and_bits(EngineKind::Gabor).len();
        let shipped = gabor_model();

        let other_thresholds = with_byte_changed(length + 8);
        assert_eq!(other_thresholds.id, shipped.id);

        let other_whitening = with_byte_changed(length - 1000);
        assert_ne!(other_whitening.id, shipped.id);
        assert_eq!(other_whitening.features_version, shipped.features_version);

        let other_finder = with_byte_changed(2);
        assert_ne!(other_finder.id, shipped.id);
        assert_eq!(other_finder.features_version, shipped.features_version);
    }
}
