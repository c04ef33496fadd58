//! `grouser kc`: an axle's kinematics over its travel and steering, as a table, as JSON, as CSV and as a plot.

use std::error::Error;
use std::fmt;

use serde::Serialize;

use super::args::KcArgs;
use super::lab_args::overrides_of;
use super::plot_file::{is_plot, require_svg_name};
use super::{Failure, print_result};
use crate::files::{Bundle, InputError, Kind, Location, Outputs, Replaces, unwritable};
use crate::lab::plot::{Chart, Style, svg};
use crate::vehicle::{RigPoint, VehicleSpec};

/// Size of each of the plot's five charts, in pixels.
const CHART_SIZE: (u32, u32) = (360, 400);
const TRAVEL_LABEL: &str = "travel, mm";

#[derive(Serialize)]
struct Report {
    axle: usize,
    points: Vec<RigPoint>,
}

pub fn kc(args: &KcArgs, json: bool) -> Result<(), Failure> {
    let location =
        Location::find(Kind::Vehicle, &args.vehicle, Some(&Location::working_folder(&Bundle::default())))?;
    let vehicle = VehicleSpec::load(&location, overrides_of(&args.overrides, "vehicle", &["vehicle"])?)?;
    let points = (vehicle.rig_sweep(args.axle)).ok_or_else(|| {
        let cause = format!(
            "it has no axle {}; they count from 0, and tracks and trailers cannot be swept",
            args.axle
        );
        InputError::at(cause, &args.vehicle)
    })?;
    let (report, mut outputs) = (Report { axle: args.axle, points }, Outputs::new(args.overwrite));
    if let Some(path) = &args.plot {
        require_svg_name(path)?;
    }
    let csv = args.csv.as_ref().map(|path| outputs.claim(path, Replaces::OwnKind(is_own_csv))).transpose()?;
    let plot =
        args.plot.as_ref().map(|path| outputs.claim(path, Replaces::OwnKind(is_own_plot))).transpose()?;
    for (output, render) in [(csv, Report::csv as fn(&Report) -> _), (plot, Report::plot)] {
        let Some(mut output) = output else { continue };
        let text = render(&report).map_err(|error| unwritable(output.path(), error));
        text.and_then(|text| output.write(text)).map_err(Failure::from_write_error)?;
    }
    print_result(json, &report, &report)
}

fn is_own_csv(head: &[u8]) -> bool {
    head.starts_with(b"travel,rack,camber,toe_in,centre_x,")
}

fn is_own_plot(head: &[u8]) -> bool {
    is_plot(head, 5, CHART_SIZE, TRAVEL_LABEL)
}

impl Report {
    fn on_centre(&self) -> impl Iterator<Item = &RigPoint> {
        self.points.iter().filter(|point| point.rack == 0.0)
    }

    fn at_rest_height(&self) -> impl Iterator<Item = &RigPoint> {
        self.points.iter().filter(|point| point.travel == 0.0)
    }

    fn csv(&self) -> Result<String, Box<dyn Error>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        self.points.iter().try_for_each(|point| writer.serialize(point))?;
        Ok(String::from_utf8(writer.into_inner()?)?)
    }

    fn plot(&self) -> Result<String, Box<dyn Error>> {
        let against_travel = |label, value: fn(&RigPoint) -> f64| Chart {
            style: Style::Curves,
            axes: [TRAVEL_LABEL, label],
            lines: vec![self.on_centre().map(|point| [1e3 * point.travel, value(point)]).collect()],
            legend: Vec::new(),
        };
        let steer = |side: f64| {
            self.at_rest_height()
                .map(|point| [1e3 * side * point.rack, -side * point.toe_in.to_degrees()])
                .collect()
        };
        let charts = [
            against_travel("camber, °", |point| point.camber.to_degrees()),
            against_travel("toe-in, °", |point| point.toe_in.to_degrees()),
            against_travel("roll centre height, mm", |point| 1e3 * point.roll_centre),
            against_travel("wheel force, kN", |point| point.wheel_force / 1e3),
            Chart {
                style: Style::Curves,
                axes: ["rack, mm", "steer angle, °"],
                lines: vec![steer(1.0), steer(-1.0)],
                legend: vec!["left".into(), "right".into()],
            },
        ];
        svg(&charts, CHART_SIZE)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "axle {}, left wheel", self.axle)?;
        write!(
            out,
            "travel, mm  rack, mm  camber, °  toe-in, °   x, mm   y, mm  roll centre, mm  motion ratio  force, N"
        )?;
        for point in self.on_centre().chain(self.at_rest_height().filter(|point| point.rack != 0.0)) {
            let [travel, rack, x, y, centre] =
                [point.travel, point.rack, point.centre_x, point.centre_y, point.roll_centre]
                    .map(|length| 1e3 * length);
            let (camber, toe) = (point.camber.to_degrees(), point.toe_in.to_degrees());
            write!(
                out,
                "\n{travel:>10.1} {rack:>9.1} {camber:>10.3} {toe:>10.3} {x:>7.1} {y:>7.1} {centre:>16.0}"
            )?;
            write!(out, " {:>13.3} {:>9.0}", point.motion_ratio, point.wheel_force)?;
        }
        Ok(())
    }
}
