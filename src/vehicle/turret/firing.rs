//! Firing: the shell is a rigid body, and the gun takes its momentum as recoil.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{Check, Range, Validate};
use crate::math::{Pose, Vec3};
use crate::physics::dynamics::{Body, Twist};
use crate::physics::geometry::{Convex, MassProperties, Shape};
use crate::physics::{Fixture, Id, World, save_state};
use crate::vehicle::limits::POSITION_RANGE;
use crate::visual::{Appearance, Visual};

/// The number of shells that exist at once. A further shot reuses the oldest.
const SHELL_COUNT: usize = 4;
/// The time for which a shell exists, s. One that has left the terrain would otherwise fall for ever.
const SHELL_LIFE: f64 = 120.0;
/// A shell's least radius of gyration, m. A bullet is long, so a graze does not spin it as it would a tiny ball.
const MIN_GYRATION_RADIUS: f64 = 0.03;

/// The `[shell]` table: what the gun fires.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ShellSpec {
    /// Mass of one shell.
    #[schemars(extend("x-unit" = "kg"))]
    mass: f64,
    /// Diameter of the shell, which collides as a solid sphere.
    #[schemars(extend("x-unit" = "m"))]
    #[serde(alias = "caliber")]
    calibre: f64,
    /// Position `[x, y, z]` at which the shell leaves, with the gun level and pointing straight ahead.
    #[schemars(extend("x-unit" = "m"))]
    muzzle: [f64; 3],
    /// Speed of the shell relative to the muzzle.
    #[schemars(extend("x-unit" = "m/s"))]
    muzzle_speed: f64,
    /// Time over which the recoil mechanism passes the shell's momentum to the gun's cradle.
    #[schemars(extend("x-unit" = "s"))]
    recoil_time: f64,
    /// Least time between shots.
    #[schemars(extend("x-unit" = "s"))]
    reload_time: f64,
}

impl Validate for ShellSpec {
    fn validate(&self, check: &mut Check) {
        check.within("mass", self.mass, Range(1e-3, 1e3));
        check.within("calibre", self.calibre, Range(0.005, 1.0));
        check.each_within("muzzle", &self.muzzle, POSITION_RANGE);
        check.within("muzzle_speed", self.muzzle_speed, Range(0.1, 2000.0));
        check.within("recoil_time", self.recoil_time, Range(0.001, 10.0));
        check.within("reload_time", self.reload_time, Range(self.recoil_time, 1e4));
    }
}

/// A gun's shells, and the state of its recoil and reloading.
#[derive(Clone)]
pub struct Magazine {
    spec: ShellSpec,
    shells: Vec<Id<Body>>,
    /// The time until each shell is removed, s. It is zero for one that is absent.
    lives: [f64; SHELL_COUNT],
    pub shots_fired: u32,
    /// The time until the gun can fire again, s.
    pub reload_left: f64,
    /// The time for which the recoil will still push, s.
    recoil_left: f64,
    /// The direction of the last shot, in world axes.
    direction: Vec3,
}

save_state!(Magazine { lives, shots_fired, reload_left, recoil_left, direction; skip: spec, shells });

impl Magazine {
    /// Creates the shells, all absent from the world, so that a shot need not allocate. They pass through the
    /// collider group of the body that will be added next, which must be the vehicle's chassis.
    pub fn build(spec: &ShellSpec, world: &mut World, visuals: &mut Vec<Visual>) -> Self {
        let (sphere, chassis) =
            (Convex::sphere(spec.calibre / 2.0), Id::new(world.bodies().len() + SHELL_COUNT));
        let least_inertia = Vec3::repeat(spec.mass * MIN_GYRATION_RADIUS * MIN_GYRATION_RADIUS);
        let (inertia, shape) =
            (MassProperties::of(&sphere, spec.mass).inertia.sup(&least_inertia), Shape::Convex(sphere));
        let add = |_| {
            let body = world.add(Body::dynamic("shell", &Pose::IDENTITY, spec.mass, inertia));
            world.attach(
                body,
                Fixture { group: Some(chassis), ..Fixture::new(shape.clone(), Pose::IDENTITY) },
            );
            world.allow_sleep(body);
            world.remove(body);
            let (offset, colour) = (Pose::IDENTITY, [1.0, 0.75, 0.3]);
            visuals.push(Visual { body, offset, shape: shape.clone(), colour, finish: Appearance::Paint });
            body
        };
        let shells = (0..SHELL_COUNT).map(add).collect();
        Self {
            spec: *spec,
            shells,
            lives: [0.0; SHELL_COUNT],
            shots_fired: 0,
            reload_left: 0.0,
            recoil_left: 0.0,
            direction: Vec3::x(),
        }
    }

    /// Fires if `is_triggered` and loaded, and applies the recoil to `gun`, whose centre of mass is at
    /// `gun_centre` in the vehicle's frame as built. Call it before `World::collide`, which must see the shell.
    pub fn update(&mut self, is_triggered: bool, gun: Id<Body>, gun_centre: &Vec3, world: &mut World) {
        let (spec, dt, pose) = (&self.spec, world.dt(), *world[gun].pose());
        let muzzle = pose.point(&(Vec3::from(spec.muzzle) - gun_centre));
        self.reload_left = (self.reload_left - dt).max(0.0);
        for (life, &shell) in self.lives.iter_mut().zip(&self.shells).filter(|(life, _)| **life > 0.0) {
            *life = (*life - dt).max(0.0);
            if *life == 0.0 {
                world.remove(shell);
            }
        }
        if is_triggered && self.reload_left < dt / 2.0 {
            let linear = world[gun].velocity_at(&muzzle) + pose.axis(0) * spec.muzzle_speed;
            let next = self.shots_fired as usize % SHELL_COUNT;
            self.lives[next] = SHELL_LIFE;
            world.place(self.shells[next], &Pose::at(muzzle), Twist { linear, angular: Vec3::zeros() });
            self.shots_fired = (self.shots_fired + 1) % (1 << 31);
            (self.reload_left, self.recoil_left, self.direction) =
                (spec.reload_time, spec.recoil_time, pose.axis(0));
        }
        if self.recoil_left > 0.0 {
            let time = self.recoil_left.min(dt);
            let force = self.direction * (-spec.mass * spec.muzzle_speed / spec.recoil_time * time / dt);
            world[gun]
                .load
                .add_scaled(&Twist { linear: force, angular: (muzzle - pose.position).cross(&force) }, 1.0);
            self.recoil_left -= time;
        }
    }
}
