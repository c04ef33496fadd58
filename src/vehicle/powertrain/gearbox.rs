//! The gears, the low range and the final drive.

use super::road_load::RoadLoad;
use super::shift_map::ShiftPoints;
use super::upshift::Upshift;
use super::{GearboxSpec, Outputs};
use crate::math::{RPM, Vec3};
use crate::physics::dynamics::{Body, Coupling, Housing, Shaft};
use crate::physics::{Id, SaveState, StateReader, World};
use crate::vehicle::{DriverInput, Gear};

/// After a shift, the automatic holds its gear this long, s.
const DWELL: f64 = 0.7;
/// Reverse will not go in above this forward speed, nor the range change, m/s.
const LOCKOUT: f64 = 2.0;
/// After a shift the drive takes about this long to come back in full, s.
const RECOVERY_TIME: f64 = 0.3;
/// The automatic changes up on a hill only if the next gear can pull this many times the road load.
const PULL_RESERVE: f64 = 1.05;
/// Nor does it change up if the shift would leave less than this share of the next gear's downshift speed.
const LUGGING: f64 = 0.5;
/// What the gear carries before it slips, in engine peak torques: during a shift, and after it.
const SHIFTING_CAPACITY: f64 = 0.5;
const ENGAGED_CAPACITY: f64 = 4.0;

#[derive(Clone)]
pub struct Gearbox {
    spec: GearboxSpec,
    peak_torque: f64,
    pub input: Id<Shaft>,
    outputs: Outputs,
    housing: Id<Body>,
    mesh: Id<Coupling>,
    losses: Id<Coupling>,
    gear: i32,
    pub is_in_low_range: bool,
    /// Since the present gear was picked, s.
    time_in_gear: f64,
    /// The outputs' mean speed if they did not slip on the road.
    road_rpm: f64,
    upshift: Upshift,
    pub road_load: RoadLoad,
}

/// The steady torque at the gearbox's input for a gear and an input speed in rpm, at the present throttle, N·m.
pub trait InputTorque: Fn(i32, f64) -> f64 {}

impl<T: Fn(i32, f64) -> f64> InputTorque for T {}

impl Gearbox {
    pub fn build(
        spec: &GearboxSpec,
        peak_torque: f64,
        road_load: RoadLoad,
        input: Id<Shaft>,
        outputs: Outputs,
        housing: Id<Body>,
        world: &mut World,
    ) -> Self {
        let shafts = outputs.iter().copied().chain([(input, 1.0)]).collect();
        Self {
            spec: spec.clone(),
            peak_torque,
            input,
            outputs,
            housing,
            losses: world.add(Coupling::new(vec![(input, 1.0)])),
            mesh: world.add(Coupling::new(shafts)),
            gear: 0,
            is_in_low_range: false,
            time_in_gear: f64::INFINITY,
            road_rpm: 0.0,
            upshift: Upshift::default(),
            road_load,
        }
    }

    pub fn gear(&self) -> i32 {
        self.gear
    }

    pub fn top_gear(&self) -> i32 {
        self.spec.ratios.len() as i32
    }

    /// While a shift lasts, the speed that the input shaft is heading for.
    pub fn shift_target_rpm(&self) -> Option<f64> {
        (self.gear != 0 && self.time_in_gear < self.spec.shift_time).then(|| self.rpm_in(self.gear))
    }

    pub fn output_torque(&self, world: &World) -> f64 {
        -world[self.mesh].torque * self.ratio(self.gear)
    }

    /// Gears are picked by road speed, so wheelspin does not run the gearbox up.
    pub fn update(
        &mut self,
        input: &DriverInput,
        road_speed: f64,
        rolling_radius: f64,
        input_torque: impl InputTorque,
        world: &mut World,
    ) {
        self.road_rpm = road_speed / rolling_radius / RPM;
        self.road_load.update(self.output_torque(world) / rolling_radius, road_speed, world.dt());
        self.time_in_gear += world.dt();
        let wanted = match input.gear {
            Gear::Drive => self.automatic_gear(input.throttle, rolling_radius, input_torque),
            Gear::Manual(gear) => i32::from(gear).min(self.top_gear()),
            Gear::Reverse if self.gear < 0 || road_speed < LOCKOUT => -1,
            Gear::Reverse | Gear::Neutral => 0,
        };
        let wants_low = input.low_range > 0.5 && self.spec.low_range.is_some();
        let changes_range = wants_low != self.is_in_low_range && road_speed.abs() < LOCKOUT;
        self.is_in_low_range ^= changes_range;
        if wanted != self.gear || changes_range {
            self.engage(wanted, world);
        }
        let capacity = if self.shift_target_rpm().is_some() { SHIFTING_CAPACITY } else { ENGAGED_CAPACITY };
        world[self.mesh].max_torque = if self.gear == 0 { 0.0 } else { capacity * self.peak_torque };
        // On the overrun the loss is a share of the larger torque too, to first order.
        world[self.losses].max_torque = (1.0 / self.spec.efficiency - 1.0) * world[self.mesh].torque.abs();
    }

    pub fn transfer_state_from(&mut self, old: &Self, world: &mut World) {
        self.is_in_low_range = old.is_in_low_range && self.spec.low_range.is_some();
        self.engage(old.gear.min(self.top_gear()), world);
        (self.time_in_gear, self.road_rpm, self.upshift) = (old.time_in_gear, old.road_rpm, old.upshift);
        self.road_load.carry_on_from(&old.road_load);
    }

