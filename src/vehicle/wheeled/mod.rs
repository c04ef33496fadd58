//! Running gear of any number of axles, each steered or not and driven or not.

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
pub use self::braking::BrakesSpec;
use self::braking::TractionControl;
use self::driveline::Driveline;
use self::geometry::Leverage;
pub use self::steering::{Steering, SteeringSpec};
pub use self::tyre_contact::loaded_radius;
use super::DriverInput;
use super::chassis::Chassis;
use super::energy::Ledger;
use super::powertrain::{DifferentialSpec, Outputs};
use super::support::Support;
use crate::files::Check;
use crate::math::Vec3;
use crate::physics::{AIR_DENSITY, World, save_state};
use crate::signals::SignalList;
use crate::visual::Visual;

/// The tables that describe the wheels of a vehicle or a trailer.
#[derive(Clone, Copy)]
pub struct WheeledSpec<'a> {
    pub axles: &'a [AxleSpec],
    pub steering: SteeringSpec,
    pub differential: DifferentialSpec,
    pub brakes: BrakesSpec,
    /// Of the chassis, in the vehicle's frame.
    pub centre_of_mass: Vec3,
}

impl WheeledSpec<'_> {
    /// Each axle with its brake torque. The load moves between the axles as it would on springs of one length.
    fn leverages(&self) -> Option<Vec<(f64, Leverage)>> {
        let torques = self.brakes.torques(self.axles, self.centre_of_mass.x)?;
        let sum =
            |of: &dyn Fn(&AxleSpec) -> f64| self.axles.iter().map(of).sum::<f64>().max(f64::MIN_POSITIVE);
        let middle = self.axles.iter().map(|axle| axle.suspension.stiffness * axle.position).sum::<f64>()
            / sum(&|axle| axle.suspension.stiffness);
        let pitch_stiffness =
            sum(&|axle| axle.suspension.stiffness * (axle.position - middle).powi(2)).max(1e-3);
        let leverage = |(axle, &torque): (&AxleSpec, &f64)| {
            let transfer = self.centre_of_mass.z * axle.suspension.stiffness * (axle.position - middle)
                / pitch_stiffness;
            (
                torque,
                Leverage {
                    transfer,
                    braking: torque / sum(&|axle| axle.brake_torque),
                    driving: axle.drive_weight() / sum(&AxleSpec::drive_weight),
                },
            )
        };
        Some(self.axles.iter().zip(&torques).map(leverage).collect())
    }

    /// What only the whole can tell. Each table has been checked already.
    pub fn validate(&self, check: &mut Check) {
        let Some(leverages) = self.leverages() else {
            return check.require(
                "brakes.bias",
                false,
                "a `bias` needs brakes both ahead of the centre of mass and behind it",
            );
        };
        for (index, (axle, (_, leverage))) in self.axles.iter().zip(leverages).enumerate() {
            check.within_table(&format!("axle.{index}.geometry"), |check| {
                axle.geometry.validate_use(&leverage, axle.track, axle.suspension.beam.is_some(), check);
            });
        }
    }
}

/// Whether each is switched on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assists {
    pub abs: bool,
    pub traction_control: bool,
}

#[derive(Clone)]
pub struct Wheeled {
    axles: Vec<Axle>,
    steering: Steering,
    driveline: Driveline,
    brakes: BrakesSpec,
    traction: TractionControl,
    /// Under the driven wheels. On a rolling road the others stand on firm ground.
    pub surface: Support,
}

save_state!(Wheeled { axles, steering, traction, surface; skip: driveline, brakes });

impl Wheeled {
    /// `loads` are on each spring at rest. The wheels' names start with `prefix`.
    pub fn build(
        spec: &WheeledSpec,
        prefix: &str,
        loads: &[f64],
        chassis: &Chassis,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let mut axles = Vec::new();
        for (index, (brake_torque, leverage)) in
            spec.leverages().expect("a validated bias").into_iter().enumerate()
        {
            let berth = AxleContext {
                name: format!("{prefix}axle{index}"),
                chassis,
                spring_load: loads[index],
                brake_torque,
                leverage,
            };
            axles.push(Axle::build(&spec.axles[index], &berth, world, visuals));
        }
        let (driveline, steering) =
            (Driveline::build(&spec.differential, &axles, world), Steering::new(&spec.steering, spec.axles));
        Self {
            axles,
            steering,
            driveline,
            brakes: spec.brakes,
            traction: TractionControl::default(),
            surface: Support::default(),
        }
    }

