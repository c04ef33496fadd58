//! A shoe in soft soil, modelled as a plate that sinks by Bekker's pressure-sinkage law and shears by Janosi
//! and Hanamoto's law.
//!
//! The soil's pressure acts along the plate's own normal. The shoes that slope down under the front of the
//! track are therefore pushed backwards, which gives the compaction resistance. A shoe that slides digs with
//! its grouser, and its edge pushes the wall of its rut aside.

use crate::math::{Lanes, Vec2, Vec3};
use crate::physics::collision::Collider;
use crate::physics::dynamics::{Body, CompliantContact, Shear, Spring};
use crate::physics::geometry::Plane;
use crate::physics::ruts::CELL_SIZE;
use crate::physics::soil::Soil;
use crate::physics::{Id, World, save_state};

/// 1/√3. The pressure is sampled at the 2 × 2 Gauss points of the shoe's face.
const GAUSS: f64 = 0.577_350_269_189_625_8;
/// The x of each Gauss point, as a fraction of the shoe's half length.
const ALONG: Lanes = Lanes([GAUSS, GAUSS, -GAUSS, -GAUSS]);
/// The y of each Gauss point, as a fraction of the shoe's half width.
const ACROSS: Lanes = Lanes([GAUSS, -GAUSS, GAUSS, -GAUSS]);
/// A shoe carries no pressure if the cosine between its face's normal and the ground's inward normal is less
/// than this.
const MIN_FACING_COSINE: f64 = 0.2;
/// The fraction of the soil that a shoe displaces which rises beside the rut. The rest is compacted.
const HEAPED_FRACTION: f64 = 0.4;
/// Below this sliding speed, a shoe is taken to slide in no particular direction, m/s.
const MIN_SLIDING_SPEED: f64 = 0.02;

/// What all the shoes of a track have in common as plates.
#[derive(Clone, Copy)]
pub struct PlateShape {
    pub half_size: Vec3,
    pub shear: Spring,
    /// The depth of soil that a shoe removes per metre of sliding: the grouser's height over the track's length
    /// on the ground. The rear of a track at a slip i then sinks by an extra height × i / (1 - i), which is the
    /// slip sinkage of Reece, "Principles of soil-vehicle mechanics" (1965).
    pub digging: f64,
}

/// A shoe's print in the soil, in the world's x-y plane.
#[derive(Clone, Copy, Default)]
struct Print {
    /// The centre of the shoe's face when it first pressed on the soil.
    touchdown: Vec2,
    /// The same when it began the part of its print that is not yet in the ruts, and its y axis then.
    centre: Vec2,
    across: Vec2,
    /// How far the shoe has slid along its y axis since then, m.
    side_slip: f64,
}

save_state!(Print { touchdown, centre, across, side_slip });

/// The state of one shoe's contact with soft soil.
#[derive(Clone, Default)]
pub struct SoilPlate {
    /// The normal of the undisturbed ground.
    normal: Vec3,
    /// The undisturbed ground's offset along `normal`, m.
    level: f64,
    soil: Soil,
    /// The permanent set (plastic sinkage) of the soil under each Gauss point, m.
    sets: Lanes,
    /// The depth of the ground below its undisturbed surface: beside the shoe along +y, along -y, and where
    /// the shoe came down, m.
    surroundings: [f64; 3],
    /// `None` until the shoe presses on the soil.
    print: Option<Print>,
    /// The shear displacement j: the shoe's greatest distance so far from its touchdown point, m.
    displacement: f64,
    /// The normal impulses of the last step, N·s.
    impulses: Lanes,
    /// The pad's elastic shear deflection, m.
    deflection: Vec2,
    friction_impulse: Vec2,
    /// The passive earth pressure on the shoe's width, over the depth by which it has deepened the rut, N.
    pub resistance_ahead: f64,
    /// The index in `Chain::contacts` of this step's constraint, or `None` if the shoe is clear of the soil.
    constraint: Option<usize>,
}

