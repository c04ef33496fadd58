//! A wheel is a hub and a shaft. The hub is a rigid body with the wheel's mass and its cylinder,
//! and does not spin. The shaft carries the spin, so a fast wheel costs the joint no accuracy.

use std::f64::consts::FRAC_PI_2;

use serde::Deserialize;

use super::axle::AxleSpec;
use super::suspension::Suspension;
use super::tyre::TyreSpec;
use super::tyre_contact::{TyreContact, loaded_radius, shoulder_radius};
use crate::files::{Check, FRACTION, POSITIVE, Validate};
use crate::math::{Pose, Vec2, Vec3, from_roll_pitch_yaw};
use crate::physics::collision::Response;
use crate::physics::dynamics::{Body, Coupling, Shaft};
use crate::physics::geometry::{Convex, Shape};
use crate::physics::{Fixture, GRAVITY, Id, World};
use crate::vehicle::Channels;
use crate::vehicle::chassis::Chassis;
use crate::vehicle::powertrain::Brake;
use crate::visual::{Colour, Finish, Visual};

/// A wheel's inertia about a diameter, over that about its axle.
const DIAMETRAL_INERTIA: f64 = 0.6;
const RIM_COLOUR: Colour = [0.7, 0.71, 0.73];

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct WheelSpec {
    /// All that is unsprung at one corner, kg.
    pub mass: f64,
    /// About the axle, kg·m².
    pub inertia: f64,
    /// Of the rim.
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

#[derive(Clone)]
pub struct Wheel {
    chassis: Id<Body>,
    hub: Id<Body>,
    pub spin: Id<Shaft>,
    pub suspension: Suspension,
    pub tyre: TyreContact,
    brake: Brake,
    rolling_resistance: Id<Coupling>,
    /// At rest, m.
    pub loaded_radius: f64,
    /// From the driveline in the last step, N·m.
    pub drive_torque: f64,
}

impl Wheel {
    /// `place` is the x and y in the vehicle's frame.
    pub fn build(
        name: &str,
        axle: &AxleSpec,
        place: Vec2,
        spring_load: f64,
        chassis: &Chassis,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let (WheelSpec { mass, inertia, colour }, tyre) = (axle.wheel, &axle.tyre);
        let loaded_radius = loaded_radius(tyre, spring_load + mass * GRAVITY);
        let pose =
            world[chassis.body].pose().then(&Pose::at(place.push(loaded_radius) - chassis.centre_of_mass));
        let hub = world.system.bodies.add(Body::dynamic(
            name,
            &pose,
            mass,
            Vec3::repeat(DIAMETRAL_INERTIA * inertia),
        ));
        let spin = world.system.shafts.add(Shaft::new(name, inertia));

        let shape = Shape::Convex(Convex::rounded_cylinder(tyre.radius, tyre.width, shoulder_radius(tyre)));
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
            colour: colour.unwrap_or(RIM_COLOUR),
            finish: Finish::Wheel(spin),
        });
        Self {
            chassis: chassis.body,
            hub,
            spin,
            suspension: Suspension::build(&axle.suspension, spring_load, [chassis.body, hub], world),
            tyre: TyreContact::new(tyre, hub, spin, collider),
            rolling_resistance: world.system.couplings.add(Coupling::new(vec![(spin, 1.0)])),
            // The hub would pass the torque on to the chassis anyway, and the solver converges faster without that link.
            brake: Brake::build(spin, chassis.body, world),
            loaded_radius,
            drive_torque: 0.0,
        }
    }

    pub fn before_solve(&mut self, tyre: &TyreSpec, brake_torque: f64, world: &mut World) {
        let axle = world[self.hub].pose().axis(1);
        self.brake.apply(brake_torque, world[self.chassis].pose().local_vector(&axle), world);
        world[self.rolling_resistance].max_torque =
            tyre.rolling_resistance * self.tyre.force.z * self.loaded_radius;
        let spin_momentum = axle * (world[self.spin].speed / world[self.spin].inverse_inertia);
        let gyroscopic = spin_momentum.cross(&world[self.hub].velocity.angular);
        world[self.hub].load.angular += gyroscopic;
        self.tyre.before_solve(tyre, world);
    }

    pub fn after_solve(&mut self, world: &World) {
        self.tyre.after_solve(world);
    }

    pub fn report(&self, world: &World, channel: &mut impl Channels) {
        for (quantity, value) in [
            ("speed", world[self.spin].speed),
            ("angle", self.suspension.steering_angle(world)),
            ("travel", self.suspension.travel(world)),
            ("load", self.tyre.force.z),
            ("fx", self.tyre.force.x),
            ("fy", self.tyre.force.y),
            ("slip_ratio", self.tyre.slip_ratio()),
            ("slip_angle", self.tyre.slip_angle()),
            ("drive_torque", self.drive_torque),
        ] {
            channel(format_args!("{}_{quantity}", world[self.hub].name), value);
        }
    }
}
