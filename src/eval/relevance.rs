//! Which features matter for recognition (Kite, section 2.3.2).

use crate::dfm::bstring::{BITS, BString};
use crate::dfm::encoding::JET;

/// The entropy, in bits, of something that happens with this probability.
pub fn binary_entropy(p: f64) -> f64 {
    [p, 1.0 - p].iter().filter(|&&p| p > 0.0).map(|p| -p * p.log2()).sum()
}

/// For each bit, 1 - H(p), where p is how often it flips between two photos of one person.
pub fn channel_capacity(people: &[Vec<BString>]) -> Vec<f64> {
    let (mut flips, mut pairs) = (vec![0.0; BITS], 0.0f64);
    for photos in people {
        for (a, b) in
            photos.iter().enumerate().flat_map(|(i, a)| photos[..i].iter().map(move |b| (a, b))).filter(|(a, b)| a != b)
        {
            pairs += 1.0;
            flips.iter_mut().enumerate().for_each(|(bit, flips)| *flips += f64::from(a.bit(bit) != b.bit(bit)));
        }
    }
    flips.iter().map(|flips| 1.0 - binary_entropy(flips / pairs.max(1.0))).collect()
}

/// The features' relevance, summed at each landmark.
pub fn by_landmark(relevance: &[f64]) -> Vec<f64> {
    relevance.chunks(JET).map(|jet| jet.iter().sum()).collect()
}

/// The more relevant half of the landmarks, in order.
pub fn best_landmarks(relevance: &[f64]) -> Vec<usize> {
    let totals = by_landmark(relevance);
    let mut landmarks: Vec<usize> = (0..totals.len()).collect();
    landmarks.sort_by(|&a, &b| totals[b].total_cmp(&totals[a]));
    landmarks.truncate(totals.len() / 2);
    landmarks.sort_unstable();
    landmarks
}
