//! `likeness train`

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use glam::Vec2;
use rayon::prelude::*;

use super::folder::progress;
use super::settings::Settings;
use crate::model::EngineKind;
use crate::train::{self, Sample, Source};
use crate::vision::Engine;
use crate::vision::decode::EncodedImage;
use crate::vision::gabor::bunch::{LANDMARKS, Shape};
use crate::vision::neural::Neural;

const LEAST_PEOPLE: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// Folders of `<subject>/<image>` with a `landmarks.csv`, one for each kind of camera
    #[arg(required = true, value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Leave every second person of this folder out of training, to measure on them
    #[arg(long, value_name = "FOLDER")]
    hold_out_half: Vec<PathBuf>,
    /// With `neural`, only its norm and thresholds are learnt
    #[arg(long, default_value = "gabor")]
    engine: EngineKind,
    /// Where to write the model. The build embeds `model/gabor.bin` and `model/neural.bin`
    #[arg(long, short, value_name = "FILE", default_value = "model.bin")]
    output: PathBuf,
}

/// A photo that a `landmarks.csv` lists.
struct Labelled {
    source: Source,
    path: PathBuf,
    shape: Shape,
}

pub fn run(settings: &Settings, arguments: Arguments) -> Result<()> {
    if let Some(stray) = arguments
        .hold_out_half
        .iter()
        .find(|folder| !arguments.folders.contains(folder))
    {
        anyhow::bail!(
            "--hold-out-half {} is not one of the folders",
            stray.display()
        );
    }
    let mut photos = Vec::new();
    for (camera, folder) in arguments.folders.iter().enumerate() {
        let step = if arguments.hold_out_half.contains(folder) {
            2
        } else {
            1
        };
        photos.extend(
            list(folder, camera, step)
                .with_context(|| format!("cannot train on {}", folder.display()))?,
        );
    }
    let model = if arguments.engine == EngineKind::Neural {
        let [yunet, sface] = super::models::files(settings)?;
        let engine = Engine::Neural(Neural::load(&yunet, &sface)?.into());
        let embedding = |photo: &Labelled, file: EncodedImage| {
            Ok(engine
                .faces(&file, 1)?
                .pop()
                .map(|face| (photo.source, EngineKind::Neural.features(face.description))))
        };
        postcard::to_stdvec(&train::for_embeddings(
            read(&photos, embedding)?.into_iter().flatten().collect(),
        ))?
    } else {
        let samples = read(&photos, |photo, file| {
            Ok(Sample {
                source: photo.source,
                picture: file.decode()?,
                shape: photo.shape,
            })
        })?;
        postcard::to_stdvec(&train::gabor(&samples, |part| {
            eprintln!("Training {part} on {} photos", samples.len())
        }))?
    };
    fs::write(&arguments.output, model)
        .with_context(|| format!("cannot write {}", arguments.output.display()))?;
    println!("Wrote {}", arguments.output.display());
    Ok(())
}

fn read<T: Send>(
    photos: &[Labelled],
    take: impl Fn(&Labelled, EncodedImage) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let bar = progress(photos.len() as u64, "{pos} of {len} photos");
    let read_one = |photo: &Labelled| take(photo, EncodedImage::open(&fs::read(&photo.path)?)?);
    photos
        .par_iter()
        .inspect(|_| bar.inc(1))
        .map(|photo| read_one(photo).with_context(|| photo.path.display().to_string()))
        .collect()
}

/// The photos of every `step`th person, in order of name.
fn list(folder: &Path, camera: usize, step: usize) -> Result<Vec<Labelled>> {
    let mut people = BTreeMap::<_, Vec<_>>::new();
    for (image, shape) in landmarks(&folder.join("landmarks.csv")).context("in landmarks.csv")? {
        people
            .entry(image.parent().map(Path::to_owned))
            .or_default()
            .push((folder.join(image), shape));
    }
    ensure!(
        people.len() / step >= LEAST_PEOPLE,
        "it has {} people to train on, and needs {LEAST_PEOPLE}",
        people.len() / step
    );
    let labelled = |(photos, person): (Vec<_>, usize)| {
        photos.into_iter().map(move |(path, shape)| Labelled {
            source: Source { camera, person },
            path,
            shape,
        })
    };
    Ok(people
        .into_values()
        .step_by(step)
        .zip(0..)
        .flat_map(labelled)
        .collect())
}

/// A header, then for each image its path and `x0,y0` to `x47,y47`.
fn landmarks(file: &Path) -> Result<Vec<(PathBuf, Shape)>> {
    let mut reader = csv::ReaderBuilder::new()
        .trim(csv::Trim::All)
        .from_path(file)?;
    let columns = (0..LANDMARKS).flat_map(|node| [format!("x{node}"), format!("y{node}")]);
    let is_known = reader
        .headers()?
        .iter()
        .map(str::to_lowercase)
        .eq(["image".to_owned()].into_iter().chain(columns));
    ensure!(
        is_known,
        "the first line must be `image,x0,y0,...,x47,y47`, separated by commas"
    );
    let row = |row: csv::Result<(PathBuf, Vec<f32>)>| {
        let (image, values) = row?;
        let shape: Shape = std::array::from_fn(|node| Vec2::from_slice(&values[2 * node..]));
        let is_face =
            shape.iter().all(|point| point.is_finite()) && shape[6].distance(shape[12]) >= 8.0;
        ensure!(
            is_face,
            "the landmarks of {} are not a face's, in pixels",
            image.display()
        );
        Ok((image, shape))
    };
    reader.deserialize().map(row).collect()
}
