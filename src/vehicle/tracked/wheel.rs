//! A rubber-tyred wheel inside the track: a road wheel, the idler or a roller.
//!
//! It rolls on the shoes' inner faces. Over a hinge its footprint is shared between the two shoes,
//! so a straight run is as smooth as a road.

use super::guide::{Horn, Rows, Shoes};
use super::spec::TracksSpec;
use crate::math::{Pose, Vec2, Vec3, from_roll_pitch_yaw};
use crate::physics::dynamics::{AxialConstraint, Body, Coupling, Housing, Shaft, Spring};
use crate::physics::geometry::{Convex, Shape};
use crate::physics::{Id, World, save_state};
use crate::visual::{Colour, Finish, Visual};

/// Half the footprint's length, over the pitch.
const FOOTPRINT: f64 = 0.2;
/// Rubber hardens: pressed in by this share of its radius, a tyre is twice as stiff.
const HARDENING_DEPTH: f64 = 0.06;
/// The tyre's damping over its stiffness, s.
const TYRE_RELAXATION: f64 = 0.0003;
/// The tyre's friction on the shoes, and the time in which it brings the wheel up to their speed, s.
const TYRE_FRICTION: f64 = 0.7;
const SPIN_UP_TIME: f64 = 0.02;
/// A wheel's width as drawn, over the shoe's.
const WIDTH: f64 = 0.8;
/// Shares below this make no row.
const NEGLIGIBLE: f64 = 0.01;
pub const DRAB: Colour = [0.33, 0.37, 0.25];

/// Where a wheel's axle is.
#[derive(Clone, Copy)]
pub struct Axle {
    pub carrier: Id<Body>,
    /// In the carrier's frame, whose y axis is the axle's.
    pub offset: Vec3,
}

#[derive(Clone)]
pub struct Wheel {
    axle: Axle,
    radius: f64,
    spin: Id<Shaft>,
    rolling_resistance: Id<Coupling>,
    tyre: Spring,
    horn: Horn,
    /// For each shoe the tyre's row and the horn's; and last, the row that spins the wheel.
    rows: Rows,
    /// From all the shoes that it touches, N.
    pub load: f64,
    /// The farthest that a guided shoe is from its plane, m.
    pub misalignment: f64,
}

save_state!(Wheel { rows, load, misalignment; skip: axle, radius, spin, rolling_resistance, tyre, horn });

impl Wheel {
    pub fn build(
        name: &str,
        spec: &TracksSpec,
        axle: Axle,
        radius: f64,
        inertia: f64,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let spin = world.add(Shaft::new(name, inertia));
        let housing = Some(Housing { body: axle.carrier, axis: Vec3::y() });
        let width = WIDTH * spec.shoe.width;
        visuals.push(Visual {
            body: axle.carrier,
            offset: Pose::new(axle.offset, &from_roll_pitch_yaw([std::f64::consts::FRAC_PI_2, 0.0, 0.0])),
            shape: Shape::Convex(Convex::rounded_cylinder(radius, width, 0.05 * radius.min(width))),
            colour: spec.colour.unwrap_or(DRAB),
            finish: Finish::RoadWheel(spin),
        });
        let stiffness = spec.road_wheels.tyre_stiffness;
        Self {
            axle,
            radius,
            spin,
            rolling_resistance: world.add(Coupling { housing, ..Coupling::new(vec![(spin, 1.0)]) }),
            tyre: Spring { stiffness, damping: stiffness * TYRE_RELAXATION }
                .resolved(spec.shoe.mass / 2.0, world.dt()),
            horn: Horn::new(&spec.shoe),
            rows: Rows::new(2 * spec.shoes[0].max(spec.shoes[1]) as usize + 1),
            load: 0.0,
            misalignment: 0.0,
        }
    }

    pub fn centre(&self, world: &World) -> Vec3 {
        world[self.axle.carrier].pose().point(&self.axle.offset)
    }

