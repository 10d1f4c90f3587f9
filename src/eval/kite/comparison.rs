//! How well each method recognises, and a closer look at the main ones.

use std::collections::HashMap;

use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::distances::Distances;
use super::methods::{RECOGNITION_METHODS, RecognitionMethod};
use super::plurality;
use super::study::Study;
use crate::eval::metrics::{Separation, count_below, rpi};
use crate::eval::plot::{Plot, Series, roc_points};
use crate::eval::report::Section;
use crate::eval::table::{Table, decimal, percent};

/// Rows 2 to 13 of Table 15. A tied vote goes to the first.
const VOTERS: [&str; 12] = [
    "dfm-bz", "dfm-bm", "dfm-zgt", "mi-bm", "mi-bz", "mi-zgt", "cos-am", "cos-z", "cos-zn",
    "cos-zna", "mi-am", "mi-z",
];
const MAIN_METHODS: [&str; 4] = ["cos-am", "cos-zn", "dfm-bz", "dfm-whitened"];
const CONFUSION_FALSE_ACCEPT_RATE: f64 = 0.01;
const HISTOGRAM_BINS: u8 = 48;

struct MethodResult {
    name: &'static str,
    description: &'static str,
    rank1: f64,
    separation: Separation,
    /// Kept only for the voters, since they are large.
    distances: Option<Distances>,
}

pub fn report(study: &Study, json: &mut Map<String, Value>) -> Vec<Section> {
    let mut results: Vec<MethodResult> = RECOGNITION_METHODS
        .par_iter()
        .map(|method| measure(study, method))
        .collect();
    results.push(measure_voting(study, &results));

    let main: Vec<&MethodResult> = results
        .iter()
        .filter(|result| MAIN_METHODS.contains(&result.name))
        .collect();
    let mut sections = vec![
        Section::Table(recognition_table(&results, json)),
        Section::Table(confusion_table(&main)),
        Section::Plot(roc_plot(&main)),
    ];
    sections.extend(main.into_iter().map(histogram_plot).map(Section::Plot));
    sections
}

fn measure(study: &Study, method: &RecognitionMethod) -> MethodResult {
    let distances = (method.distances)(study);
    MethodResult {
        name: method.name,
        description: method.description,
        rank1: study.protocol.rank1(&distances).rate(),
        separation: study.protocol.separation(&distances),
        distances: VOTERS.contains(&method.name).then_some(distances),
    }
}

fn measure_voting(study: &Study, results: &[MethodResult]) -> MethodResult {
    let by_name: HashMap<&str, &Distances> = results
        .iter()
        .filter_map(|result| Some((result.name, result.distances.as_ref()?)))
        .collect();
    let voters = VOTERS.map(|name| by_name[name]);
    let (rank1, separation) = plurality::vote(&study.protocol, &voters);
    MethodResult {
        name: "voting",
        description: "the plurality of Table 15's twelve",
        rank1: rank1.rate(),
        separation,
        distances: None,
    }
}

/// Also puts its figures, and each equal error rate, in `json`.
fn recognition_table(results: &[MethodResult], json: &mut Map<String, Value>) -> Table {
    let baseline = results[0].rank1;
    let mut methods = Map::new();
    let mut rows = Vec::new();
    for result in results {
        let rpi = rpi(result.rank1, baseline);
        let auc = result.separation.auc();
        let eer = result.separation.eer();
        let figures = json!({"rank1": result.rank1, "rpi": rpi, "auc": auc, "eer": eer});
        methods.insert(result.name.into(), figures);
        rows.push(vec![
            format!("{}: {}", result.name, result.description),
            percent(result.rank1),
            percent(rpi),
            decimal(auc),
        ]);
    }
    json.insert("methods".into(), methods.into());
    Table::new("Recognition", &["Method", "Rank-1", "RPI", "AUC"], rows)
}

fn confusion_table(results: &[&MethodResult]) -> Table {
    let title = "Confusion over all pairs, at 1% false accepts";
    let heading = [
        "Method",
        "Same, accepted",
        "Same, rejected",
        "Different, accepted",
        "Different, rejected",
    ];
    Table::new(title, &heading, results.iter().copied().map(confusion_row))
}

fn confusion_row(result: &MethodResult) -> Vec<String> {
    let separation = &result.separation;
    let threshold = separation.threshold(CONFUSION_FALSE_ACCEPT_RATE);
    let mut row = vec![result.name.to_owned()];
    for distances in [&separation.genuine, &separation.impostor] {
        let accepted = count_below(distances, threshold);
        let rejected = distances.len() - accepted;
        row.extend([accepted.to_string(), rejected.to_string()]);
    }
    row
}

fn roc_plot(results: &[&MethodResult]) -> Plot {
    let curves = results.iter().map(|result| Series {
        name: result.name.into(),
        points: roc_points(&result.separation),
    });
    Plot::roc("ROC".into(), curves.collect())
}

fn histogram_plot(result: &MethodResult) -> Plot {
    let Separation { genuine, impostor } = &result.separation;
    let largest = [genuine.last(), impostor.last()]
        .into_iter()
        .flatten()
        .copied()
        .fold(0.0, f32::max);
    let bin_width = largest / f32::from(HISTOGRAM_BINS);
    Plot {
        title: format!("Distances of {}", result.name),
        x_label: "distance",
        y_label: "share of pairs",
        series: vec![
            histogram("same person", genuine, bin_width),
            histogram("different people", impostor, bin_width),
        ],
    }
}

/// The share of these sorted distances in each bin, at its middle. One more bin holds the largest.
fn histogram(name: &str, sorted: &[f32], bin_width: f32) -> Series {
    let share_below =
        |bin: u8| count_below(sorted, f32::from(bin) * bin_width) as f64 / sorted.len() as f64;
    let points = (0..=HISTOGRAM_BINS).map(|bin| {
        let middle = (f32::from(bin) + 0.5) * bin_width;
        (f64::from(middle), share_below(bin + 1) - share_below(bin))
    });
    Series {
        name: name.into(),
        points: points.collect(),
    }
}
