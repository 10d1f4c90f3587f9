//! A suite's results: tables for the terminal, JSON for scripts, and one self-contained page with
//! the plots.

use base64::prelude::{BASE64_STANDARD, Engine};
use html_escape::encode_safe;
use image::DynamicImage;
use serde_json::Value;

use super::plot::Plot;
use super::table::Table;
use crate::vision::png;

pub struct Report {
    pub title: String,
    pub sections: Vec<Section>,
    pub json: Value,
}

pub enum Section {
    Table(Table),
    Plot(Plot),
    Figures { title: String, figures: Vec<Figure> },
}

pub struct Figure {
    pub caption: String,
    pub image: DynamicImage,
}

impl Report {
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        self.sections.iter().filter_map(|section| match section {
            Section::Table(table) => Some(table),
            _ => None,
        })
    }

    pub fn html(&self) -> anyhow::Result<String> {
        let title = encode_safe(&self.title);
        let style = include_str!("report.css");
        let mut sections = String::new();
        for section in &self.sections {
            sections += &section.html()?;
        }
        Ok(format!(
            "<!doctype html>\n<html lang=en><meta charset=utf-8><title>{title}</title>\
             <style>{style}</style><h1>{title}</h1>\n{sections}</html>\n"
        ))
    }
}

impl Section {
    fn html(&self) -> anyhow::Result<String> {
        Ok(match self {
            Self::Plot(plot) => section_html("plot", &plot.title, &plot.html()?),
            Self::Table(table) => section_html("wide", &table.title, &table.html()),
            Self::Figures { title, figures } => {
                let body: String = figures.iter().map(Figure::html).collect();
                section_html("wide", title, &body)
            }
        })
    }
}

fn section_html(class: &str, title: &str, body: &str) -> String {
    let title = encode_safe(title);
    format!("<section class={class}><h2>{title}</h2>{body}</section>\n")
}

impl Figure {
    fn html(&self) -> String {
        let data = BASE64_STANDARD.encode(png(&self.image));
        let caption = encode_safe(&self.caption);
        format!(
            "<figure><img alt=\"\" src=\"data:image/png;base64,{data}\">\
             <figcaption>{caption}</figcaption></figure>"
        )
    }
}
