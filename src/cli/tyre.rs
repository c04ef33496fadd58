//! `grouser tyre`: a tyre's steady-state force and moment curves, as a table, as JSON and as a plot.

use std::fmt;

use serde::Serialize;

use super::args::TyreArgs;
use super::plot_file::{is_plot, require_svg_name};
use super::{Failure, print_result};
use crate::files::{InputError, Kind, Location, Outputs, Replaces, unwritable};
use crate::lab::plot::{Chart, Style, svg};
use crate::vehicle::VehicleSpec;
use crate::vehicle::tyre::{Coefficients, OperatingPoint, Tyre, TyreSpec};

/// The default loads, as multiples of the nominal load.
const DEFAULT_LOAD_FACTORS: [f64; 3] = [0.5, 1.0, 1.5];
/// The slip increment. The slip ratio is swept over ±1 (±200 steps), and the slip angle over ±0.4 rad (±80).
const SLIP_STEP: f64 = 0.005;
/// The step numbers that the text table shows, on each side of zero.
const TABLE_STEPS: [i32; 10] = [0, 2, 4, 8, 12, 20, 30, 40, 80, 200];

/// Size of each of the plot's three charts, in pixels.
const CHART_SIZE: (u32, u32) = (450, 420);

/// The forces (N), the moments (N·m) and the effective rolling radius (m) at one slip ratio and slip angle (rad).
#[derive(Serialize)]
struct Point {
    slip_ratio: f64,
    slip_angle: f64,
    fx: f64,
    fy: f64,
    /// The overturning moment.
    mx: f64,
    /// The rolling resistance moment. It opposes the spin, and is zero for a locked wheel.
    my: f64,
    /// The aligning moment.
    mz: f64,
    effective_radius: f64,
}

/// The tyre's curves at one vertical load.
#[derive(Serialize)]
struct Curves {
    load: f64,
    /// Longitudinal force per unit of slip ratio at zero slip, N.
    slip_stiffness: f64,
    /// Lateral force per unit of slip angle at zero slip, N/rad. It is positive for a force that opposes the
    /// slip.
    cornering_stiffness: f64,
    /// Rolling resistance moment at zero slip, N·m.
    rolling_moment: f64,
    /// Effective rolling radius at zero slip, m.
    effective_radius: f64,
    /// The sweep of slip ratio.
    longitudinal: Vec<Point>,
    /// The sweep of slip angle.
    lateral: Vec<Point>,
}

/// The command's result, in SI units.
#[derive(Serialize)]
struct Report {
    radius: f64,
    width: f64,
    vertical_stiffness: f64,
    nominal_load: f64,
    camber: f64,
    loads: Vec<Curves>,
}

pub fn tyre(args: &TyreArgs, json: bool) -> Result<(), Failure> {
    let [tyre, swept] = load(args)?;
    let loads = if args.load.is_empty() {
        DEFAULT_LOAD_FACTORS.map(|factor| factor * tyre.nominal_load).into()
    } else {
        args.load.clone()
    };
    let Tyre { radius, width, vertical_stiffness, nominal_load, .. } = tyre;
    let loads = loads.into_iter().map(|load| curves(&tyre, &swept, load, args)).collect();
    let report = Report { radius, width, vertical_stiffness, nominal_load, camber: args.camber, loads };
    if report
        .loads
        .iter()
        .flat_map(|curves| curves.longitudinal.iter().chain(&curves.lateral))
        .any(|point| !(point.fx + point.fy + point.mx + point.my + point.mz).is_finite())
    {
        return Err(InputError::at(
            "its coefficients give no finite force at this load and camber",
            &args.file,
        )
        .into());
    }
    if let Some(path) = &args.plot {
        require_svg_name(path)?;
        let mut output = Outputs::new(args.overwrite).claim(path, Replaces::OwnKind(is_own_plot))?;
        let svg = plot(&report).map_err(|error| unwritable(path, error));
        svg.and_then(|svg| output.write(svg)).map_err(Failure::from_write_error)?;
    }
    print_result(json, &report, &report)
}

/// Loads the tyre from a `.tir` file, or from an axle of a vehicle. Returns it as a vehicle has it, and as it
/// is swept: a file on its own is swept without the defaults that a vehicle gives it.
fn load(args: &TyreArgs) -> Result<[Tyre; 2], InputError> {
    let file = Location::disk(args.file.clone());
    if file.extension() == "toml" || Kind::Vehicle.names().contains(&args.file.as_str()) {
        let vehicle = VehicleSpec::load(&Location::find(Kind::Vehicle, &args.file, None)?, Vec::new())?;
        return vehicle.tyre(args.axle).map(|tyre| [tyre.clone(), tyre]).ok_or_else(|| {
            InputError::at(format!("it has no axle {}; they count from 0", args.axle), &args.file)
        });
    }
    let coefficients = Coefficients::load(&file)?;
    let (load, side) = (coefficients.nominal_load(), coefficients.side);
    let tyre = TyreSpec::from_coefficients(coefficients).build(load, side);
    Ok([tyre.clone(), tyre.without_vehicle_defaults()])
}

