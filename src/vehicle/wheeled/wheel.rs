//! A wheel, modelled as a hub and a shaft. The hub is a rigid body that has the wheel's mass and collision
//! cylinder but does not spin. The shaft carries the spin, so a high wheel speed does not degrade the
//! accuracy of the suspension joint.

use std::f64::consts::FRAC_PI_2;

use schemars::JsonSchema;
use serde::Deserialize;

use super::tyre_contact::{TyreContact, shoulder_radius};
use crate::files::{Check, FRACTION, POSITIVE, Validate};
use crate::math::{Pose, Vec3, from_roll_pitch_yaw};
use crate::physics::collision::Response;
use crate::physics::dynamics::{Body, Coupling, Shaft};
use crate::physics::geometry::{Convex, Shape};
use crate::physics::{Fixture, Id, World, save_state};
use crate::signals::SignalList;
use crate::vehicle::chassis::Chassis;
use crate::vehicle::energy::EnergyLedger;
use crate::vehicle::powertrain::Brake;
use crate::vehicle::tyre::Tyre;
use crate::visual::{Appearance, Colour, Visual};

/// Ratio of a wheel's moment of inertia about a diameter to that about its spin axis.
const DIAMETRAL_INERTIA: f64 = 0.6;
const RIM_COLOUR: Colour = [0.7, 0.71, 0.73];

/// The `[axle.wheel]` table.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct WheelSpec {
    /// Unsprung mass of one corner, excluding any axle beam.
    #[schemars(extend("x-unit" = "kg"))]
    pub mass: f64,
    /// Moment of inertia of the wheel and tyre about the spin axis.
    #[schemars(extend("x-unit" = "kg·m²"))]
    pub inertia: f64,
    /// Colour of the rim as red, green and blue, each from 0 to 1.
    #[schemars(extend("x-default" = "silver"))]
    #[serde(alias = "color")]
    pub colour: Option<Colour>,
}

impl Validate for WheelSpec {
    fn validate(&self, check: &mut Check) {
        check.within("mass", self.mass, POSITIVE);
        check.within("inertia", self.inertia, POSITIVE);
        check.each_within("colour", &self.colour.unwrap_or_default(), FRACTION);
    }
}

/// A simulated wheel with its tyre and brake.
#[derive(Clone)]
pub struct Wheel {
    chassis: Id<Body>,
    pub hub: Id<Body>,
    pub spin: Id<Shaft>,
    pub tyre: TyreContact,
    brake: Brake,
    /// Friction on the shaft, limited to the tyre's rolling resistance moment.
    rolling_resistance: Id<Coupling>,
    /// Static loaded radius, m.
    pub loaded_radius: f64,
    /// Torque from the driveline in the last step, N·m.
    pub drive_torque: f64,
}

save_state!(Wheel { tyre, drive_torque; skip: chassis, hub, spin, brake, rolling_resistance, loaded_radius });

impl Wheel {
    /// `pose` is the hub's world pose, which is `loaded_radius` above the ground.
    pub fn build(
        name: &str,
        spec: &WheelSpec,
        (tyre, loaded_radius): (Tyre, f64),
        pose: &Pose,
        chassis: &Chassis,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let hub =
            world.add(Body::dynamic(name, pose, spec.mass, Vec3::repeat(DIAMETRAL_INERTIA * spec.inertia)));
        let spin = world.add(Shaft::new(name, spec.inertia));
        let shape = Shape::Convex(Convex::rounded_cylinder(tyre.radius, tyre.width, shoulder_radius(&tyre)));
        let offset = Pose::new(Vec3::zeros(), &from_roll_pitch_yaw([FRAC_PI_2, 0.0, 0.0]));
        let fixture = Fixture {
            response: Response::Reported,
            group: Some(chassis.body),
            ..Fixture::new(shape.clone(), offset)
        };
        let collider = world.attach(hub, fixture);
        visuals.push(Visual {
            body: hub,
            offset,
            shape,
            colour: spec.colour.unwrap_or(RIM_COLOUR),
            finish: Appearance::Wheel(spin),
        });
        Self {
            chassis: chassis.body,
            hub,
            spin,
            tyre: TyreContact::new(tyre, hub, spin, collider),
            rolling_resistance: world.add(Coupling::new(vec![(spin, 1.0)])),
            brake: Brake::build(spin, chassis.body, world),
            loaded_radius,
            drive_torque: 0.0,
        }
    }

