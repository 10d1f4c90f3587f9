//! A region votes for a match if its distance is under its threshold.

use ndarray::ArrayView1;

/// Each region's vote on one pair of faces.
pub fn cast(distances: ArrayView1<f32>, thresholds: ArrayView1<f32>) -> Vec<bool> {
    distances
        .iter()
        .zip(thresholds)
        .map(|(distance, threshold)| distance < threshold)
        .collect()
}

/// How many votes are for a match.
pub fn count(votes: &[bool]) -> usize {
    votes.iter().filter(|&&vote| vote).count()
}

/// Ma's method 1: the distance that this share of the impostors' distances exceed.
pub fn threshold_at_specificity(mut impostors: Vec<f32>, specificity: f64) -> f32 {
    let rank = ((1.0 - specificity) * impostors.len() as f64) as usize;
    let (_, threshold, _) = impostors.select_nth_unstable_by(rank, f32::total_cmp);
    *threshold
}
