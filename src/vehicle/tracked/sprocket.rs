//! The drive sprocket. Its teeth are unilateral contacts with the track's pins, so a slack track can climb
//! them.
//!
//! The tooth profile is defined for a pin's centre, which makes each pin a point. A seat is the notch between
//! two flanks. Each flank is an arc about a point near the neighbouring seat, which is the path that a pin
//! follows as it swings into mesh.

use std::f64::consts::TAU;

use super::guide::{ConstraintCache, GuideHorn, Shoes};
use super::shoe_contacts::CONTACT_MARGIN;
use super::spec::TracksSpec;
use super::wheel::OLIVE_DRAB;
use crate::math::{Pose, Vec2, Vec3, from_roll_pitch_yaw};
use crate::physics::dynamics::{AxialConstraint, Body, Shaft, Spring};
use crate::physics::geometry::{Convex, Shape};
use crate::physics::{Id, World, save_state};
use crate::visual::{Appearance, Visual};

/// The angle between a flank's normal and the link that pulls on it, rad.
const PRESSURE_ANGLE: f64 = 0.17;
/// The radius of a flank's arc, as a fraction of the shoe pitch.
const FLANK_RADIUS: f64 = 0.8;
/// A tooth's height above the pitch circle, as a fraction of the shoe pitch.
const TOOTH_HEIGHT: f64 = 0.55;
/// The gap between a seated pin and the root circle, as a fraction of the shoe pitch. The root carries the
/// pin when the sprocket rides on an obstacle.
const ROOT_CLEARANCE: f64 = 0.02;
/// A tooth's ratio of damping to stiffness, s.
const TOOTH_RELAXATION: f64 = 0.0003;

/// A toothed shaft on the hull, which drives the track through contacts with its pins.
#[derive(Clone)]
pub struct Sprocket {
    hull: Id<Body>,
    /// The sprocket's centre in the hull's frame.
    offset: Vec3,
    pub shaft: Id<Shaft>,
    pitch_radius: f64,
    /// The unit direction of each seat from the axle when the shaft's angle is zero, in `(x, z)`.
    seats: Vec<Vec2>,
    /// The centre of the arc of a seat's leading flank, m: x is radial from the axle, and y is along the
    /// direction of travel. The trailing flank is its mirror image.
    flank_centre: Vec2,
    tooth: Spring,
    horn: GuideHorn,
    /// Four slots for each pin: the leading flank, the trailing flank, the root and the guide horn.
    rows: ConstraintCache,
    /// The torque applied to the track in the last step, N·m.
    pub torque: f64,
}

save_state!(Sprocket { rows, torque; skip: hull, offset, shaft, pitch_radius, seats, flank_centre, tooth, horn });

/// Rotates `vector` clockwise by the angle whose cosine and sine are in `rotation`.
fn rotate_clockwise(vector: Vec2, rotation: Vec2) -> Vec2 {
    Vec2::new(vector.x * rotation.x + vector.y * rotation.y, vector.y * rotation.x - vector.x * rotation.y)
}

fn cos_sin(angle: f64) -> Vec2 {
    let (sin, cos) = libm::sincos(angle);
    Vec2::new(cos, sin)
}

impl Sprocket {
    /// Adds the sprocket's shaft, turned so that a seat holds `seated_pin`. That pin is `(x, z)` in the
    /// vehicle's frame, and `offset` is the sprocket's centre in the hull's frame.
    pub fn build(
        name: &str,
        spec: &TracksSpec,
        hull: Id<Body>,
        offset: Vec3,
        seated_pin: Vec2,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let (teeth, pitch_radius) = (spec.sprocket.teeth, spec.pitch_radius());
        let (spacing, first_seat) = (TAU / f64::from(teeth), seated_pin - Vec2::from(spec.sprocket.position));
        // Seat 0 is on the x axis at an angle of zero.
        let angle = -libm::atan2(first_seat.y, first_seat.x);
        let shaft = world.add(Shaft { angle, ..Shaft::new(name, spec.sprocket.inertia) });
        visuals.push(Visual {
            body: hull,
            offset: Pose::new(offset, &from_roll_pitch_yaw([TAU / 4.0, 0.0, 0.0])),
            shape: Shape::Convex(Convex::cylinder(pitch_radius, 1.04 * spec.shoe.width)),
            colour: spec.colour.unwrap_or(OLIVE_DRAB),
            finish: Appearance::Sprocket(shaft, teeth),
        });
        let (to_flank_centre, stiffness) = (
            cos_sin(spacing / 2.0 + PRESSURE_ANGLE) * (FLANK_RADIUS * spec.shoe.pitch),
            spec.sprocket.tooth_stiffness,
        );
        Self {
            hull,
            offset,
            shaft,
            pitch_radius,
            seats: (0..teeth).map(|seat| cos_sin(f64::from(seat) * spacing)).collect(),
            flank_centre: Vec2::new(pitch_radius - to_flank_centre.y, to_flank_centre.x),
            tooth: Spring { stiffness, damping: stiffness * TOOTH_RELAXATION }
                .reduce_numerical_damping(spec.shoe.mass, world.dt()),
            horn: GuideHorn::new(&spec.shoe),
            rows: ConstraintCache::new(4 * spec.shoes[0].max(spec.shoes[1]) as usize),
            torque: 0.0,
        }
    }

