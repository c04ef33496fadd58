//! A trailer: a chassis on unpowered axles, coupled to the vehicle or to the trailer ahead. Its brakes follow the
//! vehicle's brake controls.

mod coupling;
mod spec;

use std::ops::Range;

use self::coupling::TrailerCoupling;
pub use self::spec::{CouplingType, TrailerLoads, TrailerSpec};
use super::DriverInput;
use super::brake_actuator::BrakeActuator;
use super::chassis::{Chassis, ChassisSpec};
use super::energy::EnergyLedger;
use super::wheeled::{AxleSpec, Wheeled};
use crate::math::rotation::EulerOrder;
use crate::math::{Pose, Vec3};
use crate::physics::{World, save_state};
use crate::signals::SignalList;
use crate::visual::Visual;

/// The unit that tows a trailer.
#[derive(Clone, Copy)]
pub struct TowingUnit<'a> {
    pub chassis: &'a Chassis,
    pub spec: &'a ChassisSpec,
    pub axles: &'a [AxleSpec],
}

#[derive(Clone)]
pub struct Trailer {
    /// `trailer` for the first of a chain, `trailer2` for the second, and so on.
    name: String,
    chassis: Chassis,
    pub wheels: Wheeled,
    coupling: TrailerCoupling,
    /// The world indices of its bodies. The chassis is the first.
    pub bodies: Range<usize>,
}

save_state!(Trailer { chassis, wheels; skip: name, coupling, bodies });

impl Trailer {
    /// Adds the trailers of `specs` in line behind `tractor`.
    pub fn build_chain(
        specs: &[TrailerSpec],
        tractor: TowingUnit,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Vec<Self> {
        let mut chain: Vec<Self> = Vec::new();
        for (index, loads) in TrailerSpec::static_loads(specs).iter().enumerate() {
            let ahead = chain.last().zip(specs[..index].last()).map_or(tractor, |(trailer, spec)| {
                TowingUnit { chassis: &trailer.chassis, spec: &spec.chassis, axles: &spec.axle }
            });
            let name = if index == 0 { "trailer".into() } else { format!("trailer{}", index + 1) };
            chain.push(Self::build(name, &specs[index], loads, ahead, world, visuals));
        }
        chain
    }

    fn build(
        name: String,
        spec: &TrailerSpec,
        loads: &TrailerLoads,
        ahead: TowingUnit,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let hitch = Vec3::from(ahead.spec.hitch.expect("a validated chain"));
        let hitch_pose =
            world[ahead.chassis.body].pose().compose(&Pose::at(hitch - ahead.chassis.centre_of_mass));
        let [x, y, _] = spec.chassis.centre_of_mass;
        let ground_pose = hitch_pose.compose(&Pose::at(Vec3::new(x, y, 0.0) - Vec3::from(spec.coupling)));
        let first_visual = visuals.len();
        let chassis = Chassis::build(&spec.chassis, &name, &ground_pose, world, visuals);
        let wheels =
            Wheeled::build(&spec.wheeled(), &format!("{name}_"), &loads.springs, &chassis, world, visuals);
        spec.chassis.dress(&chassis, world, visuals, first_visual);

        let coupling = TrailerCoupling::build(
            spec.coupling_behind(ahead.axles, hitch.x),
            spec.drawbar_length.unwrap_or_default(),
            [ahead.chassis.body, chassis.body],
            &hitch_pose,
            world,
        );
        Self { name, bodies: chassis.body.index()..world.bodies().len(), chassis, wheels, coupling }
    }

    /// `input.abs` must be 1 if the vehicle's ABS is on, and 0 otherwise.
    pub fn before_solve(&mut self, input: &DriverInput, actuators: &mut [BrakeActuator], world: &mut World) {
        self.chassis.before_step(world);
        self.coupling.before_solve(world);
        self.wheels.before_solve(input, actuators, &mut self.chassis, world);
    }

    pub fn after_solve(&mut self, ledger: &mut EnergyLedger, world: &World) {
        ledger.drag += self.chassis.air_work(world);
        self.wheels.after_solve(ledger, world);
    }

    pub fn signals(&self) -> SignalList<Self> {
        const FORCES: [&str; 3] = [
            "Force of the coupling on the trailer, forwards in the trailer's axes.",
            "Force of the coupling on the trailer, leftwards in the trailer's axes.",
            "Force of the coupling on the trailer, upwards in the trailer's axes: the kingpin load or nose weight.",
        ];
        let articulation = |trailer: &Self, world: &World| {
            let [ahead, own] = trailer.coupling.bodies.map(|body| world[body].pose());
            EulerOrder::Zyx.decompose(&ahead.local_pose(own).rotation).angles[2]
        };
        let mut additions = SignalList::<Self>::new("Trailer")
            .vector("coupling_force_", "N", FORCES, |trailer, world| trailer.coupling.load(world).linear.into())
            .output(
                "coupling_roll_moment",
                "N·m",
                "Roll moment of a fifth wheel or a turntable on the trailer, positive as it lifts the left side.",
                |trailer, world| trailer.coupling.load(world).angular.x,
            )
            .include(Chassis::signals(), |trailer| &trailer.chassis);
        additions.entries.iter_mut().for_each(|(signal, _)| signal.edition = 5);
        SignalList::<Self>::new("Trailer")
            .output(
                "angle",
                "rad",
                "Articulation angle: the trailer's heading relative to that of the unit ahead, positive to the left.",
                articulation,
            )
            .include(self.wheels.wheel_signals(), |trailer| &trailer.wheels)
            .append(additions)
            .prefixed(&format!("{}_", self.name), "trailer_")
    }
}
