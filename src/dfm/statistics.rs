//! Running statistics: exact sums, so that a deletion undoes an enrollment to the last bit.

use serde::{Deserialize, Serialize};

use super::features::{Features, ONE};

/// Only a subject's oldest faces count, so that no one with many photos becomes the average face.
pub const COUNTED_FACES: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    pub count: i64,
    /// For each feature, the sum of its values and of their squares. Empty while `count` is 0.
    sums: Vec<[i64; 2]>,
}

impl Statistics {
    pub fn of<'a>(faces: impl IntoIterator<Item = &'a Features>) -> Self {
        let mut statistics = Self::default();
        faces.into_iter().for_each(|face| statistics.add(face));
        statistics
    }

    pub fn add(&mut self, face: &Features) {
        self.update(face, 1);
    }

    pub fn remove(&mut self, face: &Features) {
        self.update(face, -1);
    }

    fn update(&mut self, face: &Features, sign: i64) {
        self.count += sign;
        self.sums
            .resize(if self.count == 0 { 0 } else { face.0.len() }, [0; 2]);
        for ([sum, squares], &value) in self.sums.iter_mut().zip(&face.0) {
            *sum += sign * i64::from(value);
            *squares += sign * i64::from(value).pow(2);
        }
    }

    /// Each feature's mean and variance.
    pub fn moments(&self) -> impl ExactSizeIterator<Item = (f32, f32)> {
        let (count, one) = (self.count as f64, f64::from(ONE));
        self.sums.iter().map(move |&[sum, squares]| {
            let mean = sum as f64 / count / one;
            (
                mean as f32,
                (squares as f64 / count / one.powi(2) - mean.powi(2)).max(0.0) as f32,
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn removing_undoes_adding(faces in prop::collection::vec((any::<[i16; 5]>(), any::<bool>()), 0..40)) {
            let faces: Vec<_> = faces.into_iter().map(|(values, stays)| (Features(values.into()), stays)).collect();
            let mut running = Statistics::of(faces.iter().map(|(face, _)| face));
            faces.iter().filter(|(_, stays)| !stays).for_each(|(face, _)| running.remove(face));
            prop_assert_eq!(running, Statistics::of(faces.iter().filter(|(_, stays)| *stays).map(|(face, _)| face)));
        }
    }
}