    /// Sets the brake's torque limit in N·m, applies the gyroscopic moment, and creates the tyre's contacts.
    #[inline]
    pub fn before_solve(&mut self, brake_torque: f64, world: &mut World) {
        let axle = world[self.hub].pose().axis(1);
        self.brake.apply(brake_torque, world[self.chassis].pose().local_vector(&axle), world);
        // The solver converges faster with the brake reacting on the chassis. A real brake reacts on the
        // upright, which anti-dive depends on, so the last step's reaction is moved from the chassis to the
        // hub.
        let reaction = axle * if brake_torque > 0.0 { world[self.brake.friction].torque } else { 0.0 };
        world[self.chassis].load.angular += reaction;
        let spin_momentum = axle * (world[self.spin].speed / world[self.spin].inverse_inertia);
        let gyroscopic = spin_momentum.cross(&world[self.hub].velocity.angular);
        world[self.hub].load.angular += gyroscopic - reaction;
        self.tyre.before_solve(world);
        world[self.rolling_resistance].max_torque = self.tyre.rolling_moment;
    }

    #[inline]
    pub fn after_solve(&mut self, ledger: &mut EnergyLedger, world: &World) {
        self.tyre.after_solve(ledger, world);
        ledger.brakes += world.dissipated_energy(self.brake.friction);
        ledger.rolling += world.dissipated_energy(self.rolling_resistance);
    }

    /// The wheel's spin and attitude. `outwards` is 1 on the left and -1 on the right.
    pub fn motion_signals(outwards: f64) -> SignalList<Self> {
        let spin_axis = |wheel: &Self, world: &World| {
            world[wheel.chassis].pose().local_vector(&world[wheel.hub].pose().axis(1))
        };
        SignalList::<Self>::new("Wheels")
            .output("speed", "rad/s", "Wheel spin, positive forwards.", |wheel, world| {
                world[wheel.spin].speed
            })
            .output(
                "angle",
                "rad",
                "Steer angle relative to the chassis, positive to the left.",
                move |wheel, world| {
                    let axis = spin_axis(wheel, world);
                    libm::atan2(-axis.x, axis.y)
                },
            )
            .output(
                "camber",
                "rad",
                "Camber relative to the chassis, positive with the top outwards.",
                move |wheel, world| -outwards * libm::asin(spin_axis(wheel, world).z.clamp(-1.0, 1.0)),
            )
    }

    /// The tyre's forces and slip, and the torques on the wheel.
    pub fn force_signals() -> SignalList<Self> {
        SignalList::<Self>::new("Wheels")
            .output("load", "N", "Tyre force along the ground's normal.", |wheel, _| wheel.tyre.force.z)
            .output("fx", "N", "Longitudinal tyre force, positive forwards.", |wheel, _| wheel.tyre.force.x)
            .output("fy", "N", "Lateral tyre force, positive to the left.", |wheel, _| wheel.tyre.force.y)
            .output(
                "grip",
                "N",
                "Friction limit: the maximum force that the tyre can transmit in the ground plane.",
                |wheel, _| wheel.tyre.force_limit,
            )
            .output("mz", "N·m", "Aligning moment, positive to the left.", |wheel, _| {
                wheel.tyre.aligning_moment
            })
            .output(
                "slip_ratio",
                "",
                "Longitudinal slip: positive when driving, and -1 when locked.",
                |wheel, _| wheel.tyre.slip_ratio(),
            )
            .output(
                "slip_angle",
                "rad",
                "Slip angle, positive when the tyre slides to its left.",
                |wheel, _| wheel.tyre.slip_angle(),
            )
            .output(
                "drive_torque",
                "N·m",
                "Driveline torque on the wheel, positive forwards.",
                |wheel, _| wheel.drive_torque,
            )
            .output(
                "brake_torque",
                "N·m",
                "Brake torque on the wheel, positive forwards.",
                |wheel, world| world[wheel.brake.friction].torque,
            )
    }
}