    pub fn driven_shafts(&self) -> Outputs {
        self.driveline.outputs.clone()
    }

    pub fn rolling_radius(&self) -> f64 {
        self.driveline.rolling_radius
    }

    pub fn assists(&self, input: &DriverInput) -> Assists {
        let is_on = |switch: f64, in_file: bool| if switch.abs() < 0.5 { in_file } else { switch > 0.0 };
        Assists {
            abs: is_on(input.abs, self.brakes.abs),
            traction_control: is_on(input.traction_control, self.brakes.traction_control),
        }
    }

    /// What traction control leaves of the throttle.
    pub fn throttle(&mut self, input: &DriverInput, world: &World) -> f64 {
        if !self.assists(input).traction_control {
            return input.throttle;
        }
        let driven = self.axles.iter().filter(|axle| axle.spec.driven).flat_map(|axle| &axle.wheels);
        input.throttle * self.traction.update(&self.brakes, driven, world)
    }

    pub fn before_solve(
        &mut self,
        input: &DriverInput,
        drive_torque: f64,
        chassis: &mut Chassis,
        world: &mut World,
    ) {
        self.steering.update(input.steering, world.dt());
        self.driveline.update(drive_torque, &mut self.axles, world);
        let (has_abs, pressure) =
            (self.assists(input).abs, 0.5 * AIR_DENSITY * chassis.velocity(world).x.powi(2));
        for index in 0..self.axles.len() {
            let behind = self.axles.get(index + 1).filter(|behind| behind.suspension.is_tandem());
            let partner = behind.or(self.axles[index].suspension.is_tandem().then(|| &self.axles[index - 1]));
            let (partner, axle) = (partner.map(|other| other.suspension.travels), &mut self.axles[index]);
            let AxleSpec { position, track, steered, handbrake_torque, downforce_area, .. } = axle.spec;
            axle.set_suspension(
                SIDES.map(
                    |side| if steered { self.steering.angle_at(position, side * track / 2.0) } else { 0.0 },
                ),
                partner,
                world,
            );
            for wheel in &mut axle.wheels {
                let asked = input.brake * axle.brake_torque;
                let service = if has_abs && asked > 0.0 {
                    self.brakes.without_locking(asked, wheel, world)
                } else {
                    asked
                };
                wheel.before_solve(service.max(input.handbrake * handbrake_torque), world);
            }
            if downforce_area != 0.0 {
                chassis.press_down(pressure * downforce_area, position, world);
            }
        }
    }

    pub fn hand_wheel_lock(&self) -> f64 {
        self.steering.spec.max_angle * self.steering.spec.ratio
    }

    pub fn after_solve(&mut self, ledger: &mut Ledger, world: &World) {
        for axle in &mut self.axles {
            ledger.suspension += axle.suspension.measure(axle.uprights.each_ref(), world);
            axle.wheels.iter_mut().for_each(|wheel| wheel.after_solve(ledger, world));
            if axle.spec.driven {
                axle.wheels.iter().for_each(|wheel| wheel.tyre.add_to(&mut self.surface, world));
            }
        }
        self.surface.finish();
        ledger.driveline += self.driveline.heat(world);
    }

    /// At the hand wheel, N·m.
    pub fn steering_torque(&self, world: &World) -> f64 {
        let of_axle = |axle: &Axle| -> f64 {
            let of_side = |(upright, side): (&upright::Upright, f64)| {
                self.steering.torque(
                    axle.spec.position,
                    side * axle.spec.track / 2.0,
                    upright.kingpin_torque(world),
                )
            };
            axle.uprights.iter().zip(SIDES).map(of_side).sum()
        };
        self.axles.iter().filter(|axle| axle.spec.steered).map(of_axle).sum()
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
            .include(Steering::signals(), |wheeled| &wheeled.steering);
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
