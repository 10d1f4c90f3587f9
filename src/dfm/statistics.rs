//! Running statistics: exact sums, so that a deletion undoes an enrollment to the last bit.

use serde::{Deserialize, Serialize};

use super::features::{FULL_SCALE, Features};

/// Only a subject's newest faces count. No one with many photos becomes the average face, and the
/// norm follows a change of camera.
pub const COUNTED_FACES: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    count: i64,
    /// For each feature. Empty while `count` is 0.
    sums: Vec<FeatureSums>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct FeatureSums {
    values: i64,
    squares: i64,
}

/// Of one feature.
#[derive(Clone, Copy)]
pub struct Moments {
    pub mean: f32,
    pub variance: f32,
}

impl Statistics {
    pub fn of<'a>(faces: impl IntoIterator<Item = &'a Features>) -> Self {
        let mut statistics = Self::default();
        for face in faces {
            statistics.add(face);
        }
        statistics
    }

    pub fn faces(&self) -> usize {
        self.count as usize
    }

    pub fn add(&mut self, face: &Features) {
        self.update(face, 1);
    }

    pub fn remove(&mut self, face: &Features) {
        self.update(face, -1);
    }

    fn update(&mut self, face: &Features, sign: i64) {
        self.count += sign;
        let dimensions = if self.count == 0 {
            0
        } else {
            face.dimensions()
        };
        self.sums.resize(dimensions, FeatureSums::default());
        for (sums, &value) in self.sums.iter_mut().zip(&face.0) {
            sums.values += sign * i64::from(value);
            sums.squares += sign * i64::from(value).pow(2);
        }
    }

    pub fn moments(&self) -> impl ExactSizeIterator<Item = Moments> {
        let count = self.count as f64;
        let scale = f64::from(FULL_SCALE);
        self.sums.iter().map(move |sums| {
            let mean = sums.values as f64 / count / scale;
            let mean_square = sums.squares as f64 / count / scale.powi(2);
            let variance = (mean_square - mean.powi(2)).max(0.0);
            Moments {
                mean: mean as f32,
                variance: variance as f32,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn faces() -> impl Strategy<Value = Vec<Features>> {
        let face = any::<[i16; 5]>().prop_map(|values| Features(values.into()));
        prop::collection::vec(face, 0..20)
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn removing_undoes_adding(leaving in faces(), staying in faces()) {
            let mut running = Statistics::of(leaving.iter().chain(&staying));
            for face in &leaving {
                running.remove(face);
            }
            prop_assert_eq!(running, Statistics::of(&staying));
        }
    }
}
