//! Wheeled running gear: any number of axles, each of which may be steered and may be driven.

mod axle;
mod braking;
mod driveline;
mod geometry;
mod soil_contact;
mod steering;
mod suspension;
mod tyre_contact;
mod upright;
mod wheel;

use self::axle::{Axle, AxleContext, SIDES};
pub use self::axle::{AxleSpec, validate_axles};
use self::braking::TractionControl;
pub use self::braking::{BrakesSpec, ControllerSpec};
use self::driveline::Driveline;
use self::geometry::LoadShares;
pub use self::steering::{Steering, SteeringSpec};
pub use self::tyre_contact::loaded_radius;
use super::DriverInput;
use super::brake_actuator::BrakeActuator;
use super::chassis::Chassis;
use super::energy::EnergyLedger;
use super::powertrain::{DifferentialSpec, OutputShafts};
use super::support::SupportSurface;
use crate::files::Check;
use crate::math::Vec3;
use crate::physics::dynamics::Shaft;
use crate::physics::{AIR_DENSITY, Id, World, save_state};
use crate::signals::SignalList;
use crate::visual::Visual;

/// The tables that describe the wheels of a vehicle or a trailer.
#[derive(Clone, Copy)]
pub struct WheeledSpec<'a> {
    pub axles: &'a [AxleSpec],
    pub steering: SteeringSpec,
    pub differential: DifferentialSpec,
    pub brakes: BrakesSpec,
    /// The controller that works ABS and traction control from sensors. Without one they are ideal.
    pub controller: Option<ControllerSpec>,
    /// The chassis' centre of mass in the vehicle frame, m.
    pub centre_of_mass: Vec3,
}

impl WheeledSpec<'_> {
    /// Each axle's brake torque per wheel after the bias, and its load shares. Longitudinal load transfer is
    /// distributed as by springs of equal free length. Returns `None` if the brake bias cannot be applied.
    fn brake_torques_and_shares(&self) -> Option<Vec<(f64, LoadShares)>> {
        let torques = self.brakes.torques(self.axles, self.centre_of_mass.x)?;
        let sum =
            |of: &dyn Fn(&AxleSpec) -> f64| self.axles.iter().map(of).sum::<f64>().max(f64::MIN_POSITIVE);
        let spring_centre =
            self.axles.iter().map(|axle| axle.suspension.stiffness * axle.position).sum::<f64>()
                / sum(&|axle| axle.suspension.stiffness);
        let pitch_stiffness =
            sum(&|axle| axle.suspension.stiffness * (axle.position - spring_centre).powi(2)).max(1e-3);
        let load_shares = |(axle, &torque): (&AxleSpec, &f64)| {
            let transfer =
                self.centre_of_mass.z * axle.suspension.stiffness * (axle.position - spring_centre)
                    / pitch_stiffness;
            (
                torque,
                LoadShares {
                    load_transfer: transfer,
                    braking: torque / sum(&|axle| axle.brake_torque),
                    driving: axle.drive_weight() / sum(&AxleSpec::drive_weight),
                },
            )
        };
        Some(self.axles.iter().zip(&torques).map(load_shares).collect())
    }

    /// Checks the rules that involve several tables. Each table must have passed its own validation.
    pub fn validate(&self, check: &mut Check) {
        let Some(all_shares) = self.brake_torques_and_shares() else {
            return check.require(
                "brakes.bias",
                false,
                "a `bias` needs a `brake_torque` both ahead of the centre of mass and behind it",
            );
        };
        for (index, (axle, (_, load_shares))) in self.axles.iter().zip(all_shares).enumerate() {
            check.in_table(&format!("axle.{index}.geometry"), |check| {
                axle.geometry.validate_on_axle(
                    &load_shares,
                    axle.track,
                    axle.suspension.beam.is_some(),
                    check,
                );
            });
        }
    }
}

/// Which driver assists are switched on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assists {
    pub abs: bool,
    pub traction_control: bool,
    pub stability_control: bool,
}

impl Assists {
    /// The assists that a vehicle file switches on.
    pub fn of_file(brakes: &BrakesSpec, controller: Option<&ControllerSpec>) -> Self {
        Self {
            abs: brakes.abs,
            traction_control: brakes.traction_control,
            stability_control: controller.is_some_and(|controller| controller.stability_control),
        }
    }

