//! `likeness train` for `gabor`: the parts before the thresholds.

use anyhow::{Result, ensure};

use super::reading::read_all;
use super::training_photos::TrainingPhoto;
use crate::model::{EngineKind, built_in_features_and_bits};
use crate::train::{self, Lesson, Sample};
use crate::vision::Engine;
use crate::vision::decode::{EncodedImage, PictureSource};
use crate::vision::gabor::Gabor;
use crate::vision::gabor::bunch::BunchGraph;

/// The parts of a model, in the order in which they are learnt.
#[derive(Clone, Copy, PartialEq, PartialOrd, clap::ValueEnum)]
pub enum ModelPart {
    /// The bunch graph. Stored features do not compare with those of another
    Graph,
    /// The face finder, and the judge of graphs
    Finder,
    /// The norm and the projection, which make the bits
    Bits,
    /// The model keeps its id
    Thresholds,
}

/// A model file's first two parts. Those before `first` are the built-in model's.
pub fn train_gabor(
    photos: &[TrainingPhoto],
    first: ModelPart,
    teacher: Option<&Engine>,
) -> Result<Vec<u8>> {
    ensure!(
        teacher.is_some() || photos.iter().all(|photo| photo.shape.is_some()),
        "a folder without a landmarks.csv takes the neural models; run `likeness models pull`"
    );
    let built_in = built_in_features_and_bits(EngineKind::Gabor);
    let (mut gabor, _): (Gabor, _) = postcard::take_from_bytes(built_in)?;
    if first == ModelPart::Graph {
        let labelled = samples(photos, &gabor.bunch, None)?;
        ensure!(!labelled.is_empty(), "no folder has a landmarks.csv");
        eprintln!("Training the bunch graph on {} photos", labelled.len());
        gabor.bunch = train::bunch_graph(&labelled);
    }
    let samples = samples(photos, &gabor.bunch, teacher)?;
    if first <= ModelPart::Finder {
        eprintln!("Training the finder on {} photos", samples.len());
        gabor = train::around_graph(gabor.bunch, &samples);
    }
    eprintln!("Training the projection on {} photos", samples.len());
    Ok(postcard::to_stdvec(&train::for_graphs(gabor, &samples))?)
}

/// Of the photos that have landmarks, or get them with the teacher's help.
fn samples(
    photos: &[TrainingPhoto],
    bunch: &BunchGraph,
    teacher: Option<&Engine>,
) -> Result<Vec<Sample>> {
    let samples = read_all(photos, |photo, image| sample(photo, image, bunch, teacher))?;
    Ok(samples.into_iter().flatten().collect())
}

fn sample(
    photo: &TrainingPhoto,
    image: &EncodedImage,
    bunch: &BunchGraph,
    teacher: Option<&Engine>,
) -> Result<Option<Sample>> {
    let picture = image.decode()?;
    let lesson = match teacher {
        Some(teacher) => Lesson::of(teacher, image)?,
        None => None,
    };
    let fitted = || Some(lesson.as_ref()?.shape(&picture, bunch));
    let Some(shape) = photo.shape.or_else(fitted) else {
        return Ok(None);
    };
    let lesson = lesson.filter(|lesson| lesson.agrees_with(&shape, bunch));
    let is_trusted = photo.shape.is_some() || lesson.is_some();
    Ok(is_trusted.then(|| Sample {
        source: photo.source,
        picture,
        shape,
        embedding: lesson.map(|lesson| lesson.embedding),
    }))
}
