//! A rubber-tyred wheel inside the track: a road wheel, the idler or a return roller.
//!
//! It rolls on the shoes through axial constraints that are made anew in each step. To a shoe it is a slice of
//! a sphere, so the gap is continuous wherever a thrown track goes. Over a hinge, the tyre's stiffness is
//! divided between the two shoes, so that a straight run of track is as smooth as a road.

use super::horn::GuideHorn;
use super::mounts::Axle;
use super::rubber::{CONTACT_MARGIN, HardeningSpring};
use super::spec::TracksSpec;
use crate::math::{MulAdd, Octet, Octet3, Pose, Vec3, from_roll_pitch_yaw};
use crate::physics::dynamics::{
    AxialConstraint, Body, Chain, Coupling, Housing, Shaft, Spring, WheelContact,
};
use crate::physics::geometry::{Convex, Shape};
use crate::physics::{Id, World, save_state};
use crate::visual::{Appearance, Colour, Visual};

/// Half the length of the tyre's contact patch, as a fraction of the shoe pitch.
const PATCH_HALF_LENGTH: f64 = 0.2;
/// The deflection at which the tyre's stiffness has doubled, as a fraction of the wheel's radius.
pub const HARDENING_DEPTH: f64 = 0.06;
/// The tyre's ratio of damping to stiffness, s.
const TYRE_RELAXATION: f64 = 0.0003;
/// The friction coefficient between the tyre and the shoes.
const TYRE_FRICTION: f64 = 0.7;
/// The time constant with which the wheel's rim takes up the speed of the shoes, s.
const SPIN_UP_TIME: f64 = 0.02;
/// Below this sideways sliding speed, the tyre's friction on a shoe is proportional to the speed, m/s.
const SIDE_SLIP_SPEED: f64 = 0.5;
/// The wheel's width, as a fraction of the shoe's width.
const WIDTH: f64 = 0.8;
/// A shoe whose share of the tyre is below this fraction gets no constraint.
const MIN_SHARE: f64 = 0.01;
/// A horn has its full height while the cosine of its tilt from the wheel's radius exceeds this.
const MIN_HORN_COSINE: f64 = 0.6;
/// The default colour of wheels and sprockets.
pub const OLIVE_DRAB: Colour = [0.33, 0.37, 0.25];

/// A wheel whose spin is a shaft, and whose contact forces act on the body that carries its axle.
#[derive(Clone)]
pub struct Wheel {
    pub axle: Axle,
    pub radius: f64,
    pub spin: Id<Shaft>,
    /// The wheel's cylinder, whose axis is its z axis.
    pub shape: Convex,
    pub tyre: HardeningSpring,
    rolling_resistance: Id<Coupling>,
    /// The total normal force from the shoes in the last step, N.
    pub load: f64,
}

save_state!(Wheel { load; skip: axle, radius, spin, shape, tyre, rolling_resistance });

/// What a wheel's contacts with the shoes depend on in one step.
struct Rim {
    centre: Vec3,
    axis: Vec3,
    velocity: Vec3,
    /// The distance from the centre to the middle plane of a shoe that just touches, m.
    reach: f64,
    /// Half the pitch, and half the width and thickness of a shoe, m.
    half_shoe: Vec3,
    /// How fast a shoe's share of the tyre fades across a hinge, 1/m.
    share_per_metre: f64,
    tyre: HardeningSpring,
    horn: GuideHorn,
    dt: f64,
}

/// The tyre's most heavily loaded contact.
#[derive(Clone, Copy)]
struct Footprint {
    /// The depth times the shoe's share, m.
    depth: f64,
    link: usize,
    outwards: Vec3,
}

impl Wheel {
    pub fn build(
        name: &str,
        spec: &TracksSpec,
        axle: Axle,
        [radius, inertia]: [f64; 2],
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let spin = world.add(Shaft::new(name, inertia));
        let housing = Some(Housing { body: axle.body, axis: Vec3::y() });
        let width = WIDTH * spec.shoe.width;
        let shape = Convex::rounded_cylinder(radius, width, 0.05 * radius.min(width));
        visuals.push(Visual {
            body: axle.body,
            offset: Pose::new(axle.offset, &from_roll_pitch_yaw([std::f64::consts::FRAC_PI_2, 0.0, 0.0])),
            shape: Shape::Convex(shape.clone()),
            colour: spec.colour.unwrap_or(OLIVE_DRAB),
            finish: Appearance::RoadWheel(spin),
        });
        Self {
            axle,
            radius,
            spin,
            shape,
            tyre: HardeningSpring::new(
                spec.road_wheels.tyre_stiffness,
                TYRE_RELAXATION,
                HARDENING_DEPTH * radius,
            ),
            rolling_resistance: world.add(Coupling { housing, ..Coupling::new(vec![(spin, 1.0)]) }),
            load: 0.0,
        }
    }

    /// Sets the torque that resists the wheel's rolling, given the force that it stands for, N.
    #[inline(always)]
    pub fn resist_rolling(&self, force: f64, world: &mut World) {
        world[self.rolling_resistance].max_torque = force * self.radius;
    }