    /// Applies the driver's three switches, in the order of the fields: 1 is on, -1 off, and 0 no change.
    pub fn switched(self, [abs, traction_control, stability_control]: [f64; 3]) -> Self {
        let is_on = |switch: f64, default: bool| if switch.abs() < 0.5 { default } else { switch > 0.0 };
        Self {
            abs: is_on(abs, self.abs),
            traction_control: is_on(traction_control, self.traction_control),
            stability_control: is_on(stability_control, self.stability_control),
        }
    }
}

/// The simulated axles, steering, differentials and brakes of a vehicle or trailer.
#[derive(Clone)]
pub struct Wheeled {
    axles: Vec<Axle>,
    pub steering: Steering,
    driveline: Driveline,
    brakes: BrakesSpec,
    controller: Option<ControllerSpec>,
    traction: TractionControl,
    /// The surface under the driven wheels. The others are ignored, because on a rolling road they stand on
    /// fixed ground.
    pub support: SupportSurface,
}

save_state!(Wheeled { axles, steering, traction, support; skip: driveline, brakes, controller });

impl Wheeled {
    /// `loads` holds each axle's static force per spring, N. `prefix` is put before the names of the bodies
    /// and shafts.
    pub fn build(
        spec: &WheeledSpec,
        prefix: &str,
        loads: &[f64],
        chassis: &Chassis,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        debug_assert!(loads.len() >= spec.axles.len(), "every axle needs a static load");
        let (mut axles, first_joint) = (Vec::new(), world.joints().len());
        for (index, (brake_torque, load_shares)) in
            spec.brake_torques_and_shares().expect("a validated bias").into_iter().enumerate()
        {
            let context = AxleContext {
                name: format!("{prefix}axle{index}"),
                chassis,
                spring_load: loads[index],
                brake_torque,
                load_shares,
            };
            axles.push(Axle::build(&spec.axles[index], &context, world, visuals));
        }
        world.solve_directly_if_ill_conditioned(first_joint);
        let (driveline, steering) =
            (Driveline::build(&spec.differential, &axles, world), Steering::new(&spec.steering, spec.axles));
        Self {
            axles,
            steering,
            driveline,
            brakes: spec.brakes,
            controller: spec.controller,
            traction: TractionControl::default(),
            support: SupportSurface::default(),
        }
    }

    pub fn driven_shafts(&self) -> OutputShafts {
        self.driveline.outputs.clone()
    }

    pub fn rolling_radius(&self) -> f64 {
        self.driveline.rolling_radius
    }

    /// Resolves the driver's switches against the vehicle file's defaults.
    pub fn assists(&self, input: &DriverInput) -> Assists {
        let switches = [input.abs, input.traction_control, input.stability_control];
        let assists = Assists::of_file(&self.brakes, self.controller.as_ref()).switched(switches);
        Assists { stability_control: assists.stability_control && self.controller.is_some(), ..assists }
    }

    /// The shaft and the brake torque at full pedal of each wheel, axle by axle and the left first.
    pub fn wheels(&self) -> impl Iterator<Item = (Id<Shaft>, f64)> {
        self.axles.iter().flat_map(|axle| axle.wheels.each_ref().map(|wheel| (wheel.spin, axle.brake_torque)))
    }

    /// The height above z = 0 that every tyre of one side has reached, m.
    pub fn side_lift(&self, world: &World) -> f64 {
        let lowest = |side: usize| {
            self.axles.iter().map(|axle| axle.wheels[side].tyre.lowest_point(world)).fold(f64::MAX, f64::min)
        };
        lowest(0).max(lowest(1)).max(0.0)
    }

    /// Spins each wheel up to roll at `speed`, m/s.
    pub fn start_rolling(&self, speed: f64, world: &mut World) {
        for wheel in self.axles.iter().flat_map(|axle| &axle.wheels) {
            world[wheel.spin].speed = speed / wheel.loaded_radius;
        }
    }

    /// Steps traction control, and returns the throttle after its cut. Call it once per step.
    pub fn throttle(&mut self, input: &DriverInput, world: &World) -> f64 {
        if !self.assists(input).traction_control || self.controller.is_some() {
            return input.throttle;
        }
        let driven = self.axles.iter().filter(|axle| axle.spec.driven).flat_map(|axle| &axle.wheels);
        input.throttle * self.traction.update(&self.brakes, driven, world)
    }