save_state!(SoilPlate {
    normal, level, soil, sets, surroundings, print, displacement, impulses, deflection, friction_impulse;
    skip: resistance_ahead, constraint
});
save_state!(Soil { n, k_c, k_phi, cohesion, tan_phi, shear_modulus, depth });

impl SoilPlate {
    /// Samples the ground under `shoe`, where the material has `soil`, and creates or removes the plate in
    /// `slot`. A shoe that is still sunk keeps its last soil when it passes under hard ground.
    pub fn resample(
        slot: &mut Option<Self>,
        soil: Option<Soil>,
        shoe: Id<Body>,
        ground: Id<Collider>,
        shape: &PlateShape,
        world: &mut World,
    ) {
        let pose = *world[shoe].pose();
        let is_sunk = |plate: &&Self| plate.normal.dot(&pose.position) - plate.level < shape.half_size.z;
        let soil = soil.or(slot.as_ref().filter(is_sunk).map(|plate| plate.soil));
        let Some((soil, Plane { normal, offset })) =
            soil.and_then(|soil| Some((soil, world.collider(ground).top_plane_at(&pose.position)?)))
        else {
            return *slot = None;
        };
        let plate = slot.get_or_insert_default();
        (plate.normal, plate.level, plate.soil) = (normal, offset, soil);
        let (centre, across) = ((pose.position + pose.axis(2) * shape.half_size.z).xy(), pose.axis(1).xy());
        let beside = |side: f64| world.ruts().depth_at(&(centre + across * (side * shape.berm_distance())));
        let rut_depth = world.ruts().depth_at(&centre).max(0.0);
        plate.surroundings = [
            beside(1.0),
            beside(-1.0),
            if plate.print.is_some() { plate.surroundings[2] } else { rut_depth },
        ];
        match plate.print {
            None => plate.sets = Lanes::splat(rut_depth),
            // A sliding shoe leaves its print behind it, and drops into that of the shoe before.
            Some(print) if (centre - print.centre).norm() > CELL_SIZE / 2.0 => {
                plate.stamp_rut(shape, world);
                plate.print = Some(Print { centre, across, side_slip: 0.0, ..print });
                plate.sets = plate.sets + (rut_depth - plate.sets.sum() / 4.0).max(0.0);
            }
            Some(_) => {}
        }
    }

