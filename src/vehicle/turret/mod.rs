//! A turret and its gun: two bodies, each turned by a position servo. The driver commands the servos' rates,
//! relative to the hull or, with the stabiliser on, relative to the world.

mod clearance;
mod firing;
mod servo;

use std::f64::consts::{FRAC_PI_2, TAU};

use schemars::JsonSchema;
use serde::Deserialize;

use self::clearance::{GunGeometry, HullClearance};
pub use self::firing::{Magazine, ShellSpec};
use self::servo::Servo;
use super::DriverInput;
use super::chassis::{Chassis, ChassisSpec, PartSpec};
use super::limits::POSITION_RANGE;
use crate::files::{Check, POSITIVE, Range, Validate};
use crate::math::{Pose, Vec3, approach, from_roll_pitch_yaw};
use crate::physics::collision::Collider;
use crate::physics::dynamics::{Axis, Body, Dof, Limits, Spring};
use crate::physics::{Id, World, save_state};
use crate::signals::SignalList;
use crate::visual::Visual;

/// The stabiliser gives up its aim once the gun is this far from it, as after a long time against a stop, rad.
const MAX_AIM_ERROR: f64 = 0.5;

/// The `[turret]` or `[gun]` table. Positions are in the vehicle frame, with the gun pointing straight ahead.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct MountSpec {
    /// Mass of this body alone: a turret's mass excludes its gun.
    #[schemars(extend("x-unit" = "kg"))]
    pub mass: f64,
    /// Roll, pitch and yaw moments of inertia about the centre of mass.
    #[schemars(extend("x-unit" = "kg·m²"))]
    inertia: [f64; 3],
    /// Position `[x, y, z]` of the centre of mass in the vehicle frame, with the gun pointing straight ahead.
    #[schemars(extend("x-unit" = "m"))]
    #[serde(alias = "center_of_mass")]
    pub centre_of_mass: [f64; 3],
    /// A point `[x, y, z]` on the axis of rotation, which is vertical for the turret and lateral for the gun.
    #[schemars(extend("x-unit" = "m"))]
    pivot: [f64; 3],
    /// Maximum traverse or elevation rate.
    #[schemars(extend("x-unit" = "rad/s"))]
    max_rate: f64,
    /// Minimum and maximum angle, positive to the left for the turret and upwards for the gun.
    #[schemars(extend("x-unit" = "rad", "x-default" = "no limit"))]
    range: Option<[f64; 2]>,
    /// The shapes of this body, with the same keys as `[[chassis.shape]]`.
    #[serde(deserialize_with = "crate::files::shaped_tables")]
    #[schemars(with = "Vec<PartSpec>")]
    shape: Vec<PartSpec>,
}

impl Validate for MountSpec {
    fn validate(&self, check: &mut Check) {
        ChassisSpec::validate_mass(self.mass, &self.inertia, &self.centre_of_mass, check);
        check.each_within("pivot", &self.pivot, POSITION_RANGE);
        check.within("max_rate", self.max_rate, POSITIVE);
        if let Some([min, max]) = self.range {
            check.within("range.0", min, Range(-3.0, 0.0));
            check.within("range.1", max, Range(0.0, 3.0));
        }
        check.tables("shape", &self.shape);
    }
}

/// What a turret has only if it carries a gun.
#[derive(Clone)]
struct Gun {
    body: Id<Body>,
    /// The gun's centre of mass in the vehicle's frame, as built.
    centre: Vec3,
    clearance: HullClearance,
}

/// A simulated turret and its optional gun.
#[derive(Clone)]
pub struct Turret {
    hull: Id<Body>,
    /// The traverse servo, then the elevation servo if there is a gun.
    servos: Vec<Servo>,
    gun: Option<Gun>,
    magazine: Option<Magazine>,
    /// The direction in world axes that the stabiliser holds, or `None` while it is off.
    aim: Option<Vec3>,
}

save_state!(Turret { servos, aim; optional: magazine; skip: hull, gun });

impl Turret {
    pub fn build(
        turret: &MountSpec,
        gun: Option<&MountSpec>,
        magazine: Option<Magazine>,
        chassis: &Chassis,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let frame = world[chassis.body].pose().compose(&Pose::at(-chassis.centre_of_mass));
        let mounts =
            [Some((turret, "turret", Axis::Yaw, 1.0)), gun.map(|gun| (gun, "gun", Axis::Pitch, -1.0))];
        let (mut base, mut servos) = (chassis.body, Vec::new());
        for (spec, name, axis, sign) in mounts.into_iter().flatten() {
            let (centre, pivot) = (Vec3::from(spec.centre_of_mass), Vec3::from(spec.pivot));
            let body = world.add(Body::dynamic(
                name,
                &frame.compose(&Pose::at(centre)),
                spec.mass,
                spec.inertia.into(),
            ));
            spec.shape.iter().for_each(|part| part.mount(world, visuals, body, &centre, chassis.body));

            let index = axis as usize - Axis::Roll as usize;
            let inertia = spec.inertia[index]
                + spec.mass * (centre - pivot).cross(&Vec3::ith(index, 1.0)).norm_squared();
            let limits = spec.range.map(|[a, b]| Limits {
                min: (a * sign).min(b * sign),
                max: (a * sign).max(b * sign),
                spring: Spring::RIGID,
                dissipation: 0.0,
            });
            let mut joint = world.locked_joint([base, body], &frame.compose(&Pose::at(pivot)));
            *joint.dof_mut(axis) = Dof { spring: Some(Servo::spring(inertia)), target: 0.0, limits };
            servos.push(Servo {
                joint: world.add(joint),
                axis,
                sign,
                max_rate: spec.max_rate,
                rate: 0.0,
                set_point: 0.0,
            });
            base = body;
        }
        let gun = gun.map(|gun| {
            let shapes = |body: Id<Body>| {
                let in_vehicle_frame = |collider: &Collider| Collider {
                    pose: frame.local_pose(&collider.pose),
                    ..collider.clone()
                };
                world.colliders_of(body).map(in_vehicle_frame).collect()
            };
            let geometry = GunGeometry {
                hull: shapes(chassis.body),
                gun: shapes(base),
                pivots: [turret.pivot.into(), gun.pivot.into()],
            };
            let range = gun.range.unwrap_or([-FRAC_PI_2, FRAC_PI_2]);
            let clearance = HullClearance::new(&geometry, range);
            Gun { body: base, centre: gun.centre_of_mass.into(), clearance }
        });
        Self { hull: chassis.body, servos, gun, magazine, aim: None }
    }

