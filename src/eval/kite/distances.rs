//! The dissertation's representations and similarity measures, each as distances between all photos.

use multiversion::multiversion;
use ndarray::{Array2, Axis};
use rayon::prelude::*;

use crate::dfm::bstring::{BITS, BString};
use crate::dfm::competition::compete;
use crate::linear::scale_to_unit;

/// Photo by photo; smaller is more alike.
pub type Distances = Array2<f32>;

/// The levels that a value is rounded to for mutual information. With more, 1,920 values fill the table too thinly.
const LEVELS: usize = 8;

/// Scales each group of values in each row to unit length.
pub fn unit(values: &Array2<f32>, group: usize) -> Array2<f32> {
    let mut scaled = values.as_standard_layout().into_owned();
    scaled
        .as_slice_mut()
        .expect("standard layout")
        .chunks_mut(group)
        .for_each(scale_to_unit);
    scaled
}

pub fn cosine(values: &Array2<f32>) -> Distances {
    let unit = unit(values, values.ncols());
    1.0 - unit.dot(&unit.t())
}

pub fn euclidean(points: &Array2<f32>) -> Distances {
    let products = points.dot(&points.t());
    Array2::from_shape_fn(products.dim(), |(a, b)| {
        products[(a, a)] + products[(b, b)] - 2.0 * products[(a, b)]
    })
}

pub fn winners(values: &Array2<f32>, group: usize, active: usize) -> Vec<BString> {
    values
        .rows()
        .into_iter()
        .map(|row| compete(&row.to_vec(), group, active))
        .collect()
}

/// A bit for each value that passes the test.
pub fn passing(values: &Array2<f32>, test: impl Fn(f32) -> bool) -> Vec<BString> {
    values
        .rows()
        .into_iter()
        .map(|row| BString::from_bits(&row.mapv(&test).to_vec()))
        .collect()
}

/// With the bits of the features that are not kept cleared.
pub fn masked(strings: &[BString], keep: impl Fn(usize) -> bool) -> Vec<BString> {
    let mask = BString::from_bits(&Vec::from_iter((0..BITS).map(keep)));
    strings
        .iter()
        .map(|string| BString(std::array::from_fn(|word| string.0[word] & mask.0[word])))
        .collect()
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

/// In bits, from the counts of each pair of levels.
fn mutual_information<const N: usize>(counts: [[u32; N]; N]) -> f32 {
    let total = counts.as_flattened().iter().sum::<u32>() as f32;
    let entropy = |counts: &[u32]| {
        counts
            .iter()
            .filter(|&&count| count > 0)
            .map(|&count| count as f32 / total)
            .map(|p| -p * p.log2())
            .sum::<f32>()
    };
    let columns: [u32; N] =
        std::array::from_fn(|column| counts.iter().map(|row| row[column]).sum());
    entropy(&counts.map(|row| row.iter().sum())) + entropy(&columns)
        - entropy(counts.as_flattened())
}

/// Of b-strings of which `length` bits are in use.
pub fn information_of_bits(strings: &[BString], length: usize) -> Distances {
    let active: Vec<u32> = strings.iter().map(BString::active).collect();
    Array2::from_shape_fn((strings.len(), strings.len()), |(a, b)| {
        let both = (active[a] + active[b] - strings[a].differing(&strings[b])) / 2;
        -mutual_information([
            [
                length as u32 + both - active[a] - active[b],
                active[b] - both,
            ],
            [active[a] - both, both],
        ])
    })
}

/// Of values that are rounded to equally common levels.
pub fn information_of_floats(values: &Array2<f32>) -> Distances {
    let mut sorted = Vec::from_iter(values.iter().copied());
    sorted.sort_unstable_by(f32::total_cmp);
    let edges: Vec<f32> = (1..LEVELS)
        .map(|level| sorted[level * sorted.len() / LEVELS])
        .collect();
    let levels = values.map_axis(Axis(1), |row| {
        Vec::from_iter(
            row.iter()
                .map(|&value| edges.partition_point(|&edge| edge <= value) as u8),
        )
    });
    let information = |a: usize, b: usize| {
        let mut counts = [[0; LEVELS]; LEVELS];
        levels[a]
            .iter()
            .zip(&levels[b])
            .for_each(|(&a, &b)| counts[usize::from(a) % LEVELS][usize::from(b) % LEVELS] += 1);
        -mutual_information(counts)
    };
    let lower: Vec<Vec<f32>> = (0..levels.len())
        .into_par_iter()
        .map(|a| (0..=a).map(|b| information(a, b)).collect())
        .collect();
    Array2::from_shape_fn((levels.len(), levels.len()), |(a, b)| {
        lower[a.max(b)][a.min(b)]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_shares_one_bit_with_itself_and_none_with_an_independent_one() {
        let strings = [2, 4].map(|period| {
            BString::from_bits(&Vec::from_iter(
                (0..BITS).map(|bit| bit % period < period / 2),
            ))
        });
        assert_eq!(
            information_of_bits(&strings, BITS),
            ndarray::array![[-1.0, 0.0], [0.0, -1.0]]
        );
        assert_eq!(hamming(&strings)[(0, 1)], 0.5);
    }
}
