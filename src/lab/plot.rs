//! Line charts, as SVG.

use plotters::coord::Shift;
use plotters::prelude::*;

/// The RGB colours of a chart's lines, in order.
pub const COLOURS: [[u8; 3]; 6] =
    [[31, 119, 180], [255, 127, 14], [44, 160, 44], [214, 39, 40], [148, 103, 189], [140, 86, 75]];
const FONT: (&str, u32) = ("sans-serif", 15);

/// One line chart. Its axes always include the origin.
pub struct Chart<'a> {
    /// The labels of the x and y axes.
    pub axes: [&'a str; 2],
    /// The `[x, y]` points of each line.
    pub lines: Vec<Vec<[f64; 2]>>,
    /// A label for each line, or empty for no legend.
    pub legend: Vec<String>,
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
    fn draw(&self, area: &DrawingArea<SVGBackend, Shift>) -> Result<(), Box<dyn std::error::Error>> {
        let [x_range, y_range] = [(0, 1.0), (1, 1.05)].map(|(axis, margin)| {
            let (low, high) = self.lines.iter().flatten().fold((0.0_f64, 1e-3_f64), |(low, high), point| {
                (low.min(point[axis]), high.max(point[axis]))
            });
            low * margin..high * margin
        });
        let mut chart = ChartBuilder::on(area)
            .margin(14)
            .x_label_area_size(40)
            .y_label_area_size(66)
            .build_cartesian_2d(x_range, y_range)?;
        chart
            .configure_mesh()
            .x_desc(self.axes[0])
            .y_desc(self.axes[1])
            .x_labels(7)
            .max_light_lines(0)
            .label_style(FONT)
            .draw()?;
        for (index, (line, &[red, green, blue])) in self.lines.iter().zip(COLOURS.iter().cycle()).enumerate()
        {
            let style = RGBColor(red, green, blue).stroke_width(2);
            let drawn = chart.draw_series(LineSeries::new(line.iter().map(|&[x, y]| (x, y)), style))?;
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
