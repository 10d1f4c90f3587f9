//! All that a decision needs of a face, before and after it is encoded.

use super::bstring::BString;
use super::encoder::Encoder;
use super::features::Features;
use super::fidelity::Fidelity;

#[derive(Clone, Debug)]
pub struct Description {
    pub features: Features,
    /// Of its photo, if that is known.
    pub fidelity: Option<Fidelity>,
}

#[derive(Clone, Copy, Debug)]
pub struct Imprint {
    pub bits: BString,
    pub fidelity: Option<Fidelity>,
}

impl Description {
    pub fn imprint(&self, encoder: &Encoder) -> Imprint {
        Imprint {
            bits: encoder.encode(&self.features),
            fidelity: self.fidelity,
        }
    }

    /// The features at the length that [`Fidelity::from_lengths`] reads.
    pub fn values_with_fidelity(&self) -> Vec<f32> {
        let length = self.fidelity.map_or(1.0, Fidelity::share) as f32;
        self.features.values().map(|value| value * length).collect()
    }
}
