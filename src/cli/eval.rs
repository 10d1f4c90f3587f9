//! `likeness eval`

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use strum::VariantNames;

use super::choices::one_of;
use super::config::Config;
use super::folder::{PhotoFile, list_photos};
use super::labels::{GroupedPhoto, SamePeople, read_groups};
use super::models;
use super::reading::{Readings, main_face};
use super::suites::{self, SuiteArguments};
use crate::dfm::calibration::{DEFAULT_FALSE_ACCEPT_RATE, FALSE_ACCEPT_RATES};
use crate::dfm::encoding::{ALL_LANDMARKS, Competition, Encoding, Values};
use crate::eval::People;
use crate::eval::groups::{self, GroupResults};
use crate::eval::pairs::{self, Pair};
use crate::eval::simulation::{Sighting, Simulator};
use crate::eval::standard::{Trial, TrialResults, cosine_distance};
use crate::eval::table::percent;
use crate::model::{EngineKind, Registry};

#[derive(clap::Args)]
pub struct EvalArguments {
    /// A folder of `<subject>/<image>`
    folder: PathBuf,
    /// gabor, neural or one of your own [default: neural if its models are installed, else gabor]
    #[arg(long)]
    engine: Option<EngineKind>,
    /// What competes for the bits, with gabor
    ///
    /// - whitened:   Z-scores, with what varies between photos of one person damped,
    ///   then rotated at random
    /// - z_scores:   Z-scores, as in the dissertation
    /// - deviations: Plain deviations from the mean, as in the dissertation
    #[arg(long, default_value = "whitened", verbatim_doc_comment)]
    #[arg(value_parser = one_of::<Values>(Values::VARIANTS))]
    values: Values,
    /// The rate at which the service's decisions are tried
    #[arg(long, default_value_t = DEFAULT_FALSE_ACCEPT_RATE, value_name = "RATE")]
    false_accept_rate: f64,
    /// Also measure pair accuracy on a list in LFW's format
    #[arg(long, value_name = "FILE")]
    pairs: Option<PathBuf>,
    /// Also count the strangers accepted within each group. A CSV file: `file`, then a column for
    /// each way to group the photos
    #[arg(long, value_name = "FILE")]
    groups: Option<PathBuf>,
    /// A CSV file with two subjects on each line who are one person, and so no strangers
    #[arg(long, value_name = "FILE")]
    same_people: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "The theses' experiments")]
    suites: SuiteArguments,
}

pub fn run(config: &Config, arguments: &EvalArguments) -> Result<()> {
    if let Some(suite) = arguments.suites.suite {
        return suites::run(suite, &arguments.folder, &arguments.suites, arguments.json);
    }
    let summary = measure(config, arguments)?;
    if arguments.json {
        println!("{:#}", summary.to_json());
    } else {
        summary.print(arguments.false_accept_rate);
    }
    Ok(())
}

fn measure(config: &Config, arguments: &EvalArguments) -> Result<EvalSummary> {
    let models = models::load(config)?;
    ensure!(
        FALSE_ACCEPT_RATES.contains(&arguments.false_accept_rate),
        "--false-accept-rate must be from 0.000000001 to 0.1"
    );
    let engine = choose_engine(arguments, &models)?;
    let model = models::installed(&models, engine)?;
    let pairs = arguments.pairs.as_deref().map(read_pairs).transpose()?;
    let grouped = arguments.groups.as_deref().map(read_groups).transpose()?;
    let same_people = SamePeople::read(arguments.same_people.as_deref())?;

    let mut readings = Readings::of(list_photos(&arguments.folder)?, |image| {
        Ok(Sighting::of(&model, main_face(&model, image)?))
    })?;
    let person_of = |photo: &PhotoFile| same_people.person(&photo.subject).to_owned();
    let persons = Vec::from_iter(readings.found.iter().map(person_of));
    readings.people = People::of(&persons);
    ensure!(
        readings.people.0.len() >= 2,
        "measuring takes faces of at least two people"
    );
    let encoding = Encoding::new(arguments.values, Competition::ByModelGraph, ALL_LANDMARKS);
    let simulator = Simulator::new(&model, encoding, arguments.false_accept_rate);
    let trial = Trial {
        simulator: &simulator,
        people: &readings.people,
        faces: &readings.faces,
    };
    let groups = match grouped {
        Some(grouped) => groups::measure(
            &simulator,
            &by_group(grouped, &readings, &arguments.folder)?,
        ),
        None => Vec::new(),
    };
    let pair_accuracy = match pairs {
        Some(pairs) => Some(measure_pairs(&pairs, &readings, &trial)?),
        None => None,
    };
    eprintln!(
        "Read {} faces; trying them in collections of several sizes",
        readings.faces.len()
    );
    Ok(EvalSummary {
        engine,
        model_id: model.id.clone(),
        subjects: readings.people.0.len(),
        photos: readings.found.len() + readings.missed.len(),
        faces_not_found: readings.missed.len(),
        pair_accuracy,
        results: trial.run(),
        groups,
    })
}

