//! Vehicles, assembled from the physics engine's bodies, shafts and constraints. The code holds no data for
//! any particular vehicle: all of that comes from the vehicle file.
//!
//! The vehicle frame follows ISO 8855 (x forward, y left, z up), with z = 0 on the ground at design height.
//! The vehicle file chooses the origin of x.

mod actuation;
mod brake_actuator;
mod calibration;
mod chassis;
pub mod demands;
mod driver;
mod energy;
mod fault;
mod figures;
mod limits;
mod model;
mod powertrain;
mod sensors;
mod signals;
mod spec;
mod statics;
mod support;
mod tracked;
mod trailer;
mod transfer_state;
mod turret;
pub mod tyre;
mod warnings;
mod wheeled;

use self::brake_actuator::BrakeActuator;
pub use self::brake_actuator::BrakeActuatorSpec;
pub use self::calibration::{AxleCalibration, Calibration};
use self::chassis::Chassis;
pub use self::demands::InputOverrides;
pub use self::driver::{CONTROL_STEPS, CONTROLS, DriverInput, Gear};
use self::energy::EnergyLedger;
pub use self::fault::{FaultEffect, FaultSite};
pub use self::figures::Figures;
use self::powertrain::{DriveConditions, Powertrain};
use self::sensors::Sensors;
pub use self::spec::VehicleSpec;
use self::tracked::Tracked;
pub use self::tracked::{FailureCause, TrackFailure};
use self::trailer::Trailer;
pub use self::trailer::TrailerSpec;
use self::turret::{Magazine, Turret};
use self::wheeled::{Assists, Wheeled};
use crate::math::Pose;
use crate::physics::dynamics::{Body, Shaft};
use crate::physics::{Assembly, Id, SaveState, StateReader, World, save_state};
use crate::visual::Visual;

/// The Hunt-Crossley dissipation of bump stops, and of rubber that an impact has crushed, s/m. It is an estimate.
const RUBBER_DISSIPATION: f64 = 0.6;

/// Readings for the driver's instruments, the engine sound and force feedback.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dashboard {
    /// Forward speed relative to the surface under the vehicle, m/s.
    pub speed: f64,
    pub engine_rpm: f64,
    /// Net torque of the engine or motor, after its internal friction or regeneration, N·m.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    pub engine_torque: f64,
    /// The engaged gear: -1 is reverse, 0 neutral and 1 first.
    pub gear: i32,
    /// Number of forward gears.
    pub forward_gears: i32,
    /// Torque of the tyres at the hand wheel, positive to the left, N·m. Zero for a tracked vehicle.
    pub steering_torque: f64,
    /// Hand-wheel angle at full lock, rad. `None` for a tracked vehicle.
    pub hand_wheel_lock: Option<f64>,
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    pub is_in_low_range: bool,
    pub assists: Assists,
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    pub is_stabilised: bool,
    /// What has happened to the left track and to the right, if anything.
    #[cfg_attr(not(feature = "view"), allow(dead_code))]
    pub track_failures: [Option<TrackFailure>; 2],
}

/// The wheels or tracks that carry the chassis.
#[derive(Clone)]
enum RunningGear {
    Wheeled(Box<Wheeled>),
    Tracked(Box<Tracked>),
}

impl SaveState for RunningGear {
    fn save(&self, out: &mut Vec<u64>) {
        match self {
            Self::Wheeled(wheels) => wheels.save(out),
            Self::Tracked(tracks) => tracks.save(out),
        }
    }

    fn load(&mut self, from: &mut StateReader) {
        match self {
            Self::Wheeled(wheels) => wheels.load(from),
            Self::Tracked(tracks) => tracks.load(from),
        }
    }
}

const SIDE_NAMES: [&str; 2] = ["left", "right"];

/// Each wheel's name, with its shaft and its brake torque at full pedal.
fn name_wheels(prefix: &str, wheeled: &Wheeled) -> Vec<(String, (Id<Shaft>, f64))> {
    let name = |index: usize| format!("{prefix}axle{}_{}", index / 2, SIDE_NAMES[index % 2]);
    (0..).map(name).zip(wheeled.wheels()).collect()
}

/// The name of a wheel or a track as the signal reference page writes it.
fn wheel_pattern(name: &str) -> &'static str {
    match name {
        _ if name.starts_with("trailer_") => "trailer_axleN_SIDE",
        _ if name.starts_with("axle") => "axleN_SIDE",
        _ => "SIDE",
    }
}

/// A simulated vehicle and its optional trailer. Its bodies and constraints live in the `World`.
#[derive(Clone)]
pub struct Vehicle {
    chassis: Chassis,
    powertrain: Powertrain,
    running_gear: RunningGear,
    turret: Option<Turret>,
    trailer: Option<Trailer>,
    /// The name and the shaft of each wheel or sprocket. The trailer's come last.
    wheels: Vec<(String, Id<Shaft>)>,
    /// The brake actuator of each of `wheels`.
    brakes: Vec<BrakeActuator>,
    sensors: Sensors,
    steering_fault: Option<FaultEffect>,
    /// The `throttle_limit` and `target_speed` signals in the latest step.
    throttle_limit: f64,
    target_speed: f64,
    /// The controls applied in the latest step.
    pub input: DriverInput,
    ledger: EnergyLedger,
    /// The bodies and shafts that belong to the vehicle and its trailer.
    assembly: Assembly,
    /// The as-built pose of each body of `assembly`, in the vehicle frame.
    design_poses: Vec<Pose>,
    /// The `[x, y]` of each tyre or road wheel relative to the chassis' centre of mass, m.
    pub footprint: Vec<crate::math::Vec2>,
}

