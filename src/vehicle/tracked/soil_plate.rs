//! A shoe in soft soil, modelled as a plate that sinks by Bekker's pressure-sinkage law and shears by Janosi
//! and Hanamoto's law.
//!
//! The soil's pressure acts along the plate's own normal. The shoes that slope down under the front of the
//! track are therefore pushed backwards, which gives the compaction resistance.

use super::guide::Shoe;
use crate::math::{Lanes, Vec2, Vec3};
use crate::physics::collision::Collider;
use crate::physics::dynamics::{Body, CompliantContact, Shear, Spring};
use crate::physics::geometry::Plane;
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
/// The ground is sampled again once the shoe has moved this far, m.
const RESAMPLE_DISTANCE: f64 = 0.03;

/// The state of one shoe's contact with soft soil.
#[derive(Clone, Default)]
pub struct SoilPlate {
    /// The shoe's centre when `normal`, `level` and `soil` were last sampled.
    sampled_at: Vec3,
    /// The normal of the undisturbed ground.
    normal: Vec3,
    /// The undisturbed ground's offset along `normal`, m.
    level: f64,
    soil: Soil,
    /// The permanent set (plastic sinkage) of the soil under each Gauss point, m.
    sets: Lanes,
    /// The centre of the shoe's face and the shoe's y axis, in the world's x-y plane, when it first pressed
    /// on the soil. `None` until then.
    touchdown: Option<[Vec2; 2]>,
    /// The shear displacement j: the shoe's greatest distance so far from its touchdown point, m.
    displacement: f64,
    /// The normal impulses of the last step, for warm starting, N·s.
    impulses: Lanes,
    /// The pad's elastic shear deflection, m.
    deflection: Vec2,
    friction_impulse: Vec2,
    /// This step's constraint, or `None` if the shoe is clear of the soil.
    pub constraint: Option<Id<CompliantContact>>,
}

save_state!(SoilPlate { sampled_at, normal, level, soil, sets, touchdown, displacement, impulses, deflection, friction_impulse; skip: constraint });
save_state!(Soil { n, k_c, k_phi, cohesion, tan_phi, shear_modulus, depth });

impl SoilPlate {
    /// Updates the plate in `slot`, and adds its constraint to the world. A shoe has a plate while it is over
    /// soil or still sunk in it. Returns whether the plate was created or removed.
    #[inline(always)]
    pub fn before_solve(
        slot: &mut Option<Self>,
        shoe: &Shoe,
        ground: (Id<Collider>, Id<Body>),
        half_size: &Vec3,
        shear: Spring,
        world: &mut World,
    ) -> bool {
        let had_plate = slot.is_some();
        if slot.as_ref().is_none_or(|plate| {
            (plate.sampled_at - shoe.centre).norm_squared() > RESAMPLE_DISTANCE * RESAMPLE_DISTANCE
        }) {
            Self::sample_ground(slot, shoe, world.collider(ground.0), half_size, world);
        }
        if let Some(plate) = slot {
            plate.constraint = plate
                .update_contact(shoe, ground.1, half_size, shear, world)
                .map(|contact| world.add(contact));
        }
        had_plate != slot.is_some()
    }

    /// Samples the ground under the shoe, and creates or removes the plate. A shoe that is still sunk keeps
    /// its last soil when it passes under hard ground.
    fn sample_ground(
        slot: &mut Option<Self>,
        shoe: &Shoe,
        ground: &Collider,
        half_size: &Vec3,
        world: &World,
    ) {
        let is_sunk = |plate: &&Self| plate.normal.dot(&shoe.centre) - plate.level < half_size.z;
        let soil =
            ground.material_at(&shoe.centre).soil.or(slot.as_ref().filter(is_sunk).map(|plate| plate.soil));
        let Some((soil, Plane { normal, offset })) =
            soil.and_then(|soil| Some((soil, ground.top_plane_at(&shoe.centre)?)))
        else {
            return *slot = None;
        };
        let plate = slot.get_or_insert_default();
        (plate.sampled_at, plate.normal, plate.level, plate.soil) = (shoe.centre, normal, offset, soil);
        // Until the shoe touches down, the soil's set is the depth of any existing rut.
        if plate.touchdown.is_none() {
            plate.sets = Lanes::splat(world.ruts().depth_at(&shoe.centre.xy()));
        }
    }

