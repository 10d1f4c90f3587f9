//! `likeness train`

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use csv::StringRecord;
use glam::Vec2;

use super::choices::{PHOTO_ENGINES, one_of};
use super::config::Config;
use super::labels::SamePeople;
use super::models;
use super::portraits::read_portraits;
use super::reading::read_all;
use crate::model::{EngineKind, Model, built_in_features_and_bits};
use crate::train::corpus::{ObservedSet, Observer};
use crate::train::{self, Sample, Source};
use crate::vision::decode::PictureSource;
use crate::vision::gabor::bunch::{LANDMARKS, Shape};
use crate::vision::neural;

/// In each folder, after any are held out.
const LEAST_PEOPLE: usize = 10;
/// A corner of the left eye, and the same corner of the right.
const EYE_CORNERS: [usize; 2] = [6, 12];
/// Landmarks with those corners closer together than this are not a face's, or not in pixels.
const MIN_EYE_SPAN: f32 = 8.0;

#[derive(clap::Args)]
pub struct TrainArguments {
    /// Folders of `<subject>/<image>` with a `landmarks.csv`, one for each kind of camera
    #[arg(required = true, value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Leave every second person of this folder out of training, to measure on them
    #[arg(long, value_name = "FOLDER")]
    hold_out_half: Vec<PathBuf>,
    /// With `neural`, only its norm and thresholds are learnt
    #[arg(long, default_value = "gabor", value_parser = one_of::<EngineKind>(PHOTO_ENGINES))]
    engine: EngineKind,
    /// Keep the built-in model's features and bits, and so its id. The folders need no landmarks
    #[arg(long)]
    thresholds_only: bool,
    /// A CSV file with two subjects on each line who are one person
    #[arg(long, value_name = "FILE")]
    same_people: Option<PathBuf>,
    /// Where to write the model. The build embeds `model/gabor.bin` and `model/neural.bin`
    #[arg(long, short, value_name = "FILE", default_value = "model.bin")]
    output: PathBuf,
}

/// A photo that a `landmarks.csv` lists.
struct LabelledPhoto {
    source: Source,
    path: PathBuf,
    shape: Shape,
}

