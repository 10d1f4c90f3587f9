//! `likeness eval`

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use serde_json::json;

use super::folder::{self, PhotoFile};
use super::settings::Settings;
use super::suites;
use crate::dfm::encoding::{Competition, Encoding, Values};
use crate::dfm::features::Features;
use crate::eval::standard::{Trial, cosine_distance};
use crate::eval::table::percent;
use crate::eval::{People, pairs};
use crate::model::{EngineKind, Model};
use crate::vision::Face;
use crate::vision::decode::EncodedImage;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder of `<subject>/<image>`
    folder: PathBuf,
    /// The engine [default: neural if its models are installed, else gabor]
    #[arg(long)]
    engine: Option<EngineKind>,
    /// What competes for the bits, with gabor
    #[arg(long, default_value = "whitened")]
    values: Values,
    /// The rate at which the service's decisions are tried
    #[arg(long, default_value_t = 0.001, value_name = "RATE")]
    false_accept_rate: f64,
    /// Also measure pair accuracy on a list in LFW's format
    #[arg(long, value_name = "FILE")]
    pairs: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "The theses' experiments")]
    suites: suites::Arguments,
}

/// What was read from the photos of a folder.
pub struct Readings<T> {
    pub found: Vec<(PhotoFile, T)>,
    pub missed: Vec<PhotoFile>,
}

impl<T: Send> Readings<T> {
    /// Reads on all cores, and says of each photo that gives nothing why.
    pub fn of(folder: &Path, read: impl Fn(&EncodedImage) -> Result<T> + Sync) -> Result<Self> {
        let files = folder::photos(folder)?;
        let bar = folder::progress(files.len() as u64, "{pos} of {len} photos");
        let results: Vec<Result<T>> = files
            .par_iter()
            .inspect(|_| bar.inc(1))
            .map(|file| read(&EncodedImage::open(&fs::read(&file.path)?)?))
            .collect();
        bar.finish_and_clear();
        let mut readings = Self {
            found: Vec::new(),
            missed: Vec::new(),
        };
        for (file, result) in files.into_iter().zip(results) {
            match result {
                Ok(reading) => readings.found.push((file, reading)),
                Err(error) => {
                    eprintln!("{}: {error:#}", file.path.display());
                    readings.missed.push(file);
                }
            }
        }
        ensure!(
            readings.people().0.len() >= 2,
            "measuring takes faces of at least two subjects"
        );
        Ok(readings)
    }

    pub fn people(&self) -> People {
        People::of(&Vec::from_iter(
            self.found.iter().map(|(file, _)| &file.subject),
        ))
    }
}

pub fn main_face(model: &Model, photo: &EncodedImage) -> Result<Face> {
    model
        .engine
        .as_ref()
        .context("this engine reads no photos")?
        .faces(photo, 1)?
        .pop()
        .context("no face was found")
}

pub fn run(settings: &Settings, arguments: Arguments) -> Result<()> {
    if let Some(suite) = arguments.suites.suite {
        return suites::run(suite, &arguments.folder, arguments.suites, arguments.json);
    }
    let models = super::models::load(settings)?;
    let Arguments {
        false_accept_rate,
        values,
        ..
    } = arguments;
    ensure!(
        (1e-9..=0.1).contains(&false_accept_rate),
        "--false-accept-rate must be from 0.000000001 to 0.1"
    );
    let engine = arguments.engine.unwrap_or(if values == Values::Whitened {
        models.best()
    } else {
        EngineKind::Gabor
    });
    ensure!(
        engine == EngineKind::Gabor || values == Values::Whitened,
        "--values needs --engine gabor"
    );
    let model = models
        .get(engine)
        .context("the neural engine's models are not installed; run `likeness models pull`")?;
    let read_pairs = |file: &PathBuf| {
        (|| pairs::parse(&fs::read_to_string(file)?))()
            .with_context(|| format!("in {}", file.display()))
    };
    let pairs = arguments.pairs.as_ref().map(read_pairs).transpose()?;

    let readings = Readings::of(&arguments.folder, |photo| {
        Ok(engine.features(main_face(&model, photo)?.description))
    })?;
    let (people, faces) = (
        readings.people(),
        Vec::from_iter(readings.found.iter().map(|(_, face)| face.clone())),
    );
    let encoding = Encoding::new(values, Competition::ByModelGraph, 48);
    let trial = Trial {
        model: &model,
        encoding,
        false_accept_rate,
        people: &people,
        faces: &faces,
    };
    let pair_accuracy = pairs
        .map(|pairs| pair_accuracy(&pairs, &readings, &trial))
        .transpose()?;
    eprintln!(
        "Read {} faces; trying them in collections of several sizes",
        faces.len()
    );
    let (results, photos, missed) = (
        trial.run(),
        faces.len() + readings.missed.len(),
        readings.missed.len(),
    );

    if arguments.json {
        let mut report = json!({"engine": engine, "model": model.id, "subjects": people.0.len(), "photos": photos, "faces_not_found": missed});
        (report["pair_accuracy"], report["pair_accuracy_cosine"]) = (
            json!(pair_accuracy.map(|both| both[0])),
            json!(pair_accuracy.map(|both| both[1])),
        );
        json!(results)
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| report[name] = value.clone());
        println!("{report:#}");
        return Ok(());
    }
    println!(
        "{photos} photos of {} subjects, with the model {}; faces not found: {missed}",
        people.0.len(),
        model.id
    );
    if let Some([bits, cosine]) = pair_accuracy {
        println!(
            "Pair accuracy: {} (by cosine on the same features: {})",
            percent(bits),
            percent(cosine)
        );
    }
    results
        .tables(false_accept_rate)
        .iter()
        .for_each(|table| print!("\n{table}"));
    Ok(())
}

/// Of b-strings, and of cosine on the features.
fn pair_accuracy(
    pairs: &[pairs::Pair],
    readings: &Readings<Features>,
    trial: &Trial,
) -> Result<[f64; 2]> {
    let key = |file: &PhotoFile| {
        (
            file.subject.clone(),
            file.path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
        )
    };
    let found = readings
        .found
        .iter()
        .enumerate()
        .map(|(place, (file, _))| (key(file), Some(place)));
    let places: HashMap<_, _> = found
        .chain(readings.missed.iter().map(|file| (key(file), None)))
        .collect();
    if let Some((subject, name)) = pairs
        .iter()
        .flat_map(|pair| &pair.photos)
        .find(|photo| !places.contains_key(photo))
    {
        bail!("the pairs name the photo {subject}/{name}, which is not in the folder");
    }
    let accuracy = |distance: &dyn Fn(usize, usize) -> f32| {
        let distances = pairs
            .iter()
            .map(|pair| Some(distance(places[&pair.photos[0]]?, places[&pair.photos[1]]?)));
        pairs::accuracy(pairs, &Vec::from_iter(distances))
    };
    let bits = trial.bits_in_full_collection();
    Ok([
        accuracy(&|a, b| bits[a].differing(&bits[b]) as f32),
        accuracy(&|a, b| cosine_distance(&trial.faces[a], &trial.faces[b])),
    ])
}
