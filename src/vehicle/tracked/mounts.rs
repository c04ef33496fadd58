//! The sprung wheel mounts: an arm on a torsion bar for each road wheel, and the idler's tensioner.

use super::spec::TracksSpec;
use super::wheel::Axle;
use crate::math::{Pose, Vec2, Vec3};
use crate::physics::dynamics::{Axis, Body, Dof, Limits, Spring};
use crate::physics::{GRAVITY, Id, World};

/// A travel stop's stiffness, as a multiple of the stiffness of the mount's spring.
const STOP_TO_SPRING: f64 = 40.0;
/// A travel stop's ratio of damping to stiffness, s.
const STOP_RELAXATION: f64 = 0.005;
/// The tensioner's ratio of damping to stiffness, s.
const TENSIONER_RELAXATION: f64 = 0.015;

/// A joint axis with stops at `min` and `max`, and a spring that exerts `preload` at zero displacement.
fn sprung_axis(spring: Spring, preload: f64, [min, max]: [f64; 2]) -> Dof {
    debug_assert!(spring.stiffness > 0.0, "a preload needs a positive stiffness");
    let stop = Spring { stiffness: 1.0, damping: STOP_RELAXATION }.scaled(STOP_TO_SPRING * spring.stiffness);
    Dof {
        spring: Some(spring),
        target: preload / spring.stiffness,
        limits: Some(Limits { min, max, spring: stop }),
    }
}

/// Adds `part` to the world, and joins it to the hull at `at` (in the hull's frame) with only `axis` free.
fn mount_on_hull(
    hull: Id<Body>,
    part: Body,
    at: Vec3,
    axis: Axis,
    freedom: Dof,
    world: &mut World,
) -> Id<Body> {
    let part = world.add(part);
    let mut joint = world.locked_joint([hull, part], &world[hull].pose().compose(&Pose::at(at)));
    *joint.dof_mut(axis) = freedom;
    world.add(joint);
    part
}

/// Adds a suspension arm, as one body that includes its wheel's mass, and returns the wheel's axle.
///
/// `centre` is the wheel's centre in the hull's frame. `force` is the track's static force on the wheel, as
/// `(x, z)` in N. The torsion bar is preloaded to balance it, so that the hull rests at its design height.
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
    // The arm is a uniform rod, and the wheel a point mass at its end. The wheel's spin is a separate shaft.
    let to_centre_of_mass = arm * (0.5 * wheels.arm_mass / mass);
    let inertia = wheels.arm_mass * arm.norm_squared() / 3.0 - mass * to_centre_of_mass.norm_squared()
        + 0.5 * wheels.inertia;
    let body = Body::dynamic(
        name,
        &world[hull].pose().compose(&Pose::at(centre + to_centre_of_mass)),
        mass,
        Vec3::repeat(inertia),
    );

    let moment = (-arm).cross(&Vec3::new(force.x, 0.0, force.y))
        + (to_centre_of_mass - arm).cross(&(Vec3::z() * -mass * GRAVITY));
    let range = if arm.x > 0.0 {
        [-wheels.droop_angle, wheels.bump_angle]
    } else {
        [-wheels.bump_angle, wheels.droop_angle]
    };
    let bar = sprung_axis(Spring { stiffness: wheels.stiffness, damping: wheels.damping }, -moment.y, range);
    Axle {
        carrier: mount_on_hull(hull, body, centre + arm, Axis::Pitch, bar, world),
        offset: -to_centre_of_mass,
    }
}

/// Adds the idler's carrier on a sprung slider along x, and returns the idler's axle. `outwards` is the
/// direction along x in which the spring pushes the idler: +1 or -1.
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
        &world[hull].pose().compose(&Pose::at(centre)),
        idler.mass,
        Vec3::repeat(idler.inertia),
    );
    let spring = Spring { stiffness: idler.stiffness, damping: idler.stiffness * TENSIONER_RELAXATION };
    let slide = sprung_axis(spring, outwards * idler.preload, [-idler.travel, idler.travel]);
    Axle { carrier: mount_on_hull(hull, body, centre, Axis::X, slide, world), offset: Vec3::zeros() }
}
