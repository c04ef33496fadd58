//! Aerodynamic maps: drag and downforce by ride height and pitch, and side force and yaw moment by the air's slip
//! angle.

use std::f64::consts::PI;

use schemars::JsonSchema;
use serde::Deserialize;

use super::limits::POSITION_RANGE;
use crate::files::{Check, Range, Validate};
use crate::math::{Curve, Pose, Vec3, lerp};
use crate::physics::dynamics::Wrench;
use crate::physics::{AIR_DENSITY, save_state};
use crate::signals::SignalList;

const MAX_AREA: f64 = 100.0;
const COEFFICIENT_RANGE: Range = Range(-100.0, 100.0);

/// A table with a row for each ride height and a column for each pitch.
type Map = Vec<Vec<f64>>;

/// The `[chassis.aero]` table. Each map has a row for each of `ride_heights`, and a column for each of `pitches`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct AeroSpec {
    /// The x at which the front downforce acts, usually that of the first axle.
    #[schemars(extend("x-unit" = "m"))]
    front_position: f64,
    /// The x at which the rear downforce acts, usually that of the last axle.
    #[schemars(extend("x-unit" = "m"))]
    rear_position: f64,
    /// The z of the point whose height above the ground is the ride height. It lies on the centre line, midway
    /// between `front_position` and `rear_position`.
    #[schemars(extend("x-unit" = "m", "x-default" = "the underside of the bodywork"))]
    design_ride_height: Option<f64>,
    /// The ride height of each row of the maps, in rising order. Without it a map has one row.
    #[schemars(extend("x-unit" = "m"))]
    #[serde(default)]
    ride_heights: Vec<f64>,
    /// The pitch to the ground of each column of the maps, positive with the nose down, in rising order. Without
    /// it a map has one column.
    #[schemars(extend("x-unit" = "rad"))]
    #[serde(default)]
    pitches: Vec<f64>,
    /// Map of the drag coefficient times frontal area. It replaces the chassis' `drag_area`.
    #[schemars(extend("x-unit" = "m²"))]
    drag_area: Option<Map>,
    /// Map of the downforce at `front_position` divided by dynamic pressure. A negative value is lift.
    #[schemars(extend("x-unit" = "m²"))]
    front_downforce_area: Option<Map>,
    /// Map of the downforce at `rear_position` divided by dynamic pressure. A negative value is lift.
    #[schemars(extend("x-unit" = "m²"))]
    rear_downforce_area: Option<Map>,
    /// Reference area of the `side_force` and `yaw_moment` coefficients.
    #[schemars(extend("x-unit" = "m²"))]
    frontal_area: Option<f64>,
    /// Points `[slip angle of the air, side-force coefficient]`, for angles from 0 to π. A positive coefficient
    /// pushes the vehicle downwind.
    #[schemars(extend("x-unit" = ["rad", "1"]))]
    side_force: Option<Curve>,
    /// Points `[slip angle of the air, yaw-moment coefficient]`, for angles from 0 to π. A positive coefficient
    /// turns the nose downwind. The moment is about the point midway between `front_position` and
    /// `rear_position`, and the distance between those is the reference length.
    #[schemars(extend("x-unit" = ["rad", "1"]))]
    yaw_moment: Option<Curve>,
}

