//! The experiments of Ma's thesis (2010). Each split deals every person's photos into a gallery, a
//! training group that sets the thresholds, and a test group that is measured.

use anyhow::{Result, ensure};
use ndarray::{Array2, Array3, ArrayView1, Axis, s};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde_json::{Map, json};

use super::metrics::{Separation, Tally, nearest};
use super::report::{Plot, Report, Section, roc_points};
use super::table::{Table, decimal, percent};
use super::{People, rng};
use crate::regional::grid::Grid;
use crate::regional::subspace::Subspace;
use crate::regional::{Crop, Subspaces, threshold_at_specificity};

/// A split holds a distance for every probe, gallery photo and region.
pub const MOST_PHOTOS: usize = 2000;
const SUBSPACES: [(Subspace, &str); 2] = [(Subspace::Pca, "pca"), (Subspace::Slda, "slda")];
const METHODS: [&str; 5] = ["whole", "method1", "method2", "method3", "method4"];
/// How many candidate thresholds a subject has for each region.
const CANDIDATES: usize = 40;

/// Probes of known people, and by probe, subject and region the distance to the subject's nearest gallery photo.
struct Group {
    people: Vec<usize>,
    distances: Array3<f32>,
}

/// By subject and region.
type Thresholds = Array2<f32>;

impl Group {
    /// By probe and subject, the votes, negated so that less is more alike.
    fn votes(&self, grid: &Grid, thresholds: &Thresholds) -> Array2<f32> {
        Array2::from_shape_fn(
            (self.people.len(), thresholds.nrows()),
            |(probe, subject)| {
                let distances = self.distances.slice(s![probe, subject, ..]);
                -(grid.tally(
                    distances
                        .iter()
                        .zip(thresholds.row(subject))
                        .map(|(distance, threshold)| distance < threshold)
                        .collect(),
                ) as f32)
            },
        )
    }

    fn separation(&self, scores: &Array2<f32>) -> Separation {
        let of = |same: bool| {
            scores
                .indexed_iter()
                .filter(|((probe, subject), _)| (self.people[*probe] == *subject) == same)
                .map(|(_, &score)| score)
                .collect()
        };
        Separation::new(of(true), of(false))
    }

    fn best(&self, grid: &Grid, choices: impl Iterator<Item = Thresholds>) -> Thresholds {
        let rated = choices.map(|thresholds| {
            (
                self.separation(&self.votes(grid, &thresholds)).auc(),
                thresholds,
            )
        });
        rated
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .expect("there are choices")
            .1
    }

    /// One specificity for all subjects and regions, the preset with the best AUC, and each one's threshold at it.
    fn method1(&self, grid: &Grid) -> Thresholds {
        let (_, subjects, regions) = self.distances.dim();
        let strangers = Array2::from_shape_fn((subjects, regions), |(subject, region)| {
            let others = self
                .people
                .iter()
                .enumerate()
                .filter(|&(_, &person)| person != subject);
            Vec::from_iter(others.map(|(probe, _)| self.distances[(probe, subject, region)]))
        });
        let at = |specificity| {
            strangers.map(|distances| threshold_at_specificity(distances.clone(), specificity))
        };
        self.best(grid, [0.9, 0.8, 0.7, 0.6, 0.5].map(at).into_iter())
    }

    /// By subject and region, evenly spaced ranks of the distances of all probes.
    fn candidates(&self) -> Array2<Vec<f32>> {
        self.distances.map_axis(Axis(0), |distances| {
            let mut sorted = distances.to_vec();
            sorted.sort_unstable_by(f32::total_cmp);
            (1..=CANDIDATES)
                .map(|rank| sorted[(rank * sorted.len() / CANDIDATES).min(sorted.len() - 1)])
                .collect()
        })
    }

    /// Each subject's own candidates, all of the one rank with the best AUC.
    fn method2(&self, grid: &Grid, candidates: &Array2<Vec<f32>>) -> Thresholds {
        self.best(
            grid,
            (0..CANDIDATES).map(|rank| candidates.map(|candidates| candidates[rank])),
        )
    }

    /// For each subject and region, the candidate with which that one vote has the best AUC.
    fn method3(&self, candidates: &Array2<Vec<f32>>) -> Thresholds {
        Thresholds::from_shape_fn(candidates.dim(), |(subject, region)| {
            let own = self
                .people
                .iter()
                .filter(|&&person| person == subject)
                .count() as f32;
            let weight = |person: usize| {
                if person == subject {
                    -1.0 / own
                } else {
                    1.0 / (self.people.len() as f32 - own)
                }
            };
            let distances: ArrayView1<f32> = self.distances.slice(s![.., subject, region]);
            let loss = |&threshold: &f32| {
                distances
                    .iter()
                    .zip(&self.people)
                    .filter(|&(&distance, _)| distance < threshold)
                    .map(|(_, &person)| weight(person))
                    .sum()
            };
            candidates[(subject, region)][nearest(candidates[(subject, region)].iter().map(loss))]
        })
    }

    fn measure(&self, scores: &Array2<f32>) -> Measures {
        let right: Tally = scores
            .rows()
            .into_iter()
            .zip(&self.people)
            .map(|(row, &person)| nearest(row.iter().copied()) == person)
            .collect();
        let separation = self.separation(scores);
        Measures {
            rank1: right.rate(),
            auc: separation.auc(),
            sensitivity: separation.true_accept_rate(0.1),
            roc: roc_points(&separation),
        }
    }
}

struct Measures {
    rank1: f64,
    auc: f64,
    /// At a specificity of 0.9.
    sensitivity: f64,
    roc: Vec<(f64, f64)>,
}

