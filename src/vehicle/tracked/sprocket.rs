//! The drive sprocket. Its teeth are unilateral contacts with the track's pins, so a slack track can climb
//! them.
//!
//! The tooth profile is defined for a pin's centre, which makes each pin a point. A seat is the notch between
//! two flanks. Each flank is an arc about a point near the neighbouring seat, which is the path that a pin
//! follows as it swings into mesh.

use std::f64::consts::TAU;

use arrayvec::ArrayVec;

use super::horn::GuideHorn;
use super::mounts::Axle;
use super::rubber::{CONTACT_MARGIN, HardeningSpring};
use super::spec::{MAX_SHOES, TracksSpec};
use super::wheel::{HARDENING_DEPTH, OLIVE_DRAB};
use crate::math::{Octet3, Pose, Vec2, Vec3, from_roll_pitch_yaw};
use crate::physics::dynamics::{AxialConstraint, Body, Chain, Shaft, Spring, Twist, WheelContact};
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
/// The sprocket's width, as a fraction of the shoe's width.
const WIDTH: f64 = 1.04;

/// A toothed shaft on the hull, which drives the track through contacts with its pins.
#[derive(Clone)]
pub struct Sprocket {
    pub axle: Axle,
    pub shaft: Id<Shaft>,
    /// The cylinder of the pitch circle, whose axis is its z axis.
    pub shape: Convex,
    /// The shaft's angle at which the seats hold the pins of the track as it is built, rad.
    design_angle: f64,
    pitch_radius: f64,
    /// The unit direction of each seat from the axle when the shaft's angle is zero, in `(x, z)`.
    seats: Vec<Vec2>,
    /// The centre of the arc of a seat's leading flank, m: x is radial from the axle, and y is along the
    /// direction of travel. The trailing flank is its mirror image.
    flank_centre: Vec2,
    pub tooth: HardeningSpring,
    /// The torque applied to the track, and to anything else that the sprocket touches, in the last step, N·m.
    pub torque: f64,
}

save_state!(Sprocket { torque; skip: axle, shaft, shape, design_angle, pitch_radius, seats, flank_centre, tooth });

/// What a sprocket's contacts with the pins depend on in one step.
struct Teeth<'a> {
    sprocket: &'a Sprocket,
    /// The sprocket's centre, with the hull's axes.
    frame: Pose,
    /// The cosine and sine of the shaft's angle.
    rotation: Vec2,
    velocity: Twist,
    pitch: f64,
    tip_radius: f64,
    /// How far from the sprocket's plane a pin's centre is when its shoe touches the sprocket's side, m.
    half_width: f64,
    spring: HardeningSpring,
    horn: &'a GuideHorn,
    dt: f64,
}

/// A pin near the sprocket. Its vectors are in the hull's axes, except for `arm`.
struct Pin {
    /// The index of the shoe behind the pin.
    link: usize,
    /// From that shoe's centre to the pin, in world axes.
    arm: Vec3,
    /// From the sprocket's centre to the pin.
    position: Vec3,
    /// The distance from the axle, m.
    radius: f64,
    /// The direction from the axle, in `(x, z)`, of the nearest seat. Only that one can touch the pin.
    seat: Vec2,
    /// How far the sprocket's surface would move relative to the pin in this step, m.
    travel: Vec3,
}

/// Rotates `vector` clockwise by the angle whose cosine and sine are in `rotation`.
fn rotate_clockwise(vector: Vec2, rotation: Vec2) -> Vec2 {
    Vec2::new(vector.x * rotation.x + vector.y * rotation.y, vector.y * rotation.x - vector.x * rotation.y)
}

/// The index of the direction nearest to `vector`, among `count` that are equally spaced from the x axis. The
/// angle is good to 0.002 rad, which matters only midway between two of them.
#[inline(always)]
fn nearest_seat(vector: Vec2, count: usize) -> usize {
    // The angle from the x axis is π/4 - atan(r), where r = (|x| - |y|) / (|x| + |y|) lies within ±1.
    let ratio = (vector.x.abs() - vector.y.abs()) / (vector.x.abs() + vector.y.abs() + 1e-30);
    let from_diagonal = ratio * (TAU / 8.0 + (1.0 - ratio.abs()) * (0.2447 + 0.0663 * ratio.abs()));
    let angle = (TAU / 4.0 - (TAU / 8.0 + from_diagonal).copysign(vector.x)).copysign(vector.y);
    let place = ((angle * (1.0 / TAU) + 1.0) * count as f64 + 0.5) as usize;
    if place < count { place } else { place - count }
}

fn cos_sin(angle: f64) -> Vec2 {
    let (sin, cos) = libm::sincos(angle);
    Vec2::new(cos, sin)
}

