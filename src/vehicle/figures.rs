//! Design figures calculated from a vehicle file without simulating it: axle loads, ride frequencies, gear
//! speeds and the like.

use crate::visual::CockpitInfo;
use std::f64::consts::TAU;

use serde::Serialize;

use crate::files::units;

use super::VehicleSpec;
use super::powertrain::{DrivePath, SourceSpec};
use super::trailer::TrailerSpec;
use super::wheeled::{AxleSpec, Steering, loaded_radius};
use crate::math::{Curve, RPM, Vec3};
use crate::physics::{AIR_DENSITY, GRAVITY};

/// Damper speed at which a damper curve is evaluated for the damping ratio, m/s.
const DAMPER_SPEED: f64 = 0.1;

/// Static figures of an axle, or of a pair of road wheels.
#[derive(Clone, Debug, Serialize)]
pub struct AxleFigures {
    /// Longitudinal position in the vehicle frame, m.
    pub position: f64,
    /// Ground load of both sides together, N.
    pub load: f64,
    /// Natural frequency of this axle's share of the sprung mass on spring and tyre in series, Hz.
    pub ride_frequency: f64,
    pub damping_ratio: f64,
    /// Wheel travel from the design height to the bump stop, m.
    pub bump_travel: f64,
    /// Spring load at which the bump stop is reached, as a multiple of the static load.
    pub bottoming_load: f64,
    /// Static vertical deflection of the tyre, m.
    pub tyre_deflection: f64,
    /// Mean pressure over the contact area, Pa.
    pub ground_pressure: f64,
}

/// Static figures of a trailer.
#[derive(Clone, Debug, Serialize)]
pub struct TrailerFigures {
    /// The trailer's weight on the hitch of the unit ahead, N.
    pub coupling_load: f64,
    pub axles: Vec<AxleFigures>,
}

/// Design figures of a whole vehicle, as `grouser check` reports them.
#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    /// Total mass, with any trailers, kg.
    pub mass: f64,
    /// Length of the chassis' colliding shapes, m.
    pub length: f64,
    /// Overall width of the chassis' colliding shapes and the running gear, m.
    pub width: f64,
    /// Ground clearance under the lowest colliding shape of the chassis, m.
    pub ride_height: f64,
    /// Sum of the peak torques of the engines and motors, N·m.
    pub peak_torque: f64,
    /// Sum of the peak powers of the engines and motors, as far as the battery allows, W.
    pub peak_power: f64,
    /// Road speed in each forward gear at the rev limit, with no slip, m/s.
    pub gear_speeds: Vec<f64>,
    /// Road speed in reverse at the rev limit, with no slip, m/s.
    pub reverse_speed: f64,
    /// Mean pressure under the tyres, or under the tracks between the first and last road wheels, Pa.
    pub ground_pressure: f64,
    pub axles: Vec<AxleFigures>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trailers: Vec<TrailerFigures>,
    /// Mean rolling radius of the driven tyres, or the effective radius of the sprockets, m.
    #[serde(skip)]
    pub rolling_radius: f64,
    /// Tractive force of all sources at their peak torques in each forward gear, with no losses, N.
    #[serde(skip)]
    pub gear_forces: Vec<f64>,
}

/// One side of an axle or of a pair of road wheels. Stiffness and damping are wheel rates. Units are SI.
struct Corner {
    position: f64,
    spring_load: f64,
    ground_load: f64,
    stiffness: f64,
    damping: f64,
    bump_travel: f64,
    tyre_stiffness: f64,
    contact_area: f64,
}

impl From<Corner> for AxleFigures {
    fn from(corner: Corner) -> Self {
        let (mass, ride_rate) =
            (corner.spring_load / GRAVITY, 1.0 / (1.0 / corner.stiffness + 1.0 / corner.tyre_stiffness));
        Self {
            position: corner.position,
            load: 2.0 * corner.ground_load,
            ride_frequency: (ride_rate / mass).sqrt() / TAU,
            damping_ratio: corner.damping / (2.0 * (corner.stiffness * mass).sqrt()),
            bump_travel: corner.bump_travel,
            bottoming_load: 1.0 + corner.stiffness * corner.bump_travel / corner.spring_load,
            tyre_deflection: corner.ground_load / corner.tyre_stiffness,
            ground_pressure: corner.ground_load / corner.contact_area,
        }
    }
}

