//! `likeness eval --suite`: the two theses' experiments.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use glam::UVec2;

use super::eval::{Readings, main_face};
use super::folder::{self, progress};
use crate::eval::report::Report;
use crate::eval::{kite, ma};
use crate::model::Model;
use crate::regional::grid::Grid;
use crate::regional::{CROP_SIDE, Crop};
use crate::vision::decode::EncodedImage;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Suite {
    /// Kite's Deviations From the Mean
    Dfm,
    /// Ma's regional voting
    Regional,
}

#[derive(clap::Args)]
#[group(id = "suites", requires = "suite")]
pub struct Arguments {
    /// Rerun a thesis's experiments instead
    #[arg(long, conflicts_with_all = ["engine", "values", "false_accept_rate", "pairs"])]
    pub suite: Option<Suite>,
    /// Also write the suite's tables and plots as one HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Regional: the photos are aligned crops already
    #[arg(long)]
    aligned: bool,
    /// Regional: gallery photos per person [default: 2,5,8]
    #[arg(long, value_name = "N", value_delimiter = ',')]
    gallery: Vec<u8>,
    /// Regional: the regions; `2x2,5x5` adds a level
    #[arg(long, default_value = "10x10")]
    grid: Grid,
    /// Regional: how many seeded splits
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..))]
    splits: u16,
}

pub fn run(suite: Suite, folder: &Path, arguments: Arguments, as_json: bool) -> Result<()> {
    let most = if suite == Suite::Dfm {
        kite::MOST_PHOTOS
    } else {
        ma::MOST_PHOTOS
    };
    ensure!(
        folder::photos(folder)?.len() <= most,
        "this suite compares all photos with all, and takes up to {most}"
    );
    let report = if suite == Suite::Dfm {
        dfm(folder, &arguments)?
    } else {
        regional(folder, &arguments)?
    };
    if as_json {
        println!("{:#}", report.json);
    } else {
        println!("{}", report.title);
        report.tables().for_each(|table| print!("\n{table}"));
    }
    let Some(file) = arguments.report else {
        return Ok(());
    };
    fs::write(&file, report.html()?).with_context(|| format!("cannot write {}", file.display()))
}

fn dfm(folder: &Path, arguments: &Arguments) -> Result<Report> {
    ensure!(
        !arguments.aligned && arguments.gallery.is_empty(),
        "--aligned and --gallery are for --suite regional"
    );
    let readings = Readings::of(folder, |photo| main_face(&Model::gabor(), photo))?;
    let people = readings.people();
    ensure!(
        people.0.iter().filter(|photos| photos.len() >= 2).count() >= 4,
        "this suite takes four people with at least two photos each"
    );
    let photos = readings.found.into_iter().filter_map(|(file, face)| {
        Some(kite::GraphedPhoto {
            name: file.path.strip_prefix(folder).ok()?.display().to_string(),
            graph: face.graph?,
            crop: face.crop,
        })
    });
    Ok(kite::run(&Vec::from_iter(photos), people))
}

fn regional(folder: &Path, arguments: &Arguments) -> Result<Report> {
    let crop = |photo: &EncodedImage| match arguments.aligned {
        true => Ok(Crop::new(
            photo
                .decode::<1>()?
                .scaled(1.0)
                .0
                .resized(UVec2::splat(CROP_SIDE as u32))
                .pixels
                .as_flattened(),
        )),
        false => Ok(Crop::new(
            &main_face(&Model::gabor(), photo)
                .context("for ready crops, pass --aligned")?
                .crop,
        )),
    };
    let readings = Readings::of(folder, crop)?;
    let (people, crops) = (
        readings.people(),
        Vec::from_iter(readings.found.into_iter().map(|(_, crop)| crop)),
    );
    let is_possible = |&size: &usize| {
        size == 2
            || people
                .0
                .iter()
                .filter(|photos| photos.len() >= size + 2)
                .count()
                >= 2
    };
    let sizes: Vec<usize> = match &arguments.gallery[..] {
        [] => [2, 5, 8].into_iter().filter(is_possible).collect(),
        asked => asked.iter().map(|&size| size.into()).collect(),
    };
    let bar = progress(
        (sizes.len() * usize::from(arguments.splits)) as u64,
        "{pos} of {len} splits",
    );
    ma::Experiment {
        crops: &crops,
        people,
        grid: arguments.grid.clone(),
        splits: arguments.splits.into(),
    }
    .run(&sizes, || bar.inc(1))
}