impl AsRef<Path> for LabelledPhoto {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl TrainArguments {
    /// One person in this many of the folder is trained on.
    fn step(&self, folder: &PathBuf) -> usize {
        if self.hold_out_half.contains(folder) {
            2
        } else {
            1
        }
    }
}

pub fn run(config: &Config, arguments: &TrainArguments) -> Result<()> {
    for folder in &arguments.hold_out_half {
        ensure!(
            arguments.folders.contains(folder),
            "--hold-out-half {} is not one of the folders",
            folder.display()
        );
    }
    let same_people = SamePeople::read(arguments.same_people.as_deref())?;
    let is_neural = arguments.engine == EngineKind::Neural;
    let features_and_bits = if arguments.thresholds_only {
        built_in_features_and_bits(arguments.engine).to_vec()
    } else if is_neural {
        train_neural(config, &training_photos(arguments)?)?
    } else {
        train_gabor(&training_photos(arguments)?)?
    };
    let model = if is_neural {
        Model::neural_with(&models::read_files(config)?, &features_and_bits)?
    } else {
        Model::gabor(&features_and_bits)?
    };
    let sets = observe(&model, arguments, &same_people)?;
    let thresholds = train::thresholds::train(&model, &sets);
    let model_file = postcard::to_extend(&thresholds, features_and_bits)?;
    let output = &arguments.output;
    fs::write(output, model_file).with_context(|| format!("cannot write {}", output.display()))?;
    println!("Wrote {}", output.display());
    Ok(())
}

fn train_gabor(photos: &[LabelledPhoto]) -> Result<Vec<u8>> {
    let samples = read_all(photos, |photo, image| {
        Ok(Sample {
            source: photo.source,
            picture: image.decode()?,
            shape: photo.shape,
        })
    })?;
    let model = train::gabor(&samples, |part| {
        eprintln!("Training {part} on {} photos", samples.len());
    });
    Ok(postcard::to_stdvec(&model)?)
}

/// Photos in which no face is found are left out.
fn train_neural(config: &Config, photos: &[LabelledPhoto]) -> Result<Vec<u8>> {
    let [yunet, sface] = models::read_files(config)?;
    let engine = neural::engine(&yunet, &sface)?;
    let embeddings = read_all(photos, |photo, image| {
        let Some(face) = engine.faces(image, 1)?.pop() else {
            return Ok(None);
        };
        let features = EngineKind::Neural.features(face.embedding.values());
        Ok(Some((photo.source, features)))
    })?;
    let model = train::for_embeddings(embeddings.into_iter().flatten().collect());
    Ok(postcard::to_stdvec(&model)?)
}

fn observe(
    model: &Model,
    arguments: &TrainArguments,
    same: &SamePeople,
) -> Result<Vec<ObservedSet>> {
    let observer = Observer {
        kind: model.kind,
        engine: model
            .engine
            .as_ref()
            .context("this engine reads no photos")?,
    };
    let mut sets = Vec::new();
    for (place, folder) in arguments.folders.iter().enumerate() {
        eprintln!("Training the thresholds on {}", folder.display());
        let set = observer.observe(
            place,
            &read_portraits(folder, arguments.step(folder), same)?,
        );
        ensure!(
            set.is_enough_to_learn_from(),
            "cannot train on {}: too few of its people have a clear face",
            folder.display()
        );
        sets.push(set);
    }
    Ok(sets)
}

fn training_photos(arguments: &TrainArguments) -> Result<Vec<LabelledPhoto>> {
    let mut photos = Vec::new();
    for (camera, folder) in arguments.folders.iter().enumerate() {
        let of_camera = photos_of_camera(folder, camera, arguments.step(folder))
            .with_context(|| format!("cannot train on {}", folder.display()))?;
        photos.extend(of_camera);
    }
    Ok(photos)
}

/// The photos of every `step`th person, in order of name.
fn photos_of_camera(folder: &Path, camera: usize, step: usize) -> Result<Vec<LabelledPhoto>> {
    let rows = read_landmarks(&folder.join("landmarks.csv")).context("in landmarks.csv")?;
    let mut rows_by_person = BTreeMap::<_, Vec<LandmarksRow>>::new();
    for row in rows {
        let subject_folder = row.image.parent().map(Path::to_owned);
        rows_by_person.entry(subject_folder).or_default().push(row);
    }
    let people = rows_by_person.len() / step;
    ensure!(
        people >= LEAST_PEOPLE,
        "it has {people} people to train on, and needs {LEAST_PEOPLE}"
    );
    let mut photos = Vec::new();
    for (person, rows) in rows_by_person.into_values().step_by(step).enumerate() {
        for row in rows {
            photos.push(LabelledPhoto {
                source: Source { camera, person },
                path: folder.join(row.image),
                shape: row.shape,
            });
        }
    }
    Ok(photos)
}

struct LandmarksRow {
    /// From the folder that holds `landmarks.csv`.
    image: PathBuf,
    shape: Shape,
}

/// A header, then for each image its path and `x0,y0` to `x47,y47`.
fn read_landmarks(file: &Path) -> Result<Vec<LandmarksRow>> {
    let mut reader = csv::ReaderBuilder::new()
        .trim(csv::Trim::All)
        .from_path(file)?;
    ensure!(
        is_landmarks_header(reader.headers()?),
        "the first line must be `image,x0,y0,...,x47,y47`, separated by commas"
    );
    let mut rows = Vec::new();
    for record in reader.deserialize() {
        let (image, coordinates): (PathBuf, Vec<f32>) = record?;
        let shape = std::array::from_fn(|node| Vec2::from_slice(&coordinates[2 * node..]));
        ensure!(
            is_face_in_pixels(&shape),
            "the landmarks of {} are not a face's, in pixels",
            image.display()
        );
        rows.push(LandmarksRow { image, shape });
    }
    Ok(rows)
}

fn is_landmarks_header(header: &StringRecord) -> bool {
    let mut expected = vec!["image".to_owned()];
    for node in 0..LANDMARKS {
        expected.extend([format!("x{node}"), format!("y{node}")]);
    }
    header.iter().map(str::to_lowercase).eq(expected)
}

fn is_face_in_pixels(shape: &Shape) -> bool {
    let [left, right] = EYE_CORNERS.map(|node| shape[node]);
    shape.iter().all(|point| point.is_finite()) && left.distance(right) >= MIN_EYE_SPAN
}
