//! The sprung wheel mounts: an arm on a torsion bar for each road wheel, and the idler's tensioner.

use super::spec::TracksSpec;
use crate::math::{Pose, Vec2, Vec3};
use crate::physics::dynamics::{Body, Carrier, ChainDrive, Freedom, Limits, Spring};
use crate::physics::{GRAVITY, Id, World};
use crate::vehicle::RUBBER_DISSIPATION;

/// A travel stop's stiffness, as a multiple of the stiffness of the mount's spring.
const STOP_TO_SPRING: f64 = 40.0;
/// A travel stop's ratio of damping to stiffness, s.
const STOP_RELAXATION: f64 = 0.005;
/// The tensioner's ratio of damping to stiffness, s.
const TENSIONER_RELAXATION: f64 = 0.015;

/// The body that carries a wheel, and the wheel's position on it.
#[derive(Clone, Copy)]
pub struct Axle {
    pub body: Id<Body>,
    /// The body's index in `ChainDrive::carriers`, or `None` if it is the hull.
    pub carrier: Option<usize>,
    /// The wheel's centre in the body's frame. The wheel spins about the body's y axis.
    pub offset: Vec3,
    /// The ground's reaction under the wheel when the vehicle stands level, N.
    pub static_load: f64,
}

impl Axle {
    /// An axle that is fixed to the hull at `offset`.
    pub fn on_hull(hull: Id<Body>, offset: Vec3) -> Self {
        Self { body: hull, carrier: None, offset, static_load: 0.0 }
    }

    /// The wheel's centre in world coordinates.
    #[inline(always)]
    pub fn centre(&self, world: &World) -> Vec3 {
        world[self.body].pose().point(&self.offset)
    }
}

/// The one coordinate of a mount.
struct SprungAxis {
    freedom: Freedom,
    spring: Spring,
    /// The spring's force or torque at a coordinate of zero.
    preload: f64,
    /// The coordinates of the two stops.
    range: [f64; 2],
    /// The wheel's travel per unit of the coordinate.
    lever: f64,
}

/// Adds `part` to the world, and joins it to the hull at `at`, in the hull's frame. Returns an axle at the
/// part's centre of mass.
fn mount_on_hull(part: Body, at: Vec3, axis: SprungAxis, drive: &mut ChainDrive, world: &mut World) -> Axle {
    debug_assert!(axis.spring.stiffness > 0.0, "a preload needs a positive stiffness");
    let stop =
        Spring { stiffness: 1.0, damping: STOP_RELAXATION }.scaled(STOP_TO_SPRING * axis.spring.stiffness);
    let on_part = part.pose().local_point(&world[drive.base].pose().point(&at));
    let body = world.add(part);
    drive.carriers.push(Carrier {
        body,
        freedom: axis.freedom,
        anchors: [at, on_part],
        spring: axis.spring,
        target: axis.preload / axis.spring.stiffness,
        limits: Limits {
            min: axis.range[0],
            max: axis.range[1],
            spring: stop,
            dissipation: RUBBER_DISSIPATION * axis.lever,
        },
    });
    Axle { body, carrier: Some(drive.carriers.len() - 1), offset: Vec3::zeros(), static_load: 0.0 }
}

/// Adds a suspension arm, as one body that includes its wheel's mass, and returns the wheel's axle.
///
/// `centre` is the wheel's centre in the hull's frame. `force` is the track's static force on the wheel, as
/// `(x, z)` in N. The torsion bar is preloaded to balance it, so that the hull rests at its design height.
pub fn road_wheel_arm(
    name: &str,
    spec: &TracksSpec,
    drive: &mut ChainDrive,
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
        &world[drive.base].pose().compose(&Pose::at(centre + to_centre_of_mass)),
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
    let spring = Spring { stiffness: wheels.stiffness, damping: wheels.damping };
    let bar = SprungAxis { freedom: Freedom::Pitch, spring, preload: -moment.y, range, lever: arm.norm() };
    Axle {
        offset: -to_centre_of_mass,
        static_load: force.y,
        ..mount_on_hull(body, centre + arm, bar, drive, world)
    }
}

/// Adds the idler's carrier on a sprung slider along x, and returns the idler's axle. `outwards` is the
/// direction along x in which the spring pushes the idler: +1 or -1.
pub fn tensioner(
    name: &str,
    spec: &TracksSpec,
    drive: &mut ChainDrive,
    centre: Vec3,
    outwards: f64,
    world: &mut World,
) -> Axle {
    let idler = &spec.idler;
    let body = Body::dynamic(
        name,
        &world[drive.base].pose().compose(&Pose::at(centre)),
        idler.mass,
        Vec3::repeat(idler.inertia),
    );
    let spring = Spring { stiffness: idler.stiffness, damping: idler.stiffness * TENSIONER_RELAXATION };
    let (preload, range) = (outwards * idler.preload, [-idler.travel, idler.travel]);
    mount_on_hull(
        body,
        centre,
        SprungAxis { freedom: Freedom::Slide, spring, preload, range, lever: 1.0 },
        drive,
        world,
    )
}
