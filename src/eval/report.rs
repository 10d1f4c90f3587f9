//! A suite's results: tables for the terminal, JSON for scripts, and one self-contained page with the plots.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::DynamicImage;
use plotters::prelude::*;
use serde_json::Value;

use super::metrics::Separation;
use super::table::Table;
use crate::vision::gabor::reconstruct::png;

pub struct Report {
    pub title: String,
    pub sections: Vec<Section>,
    pub json: Value,
}

pub enum Section {
    Table(Table),
    Plot(Plot),
    /// A title, and pictures with captions.
    Pictures(String, Vec<(String, DynamicImage)>),
}

pub type Series = (String, Vec<(f64, f64)>);

pub struct Plot {
    pub title: String,
    /// The names of x and y.
    pub axes: [&'static str; 2],
    pub series: Vec<Series>,
}

/// The false accept rates, as powers of ten, at which a ROC curve is drawn.
pub fn roc_points(separation: &Separation) -> Vec<(f64, f64)> {
    (0..=35)
        .map(|step| f64::from(step - 35) / 10.0)
        .map(|power| (power, separation.true_accept_rate(10f64.powf(power))))
        .collect()
}

impl Plot {
    pub fn roc(title: String, series: Vec<Series>) -> Self {
        Self {
            title,
            axes: ["false accept rate, as a power of ten", "true accept rate"],
            series,
        }
    }

    fn svg(&self) -> anyhow::Result<String> {
        const COLOURS: [u32; 7] = [
            0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x444444,
        ];
        let points = || {
            self.series
                .iter()
                .flat_map(|(_, points)| points)
                .filter(|(x, y)| x.is_finite() && y.is_finite())
        };
        let range = |values: Vec<f64>| {
            values.iter().copied().reduce(f64::min).unwrap_or(0.0)
                ..values.into_iter().reduce(f64::max).unwrap_or(1.0) + 1e-6
        };
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, (560, 340)).into_drawing_area();
        let (xs, ys) = (
            range(points().map(|point| point.0).collect()),
            range(points().map(|point| point.1).collect()),
        );
        let mut chart = ChartBuilder::on(&area)
            .margin(12)
            .x_label_area_size(42)
            .y_label_area_size(58)
            .build_cartesian_2d(xs, ys)?;
        let [x, y] = self.axes;
        chart
            .configure_mesh()
            .x_desc(x)
            .y_desc(y)
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .label_style(("sans-serif", 15))
            .draw()?;
        let mut legend = String::new();
        for ((name, points), colour) in self.series.iter().zip(COLOURS.into_iter().cycle()) {
            let [_, red, green, blue] = colour.to_be_bytes();
            chart.draw_series(LineSeries::new(
                points.iter().copied().filter(|point| point.1.is_finite()),
                RGBColor(red, green, blue).stroke_width(2),
            ))?;
            legend += &format!(
                r#"<span style="color:#{colour:06x}">&#9632; {}</span> "#,
                escaped(name)
            );
        }
        drop(chart);
        drop(area);
        Ok(format!("{svg}<p>{legend}</p>"))
    }
}

fn escaped(text: &str) -> String {
    html_escape::encode_safe(text).into_owned()
}

impl Section {
    fn html(&self) -> anyhow::Result<String> {
        let (title, class, body) = match self {
            Self::Plot(plot) => (&plot.title, "plot", plot.svg()?),
            Self::Table(Table { title, rows }) => {
                let row = |row: &Vec<String>| {
                    format!(
                        "<tr>{}</tr>",
                        String::from_iter(
                            row.iter().map(|cell| format!("<td>{}</td>", escaped(cell)))
                        )
                    )
                };
                (
                    title,
                    "wide",
                    format!("<table>{}</table>", String::from_iter(rows.iter().map(row))),
                )
            }
            Self::Pictures(title, pictures) => {
                let figure = |(caption, image): &(String, DynamicImage)| {
                    let (data, caption) = (BASE64_STANDARD.encode(png(image)), escaped(caption));
                    format!(
                        r#"<figure><img alt="" src="data:image/png;base64,{data}"><figcaption>{caption}</figcaption></figure>"#
                    )
                };
                (title, "wide", pictures.iter().map(figure).collect())
            }
        };
        Ok(format!(
            "<section class={class}><h2>{}</h2>{body}</section>\n",
            escaped(title)
        ))
    }
}

impl Report {
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.sections.iter().filter_map(|section| {
            if let Section::Table(table) = section {
                Some(table)
            } else {
                None
            }
        })
    }

    pub fn html(&self) -> anyhow::Result<String> {
        let (title, sections) = (
            escaped(&self.title),
            self.sections
                .iter()
                .map(Section::html)
                .collect::<anyhow::Result<String>>()?,
        );
        let style = include_str!("report.css");
        Ok(format!(
            "<!doctype html>\n<html lang=en><meta charset=utf-8><title>{title}</title><style>{style}</style><h1>{title}</h1>\n{sections}</html>\n"
        ))
    }
}
