//! Reading photos from their files, on all cores.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::folder::PhotoFile;
use super::progress;
use crate::eval::People;
use crate::model::Model;
use crate::vision::decode::EncodedImage;
use crate::vision::{Engine, Face};

/// What `read` gives for each photo, with a progress bar while it is collected.
fn read_each<P: AsRef<Path> + Sync, T: Send>(
    photos: &[P],
    read: impl Fn(&P, &EncodedImage) -> Result<T> + Send + Sync,
) -> impl IndexedParallelIterator<Item = Result<T>> {
    let bar = progress::of_items(photos.len(), "photos");
    photos.par_iter().map(move |photo| {
        bar.inc(1);
        let bytes = fs::read(photo)?;
        read(photo, &EncodedImage::open(&bytes)?)
    })
}

/// Stops at a photo that cannot be read, and names it.
pub fn read_all<P: AsRef<Path> + Sync, T: Send>(
    photos: &[P],
    read: impl Fn(&P, &EncodedImage) -> Result<T> + Send + Sync,
) -> Result<Vec<T>> {
    read_each(photos, read)
        .zip(photos)
        .map(|(result, photo)| result.with_context(|| photo.as_ref().display().to_string()))
        .collect()
}

/// What was read from the photos of a folder, to measure accuracy on.
pub struct Readings<T> {
    /// The photos that gave something.
    pub found: Vec<PhotoFile>,
    /// What each of `found` gave.
    pub faces: Vec<T>,
    /// Places in `found`, by subject.
    pub people: People,
    pub missed: Vec<PhotoFile>,
}

impl<T: Send> Readings<T> {
    /// Goes on past each photo that gives nothing, and says why it does not.
    pub fn of(
        photos: Vec<PhotoFile>,
        read: impl Fn(&EncodedImage) -> Result<T> + Sync,
    ) -> Result<Self> {
        let results: Vec<Result<T>> = read_each(&photos, |_, image| read(image)).collect();
        let mut found = Vec::new();
        let mut faces = Vec::new();
        let mut missed = Vec::new();
        for (photo, result) in photos.into_iter().zip(results) {
            match result {
                Ok(face) => {
                    found.push(photo);
                    faces.push(face);
                }
                Err(error) => {
                    eprintln!("{}: {error:#}", photo.path.display());
                    missed.push(photo);
                }
            }
        }
        let subjects: Vec<&String> = found.iter().map(|photo| &photo.subject).collect();
        let people = People::of(&subjects);
        ensure!(
            people.0.len() >= 2,
            "measuring takes faces of at least two subjects"
        );
        Ok(Self {
            found,
            faces,
            people,
            missed,
        })
    }
}

/// The most prominent face in a photo.
pub fn main_face(model: &Model, image: &EncodedImage) -> Result<Face> {
    engine_of(model)?
        .main_face(image)?
        .context("no face was found")
}

pub fn engine_of(model: &Model) -> Result<&Engine> {
    model.engine.as_ref().context("this engine reads no photos")
}
