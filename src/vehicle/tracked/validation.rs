//! Validation of the `[tracks]` table, including whether the shoes fit round the wheels.

use super::layout::Layout;
use super::spec::{
    IdlerSpec, MAX_SHOES, RoadWheelsSpec, RollersSpec, ShoeSpec, SkidSteeringSpec, SprocketSpec, TracksSpec,
};
use crate::files::{Check, FRACTION, NOT_NEGATIVE, POSITIVE, Range, Validate};
use crate::vehicle::limits::POSITION_RANGE;

/// The valid range for a dimension of the running gear, m.
const LENGTH: Range = Range(0.005, 10.0);

/// The maximum number of road wheels, and of rollers, on one side.
const MAX_WHEELS: usize = 16;

/// How deep the track may start in a road wheel, as a fraction of its radius. It is pushed out as it settles.
const MAX_WHEEL_OVERLAP: f64 = 0.4;

impl Validate for TracksSpec {
    fn validate(&self, check: &mut Check) {
        check.within("tread", self.tread, Range(0.05, 100.0));
        check.each_within("shoes", &self.shoes.map(f64::from), Range(12.0, MAX_SHOES as f64));
        check.each_within("colour", &self.colour.unwrap_or_default(), FRACTION);
        check.table("shoe", &self.shoe);
        check.table("sprocket", &self.sprocket);
        check.table("idler", &self.idler);
        check.table("road_wheels", &self.road_wheels);
        check.table("rollers", &self.rollers);
        check.table("steering", &self.steering);

        let [sprocket, idler] = [self.sprocket.position[0], self.idler.position[0]];
        let is_between =
            |x: f64| (x - sprocket) * (x - idler).signum() < 0.0 && (x - idler).abs() > self.idler.adjustment;
        let cause = "this wheel must lie between the sprocket and the idler, clear of the idler's adjustment";
        for (index, &x) in self.road_wheels.positions.iter().enumerate() {
            check.require(&format!("road_wheels.positions.{index}"), is_between(x), cause);
        }
        for (index, (at, _)) in self.rollers().enumerate() {
            check.require(&format!("rollers.positions.{index}"), is_between(at.x), cause);
        }
        let ends = [
            ("sprocket", self.sprocket.position[1], self.pitch_radius()),
            ("idler", self.idler.position[1], self.idler.radius),
        ];
        for (name, height, radius) in ends {
            let cause = format!(
                "this wheel's radius is {radius:.3} m, so most of its lower half would be under the ground at z = 0"
            );
            check.require(&format!("{name}.position.1"), height > radius / 2.0, cause);
        }
        let cause =
            format!("a pin must be stronger than the tensioner's `preload` of {} N", self.idler.preload);
        check.require(
            "shoe.pin_strength",
            self.shoe.pin_strength.is_none_or(|strength| strength > self.idler.preload),
            cause,
        );
        // The layout assumes valid dimensions, so it is tried only if all else has passed.
        for (side, &shoes) in self.shoes.iter().enumerate() {
            if check.is_ok() {
                match Layout::new(self, shoes) {
                    Ok(layout) => self.check_track_clears_wheels(&layout, check),
                    Err(cause) => check.require(&format!("shoes.{side}"), false, cause),
                }
            }
        }
    }
}

impl TracksSpec {
    /// Checks that the taut track passes round every road wheel, and not through it. The layout considers a road
    /// wheel only on the bottom run.
    fn check_track_clears_wheels(&self, layout: &Layout, check: &mut Check) {
        let (wheels, height) = (&self.road_wheels, self.wheel_height());
        for (index, &x) in wheels.positions.iter().enumerate() {
            let above = layout
                .pins
                .iter()
                .filter(|pin| (pin.x - x).abs() <= self.shoe.pitch)
                .map(|pin| pin.y - height);
            let depth = wheels.radius + self.shoe.thickness / 2.0 - above.fold(f64::MIN, f64::max);
            let cause = format!(
                "the top run of the track passes {depth:.3} m deep through road wheel {index}; make the wheels smaller, or raise the sprocket, the idler or the rollers"
            );
            check.require("road_wheels.radius", depth < MAX_WHEEL_OVERLAP * wheels.radius, cause);
        }
    }
}