/// For each group, the first photo in it of each person.
fn by_group<'a>(
    grouped: Vec<GroupedPhoto>,
    readings: &'a Readings<Sighting>,
    folder: &Path,
) -> Result<BTreeMap<String, Vec<&'a Sighting>>> {
    let groups_of: HashMap<PathBuf, Vec<String>> = grouped
        .into_iter()
        .map(|photo| (folder.join(photo.path), photo.groups))
        .collect();
    let mut members = BTreeMap::<String, BTreeMap<usize, &Sighting>>::new();
    for (photo, person) in readings.people.photos() {
        for group in groups_of
            .get(&readings.found[photo].path)
            .into_iter()
            .flatten()
        {
            let people = members.entry(group.clone()).or_default();
            people.entry(person).or_insert(&readings.faces[photo]);
        }
    }
    ensure!(
        !members.is_empty(),
        "--groups names no photo of the folder; each path must be as <subject>/<image>"
    );
    Ok(members
        .into_iter()
        .map(|(group, people)| (group, people.into_values().collect()))
        .collect())
}

/// Only `gabor` has values other than whitened ones.
fn choose_engine(arguments: &EvalArguments, models: &Registry) -> Result<EngineKind> {
    if arguments.values == Values::Whitened {
        return Ok(arguments.engine.unwrap_or(models.best_engine()));
    }
    let engine = arguments.engine.unwrap_or(EngineKind::Gabor);
    ensure!(engine == EngineKind::Gabor, "--values needs --engine gabor");
    Ok(engine)
}

fn read_pairs(file: &Path) -> Result<Vec<Pair>> {
    let in_file = || format!("in {}", file.display());
    let text = fs::read_to_string(file).with_context(in_file)?;
    pairs::parse(&text).with_context(in_file)
}

#[derive(Clone, Copy)]
struct PairAccuracy {
    by_bstrings: f64,
    /// On the features that the b-strings are made from.
    by_cosine: f64,
}

fn measure_pairs(
    pairs: &[Pair],
    readings: &Readings<Sighting>,
    trial: &Trial,
) -> Result<PairAccuracy> {
    let paired_faces = faces_of_pairs(pairs, readings)?;
    let accuracy = |distance: &dyn Fn(usize, usize) -> f32| {
        let distances: Vec<Option<f32>> = paired_faces
            .iter()
            .map(|faces| faces.map(|(a, b)| distance(a, b)))
            .collect();
        pairs::accuracy(pairs, &distances)
    };
    let bits = trial.bits_in_full_collection();
    Ok(PairAccuracy {
        by_bstrings: accuracy(&|a, b| bits[a].differing(&bits[b]) as f32),
        by_cosine: accuracy(&|a, b| {
            cosine_distance(readings.faces[a].features(), readings.faces[b].features())
        }),
    })
}

/// The places of each pair's two faces in the readings. `None` if a photo gave no face.
fn faces_of_pairs(
    pairs: &[Pair],
    readings: &Readings<Sighting>,
) -> Result<Vec<Option<(usize, usize)>>> {
    let mut places = HashMap::new();
    for (place, photo) in readings.found.iter().enumerate() {
        places.insert(name_in_pairs(photo), Some(place));
    }
    for photo in &readings.missed {
        places.insert(name_in_pairs(photo), None);
    }
    let place_of = |photo: &(String, String)| {
        let (subject, name) = photo;
        places.get(photo).copied().with_context(|| {
            format!("the pairs name the photo {subject}/{name}, which is not in the folder")
        })
    };
    let mut paired_faces = Vec::new();
    for pair in pairs {
        let first = place_of(&pair.photos[0])?;
        let second = place_of(&pair.photos[1])?;
        paired_faces.push(first.zip(second));
    }
    Ok(paired_faces)
}

/// The subject, and the file's name without its extension.
fn name_in_pairs(photo: &PhotoFile) -> (String, String) {
    let stem = photo.path.file_stem().unwrap_or_default();
    (photo.subject.clone(), stem.to_string_lossy().into_owned())
}

struct EvalSummary {
    engine: EngineKind,
    model_id: String,
    subjects: usize,
    photos: usize,
    faces_not_found: usize,
    pair_accuracy: Option<PairAccuracy>,
    results: TrialResults,
    groups: Vec<GroupResults>,
}

impl EvalSummary {
    fn to_json(&self) -> Value {
        let mut summary = json!({
            "engine": self.engine.to_string(),
            "model": self.model_id,
            "subjects": self.subjects,
            "photos": self.photos,
            "faces_not_found": self.faces_not_found,
            "pair_accuracy": self.pair_accuracy.map(|accuracy| accuracy.by_bstrings),
            "pair_accuracy_cosine": self.pair_accuracy.map(|accuracy| accuracy.by_cosine),
            "groups": self.groups,
        });
        if let Value::Object(results) = json!(self.results) {
            for (name, value) in results {
                summary[name] = value;
            }
        }
        summary
    }

    fn print(&self, false_accept_rate: f64) {
        println!(
            "{} photos of {} subjects, with the model {}; faces not found: {}",
            self.photos, self.subjects, self.model_id, self.faces_not_found
        );
        if let Some(accuracy) = self.pair_accuracy {
            println!(
                "Pair accuracy: {} (by cosine on the same features: {})",
                percent(accuracy.by_bstrings),
                percent(accuracy.by_cosine)
            );
        }
        for table in self.results.tables(false_accept_rate) {
            print!("\n{table}");
        }
        if !self.groups.is_empty() {
            print!("\n{}", groups::table(&self.groups));
        }
    }
}