    /// Lets the soil yield to the shoe's sinkage, and appends the constraint to `contacts`. If the shoe has
    /// lifted clear or faces away, this stamps its rut and resets the plate instead. `bodies` are the shoe and
    /// the ground.
    #[inline(always)]
    pub fn add_constraint(
        &mut self,
        bodies: [Id<Body>; 2],
        shape: &PlateShape,
        world: &mut World,
        contacts: &mut Vec<CompliantContact>,
    ) {
        let (shoe, half_size, dt) = (&world[bodies[0]], &shape.half_size, world.dt());
        let ([x, y, z], velocity) =
            ([shoe.pose().axis(0), shoe.pose().axis(1), shoe.pose().axis(2)], shoe.velocity.linear);
        let (face, facing) = (shoe.pose().position + z * half_size.z, -z.dot(&self.normal));
        let offsets = [ALONG * half_size.x, ACROSS * half_size.y];
        let sinkages = (offsets[0] * x.dot(&self.normal)
            + offsets[1] * y.dot(&self.normal)
            + (face.dot(&self.normal) - self.level))
            * -1.0;
        (self.constraint, self.resistance_ahead) = (None, 0.0);
        if facing < MIN_FACING_COSINE || sinkages.max() < -0.01 - velocity.norm() * dt {
            if self.print.is_some() {
                self.stamp_rut(shape, world);
                *self = Self { normal: self.normal, level: self.level, soil: self.soil, ..Self::default() };
            }
            return;
        }
        self.sets = self.soil.permanent_sets(self.sets, sinkages, 2.0 * half_size.y);
        let (gaps, area) = ((self.sets - sinkages) * (1.0 / facing), 4.0 * half_size.x * half_size.y);
        if self.print.is_none() && gaps.0.iter().any(|&gap| gap < 0.0) {
            self.print =
                Some(Print { touchdown: face.xy(), centre: face.xy(), across: y.xy(), side_slip: 0.0 });
        }
        // Cohesion acts at each point that is within a shoe's thickness of the rut's floor, because the
        // grousers still grip the soil there.
        let embedded = gaps.map(|gap| f64::from(gap < 2.0 * half_size.z)).sum() / 4.0;
        let (sliding, mut side_resistance) = (Vec2::new(velocity.dot(&x), velocity.dot(&y)), 0.0);
        if let Some(print) = &mut self.print {
            let (speed, sinkage) = (sliding.norm(), sinkages.sum() / 4.0);
            self.displacement = self.displacement.max((face.xy() - print.touchdown).norm());
            print.side_slip += sliding.y * dt;
            let dug = self.sets + shape.digging * embedded * facing.powi(8) * speed * dt;
            self.sets = dug.map(|set| set.min(self.soil.depth));
            let wall = sinkage - self.surroundings[usize::from(sliding.y < 0.0)];
            side_resistance = self.soil.passive_resistance(wall) * 2.0 * half_size.x * sliding.y.abs()
                / speed.max(MIN_SLIDING_SPEED);
            if facing < 0.98 && embedded > 0.0 && velocity.dot(&self.normal) < 0.0 {
                self.resistance_ahead =
                    self.soil.passive_resistance(sinkage - self.surroundings[2]) * 2.0 * half_size.y;
            }
        }
        let mobilised = self.soil.mobilised(self.displacement);
        self.constraint = Some(contacts.len());
        contacts.push(CompliantContact {
            bodies,
            point: face,
            axes: [x, -y, -z],
            offsets: [offsets[0], offsets[1] * -1.0],
            gaps,
            spring: Soil::spring(area / 4.0),
            friction: self.soil.tan_phi * mobilised,
            cohesion: (self.soil.cohesion * area * embedded + side_resistance) * mobilised * dt,
            shear: Shear {
                springs: [shape.shear; 2],
                creep: Vec2::zeros(),
                drift: Vec2::zeros(),
                deflection: self.deflection,
            },
            corner_impulses: self.impulses,
            friction_impulse: self.friction_impulse,
        });
    }

    /// Stores the impulses and the shear deflection for the next step.
    #[inline(always)]
    pub fn after_solve(&mut self, contacts: &[CompliantContact], dt: f64) {
        let Some(contact) = self.constraint.take().map(|index| &contacts[index]) else { return };
        (self.impulses, self.friction_impulse) = (contact.corner_impulses, contact.friction_impulse);
        self.deflection = contact.shear.deflection_after(&(contact.friction_impulse * (1.0 / dt)), dt);
    }

    /// Presses the shoe's print into the world's ruts, if it has touched down. Some of the soil that it
    /// displaces rises beside the rut: on the side towards which the shoe slid, or else on both.
    pub fn stamp_rut(&self, shape: &PlateShape, world: &mut World) {
        let Some(Print { centre, across, side_slip, .. }) = self.print else { return };
        let along = Vec2::new(across.y, -across.x) * (shape.half_size.x / 2.0);
        let towards_y = 0.5 + (side_slip / CELL_SIZE * 2.0).clamp(-0.5, 0.5);
        for middle in [centre + along, centre - along] {
            let displaced =
                world.ruts_mut().deepen(&middle, &(across * shape.half_size.y), self.sets.sum() / 4.0);
            for (side, share) in [(1.0, towards_y), (-1.0, 1.0 - towards_y)] {
                world.ruts_mut().heap(
                    &(middle + across * (side * shape.berm_distance())),
                    HEAPED_FRACTION * share * displaced,
                );
            }
        }
    }
}

impl PlateShape {
    /// The distance from a shoe's centre line to the middle of the soil beside its rut, m.
    fn berm_distance(&self) -> f64 {
        self.half_size.y + CELL_SIZE
    }
}