save_state!(Vehicle { chassis, powertrain, running_gear, brakes, sensors, throttle_limit, target_speed, input, ledger; optional: turret, trailer; skip: wheels, steering_fault, assembly, design_poses, footprint });

impl Vehicle {
    /// Adds the vehicle to `world` at its design height. `ground_pose` is the frame on the ground directly
    /// below the chassis' centre of mass.
    pub fn build(
        spec: &VehicleSpec,
        trailer: Option<&TrailerSpec>,
        ground_pose: &Pose,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        // Shells leave the vehicle, so they are not part of its assembly.
        let magazine = spec.shell.as_ref().map(|shell| Magazine::build(shell, world, visuals));
        let ((chassis, turret, running_gear, powertrain, trailer), assembly) = world.assemble(|world| {
            let chassis = Chassis::build(&spec.chassis, "chassis", ground_pose, world, visuals);
            let turret = spec
                .turret
                .as_ref()
                .map(|turret| Turret::build(turret, spec.gun.as_ref(), magazine, &chassis, world, visuals));
            let loads = spec.static_loads();
            let (outputs, running_gear) = if let Some(tracks) = &spec.tracks {
                let tracks = Tracked::build(tracks, &loads, spec.track_motor(), &chassis, world, visuals);
                (tracks.driven_shafts(), RunningGear::Tracked(Box::new(tracks)))
            } else {
                let wheels = Wheeled::build(&spec.wheeled(), "", &loads, &chassis, world, visuals);
                (wheels.driven_shafts(), RunningGear::Wheeled(Box::new(wheels)))
            };
            let mut powertrain = Powertrain::build(&spec.powertrain(), chassis.body, outputs, world);
            let (trailer, towed) = world.assemble(|world| {
                trailer
                    .zip(spec.chassis.hitch)
                    .map(|(trailer, hitch)| Trailer::build(trailer, &chassis, hitch.into(), world, visuals))
            });
            powertrain.add_towed_mass(towed.bodies(world).iter().map(Body::mass).sum());
            (chassis, turret, running_gear, powertrain, trailer)
        });
        debug_assert_eq!(
            assembly.body_indices().start,
            chassis.body.index(),
            "the chassis must be the first body"
        );
        let frame = world[chassis.body].pose().compose(&Pose::at(-chassis.centre_of_mass)).inverse();
        let design = assembly.bodies(world).iter().map(|body| frame.compose(body.pose())).collect();
        let mut wheels = match &running_gear {
            RunningGear::Wheeled(wheeled) => name_wheels("", wheeled),
            RunningGear::Tracked(tracks) => {
                SIDE_NAMES.map(String::from).into_iter().zip(tracks.sprockets()).collect()
            }
        };
        wheels.extend(trailer.iter().flat_map(|trailer| name_wheels("trailer_", &trailer.wheels)));
        let actuator = spec.brake_actuator.unwrap_or_default();
        let (wheels, brakes): (Vec<_>, _) = wheels
            .into_iter()
            .map(|(name, (shaft, torque))| ((name, shaft), BrakeActuator::new(actuator, torque)))
            .unzip();
        Self {
            sensors: Sensors::build(spec.sensors.as_ref().unwrap_or(&Default::default()), &chassis, &wheels),
            wheels,
            brakes,
            steering_fault: None,
            throttle_limit: 1.0,
            target_speed: 0.0,
            design_poses: design,
            footprint: spec.footprint(),
            chassis,
            powertrain,
            running_gear,
            turret,
            trailer,
            input: DriverInput::default(),
            ledger: EnergyLedger::default(),
            assembly,
        }
    }

    pub fn chassis(&self) -> Id<Body> {
        self.chassis.body
    }

    /// The world indices of the vehicle's bodies. The chassis is the first.
    pub fn bodies(&self) -> std::ops::Range<usize> {
        self.assembly.body_indices()
    }

    /// Engages `gear` directly, bypassing the shift logic. It is clamped to the gears that exist.
    pub fn select_gear(&mut self, gear: i32, world: &mut World) {
        self.powertrain.select_gear(gear, world);
    }

    /// Fires the gun, if the driver asks for that. Call it before `World::collide`.
    #[inline]
    pub fn before_collide(&mut self, input: impl FnOnce() -> DriverInput, world: &mut World) {
        if let Some(turret) = &mut self.turret {
            turret.before_collide(&input(), world);
        }
    }

