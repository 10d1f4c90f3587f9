//! Pair matching as LFW defines it.

use anyhow::{Context, Result, bail, ensure};

use super::metrics::Tally;

/// Two photos, each as its subject and its file's name without the extension.
pub struct Pair {
    pub photos: [(String, String); 2],
    pub fold: usize,
}

impl Pair {
    fn is_same(&self) -> bool {
        self.photos[0].0 == self.photos[1].0
    }
}

/// An optional line with the number of folds and their size, then `name 1 2` or `name 1 other 2`.
pub fn parse(text: &str) -> Result<Vec<Pair>> {
    let (mut folds, mut pairs) = (1, Vec::new());
    for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        let photo = |name: &str, index: &str| {
            anyhow::Ok((
                name.to_owned(),
                format!("{name}_{:04}", index.parse::<u32>()?),
            ))
        };
        let photos = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => continue,
            [count, ref size @ ..]
                if size.len() <= 1 && pairs.is_empty() && count.parse::<usize>().is_ok() =>
            {
                folds = if size.is_empty() { 1 } else { count.parse()? };
                continue;
            }
            [name, a, b] => [photo(name, a), photo(name, b)],
            [name, a, other, b] => [photo(name, a), photo(other, b)],
            _ => bail!("line {number} is neither `name 1 2` nor `name 1 other 2`"),
        };
        let [a, b] = photos.map(|photo| {
            photo.with_context(|| format!("line {number} has no photo number where one belongs"))
        });
        pairs.push(Pair {
            photos: [a?, b?],
            fold: 0,
        });
    }
    let count = pairs.len();
    ensure!(count >= 2, "there are fewer than two pairs");
    for (place, pair) in pairs.iter_mut().enumerate() {
        pair.fold = if folds > 1 {
            place * folds.min(count) / count
        } else {
            place % 2
        };
    }
    Ok(pairs)
}

/// Each fold is judged with the threshold that is best on the others. A pair with a face missing, whose
/// distance is `None`, counts as wrong.
pub fn accuracy(pairs: &[Pair], distances: &[Option<f32>]) -> f64 {
    let mut known: Vec<(&Pair, f32)> = pairs
        .iter()
        .zip(distances)
        .filter_map(|(pair, &distance)| Some((pair, distance?)))
        .collect();
    known.sort_by(|a, b| a.1.total_cmp(&b.1));
    let threshold = |fold: usize| {
        let (mut gain, mut best) = (0, (0, f32::NEG_INFINITY));
        for ties in known.chunk_by(|a, b| a.1 == b.1) {
            gain += ties
                .iter()
                .filter(|(pair, _)| pair.fold != fold)
                .map(|(pair, _)| if pair.is_same() { 1 } else { -1 })
                .sum::<i32>();
            best = if gain > best.0 {
                (gain, ties[0].1)
            } else {
                best
            };
        }
        best.1
    };
    let thresholds: Vec<f32> = (0..=pairs.iter().map(|pair| pair.fold).max().unwrap_or(0))
        .map(threshold)
        .collect();
    let is_right = |(pair, distance): (&Pair, &Option<f32>)| {
        distance.is_some_and(|d| (d <= thresholds[pair.fold]) == pair.is_same())
    };
    Tally::from_iter(pairs.iter().zip(distances).map(is_right)).rate()
}

#[cfg(test)]
mod tests {
    use super::*;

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
