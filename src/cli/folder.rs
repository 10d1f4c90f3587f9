//! Folders of `<subject>/<image>`, as people's computers leave them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use walkdir::WalkDir;

const CLUTTER: [&str; 4] = ["Thumbs.db", "desktop.ini", "__MACOSX", "@eaDir"];

pub struct PhotoFile {
    pub subject: String,
    pub path: PathBuf,
}

fn is_clutter(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
        || CLUTTER
            .iter()
            .any(|clutter| name.eq_ignore_ascii_case(clutter))
}

/// Every file under each subject's folder, in order of name.
pub fn photos(folder: &Path) -> Result<Vec<PhotoFile>> {
    let walk = WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    let mut photos = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_clutter(entry.file_name())) {
        let entry = entry.with_context(|| format!("cannot read {}", folder.display()))?;
        let path = entry.path();
        if entry.file_type().is_file() && entry.depth() > 1 {
            let subject = path
                .strip_prefix(folder)?
                .iter()
                .next()
                .and_then(OsStr::to_str);
            let subject = subject.with_context(|| {
                format!(
                    "the folder of {} has a name that is not UTF-8",
                    path.display()
                )
            })?;
            photos.push(PhotoFile {
                subject: subject.to_owned(),
                path: path.to_owned(),
            });
        } else if entry.file_type().is_file() && image::ImageFormat::from_path(path).is_ok() {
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

/// Drawn only on a terminal.
pub fn progress(length: u64, counts: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{wide_bar}} {counts}, {{eta}} left"))
        .expect("a valid template");
    ProgressBar::new(length)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
}