pub struct Experiment<'a> {
    pub crops: &'a [Crop],
    pub people: People,
    pub grid: Grid,
    pub splits: usize,
}

impl Experiment<'_> {
    /// The measures of each subspace's methods in turn.
    fn split(&self, people: &[&Vec<usize>], gallery_size: usize, seed: usize) -> Vec<Measures> {
        let (mut rng, mut groups) = (rng(seed), <[(Vec<&Crop>, Vec<usize>); 3]>::default());
        for (person, &photos) in people.iter().enumerate() {
            let mut photos = photos.clone();
            photos.shuffle(&mut rng);
            // Gives Ma's sizes: of the 8, 5 and 2 photos that are left in ORL, 3, 2 and 1 are tested.
            let tested = ((photos.len() - gallery_size) * 3 + 4) / 8;
            for (place, &photo) in photos.iter().enumerate() {
                let group = usize::from(place >= gallery_size)
                    + usize::from(place >= photos.len() - tested);
                groups[group].0.push(&self.crops[photo]);
                groups[group].1.push(person);
            }
        }
        let [(gallery, owners), training, test] = &groups;
        let compared = |subspaces: &Subspaces, (probes, people): &(Vec<&Crop>, Vec<usize>)| {
            let by_photo = subspaces.distances(probes, gallery);
            let least = |(probe, subject, region)| {
                (0..gallery_size)
                    .map(|photo| by_photo[(probe, subject * gallery_size + photo, region)])
                    .fold(f32::MAX, f32::min)
            };
            Group {
                people: people.clone(),
                distances: Array3::from_shape_fn(
                    (probes.len(), gallery.len() / gallery_size, by_photo.dim().2),
                    least,
                ),
            }
        };
        let methods = |(kind, _)| {
            let whole = compared(
                &Subspaces::train(kind, &Grid::square(1), gallery, owners),
                test,
            );
            let subspaces = Subspaces::train(kind, &self.grid, gallery, owners);
            let (training, test) = (compared(&subspaces, training), compared(&subspaces, test));
            let candidates = training.candidates();
            let thresholds = [
                training.method1(&self.grid),
                training.method2(&self.grid, &candidates),
                training.method3(&candidates),
            ];
            let [first, second, third] =
                thresholds.map(|thresholds| test.votes(&self.grid, &thresholds));
            [
                whole.distances.sum_axis(Axis(2)),
                first,
                second,
                third,
                test.distances.sum_axis(Axis(2)),
            ]
            .map(|scores| test.measure(&scores))
        };
        SUBSPACES.into_iter().flat_map(methods).collect()
    }

    /// `tick` is called after each split.
    pub fn run(&self, gallery_sizes: &[usize], tick: impl Fn() + Sync) -> Result<Report> {
        let names: Vec<String> = SUBSPACES
            .iter()
            .flat_map(|(_, subspace)| METHODS.map(|method| format!("{subspace}-{method}")))
            .collect();
        let (mut tables, mut plots, mut by_gallery) = (Vec::new(), Vec::new(), Map::new());
        for &size in gallery_sizes {
            let people: Vec<_> = self
                .people
                .0
                .iter()
                .filter(|photos| photos.len() >= size + 2)
                .collect();
            ensure!(
                size > 0 && people.len() >= 2,
                "a gallery of {size} takes two people with at least {} photos each; choose another --gallery",
                size + 2
            );
            let splits: Vec<_> = (0..self.splits)
                .into_par_iter()
                .map(|seed| self.split(&people, size, seed))
                .inspect(|_| tick())
                .collect();
            let (mut methods, mut rows, mut curves) = (Map::new(), Vec::new(), Vec::new());
            for (method, name) in names.iter().enumerate() {
                let mean = |of: &dyn Fn(&Measures) -> f64| {
                    splits.iter().map(|split| of(&split[method])).sum::<f64>() / splits.len() as f64
                };
                let (rank1, auc, sensitivity) = (
                    mean(&|each| each.rank1),
                    mean(&|each| each.auc),
                    mean(&|each| each.sensitivity),
                );
                methods.insert(
                    name.clone(),
                    json!({"rank1": rank1, "auc": auc, "sensitivity": sensitivity}),
                );
                rows.push(vec![
                    name.clone(),
                    decimal(auc),
                    decimal(sensitivity),
                    percent(rank1),
                ]);
                curves.push((
                    name.clone(),
                    splits[0][method]
                        .roc
                        .iter()
                        .enumerate()
                        .map(|(i, point)| (point.0, mean(&|each| each.roc[i].1)))
                        .collect(),
                ));
            }
            let title = format!(
                "{size} gallery photos of each of {} people, the mean of {} splits",
                people.len(),
                self.splits
            );
            tables.push(Section::Table(Table::new(
                title,
                &["Method", "AUC", "Sensitivity at specificity 0.9", "Rank-1"],
                rows,
            )));
            for (curves, (_, subspace)) in curves.chunks(METHODS.len()).zip(SUBSPACES) {
                plots.push(Section::Plot(Plot::roc(
                    format!("ROC of {subspace} with {size} gallery photos"),
                    curves.to_vec(),
                )));
            }
            by_gallery.insert(size.to_string(), methods.into());
        }
        let json = json!({"gallery": gallery_sizes[0], "methods": by_gallery[&gallery_sizes[0].to_string()], "by_gallery": by_gallery});
        tables.extend(plots);
        Ok(Report {
            title: format!("Ma's regional voting on {} photos", self.crops.len()),
            sections: tables,
            json,
        })
    }
}
