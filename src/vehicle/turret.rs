//! A turret and its gun: two bodies, each turned by a position servo whose rate the driver commands.

use schemars::JsonSchema;
use serde::Deserialize;

use super::DriverInput;
use super::chassis::{Chassis, ChassisSpec, PartSpec};
use super::limits::POSITION_RANGE;
use crate::files::{Check, POSITIVE, Range, Validate};
use crate::math::{Pose, Vec3, approach};
use crate::physics::dynamics::{Axis, Body, Dof, Joint, Limits, Spring};
use crate::physics::{Id, World, save_state};
use crate::signals::SignalList;
use crate::visual::Visual;

/// Natural frequency of a servo, rad/s.
const SERVO_FREQUENCY: f64 = 40.0;
/// A servo's damping divided by its stiffness, s.
const SERVO_RELAXATION: f64 = 0.03;
/// Maximum position error of a servo, rad. Beyond it the drive slips, as when the gun hits a wall.
const MAX_WIND_UP: f64 = 0.04;
/// Time that a servo takes to accelerate to its maximum rate, s.
const RUN_UP_TIME: f64 = 0.3;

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

/// A joint spring whose target angle moves at the commanded rate.
#[derive(Clone)]
struct Servo {
    joint: Id<Joint>,
    axis: Axis,
    /// 1 or -1: converts the driver's direction (left or up) to that of the joint's angle.
    sign: f64,
    max_rate: f64,
    /// Current commanded rate, in the driver's direction, rad/s.
    rate: f64,
}

save_state!(Servo { rate; skip: joint, axis, sign, max_rate });

/// A simulated turret and its optional gun.
#[derive(Clone)]
pub struct Turret {
    /// The traverse servo, then the elevation servo if there is a gun.
    servos: Vec<Servo>,
}

save_state!(Turret { servos });

impl Turret {
    pub fn build(
        turret: &MountSpec,
        gun: Option<&MountSpec>,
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

            let inertia = spec.inertia[axis as usize - Axis::Roll as usize]
                + spec.mass * (centre - pivot).xy().norm_squared();
            let spring = Spring { stiffness: 1.0, damping: SERVO_RELAXATION }
                .scaled(inertia * SERVO_FREQUENCY * SERVO_FREQUENCY);
            let limits = spec.range.map(|[a, b]| Limits {
                min: (a * sign).min(b * sign),
                max: (a * sign).max(b * sign),
                spring: Spring::RIGID,
            });
            let mut joint = world.locked_joint([base, body], &frame.compose(&Pose::at(pivot)));
            *joint.dof_mut(axis) = Dof { spring: Some(spring), target: 0.0, limits };
            servos.push(Servo { joint: world.add(joint), axis, sign, max_rate: spec.max_rate, rate: 0.0 });
            base = body;
        }
        Self { servos }
    }

    pub fn before_solve(&mut self, input: &DriverInput, world: &mut World) {
        for (servo, demand) in self.servos.iter_mut().zip([input.turret, input.gun]) {
            servo.rate =
                approach(servo.rate, demand * servo.max_rate, servo.max_rate * world.dt() / RUN_UP_TIME);
            let (angle, step) = (servo.angle(world), servo.sign * servo.rate * world.dt());
            let freedom = world[servo.joint].dof_mut(servo.axis);
            let error = freedom.target + step - angle;
            freedom.target = angle + approach(0.0, error, MAX_WIND_UP);
            if let Some(limits) = freedom.limits {
                freedom.target = freedom.target.max(limits.min).min(limits.max);
            }
        }
    }

    pub fn transfer_state_from(&mut self, old: &Self, old_world: &World, world: &mut World) {
        for (servo, old_servo) in self.servos.iter_mut().zip(&old.servos) {
            servo.rate = old_servo.rate;
            world[servo.joint].dof_mut(servo.axis).target =
                old_world[old_servo.joint].dofs[old_servo.axis as usize].target;
        }
    }

    pub fn signals(&self) -> SignalList<Self> {
        // The joint's angle accumulates whole turns, whereas the signal wraps to ±π.
        let bearing = |index: usize| {
            move |turret: &Self, world: &World| {
                let servo = &turret.servos[index];
                libm::remainder(servo.sign * servo.angle(world), std::f64::consts::TAU)
            }
        };
        let list = SignalList::new("Turret").output(
            "turret_angle",
            "rad",
            "Turret traverse from straight ahead, positive to the left.",
            bearing(0),
        );
        if self.servos.len() > 1 {
            list.output("gun_angle", "rad", "Gun elevation, positive upwards.", bearing(1))
        } else {
            list
        }
    }
}

impl Servo {
    fn angle(&self, world: &World) -> f64 {
        world[self.joint].axes(world.bodies())[self.axis as usize].position
    }
}