    /// Sets up steering, differentials, suspension, brakes, tyres and downforce for this step. `drive_torque`
    /// is the gearbox's output torque in the last step, N·m. `actuators` are in the order of `wheels`.
    pub fn before_solve(
        &mut self,
        input: &DriverInput,
        drive_torque: f64,
        actuators: &mut [BrakeActuator],
        chassis: &mut Chassis,
        world: &mut World,
    ) {
        self.steering.update(input.steering, world.dt());
        self.driveline.update(drive_torque, &mut self.axles, world);
        let (has_abs, dynamic_pressure) = (
            self.assists(input).abs && self.controller.is_none(),
            0.5 * AIR_DENSITY * chassis.velocity(world).x.powi(2),
        );
        for index in 0..self.axles.len() {
            let behind = self.axles.get(index + 1).filter(|behind| behind.suspension.is_tandem());
            let tandem_partner =
                behind.or(self.axles[index].suspension.is_tandem().then(|| &self.axles[index - 1]));
            let (tandem_partner, axle) =
                (tandem_partner.map(|other| other.suspension.travels), &mut self.axles[index]);
            let AxleSpec { position, track, steered, handbrake_torque, downforce_area, .. } = axle.spec;
            axle.update_suspension(
                SIDES.map(
                    |side| if steered { self.steering.angle_at(position, side * track / 2.0) } else { 0.0 },
                ),
                tandem_partner,
                world,
            );
            for (wheel, actuator) in axle.wheels.iter_mut().zip(&mut actuators[2 * index..]) {
                let demand = actuator.update(input.brake, world.dt());
                let service_torque = if has_abs && demand > 0.0 && !actuator.is_overridden() {
                    self.brakes.abs_torque(demand, wheel, world)
                } else {
                    demand
                };
                wheel.before_solve(service_torque.max(input.handbrake * handbrake_torque), world);
            }
            if downforce_area != 0.0 {
                chassis.apply_downforce(dynamic_pressure * downforce_area, position, world);
            }
        }
    }

    pub fn after_solve(&mut self, ledger: &mut EnergyLedger, world: &World) {
        for axle in &mut self.axles {
            ledger.suspension += axle.suspension.measure(axle.uprights.each_ref(), world);
            axle.wheels.iter_mut().for_each(|wheel| wheel.after_solve(ledger, world));
            if axle.spec.driven {
                axle.wheels.iter().for_each(|wheel| wheel.tyre.add_to_support(&mut self.support, world));
            }
        }
        self.support.finish();
        ledger.driveline += self.driveline.heat(world);
    }

    /// Torque of the tyres at the hand wheel, positive to the left, N·m.
    pub fn steering_torque(&self, world: &World) -> f64 {
        let axle_torque = |axle: &Axle| -> f64 {
            let wheel_torque = |(upright, side): (&upright::Upright, f64)| {
                self.steering.torque(
                    axle.spec.position,
                    side * axle.spec.track / 2.0,
                    upright.kingpin_torque(world),
                )
            };
            axle.uprights.iter().zip(SIDES).map(wheel_torque).sum()
        };
        self.axles.iter().filter(|axle| axle.spec.steered).map(axle_torque).sum()
    }

    /// The signals of the wheels, and then those of the steering.
    pub fn signals(&self) -> SignalList<Self> {
        let steering = SignalList::<Self>::new("Steering")
            .output(
                "steering_torque",
                "N·m",
                "Torque of the tyres at the hand wheel, positive to the left.",
                Self::steering_torque,
            )
            .include(self.steering.signals(), |wheeled| &wheeled.steering);
        self.wheel_signals().append(steering)
    }

    pub fn wheel_signals(&self) -> SignalList<Self> {
        let mut list = SignalList::<Self>::new("Wheels");
        for index in 0..self.axles.len() {
            for (side, name) in ["left", "right"].into_iter().enumerate() {
                let corner =
                    Axle::corner_signals(side).prefixed(&format!("axle{index}_{name}_"), "axleN_SIDE_");
                list = list.include(corner, move |wheeled| &wheeled.axles[index]);
            }
        }
        list
    }
}
