//! A rubber-tyred wheel inside the track: a road wheel, the idler or a return roller.
//!
//! The wheel has no collider. It rolls on the shoes' inner faces through axial constraints that are made anew
//! in each step. Over a hinge, the tyre's stiffness is divided between the two shoes, so that a straight run
//! of track is as smooth as a road.

use super::guide::{ConstraintCache, GuideHorn, Shoes};
use super::spec::TracksSpec;
use crate::math::{Pose, Vec2, Vec3, from_roll_pitch_yaw};
use crate::physics::dynamics::{AxialConstraint, Body, Coupling, Housing, Shaft, Spring};
use crate::physics::geometry::{Convex, Shape};
use crate::physics::{Id, World, save_state};
use crate::visual::{Appearance, Colour, Visual};

/// Half the length of the tyre's contact patch, as a fraction of the shoe pitch.
const PATCH_HALF_LENGTH: f64 = 0.2;
/// The deflection at which the tyre's stiffness has doubled, as a fraction of the wheel's radius. This
/// hardening stops a hard impact from pushing the wheel through the track.
const HARDENING_DEPTH: f64 = 0.06;
/// The tyre's ratio of damping to stiffness, s.
const TYRE_RELAXATION: f64 = 0.0003;
/// The friction coefficient between the tyre and the shoes.
const TYRE_FRICTION: f64 = 0.7;
/// The time constant with which the wheel's rim takes up the speed of the shoes, s.
const SPIN_UP_TIME: f64 = 0.02;
/// The wheel's drawn width, as a fraction of the shoe's width.
const DRAWN_WIDTH: f64 = 0.8;
/// A shoe whose tyre share or horn engagement is below this fraction gets no constraint for it.
const MIN_SHARE: f64 = 0.01;
/// The default colour of wheels and sprockets.
pub const OLIVE_DRAB: Colour = [0.33, 0.37, 0.25];

/// The body that carries a wheel, and the wheel's position on it.
#[derive(Clone, Copy)]
pub struct Axle {
    pub carrier: Id<Body>,
    /// The wheel's centre in the carrier's frame. The wheel spins about the carrier's y axis.
    pub offset: Vec3,
}

