//! A motor in permanent mesh with one wheel, or with the chained wheels of one side. It works in all four
//! quadrants, and needs no constraint: its rotor's inertia is added to its wheels'.

use super::DrivenWheel;
use super::battery::{Derating, PowerDemand};
use super::drive_unit::DrivePath;
use super::motor::MotorSpec;
use crate::math::{RPM, limit_magnitude};
use crate::physics::dynamics::Body;
use crate::physics::{Id, World, save_state};
use crate::vehicle::energy::EnergyLedger;

/// Torques and speeds are those at the wheels, positive forwards.
#[derive(Clone)]
pub struct WheelMotor {
    /// What the name of its demand starts with: that of its wheel, or of its side.
    pub name: String,
    /// The motor as the wheels see it through a lossless reduction.
    spec: MotorSpec,
    ratio: f64,
    gear_efficiency: f64,
    pub wheels: Vec<DrivenWheel>,
    /// The hub or the chassis, which takes the reaction torque.
    housing: Id<Body>,
    /// Moment of inertia of its wheels and its rotor, kg·m².
    pub inertia: f64,
    /// The fraction of the available torque that full throttle asks for.
    pedal_share: f64,
    /// This step's demand, if there is one, N·m.
    pub demand: Option<f64>,
    /// The last step's demand, or without one what the driver's controls asked for, N·m.
    pub target: f64,
    /// The total torque on its wheels in this step, N·m.
    pub torque: f64,
    /// Energy drawn from the battery so far, less that recovered, J.
    pub battery_energy: f64,
}

save_state!(WheelMotor {
    target, torque, battery_energy;
    skip: name, spec, ratio, gear_efficiency, wheels, housing, inertia, pedal_share, demand
});

impl WheelMotor {
    pub fn build(
        name: String,
        path: &DrivePath,
        wheels: Vec<DrivenWheel>,
        pedal_share: f64,
        chassis: Id<Body>,
        world: &mut World,
    ) -> Self {
        let ratio = path.gearbox.final_drive;
        let spec = path.sources[0].motor.expect("a wheel motor's source is a motor").geared(ratio);
        let mut inertia = 0.0;
        for wheel in &wheels {
            let with_rotor = 1.0 / world[wheel.spin].inverse_inertia + spec.inertia / wheels.len() as f64;
            world[wheel.spin].inverse_inertia = 1.0 / with_rotor;
            inertia += with_rotor;
        }
        Self {
            name,
            spec,
            ratio,
            gear_efficiency: path.gearbox.efficiency,
            housing: if path.is_in_hub { wheels[0].hub } else { chassis },
            wheels,
            inertia,
            pedal_share,
            demand: None,
            target: 0.0,
            torque: 0.0,
            battery_energy: 0.0,
        }
    }

    /// Distance of its wheels to the left of the centre line, m.
    pub fn y(&self) -> f64 {
        self.wheels[0].y
    }

    pub fn radius(&self) -> f64 {
        self.wheels[0].radius
    }

    /// The greatest force that it can drive with, ignoring losses, N.
    pub fn peak_force(&self) -> f64 {
        self.spec.max_torque / self.radius()
    }

    /// The road speed at its speed limit, m/s.
    pub fn limit_speed(&self) -> f64 {
        self.spec.limit_rpm * RPM * self.radius()
    }

    /// The mean spin of its wheels, rad/s.
    #[inline]
    pub fn speed(&self, world: &World) -> f64 {
        self.wheels.iter().map(|wheel| world[wheel.spin].speed).sum::<f64>() / self.wheels.len() as f64
    }

    /// The magnitude of the rotor's own speed.
    pub fn rotor_rpm(&self, world: &World) -> f64 {
        self.speed(world).abs() * self.ratio / RPM
    }

    /// The rotor's own torque, positive when it drives, N·m.
    pub fn rotor_torque(&self, world: &World) -> f64 {
        self.before_gears(self.torque * self.speed(world).signum()) / self.ratio
    }

