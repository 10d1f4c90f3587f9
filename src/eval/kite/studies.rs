//! The sweeps of m, k and z, the entropies, and the appendix's search for badly placed graphs.

use ndarray::{Array2, ArrayView1, Axis};
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::Study;
use super::distances::{cosine, hamming, passing, unit, winners};
use crate::dfm::bstring::{BITS, BString};
use crate::dfm::encoding::JET_LENGTH;
use crate::eval::relevance::binary_entropy;
use crate::eval::report::{Plot, Section, Series};
use crate::eval::table::{Table, decimal, percent};

pub fn sweeps(study: &Study, json: &mut Map<String, Value>) -> Vec<Section> {
    let forms = [
        ("z-scores", study.z_scores.clone()),
        ("deviations", study.deviations.clone()),
        ("negative z-scores", -&study.z_scores),
        ("absolute z-scores", study.z_scores.abs()),
        ("absolute deviations", study.deviations.abs()),
        ("amplitudes", study.amplitudes.clone()),
    ];
    let rank1 = |strings: Vec<BString>| study.protocol.rank1(&hamming(&strings)).rate();
    let sweep = |group: usize, counts: &[usize]| -> Vec<Series> {
        let points = |values| {
            counts
                .par_iter()
                .map(|&count| (count as f64, rank1(winners(values, group, count))))
                .collect()
        };
        forms
            .iter()
            .map(|(name, values)| (name.to_string(), points(values)))
            .collect()
    };
    let by_graph = sweep(BITS, &[24, 152, 240, 480, 720, 960, 1200, 1440, 1680, 1896]);
    let by_landmark = sweep(JET_LENGTH, &[1, 3, 6, 10, 15, 20, 25, 30, 35, 39]);
    let cuts = [-1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0]
        .map(|cut: f32| (f64::from(cut), rank1(passing(&study.z_scores, |z| z > cut))));
    let named = |series: &[Series]| {
        Map::from_iter(
            series
                .iter()
                .map(|(name, points)| (name.clone(), json!(points))),
        )
    };
    json.insert(
        "sweeps".into(),
        json!({"m": named(&by_graph), "k": named(&by_landmark), "z": cuts}),
    );

    let at = |(_, points): &Series, count: f64| {
        percent(
            points
                .iter()
                .find(|point| point.0 == count)
                .map_or(f64::NAN, |point| point.1),
        )
    };
    let rows = by_graph.iter().zip(&by_landmark).map(|(m, k)| {
        vec![
            m.0.clone(),
            at(m, 152.0),
            at(m, 480.0),
            at(m, 960.0),
            at(k, 10.0),
            at(k, 20.0),
        ]
    });
    let table = Table::new(
        "Rank-1 by what competes",
        &[
            "Largest", "m = 152", "m = 480", "m = 960", "k = 10", "k = 20",
        ],
        rows,
    );
    let plot = |title: &str, x, series| {
        Section::Plot(Plot {
            title: title.into(),
            axes: [x, "rank-1"],
            series,
        })
    };
    vec![
        Section::Table(table),
        plot("By model graph", "m, active bits of 1,920", by_graph),
        plot("By landmark", "k, active bits of 40", by_landmark),
        plot(
            "By a threshold on z",
            "z",
            vec![("z-scores".into(), cuts.into())],
        ),
    ]
}

/// Of a feature that is rounded to 256 levels between its extremes.
fn float_entropy(feature: ArrayView1<f32>) -> f64 {
    let (least, most) = feature.fold((f32::MAX, f32::MIN), |(least, most), &value| {
        (least.min(value), most.max(value))
    });
    let mut counts = [0u32; 256];
    feature
        .for_each(|value| counts[((value - least) / (most - least) * 255.0).round() as usize] += 1);
    counts
        .iter()
        .filter(|&&count| count > 0)
        .map(|&count| f64::from(count) / feature.len() as f64)
        .map(|p| -p * p.log2())
        .sum()
}

