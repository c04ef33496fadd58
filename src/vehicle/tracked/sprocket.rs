//! The sprocket: teeth that push on the pins, and only push, so a slack track can climb them.
//!
//! As a pin's centre sees it, a seat is the notch between two flanks. Each flank is an arc about a
//! point near the next seat, which is the path that a pin takes as it swings in.

use std::f64::consts::TAU;

use super::guide::{Horn, Rows, Shoes};
use super::pads::SKIN;
use super::spec::TracksSpec;
use super::wheel::DRAB;
use crate::math::{Pose, Vec2, Vec3, from_roll_pitch_yaw};
use crate::physics::dynamics::{AxialConstraint, Body, Shaft, Spring};
use crate::physics::geometry::{Convex, Shape};
use crate::physics::{Id, World, save_state};
use crate::visual::{Finish, Visual};

/// Between a flank's normal and the link that pulls on it, rad.
const PRESSURE_ANGLE: f64 = 0.17;
/// A flank's radius and a tooth's height, over the pitch.
const FLANK_RADIUS: f64 = 0.8;
const TOOTH_HEIGHT: f64 = 0.55;
/// From a seated pin down to the root, which bears it when the sprocket rides on something; over the pitch.
const ROOT_CLEARANCE: f64 = 0.02;
/// A tooth's damping over its stiffness, s.
const TOOTH_RELAXATION: f64 = 0.0003;

#[derive(Clone)]
pub struct Sprocket {
    hull: Id<Body>,
    /// In the hull's frame.
    offset: Vec3,
    pub shaft: Id<Shaft>,
    pitch_radius: f64,
    /// The directions of the seats at an angle of zero, in `(x, z)`.
    seats: Vec<Vec2>,
    /// The centre of a seat's leading flank: out from the axle, and along the track.
    flank_centre: Vec2,
    tooth: Spring,
    horn: Horn,
    /// For each pin, two flanks, the root and a guide.
    rows: Rows,
    /// Given to the track in the last step, N·m.
    pub torque: f64,
}

save_state!(Sprocket { rows, torque; skip: hull, offset, shaft, pitch_radius, seats, flank_centre, tooth, horn });

fn turned(vector: Vec2, clockwise: Vec2) -> Vec2 {
    Vec2::new(
        vector.x * clockwise.x + vector.y * clockwise.y,
        vector.y * clockwise.x - vector.x * clockwise.y,
    )
}

fn turn(angle: f64) -> Vec2 {
    let (sin, cos) = libm::sincos(angle);
    Vec2::new(cos, sin)
}

impl Sprocket {
    /// `seated_pin` is any pin that starts in a seat.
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
            colour: spec.colour.unwrap_or(DRAB),
            finish: Finish::Sprocket(shaft, teeth),
        });
        let (lean, stiffness) = (
            turn(spacing / 2.0 + PRESSURE_ANGLE) * (FLANK_RADIUS * spec.shoe.pitch),
            spec.sprocket.tooth_stiffness,
        );
        Self {
            hull,
            offset,
            shaft,
            pitch_radius,
            seats: (0..teeth).map(|seat| turn(f64::from(seat) * spacing)).collect(),
            flank_centre: Vec2::new(pitch_radius - lean.y, lean.x),
            tooth: Spring { stiffness, damping: stiffness * TOOTH_RELAXATION }
                .resolved(spec.shoe.mass, world.dt()),
            horn: Horn::new(&spec.shoe),
            rows: Rows::new(4 * spec.shoes[0].max(spec.shoes[1]) as usize),
            torque: 0.0,
        }
    }

    /// Against the hull, rad/s.
    pub fn speed(&self, world: &World) -> f64 {
        world[self.shaft].speed - world[self.hull].velocity.angular.dot(&world[self.hull].pose().axis(1))
    }

    #[inline(always)]
    pub fn before_solve(&mut self, spec: &TracksSpec, shoes: &Shoes, world: &mut World) {
        // The last step turned the shaft by its absolute speed, but its angle is kept against the hull.
        world[self.shaft].angle += (self.speed(world) - world[self.shaft].speed) * world.dt();
        let (hull, spin, rotation) =
            (*world[self.hull].pose(), world[self.shaft].speed, turn(world[self.shaft].angle));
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
            let (at, sideways) = (local.xz(), local.y);
            let engagement = ((range - at.norm()) / tooth_height).min(1.0);
            self.rows.add(
                4 * index + 3,
                self.horn.row(bodies, pin, axle, sideways, engagement.max(1e-3)),
                world,
            );

            let on_sprocket = turned(at, Vec2::new(rotation.x, -rotation.y));
            let nearer = |a: Vec2, b: Vec2| if b.dot(&on_sprocket) > a.dot(&on_sprocket) { b } else { a };
            let outwards = turned(self.seats.iter().copied().fold(Vec2::zeros(), nearer), rotation);
            let closing = velocity + axle.cross(&(pin - centre)) * spin - world[shoe.body].velocity_at(&pin);
            let flank = |side: f64| {
                let centre = outwards * self.flank_centre.x
                    + Vec2::new(outwards.y, -outwards.x) * (side * self.flank_centre.y);
                (centre, FLANK_RADIUS * spec.shoe.pitch)
            };
            let root = (Vec2::zeros(), self.pitch_radius - ROOT_CLEARANCE * spec.shoe.pitch);
            for (surface, (arc_centre, radius)) in [flank(1.0), flank(-1.0), root].into_iter().enumerate() {
                let distance = (at - arc_centre).norm();
                let (direction, gap) = (in_world((at - arc_centre) * (1.0 / distance)), distance - radius);
                if gap < SKIN + closing.dot(&direction).max(0.0) * world.dt() {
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

    pub fn after_solve(&mut self, world: &World) {
        let moments =
            self.rows.after_solve(world).map(|(_, row)| row.shaft.map_or(0.0, |(_, arm)| -arm * row.impulse));
        self.torque = moments.sum::<f64>() / world.dt();
    }
}
