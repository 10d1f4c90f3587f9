//! Entropy and mutual information, in bits.

use std::array::from_fn;

/// H = -Σ p log₂ p.
pub fn entropy(probabilities: impl IntoIterator<Item = f64>) -> f64 {
    probabilities
        .into_iter()
        .filter(|&p| p > 0.0)
        .map(|p| -p * p.log2())
        .sum()
}

/// The entropy of something that happens with this probability.
pub fn binary_entropy(p: f64) -> f64 {
    entropy([p, 1.0 - p])
}

/// I(A; B) = H(A) + H(B) - H(A, B), from how often each level of A meets each level of B.
pub fn mutual_information<const N: usize>(counts: [[u32; N]; N]) -> f32 {
    let joint = counts.as_flattened();
    let total = joint.iter().sum::<u32>() as f32;
    let rows: [u32; N] = counts.map(|row| row.iter().sum());
    let columns: [u32; N] = from_fn(|column| counts.iter().map(|row| row[column]).sum());
    entropy_of_counts(&rows, total) + entropy_of_counts(&columns, total)
        - entropy_of_counts(joint, total)
}

/// In single precision, as distances are.
fn entropy_of_counts(counts: &[u32], total: f32) -> f32 {
    counts
        .iter()
        .filter(|&&count| count > 0)
        .map(|&count| count as f32 / total)
        .map(|p| -p * p.log2())
        .sum()
}
