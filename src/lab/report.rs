//! Formats the results of `grouser measure` as a text table, JSON, CSV or an HTML page.

use quick_xml::escape::escape;
use serde_json::{Map, Value, json};

use super::measure::{Figure, Manoeuvre, Outcome};
use super::plot::{COLOURS, Chart, Style, svg};
use crate::files::text_cell;

const HEADING: &str = "<h1>Simulated performance</h1>";
const STYLE: &str = "body { font: 15px/1.4 system-ui, sans-serif; margin: 2em auto; max-width: 1120px; padding: 0 1em; color: #1c2530 }
section { display: flex; flex-wrap: wrap; gap: 0 2em; align-items: flex-start; border-top: 1px solid #d5dae0; padding-bottom: 1em }
h2 { flex-basis: 100%; font-size: 1.1em; margin: .6em 0 } svg { max-width: 100%; height: auto }
table { border-collapse: collapse; flex: 0 1 480px; table-layout: fixed; width: 480px } th, td { padding: .25em .5em; text-align: right; overflow-wrap: anywhere }
th:first-child { text-align: left; font-weight: normal; width: 190px } tr + tr { border-top: 1px solid #eef0f3 } small { color: #66717d }";

/// One vehicle's results.
pub struct VehicleResults {
    pub name: String,
    pub description: String,
    /// One outcome for each of the report's manoeuvres. That of a failed manoeuvre has no values.
    pub outcomes: Vec<Outcome>,
    /// A message for each manoeuvre that failed.
    pub errors: Vec<String>,
}

/// The results of the same manoeuvres for one or more vehicles.
pub struct Report {
    pub manoeuvres: Vec<&'static Manoeuvre>,
    pub vehicles: Vec<VehicleResults>,
}

impl Report {
    /// The figures of manoeuvre `index`, each with its value for every vehicle.
    fn rows_of(&self, index: usize) -> impl Iterator<Item = (&'static Figure, Vec<Option<f64>>)> {
        let values = move |figure: usize| {
            self.vehicles.iter().map(|vehicle| *vehicle.outcomes[index].values.get(figure)?).collect()
        };
        self.manoeuvres[index]
            .figures
            .iter()
            .enumerate()
            .map(move |(position, figure)| (figure, values(position)))
    }

    fn rows(&self) -> impl Iterator<Item = (&'static Figure, Vec<Option<f64>>)> {
        (0..self.manoeuvres.len()).flat_map(|index| self.rows_of(index))
    }

    pub fn json(&self) -> Value {
        let vehicle = |(index, vehicle): (usize, &VehicleResults)| {
            let figures: Map<_, _> =
                self.rows().map(|(figure, values)| (figure.name.into(), json!(values[index]))).collect();
            json!({ "name": vehicle.name, "figures": figures, "errors": vehicle.errors })
        };
        let units: Map<_, _> =
            self.rows().map(|(figure, _)| (figure.name.into(), figure.unit.into())).collect();
        json!({ "vehicles": self.vehicles.iter().enumerate().map(vehicle).collect::<Vec<_>>(), "units": units })
    }

    /// The CSV file: one row for each vehicle, in SI units.
    pub fn csv(&self) -> csv::Result<Vec<u8>> {
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(["vehicle"].into_iter().chain(self.rows().map(|(figure, _)| figure.name)))?;
        for (index, vehicle) in self.vehicles.iter().enumerate() {
            csv.serialize((
                text_cell(&vehicle.name),
                self.rows().map(|(_, values)| values[index]).collect::<Vec<_>>(),
            ))?;
        }
        csv.into_inner().map_err(|error| error.into_error().into())
    }

    /// Whether `head`, the start of a file, is that of an earlier CSV report. Its header must list exactly
    /// the figures of some manoeuvres.
    pub fn is_own_csv(head: &[u8]) -> bool {
        let text = String::from_utf8_lossy(head);
        let figures = text.lines().next().and_then(|header| header.strip_prefix("vehicle,"));
        let Some(names) = figures.map(|figures| figures.split(',')) else { return false };
        let starts =
            names.clone().filter_map(|name| Manoeuvre::with_figure(name).ok()).filter(|found| found.1 == 0);
        starts.flat_map(|(manoeuvre, _)| manoeuvre.figures).map(|figure| figure.name).eq(names)
    }

    /// Whether `head`, the start of a file, has the title and the heading of an earlier HTML report.
    pub fn is_own_html(head: &[u8]) -> bool {
        let text = String::from_utf8_lossy(head);
        text.lines().nth(2).is_some_and(|line| line.starts_with("<title>grouser: ")) && text.contains(HEADING)
    }

    /// A self-contained page, with a table for each manoeuvre and a plot for each that has a trace.
    pub fn html(&self) -> Result<String, Box<dyn std::error::Error>> {
        let names = self.vehicles.iter().zip(COLOURS.iter().cycle()).map(|(vehicle, [red, green, blue])| {
            format!("<b style=\"color: rgb({red}, {green}, {blue})\">{}</b>", escape(&vehicle.name))
        });
        let title = self.vehicles.iter().map(|vehicle| escape(&vehicle.name)).collect::<Vec<_>>().join(", ");
        let mut page = format!(
            "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\n\
             <title>grouser: {title}</title><style>{STYLE}</style>\n{HEADING}\n"
        );
        for (name, vehicle) in names.clone().zip(&self.vehicles) {
            let errors: String =
                vehicle.errors.iter().map(|error| format!("<br>Failed: {}", escape(error))).collect();
            page += &format!("<p>{name} {}{errors}</p>\n", escape(&vehicle.description));
        }
        let header_cells: String = names.map(|name| format!("<th>{name}</th>")).collect();
        for (index, manoeuvre) in self.manoeuvres.iter().enumerate() {
            page += &format!("<section><h2>{}</h2><table><tr><th></th>{header_cells}</tr>\n", manoeuvre.name);
            for (figure, values) in self.rows_of(index) {
                let cells: String = values
                    .into_iter()
                    .map(|value| format!("<td>{}</td>", figure.format_value(value)))
                    .collect();
                page += &format!(
                    "<tr><th>{} <small>{}</small></th>{cells}</tr>\n",
                    figure.name.replace('_', " "),
                    figure.display_unit
                );
            }
            let lines: Vec<_> =
                self.vehicles.iter().map(|vehicle| vehicle.outcomes[index].trace.clone()).collect();
            let has_plot = lines.iter().any(|line| !line.is_empty());
            let plot = has_plot
                .then(|| {
                    svg(
                        &[Chart { axes: manoeuvre.axes, lines, legend: Vec::new(), style: Style::Curves }],
                        (580, 280),
                    )
                })
                .transpose()?;
            page += &format!("</table>{}</section>\n", plot.unwrap_or_default());
        }
        Ok(page + "</html>\n")
    }
}

impl std::fmt::Display for Report {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let width = |index: usize| self.vehicles[index].name.chars().count().max(8) + 2;
        write!(out, "{:24}", "")?;
        self.vehicles
            .iter()
            .enumerate()
            .try_for_each(|(index, vehicle)| write!(out, "{:>1$}", vehicle.name, width(index).min(200)))?;
        self.rows().try_for_each(|(figure, values)| {
            let cells: String = values
                .into_iter()
                .enumerate()
                .map(|(index, value)| format!("{:>1$}", figure.format_value(value), width(index).min(200)))
                .collect();
            write!(out, "\n{:24}{cells} {}", figure.name, figure.display_unit)
        })
    }
}
