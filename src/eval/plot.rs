//! Line plots, drawn as SVG.

use std::ops::Range;

use html_escape::encode_safe;
use plotters::prelude::*;

use super::metrics::Separation;

/// As 0xRRGGBB.
const LINE_COLOURS: [u32; 7] = [
    0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x444444,
];
/// The width and height, in pixels.
const PLOT_SIZE: (u32, u32) = (560, 340);
/// Keeps an axis from having no length when all values are equal.
const AXIS_PADDING: f64 = 1e-6;
/// A ROC curve runs from a false accept rate of 10^-3.5 to 1.
const ROC_STEPS: i32 = 35;
const ROC_STEPS_PER_DECADE: f64 = 10.0;

pub struct Plot {
    pub title: String,
    pub x_label: &'static str,
    pub y_label: &'static str,
    pub series: Vec<Series>,
}

/// One line of a plot.
pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

/// The true accept rate against the false accept rate, the latter as a power of ten.
pub fn roc_points(separation: &Separation) -> Vec<(f64, f64)> {
    (-ROC_STEPS..=0)
        .map(|step| f64::from(step) / ROC_STEPS_PER_DECADE)
        .map(|power| (power, separation.true_accept_rate(10f64.powf(power))))
        .collect()
}

impl Plot {
    pub fn roc(title: String, series: Vec<Series>) -> Self {
        Self {
            title,
            x_label: "false accept rate, as a power of ten",
            y_label: "true accept rate",
            series,
        }
    }

    pub fn rank1(title: &str, x_label: &'static str, series: Vec<Series>) -> Self {
        Self {
            title: title.into(),
            x_label,
            y_label: "rank-1",
            series,
        }
    }

    /// The drawing, and its legend below.
    pub fn html(&self) -> anyhow::Result<String> {
        let mut svg = String::new();
        self.draw(&mut svg)?;
        Ok(format!("{svg}<p>{}</p>", self.legend()))
    }

    fn draw(&self, svg: &mut String) -> anyhow::Result<()> {
        let (xs, ys): (Vec<f64>, Vec<f64>) = self
            .series
            .iter()
            .flat_map(|series| series.points.iter().copied())
            .filter(|(x, y)| x.is_finite() && y.is_finite())
            .unzip();
        let area = SVGBackend::with_string(svg, PLOT_SIZE).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin(12)
            .x_label_area_size(42)
            .y_label_area_size(58)
            .build_cartesian_2d(axis_range(&xs), axis_range(&ys))?;
        chart
            .configure_mesh()
            .x_desc(self.x_label)
            .y_desc(self.y_label)
            .max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .label_style(("sans-serif", 15))
            .draw()?;
        for (series, colour) in self.coloured_series() {
            let [_, red, green, blue] = colour.to_be_bytes();
            let style = RGBColor(red, green, blue).stroke_width(2);
            let points = series.points.iter().copied().filter(|(_, y)| y.is_finite());
            chart.draw_series(LineSeries::new(points, style))?;
        }
        Ok(())
    }

    fn legend(&self) -> String {
        let mut legend = String::new();
        for (series, colour) in self.coloured_series() {
            let name = encode_safe(&series.name);
            legend += &format!(r#"<span style="color:#{colour:06x}">&#9632; {name}</span> "#);
        }
        legend
    }

    fn coloured_series(&self) -> impl Iterator<Item = (&Series, u32)> {
        self.series.iter().zip(LINE_COLOURS.into_iter().cycle())
    }
}

fn axis_range(values: &[f64]) -> Range<f64> {
    let least = values.iter().copied().reduce(f64::min).unwrap_or(0.0);
    let most = values.iter().copied().reduce(f64::max).unwrap_or(1.0);
    least..most + AXIS_PADDING
}