impl Validate for AeroSpec {
    fn validate(&self, check: &mut Check) {
        let positions = [("front_position", self.front_position), ("rear_position", self.rear_position)];
        check.all_within(&positions, POSITION_RANGE);
        let cause = "`front_position` must be greater than `rear_position`";
        check.require("front_position", self.front_position > self.rear_position, cause);
        check.within_if_given("design_ride_height", self.design_ride_height, POSITION_RANGE);
        for (key, values, range) in [
            ("ride_heights", &self.ride_heights, Range(-5.0, 5.0)),
            ("pitches", &self.pitches, Range(-0.3, 0.3)),
        ] {
            check.each_within(key, values, range);
            for (index, &[before, value]) in values.array_windows().enumerate() {
                let cause = format!("`{key}` must rise, but {value} follows {before}");
                check.require(&format!("{key}.{}", index + 1), value > before, cause);
            }
        }
        let (rows, columns) = (self.ride_heights.len().max(1), self.pitches.len().max(1));
        for (key, map, min) in [
            ("drag_area", &self.drag_area, 0.0),
            ("front_downforce_area", &self.front_downforce_area, -MAX_AREA),
            ("rear_downforce_area", &self.rear_downforce_area, -MAX_AREA),
        ] {
            let Some(map) = map else { continue };
            let cause = format!("`{key}` needs a row for each of `ride_heights`: {rows}, not {}", map.len());
            check.require(key, map.len() == rows, cause);
            for (index, row) in map.iter().enumerate() {
                let cause = format!(
                    "a row of `{key}` needs a value for each of `pitches`: {columns}, not {}",
                    row.len()
                );
                check.require(&format!("{key}.{index}"), row.len() == columns, cause);
                check.each_within(&format!("{key}.{index}"), row, Range(min, MAX_AREA));
            }
        }
        check.within_if_given("frontal_area", self.frontal_area, Range(1e-6, MAX_AREA));
        for (key, curve) in [("side_force", &self.side_force), ("yaw_moment", &self.yaw_moment)] {
            let Some(curve) = curve else { continue };
            check.require(key, self.frontal_area.is_some(), format!("`{key}` needs a `frontal_area`"));
            check.curve(key, curve, "slip angles", COEFFICIENT_RANGE);
            for (index, &[angle, coefficient]) in curve.points.iter().enumerate() {
                // The margin admits a rounded π.
                let cause = format!("a slip angle must be from 0 to π radians, but is {angle}");
                check.require(&format!("{key}.{index}.0"), (0.0..PI + 1e-3).contains(&angle), cause);
                let cause = format!("by symmetry `{key}` must be 0 at a slip angle of 0 and of π");
                check.require(
                    &format!("{key}.{index}.1"),
                    coefficient == 0.0 || (angle > 0.0 && angle < PI),
                    cause,
                );
            }
        }
    }
}

impl AeroSpec {
    /// The map's drag area at the design attitude, m². `underside` is the default design ride height, m.
    pub fn design_drag_area(&self, underside: f64) -> Option<f64> {
        let cell = self.cell(self.design_ride_height.unwrap_or(underside), 0.0);
        self.drag_area.as_ref().map(|map| interpolate(map, &cell))
    }

    pub fn has_drag_map(&self) -> bool {
        self.drag_area.is_some()
    }

    fn cell(&self, ride_height: f64, pitch: f64) -> [Interval; 2] {
        [Interval::around(ride_height, &self.ride_heights), Interval::around(pitch, &self.pitches)]
    }
}

/// The two neighbours of a value along one axis of a map, and how far it lies from the first to the second.
struct Interval {
    low: usize,
    high: usize,
    fraction: f64,
}

impl Interval {
    /// Beyond either end of `axis`, both neighbours are that end.
    fn around(value: f64, axis: &[f64]) -> Self {
        let next = axis.partition_point(|&point| point <= value);
        let (low, high) = (next.saturating_sub(1), next.min(axis.len().saturating_sub(1)));
        Self {
            low,
            high,
            fraction: if low < high { (value - axis[low]) / (axis[high] - axis[low]) } else { 0.0 },
        }
    }
}

fn interpolate(map: &Map, [rows, columns]: &[Interval; 2]) -> f64 {
    let in_row = |row: usize| lerp(map[row][columns.low], map[row][columns.high], columns.fraction);
    lerp(in_row(rows.low), in_row(rows.high), rows.fraction)
}

/// The drag on a body whose drag coefficient times frontal area is `area` in m², at `airspeed` in m/s, N.
#[inline]
pub fn drag(area: f64, airspeed: &Vec3) -> Vec3 {
    airspeed * (-0.5 * AIR_DENSITY * area * airspeed.norm())
}

/// The aerodynamic maps of one chassis, and their results in the latest step.
#[derive(Clone)]
pub struct Aero {
    spec: Box<AeroSpec>,
    /// The point whose height is the ride height, from the centre of mass in chassis axes, m.
    reference: Vec3,
    ride_height: f64,
    pitch: f64,
    slip_angle: f64,
    drag: f64,
    front_downforce: f64,
    rear_downforce: f64,
    side_force: f64,
    yaw_moment: f64,
}

save_state!(Aero { ride_height, pitch, slip_angle, drag, front_downforce, rear_downforce, side_force, yaw_moment; skip: spec, reference });