    /// Refers a power or work at the wheels, positive when driving, to the motor's shaft.
    fn before_gears(&self, work: f64) -> f64 {
        if work > 0.0 { work / self.gear_efficiency } else { work * self.gear_efficiency }
    }

    /// The torque with which it can drive at `speed`, before the speed limit, N·m.
    #[inline]
    pub fn available_torque(&self, speed: f64) -> f64 {
        self.spec.available_torque(speed) * self.gear_efficiency
    }

    /// The torque that the accelerator asks for at `speed`. `direction` is 1 forwards, -1 in reverse and 0 in
    /// neutral.
    #[inline]
    pub fn pedal_torque(&self, throttle: f64, direction: f64, speed: f64, dt: f64) -> f64 {
        let drive = self.available_torque(speed) * self.spec.drive_fraction(throttle) * self.pedal_share;
        // A generator can stop its wheels, but cannot turn them backwards.
        let braking = (self.spec.regenerative_torque(throttle, speed) / self.gear_efficiency)
            .min(self.inertia * speed.abs() / dt);
        direction * drive - direction.abs() * braking.copysign(speed)
    }

    /// Sets `torque` to the demand, or without one to `wanted`, as far as the motor can deliver it at `speed`.
    #[inline]
    pub fn command(&mut self, wanted: f64, speed: f64, dt: f64) {
        self.target = self.demand.unwrap_or(wanted);
        let limit = if self.target * speed < 0.0 {
            self.spec.available_torque(speed) / self.gear_efficiency
        } else {
            // The second bound keeps the limiter from overshooting when one step could cross its whole band.
            let headroom = (self.spec.limit_rpm * RPM - speed.abs()).max(0.0);
            (self.available_torque(speed) * self.spec.limiter(speed.abs())).min(self.inertia * headroom / dt)
        };
        self.torque = limit_magnitude(self.target, limit);
    }

    /// Whether the torque charges the battery. Near rest it does not, so a full battery can still hold a hill.
    fn is_regenerating(&self, speed: f64) -> bool {
        self.torque * speed < 0.0
            && (self.spec.can_regenerate(speed) || self.torque.abs() <= self.coasting_torque(speed))
    }

    fn coasting_torque(&self, speed: f64) -> f64 {
        self.spec.regenerative_torque(0.0, speed) / self.gear_efficiency
    }

    pub fn add_power_demand(&self, demand: &mut PowerDemand, world: &World) {
        let speed = self.speed(world);
        let power = self.spec.electrical(self.before_gears(self.torque * speed));
        if self.is_regenerating(speed) {
            demand.regeneration -= power
        } else {
            demand.drive += power.max(0.0)
        }
    }

    pub fn derate(&mut self, derating: &Derating, world: &World) {
        self.torque *=
            if self.is_regenerating(self.speed(world)) { derating.regeneration } else { derating.drive };
    }

    /// Applies `torque` to the wheels, and its reaction to the housing.
    #[inline]
    pub fn apply(&self, world: &mut World) {
        self.wheels
            .iter()
            .for_each(|wheel| world[wheel.spin].torque += self.torque / self.wheels.len() as f64);
        let housing = &mut world[self.housing];
        let reaction = housing.pose().axis(1) * self.torque;
        housing.load.angular -= reaction;
    }

    #[inline]
    pub fn after_solve(&mut self, ledger: &mut EnergyLedger, world: &World) {
        let housing = &world[self.housing];
        let speed = self.speed(world) - housing.pose().axis(1).dot(&housing.velocity.angular);
        let wheel_work = self.torque * speed * world.dt();
        let shaft_work = self.before_gears(wheel_work);
        ledger.engine += shaft_work;
        ledger.driveline += shaft_work - wheel_work;
        self.battery_energy += self.spec.electrical(shaft_work);
    }
}
