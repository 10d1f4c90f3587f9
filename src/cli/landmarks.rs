//! A folder's `landmarks.csv`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use csv::StringRecord;
use glam::Vec2;

use crate::vision::gabor::bunch::{LANDMARKS, Shape};

/// A corner of the left eye, and the same corner of the right.
const EYE_CORNERS: [usize; 2] = [6, 12];
/// Landmarks with those corners closer together than this are not a face's, or not in pixels.
const MIN_EYE_SPAN: f32 = 8.0;

pub struct LandmarksRow {
    /// From the folder that holds `landmarks.csv`.
    pub image: PathBuf,
    pub shape: Shape,
}

/// A header, then for each image its path and `x0,y0` to `x47,y47`.
pub fn read_landmarks(file: &Path) -> Result<Vec<LandmarksRow>> {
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
