//! The HTML page of a comparison or a fit: scores, overlays, residuals and a g-g diagram, with no script and no
//! outside file.

use std::error::Error;

use quick_xml::escape::escape;

use super::{Comparison, Score};
use crate::lab::plot::{COLOURS, Chart, Style, svg};
use crate::lab::series::Point;
use crate::math::Curve;
use crate::physics::GRAVITY;

const HEADING: &str = "<h1>Simulation against measurement</h1>";
const STYLE: &str = "body { font: 15px/1.4 system-ui, sans-serif; margin: 2em auto; max-width: 1120px; padding: 0 1em; color: #1c2530; overflow-wrap: anywhere }
h2 { border-top: 1px solid #d5dae0; padding-top: .7em; font-size: 1.25em } h3 { font-size: 1em; margin: 1.2em 0 0 }
svg { display: block; max-width: 100%; height: auto } pre { overflow-x: auto; background: #f5f6f8; padding: .8em }
.beside { display: flex; flex-wrap: wrap; gap: 1em 3em; align-items: flex-start } .beside > div { flex: 1 1 440px; min-width: 0; overflow-x: auto }
table { border-collapse: collapse; margin: .4em 0 1em } th, td { padding: .25em .7em; text-align: left } .scores :is(td, th) { white-space: nowrap } .scores :is(td, th) + * { text-align: right }
tr + tr { border-top: 1px solid #eef0f3 } small { color: #66717d; font-weight: normal; font-size: .9em } .warning { color: #a3360a }";
const WIDTH: u32 = 1120;
const OVERLAY_HEIGHT: u32 = 220;
const RESIDUAL_HEIGHT: u32 = 140;
const DIAGRAM_SIZE: (u32, u32) = (500, 470);
/// The g-g diagram shows at most this many points of each side.
const MAX_DOTS: usize = 2500;

/// Whether `head`, the start of a file, is that of an earlier page.
pub fn is_own_file(head: &[u8]) -> bool {
    let text = String::from_utf8_lossy(head);
    text.starts_with("<!doctype html>") && text.contains(HEADING)
}

/// The page for `vehicle`. `fit` is the text of the fit's result, if there was one, and each comparison comes with
/// a word on its part in that.
pub fn html(
    vehicle: &str,
    fit: Option<&str>,
    comparisons: &[(&Comparison, &str)],
) -> Result<String, Box<dyn Error>> {
    let [logged, simulated] = [(0, "log"), (1, "simulation")].map(|(index, name)| {
        let [red, green, blue] = COLOURS[index];
        format!("<b style=\"color: rgb({red}, {green}, {blue})\">{name}</b>")
    });
    let vehicle = escape(vehicle);
    let mut page = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>grouser: {vehicle:.200}</title><style>{STYLE}</style>\n{HEADING}\n\
         <p>The plots show the {logged} and the {simulated} of <b>{vehicle}</b>. An error is the simulation less the log, \
         and a normalised error is its r.m.s. over the log's standard deviation.</p>\n"
    );
    page.extend(fit.map(|text| format!("<h2>The fit</h2><pre>{}</pre>\n", escape(text))));
    for (comparison, part) in comparisons {
        page += &section(comparison, part)?;
    }
    Ok(page + "</html>\n")
}

fn section(comparison: &Comparison, part: &str) -> Result<String, Box<dyn Error>> {
    let log = comparison.source;
    let filter = match comparison.filter_hz {
        0.0 => "not filtered".into(),
        hz => format!("filtered at {hz} Hz"),
    };
    let mut text = format!(
        "<h2>{} <small>{part}</small></h2>\n<p>{:.1} s, {filter}.</p>\n",
        escape(&log.name),
        log.duration
    );
    text.extend(
        comparison
            .warnings
            .iter()
            .map(|warning| format!("<p class=\"warning\">Warning: {}.</p>\n", escape(warning))),
    );
    text += &format!(
        "<div class=\"beside\"><div>{}{}</div>{}</div>\n",
        scores(comparison),
        columns(comparison),
        g_g_diagram(comparison)?
    );
    let over_time = |label: &str, lines: Vec<Vec<Point>>, style, height| {
        let chart = Chart { axes: ["time, s", label], lines, legend: Vec::new(), style };
        svg(&[chart], (WIDTH, height))
    };
    let shown = |points: &mut dyn Iterator<Item = Point>| envelope(points, log.start, log.duration);
    for score in &comparison.channels {
        let unit = if score.unit.is_empty() { String::new() } else { format!(", {}", score.unit) };
        let errors = || score.logged.iter().zip(&score.errors);
        let overlay = vec![
            shown(&mut score.logged.iter().copied()),
            shown(&mut errors().map(|(&[time, value], error)| [time, value + error])),
        ];
        let residual = vec![shown(&mut errors().map(|(&[time, _], &error)| [time, error]))];
        text += &format!(
            "<h3>{} <small>normalised error {}</small></h3>\n{}{}\n",
            escape(&score.name),
            score.percentage(),
            over_time(score.unit, overlay, Style::Series, OVERLAY_HEIGHT)?,
            over_time(&format!("error{unit}"), residual, Style::Residual, RESIDUAL_HEIGHT)?
        );
    }
    let angle = log.steering_angle.iter().map(|(name, curve)| (*name, "rad", curve));
    let controls = ["steering", "throttle", "brake"]
        .into_iter()
        .zip(&log.controls.curves)
        .map(|(name, curve)| (name, "", curve));
    for (name, unit, Curve { points }) in angle.chain(controls).filter(|(.., curve)| curve.points.len() > 1) {
        let line =
            shown(&mut points.iter().copied().filter(|point| (0.0..=log.duration).contains(&point[0])));
        text += &format!(
            "<h3>{name} <small>input</small></h3>\n{}\n",
            over_time(unit, vec![line], Style::Series, RESIDUAL_HEIGHT)?
        );
    }
    Ok(text)
}

fn scores(comparison: &Comparison) -> String {
    let row = |score: &Score| {
        let ([rms, bias, peak], remark) = (score.figures(), if score.followed { ", followed" } else { "" });
        format!(
            "<tr><td>{} <small>{}{remark}</small></td><td><b>{}</b></td><td>{rms}</td><td>{bias}</td><td>{peak}</td></tr>\n",
            escape(&score.name),
            score.unit,
            score.percentage()
        )
    };
    let rows: String = comparison.channels.iter().map(row).collect();
    format!(
        "<table class=\"scores\"><tr><th>Error of</th><th>Normalised</th><th>R.m.s.</th><th>Mean</th><th>Greatest</th></tr>\n{rows}</table>\n"
    )
}

/// What each column was taken for, with the reader's notes.
fn columns(comparison: &Comparison) -> String {
    let rows = comparison.columns.iter().map(|it| {
        format!(
            "<tr><td>{}</td><td>{}</td><td>{}</td></tr>\n",
            escape(&it.signal),
            escape(&it.column),
            escape(&it.reading)
        )
    });
    let mut text = format!(
        "<table><tr><th>Signal</th><th>Column</th><th>Read as</th></tr>\n{}</table>\n",
        rows.collect::<String>()
    );
    text.extend(
        comparison.notes.iter().map(|note| format!("<p><small>Note: {}.</small></p>\n", escape(note))),
    );
    if !comparison.unused_columns.is_empty() {
        text += &format!(
            "<p><small>Unused columns: {}</small></p>\n",
            escape(comparison.unused_columns.join(", "))
        );
    }
    text
}

/// The forward against the lateral acceleration, in g. It is empty unless both are scored.
fn g_g_diagram(comparison: &Comparison) -> Result<String, Box<dyn Error>> {
    let [Some(ax), Some(ay)] =
        ["ax", "ay"].map(|name| comparison.channels.iter().find(|score| score.name == name))
    else {
        return Ok(String::new());
    };
    let dots = |error_share: f64| {
        let value = |score: &Score, index: usize| {
            (score.logged[index][1] + error_share * score.errors[index]) / GRAVITY
        };
        let dot = |index: usize| {
            let nearest =
                ax.logged.partition_point(|point| point[0] < ay.logged[index][0]).min(ax.logged.len() - 1);
            [value(ay, index), value(ax, nearest)]
        };
        (0..ay.logged.len()).step_by(ay.logged.len().div_ceil(MAX_DOTS)).map(dot).collect()
    };
    let axes = ["lateral acceleration to the left, g", "forward acceleration, g"];
    let chart = Chart { axes, lines: vec![dots(0.0), dots(1.0)], legend: Vec::new(), style: Style::Scatter };
    Ok(format!("<div><h3>g-g diagram</h3>{}</div>", svg(&[chart], DIAGRAM_SIZE)?))
}

/// Keeps the lowest and the highest of the points that fall on each pixel of the time axis, so that a long log
/// makes a small page and loses no peak. `start` is added to the times.
fn envelope(points: &mut dyn Iterator<Item = Point>, start: f64, duration: f64) -> Vec<Point> {
    let mut pixels: Vec<(i64, [Point; 2])> = Vec::new();
    for [time, value] in points {
        let (pixel, point) = ((time / duration * f64::from(WIDTH)) as i64, [start + time, value]);
        match pixels.last_mut().filter(|last| last.0 == pixel) {
            Some((_, [lowest, _])) if value < lowest[1] => *lowest = point,
            Some((_, [_, highest])) if value > highest[1] => *highest = point,
            Some(_) => {}
            None => pixels.push((pixel, [point; 2])),
        }
    }
    let mut kept: Vec<Point> =
        pixels.into_iter().flat_map(|(_, [a, b])| if a[0] <= b[0] { [a, b] } else { [b, a] }).collect();
    kept.dedup();
    kept
}
