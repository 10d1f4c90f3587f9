//! `likeness train`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::config::Config;
use super::labels::SamePeople;
use super::manifest::next_calibration_file;
use super::models;
use super::portraits::read_portraits;
use super::reading::{engine_of, read_all};
use super::train_gabor::{ModelPart, train_gabor};
use super::training_photos::{TrainingPhoto, photos_of_camera};
use crate::model::{EngineKind, Model, Registry, built_in_features_and_bits};
use crate::train;
use crate::train::corpus::{ObservedSet, Observer};

#[derive(clap::Args)]
pub struct TrainArguments {
    /// Folders of `<subject>/<image>`, one for each kind of camera
    #[arg(required = true, value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Leave every second person of this folder out of training, to measure on them
    #[arg(long, value_name = "FOLDER")]
    hold_out_half: Vec<PathBuf>,
    /// gabor, neural or one of your own. Of a network, only the norm and the thresholds are learnt
    #[arg(long, default_value = "gabor")]
    engine: EngineKind,
    /// The first part to learn. Those before it are the built-in model's
    #[arg(long, value_enum, default_value = "graph", value_name = "PART")]
    from: ModelPart,
    /// A CSV file with two subjects on each line who are one person
    #[arg(long, value_name = "FILE")]
    same_people: Option<PathBuf>,
    /// Where to write the model [default: the models' folder for an engine of your own, else
    /// model.bin]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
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
    let models = models::load(config)?;
    let installed = models::installed(&models, arguments.engine)?;
    let features_and_bits = features_and_bits(arguments, &installed, &models)?;
    let model = match arguments.engine {
        EngineKind::Gabor => Model::gabor(&features_and_bits)?,
        _ => installed.calibrated(&features_and_bits)?,
    };
    let sets = observe(&model, arguments, &same_people)?;
    let thresholds = train::thresholds::train(&model, &sets);
    let model_file = postcard::to_extend(&thresholds, features_and_bits)?;

    let output = match (&arguments.output, arguments.engine) {
        (Some(file), _) => file.clone(),
        (None, EngineKind::Own(_)) => next_calibration_file(&config.models_dir()?, &model),
        (None, _) => "model.bin".into(),
    };
    fs::write(&output, model_file).with_context(|| format!("cannot write {}", output.display()))?;
    println!("Wrote {}", output.display());
    Ok(())
}

/// A model file's first two parts.
fn features_and_bits(
    arguments: &TrainArguments,
    installed: &Model,
    models: &Registry,
) -> Result<Vec<u8>> {
    match (arguments.engine, arguments.from) {
        (EngineKind::Gabor | EngineKind::Neural, ModelPart::Thresholds) => {
            Ok(built_in_features_and_bits(arguments.engine).to_vec())
        }
        (EngineKind::Gabor, first) => {
            let neural = models.latest(EngineKind::Neural);
            let teacher = neural.as_ref().and_then(|model| model.engine.as_ref());
            train_gabor(&training_photos(arguments)?, first, teacher)
        }
        _ => train_norm(installed, &training_photos(arguments)?),
    }
}

/// Photos in which no face is found are left out.
fn train_norm(model: &Model, photos: &[TrainingPhoto]) -> Result<Vec<u8>> {
    let engine = engine_of(model)?;
    let embeddings = read_all(photos, |photo, image| {
        let face = engine.main_face(image)?;
        Ok(face.map(|face| (photo.source, model.kind.features(face.embedding.values()))))
    })?;
    let embeddings = Vec::from_iter(embeddings.into_iter().flatten());
    ensure!(!embeddings.is_empty(), "no face was found in any photo");
    Ok(postcard::to_stdvec(&train::for_embeddings(embeddings))?)
}

fn observe(
    model: &Model,
    arguments: &TrainArguments,
    same: &SamePeople,
) -> Result<Vec<ObservedSet>> {
    let observer = Observer {
        kind: model.kind,
        engine: engine_of(model)?,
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

fn training_photos(arguments: &TrainArguments) -> Result<Vec<TrainingPhoto>> {
    let mut photos = Vec::new();
    for (camera, folder) in arguments.folders.iter().enumerate() {
        let of_camera = photos_of_camera(folder, camera, arguments.step(folder))
            .with_context(|| format!("cannot train on {}", folder.display()))?;
        photos.extend(of_camera);
    }
    Ok(photos)
}