impl VehicleSpec {
    pub fn figures(&self) -> Figures {
        let (axles, body) =
            (self.corners().into_iter().map(AxleFigures::from).collect::<Vec<_>>(), self.chassis.bounds());
        let sum = |of: fn(&AxleFigures) -> f64| axles.iter().map(of).sum::<f64>();
        let (paths, loads) = (self.drive_paths(), self.static_loads());
        let tyres =
            || self.axle.iter().zip(&loads).map(|(axle, &load)| (axle, axle.tyre_and_static_load(load, 1.0)));
        let (gearbox, rolling_radius) = (&paths[0].gearbox, self.rolling_radius(&paths[0]));
        let speed = |&ratio: &f64| paths[0].limit_speed(ratio, rolling_radius);
        let force = |gear: usize, path: &DrivePath| {
            let ratio = path.gearbox.ratios[gear.min(path.gearbox.ratios.len() - 1)];
            path.peak_torque() * path.limit_rpm() * RPM / path.limit_speed(ratio, self.rolling_radius(path))
        };
        let widths = tyres()
            .map(|(axle, (tyre, _))| axle.track + tyre.width + tyre.dual_spacing.unwrap_or(0.0))
            .chain(self.tracks.iter().map(|tracks| tracks.tread + tracks.shoe.width));
        let trailers = self.trailer_figures();
        let trailer_load: f64 =
            trailers.iter().flat_map(|trailer| &trailer.axles).map(|axle| axle.load).sum();
        Figures {
            mass: (sum(|axle| axle.load) + trailer_load) / GRAVITY,
            length: body.size().x,
            width: widths.fold(body.size().y, f64::max),
            ride_height: body.min.z,
            peak_torque: paths.iter().map(DrivePath::peak_torque).sum(),
            peak_power: self.peak_power(&paths),
            gear_speeds: gearbox.ratios.iter().map(speed).collect(),
            gear_forces: (0..gearbox.ratios.len())
                .map(|gear| paths.iter().map(|path| force(gear, path)).sum())
                .collect(),
            reverse_speed: speed(&gearbox.reverse),
            ground_pressure: sum(|axle| axle.load) / sum(|axle| axle.load / axle.ground_pressure),
            rolling_radius,
            axles,
            trailers,
        }
    }

    fn trailer_figures(&self) -> Vec<TrailerFigures> {
        let loaded = self.trailer.iter().zip(TrailerSpec::static_loads(&self.trailer));
        let figures = loaded.map(|(trailer, loads)| TrailerFigures {
            coupling_load: loads.coupling * GRAVITY,
            axles: trailer
                .axle
                .iter()
                .zip(loads.springs)
                .map(|(axle, load)| axle.corner(load).into())
                .collect(),
        });
        figures.collect()
    }

    fn peak_power(&self, paths: &[DrivePath]) -> f64 {
        let sources = || paths.iter().flat_map(|path| &path.sources);
        let electrical: f64 =
            sources().filter_map(|source| Some(source.motor?.electrical(source.peak_power()))).sum();
        let supplied = self
            .battery
            .and_then(|battery| battery.max_power)
            .map_or(1.0, |limit| (limit / electrical).min(1.0));
        let power =
            |source: &SourceSpec| source.peak_power() * if source.motor.is_some() { supplied } else { 1.0 };
        sources().map(power).sum()
    }

    fn corners(&self) -> Vec<Corner> {
        let loads = self.static_loads();
        let Some(tracks) = &self.tracks else {
            return self.axle.iter().zip(loads).map(|(axle, load)| axle.corner(load)).collect();
        };
        let (wheels, run) =
            (&tracks.road_wheels, tracks.ground_contact_length() / tracks.road_wheels.positions.len() as f64);
        let (lever, arm) = (wheels.arm[0].abs(), libm::hypot(wheels.arm[0], wheels.arm[1]));
        let corner = |(&position, load): (&f64, f64)| Corner {
            position,
            spring_load: (load - (wheels.mass + wheels.arm_mass) * GRAVITY).max(1.0),
            ground_load: load + run / tracks.shoe.pitch * tracks.shoe.mass * GRAVITY,
            stiffness: wheels.stiffness / (lever * lever),
            damping: wheels.damping / (lever * lever),
            bump_travel: wheels.arm[1]
                - arm * libm::sin(libm::atan2(wheels.arm[1], lever) - wheels.bump_angle),
            tyre_stiffness: wheels.tyre_stiffness,
            contact_area: run * tracks.shoe.width,
        };
        wheels.positions.iter().zip(loads).map(corner).collect()
    }

