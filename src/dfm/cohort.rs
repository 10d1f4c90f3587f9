//! The cohort: average faces of many kinds of people and of photos, which a model ships. A face
//! that is near to many of them is near to many strangers.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::bstring::{BString, differing_from_each};
use super::encoder::Encoder;
use super::encoding::Encoding;
use super::features::Features;
use super::impostors::{Impostors, quantile};
use super::similarity::SimilarityScale;

/// A face's crowding is its similarity to this many members, the nearest.
const NEAREST_MEMBERS: usize = 24;
/// An embedding was trained to shrug off slight faults, so this much harm does nothing to it.
const HARM_THAT_EMBEDDINGS_BEAR: f64 = 0.04;

/// What training found out about impostors, under one encoding.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ShippedImpostors {
    /// Of one kind of face, such as one age. Its similarities are counted from the pair's crowding.
    pub of_one_kind: Impostors,
    /// Before one camera that no member of the cohort came from; counted likewise.
    pub of_one_camera: Impostors,
    /// How much more similar they are for each unit of [harm](super::fidelity::harm).
    pub gain_from_harm: f64,
    /// Under the shipped norm.
    pub typical_crowding: f64,
}

/// The mean of several people's features, as its difference from the average face.
#[derive(Clone, Serialize, Deserialize)]
pub struct CohortMember {
    step: f32,
    steps: Vec<i8>,
}

impl CohortMember {
    pub fn new(mean: &[f32], average_face: &[f32]) -> Self {
        let differences = || {
            mean.iter()
                .zip(average_face)
                .map(|(own, average)| own - average)
        };
        let largest = differences()
            .map(f32::abs)
            .fold(f32::MIN_POSITIVE, f32::max);
        let step = largest / f32::from(i8::MAX);
        let steps = differences()
            .map(|difference| (difference / step).round() as i8)
            .collect();
        Self { step, steps }
    }

    pub fn features(&self, average_face: &[f32]) -> Features {
        let value = |(&steps, average)| average + f32::from(steps) * self.step;
        Features::rounded(self.steps.iter().zip(average_face).map(value))
    }
}

/// The part of a model that makes thresholds, apart from its estimate of fidelity.
#[derive(Serialize, Deserialize)]
pub struct CohortPrior {
    /// The mean of photos from many cameras.
    pub average_face: Vec<f32>,
    pub members: Vec<CohortMember>,
    /// For each encoding with half of its bits set.
    pub impostors: Vec<(Encoding, ShippedImpostors)>,
    /// Whether the features say so much about the camera that a norm from one camera is worth more
    /// than the cohort, for that camera's photos.
    pub follows_camera: bool,
    /// Whether it was learnt from hundreds of people before many cameras.
    pub is_varied: bool,
}

impl CohortPrior {
    pub fn impostors(&self, encoding: Encoding) -> ShippedImpostors {
        let half = encoding.with_half_active();
        let measured = self.impostors.iter().find(|(known, _)| *known == half);
        let &(_, impostors) = measured.expect("training measures every encoding");
        // Fewer set bits are a smaller sample, and so a noisier one.
        let noise = (half.chance_distance() / encoding.chance_distance()).sqrt();
        let widened = |narrow: Impostors| Impostors {
            spread: narrow.spread * noise,
            ..narrow
        };
        ShippedImpostors {
            of_one_kind: widened(impostors.of_one_kind),
            of_one_camera: widened(impostors.of_one_camera),
            ..impostors
        }
    }
}

struct CohortBits {
    members: Vec<BString>,
    average_face: BString,
}

/// A model's cohort under one norm. It is encoded when it is first needed, which blocks.
pub struct Cohort {
    pub impostors: ShippedImpostors,
    pub prior: Arc<CohortPrior>,
    encoder: Arc<Encoder>,
    bits: OnceLock<CohortBits>,
}

impl Cohort {
    pub fn new(prior: Arc<CohortPrior>, encoder: Arc<Encoder>) -> Self {
        Self {
            impostors: prior.impostors(encoder.encoding),
            prior,
            encoder,
            bits: OnceLock::new(),
        }
    }

    pub fn is_encoded(&self) -> bool {
        self.bits.get().is_some()
    }

    pub fn encode(&self) {
        self.bits();
    }

    fn bits(&self) -> &CohortBits {
        let CohortPrior {
            average_face,
            members,
            ..
        } = &*self.prior;
        let encode = |member: &CohortMember| self.encoder.encode(&member.features(average_face));
        self.bits.get_or_init(|| CohortBits {
            members: members.iter().map(encode).collect(),
            average_face: self
                .encoder
                .encode(&Features::rounded(average_face.iter().copied())),
        })
    }

    fn scale(&self) -> SimilarityScale {
        SimilarityScale::of(self.encoder.encoding)
    }

    /// How much more similar impostors are for this much [harm](super::fidelity::harm).
    pub fn gain_from(&self, harm: f64) -> f64 {
        let borne = if self.prior.follows_camera {
            0.0
        } else {
            HARM_THAT_EMBEDDINGS_BEAR
        };
        self.impostors.gain_from_harm * (harm - borne).max(0.0)
    }

    pub fn crowding(&self, face: &BString) -> f64 {
        crowding_among(&self.bits().members, face, self.scale())
    }

    /// How far a face lies from the norm, in the direction of other cameras.
    pub fn foreignness(&self, face: &BString) -> f64 {
        self.scale()
            .similarity(face.differing(&self.bits().average_face))
    }

    /// The members' median foreignness. It is high under a norm that is from one camera.
    pub fn separation(&self) -> f64 {
        let members = self.bits().members.iter();
        quantile(
            &mut Vec::from_iter(members.map(|member| self.foreignness(member))),
            0.5,
        )
    }
}

/// There must be a member.
pub fn crowding_among(members: &[BString], face: &BString, scale: SimilarityScale) -> f64 {
    let mut distances = differing_from_each(face, members);
    let count = NEAREST_MEMBERS.min(distances.len());
    distances.select_nth_unstable(count - 1);
    let total: u32 = distances[..count].iter().sum();
    scale.similarity(f64::from(total) / count as f64)
}
