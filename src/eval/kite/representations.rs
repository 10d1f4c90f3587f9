//! The dissertation's representations, each made from a row of values for every photo.

use std::array::from_fn;
use std::f32::consts::FRAC_PI_2;

use ndarray::Array2;

use crate::dfm::bstring::{BITS, BString};
use crate::dfm::competition::compete;
use crate::dfm::encoding::JET_LENGTH;
use crate::linear::scale_to_unit;

/// With each row scaled to unit length.
pub fn unit_rows(values: &Array2<f32>) -> Array2<f32> {
    unit_groups(values, values.ncols())
}

/// With each jet scaled to unit length.
pub fn unit_jets(values: &Array2<f32>) -> Array2<f32> {
    unit_groups(values, JET_LENGTH)
}

fn unit_groups(values: &Array2<f32>, group_size: usize) -> Array2<f32> {
    let mut scaled = values.as_standard_layout().into_owned();
    let flat = scaled.as_slice_mut().expect("standard layout");
    for group in flat.chunks_mut(group_size) {
        scale_to_unit(group);
    }
    scaled
}

/// In every group of `group_size` values, the `active` largest get a bit.
pub fn top_bits(values: &Array2<f32>, group_size: usize, active: usize) -> Vec<BString> {
    values
        .outer_iter()
        .map(|row| compete(&row.to_vec(), group_size, active))
        .collect()
}

/// Kite's competition by model graph, with m = 960.
pub fn bits_by_graph(values: &Array2<f32>) -> Vec<BString> {
    top_bits(values, BITS, BITS / 2)
}

/// Kite's competition by landmark, with k = 20.
pub fn bits_by_landmark(values: &Array2<f32>) -> Vec<BString> {
    top_bits(values, JET_LENGTH, JET_LENGTH / 2)
}

/// A bit for each value that passes the test.
pub fn bits_where(values: &Array2<f32>, test: impl Fn(f32) -> bool) -> Vec<BString> {
    values
        .outer_iter()
        .map(|row| BString::from_bits(&row.mapv(&test).to_vec()))
        .collect()
}

/// With the bits of the features that are not kept cleared.
pub fn masked(strings: &[BString], is_kept: impl Fn(usize) -> bool) -> Vec<BString> {
    let kept: Vec<bool> = (0..BITS).map(is_kept).collect();
    let mask = BString::from_bits(&kept);
    strings
        .iter()
        .map(|string| BString(from_fn(|word| string.0[word] & mask.0[word])))
        .collect()
}

/// 0 to 3, counter-clockwise from a phase of 0.
pub fn quadrant(phase: f32) -> i32 {
    ((phase / FRAC_PI_2).floor() as i32).rem_euclid(4)
}

/// The phase in the middle of this one's quadrant.
pub fn generic_phase(phase: f32) -> f32 {
    (quadrant(phase) as f32 + 0.5) * FRAC_PI_2
}