    /// The static stability factor: half the track over the height of the chassis' centre of mass. It is the
    /// lateral acceleration, in g, at which a rigid vehicle would roll over. With trailers it is that of the least
    /// stable unit.
    pub fn static_stability_factor(&self) -> f64 {
        let of_trailer = |trailer: &TrailerSpec| {
            let half_track = trailer.axle.iter().map(|axle| axle.track / 2.0).fold(0.0, f64::max);
            half_track / trailer.chassis.centre_of_mass[2].max(1e-3)
        };
        let own = self.footprint().iter().map(|wheel| wheel.y).fold(0.0, f64::max)
            / self.chassis.centre_of_mass[2].max(1e-3);
        // A trailer on single wheels leans on its coupling.
        self.trailer.iter().map(of_trailer).filter(|&factor| factor > 0.0).fold(own, f64::min)
    }

    /// Rev limit of the first engine or motor.
    pub fn limit_rpm(&self) -> f64 {
        self.first_source().limit_rpm()
    }

    /// What the cockpit camera, the instruments and the engine sound need to know about the vehicle.
    pub fn seat(&self) -> CockpitInfo {
        let bodywork = self.chassis.bounds();
        let default_eye = bodywork.centre().xy().push(bodywork.max.z + 0.4);
        CockpitInfo {
            eye: self.chassis.eye.map_or(default_eye, Vec3::from) - Vec3::from(self.chassis.centre_of_mass),
            top_speed: self.figures().gear_speeds.into_iter().fold(0.0, f64::max),
            limit_rpm: self.limit_rpm(),
            peak_torque: self.torque_curve().peak(),
            cylinders: self.first_source().engine.map_or(0, |engine| engine.cylinders.unwrap_or(4)),
        }
    }

    /// Full-throttle torque of the first engine or motor, as `[rpm, N·m]` points.
    pub fn torque_curve(&self) -> Curve {
        self.first_source().torque_curve()
    }

    /// Road-wheel steer angle at full lock, rad. `None` for a tracked or skid-steered vehicle.
    pub fn full_lock(&self) -> Option<f64> {
        let is_steered = self.axle.iter().any(|axle| axle.steered);
        is_steered.then(|| self.wheeled().steering.max_angle)
    }

    /// The hand wheel's angle over the road wheels'.
    pub fn steering_ratio(&self) -> f64 {
        self.wheeled().steering.ratio
    }

    /// Returns a function from path curvature (1/m) and speed (m/s) to the steering input that would give
    /// that curvature with no slip.
    pub fn kinematic_steering(&self) -> impl Fn(f64, f64) -> f64 + Clone + Send + Sync + use<> {
        let (steering, tracks) = (
            Steering::new(&self.wheeled().steering, &self.axle),
            self.tracks.as_ref().map(|tracks| (tracks.steering, tracks.tread)),
        );
        let skid_layout = self.skid_layout();
        move |curvature, speed| match (tracks, skid_layout) {
            (_, Some(layout)) => layout.steering_for(curvature, speed),
            (Some((drive, tread)), _) => {
                curvature * speed
                    / (drive.speed_difference / tread).min(drive.max_lateral_acceleration / speed)
            }
            _ => libm::atan(curvature * steering.ackermann.wheelbase) / steering.spec.max_angle,
        }
    }

    /// How far ahead of the centre of mass lies the point that does not move sideways in a slow turn, m. It is 0
    /// for a tracked vehicle.
    pub fn turning_centre_ahead(&self) -> f64 {
        if self.tracks.is_some() {
            return 0.0;
        }
        Steering::new(&self.wheeled().steering, &self.axle).ackermann.turning_centre_x
            - self.chassis.centre_of_mass[0]
    }

