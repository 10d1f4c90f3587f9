//! `likeness eval --suite`: the two theses' experiments.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use glam::UVec2;

use super::folder::{PhotoFile, list_photos};
use super::progress;
use super::reading::{Readings, main_face};
use crate::eval::report::Report;
use crate::eval::{People, kite, ma};
use crate::model::gabor_model;
use crate::regional::grid::Grid;
use crate::regional::{CROP_SIDE, Crop};
use crate::vision::Embedding;
use crate::vision::decode::{EncodedImage, PictureSource};

/// Gallery photos per person, smallest first.
const DEFAULT_GALLERY_SIZES: [usize; 3] = [2, 5, 8];

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Suite {
    /// Kite's Deviations From the Mean
    Dfm,
    /// Ma's regional voting
    Regional,
}

#[derive(clap::Args)]
#[group(id = "suites", requires = "suite")]
pub struct SuiteArguments {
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

pub fn run(suite: Suite, folder: &Path, arguments: &SuiteArguments, as_json: bool) -> Result<()> {
    let photos = list_photos(folder)?;
    let most_photos = match suite {
        Suite::Dfm => kite::MOST_PHOTOS_FOR_KITE,
        Suite::Regional => ma::MOST_PHOTOS_FOR_MA,
    };
    ensure!(
        photos.len() <= most_photos,
        "this suite compares all photos with all, and takes up to {most_photos}"
    );
    let report = match suite {
        Suite::Dfm => run_dfm(folder, photos, arguments)?,
        Suite::Regional => run_regional(photos, arguments)?,
    };
    if as_json {
        println!("{:#}", report.json);
    } else {
        println!("{}", report.title);
        for table in report.tables() {
            print!("\n{table}");
        }
    }
    if let Some(file) = &arguments.report {
        fs::write(file, report.html()?)
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(())
}

fn run_dfm(folder: &Path, photos: Vec<PhotoFile>, arguments: &SuiteArguments) -> Result<Report> {
    ensure!(
        !arguments.aligned && arguments.gallery.is_empty(),
        "--aligned and --gallery are for --suite regional"
    );
    let readings = Readings::of(photos, |image| main_face(&gabor_model(), image))?;
    ensure!(
        people_with_photos(&readings.people, 2) >= 4,
        "this suite takes four people with at least two photos each"
    );
    let mut graphed = Vec::new();
    for (photo, face) in readings.found.iter().zip(readings.faces) {
        let Embedding::Graph(graph) = face.embedding else {
            unreachable!("gabor gives each face a model graph")
        };
        graphed.push(kite::GraphedPhoto {
            name: photo.path.strip_prefix(folder)?.display().to_string(),
            graph: *graph,
            crop: face.quality.crop,
        });
    }
    Ok(kite::run(&graphed, readings.people))
}

fn run_regional(photos: Vec<PhotoFile>, arguments: &SuiteArguments) -> Result<Report> {
    let readings = if arguments.aligned {
        Readings::of(photos, crop_of_whole_photo)?
    } else {
        Readings::of(photos, crop_of_main_face)?
    };
    let gallery_sizes = if arguments.gallery.is_empty() {
        default_gallery_sizes(&readings.people)
    } else {
        arguments.gallery.iter().map(|&size| size.into()).collect()
    };
    let splits = usize::from(arguments.splits);
    let experiment = ma::Experiment {
        crops: &readings.faces,
        people: readings.people,
        grid: arguments.grid.clone(),
        splits,
    };
    let bar = progress::of_items(gallery_sizes.len() * splits, "splits");
    experiment.run(&gallery_sizes, || bar.inc(1))
}

fn crop_of_whole_photo(image: &EncodedImage) -> Result<Crop> {
    let (upright, _) = image.decode::<1>()?.scaled(1.0);
    let resized = upright.resized(UVec2::splat(CROP_SIDE as u32));
    Ok(Crop::new(resized.pixels.as_flattened()))
}

fn crop_of_main_face(image: &EncodedImage) -> Result<Crop> {
    let face = main_face(&gabor_model(), image).context("for ready crops, pass --aligned")?;
    Ok(Crop::new(&face.quality.crop))
}

/// Those for which two people have enough photos. The smallest is always tried, so that the
/// experiment says what a folder lacks.
fn default_gallery_sizes(people: &People) -> Vec<usize> {
    let [smallest, larger @ ..] = DEFAULT_GALLERY_SIZES;
    let mut sizes = vec![smallest];
    for size in larger {
        if people_with_photos(people, size + ma::LEAST_PROBES) >= 2 {
            sizes.push(size);
        }
    }
    sizes
}

fn people_with_photos(people: &People, at_least: usize) -> usize {
    let has_enough = |photos: &&Vec<usize>| photos.len() >= at_least;
    people.0.iter().filter(has_enough).count()
}