/// The radius on which the tyre rolls under `load` in N while its tread moves at `tread_speed` in m/s, m.
fn rolling_radius(tyre: &Tyre, load: f64, tread_speed: f64) -> f64 {
    let loaded = tyre.radius_under(load);
    // The spin depends on the radius, which depends so little on the spin that a few iterations converge.
    (0..5).fold(tyre.radius, |radius, _| tyre.effective_radius(load, tread_speed / radius).unwrap_or(loaded))
}

fn curves(on_vehicle: &Tyre, tyre: &Tyre, load: f64, args: &TyreArgs) -> Curves {
    let state =
        |ratio, angle| OperatingPoint::from_slips(args.speed, ratio, angle, args.camber, load, args.friction);
    let grip = |ratio, angle| tyre.steady_state(&state(ratio, angle));
    let point = |slip_ratio, slip_angle| {
        let (grip, tread_speed) = (grip(slip_ratio, slip_angle), state(slip_ratio, slip_angle).tread_speed);
        Point {
            slip_ratio,
            slip_angle,
            fx: grip.force.x,
            fy: grip.force.y,
            mx: grip.overturning_moment.unwrap_or(0.0),
            my: if tread_speed == 0.0 { 0.0 } else { 0.0 - grip.rolling_moment * tread_speed.signum() },
            mz: grip.aligning_moment(grip.force.y),
            effective_radius: rolling_radius(tyre, load, tread_speed),
        }
    };
    let steps = |max: i32| (-max..=max).map(|step| f64::from(step) * SLIP_STEP);
    Curves {
        load,
        slip_stiffness: (grip(1e-4, 0.0).force.x - grip(-1e-4, 0.0).force.x) / 2e-4,
        cornering_stiffness: (grip(0.0, -1e-4).force.y - grip(0.0, 1e-4).force.y) / 2e-4,
        rolling_moment: on_vehicle.steady_state(&state(0.0, 0.0)).rolling_moment,
        effective_radius: rolling_radius(tyre, load, args.speed),
        longitudinal: steps(200).map(|ratio| point(ratio, args.slip_angle)).collect(),
        lateral: steps(80).map(|angle| point(args.slip_ratio, angle)).collect(),
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "radius {:.3} m, width {:.3} m, {:.0} N/m, nominal load {:.0} N",
            self.radius, self.width, self.vertical_stiffness, self.nominal_load
        )?;
        for curves in &self.loads {
            let peak = |points: &[Point], force: fn(&Point) -> f64| {
                points.iter().map(|point| force(point).abs()).fold(0.0, f64::max) / curves.load
            };
            write!(
                out,
                "\n\nat {:.0} N: peak friction {:.3} longitudinal and {:.3} lateral, ",
                curves.load,
                peak(&curves.longitudinal, |point| point.fx),
                peak(&curves.lateral, |point| point.fy)
            )?;
            writeln!(
                out,
                "slip stiffness {:.0} N, cornering stiffness {:.0} N/rad, rolling radius {:.4} m",
                curves.slip_stiffness, curves.cornering_stiffness, curves.effective_radius
            )?;
            write!(
                out,
                "{:>10} {:>9}   {:>10} {:>9} {:>9}",
                "slip ratio", "Fx, N", "angle, rad", "Fy, N", "Mz, N·m"
            )?;
            for step in TABLE_STEPS[1..].iter().rev().map(|step| -step).chain(TABLE_STEPS) {
                let point = &curves.longitudinal[(step + 200) as usize];
                write!(out, "\n{:>10.3} {:>9.1}", point.slip_ratio, point.fx)?;
                if let Some(point) = curves.lateral.get((step + 80) as usize) {
                    write!(out, "   {:>10.3} {:>9.1} {:>9.2}", point.slip_angle, point.fy, point.mz)?;
                }
            }
        }
        Ok(())
    }
}

/// Whether `head`, the start of a file, is that of an earlier tyre plot.
fn is_own_plot(head: &[u8]) -> bool {
    is_plot(head, 3, CHART_SIZE, "slip ratio")
}

fn plot(report: &Report) -> Result<String, Box<dyn std::error::Error>> {
    let chart = |axes, points: fn(&Curves) -> Vec<[f64; 2]>| Chart {
        style: Style::Curves,
        axes,
        lines: report.loads.iter().map(points).collect(),
        legend: report.loads.iter().map(|curves| format!("{:.0} N", curves.load)).collect(),
    };
    let charts = [
        chart(["slip ratio", "Fx, N"], |curves| {
            curves.longitudinal.iter().map(|point| [point.slip_ratio, point.fx]).collect()
        }),
        chart(["slip angle, rad", "Fy, N"], |curves| {
            curves.lateral.iter().map(|point| [point.slip_angle, point.fy]).collect()
        }),
        chart(["slip angle, rad", "Mz, N·m"], |curves| {
            curves.lateral.iter().map(|point| [point.slip_angle, point.mz]).collect()
        }),
    ];
    svg(&charts, CHART_SIZE)
}
