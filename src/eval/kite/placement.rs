//! The appendix's search for badly placed graphs: those that are both among the photos with the
//! most weak correlates and among those with the fewest strong ones.

use std::cmp::Reverse;

use ndarray::{Array2, Axis};
use serde_json::{Map, Value};

use super::distances::cosine;
use super::study::Study;
use crate::eval::report::Section;
use crate::eval::table::Table;

/// Kite's bounds: a correlation under the first is weak, and one of at least the second is strong.
const WEAK_CORRELATION: f32 = 0.3;
const STRONG_CORRELATION: f32 = 0.7;
/// Kite took the worst 150 of 3,280 photos by each count, and the same share is taken here.
const KITES_WORST: usize = 150;
const KITES_PHOTOS: usize = 3280;

pub fn report(study: &Study, json: &mut Map<String, Value>) -> Section {
    let correlations = pearson_correlations(&study.amplitudes);
    let weak = count_correlates(&correlations, |r| r < WEAK_CORRELATION);
    let strong = count_correlates(&correlations, |r| r >= STRONG_CORRELATION);
    let most_weak = worst_photos(weak.len(), |photo| Reverse(weak[photo]));
    let fewest_strong = worst_photos(strong.len(), |photo| strong[photo]);

    let mut names = Vec::new();
    let mut rows = Vec::new();
    for photo in most_weak {
        if weak[photo] > 0 && fewest_strong.contains(&photo) {
            let name = study.photos[photo].name.as_str();
            names.push(name);
            rows.push(vec![
                name.to_owned(),
                weak[photo].to_string(),
                strong[photo].to_string(),
            ]);
        }
    }
    json.insert("badly_placed".into(), names.into());
    let title = format!(
        "Badly placed graphs, by the appendix's test: {}",
        rows.len()
    );
    let heading = ["Photo", "Correlates under 0.3", "Over 0.7"];
    Section::Table(Table::new(title, &heading, rows))
}

/// Between all rows: their cosine, once each has lost its own mean.
fn pearson_correlations(rows: &Array2<f32>) -> Array2<f32> {
    let means = rows.mean_axis(Axis(1)).expect("there are features");
    let centred = rows - &means.insert_axis(Axis(1));
    1.0 - cosine(&centred)
}

/// For each photo, how many of its correlations pass the test.
fn count_correlates(correlations: &Array2<f32>, test: impl Fn(f32) -> bool) -> Vec<usize> {
    correlations
        .outer_iter()
        .map(|row| row.iter().filter(|&&r| test(r)).count())
        .collect()
}

/// Kite's share of the photos, from the lowest quality up.
fn worst_photos<Q: Ord>(count: usize, quality: impl Fn(usize) -> Q) -> Vec<usize> {
    let mut photos: Vec<usize> = (0..count).collect();
    photos.sort_by_key(|&photo| quality(photo));
    photos.truncate((count * KITES_WORST).div_ceil(KITES_PHOTOS));
    photos
}