    /// Distance from the first axle or road wheel to the last, m.
    pub fn wheelbase(&self) -> f64 {
        let positions = || self.footprint().into_iter().map(|wheel| wheel.x);
        (positions().fold(f64::MIN, f64::max) - positions().fold(f64::MAX, f64::min)).max(1e-3)
    }

    /// Upper bound on top speed from gearing and aerodynamic drag, m/s. The true top speed is a little lower.
    pub fn top_speed_bound(&self) -> f64 {
        let figures = self.figures();
        let drag_limited_speed =
            libm::cbrt(2.0 * figures.peak_power / (AIR_DENSITY * self.chassis.drag_area));
        figures.gear_speeds.into_iter().fold(0.0, f64::max).min(drag_limited_speed)
    }

    /// The idle speed if the engine can stall, which it can only with a manual clutch. Otherwise `None`.
    pub fn manual_clutch_idle_rpm(&self) -> Option<f64> {
        let source = self.first_source();
        source
            .clutch
            .filter(|clutch| clutch.launch_rpm.is_none())
            .and(source.engine)
            .map(|engine| engine.idle_rpm)
    }
}

impl AxleSpec {
    fn corner(&self, spring_load: f64) -> Corner {
        let ((tyre, tyre_load), springs) =
            (self.tyre_and_static_load(spring_load, 1.0), self.suspension_under(spring_load));
        // Length of the contact patch: the chord that the ground cuts from the unloaded tyre.
        let chord = 2.0 * (tyre.radius.powi(2) - loaded_radius(&tyre, tyre_load).powi(2)).sqrt();
        let (wheels, tyres) = (self.wheels_per_side(), self.tyre_count() / 2.0);
        Corner {
            position: self.position,
            spring_load,
            ground_load: tyres * tyre_load,
            stiffness: wheels * springs.wheel_rate().max(1e-9),
            damping: wheels * (springs.wheel_damping(DAMPER_SPEED) + springs.wheel_damping(-DAMPER_SPEED))
                / 2.0,
            bump_travel: self.suspension.bump_travel,
            tyre_stiffness: tyres * tyre.vertical_stiffness,
            contact_area: tyres * chord * tyre.width,
        }
    }
}

impl std::fmt::Display for Figures {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let speeds: Vec<String> =
            self.gear_speeds.iter().map(|speed| format!("{:.0}", speed * 3.6)).collect();
        writeln!(out, "  mass             {:.0} kg, {:.2} by {:.2} m", self.mass, self.length, self.width)?;
        writeln!(
            out,
            "  power            {} kW, {:.0} kW/t, {} N·m",
            units::rounded(self.peak_power / 1e3, 3),
            self.peak_power / self.mass,
            if self.peak_torque < 100.0 {
                units::rounded(self.peak_torque, 2)
            } else {
                self.peak_torque.round()
            }
        )?;
        writeln!(
            out,
            "  speed in gears   {} km/h, and {:.0} in reverse",
            speeds.join(", "),
            self.reverse_speed * 3.6
        )?;
        writeln!(out, "  ride height      {:.0} mm", self.ride_height * 1e3)?;
        writeln!(out, "  ground pressure  {:.0} kPa", self.ground_pressure / 1e3)?;
        write!(out, "  axle   load, kg   share   ride frequency, Hz   damping ratio   bottoms at, g")?;
        self.write_axles(&self.axles, out)?;
        (1..).zip(&self.trailers).try_for_each(|(number, trailer)| {
            write!(
                out,
                "\n  trailer {number}, with {:.0} kg on its coupling",
                trailer.coupling_load / GRAVITY
            )?;
            self.write_axles(&trailer.axles, out)
        })
    }
}

impl Figures {
    fn write_axles(&self, axles: &[AxleFigures], out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        axles.iter().enumerate().try_for_each(|(index, axle)| {
            let (load, AxleFigures { ride_frequency, damping_ratio, bottoming_load, .. }) = (axle.load / GRAVITY, axle);
            write!(out, "\n  {index:>4} {load:>10.0} {:>6.0}% {ride_frequency:>20.2} {damping_ratio:>15.2} {bottoming_load:>15.2}", 100.0 * load / self.mass)
        })
    }
}
