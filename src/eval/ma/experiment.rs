//! Ma's methods over many splits and several gallery sizes, as a report.

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::measures::MethodMeasures;
use super::split::{METHOD_NAMES, PhotoSplit};
use crate::eval::people::People;
use crate::eval::plot::{Plot, Series};
use crate::eval::report::{Report, Section};
use crate::eval::table::{Table, decimal, percent};
use crate::regional::Crop;
use crate::regional::grid::Grid;
use crate::regional::subspace::Subspace;

const SUBSPACE_KINDS: [Subspace; 2] = [Subspace::Pca, Subspace::Slda];
/// Beside their gallery photos, a person needs one for the training group and one for the test.
pub const LEAST_PROBES: usize = 2;

pub struct Experiment<'a> {
    pub crops: &'a [Crop],
    pub people: People,
    pub grid: Grid,
    pub splits: usize,
}

/// One method in one kind of subspace, as the mean over the splits.
struct MethodMean {
    /// Such as `pca-method1`.
    name: String,
    measures: MethodMeasures,
}

impl Experiment<'_> {
    /// `tick` is called after each split.
    pub fn run(&self, gallery_sizes: &[usize], tick: impl Fn() + Sync) -> Result<Report> {
        let mut tables = Vec::new();
        let mut plots = Vec::new();
        let mut by_gallery = Map::new();
        for &size in gallery_sizes {
            let people = self.people_with_enough_photos(size)?;
            let means = self.mean_over_splits(&people, size, &tick);
            let title = format!(
                "{size} gallery photos of each of {} people, the mean of {} splits",
                people.len(),
                self.splits
            );
            tables.push(Section::Table(table(title, &means)));
            for (kind, means) in SUBSPACE_KINDS.iter().zip(means.chunks(METHOD_NAMES.len())) {
                let title = format!("ROC of {kind} with {size} gallery photos");
                plots.push(Section::Plot(roc_plot(title, means)));
            }
            by_gallery.insert(size.to_string(), to_json(&means));
        }
        let first_size = gallery_sizes[0];
        Ok(Report {
            title: format!("Ma's regional voting on {} photos", self.crops.len()),
            sections: tables.into_iter().chain(plots).collect(),
            json: json!({
                "gallery": first_size,
                "methods": by_gallery[&first_size.to_string()],
                "by_gallery": by_gallery,
            }),
        })
    }

    /// The photos of each such person.
    fn people_with_enough_photos(&self, gallery_size: usize) -> Result<Vec<&[usize]>> {
        let needed = gallery_size + LEAST_PROBES;
        let everyone = self.people.0.iter().map(Vec::as_slice);
        let people: Vec<&[usize]> = everyone.filter(|photos| photos.len() >= needed).collect();
        ensure!(
            gallery_size > 0 && people.len() >= 2,
            "a gallery of {gallery_size} takes two people with at least {needed} photos each; \
             choose another --gallery"
        );
        Ok(people)
    }

    /// For each kind of subspace in turn, each of the methods.
    fn mean_over_splits(
        &self,
        people: &[&[usize]],
        gallery_size: usize,
        tick: impl Fn() + Sync,
    ) -> Vec<MethodMean> {
        let by_split: Vec<_> = (0..self.splits)
            .into_par_iter()
            .map(|seed| {
                let split = PhotoSplit::deal(self.crops, people, gallery_size, seed);
                SUBSPACE_KINDS.map(|kind| split.measure_methods(kind, &self.grid))
            })
            .inspect(|_| tick())
            .collect();
        let mut means = Vec::new();
        for (kind, kind_name) in SUBSPACE_KINDS.iter().enumerate() {
            for (method, method_name) in METHOD_NAMES.iter().enumerate() {
                let splits: Vec<_> = by_split.iter().map(|split| &split[kind][method]).collect();
                means.push(MethodMean {
                    name: format!("{kind_name}-{method_name}"),
                    measures: MethodMeasures::mean(&splits),
                });
            }
        }
        means
    }
}

fn table(title: String, means: &[MethodMean]) -> Table {
    let heading = ["Method", "AUC", "Sensitivity at specificity 0.9", "Rank-1"];
    let rows = means.iter().map(|MethodMean { name, measures }| {
        vec![
            name.clone(),
            decimal(measures.auc),
            decimal(measures.sensitivity),
            percent(measures.rank1),
        ]
    });
    Table::new(title, &heading, rows)
}

fn roc_plot(title: String, means: &[MethodMean]) -> Plot {
    let curves = means.iter().map(|mean| Series {
        name: mean.name.clone(),
        points: mean.measures.roc.clone(),
    });
    Plot::roc(title, curves.collect())
}

fn to_json(means: &[MethodMean]) -> Value {
    let mut methods = Map::new();
    for MethodMean { name, measures } in means {
        let figures = json!({
            "rank1": measures.rank1,
            "auc": measures.auc,
            "sensitivity": measures.sensitivity,
        });
        methods.insert(name.clone(), figures);
    }
    methods.into()
}
