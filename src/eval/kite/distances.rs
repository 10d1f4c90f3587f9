//! The dissertation's similarity measures, each as distances between all photos.

use multiversion::multiversion;
use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

use super::representations::unit_rows;
use crate::dfm::bstring::{BITS, BString};
use crate::eval::information::mutual_information;

/// Photo by photo; smaller is more alike.
pub type Distances = Array2<f32>;

/// The levels that a value is rounded to for mutual information. With more, 1,920 values fill the
/// table too thinly.
const LEVELS: usize = 8;

pub fn cosine(values: &Array2<f32>) -> Distances {
    let unit = unit_rows(values);
    1.0 - unit.dot(&unit.t())
}

pub fn squared_euclidean(points: &Array2<f32>) -> Distances {
    let products = points.dot(&points.t());
    Array2::from_shape_fn(products.dim(), |(a, b)| {
        products[(a, a)] + products[(b, b)] - 2.0 * products[(a, b)]
    })
}

#[multiversion(targets("x86_64+avx2+popcnt"))]
pub fn hamming(strings: &[BString]) -> Distances {
    let mut distances = Vec::with_capacity(strings.len().pow(2));
    for a in strings {
        for b in strings {
            distances.push(a.differing(b) as f32 / BITS as f32);
        }
    }
    Array2::from_shape_vec((strings.len(), strings.len()), distances).expect("square")
}

/// The mutual information, negated, of b-strings of which `length` bits are in use.
pub fn information_of_bits(strings: &[BString], length: usize) -> Distances {
    let active: Vec<u32> = strings.iter().map(BString::active).collect();
    Array2::from_shape_fn((strings.len(), strings.len()), |(a, b)| {
        let both = (active[a] + active[b] - strings[a].differing(&strings[b])) / 2;
        let only_a = active[a] - both;
        let only_b = active[b] - both;
        let neither = length as u32 - both - only_a - only_b;
        -mutual_information([[neither, only_b], [only_a, both]])
    })
}

/// The mutual information, negated, of values that are rounded to equally common levels.
pub fn information_of_floats(values: &Array2<f32>) -> Distances {
    let levels = equally_common_levels(values);
    let photos = levels.len();
    let distance = |a: usize, b: usize| -mutual_information(joint_counts(&levels[a], &levels[b]));
    let lower_triangle: Vec<Vec<f32>> = (0..photos)
        .into_par_iter()
        .map(|a| (0..=a).map(|b| distance(a, b)).collect())
        .collect();
    Array2::from_shape_fn((photos, photos), |(a, b)| {
        lower_triangle[a.max(b)][a.min(b)]
    })
}

/// For each row, the level of each value among the values of all rows.
fn equally_common_levels(values: &Array2<f32>) -> Array1<Vec<u8>> {
    let mut sorted: Vec<f32> = values.iter().copied().collect();
    sorted.sort_unstable_by(f32::total_cmp);
    let edges: Vec<f32> = (1..LEVELS)
        .map(|level| sorted[level * sorted.len() / LEVELS])
        .collect();
    let level = |&value: &f32| edges.partition_point(|&edge| edge <= value) as u8;
    values.map_axis(Axis(1), |row| row.iter().map(level).collect())
}

/// How often each level of `a` meets each level of `b`.
fn joint_counts(a: &[u8], b: &[u8]) -> [[u32; LEVELS]; LEVELS] {
    let mut counts = [[0; LEVELS]; LEVELS];
    for (&a, &b) in a.iter().zip(b) {
        // The remainders change no level, and spare the bounds checks.
        counts[usize::from(a) % LEVELS][usize::from(b) % LEVELS] += 1;
    }
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_shares_one_bit_with_itself_and_none_with_an_independent_one() {
        let strings = [2, 4].map(|period| {
            let bits: Vec<bool> = (0..BITS).map(|bit| bit % period < period / 2).collect();
            BString::from_bits(&bits)
        });
        assert_eq!(
            information_of_bits(&strings, BITS),
            ndarray::array![[-1.0, 0.0], [0.0, -1.0]]
        );
        assert_eq!(hamming(&strings)[(0, 1)], 0.5);
    }
}