impl Sprocket {
    /// Adds the sprocket's shaft, turned so that a seat holds `seated_pin`. That pin is `(x, z)` in the
    /// vehicle's frame.
    pub fn build(
        name: &str,
        spec: &TracksSpec,
        axle: Axle,
        seated_pin: Vec2,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let (teeth, pitch_radius) = (spec.sprocket.teeth, spec.pitch_radius());
        let (spacing, first_seat) = (TAU / f64::from(teeth), seated_pin - Vec2::from(spec.sprocket.position));
        // Seat 0 is on the x axis at an angle of zero.
        let angle = -libm::atan2(first_seat.y, first_seat.x);
        let shaft = world.add(Shaft { angle, ..Shaft::new(name, spec.sprocket.inertia) });
        let shape = Convex::cylinder(pitch_radius, WIDTH * spec.shoe.width);
        visuals.push(Visual {
            body: axle.body,
            offset: Pose::new(axle.offset, &from_roll_pitch_yaw([TAU / 4.0, 0.0, 0.0])),
            shape: Shape::Convex(shape.clone()),
            colour: spec.colour.unwrap_or(OLIVE_DRAB),
            finish: Appearance::Sprocket(shaft, teeth),
        });
        let (to_flank_centre, stiffness) = (
            cos_sin(spacing / 2.0 + PRESSURE_ANGLE) * (FLANK_RADIUS * spec.shoe.pitch),
            spec.sprocket.tooth_stiffness,
        );
        Self {
            axle,
            shaft,
            shape,
            design_angle: angle,
            pitch_radius,
            seats: (0..teeth).map(|seat| cos_sin(f64::from(seat) * spacing)).collect(),
            flank_centre: Vec2::new(pitch_radius - to_flank_centre.y, to_flank_centre.x),
            tooth: HardeningSpring::new(stiffness, TOOTH_RELAXATION, HARDENING_DEPTH * pitch_radius),
            torque: 0.0,
        }
    }

    /// Turns the sprocket back to where it was built.
    pub fn reset(&self, world: &mut World) {
        world[self.shaft].angle = self.design_angle;
    }

    /// The angular speed relative to the hull, positive forwards, rad/s.
    #[inline(always)]
    pub fn speed(&self, world: &World) -> f64 {
        let hull = &world[self.axle.body];
        world[self.shaft].speed - hull.velocity.angular.dot(&hull.pose().axis(1))
    }

    /// Removes the hull's own rotation from the shaft's angle. The last step integrated the shaft's absolute
    /// speed, but the teeth need its angle relative to the hull.
    #[inline(always)]
    pub fn follow_hull(&self, world: &mut World) {
        world[self.shaft].angle += (self.speed(world) - world[self.shaft].speed) * world.dt();
    }

    /// Appends to `rows` this step's constraints for each pin of `chain` that is within reach of the teeth.
    #[inline(always)]
    pub fn find_contacts(
        &self,
        spec: &TracksSpec,
        horn: &GuideHorn,
        chain: &Chain,
        world: &World,
        rows: &mut Vec<AxialConstraint>,
    ) -> WheelContact {
        let (hull, centre, first) = (&world[self.axle.body], self.axle.centre(world), rows.len());
        let (pitch, axis) = (spec.shoe.pitch, hull.pose().axis(1));
        let teeth = Teeth {
            sprocket: self,
            frame: Pose { position: centre, ..*hull.pose() },
            rotation: cos_sin(world[self.shaft].angle),
            velocity: Twist { linear: hull.velocity_at(&centre), angular: axis * world[self.shaft].speed },
            pitch,
            tip_radius: self.pitch_radius + TOOTH_HEIGHT * pitch,
            half_width: (1.0 + WIDTH) * spec.shoe.width / 2.0,
            spring: self.tooth.reduce_numerical_damping(spec.shoe.mass, world.dt()),
            horn,
            dt: world.dt(),
        };
        let (shoes, reach) =
            (&world.bodies()[chain.bodies.clone()], teeth.tip_radius.max(self.pitch_radius + horn.height));
        let (frames, wide_axis) = (&chain.frames, Octet3::splat(&axis));
        let near = chain.ring.select(
            #[inline(always)]
            |row| {
                let to_pin = frames.centres[row] + frames.axes[row][0] * (pitch / 2.0)
                    - Octet3::splat(&(centre - frames.origin));
                let offset = to_pin.dot(wide_axis);
                (to_pin.dot(to_pin) - offset * offset - reach * reach)
                    .at_least(offset.abs() - (teeth.half_width + pitch))
            },
        );
        // Locating every pin first lets the processor work on several at once.
        let mut pins = ArrayVec::<Pin, MAX_SHOES>::new();
        chain.ring.for_each(
            &near,
            #[inline(always)]
            |link| pins.push(teeth.locate(&shoes[link], link)),
        );
        for pin in &pins {
            teeth.touch(pin, rows);
        }
        WheelContact { carrier: None, centre, shaft: self.shaft, rows: first..rows.len() }
    }

