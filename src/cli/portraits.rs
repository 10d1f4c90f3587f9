//! The photos that `likeness train` learns thresholds from: one of each person in a folder.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::folder::list_photos;
use super::labels::{GroupedPhoto, SamePeople, read_groups};
use crate::train::corpus::Portrait;

/// The first photo of every `step`th person. If the folder has a `groups.csv`, each photo that it
/// lists is another person's, and no others count.
pub fn read_portraits(folder: &Path, step: usize, same: &SamePeople) -> Result<Vec<Portrait>> {
    let groups_file = folder.join("groups.csv");
    let photos = if groups_file.exists() {
        read_groups(&groups_file)?
    } else {
        first_photos(folder, same)?
    };
    let read = |GroupedPhoto { path, groups }| {
        let path = folder.join(path);
        let file = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Portrait { file, groups })
    };
    photos.into_iter().step_by(step).map(read).collect()
}

fn first_photos(folder: &Path, same: &SamePeople) -> Result<Vec<GroupedPhoto>> {
    let mut seen = HashSet::new();
    let mut photos = Vec::new();
    for photo in list_photos(folder)? {
        if seen.insert(same.person(&photo.subject).to_owned()) {
            let path = photo.path.strip_prefix(folder)?.to_owned();
            photos.push(GroupedPhoto {
                path,
                groups: Vec::new(),
            });
        }
    }
    Ok(photos)
}
