//! `likeness train`

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use glam::Vec2;
use rayon::prelude::*;

use crate::train::{self, Sample, Source};
use crate::vision::decode::Photo;
use crate::vision::gabor::bunch::{LANDMARKS, Shape};

const LEAST_PEOPLE: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// Folders of `<subject>/<image>` with a `landmarks.csv`, one for each kind of camera
    #[arg(required = true, value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Leave every second person of this folder out of training, to measure on them
    #[arg(long, value_name = "FOLDER")]
    hold_out_half: Vec<PathBuf>,
    /// Where to write the model. The build embeds `model/gabor.bin`
    #[arg(long, short, value_name = "FILE", default_value = "gabor.bin")]
    output: PathBuf,
}

pub fn run(arguments: Arguments) -> Result<()> {
    if let Some(stray) = arguments.hold_out_half.iter().find(|folder| !arguments.folders.contains(folder)) {
        anyhow::bail!("--hold-out-half {} is not one of the folders", stray.display());
    }
    let mut samples = Vec::new();
    for (camera, folder) in arguments.folders.iter().enumerate() {
        let step = if arguments.hold_out_half.contains(folder) { 2 } else { 1 };
        samples.extend(load(folder, camera, step).with_context(|| format!("cannot train on {}", folder.display()))?);
    }
    let model = train::gabor(&samples, |part| eprintln!("Training {part} on {} photos", samples.len()));
    fs::write(&arguments.output, postcard::to_stdvec(&model)?)
        .with_context(|| format!("cannot write {}", arguments.output.display()))?;
    println!("Wrote {}", arguments.output.display());
    Ok(())
}

/// The photos of every `step`th person, in order of name.
fn load(folder: &Path, camera: usize, step: usize) -> Result<Vec<Sample>> {
    let mut people = BTreeMap::<_, Vec<_>>::new();
    for (image, shape) in landmarks(&folder.join("landmarks.csv")).context("in landmarks.csv")? {
        people.entry(image.parent().map(Path::to_owned)).or_default().push((image, shape));
    }
    let people: Vec<_> = people.into_values().step_by(step).collect();
    ensure!(people.len() >= LEAST_PEOPLE, "it has {} people, and needs {LEAST_PEOPLE}", people.len());
    let photos =
        people.par_iter().enumerate().flat_map_iter(|(person, photos)| photos.iter().map(move |photo| (person, photo)));
    let sample = |(person, (image, shape)): (usize, &(PathBuf, Shape))| {
        let picture = || anyhow::Ok(Photo::open(&fs::read(folder.join(image))?)?.decode()?);
        Ok(Sample {
            source: Source { camera, person },
            picture: picture().with_context(|| image.display().to_string())?,
            shape: *shape,
        })
    };
    photos.map(sample).collect()
}

/// A header, then for each image its path and `x0,y0` to `x47,y47`.
fn landmarks(file: &Path) -> Result<Vec<(PathBuf, Shape)>> {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_path(file)?;
    let columns = (0..LANDMARKS).flat_map(|node| [format!("x{node}"), format!("y{node}")]);
    let is_known = reader.headers()?.iter().map(str::to_lowercase).eq(["image".to_owned()].into_iter().chain(columns));
    ensure!(is_known, "the first line must be `image,x0,y0,...,x47,y47`, separated by commas");
    let row = |row: csv::Result<(PathBuf, Vec<f32>)>| {
        let (image, values) = row?;
        let shape: Shape = std::array::from_fn(|node| Vec2::from_slice(&values[2 * node..]));
        let is_face = shape.iter().all(|point| point.is_finite()) && shape[6].distance(shape[12]) >= 8.0;
        ensure!(is_face, "the landmarks of {} are not a face's, in pixels", image.display());
        Ok((image, shape))
    };
    reader.deserialize().map(row).collect()
}