impl Aero {
    /// `centre_of_mass` is in the vehicle frame, and `underside` is the default design ride height, m.
    pub fn new(spec: &AeroSpec, centre_of_mass: &Vec3, underside: f64) -> Self {
        let (mut spec, ride_height) = (Box::new(spec.clone()), spec.design_ride_height.unwrap_or(underside));
        // A symmetric body has no side force or yaw moment in air from dead ahead or astern.
        for curve in [&mut spec.side_force, &mut spec.yaw_moment].into_iter().flatten() {
            curve.points.retain(|point| point[0] > 0.0 && point[0] < PI);
            curve.points.insert(0, [0.0, 0.0]);
            curve.points.push([PI, 0.0]);
        }
        Self {
            reference: Vec3::new((spec.front_position + spec.rear_position) / 2.0, 0.0, ride_height)
                - centre_of_mass,
            spec,
            ride_height,
            pitch: 0.0,
            slip_angle: 0.0,
            drag: 0.0,
            front_downforce: 0.0,
            rear_downforce: 0.0,
            side_force: 0.0,
            yaw_moment: 0.0,
        }
    }

    /// Returns the whole aerodynamic load about the centre of mass, in chassis axes.
    ///
    /// `ground` is a point on the ground and its normal, in world axes, or `None` in the air. `airspeed` is in
    /// chassis axes, m/s. `drag_area` applies if there is no map of it, m².
    pub fn update(
        &mut self,
        pose: &Pose,
        ground: Option<(Vec3, Vec3)>,
        airspeed: &Vec3,
        drag_area: f64,
    ) -> Wrench {
        if let Some((point, normal)) = ground {
            let up = pose.local_vector(&normal);
            self.ride_height = (pose.position - point).dot(&normal) + self.reference.dot(&up);
            self.pitch = libm::atan2(-up.x, up.z);
        }
        let spec = &*self.spec;
        // In the air the vehicle is out of ground effect, which the last row comes nearest to.
        let cell = spec.cell(if ground.is_some() { self.ride_height } else { f64::INFINITY }, self.pitch);
        let area = |map: &Option<Map>| map.as_ref().map(|map| interpolate(map, &cell));
        let pressure = |speed_squared: f64| 0.5 * AIR_DENSITY * speed_squared;

        let mut force = drag(area(&spec.drag_area).unwrap_or(drag_area), airspeed);
        self.drag = force.norm();
        [self.front_downforce, self.rear_downforce] = [&spec.front_downforce_area, &spec.rear_downforce_area]
            .map(|map| pressure(airspeed.x.max(0.0).powi(2)) * area(map).unwrap_or(0.0));
        force.z -= self.front_downforce + self.rear_downforce;

        self.slip_angle = libm::atan2(airspeed.y, airspeed.x);
        let downwind = -self.slip_angle.signum()
            * pressure(airspeed.xy().norm_squared())
            * spec.frontal_area.unwrap_or(0.0);
        let [side_force, yaw_moment] = [&spec.side_force, &spec.yaw_moment]
            .map(|curve| curve.as_ref().map(|curve| downwind * curve.at(self.slip_angle.abs())));
        let length = spec.front_position - spec.rear_position;
        // A measured side force includes the sideways part of the drag, so it replaces that.
        force.y = side_force.unwrap_or(force.y);
        (self.side_force, self.yaw_moment) = (force.y, yaw_moment.unwrap_or(0.0) * length);

        let [front_arm, rear_arm] = [0.5, -0.5].map(|side| self.reference.x + side * length);
        let pitch_moment = self.front_downforce * front_arm + self.rear_downforce * rear_arm;
        let yaw_moment = self.yaw_moment + side_force.unwrap_or(0.0) * self.reference.x;
        Wrench { linear: force, angular: Vec3::new(0.0, pitch_moment, yaw_moment) }
    }