    /// The angular speed relative to the hull, positive forwards, rad/s.
    pub fn speed(&self, world: &World) -> f64 {
        world[self.shaft].speed - world[self.hull].velocity.angular.dot(&world[self.hull].pose().axis(1))
    }

    /// Adds this step's tooth, root and horn constraints for each pin within reach of the teeth.
    #[inline(always)]
    pub fn before_solve(&mut self, spec: &TracksSpec, shoes: &Shoes, world: &mut World) {
        // The last step integrated the shaft's absolute speed, but the teeth need its angle relative to the
        // hull, so remove the hull's own rotation.
        world[self.shaft].angle += (self.speed(world) - world[self.shaft].speed) * world.dt();
        let (hull, spin, rotation) =
            (*world[self.hull].pose(), world[self.shaft].speed, cos_sin(world[self.shaft].angle));
        let (centre, axle) = (hull.point(&self.offset), hull.axis(1));
        let in_world = |side_view: Vec2| hull.axis(0) * side_view.x + hull.axis(2) * side_view.y;
        let (velocity, tooth_height) =
            (world[self.hull].velocity_at(&centre), TOOTH_HEIGHT * spec.shoe.pitch);
        let range = self.pitch_radius + tooth_height;

        for index in
            shoes.near(&centre, range + spec.shoe.pitch / 2.0).iter().map(|&index| usize::from(index))
        {
            let shoe = &shoes.all[index];
            let pin = shoe.centre + shoe.axes[0] * (spec.shoe.pitch / 2.0);
            if (pin - centre).norm_squared() > range * range {
                continue;
            }
            let (local, bodies) = (hull.local_vector(&(pin - centre)), [shoe.body, self.hull]);
            let (in_plane, sideways) = (local.xz(), local.y);
            let engagement = ((range - in_plane.norm()) / tooth_height).min(1.0);
            self.rows.add(
                4 * index + 3,
                self.horn.constraint(bodies, pin, axle, sideways, engagement.max(1e-3)),
                world,
            );

            // Only the seat nearest to the pin can touch it. `outwards` is that seat's radial direction.
            let on_sprocket = rotate_clockwise(in_plane, Vec2::new(rotation.x, -rotation.y));
            let nearer = |a: Vec2, b: Vec2| if b.dot(&on_sprocket) > a.dot(&on_sprocket) { b } else { a };
            let outwards = rotate_clockwise(self.seats.iter().copied().fold(Vec2::zeros(), nearer), rotation);
            let relative_velocity =
                velocity + axle.cross(&(pin - centre)) * spin - world[shoe.body].velocity_at(&pin);
            let flank = |side: f64| {
                let centre = outwards * self.flank_centre.x
                    + Vec2::new(outwards.y, -outwards.x) * (side * self.flank_centre.y);
                (centre, FLANK_RADIUS * spec.shoe.pitch)
            };
            let root = (Vec2::zeros(), self.pitch_radius - ROOT_CLEARANCE * spec.shoe.pitch);
            for (surface, (arc_centre, radius)) in [flank(1.0), flank(-1.0), root].into_iter().enumerate() {
                let distance = (in_plane - arc_centre).norm();
                let (direction, gap) =
                    (in_world((in_plane - arc_centre) * (1.0 / distance)), distance - radius);
                if gap < CONTACT_MARGIN + relative_velocity.dot(&direction).max(0.0) * world.dt() {
                    let shaft = Some((self.shaft, -axle.dot(&(pin - centre).cross(&direction))));
                    let points = [pin, centre + axle * sideways];
                    self.rows.add(
                        4 * index + surface,
                        AxialConstraint {
                            bodies,
                            points,
                            direction,
                            shaft,
                            gap,
                            spring: self.tooth,
                            limit: None,
                            impulse: 0.0,
                        },
                        world,
                    );
                }
            }
        }
    }

    /// Stores the impulses for warm starting, and sums the torque on the track.
    pub fn after_solve(&mut self, world: &World) {
        let moments =
            self.rows.after_solve(world).map(|(_, row)| row.shaft.map_or(0.0, |(_, arm)| -arm * row.impulse));
        self.torque = moments.sum::<f64>() / world.dt();
    }
}