    /// Appends this step's tyre, horn and friction constraints with the shoes of `chain` to `rows`.
    #[inline(always)]
    pub fn find_contacts(
        &self,
        spec: &TracksSpec,
        horn: &GuideHorn,
        chain: &Chain,
        world: &World,
        rows: &mut Vec<AxialConstraint>,
    ) -> WheelContact {
        let (carrier, centre, first) = (&world[self.axle.body], self.axle.centre(world), rows.len());
        let rim = Rim {
            centre,
            axis: carrier.pose().axis(1),
            velocity: carrier.velocity_at(&centre),
            reach: self.radius + spec.shoe.thickness / 2.0,
            half_shoe: spec.shoe.size() / 2.0,
            share_per_metre: 1.0 / (2.0 * PATCH_HALF_LENGTH * spec.shoe.pitch),
            tyre: self.tyre.reduce_numerical_damping(spec.shoe.mass / 2.0, world.dt()),
            horn: *horn,
            dt: world.dt(),
        };
        let (shoes, mut footprint) = (&world.bodies()[chain.bodies.clone()], None);
        let near = chain.ring.select(
            #[inline(always)]
            |row| rim.clearances(chain, row),
        );
        chain.ring.for_each(
            &near,
            #[inline(always)]
            |link| rim.touch(shoes, link, rows, &mut footprint),
        );

        if let Some(Footprint { link, outwards, .. }) = footprint.filter(|_| self.load > 0.0) {
            let (point, limit) = (centre + outwards * self.radius, TYRE_FRICTION * self.load);
            let rim_mass = 1.0 / (world[self.spin].inverse_inertia * self.radius * self.radius);
            let friction = |point_on_wheel, direction, shaft_arm, damping| AxialConstraint {
                link,
                arm: point - shoes[link].pose().position,
                point_on_wheel,
                direction,
                shaft_arm,
                gap: 0.0,
                spring: Spring { stiffness: 0.0, damping },
                limit: Some(limit),
                impulse: 0.0,
            };
            let rolling = rim.axis.cross(&outwards);
            rows.push(friction(
                centre,
                rolling,
                -self.radius * rolling.norm_squared(),
                rim_mass / SPIN_UP_TIME,
            ));
            rows.push(friction(point, rim.axis, 0.0, limit / SIDE_SLIP_SPEED));
        }
        WheelContact { carrier: self.axle.carrier, centre, shaft: self.spin, rows: first..rows.len() }
    }

    /// Sums the wheel's load from its solved `rows`.
    #[inline(always)]
    pub fn after_solve(&mut self, rows: &[AxialConstraint], world: &World) {
        let axis = world[self.axle.body].pose().axis(1);
        let mut impulse = 0.0;
        for row in rows.iter().filter(|row| row.limit.is_none()) {
            // Only the part of a force across the axle is load. For a tyre that is nearly all of it.
            let along_axle = row.direction.dot(&axis).powi(2);
            impulse += row.impulse * if along_axle < 1e-3 { 1.0 } else { (1.0 - along_axle).abs().sqrt() };
        }
        self.load = greater(impulse, 0.0) / world.dt();
    }
}

/// The greater of two numbers, without the handling of NaN that makes `f64::max` slower.
#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// `value` within ±`limit`.
#[inline(always)]
fn clamp(value: f64, limit: f64) -> f64 {
    greater(if value < limit { value } else { limit }, -limit)
}

impl Rim {
    /// Half the length and half the width of the rectangle whose distance from the centre gives the gap, m.
    #[inline(always)]
    fn face(&self) -> [f64; 2] {
        [self.half_shoe.x * (1.0 + 2.0 * PATCH_HALF_LENGTH), self.half_shoe.y - self.half_shoe.z]
    }

    /// A value for each shoe of `row` that is negative if the shoe or its horn may touch in this step.
    #[inline(always)]
    fn clearances(&self, chain: &Chain, row: usize) -> Octet {
        let (frames, [half_length, half_width]) = (&chain.frames, self.face());
        let to_centre = Octet3::splat(&(self.centre - frames.origin)) - frames.centres[row];
        let (local, relative) = (
            to_centre.components_along(&frames.axes[row]),
            Octet3::splat(&self.velocity) - frames.velocities[row],
        );
        let along = (local.x.abs() - half_length).at_least(Octet::ZERO);
        let across = (local.y.abs() - half_width).at_least(Octet::ZERO);
        // A horn matters only to a shoe that has used up most of its clearance.
        let offset = to_centre.dot(Octet3::splat(&self.axis)).abs();
        let horn = (offset - 0.8 * self.horn.clearance).if_positive(offset + self.horn.height, Octet::ZERO);
        let reach =
            horn + relative.dot(frames.axes[row][2]).abs() * self.dt + (1.01 * self.reach + CONTACT_MARGIN);
        (along * along)
            .plus_product(across, across)
            .plus_product(local.z, local.z)
            .minus_product(reach, reach)
    }