    /// Lets the soil yield to the shoe's sinkage, and returns the contact constraint. If the shoe has lifted
    /// clear or faces away, this stamps its rut, resets the plate and returns `None`.
    #[inline(always)]
    fn update_contact(
        &mut self,
        shoe: &Shoe,
        ground: Id<Body>,
        half_size: &Vec3,
        shear: Spring,
        world: &mut World,
    ) -> Option<CompliantContact> {
        let [x, y, z] = shoe.axes;
        let (face, facing, offsets) = (
            shoe.centre + z * half_size.z,
            -z.dot(&self.normal),
            [ALONG * half_size.x, ACROSS * half_size.y],
        );
        let sinkages = (offsets[0] * x.dot(&self.normal)
            + offsets[1] * y.dot(&self.normal)
            + (face.dot(&self.normal) - self.level))
            * -1.0;
        if facing < MIN_FACING_COSINE || sinkages.max() < -0.01 - shoe.velocity.norm() * world.dt() {
            if self.touchdown.is_some() {
                self.stamp_rut(half_size, world);
                *self = Self {
                    sampled_at: self.sampled_at,
                    normal: self.normal,
                    level: self.level,
                    soil: self.soil,
                    ..Self::default()
                };
            }
            return None;
        }
        for (set, sinkage) in self.sets.0.iter_mut().zip(sinkages.0) {
            *set = self.soil.permanent_set(*set, sinkage, 2.0 * half_size.y);
        }
        let (gaps, area) = ((self.sets - sinkages) * (1.0 / facing), 4.0 * half_size.x * half_size.y);
        if self.touchdown.is_none() && gaps.0.iter().any(|&gap| gap < 0.0) {
            self.touchdown = Some([face.xy(), y.xy()]);
        }
        self.displacement =
            self.touchdown.map_or(0.0, |[start, _]| self.displacement.max((face.xy() - start).norm()));
        // Cohesion acts at each point that is within a shoe's thickness of the rut's floor, because the
        // grousers still grip the soil there.
        let (mobilised, embedded) = (
            self.soil.mobilised(self.displacement),
            gaps.map(|gap| f64::from(gap < 2.0 * half_size.z)).sum() / 4.0,
        );
        Some(CompliantContact {
            bodies: [shoe.body, ground],
            point: face,
            axes: [x, -y, -z],
            offsets: [offsets[0], offsets[1] * -1.0],
            gaps,
            spring: Soil::spring(area / 4.0),
            friction: self.soil.tan_phi * mobilised,
            cohesion: self.soil.cohesion * area * embedded * mobilised * world.dt(),
            shear: Shear {
                springs: [shear; 2],
                creep: Vec2::zeros(),
                drift: Vec2::zeros(),
                deflection: self.deflection,
            },
            corner_impulses: self.impulses,
            friction_impulse: self.friction_impulse,
        })
    }

    /// Stores the impulses and the shear deflection for the next step.
    pub fn after_solve(&mut self, world: &World) {
        let Some(contact) = self.constraint.map(|id| &world[id]) else { return };
        (self.impulses, self.friction_impulse) = (contact.corner_impulses, contact.friction_impulse);
        self.deflection =
            contact.shear.deflection_after(&(contact.friction_impulse * (1.0 / world.dt())), world.dt());
    }

    /// Presses the shoe's print into the world's ruts at its touchdown point, if it has touched down.
    pub fn stamp_rut(&self, half_size: &Vec3, world: &mut World) {
        if let Some([centre, across]) = self.touchdown {
            let along = Vec2::new(across.y, -across.x) * (half_size.x / 2.0);
            [centre + along, centre - along].iter().for_each(|middle| {
                world.ruts_mut().deepen(middle, &(across * half_size.y), self.sets.sum() / 4.0)
            });
        }
    }
}
