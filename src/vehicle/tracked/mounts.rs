//! What carries the wheels: an arm on a torsion bar for each road wheel, and the idler's tensioner.

use super::spec::TracksSpec;
use super::wheel::Axle;
use crate::math::{Pose, Vec2, Vec3};
use crate::physics::dynamics::{Axis, Body, Freedom, Limits, Spring};
use crate::physics::{GRAVITY, Id, World};

/// A stop's stiffness, in the springs that it backs up. Its damping over its stiffness, s.
const STOP_TO_SPRING: f64 = 40.0;
const STOP_RELAXATION: f64 = 0.005;
/// The tensioner's damping over its stiffness, s.
const TENSIONER_RELAXATION: f64 = 0.015;

fn sprung(spring: Spring, preload: f64, [min, max]: [f64; 2]) -> Freedom {
    let stop = Spring { stiffness: 1.0, damping: STOP_RELAXATION }.scaled(STOP_TO_SPRING * spring.stiffness);
    Freedom {
        spring: Some(spring),
        target: preload / spring.stiffness,
        limits: Some(Limits { min, max, spring: stop }),
    }
}

fn join(hull: Id<Body>, part: Body, at: Vec3, axis: Axis, freedom: Freedom, world: &mut World) -> Id<Body> {
    let part = world.add(part);
    let mut joint = world.locked_joint([hull, part], &world[hull].pose().then(&Pose::at(at)));
    *joint.freedom(axis) = freedom;
    world.add(joint);
    part
}

/// An arm with its wheel's mass. `centre` is the wheel's, in the hull's frame, and `force` is what
/// the track puts on the wheel at rest: the bar is wound up to hold that.
pub fn road_wheel_arm(
    name: &str,
    spec: &TracksSpec,
    hull: Id<Body>,
    centre: Vec3,
    force: Vec2,
    world: &mut World,
) -> Axle {
    let wheels = &spec.road_wheels;
    let (arm, mass) = (Vec3::new(wheels.arm[0], 0.0, wheels.arm[1]), wheels.mass + wheels.arm_mass);
    // The arm is a rod, and the wheel a point at its end. The wheel's spin has its own shaft.
    let to_mass = arm * (0.5 * wheels.arm_mass / mass);
    let inertia =
        wheels.arm_mass * arm.norm_squared() / 3.0 - mass * to_mass.norm_squared() + 0.5 * wheels.inertia;
    let body = Body::dynamic(
        name,
        &world[hull].pose().then(&Pose::at(centre + to_mass)),
        mass,
        Vec3::repeat(inertia),
    );

    let moment = (-arm).cross(&Vec3::new(force.x, 0.0, force.y))
        + (to_mass - arm).cross(&(Vec3::z() * -mass * GRAVITY));
    let range = if arm.x > 0.0 {
        [-wheels.droop_angle, wheels.bump_angle]
    } else {
        [-wheels.bump_angle, wheels.droop_angle]
    };
    let bar = sprung(Spring { stiffness: wheels.stiffness, damping: wheels.damping }, -moment.y, range);
    Axle { carrier: join(hull, body, centre + arm, Axis::Pitch, bar, world), offset: -to_mass }
}

/// A slide along x, whose spring pushes the idler `outwards`: +1 or -1.
pub fn tensioner(
    name: &str,
    spec: &TracksSpec,
    hull: Id<Body>,
    centre: Vec3,
    outwards: f64,
    world: &mut World,
) -> Axle {
    let idler = &spec.idler;
    let body = Body::dynamic(
        name,
        &world[hull].pose().then(&Pose::at(centre)),
        idler.mass,
        Vec3::repeat(idler.inertia),
    );
    let spring = Spring { stiffness: idler.stiffness, damping: idler.stiffness * TENSIONER_RELAXATION };
    let slide = sprung(spring, outwards * idler.preload, [-idler.travel, idler.travel]);
    Axle { carrier: join(hull, body, centre, Axis::X, slide, world), offset: Vec3::zeros() }
}
