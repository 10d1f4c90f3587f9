//! Results as rows of text, for a terminal or a page.

use std::fmt;

#[derive(Clone)]
pub struct Table {
    pub title: String,
    /// The first is the heading.
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(
        title: impl ToString,
        heading: &[&str],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let heading = heading.iter().map(ToString::to_string).collect();
        Self {
            title: title.to_string(),
            rows: [heading].into_iter().chain(rows).collect(),
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.title)?;
        let width = |column: usize| {
            self.rows
                .iter()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or(0)
        };
        for row in self
            .rows
            .iter()
            .filter(|row| row.iter().any(|cell| !cell.is_empty()))
        {
            write!(out, "  {:1$}", row[0], width(0))?;
            (1..row.len())
                .try_for_each(|column| write!(out, "  {:>1$}", row[column], width(column)))?;
            writeln!(out)?;
        }
        Ok(())
    }
}

/// A dash where there was nothing to measure.
pub fn percent(rate: f64) -> String {
    if rate.is_finite() {
        format!("{:.2}%", rate * 100.0)
    } else {
        "-".into()
    }
}

pub fn decimal(value: f64) -> String {
    if value.is_finite() {
        format!("{value:.4}")
    } else {
        "-".into()
    }
}