    pub fn engage(&mut self, gear: i32, world: &mut World) {
        (self.gear, self.time_in_gear) = (gear, 0.0);
        let (ratio, mesh) = (self.ratio(gear), &mut world[self.mesh]);
        for ((_, weight), (_, share)) in mesh.shafts.iter_mut().zip(&self.outputs) {
            *weight = -ratio * share;
        }
        mesh.housing = Some(Housing { body: self.housing, axis: Vec3::y() * -ratio });
        mesh.torque = 0.0;
    }

    fn ratio(&self, gear: i32) -> f64 {
        let in_gearbox = match gear {
            ..0 => -self.spec.reverse,
            0 => 0.0,
            1.. => self.spec.ratios[gear as usize - 1],
        };
        in_gearbox
            * self.spec.final_drive
            * self.spec.low_range.filter(|_| self.is_in_low_range).unwrap_or(1.0)
    }

    fn rpm_in(&self, gear: i32) -> f64 {
        self.road_rpm * self.ratio(gear)
    }

    fn automatic_gear(&mut self, throttle: f64, rolling_radius: f64, input_torque: impl InputTorque) -> i32 {
        if self.top_gear() == 1 {
            return 1;
        }
        let dwell = if self.spec.is_kicked_down(throttle) { 0.0 } else { DWELL };
        if self.gear > 0 && self.time_in_gear < self.spec.shift_time + dwell {
            return self.gear;
        }
        let points = self.spec.shift_points(throttle);
        let pull = Pull { gearbox: self, rolling_radius, input_torque };
        let load = self.road_load.at(self.upshift.speed);
        let is_retry = self.upshift.would_fail_again(throttle, load, self.time_in_gear);
        let may_leave = |gear| self.gear <= 0 || !(is_retry || pull.would_hunt(gear, &points));
        let wanted = points.next_gear(self.gear, self.top_gear(), |gear| self.rpm_in(gear), may_leave);
        let speed = pull.speed();
        if wanted > self.gear && self.gear > 0 {
            self.upshift = Upshift::new(throttle, speed, self.road_load.at(speed));
        } else if wanted >= self.gear {
            self.upshift.is_recovering = false;
        } else if self.upshift.may_recover(throttle) && pull.surplus(self.gear, speed, 1.0) > 0.0 {
            return self.gear;
        } else {
            self.upshift.note_downshift(throttle, load, self.time_in_gear);
        }
        wanted
    }

    /// In the last step, J.
    pub fn heat(&self, world: &World) -> f64 {
        world.heat_of(self.mesh) + world.heat_of(self.losses)
    }
}

/// Weighs what each gear can pull against the road load.
struct Pull<'a, T> {
    gearbox: &'a Gearbox,
    rolling_radius: f64,
    input_torque: T,
}

impl<T: InputTorque> Pull<'_, T> {
    /// The road speed, m/s.
    fn speed(&self) -> f64 {
        self.gearbox.road_rpm * RPM * self.rolling_radius
    }

    fn speed_for_each_rpm(&self, gear: i32) -> f64 {
        RPM * self.rolling_radius / self.gearbox.ratio(gear)
    }

    /// What `gear` can pull at a road speed, less `reserve` times the road load there, N.
    fn surplus(&self, gear: i32, speed: f64, reserve: f64) -> f64 {
        let Gearbox { spec, road_load, .. } = self.gearbox;
        let torque = (self.input_torque)(gear, speed / self.speed_for_each_rpm(gear)) * spec.efficiency;
        let load = road_load.at(speed);
        torque * self.gearbox.ratio(gear) / self.rolling_radius - load.max(load * reserve)
    }

    /// Whether a change up from `gear` would only be followed by a change down and another change up.
    fn would_hunt(&self, gear: i32, points: &ShiftPoints) -> bool {
        let Gearbox { spec, road_load, .. } = self.gearbox;
        let downshift_speed =
            points.downshift_speed(self.speed_for_each_rpm(gear), self.speed_for_each_rpm(gear + 1));
        let lost = road_load.at(self.speed()) / road_load.mass * (spec.shift_time + RECOVERY_TIME);
        let after_shift = self.speed() - lost.max(0.0);
        let slowest = after_shift.min(downshift_speed);
        let falls_back = after_shift < LUGGING * downshift_speed
            || [after_shift, slowest].iter().all(|&speed| self.surplus(gear + 1, speed, PULL_RESERVE) < 0.0);
        // A vehicle that slows in both gears, as after lifting off, changes down only once.
        falls_back && self.surplus(gear, downshift_speed, 1.0) > 0.0
    }
}

impl SaveState for Gearbox {
    fn save(&self, out: &mut Vec<u64>) {
        out.push((self.gear + 1) as u64);
        self.is_in_low_range.save(out);
        [self.time_in_gear, self.road_rpm].save(out);
        self.upshift.save(out);
        self.road_load.save(out);
    }

    fn load(&mut self, from: &mut StateReader) {
        self.gear = from.below(self.spec.ratios.len() + 2) as i32 - 1;
        self.is_in_low_range.load(from);
        self.time_in_gear.load(from);
        self.road_rpm.load(from);
        self.upshift.load(from);
        self.road_load.load(from);
    }
}