/// A wheel whose spin is a shaft, and whose contact forces act on the body that carries its axle.
#[derive(Clone)]
pub struct Wheel {
    axle: Axle,
    radius: f64,
    spin: Id<Shaft>,
    rolling_resistance: Id<Coupling>,
    tyre: Spring,
    horn: GuideHorn,
    /// Slot `2i` is the tyre's contact with shoe `i`, and `2i + 1` is that shoe's guide horn. The slot after
    /// the last shoe's is the traction constraint, which spins the wheel.
    rows: ConstraintCache,
    /// The total normal force from the shoes in the last step, N.
    pub load: f64,
    /// The largest sideways distance of a guided shoe from the wheel's plane, m.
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
        let width = DRAWN_WIDTH * spec.shoe.width;
        visuals.push(Visual {
            body: axle.carrier,
            offset: Pose::new(axle.offset, &from_roll_pitch_yaw([std::f64::consts::FRAC_PI_2, 0.0, 0.0])),
            shape: Shape::Convex(Convex::rounded_cylinder(radius, width, 0.05 * radius.min(width))),
            colour: spec.colour.unwrap_or(OLIVE_DRAB),
            finish: Appearance::RoadWheel(spin),
        });
        let stiffness = spec.road_wheels.tyre_stiffness;
        Self {
            axle,
            radius,
            spin,
            rolling_resistance: world.add(Coupling { housing, ..Coupling::new(vec![(spin, 1.0)]) }),
            tyre: Spring { stiffness, damping: stiffness * TYRE_RELAXATION }
                .reduce_numerical_damping(spec.shoe.mass / 2.0, world.dt()),
            horn: GuideHorn::new(&spec.shoe),
            rows: ConstraintCache::new(2 * spec.shoes[0].max(spec.shoes[1]) as usize + 1),
            load: 0.0,
            misalignment: 0.0,
        }
    }

    /// The wheel's centre in world coordinates.
    pub fn centre(&self, world: &World) -> Vec3 {
        world[self.axle.carrier].pose().point(&self.axle.offset)
    }

    /// Adds this step's tyre, horn and traction constraints. `ground_resistance` is the ground's rolling
    /// resistance coefficient, which is added to the tyre's own.
    #[inline(always)]
    pub fn before_solve(
        &mut self,
        spec: &TracksSpec,
        shoes: &Shoes,
        ground_resistance: f64,
        world: &mut World,
    ) {
        let (carrier, centre) = (self.axle.carrier, self.centre(world));
        let (axle, velocity) = (world[carrier].pose().axis(1), world[carrier].velocity_at(&centre));
        let (half_pitch, contact_distance) = (spec.shoe.pitch / 2.0, self.radius + spec.shoe.thickness / 2.0);
        let (patch_half_length, range) = (
            PATCH_HALF_LENGTH * spec.shoe.pitch,
            Vec2::new(contact_distance + spec.shoe.horn_height, spec.shoe.pitch).norm(),
        );
        // The most heavily loaded contact: its depth times its share, its shoe's index and its normal.
        let mut deepest: Option<(f64, usize, Vec3)> = None;
        self.misalignment = 0.0;

        let (near, shoes) = (shoes.near(&centre, range), &shoes.all);
        for index in near.iter().map(|&index| usize::from(index)) {
            let (shoe, to_centre) = (&shoes[index], centre - shoes[index].centre);
            let [x, y, z] = shoe.axes;
            let (along, height) = (to_centre.dot(&x), -to_centre.dot(&z));
            // The shoe's share of the tyre fades across the hinge with its nearer neighbour. The distance to
            // that hinge is measured along the shoe's face and to the hinge's bisector, and the larger
            // counts.
            let (end, neighbour) = if along > 0.0 {
                (1.0, shoes.get(index + 1).unwrap_or(&shoes[0]))
            } else {
                (-1.0, &shoes[index.checked_sub(1).unwrap_or(shoes.len() - 1)])
            };
            let by_bisector = -end * (to_centre - x * (end * half_pitch)).dot(&(x + neighbour.axes[0])) / 2.0;
            let share =
                (0.5 + (half_pitch - along.abs()).max(by_bisector) / (2.0 * patch_half_length)).min(1.0);
            if share < MIN_SHARE || height <= 0.0 || to_centre.dot(&y).abs() > spec.shoe.width / 2.0 {
                continue;
            }

            // Past the end of the shoe, the nearest point is on its edge, so the normal tilts.
            let overhang = end * (along.abs() - half_pitch - patch_half_length).max(0.0);
            let distance = (height * height + overhang * overhang).sqrt();
            let (outwards, gap) = ((z * height - x * overhang) / distance, distance - contact_distance);
            let (point, bodies) = (centre + outwards * distance, [shoe.body, carrier]);
            let engagement = share * (1.0 - gap / spec.shoe.horn_height).min(1.0);
            if engagement > MIN_SHARE {
                let on_centreline = shoe.centre + x * (along - overhang);
                let offset = axle.dot(&(on_centreline - centre));
                self.misalignment = self.misalignment.max(offset.abs());
                self.rows.add(
                    2 * index + 1,
                    self.horn.constraint(bodies, on_centreline, axle, offset, engagement),
                    world,
                );
            }
            let closing_speed = (velocity - world[shoe.body].velocity_at(&point)).dot(&outwards);
            if gap < super::shoe_contacts::CONTACT_MARGIN + closing_speed.max(0.0) * world.dt() {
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
                if deepest.is_none_or(|(depth, ..)| -gap * share > depth) {
                    deepest = Some((-gap * share, index, outwards));
                }
            }
        }

        world[self.rolling_resistance].max_torque =
            (spec.road_wheels.rolling_resistance + ground_resistance) * self.load * self.radius;
        if let Some((_, index, outwards)) = deepest {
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

    /// Stores the impulses for warm starting, and sums the wheel's load.
    pub fn after_solve(&mut self, world: &World) {
        // Horn and traction constraints have a force limit, so those without one are the tyre's.
        let tyre_rows = self.rows.after_solve(world).filter(|(_, row)| row.limit.is_none());
        self.load = tyre_rows.map(|(_, row)| row.impulse).sum::<f64>() / world.dt();
    }
}
