//! A shoe in soft soil: a plate that sinks by Bekker's law, and shears by Janosi and Hanamoto's.
//!
//! Its pressure acts along its own normal. So the shoes that slope down under the front of the
//! track push back, and that is the resistance of compaction.

use super::guide::Shoe;
use crate::math::{Lanes, Vec2, Vec3};
use crate::physics::collision::Collider;
use crate::physics::dynamics::{Body, CompliantContact, Shear, Spring};
use crate::physics::geometry::Plane;
use crate::physics::soil::Soil;
use crate::physics::{Id, World, save_state};

/// The pressure is taken at the four Gauss points of its face.
const GAUSS: f64 = 0.577_350_269_189_625_8;
const ALONG: Lanes = Lanes([GAUSS, GAUSS, -GAUSS, -GAUSS]);
const ACROSS: Lanes = Lanes([GAUSS, -GAUSS, GAUSS, -GAUSS]);
/// A shoe whose face is further than this cosine from the ground's carries no pressure.
const FACING: f64 = 0.2;
/// It looks at the ground again once it has moved this far, m.
const REUSE: f64 = 0.03;

#[derive(Clone, Default)]
pub struct Plate {
    /// Where it last looked, and the ground's normal, level and soil there.
    looked_at: Vec3,
    up: Vec3,
    level: f64,
    soil: Soil,
    /// How far the soil has given way for good under each point, m.
    sets: Lanes,
    /// Where it began to bear, its width there, and the farthest that it has been dragged since, m.
    landing: Option<[Vec2; 2]>,
    displacement: f64,
    impulses: Lanes,
    deflection: Vec2,
    friction_impulse: Vec2,
    pub pad: Option<Id<CompliantContact>>,
}

save_state!(Plate { looked_at, up, level, soil, sets, landing, displacement, impulses, deflection, friction_impulse; skip: pad });
save_state!(Soil { n, k_c, k_phi, cohesion, tan_phi, shear_modulus, depth });

impl Plate {
    /// A shoe has a plate from when it is over soil until it is out of it. Returns whether that has changed.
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
        if slot.as_ref().is_none_or(|plate| (plate.looked_at - shoe.centre).norm_squared() > REUSE * REUSE) {
            Self::look(slot, shoe, world.collider(ground.0), half_size, world);
        }
        if let Some(plate) = slot {
            plate.pad = plate.press(shoe, ground.1, half_size, shear, world).map(|pad| world.add(pad));
        }
        had_plate != slot.is_some()
    }

    fn look(slot: &mut Option<Self>, shoe: &Shoe, ground: &Collider, half_size: &Vec3, world: &World) {
        let is_sunk = |plate: &&Self| plate.up.dot(&shoe.centre) - plate.level < half_size.z;
        let soil =
            ground.material_at(&shoe.centre).soil.or(slot.as_ref().filter(is_sunk).map(|plate| plate.soil));
        let Some((soil, Plane { normal, offset })) =
            soil.and_then(|soil| Some((soil, ground.top_at(&shoe.centre)?)))
        else {
            return *slot = None;
        };
        let plate = slot.get_or_insert_default();
        (plate.looked_at, plate.up, plate.level, plate.soil) = (shoe.centre, normal, offset, soil);
        if plate.landing.is_none() {
            plate.sets = Lanes::splat(world.ruts().depth_at(&shoe.centre.xy()));
        }
    }

    #[inline(always)]
    fn press(
        &mut self,
        shoe: &Shoe,
        ground: Id<Body>,
        half_size: &Vec3,
        shear: Spring,
        world: &mut World,
    ) -> Option<CompliantContact> {
        let [x, y, z] = shoe.axes;
        let (face, facing, offsets) =
            (shoe.centre + z * half_size.z, -z.dot(&self.up), [ALONG * half_size.x, ACROSS * half_size.y]);
        let sinkages =
            (offsets[0] * x.dot(&self.up) + offsets[1] * y.dot(&self.up) + (face.dot(&self.up) - self.level))
                * -1.0;
        if facing < FACING || sinkages.max() < -0.01 - shoe.velocity.norm() * world.dt() {
            if self.landing.is_some() {
                self.leave(half_size, world);
                *self = Self {
                    looked_at: self.looked_at,
                    up: self.up,
                    level: self.level,
                    soil: self.soil,
                    ..Self::default()
                };
            }
            return None;
        }
        for (set, sinkage) in self.sets.0.iter_mut().zip(sinkages.0) {
            *set = self.soil.set_after(*set, sinkage, 2.0 * half_size.y);
        }
        let (gaps, area) = ((self.sets - sinkages) * (1.0 / facing), 4.0 * half_size.x * half_size.y);
        if self.landing.is_none() && gaps.0.iter().any(|&gap| gap < 0.0) {
            self.landing = Some([face.xy(), y.xy()]);
        }
        self.displacement =
            self.landing.map_or(0.0, |[start, _]| self.displacement.max((face.xy() - start).norm()));
        // Its grousers hold the soil for as long as it is within its own thickness of the rut's floor.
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

    pub fn after_solve(&mut self, world: &World) {
        let Some(pad) = self.pad.map(|pad| &world[pad]) else { return };
        (self.impulses, self.friction_impulse) = (pad.corner_impulses, pad.friction_impulse);
        self.deflection =
            pad.shear.deflection_after(&(pad.friction_impulse * (1.0 / world.dt())), world.dt());
    }

    /// Leaves its print.
    pub fn leave(&self, half_size: &Vec3, world: &mut World) {
        if let Some([place, across]) = self.landing {
            let along = Vec2::new(across.y, -across.x) * (half_size.x / 2.0);
            [place + along, place - along].iter().for_each(|middle| {
                world.ruts_mut().press(middle, &(across * half_size.y), self.sets.sum() / 4.0)
            });
        }
    }
}
