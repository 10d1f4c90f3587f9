//! Pair matching as LFW defines it.

use anyhow::{Context, Result, bail, ensure};

use super::metrics::Tally;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Two photos, each as its subject and its file's name without the extension.
pub struct Pair {
    pub photos: [(String, String); 2],
    pub fold: usize,
}

impl Pair {
    fn is_genuine(&self) -> bool {
        let [(first_subject, _), (second_subject, _)] = &self.photos;
        first_subject == second_subject
    }
}

/// An optional line with the number of folds and their size, then `name 1 2` or `name 1 other 2`.
pub fn parse(text: &str) -> Result<Vec<Pair>> {
    let mut folds = 1;
    let mut pairs = Vec::new();
    for (line, line_number) in text.trim_start_matches(BYTE_ORDER_MARK).lines().zip(1..) {
        let words: Vec<&str> = line.split_whitespace().collect();
        if words.is_empty() {
            continue;
        }
        if pairs.is_empty()
            && let Some(declared) = folds_in_header(&words)
        {
            folds = declared;
            continue;
        }
        let photos = parse_photos(&words, line_number)?;
        pairs.push(Pair { photos, fold: 0 });
    }
    ensure!(pairs.len() >= 2, "there are fewer than two pairs");
    assign_folds(&mut pairs, folds);
    Ok(pairs)
}

/// `None` if the line is no header. A lone number is the size of the only fold.
fn folds_in_header(words: &[&str]) -> Option<usize> {
    match words {
        [size] if size.parse::<usize>().is_ok() => Some(1),
        [folds, _size] => folds.parse().ok(),
        _ => None,
    }
}

fn parse_photos(words: &[&str], line_number: usize) -> Result<[(String, String); 2]> {
    let photo = |name: &str, number: &str| -> Result<(String, String)> {
        let number: u32 = number
            .parse()
            .with_context(|| format!("line {line_number} has no photo number where one belongs"))?;
        Ok((name.to_owned(), format!("{name}_{number:04}")))
    };
    match *words {
        [name, first, second] => Ok([photo(name, first)?, photo(name, second)?]),
        [name, first, other, second] => Ok([photo(name, first)?, photo(other, second)?]),
        _ => bail!("line {line_number} is neither `name 1 2` nor `name 1 other 2`"),
    }
}

/// Folds are runs of adjacent pairs. A single fold would have no other to take its threshold from,
/// so its pairs are dealt into two in turn.
fn assign_folds(pairs: &mut [Pair], folds: usize) {
    let count = pairs.len();
    for (place, pair) in pairs.iter_mut().enumerate() {
        pair.fold = if folds > 1 {
            place * folds.min(count) / count
        } else {
            place % 2
        };
    }
}

/// Each fold is judged with the threshold that is best on the others. A pair with a face missing,
/// whose distance is `None`, counts as wrong.
pub fn accuracy(pairs: &[Pair], distances: &[Option<f32>]) -> f64 {
    let mut nearest_first: Vec<(&Pair, f32)> = pairs
        .iter()
        .zip(distances)
        .filter_map(|(pair, &distance)| Some((pair, distance?)))
        .collect();
    nearest_first.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    let last_fold = pairs.iter().map(|pair| pair.fold).max().unwrap_or(0);
    let thresholds: Vec<f32> = (0..=last_fold)
        .map(|fold| best_threshold_without(fold, &nearest_first))
        .collect();

    let mut correct = Tally::default();
    for (pair, distance) in pairs.iter().zip(distances) {
        let is_accepted = distance.map(|distance| distance <= thresholds[pair.fold]);
        correct.add(is_accepted == Some(pair.is_genuine()));
    }
    correct.rate()
}

/// The least threshold that gets the most pairs right outside this fold.
fn best_threshold_without(fold: usize, nearest_first: &[(&Pair, f32)]) -> f32 {
    // How many more pairs are right than if all were rejected.
    let mut gain = 0;
    let mut best_gain = 0;
    let mut best_threshold = f32::NEG_INFINITY;
    for ties in nearest_first.chunk_by(|(_, a), (_, b)| a == b) {
        for (pair, _) in ties.iter().filter(|(pair, _)| pair.fold != fold) {
            gain += if pair.is_genuine() { 1 } else { -1 };
        }
        if gain > best_gain {
            let (_, distance) = ties[0];
            best_gain = gain;
            best_threshold = distance;
        }
    }
    best_threshold
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn any_list_that_is_taken_has_folds_to_judge_each_other(
            text in "([0-9]{1,21}( [0-9])?\n)?(A [0-9]( B)? [0-9x]\r?\n){0,9}",
        ) {
            if let Ok(pairs) = parse(&text) {
                prop_assert!(pairs.iter().any(|pair| pair.fold != pairs[0].fold));
                prop_assert!(pairs.iter().all(|pair| pair.fold < pairs.len()));
            }
        }
    }

    #[test]
    fn a_fold_is_judged_by_the_other_folds_threshold() {
        let pairs =
            parse("\u{feff}2\t1\r\nAnn 1 2\r\nAnn 1 Bo 12\r\n\r\nBo 1 2\r\nBo 1 Cy 1\r\n").unwrap();
        assert_eq!(pairs[1].photos[1], ("Bo".into(), "Bo_0012".into()));
        assert_eq!(accuracy(&pairs, &[0.1, 0.25, 0.3, 0.4].map(Some)), 0.5);
        assert_eq!(
            accuracy(&pairs, &[Some(0.1), None, Some(0.1), Some(0.4)]),
            0.75
        );
    }
}
