//! Rank-1 as the number of active bits varies: m in a model graph, k at each landmark, or all whose
//! z-score is above a threshold.

use ndarray::Array2;
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::distances::hamming;
use super::representations::{bits_where, top_bits};
use super::study::Study;
use crate::dfm::bstring::{BITS, BString};
use crate::dfm::encoding::JET_LENGTH;
use crate::eval::plot::{Plot, Series};
use crate::eval::report::Section;
use crate::eval::table::{Table, percent};

const SWEPT_M: [usize; 10] = [24, 152, 240, 480, 720, 960, 1200, 1440, 1680, 1896];
const SWEPT_K: [usize; 10] = [1, 3, 6, 10, 15, 20, 25, 30, 35, 39];
const SWEPT_Z: [f32; 8] = [-1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0];

pub fn report(study: &Study, json: &mut Map<String, Value>) -> Vec<Section> {
    let negative_z_scores = -&study.z_scores;
    let competing_values = [
        ("z-scores", &study.z_scores),
        ("deviations", &study.deviations),
        ("negative z-scores", &negative_z_scores),
        ("absolute z-scores", &study.z_scores.abs()),
        ("absolute deviations", &study.deviations.abs()),
        ("amplitudes", &study.amplitudes),
    ];
    let mut by_graph = Vec::new();
    let mut by_landmark = Vec::new();
    for (name, values) in competing_values {
        by_graph.push(sweep_active_bits(study, name, values, BITS, &SWEPT_M));
        by_landmark.push(sweep_active_bits(study, name, values, JET_LENGTH, &SWEPT_K));
    }
    let by_threshold = sweep_z_threshold(study);

    let sweeps = json!({
        "m": points_by_name(&by_graph),
        "k": points_by_name(&by_landmark),
        "z": by_threshold.points,
    });
    json.insert("sweeps".into(), sweeps);
    vec![
        Section::Table(table(&by_graph, &by_landmark)),
        Section::Plot(Plot::rank1(
            "By model graph",
            "m, active bits of 1,920",
            by_graph,
        )),
        Section::Plot(Plot::rank1(
            "By landmark",
            "k, active bits of 40",
            by_landmark,
        )),
        Section::Plot(Plot::rank1("By a threshold on z", "z", vec![by_threshold])),
    ]
}

fn rank1(study: &Study, strings: &[BString]) -> f64 {
    study.protocol.rank1(&hamming(strings)).rate()
}

fn sweep_active_bits(
    study: &Study,
    name: &str,
    values: &Array2<f32>,
    group_size: usize,
    active_counts: &[usize],
) -> Series {
    let points = active_counts.par_iter().map(|&active| {
        let strings = top_bits(values, group_size, active);
        (active as f64, rank1(study, &strings))
    });
    Series {
        name: name.into(),
        points: points.collect(),
    }
}

fn sweep_z_threshold(study: &Study) -> Series {
    let points = SWEPT_Z.map(|threshold| {
        let strings = bits_where(&study.z_scores, |z| z > threshold);
        (f64::from(threshold), rank1(study, &strings))
    });
    Series {
        name: "z-scores".into(),
        points: points.into(),
    }
}

fn points_by_name(sweeps: &[Series]) -> Map<String, Value> {
    sweeps
        .iter()
        .map(|sweep| (sweep.name.clone(), json!(sweep.points)))
        .collect()
}

fn table(by_graph: &[Series], by_landmark: &[Series]) -> Table {
    let heading = [
        "Largest", "m = 152", "m = 480", "m = 960", "k = 10", "k = 20",
    ];
    let rows = by_graph.iter().zip(by_landmark).map(|(m, k)| {
        vec![
            m.name.clone(),
            percent(rank1_at(m, 152.0)),
            percent(rank1_at(m, 480.0)),
            percent(rank1_at(m, 960.0)),
            percent(rank1_at(k, 10.0)),
            percent(rank1_at(k, 20.0)),
        ]
    });
    Table::new("Rank-1 by what competes", &heading, rows)
}

fn rank1_at(sweep: &Series, active: f64) -> f64 {
    let point = sweep.points.iter().find(|&&(x, _)| x == active);
    point.map_or(f64::NAN, |&(_, rank1)| rank1)
}
