//! Folders of `<subject>/<image>`, as people's computers leave them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use image::ImageFormat;
use walkdir::WalkDir;

const CLUTTER: [&str; 4] = ["Thumbs.db", "desktop.ini", "__MACOSX", "@eaDir"];

pub struct PhotoFile {
    pub subject: String,
    pub path: PathBuf,
}

impl AsRef<Path> for PhotoFile {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

/// Every file under each subject's folder, in order of name. Warns of photos outside those.
pub fn list_photos(folder: &Path) -> Result<Vec<PhotoFile>> {
    let entries = WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || !is_clutter(entry.file_name()));
    let mut photos = Vec::new();
    for entry in entries {
        let entry = entry.with_context(|| format!("cannot read {}", folder.display()))?;
        if !entry.file_type().is_file() {
            continue;
        }
        let path = entry.path();
        let is_in_subject_folder = entry.depth() > 1;
        if is_in_subject_folder {
            photos.push(PhotoFile {
                subject: subject_of(path, folder)?,
                path: path.to_owned(),
            });
        } else if ImageFormat::from_path(path).is_ok() {
            eprintln!(
                "{}: passed over, since it is in no subject's folder",
                path.display()
            );
        }
    }
    ensure!(
        !photos.is_empty(),
        "{} holds no photos laid out as <subject>/<image>",
        folder.display()
    );
    Ok(photos)
}

fn is_clutter(name: &OsStr) -> bool {
    let is_hidden = name.as_encoded_bytes().starts_with(b".");
    is_hidden
        || CLUTTER
            .iter()
            .any(|clutter| name.eq_ignore_ascii_case(clutter))
}

/// The name of the first folder on the way from `folder` to `photo`.
fn subject_of(photo: &Path, folder: &Path) -> Result<String> {
    let first_folder = photo.strip_prefix(folder)?.iter().next();
    let subject = first_folder.and_then(OsStr::to_str).with_context(|| {
        format!(
            "the folder of {} has a name that is not UTF-8",
            photo.display()
        )
    })?;
    Ok(subject.to_owned())
}
