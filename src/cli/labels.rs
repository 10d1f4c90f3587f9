//! The CSV files that say more about a folder's photos than its layout does.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

fn read_rows(file: &Path) -> Result<Vec<Vec<String>>> {
    let read = || {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .trim(csv::Trim::All)
            .from_path(file)?;
        let mut rows: Vec<Vec<String>> = reader.deserialize().collect::<csv::Result<_>>()?;
        rows.retain(|row| row.iter().any(|cell| !cell.is_empty()));
        ensure!(
            rows.iter().all(|row| row.len() >= 2),
            "each line needs at least two columns, separated by commas"
        );
        Ok(rows)
    };
    read().with_context(|| format!("in {}", file.display()))
}

/// A photo, and the groups that it is in, each as `column: value`.
pub struct GroupedPhoto {
    /// From the folder of photos.
    pub path: PathBuf,
    pub groups: Vec<String>,
}

/// A header that starts with `file`, then for each photo its path and its groups.
pub fn read_groups(file: &Path) -> Result<Vec<GroupedPhoto>> {
    let rows = read_rows(file)?;
    let Some((header, photos)) = rows
        .split_first()
        .filter(|(header, _)| header[0].eq_ignore_ascii_case("file"))
    else {
        bail!(
            "in {}: the first line must name the columns, starting with `file`",
            file.display()
        );
    };
    let grouped = |row: &Vec<String>| {
        let cells = header
            .iter()
            .zip(row)
            .skip(1)
            .filter(|(_, value)| !value.is_empty());
        GroupedPhoto {
            path: row[0].replace('\\', "/").into(),
            groups: cells
                .map(|(column, value)| format!("{column}: {value}"))
                .collect(),
        }
    };
    Ok(photos.iter().map(grouped).collect())
}

/// The subjects who are one person under several names.
#[derive(Default)]
pub struct SamePeople {
    /// For each such subject, the name that stands for the person.
    person_of: HashMap<String, String>,
}

impl SamePeople {
    /// Two subjects' names on each line. Without a file, every subject is another person.
    pub fn read(file: Option<&Path>) -> Result<Self> {
        let mut same = Self::default();
        for row in file.map(read_rows).transpose()?.unwrap_or_default() {
            let [person, other] = [&row[0], &row[1]].map(|name| same.person(name).to_owned());
            for known in same.person_of.values_mut().filter(|known| **known == other) {
                known.clone_from(&person);
            }
            same.person_of.insert(other, person);
        }
        Ok(same)
    }

    pub fn person<'a>(&'a self, subject: &'a str) -> &'a str {
        self.person_of.get(subject).map_or(subject, String::as_str)
    }
}