    pub fn signals() -> SignalList<Self> {
        SignalList::<Self>::new("Aerodynamics")
            .output(
                "ride_height",
                "m",
                "Ride height of the aerodynamic maps. It holds its last value in the air.",
                |aero, _| aero.ride_height,
            )
            .since(5)
            .output(
                "pitch",
                "rad",
                "Pitch to the ground, positive with the nose down. It holds its last value in the air.",
                |aero, _| aero.pitch,
            )
            .since(5)
            .output(
                "slip_angle",
                "rad",
                "Slip angle of the air, positive when it comes from the left.",
                |aero, _| aero.slip_angle,
            )
            .since(5)
            .output("drag", "N", "Aerodynamic drag, along the relative wind.", |aero, _| aero.drag)
            .since(5)
            .output("downforce", "N", "Downforce of the front and rear maps together.", |aero, _| {
                aero.front_downforce + aero.rear_downforce
            })
            .since(5)
            .output("front_downforce", "N", "Downforce of the front map.", |aero, _| aero.front_downforce)
            .since(5)
            .output("rear_downforce", "N", "Downforce of the rear map.", |aero, _| aero.rear_downforce)
            .since(5)
            .output("side_force", "N", "Aerodynamic side force, positive to the left.", |aero, _| {
                aero.side_force
            })
            .since(5)
            .output(
                "yaw_moment",
                "N·m",
                "Aerodynamic yaw moment about the maps' reference point, positive to the left.",
                |aero, _| aero.yaw_moment,
            )
            .since(5)
            .prefixed("aero_", "aero_")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::from_roll_pitch_yaw;
    use crate::math::testing::assert_near;

    const POSITIONS: &str = "front_position = 1.5\nrear_position = -1.0\n";
    /// The front area is 2 - 10·height + 20·pitch + 100·height·pitch, which is bilinear.
    const MAPS: &str = "ride_heights = [0.0, 0.1]\npitches = [0.0, 0.02]\n\
        front_downforce_area = [[2.0, 2.4], [1.0, 1.6]]\nrear_downforce_area = [[3.0, 3.0], [3.0, 3.0]]\n";
    const PRESSURE: f64 = 0.5 * 1.225 * 400.0;

    fn spec(keys: &str) -> AeroSpec {
        toml::from_str(&format!("{POSITIONS}{keys}")).unwrap()
    }

    #[test]
    fn downforce_is_bilinear_in_height_and_pitch_above_sloping_ground_and_the_last_row_in_the_air() {
        let mut aero = Aero::new(&spec(MAPS), &Vec3::new(0.0, 0.0, 0.3), 0.05);
        let slope = Pose::new(Vec3::new(5.0, 6.0, 7.0), &from_roll_pitch_yaw([0.2, -0.3, 1.0]));
        let pose = slope.compose(&Pose::new(Vec3::z() * 0.29, &from_roll_pitch_yaw([0.0, 0.01, 0.0])));
        let height = 0.29 - 0.25 * 0.01_f64.cos() - 0.25 * 0.01_f64.sin();
        for (ground, height) in [(Some((slope.position, slope.axis(2))), height), (None, 0.1)] {
            let load = aero.update(&pose, ground, &(Vec3::x() * 20.0), 0.7);
            let front = 2.0 - 10.0 * height + 0.2 + height;
            assert!((load.linear / PRESSURE - Vec3::new(-0.7, 0.0, -front - 3.0)).norm() < 1e-9);
            assert_near(load.angular.y, PRESSURE * (1.5 * front - 3.0), 1e-6);
        }
    }

    #[test]
    fn side_force_and_yaw_moment_point_downwind_on_either_side() {
        let curves = "frontal_area = 2.0\nside_force = [[0.4, 1.0]]\nyaw_moment = [[0.4, 0.2]]";
        let mut aero = Aero::new(&spec(curves), &Vec3::zeros(), 0.1);
        for (angle, share) in [(0.1, 0.25), (-0.1, -0.25), (PI / 2.0 + 0.2, 0.5)] {
            let airspeed = Vec3::new(f64::cos(angle), f64::sin(angle), 0.0) * 20.0;
            let load = aero.update(&Pose::at(Vec3::zeros()), None, &airspeed, 0.7);
            assert_near(load.linear.y, -PRESSURE * 2.0 * share, 1e-9);
            assert_near(load.angular.z, -PRESSURE * 2.0 * share * (0.2 * 2.5 + 0.25), 1e-9);
        }
    }

    #[test]
    fn a_malformed_map_or_curve_is_refused_at_its_key() {
        for (keys, key, cause) in [
            ("ride_heights = [0.1, 0.1]", "ride_heights.1", "must rise"),
            ("ride_heights = [0.1, 0.2]\ndrag_area = [[1.0]]", "drag_area", "2, not 1"),
            ("drag_area = [[]]", "drag_area.0", "1, not 0"),
            ("drag_area = [[-1.0]]", "drag_area.0.0", "from 0 to 100"),
            ("side_force = [[0.1, 1.0]]", "side_force", "`frontal_area`"),
            ("frontal_area = 2.0\nyaw_moment = [[20.0, 1.0]]", "yaw_moment.0.0", "radians"),
            ("frontal_area = 2.0\nyaw_moment = [[0.0, 1.0]]", "yaw_moment.0.1", "symmetry"),
        ] {
            let error = Check::first_error(&spec(keys)).unwrap();
            assert!(error.0 == key && error.1.contains(cause), "{error:?}");
        }
    }
}