    /// Fires the gun if the driver asks for that, and applies its recoil.
    pub fn before_collide(&mut self, input: &DriverInput, world: &mut World) {
        if let (Some(magazine), Some(gun)) = (&mut self.magazine, &self.gun) {
            magazine.update(input.fire > 0.5, gun.body, &gun.centre, world);
        }
    }

    pub fn before_solve(&mut self, input: &DriverInput, world: &mut World) {
        let mut wanted = [0.0; 2];
        self.servos.iter().zip(&mut wanted).for_each(|(servo, wanted)| *wanted = servo.set_point);
        let (hull, is_stabilised) = (*world[self.hull].pose(), input.stabiliser > 0.5);
        if let Some(aim) = self.aim.filter(|_| is_stabilised).map(|aim| hull.local_vector(&aim)) {
            let traverse = wanted[0] + libm::remainder(libm::atan2(aim.y, aim.x) - wanted[0], TAU);
            for (wanted, held) in wanted.iter_mut().zip([traverse, libm::atan2(aim.z, aim.xy().norm())]) {
                *wanted = held.max(*wanted - MAX_AIM_ERROR).min(*wanted + MAX_AIM_ERROR);
            }
        }
        for ((servo, wanted), demand) in
            self.servos.iter_mut().zip(&mut wanted).zip([input.turret, input.gun])
        {
            // The driver steers from where the gun is, so an aim beyond a stop need not be wound back first.
            let is_held_back = (*wanted - servo.set_point).abs() > 2.0 * servo.max_rate * world.dt();
            *wanted = if demand != 0.0 && is_held_back { servo.set_point } else { *wanted }
                + servo.command(demand, world.dt());
        }
        self.aim = is_stabilised
            .then(|| hull.vector(&(from_roll_pitch_yaw([0.0, -wanted[1], wanted[0]]) * Vec3::x())));

        if let Some(Gun { clearance, .. }) = &self.gun {
            let (traverse, reach) = (self.servos[0].set_point, self.servos[0].max_rate * world.dt());
            self.servos[1].drive_to(wanted[1], clearance.ahead(traverse, wanted[0] - traverse), world);
            // The turret waits until the gun is high enough.
            if clearance.at(approach(traverse, wanted[0], reach))
                > clearance.at(traverse).max(self.servos[1].set_point) + 1e-9
            {
                wanted[0] = traverse;
            }
        }
        self.servos[0].drive_to(wanted[0], f64::NEG_INFINITY, world);
    }

    /// Makes the stabiliser take up a new aim, as after the hull has been moved by hand.
    pub fn forget_aim(&mut self) {
        self.aim = None;
    }

    pub fn transfer_state_from(&mut self, old: &Self) {
        for (servo, old_servo) in self.servos.iter_mut().zip(&old.servos) {
            (servo.rate, servo.set_point) = (old_servo.rate, old_servo.set_point);
        }
        self.aim = old.aim;
        if let (Some(magazine), Some(old)) = (&mut self.magazine, &old.magazine) {
            (magazine.shots_fired, magazine.reload_left) = (old.shots_fired, old.reload_left);
        }
    }

    pub fn signals(&self) -> SignalList<Self> {
        // The joint's angle accumulates whole turns, whereas the signal wraps to ±π.
        let bearing = |index: usize| {
            move |turret: &Self, world: &World| libm::remainder(turret.servos[index].angle(world), TAU)
        };
        let list = SignalList::new("Turret").output(
            "turret_angle",
            "rad",
            "Turret traverse from straight ahead, positive to the left.",
            bearing(0),
        );
        let Some(gun) = self.gun.as_ref().map(|gun| gun.body) else { return list };
        let list = list
            .output("gun_angle", "rad", "Gun elevation, positive upwards.", bearing(1))
            .output(
                "gun_azimuth",
                "rad",
                "Direction of the gun in the world, anticlockwise from +x.",
                move |_, world| libm::atan2(world[gun].pose().axis(0).y, world[gun].pose().axis(0).x),
            )
            .since(3)
            .output("gun_elevation", "rad", "Angle of the gun above the horizontal.", move |_, world| {
                libm::atan2(world[gun].pose().axis(0).z, world[gun].pose().axis(0).xy().norm())
            })
            .since(3);
        if self.magazine.is_none() {
            return list;
        }
        list.output("shots_fired", "", "Number of shells fired.", |turret, _| {
            turret.magazine.as_ref().map_or(0.0, |magazine| magazine.shots_fired.into())
        })
        .since(3)
    }
}
