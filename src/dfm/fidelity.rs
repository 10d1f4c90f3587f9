//! How much of a face its photo keeps. Poor photos of different people look alike.

use std::ops::RangeInclusive;

const HUNDREDTHS: RangeInclusive<f64> = 1.0..=99.0;
/// Losses up to this are what good photos have.
pub const HARMLESS_LOSS: f64 = 0.1;
/// Past the harmless, this much loss does most of the harm.
const TELLING_LOSS: f64 = 0.2;
/// Stands in for a loss that is not known.
pub const ASSUMED_LOSS: f64 = HARMLESS_LOSS + TELLING_LOSS;

/// The cosine that a photo's features are expected to have with those of a flawless one, in
/// hundredths. Users know it as `quality`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fidelity(u8);

impl Fidelity {
    /// Photos below it are not enrolled.
    pub const LEAST_TO_ENROLL: Self = Self(50);
    /// The same for what may be no human face. Animals that pass for one keep less than this.
    pub const LEAST_IF_IN_DOUBT: Self = Self(60);

    /// `None` unless it rounds to between 0.01 and 0.99.
    pub fn new(share: f64) -> Option<Self> {
        let hundredths = (share * 100.0).round();
        HUNDREDTHS
            .contains(&hundredths)
            .then_some(Self(hundredths as u8))
    }

    pub fn nearest(share: f64) -> Self {
        Self(
            (share * 100.0)
                .round()
                .clamp(*HUNDREDTHS.start(), *HUNDREDTHS.end()) as u8,
        )
    }

    pub fn hundredths(self) -> u8 {
        self.0
    }

    pub fn share(self) -> f64 {
        f64::from(self.0) / 100.0
    }

    pub fn loss(self) -> f64 {
        1.0 - self.share()
    }

    /// Features carry their photo's fidelity as the length of each group of values, which means
    /// nothing otherwise. `None` if their lengths say no such thing.
    pub fn from_lengths(values: &[f32], group: usize) -> Option<Self> {
        let length = |values: &[f32]| values.iter().map(|value| value * value).sum::<f32>().sqrt();
        let lengths = values
            .chunks(group)
            .map(length)
            .filter(|&length| length > 0.0);
        let mut carried = lengths.map(|length| Self::new(length.into()));
        let first = carried.next()?;
        carried.all(|other| other == first).then_some(first)?
    }
}

/// What two photos may have lost in common: the geometric mean of their losses, so that one
/// flawless photo is enough. A photo of unknown fidelity may be as poor as the other.
pub fn shared_loss(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    a.into_iter().chain(b).reduce(|a, b| (a * b).sqrt())
}

/// How much a shared loss helps strangers, in units that training measures. It grows with the loss,
/// then stays level, and grows again where little of the face is left.
pub fn harm(loss: f64) -> f64 {
    let harmful = loss - HARMLESS_LOSS;
    harmful.clamp(0.0, TELLING_LOSS).max(harmful / 2.0)
}

/// The loss that nine in ten of these photos stay within. `None` if more are unknown.
pub fn usual_loss(mut fidelities: Vec<Option<Fidelity>>) -> Option<f64> {
    fidelities.sort_unstable();
    let poorer = fidelities.len() / 10;
    fidelities.get(poorer)?.map(Fidelity::loss)
}