    /// Sums the torque on the track from the solved `rows`.
    #[inline(always)]
    pub fn after_solve(&mut self, rows: &[AxialConstraint], world: &World) {
        self.torque = rows.iter().map(|row| -row.shaft_arm * row.impulse).sum::<f64>() / world.dt();
    }
}

impl Teeth<'_> {
    /// Finds the front pin of `shoe` relative to the sprocket.
    #[inline(always)]
    fn locate(&self, shoe: &Body, link: usize) -> Pin {
        let (frame, seats, arm) =
            (&self.frame, &self.sprocket.seats, shoe.pose().axis(0) * (self.pitch / 2.0));
        let from_centre = shoe.pose().position + arm - frame.position;
        let position = frame.local_vector(&from_centre);
        let on_sprocket = rotate_clockwise(position.xz(), Vec2::new(self.rotation.x, -self.rotation.y));
        let velocity = self.velocity.linear + self.velocity.angular.cross(&from_centre)
            - (shoe.velocity.linear + shoe.velocity.angular.cross(&arm));
        Pin {
            link,
            arm,
            position,
            radius: position.xz().norm() + 1e-12,
            seat: rotate_clockwise(seats[nearest_seat(on_sprocket, seats.len())], self.rotation),
            travel: frame.local_vector(&velocity) * self.dt,
        }
    }

    /// Appends the constraints with `pin` to `rows`.
    #[inline(always)]
    fn touch(&self, pin: &Pin, rows: &mut Vec<AxialConstraint>) {
        let (Sprocket { pitch_radius, flank_centre, .. }, in_plane) = (self.sprocket, pin.position.xz());
        let unit = |vector: Vec2, length: f64| Vec3::new(vector.x, 0.0, vector.y) * (1.0 / length);
        let (radial, margin) = (unit(in_plane, pin.radius), CONTACT_MARGIN + pin.travel.abs().sum());
        let (flank_radius, tip_gap) = (FLANK_RADIUS * self.pitch, pin.radius - self.tip_radius);
        for side in [1.0, -1.0] {
            let from_arc = in_plane
                - pin.seat * flank_centre.x
                - Vec2::new(pin.seat.y, -pin.seat.x) * (side * flank_centre.y);
            if from_arc.norm_squared() < (flank_radius + margin) * (flank_radius + margin) {
                let distance = from_arc.norm() + 1e-12;
                let gap = distance - flank_radius;
                let (direction, gap) =
                    if tip_gap > gap { (radial, tip_gap) } else { (unit(from_arc, distance), gap) };
                self.push(pin, direction, gap, None, rows);
            }
        }
        self.push(pin, radial, pin.radius - (pitch_radius - ROOT_CLEARANCE * self.pitch), None, rows);
        if pin.position.y.abs() > 0.8 * self.horn.clearance {
            let (gap, direction) = self.horn.contact(pin.position.y, pin.radius - pitch_radius);
            self.push(pin, Vec3::y() * direction.x + radial * direction.y, gap, Some(self.horn.spring), rows);
        }
    }

    /// Appends a constraint along `direction`, in the hull's axes, if its `gap` may close in this step. With no
    /// `spring`, it has the teeth's.
    #[inline(always)]
    fn push(
        &self,
        pin: &Pin,
        direction: Vec3,
        gap: f64,
        spring: Option<Spring>,
        rows: &mut Vec<AxialConstraint>,
    ) {
        // A pin leaves the solid by the shortest way, which may be past the sprocket's side.
        let (position, side_gap) = (&pin.position, pin.position.y.abs() - self.half_width);
        let (direction, gap) =
            if side_gap > gap { (Vec3::y() * position.y.signum(), side_gap) } else { (direction, gap) };
        let closing = pin.travel.dot(&direction);
        if gap < CONTACT_MARGIN || gap < CONTACT_MARGIN + closing {
            // A force in the sprocket's plane gives its moment about the axle to the shaft, not the hull.
            let on_hull = if direction.y == 0.0 { Vec3::y() * position.y } else { *position };
            rows.push(AxialConstraint {
                link: pin.link,
                arm: pin.arm,
                point_on_wheel: self.frame.point(&on_hull),
                direction: self.frame.vector(&direction),
                shaft_arm: position.x * direction.z - position.z * direction.x,
                gap,
                spring: spring.unwrap_or(self.spring.secant(gap, closing)),
                limit: None,
                impulse: 0.0,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_seat_is_the_one_within_half_a_spacing() {
        for count in [6, 13, 64] {
            let spacing = TAU / count as f64;
            for (seat, offset) in (0..count).flat_map(|seat| [-0.47, 0.0, 0.47].map(|offset| (seat, offset)))
            {
                assert_eq!(nearest_seat(cos_sin((seat as f64 + offset) * spacing) * 0.3, count), seat);
            }
        }
    }
}