    /// Appends the constraints with one shoe to `rows`, and updates `footprint`.
    #[inline(always)]
    fn touch(
        &self,
        shoes: &[Body],
        link: usize,
        rows: &mut Vec<AxialConstraint>,
        footprint: &mut Option<Footprint>,
    ) {
        let (shoe, [half_length, half_width]) = (shoes[link].pose(), self.face());
        let to_centre = self.centre - shoe.position;
        let (local, [x, y]) = (shoe.local_vector(&to_centre), [shoe.axis(0), shoe.axis(1)]);
        let on_face = Vec3::new(clamp(local.x, half_length), clamp(local.y, half_width), 0.0);
        let squared_distance = (local - on_face).norm_squared();

        // The shoe's share of the tyre fades across the hinge with its nearer neighbour. The distance to that
        // hinge is measured along the shoe's face and to the hinge's bisector, and the larger counts. A shoe
        // that is deep in the wheel has a full share, as the end of a broken track must.
        let (end, neighbour) = if local.x > 0.0 {
            (1.0, shoes.get(link + 1).unwrap_or(&shoes[0]))
        } else {
            (-1.0, &shoes[link.checked_sub(1).unwrap_or(shoes.len() - 1)])
        };
        let by_bisector =
            -end * (to_centre - x * (end * self.half_shoe.x)).dot(&(x + neighbour.pose().axis(0))) / 2.0;
        let by_hinge = 0.5 + greater(self.half_shoe.x - local.x.abs(), by_bisector) * self.share_per_metre;
        let on_centreline = shoe.position + x * on_face.x;
        let offset = self.axis.dot(&(on_centreline - self.centre));
        let horn = (local.z < 0.0 && offset.abs() > 0.8 * self.horn.clearance)
            .then(|| self.horn_contact(&on_centreline, offset, &shoe.axis(2)));
        let (horn_depth, deep) = (horn.map_or(0.0, |(gap, _)| -gap), self.tyre.hardening_depth);
        if by_hinge < MIN_SHARE && horn_depth < deep && squared_distance > (self.reach - deep).powi(2) {
            return;
        }
        let distance = greater(squared_distance.sqrt(), 1e-9);
        let (nearest, lift) = (on_centreline + y * on_face.y, distance - self.reach);
        let outwards = (nearest - self.centre) * (1.0 / distance);
        let by_depth = greater((greater(-lift, horn_depth) - deep) / (2.0 * deep), MIN_SHARE);
        let share = clamp(greater(by_hinge, by_depth), 1.0);

        let travel = (self.velocity - shoes[link].velocity_at(&nearest)) * self.dt;
        let mut push = |point: Vec3, direction: Vec3, gap: f64, spring: Spring| {
            let is_near = gap < CONTACT_MARGIN + greater(travel.dot(&direction), 0.0);
            if is_near {
                let (arm, spring) = (point - shoe.position, spring.scaled(share));
                rows.push(AxialConstraint {
                    link,
                    arm,
                    point_on_wheel: point,
                    direction,
                    shaft_arm: 0.0,
                    gap,
                    spring,
                    limit: None,
                    impulse: 0.0,
                });
            }
            is_near
        };
        // A shoe that has come off can lie against the wheel's side, where the gap is along the axle.
        let edge = y.dot(&self.axis);
        let side_gap = offset.abs() - (WIDTH * self.half_shoe.y + half_width * edge.abs() + self.half_shoe.z);
        if side_gap > lift {
            let (direction, point) =
                (self.axis * offset.signum(), on_centreline - y * (half_width * edge * offset.signum()));
            push(point, direction, side_gap, self.tyre.secant(side_gap, travel.dot(&direction)));
            return;
        }
        if push(nearest, outwards, lift, self.tyre.secant(lift, travel.dot(&outwards)))
            && footprint.is_none_or(|deepest| -lift * share > deepest.depth)
        {
            *footprint = Some(Footprint { depth: -lift * share, link, outwards });
        }
        if let Some((gap, direction)) = horn {
            push(on_centreline, direction, gap, self.horn.spring);
        }
    }

    /// The gap to the horn whose root is at `root`, `offset` along the axle, and the direction in which it is
    /// pushed. `outer_face` is its shoe's z axis.
    ///
    /// The force is along the gap's gradient. Otherwise a twisted track would gain energy with each shoe that passed.
    #[inline(always)]
    fn horn_contact(&self, root: &Vec3, offset: f64, outer_face: &Vec3) -> (f64, Vec3) {
        let radial = root - self.centre - self.axis * offset;
        let radius = greater(radial.norm(), 1e-9);
        let (outwards, (gap, direction)) =
            (radial * (1.0 / radius), self.horn.contact(offset, radius - self.reach));
        // As a shoe turns on to its edge, its horn ceases to point into the wheel.
        let withdrawn = greater(1.0 - outer_face.dot(&outwards) / MIN_HORN_COSINE, 0.0);
        (gap + 2.0 * self.horn.height * withdrawn, self.axis * direction.x + outwards * direction.y)
    }
}
