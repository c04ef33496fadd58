//! Vehicles, assembled from the engine's bodies, shafts and constraints. No vehicle's numbers
//! appear here: they are all in its file.

mod chassis;
mod driver;
mod powertrain;
mod spec;
mod tracked;
mod turret;
mod wheeled;

use self::chassis::Chassis;
pub use self::driver::{CONTROLS, DriverInput, Gear};
use self::powertrain::Powertrain;
pub use self::spec::VehicleSpec;
use self::tracked::Tracked;
use self::turret::Turret;
use self::wheeled::Wheeled;
use crate::math::Pose;
use crate::physics::dynamics::Body;
use crate::physics::{Id, World};
use crate::visual::Visual;

/// Takes telemetry, one named value at a time. A name costs nothing unless it is written out.
pub trait Channels: FnMut(std::fmt::Arguments, f64) {}

impl<T: FnMut(std::fmt::Arguments, f64)> Channels for T {}

/// What the driver sees and feels.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dashboard {
    /// Forwards, m/s.
    pub speed: f64,
    pub engine_rpm: f64,
    /// 0 is neutral, and -1 reverse.
    pub gear: i32,
    pub forward_gears: i32,
    /// Positive turns the hand wheel to the left, N·m.
    pub steering_torque: f64,
    /// Tracks give less lock at speed by themselves.
    pub is_tracked: bool,
}

#[derive(Clone)]
enum RunningGear {
    Wheeled(Wheeled),
    Tracked(Box<Tracked>),
}

#[derive(Clone)]
pub struct Vehicle {
    chassis: Chassis,
    powertrain: Powertrain,
    running_gear: RunningGear,
    turret: Option<Turret>,
    input: DriverInput,
}

impl Vehicle {
    /// Stands the vehicle at its design height, with its centre of mass over `stand`.
    pub fn build(spec: &VehicleSpec, stand: &Pose, world: &mut World, visuals: &mut Vec<Visual>) -> Self {
        let chassis = Chassis::build(&spec.chassis, stand, world, visuals);
        let turret = spec
            .turret
            .as_ref()
            .map(|turret| Turret::build(turret, spec.gun.as_ref(), &chassis, world, visuals));
        let loads = spec.static_loads();
        let (outputs, running_gear) = if let Some(tracks) = &spec.tracks {
            let tracks = Tracked::build(tracks, &loads, &chassis, world, visuals);
            (tracks.driven_shafts(), RunningGear::Tracked(Box::new(tracks)))
        } else {
            let wheels = Wheeled::build(spec, &loads, &chassis, world, visuals);
            (wheels.driven_shafts(), RunningGear::Wheeled(wheels))
        };
        let powertrain = Powertrain::build(spec, chassis.body, outputs, world);
        Self { chassis, powertrain, running_gear, turret, input: DriverInput::default() }
    }

    pub fn chassis(&self) -> Id<Body> {
        self.chassis.body
    }

    /// Between `World::collide` and `World::advance`.
    pub fn before_solve(&mut self, input: &DriverInput, world: &mut World) {
        self.input = *input;
        self.chassis.before_step(world);
        let road_speed = self.chassis.velocity(world).x;
        match &mut self.running_gear {
            RunningGear::Wheeled(wheels) => {
                self.powertrain.update(input, 0.0, road_speed, wheels.rolling_radius(), world);
                wheels.before_solve(input, self.powertrain.output_torque(world), world);
            }
            RunningGear::Tracked(tracks) => {
                tracks.before_solve(input, road_speed, &mut self.powertrain, world)
            }
        }
        self.turret.iter_mut().for_each(|turret| turret.before_solve(input, world));
    }

    pub fn after_solve(&mut self, world: &World) {
        match &mut self.running_gear {
            RunningGear::Wheeled(wheels) => wheels.after_solve(world),
            RunningGear::Tracked(tracks) => tracks.after_solve(world),
        }
    }

    /// Makes telemetry show `input` before the first step has applied it.
    pub fn show_input(&mut self, input: &DriverInput) {
        self.input = *input;
    }

    pub fn dashboard(&self, world: &World) -> Dashboard {
        Dashboard {
            speed: self.chassis.velocity(world).x,
            engine_rpm: self.powertrain.engine_rpm(world),
            gear: self.powertrain.gear(),
            forward_gears: self.powertrain.forward_gears(),
            steering_torque: match &self.running_gear {
                RunningGear::Wheeled(wheels) => wheels.steering_torque(),
                RunningGear::Tracked(_) => 0.0,
            },
            is_tracked: matches!(self.running_gear, RunningGear::Tracked(_)),
        }
    }

    pub fn report(&self, world: &World, channel: &mut impl Channels) {
        self.chassis.report(world, channel);
        channel(format_args!("steering"), self.input.steering);
        channel(format_args!("throttle"), self.input.throttle);
        channel(format_args!("brake"), self.input.brake);
        channel(format_args!("gear"), self.powertrain.gear().into());
        channel(format_args!("engine_rpm"), self.powertrain.engine_rpm(world));
        match &self.running_gear {
            RunningGear::Wheeled(wheels) => wheels.report(world, channel),
            RunningGear::Tracked(tracks) => tracks.report(world, channel),
        }
        self.turret.iter().for_each(|turret| turret.report(world, channel));
    }
}