    #[inline(always)]
    pub fn before_solve(&mut self, spec: &TracksSpec, shoes: &Shoes, ground_drag: f64, world: &mut World) {
        let (carrier, centre) = (self.axle.carrier, self.centre(world));
        let (axle, velocity) = (world[carrier].pose().axis(1), world[carrier].velocity_at(&centre));
        let (half_pitch, touching) = (spec.shoe.pitch / 2.0, self.radius + spec.shoe.thickness / 2.0);
        let (footprint, range) = (
            FOOTPRINT * spec.shoe.pitch,
            Vec2::new(touching + spec.shoe.horn_height, spec.shoe.pitch).norm(),
        );
        let mut firmest: Option<(f64, usize, Vec3)> = None;
        self.misalignment = 0.0;

        let (near, shoes) = (shoes.near(&centre, range), &shoes.all);
        for index in near.iter().map(|&index| usize::from(index)) {
            let (shoe, to_centre) = (&shoes[index], centre - shoes[index].centre);
            let [x, y, z] = shoe.axes;
            let (along, inside) = (to_centre.dot(&x), -to_centre.dot(&z));
            // How far the wheel is from passing to the neighbour: by this face, or by the hinge's bisector.
            let (end, neighbour) = if along > 0.0 {
                (1.0, shoes.get(index + 1).unwrap_or(&shoes[0]))
            } else {
                (-1.0, &shoes[index.checked_sub(1).unwrap_or(shoes.len() - 1)])
            };
            let by_bisector = -end * (to_centre - x * (end * half_pitch)).dot(&(x + neighbour.axes[0])) / 2.0;
            let share = (0.5 + (half_pitch - along.abs()).max(by_bisector) / (2.0 * footprint)).min(1.0);
            if share < NEGLIGIBLE || inside <= 0.0 || to_centre.dot(&y).abs() > spec.shoe.width / 2.0 {
                continue;
            }

            let beyond = end * (along.abs() - half_pitch - footprint).max(0.0);
            let distance = (inside * inside + beyond * beyond).sqrt();
            let (outwards, gap) = ((z * inside - x * beyond) / distance, distance - touching);
            let (point, bodies) = (centre + outwards * distance, [shoe.body, carrier]);
            let engagement = share * (1.0 - gap / spec.shoe.horn_height).min(1.0);
            if engagement > NEGLIGIBLE {
                let on_centreline = shoe.centre + x * (along - beyond);
                let offset = axle.dot(&(on_centreline - centre));
                self.misalignment = self.misalignment.max(offset.abs());
                self.rows.add(
                    2 * index + 1,
                    self.horn.row(bodies, on_centreline, axle, offset, engagement),
                    world,
                );
            }
            let closing = (velocity - world[shoe.body].velocity_at(&point)).dot(&outwards);
            if gap < super::pads::SKIN + closing.max(0.0) * world.dt() {
                let hardening = 1.0 + (-gap).max(0.0) / (HARDENING_DEPTH * self.radius);
                let spring = Spring { stiffness: self.tyre.stiffness * hardening, ..self.tyre }.scaled(share);
                let tyre = AxialConstraint {
                    bodies,
                    points: [point, centre],
                    direction: outwards,
                    shaft: None,
                    gap,
                    spring,
                    limit: None,
                    impulse: 0.0,
                };
                self.rows.add(2 * index, tyre, world);
                if firmest.is_none_or(|(depth, ..)| -gap * share > depth) {
                    firmest = Some((-gap * share, index, outwards));
                }
            }
        }

        world[self.rolling_resistance].max_torque =
            (spec.road_wheels.rolling_resistance + ground_drag) * self.load * self.radius;
        if let Some((_, index, outwards)) = firmest {
            let rim_mass = 1.0 / (world[self.spin].inverse_inertia * self.radius * self.radius);
            let traction = AxialConstraint {
                bodies: [shoes[index].body, carrier],
                points: [centre + outwards * self.radius, centre],
                direction: axle.cross(&outwards),
                shaft: Some((self.spin, -self.radius)),
                gap: 0.0,
                spring: Spring { stiffness: 0.0, damping: rim_mass / SPIN_UP_TIME },
                limit: Some(TYRE_FRICTION * self.load),
                impulse: 0.0,
            };
            self.rows.add(2 * shoes.len(), traction, world);
        }
    }

    pub fn after_solve(&mut self, world: &World) {
        let tyre_rows = self.rows.after_solve(world).filter(|(_, row)| row.limit.is_none());
        self.load = tyre_rows.map(|(_, row)| row.impulse).sum::<f64>() / world.dt();
    }
}