    /// Applies the controls, and sets up this step's forces and constraints. Call it between `World::collide`
    /// and `World::advance`.
    pub fn before_solve(&mut self, input: &DriverInput, world: &mut World) {
        self.input = *input;
        self.chassis.before_step(world);
        let road_speed = self.road_speed(world);
        match &mut self.running_gear {
            RunningGear::Wheeled(wheels) => {
                let (rolling_radius, throttle) =
                    (wheels.rolling_radius(), wheels.throttle(input, world).min(self.throttle_limit));
                self.powertrain.update(
                    input,
                    &DriveConditions {
                        speed: road_speed,
                        rolling_radius,
                        throttle,
                        min_rpm_fraction: 0.0,
                        torque_fraction: 1.0,
                    },
                    world,
                );
                wheels.before_solve(
                    input,
                    self.powertrain.output_torque(world),
                    &mut self.brakes,
                    &mut self.chassis,
                    world,
                );
            }
            RunningGear::Tracked(tracks) => tracks.before_solve(
                input,
                road_speed,
                (&mut self.brakes, self.throttle_limit),
                &mut self.powertrain,
                world,
            ),
        }
        self.turret.iter_mut().for_each(|turret| turret.before_solve(input, world));
        // The trailer's ABS follows that of the towing vehicle.
        let abs = f64::from(self.trailer.is_some() && self.assists().abs);
        if let Some(trailer) = &mut self.trailer {
            let first = self.brakes.len() - trailer.wheels.wheels().count();
            trailer.before_solve(&DriverInput { abs, ..*input }, &mut self.brakes[first..], world);
        }
    }

    /// Reads back the solver's results, and adds the step's work to the energy ledger.
    pub fn after_solve(&mut self, world: &World) {
        match &mut self.running_gear {
            RunningGear::Wheeled(wheels) => wheels.after_solve(&mut self.ledger, world),
            RunningGear::Tracked(tracks) => {
                tracks.after_solve(world);
                self.powertrain.add_motor_work(tracks.steering_work(world), &mut self.ledger);
            }
        }
        self.ledger.drag += self.chassis.air_work(world);
        self.powertrain.after_solve(&mut self.ledger, world);
        self.trailer.iter_mut().for_each(|trailer| trailer.after_solve(&mut self.ledger, world));
        if !self.sensors.is_empty() {
            self.sensors.after_step(&self.sensor_subject(world));
        }
    }

    /// Forward speed relative to the surface under the vehicle, m/s. That surface may itself move, as a
    /// ferry's deck or a belt does.
    fn road_speed(&self, world: &World) -> f64 {
        let surface = match &self.running_gear {
            RunningGear::Wheeled(wheels) => wheels.support.velocity,
            RunningGear::Tracked(tracks) => tracks.surface_velocity(),
        };
        let chassis = &world[self.chassis.body];
        chassis.pose().local_vector(&(chassis.velocity.linear - surface)).x
    }

    fn assists(&self) -> Assists {
        if let RunningGear::Wheeled(wheels) = &self.running_gear {
            wheels.assists(&self.input)
        } else {
            Assists::default()
        }
    }

    /// Starts a run at time zero: clears the energy ledger, and stores `input` so that telemetry shows it
    /// before the first step has applied it.
    pub fn begin_run(&mut self, input: &DriverInput) {
        (self.input, self.ledger) = (*input, EnergyLedger::default());
    }

    /// The engaged gear: -1 is reverse, 0 neutral and 1 first.
    pub fn gear(&self) -> i32 {
        self.powertrain.gear()
    }

    pub fn forward_gears(&self) -> i32 {
        self.powertrain.forward_gears()
    }

    /// What has happened to the left track and to the right, if anything.
    pub fn track_failures(&self, world: &World) -> [Option<TrackFailure>; 2] {
        if let RunningGear::Tracked(tracks) = &self.running_gear { tracks.failures(world) } else { [None; 2] }
    }

    /// The height above z = 0 that every tyre of one side has reached, m. It is 0 for a tracked vehicle.
    pub fn side_lift(&self, world: &World) -> f64 {
        if let RunningGear::Wheeled(wheels) = &self.running_gear { wheels.side_lift(world) } else { 0.0 }
    }

    /// The mean speed of the driven wheels or sprockets, rad/s.
    pub fn driven_speed(&self, world: &World) -> f64 {
        self.powertrain.output_speed(world)
    }

    pub fn dashboard(&self, world: &World) -> Dashboard {
        Dashboard {
            speed: self.road_speed(world),
            engine_rpm: self.powertrain.engine_rpm(world),
            engine_torque: self.powertrain.engine_torque(world),
            gear: self.powertrain.gear(),
            forward_gears: self.forward_gears(),
            steering_torque: match &self.running_gear {
                RunningGear::Wheeled(wheels) => wheels.steering_torque(world),
                RunningGear::Tracked(_) => 0.0,
            },
            hand_wheel_lock: match &self.running_gear {
                RunningGear::Wheeled(wheels) => Some(wheels.steering.hand_wheel_lock()),
                RunningGear::Tracked(_) => None,
            },
            is_in_low_range: self.powertrain.is_in_low_range(),
            assists: self.assists(),
            is_stabilised: self.turret.is_some() && self.input.stabiliser > 0.5,
            track_failures: self.track_failures(world),
        }
    }
}