/// Checks the number of wheels, and that their x coordinates strictly decrease.
fn check_front_to_back(check: &mut Check, positions: &[f64], min_count: usize) {
    check.require(
        "positions",
        (min_count..=MAX_WHEELS).contains(&positions.len()),
        format!("give from {min_count} to {MAX_WHEELS} positions"),
    );
    for (index, pair) in positions.windows(2).enumerate() {
        let cause = format!("wheels go from front to back, but x = {} follows {}", pair[1], pair[0]);
        check.require(&format!("positions.{}", index + 1), pair[1] < pair[0], cause);
    }
}

impl Validate for ShoeSpec {
    fn validate(&self, check: &mut Check) {
        check.all_within(
            &[("pitch", self.pitch), ("width", self.width), ("horn_height", self.horn_height)],
            LENGTH,
        );
        check.within("thickness", self.thickness, Range(LENGTH.0, self.pitch.min(self.width)));
        check.all_within(
            &[
                ("mass", self.mass),
                ("link_stiffness", self.link_stiffness),
                ("pad_stiffness", self.pad_stiffness),
                ("shear_stiffness", self.shear_stiffness),
            ],
            POSITIVE,
        );
        check.within_if_given("twist_stiffness", self.twist_stiffness, POSITIVE);
        check.within_if_given("bend_stiffness", self.bend_stiffness, POSITIVE);
        check.within_if_given("horn_stiffness", self.horn_stiffness, POSITIVE);
        check.within_if_given("pin_strength", self.pin_strength, POSITIVE);
        check.within_if_given("horn_clearance", self.horn_clearance, Range(0.0, self.width / 2.0));
        check.within_if_given("grouser_height", self.grouser_height, Range(0.0, 2.0 * self.pitch));
        check.all_within(&[("hinge_friction", self.hinge_friction), ("grip", self.grip)], NOT_NEGATIVE);
    }
}

impl Validate for SprocketSpec {
    fn validate(&self, check: &mut Check) {
        check.each_within("position", &self.position, POSITION_RANGE);
        check.within("teeth", self.teeth.into(), Range(6.0, 64.0));
        check.all_within(&[("inertia", self.inertia), ("tooth_stiffness", self.tooth_stiffness)], POSITIVE);
        check.within("brake_torque", self.brake_torque, NOT_NEGATIVE);
    }
}

impl Validate for IdlerSpec {
    fn validate(&self, check: &mut Check) {
        check.each_within("position", &self.position, POSITION_RANGE);
        check.all_within(
            &[("radius", self.radius), ("adjustment", self.adjustment), ("travel", self.travel)],
            LENGTH,
        );
        check.all_within(
            &[
                ("mass", self.mass),
                ("inertia", self.inertia),
                ("stiffness", self.stiffness),
                ("preload", self.preload),
            ],
            POSITIVE,
        );
    }
}

impl Validate for RoadWheelsSpec {
    fn validate(&self, check: &mut Check) {
        check_front_to_back(check, &self.positions, 2);
        check.within("radius", self.radius, LENGTH);
        check.all_within(
            &[
                ("mass", self.mass),
                ("inertia", self.inertia),
                ("tyre_stiffness", self.tyre_stiffness),
                ("stiffness", self.stiffness),
            ],
            POSITIVE,
        );
        check.all_within(
            &[
                ("rolling_resistance", self.rolling_resistance),
                ("arm_mass", self.arm_mass),
                ("damping", self.damping),
            ],
            NOT_NEGATIVE,
        );
        check.each_within("arm", &self.arm, Range(-10.0, 10.0));
        check.require(
            "arm.0",
            self.arm[0].abs() >= LENGTH.0,
            "an arm cannot be vertical: its pivot must be ahead of its wheel or behind it",
        );
        check.all_within(
            &[("bump_angle", self.bump_angle), ("droop_angle", self.droop_angle)],
            Range(0.0, 1.5),
        );
    }
}

impl Validate for RollersSpec {
    fn validate(&self, check: &mut Check) {
        check_front_to_back(check, &self.positions.iter().map(|at| at[0]).collect::<Vec<_>>(), 0);
        check.within("radius", self.radius, LENGTH);
        check.within("inertia", self.inertia, POSITIVE);
    }
}

impl Validate for SkidSteeringSpec {
    fn validate(&self, check: &mut Check) {
        let values = [
            ("max_torque", self.max_torque),
            ("speed_difference", self.speed_difference),
            ("max_lateral_acceleration", self.max_lateral_acceleration),
        ];
        check.all_within(&values, POSITIVE);
    }
}
