//! The photos that `likeness train` learns features and bits from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::folder::list_photos;
use super::labels::read_groups;
use super::landmarks::read_landmarks;
use crate::train::Source;
use crate::vision::gabor::bunch::Shape;

/// In each folder, after any are held out.
const LEAST_PEOPLE: usize = 10;

pub struct TrainingPhoto {
    pub source: Source,
    pub path: PathBuf,
    /// If its folder has a `landmarks.csv`.
    pub shape: Option<Shape>,
}

impl AsRef<Path> for TrainingPhoto {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

/// A photo's path, and its landmarks.
type ListedPhoto = (PathBuf, Option<Shape>);

/// The photos of every `step`th person, in order of person.
pub fn photos_of_camera(folder: &Path, camera: usize, step: usize) -> Result<Vec<TrainingPhoto>> {
    let people = people(folder)?;
    let count = people.len() / step;
    ensure!(
        count >= LEAST_PEOPLE,
        "it has {count} people to train on, and needs {LEAST_PEOPLE}"
    );
    let mut photos = Vec::new();
    for (person, own) in people.into_iter().step_by(step).enumerate() {
        let source = Source { camera, person };
        for (path, shape) in own {
            photos.push(TrainingPhoto {
                source,
                path,
                shape,
            });
        }
    }
    Ok(photos)
}

/// Those that `landmarks.csv` lists, or else `groups.csv`, or else all.
fn people(folder: &Path) -> Result<Vec<Vec<ListedPhoto>>> {
    let landmarks = folder.join("landmarks.csv");
    let groups = folder.join("groups.csv");
    if landmarks.exists() {
        let rows = read_landmarks(&landmarks).context("in landmarks.csv")?;
        let photos = rows
            .into_iter()
            .map(|row| (folder.join(row.image), Some(row.shape)));
        Ok(by_subject_folder(photos))
    } else if groups.exists() {
        let photos = read_groups(&groups)?.into_iter();
        Ok(photos
            .map(|photo| vec![(folder.join(photo.path), None)])
            .collect())
    } else {
        let photos = list_photos(folder)?.into_iter();
        Ok(by_subject_folder(photos.map(|photo| (photo.path, None))))
    }
}

/// In order of name.
fn by_subject_folder(photos: impl Iterator<Item = ListedPhoto>) -> Vec<Vec<ListedPhoto>> {
    let mut people = BTreeMap::<_, Vec<_>>::new();
    for (path, shape) in photos {
        let subject_folder = path.parent().map(Path::to_owned);
        people
            .entry(subject_folder)
            .or_default()
            .push((path, shape));
    }
    people.into_values().collect()
}
