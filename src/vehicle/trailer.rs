//! A trailer on a ball hitch. Its brakes follow the towing vehicle's brake controls.

use serde::Deserialize;

use super::DriverInput;
use super::brake_actuator::BrakeActuator;
use super::chassis::{Chassis, ChassisSpec};
use super::energy::EnergyLedger;
use super::limits::POSITION_RANGE;
use super::statics::{Station, static_loads};
use super::wheeled::{AxleSpec, Wheeled, WheeledSpec, validate_axles};
use crate::files::{Check, Document, InputError, Validate};
use crate::math::rotation::EulerOrder;
use crate::math::{Pose, Vec3};
use crate::physics::dynamics::{Axis, Body, Dof, JointCoordinates};
use crate::physics::{Id, World, save_state};
use crate::signals::SignalList;
use crate::visual::Visual;

/// A scenario's `[trailer]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct TrailerSpec {
    /// The point that attaches to the towing vehicle's hitch, in the trailer's frame, m.
    coupling: [f64; 3],
    chassis: ChassisSpec,
    axle: Vec<AxleSpec>,
}

impl TrailerSpec {
    /// Reads the `.tir` files that the axles name.
    pub fn load(&mut self, document: &Document) -> Result<(), InputError> {
        (self.axle.iter_mut().enumerate())
            .try_for_each(|(index, axle)| axle.tyre.load(document, &format!("trailer.axle.{index}.tyre")))
    }

    /// Reads the chassis' glTF model, if any. Call it after validation, because it builds the shapes.
    pub fn load_model(&mut self, document: &Document) -> Result<(), InputError> {
        self.chassis.load(document, "trailer.chassis")
    }

    fn wheeled(&self) -> WheeledSpec<'_> {
        let (steering, differential, brakes) = Default::default();
        WheeledSpec {
            axles: &self.axle,
            steering,
            differential,
            brakes,
            controller: None,
            centre_of_mass: self.chassis.centre_of_mass.into(),
        }
    }

    /// The static force in each spring of one side, N. The hitch is treated as an extra, last station, about
    /// as stiff as a car's rear axle.
    fn static_loads(&self) -> Vec<f64> {
        let hitch = Station { x: self.coupling[0], track: 0.0, stiffness: 3e4, is_tandem: false };
        let stations: Vec<Station> = self.axle.iter().map(Station::from).chain([hitch]).collect();
        static_loads(&[(self.chassis.mass, self.chassis.centre_of_mass[0])], &stations)
    }
}

impl Validate for TrailerSpec {
    fn validate(&self, check: &mut Check) {
        check.each_within("coupling", &self.coupling, POSITION_RANGE);
        check.table("chassis", &self.chassis);
        check.require("chassis.hitch", self.chassis.hitch.is_none(), "a trailer cannot tow another trailer");
        validate_axles(&self.axle, 1, check);
        for (index, axle) in self.axle.iter().enumerate() {
            check.require(
                &format!("axle.{index}"),
                !axle.driven && !axle.steered,
                "a trailer's axles are neither driven nor steered",
            );
            check.require(
                "coupling",
                self.coupling[0] > axle.position,
                "the coupling must be ahead of the axles",
            );
        }
        if check.is_ok() {
            self.wheeled().validate(check);
            let all_loaded = self.static_loads().iter().take(self.axle.len()).all(|&load| load > 0.0);
            check.require(
                "chassis.centre_of_mass",
                all_loaded,
                "the centre of mass is so far to one end that an axle would lift",
            );
        }
    }
}

/// A simulated trailer: a chassis on unpowered axles, joined to the towing vehicle by a ball joint.
#[derive(Clone)]
pub struct Trailer {
    chassis: Chassis,
    pub wheels: Wheeled,
    /// Chassis of the towing vehicle.
    tractor: Id<Body>,
}

save_state!(Trailer { chassis, wheels; skip: tractor });

impl Trailer {
    /// Adds the trailer in line behind `tractor`. `hitch` is in the towing vehicle's frame.
    pub fn build(
        spec: &TrailerSpec,
        tractor: &Chassis,
        hitch: Vec3,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let ball = world[tractor.body].pose().compose(&Pose::at(hitch - tractor.centre_of_mass));
        let [x, y, _] = spec.chassis.centre_of_mass;
        let ground_pose = ball.compose(&Pose::at(Vec3::new(x, y, 0.0) - Vec3::from(spec.coupling)));
        let chassis = Chassis::build(&spec.chassis, "trailer", &ground_pose, world, visuals);
        let wheels =
            Wheeled::build(&spec.wheeled(), "trailer_", &spec.static_loads(), &chassis, world, visuals);
        let mut joint = world.locked_joint([tractor.body, chassis.body], &ball);
        joint.coordinates = JointCoordinates::SwingAndTwist;
        [Axis::Roll, Axis::Pitch, Axis::Yaw].into_iter().for_each(|axis| *joint.dof_mut(axis) = Dof::FREE);
        world.add(joint);
        Self { chassis, wheels, tractor: tractor.body }
    }

    /// `input.abs` must be 1 if the towing vehicle's ABS is on, and 0 otherwise.
    pub fn before_solve(&mut self, input: &DriverInput, actuators: &mut [BrakeActuator], world: &mut World) {
        self.chassis.before_step(world);
        self.wheels.before_solve(input, 0.0, actuators, &mut self.chassis, world);
    }

    pub fn after_solve(&mut self, ledger: &mut EnergyLedger, world: &World) {
        ledger.drag += self.chassis.air_work(world);
        self.wheels.after_solve(ledger, world);
    }

    pub fn signals(&self) -> SignalList<Self> {
        SignalList::<Self>::new("Trailer")
            .output(
                "angle",
                "rad",
                "The trailer's heading relative to the towing vehicle's, positive to the left.",
                |trailer, world| {
                    let relative =
                        world[trailer.tractor].pose().local_pose(world[trailer.chassis.body].pose());
                    EulerOrder::Zyx.decompose(&relative.rotation).angles[2]
                },
            )
            .include(self.wheels.wheel_signals(), |trailer| &trailer.wheels)
            .prefixed("trailer_", "trailer_")
    }
}