pub fn entropy(study: &Study, json: &mut Map<String, Value>) -> Vec<Section> {
    let mut entropies = Vec::new();
    for (name, values) in [
        ("amplitudes", &study.amplitudes),
        ("deviations", &study.deviations),
        ("z-scores", &study.z_scores),
    ] {
        for (how, group) in [("k = 20", JET_LENGTH), ("m = 960", BITS)] {
            let strings = winners(values, group, group / 2);
            let bits = Array2::from_shape_fn((strings.len(), BITS), |(photo, bit)| {
                f64::from(strings[photo].bit(bit))
            });
            let along = |axis| {
                bits.mean_axis(Axis(axis))
                    .expect("there are photos")
                    .mapv(binary_entropy)
            };
            entropies.push((format!("bits of {name}, {how}"), along(1).mean(), along(0)));
        }
    }
    for (name, values) in [
        ("amplitudes", &study.amplitudes),
        ("z-scores", &study.z_scores),
        ("z-scores, unit jets", &unit(&study.z_scores, JET_LENGTH)),
    ] {
        entropies.push((
            format!("{name}, in 8 bits"),
            None,
            values.map_axis(Axis(0), float_entropy),
        ));
    }
    let summary = |(name, pattern, features): (String, Option<f64>, ndarray::Array1<f64>)| {
        (name, [pattern, features.mean(), Some(features.std(0.0))])
    };
    let entropies: Vec<_> = entropies.into_iter().map(summary).collect();
    let as_json = |(name, [pattern, mean, spread]): &(String, [Option<f64>; 3])| {
        (
            name.clone(),
            json!({"pattern": pattern, "feature": mean, "feature_sd": spread}),
        )
    };
    json.insert(
        "entropy".into(),
        Map::from_iter(entropies.iter().map(as_json)).into(),
    );
    let rows = entropies.into_iter().map(|(name, figures)| {
        [
            &[name][..],
            &figures.map(|figure| decimal(figure.unwrap_or(f64::NAN))),
        ]
        .concat()
    });
    vec![Section::Table(Table::new(
        "Entropy, in bits",
        &[
            "Representation",
            "Pattern",
            "Feature, mean",
            "Feature, s.d.",
        ],
        rows,
    ))]
}

/// The graphs that are both among those with the most correlates under 0.3 and the fewest over 0.7.
pub fn badly_placed(study: &Study, json: &mut Map<String, Value>) -> Vec<Section> {
    let means = study
        .amplitudes
        .mean_axis(Axis(1))
        .expect("there are features")
        .insert_axis(Axis(1));
    let correlations = 1.0 - cosine(&(&study.amplitudes - &means));
    let count = |test: fn(&&f32) -> bool| {
        correlations
            .map_axis(Axis(1), |row| row.iter().filter(test).count())
            .to_vec()
    };
    let (low, high) = (count(|&&r| r < 0.3), count(|&&r| r >= 0.7));
    // Kite took 150 of 3,280.
    let worst = |badness: &dyn Fn(usize) -> usize| {
        let mut photos: Vec<usize> = (0..low.len()).collect();
        photos.sort_by_key(|&photo| std::cmp::Reverse(badness(photo)));
        photos[..(low.len() * 150).div_ceil(3280)].to_vec()
    };
    let fewest_high = worst(&|photo| high.len() - high[photo]);
    let flagged: Vec<usize> = worst(&|photo| low[photo])
        .into_iter()
        .filter(|photo| low[*photo] > 0 && fewest_high.contains(photo))
        .collect();
    json.insert(
        "badly_placed".into(),
        flagged
            .iter()
            .map(|&photo| study.photos[photo].name.as_str())
            .collect(),
    );
    let rows = flagged.iter().map(|&photo| {
        vec![
            study.photos[photo].name.clone(),
            low[photo].to_string(),
            high[photo].to_string(),
        ]
    });
    let title = format!(
        "Badly placed graphs, by the appendix's test: {}",
        flagged.len()
    );
    vec![Section::Table(Table::new(
        title,
        &["Photo", "Correlates under 0.3", "Over 0.7"],
        rows,
    ))]
}
