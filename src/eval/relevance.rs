//! Which features matter for recognition (Kite, section 2.3.2).

use ndarray::{Array1, Array2};

use super::information::binary_entropy;
use crate::algebra::centre;
use crate::dfm::bstring::{BITS, BString};
use crate::dfm::encoding::JET_LENGTH;

/// For each feature, one-way ANOVA's F: its variance between people over that within them. Each
/// person has a row per photo.
pub fn anova(people: &[Array2<f32>]) -> Vec<f64> {
    let features = people[0].ncols();
    let mut sums = Array1::<f64>::zeros(features);
    let mut weighted_squared_means = Array1::<f64>::zeros(features);
    let mut squares_within = Array1::<f64>::zeros(features);
    for mut rows in people.iter().cloned() {
        let own_photos = rows.nrows() as f64;
        let mean = centre(&mut rows).mapv(f64::from);
        sums.scaled_add(own_photos, &mean);
        weighted_squared_means.scaled_add(own_photos, &mean.pow2());
        for deviations in rows.rows() {
            squares_within += &deviations.mapv(f64::from).pow2();
        }
    }
    let photos = people.iter().map(Array2::nrows).sum::<usize>() as f64;
    let squares_between = weighted_squared_means - sums.pow2() / photos;
    let variance_between = squares_between / (people.len() - 1) as f64;
    let variance_within = squares_within / (photos - people.len() as f64);
    (variance_between / variance_within).to_vec()
}

/// For each bit, 1 - H(p), where p is how often it flips between two photos of one person.
pub fn channel_capacity(people: &[Vec<BString>]) -> Vec<f64> {
    flip_rates(people)
        .into_iter()
        .map(|rate| 1.0 - binary_entropy(rate))
        .collect()
}

/// For each bit, the share of genuine pairs that differ in it. Identical b-strings make no pair.
fn flip_rates(people: &[Vec<BString>]) -> Vec<f64> {
    let mut flips = vec![0.0; BITS];
    let mut pairs = 0.0f64;
    for strings in people {
        for (place, a) in strings.iter().enumerate() {
            for b in strings[..place].iter().filter(|&b| b != a) {
                pairs += 1.0;
                for (bit, count) in flips.iter_mut().enumerate() {
                    *count += f64::from(a.bit(bit) != b.bit(bit));
                }
            }
        }
    }
    flips.iter().map(|count| count / pairs.max(1.0)).collect()
}

/// The features' relevance, summed at each landmark.
pub fn by_landmark(relevance: &[f64]) -> Vec<f64> {
    relevance
        .chunks(JET_LENGTH)
        .map(|jet| jet.iter().sum())
        .collect()
}

/// The more relevant half of the landmarks, in order.
pub fn best_landmarks(totals: &[f64]) -> Vec<usize> {
    let mut landmarks: Vec<usize> = (0..totals.len()).collect();
    landmarks.sort_by(|&a, &b| totals[b].total_cmp(&totals[a]));
    landmarks.truncate(totals.len() / 2);
    landmarks.sort_unstable();
    landmarks
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn anova_of_a_worked_example() {
        // Between: 2 (2 - 4)² + 2 (6 - 4)² over 1. Within: 4 over 2.
        assert_eq!(anova(&[array![[1.0], [3.0]], array![[5.0], [7.0]]]), [8.0]);
    }

    #[test]
    fn a_bit_that_flips_half_the_time_carries_nothing() {
        let person =
            |a: [bool; 3], b: [bool; 3]| vec![BString::from_bits(&a), BString::from_bits(&b)];
        let people = [
            person([true, true, true], [true, false, false]),
            person([false, true, true], [false, true, false]),
        ];
        assert_eq!(channel_capacity(&people)[..3], [1.0, 0.0, 1.0]);
    }
}
