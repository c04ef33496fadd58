//! Line and scatter charts, as SVG.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::prelude::*;

/// The RGB colours of a chart's lines, in order.
pub const COLOURS: [[u8; 3]; 6] =
    [[31, 119, 180], [255, 127, 14], [44, 160, 44], [214, 39, 40], [148, 103, 189], [140, 86, 75]];
const RESIDUAL_COLOUR: RGBColor = RGBColor(70, 78, 88);
/// An axis spans at least this much, and reaches this factor beyond the values.
const MIN_SPAN: f64 = 1e-3;
const MARGIN: f64 = 1.05;
const FONT: (&str, u32) = ("sans-serif", 15);

/// How a chart shows its points.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// Thick lines, on axes that include the origin.
    Curves,
    /// Thin lines over time, on axes that fit them.
    Series,
    /// A thin grey line over time, with zero in the middle.
    Residual,
    /// Dots, on equal axes about the origin.
    Scatter,
}

/// One chart.
pub struct Chart<'a> {
    /// The labels of the x and y axes.
    pub axes: [&'a str; 2],
    /// The `[x, y]` points of each line.
    pub lines: Vec<Vec<[f64; 2]>>,
    /// A label for each line, or empty for no legend.
    pub legend: Vec<String>,
    pub style: Style,
}

/// Draws the charts side by side in one SVG image. `size` is the width and height of each, in pixels.
pub fn svg(charts: &[Chart], size: (u32, u32)) -> Result<String, Box<dyn std::error::Error>> {
    let mut svg = String::new();
    let root = SVGBackend::with_string(&mut svg, (size.0 * charts.len() as u32, size.1)).into_drawing_area();
    root.fill(&WHITE)?;
    root.split_evenly((1, charts.len())).iter().zip(charts).try_for_each(|(area, chart)| chart.draw(area))?;
    root.present()?;
    drop(root);
    Ok(svg)
}

impl Chart<'_> {
    /// The range of the x axis (0) or the y axis (1).
    fn range(&self, axis: usize) -> Range<f64> {
        let extent = |axis: usize, start: (f64, f64)| {
            self.lines
                .iter()
                .flatten()
                .fold(start, |(low, high), point| (low.min(point[axis]), high.max(point[axis])))
        };
        let reach = |axis: usize| {
            let (low, high) = extent(axis, (0.0, MIN_SPAN));
            MARGIN * high.max(-low)
        };
        match (self.style, axis) {
            (Style::Curves, _) => {
                let ((low, high), margin) = (extent(axis, (0.0, MIN_SPAN)), [1.0, MARGIN][axis]);
                low * margin..high * margin
            }
            (Style::Scatter, _) => -reach(0).max(reach(1))..reach(0).max(reach(1)),
            (Style::Residual, 1) => -reach(1)..reach(1),
            (Style::Series | Style::Residual, _) => {
                let (low, high) = Some(extent(axis, (f64::MAX, f64::MIN)))
                    .filter(|(low, high)| low <= high)
                    .unwrap_or_default();
                let margin = if high - low < MIN_SPAN {
                    MIN_SPAN * high.abs().max(1.0)
                } else {
                    [0.0, MARGIN - 1.0][axis] * (high - low)
                };
                low - margin..high + margin
            }
        }
    }

    fn draw(&self, area: &DrawingArea<SVGBackend, Shift>) -> Result<(), Box<dyn std::error::Error>> {
        let is_over_time = matches!(self.style, Style::Series | Style::Residual);
        let mut chart = ChartBuilder::on(area)
            .margin(if is_over_time { 6 } else { 14 })
            .margin_right(14)
            .x_label_area_size(40)
            .y_label_area_size(if is_over_time { 76 } else { 66 })
            .build_cartesian_2d(self.range(0), self.range(1))?;
        chart
            .configure_mesh()
            .x_desc(self.axes[0])
            .y_desc(self.axes[1])
            .x_labels(if is_over_time { 14 } else { 7 })
            .y_labels(if is_over_time { 7 } else { 11 })
            .x_label_formatter(&tick_label)
            .y_label_formatter(&tick_label)
            .max_light_lines(0)
            .label_style(FONT)
            .draw()?;
        for (index, (line, &[red, green, blue])) in self.lines.iter().zip(COLOURS.iter().cycle()).enumerate()
        {
            let colour =
                if self.style == Style::Residual { RESIDUAL_COLOUR } else { RGBColor(red, green, blue) };
            let (style, points) =
                (colour.stroke_width(if is_over_time { 1 } else { 2 }), line.iter().map(|&[x, y]| (x, y)));
            let drawn = match self.style {
                Style::Scatter => {
                    chart.draw_series(points.map(|point| Circle::new(point, 2, colour.mix(0.35).filled())))?
                }
                _ => chart.draw_series(LineSeries::new(points, style))?,
            };
            if let Some(label) = self.legend.get(index) {
                drawn.label(label).legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
            }
        }
        if !self.legend.is_empty() {
            // Put the legend in the upper corner that the curves leave free.
            let starts_positive = self.lines[0].first().is_some_and(|first| first[1] > 0.0);
            let corner = if starts_positive {
                SeriesLabelPosition::UpperRight
            } else {
                SeriesLabelPosition::UpperLeft
            };
            chart
                .configure_series_labels()
                .position(corner)
                .background_style(WHITE)
                .label_font(FONT)
                .draw()?;
        }
        Ok(())
    }
}

/// A tick's value without the rounding error of the steps that led to it.
fn tick_label(value: &f64) -> String {
    ((value * 1e9).round() / 1e9 + 0.0).to_string()
}
