//! Results as rows of text, for a terminal or a page.

use std::fmt;

use html_escape::encode_safe;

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

    pub fn html(&self) -> String {
        let mut html = String::from("<table>");
        for row in &self.rows {
            html += "<tr>";
            for cell in row {
                html += &format!("<td>{}</td>", encode_safe(cell));
            }
            html += "</tr>";
        }
        html + "</table>"
    }

    fn column_width(&self, column: usize) -> usize {
        let widths = self.rows.iter().map(|row| row[column].chars().count());
        widths.max().unwrap_or(0)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.title)?;
        for row in &self.rows {
            if row.iter().all(String::is_empty) {
                continue;
            }
            for (column, cell) in row.iter().enumerate() {
                let width = self.column_width(column);
                if column == 0 {
                    write!(out, "  {cell:<width$}")?;
                } else {
                    write!(out, "  {cell:>width$}")?;
                }
            }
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

/// A dash where there was nothing to measure.
pub fn decimal(value: f64) -> String {
    if value.is_finite() {
        format!("{value:.4}")
    } else {
        "-".into()
    }
}
