//! Which features matter for recognition (Kite, section 2.3.2).

use ndarray::{Array1, Array2};

use crate::algebra::centre;
use crate::dfm::bstring::{BITS, BString};
use crate::dfm::encoding::JET_LENGTH;

/// The entropy, in bits, of something that happens with this probability.
pub fn binary_entropy(p: f64) -> f64 {
    [p, 1.0 - p]
        .iter()
        .filter(|&&p| p > 0.0)
        .map(|p| -p * p.log2())
        .sum()
}

/// For each feature, one-way ANOVA's F: its variance between people over that within them. Each person has a row per photo.
pub fn anova(people: &[Array2<f32>]) -> Vec<f64> {
    let photos = people.iter().map(Array2::nrows).sum::<usize>() as f64;
    let [mut sums, mut weighted_squares, mut within] =
        [(); 3].map(|()| Array1::<f64>::zeros(people[0].ncols()));
    for mut rows in people.iter().cloned() {
        let mean = centre(&mut rows).mapv(f64::from);
        sums.scaled_add(rows.nrows() as f64, &mean);
        weighted_squares.scaled_add(rows.nrows() as f64, &mean.pow2());
        rows.rows()
            .into_iter()
            .for_each(|row| within += &row.mapv(f64::from).pow2());
    }
    let between = (weighted_squares - sums.pow2() / photos) / (people.len() - 1) as f64;
    (between / (within / (photos - people.len() as f64))).to_vec()
}

/// For each bit, 1 - H(p), where p is how often it flips between two photos of one person.
pub fn channel_capacity(people: &[Vec<BString>]) -> Vec<f64> {
    let (mut flips, mut pairs) = (vec![0.0; BITS], 0.0f64);
    for photos in people {
        for (a, b) in photos
            .iter()
            .enumerate()
            .flat_map(|(i, a)| photos[..i].iter().map(move |b| (a, b)))
            .filter(|(a, b)| a != b)
        {
            pairs += 1.0;
            flips
                .iter_mut()
                .enumerate()
                .for_each(|(bit, flips)| *flips += f64::from(a.bit(bit) != b.bit(bit)));
        }
    }
    flips
        .iter()
        .map(|flips| 1.0 - binary_entropy(flips / pairs.max(1.0)))
        .collect()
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
