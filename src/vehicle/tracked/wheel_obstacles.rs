//! Contacts of the wheels and sprockets with everything but their own track: obstacles, loose bodies, another
//! vehicle's shoes, and the ground once the track is off.

use arrayvec::ArrayVec;

use super::mounts::Axle;
use super::neighbours::{Neighbour, for_each_solid};
use super::rubber::{CONTACT_MARGIN, HardeningSpring};
use crate::math::{Mat3, Pose, Vec2, Vec3, tangent_basis};
use crate::physics::collision::{Proximities, Proximity, Response, Surface, find_convex_contacts};
use crate::physics::dynamics::{Body, PointContact, Rotor, Shaft, Shear};
use crate::physics::geometry::{Aabb, Convex};
use crate::physics::{Id, World, save_state};

/// A new contact continues an old one with the same body if the cosine between their normals exceeds this.
const SAME_SURFACE_COSINE: f64 = 0.8;
/// The greatest weight of a contact's spring, as a multiple of its effective mass, that Gauss-Seidel's passes
/// keep stable. Contacts with lighter bodies are softened to it.
const MAX_COUPLING: f64 = 3.0;
/// The speed at which a contact takes up an overlap that no motion has caused, such as the one that a wheel has with
/// the ground when its track comes off, m/s. It is slow, because the take-up does work.
const RECOVERY_SPEED: f64 = 0.05;
/// The tyre's stiffness in shear, as a fraction of its radial stiffness.
const SHEAR_STIFFNESS: f64 = 0.4;

/// A wheel or a sprocket, as the things outside its track meet it.
pub struct Disc<'a> {
    pub axle: &'a Axle,
    pub spin: Id<Shaft>,
    /// A cylinder about its z axis.
    pub shape: &'a Convex,
    pub spring: &'a HardeningSpring,
}

/// One contact of a wheel, with the state that it keeps between steps.
#[derive(Clone, Default)]
struct Contact {
    other: Id<Body>,
    normal: Vec3,
    /// The separation at the end of the last step, m.
    separation: f64,
    /// The force on the wheel, N, and the tyre's shear deflection, m, in world axes.
    force: Vec3,
    deflection: Vec3,
    /// The moment about the axle of a unit force in each direction, m.
    moment_arm: Vec3,
    constraint: Id<PointContact>,
}

save_state!(Contact { other, normal, separation, force, deflection; skip: moment_arm, constraint });

/// The contacts of one wheel.
#[derive(Clone, Default)]
pub struct WheelObstacles {
    contacts: ArrayVec<Contact, 4>,
    /// The force that resists the wheel's rolling on the ground in this step, N.
    pub ground_resistance: f64,
}

save_state!(WheelObstacles { contacts; skip: ground_resistance });

impl WheelObstacles {
    /// Adds this step's contacts with `neighbours`, leaving out terrain unless `meets_terrain`.
    #[inline(always)]
    pub fn before_solve(
        &mut self,
        disc: &Disc,
        neighbours: &[Neighbour],
        meets_terrain: bool,
        world: &mut World,
    ) {
        if !self.contacts.is_empty()
            || neighbours.iter().any(|neighbour| meets_terrain || !neighbour.is_terrain)
        {
            self.find_contacts(disc, neighbours, meets_terrain, world);
        }
    }

    fn find_contacts(
        &mut self,
        disc: &Disc,
        neighbours: &[Neighbour],
        meets_terrain: bool,
        world: &mut World,
    ) {
        let (carrier, centre, old_contacts) =
            (&world[disc.axle.body], disc.axle.centre(world), self.contacts.take());
        let axes = [carrier.pose().axis(0), -carrier.pose().axis(2), carrier.pose().axis(1)];
        let (pose, travel) = (
            Pose { position: centre, rotation: Mat3::from_columns(&axes) },
            carrier.velocity_at(&centre) * world.dt(),
        );
        let half_size = disc.shape.local_bounds().max;
        let bounds =
            Aabb::centred(Vec3::zeros(), half_size).transformed(&pose).swept(&travel).grown(CONTACT_MARGIN);
        let (mut constraints, mut found) = (ArrayVec::<PointContact, 4>::new(), Proximities::new());
        self.ground_resistance = 0.0;
        for neighbour in neighbours
            .iter()
            .filter(|other| (meets_terrain || !other.is_terrain) && other.may_overlap(&bounds))
        {
            for_each_solid(
                neighbour,
                (&centre, half_size.yz().norm() + travel.norm()),
                |_| true,
                world,
                |collider, other| {
                    find_convex_contacts(
                        disc.shape,
                        &pose,
                        &travel,
                        CONTACT_MARGIN,
                        Response::Reported,
                        collider,
                        &mut found,
                    );
                    for at in found.iter().take(self.contacts.remaining_capacity()) {
                        let old = old_contacts.iter().find(|old| {
                            old.other == other && old.normal.dot(&at.normal) > SAME_SURFACE_COSINE
                        });
                        let mut contact = Contact {
                            other,
                            normal: at.normal,
                            moment_arm: pose.axis(2).cross(&(at.point - centre)),
                            ..old.cloned().unwrap_or_default()
                        };
                        let (material, load) =
                            (collider.material_at(&at.point), contact.force.dot(&at.normal).max(0.0));
                        let mut separation = at.separation;
                        self.ground_resistance += material.rolling_resistance * load;
                        if let Some(soil) = material.soil {
                            let diameter = 2.0 * half_size.x;
                            let static_load = disc.axle.static_load.max(1.0);
                            let rolling =
                                soil.wheel_sinkage(static_load, [2.0 * half_size.z, diameter, 0.0], 0.0);
                            separation += rolling.sinkage;
                            self.ground_resistance += rolling.resistance * (load / static_load).min(1.0);
                        }
                        contact.separation =
                            separation.max(contact.separation.min(0.0) - RECOVERY_SPEED * world.dt());
                        let friction = material.surface.combined_friction(&Surface::default());
                        constraints.push(contact.to_constraint(disc, at, &pose, friction, world));
                        self.contacts.push(contact);
                    }
                },
            );
        }
        for (contact, constraint) in self.contacts.iter_mut().zip(constraints) {
            contact.constraint = world.add(constraint);
        }
    }

    /// The total normal force of these contacts in the last step, N.
    #[inline(always)]
    pub fn load(&self) -> f64 {
        self.contacts.iter().map(|contact| contact.force.dot(&contact.normal)).sum()
    }

    /// The torque that the wheel put into these contacts in the last step, N·m.
    #[inline(always)]
    pub fn torque(&self) -> f64 {
        self.contacts.iter().map(|contact| -contact.force.dot(&contact.moment_arm)).sum()
    }

    #[inline(always)]
    pub fn after_solve(&mut self, world: &World) {
        for contact in &mut self.contacts {
            let constraint = &world[contact.constraint];
            let ([u, w, normal], force) = (constraint.axes, constraint.impulse / world.dt());
            let deflection = constraint
                .shear
                .map_or(Vec2::zeros(), |shear| shear.deflection_after(&force.xy(), world.dt()));
            (contact.force, contact.deflection) =
                (u * force.x + w * force.y + normal * force.z, u * deflection.x + w * deflection.y);
            contact.separation +=
                separating_speed(constraint.bodies, &constraint.point, &normal, world) * world.dt();
        }
    }
}

fn separating_speed([wheel, other]: [Id<Body>; 2], point: &Vec3, normal: &Vec3, world: &World) -> f64 {
    (world[wheel].velocity_at(point) - world[other].velocity_at(point)).dot(normal)
}

impl Contact {
    /// The constraint for a disc at `pose`, which touches `at`.
    fn to_constraint(
        &self,
        disc: &Disc,
        at: &Proximity,
        pose: &Pose,
        friction: f64,
        world: &World,
    ) -> PointContact {
        let (bodies, axes, dt) = ([disc.axle.body, self.other], tangent_basis(at.normal), world.dt());
        let inverse_mass: f64 =
            bodies.iter().map(|&body| world[body].inverse_effective_mass(&at.point, &at.normal)).sum();
        let stable = |spring: crate::physics::dynamics::Spring| {
            spring.with_weight_at_most(MAX_COUPLING / inverse_mass, dt)
        };
        let travel = -separating_speed(bodies, &at.point, &at.normal, world) * dt;
        PointContact {
            bodies,
            point: at.point,
            axes,
            separation: self.separation,
            spring: stable(disc.spring.secant(self.separation, travel)),
            friction,
            cohesion: 0.0,
            rebound: None,
            shear: Some(Shear {
                springs: [stable(disc.spring.linear).scaled(SHEAR_STIFFNESS); 2],
                creep: Vec2::zeros(),
                drift: Vec2::zeros(),
                deflection: Vec2::new(axes[0].dot(&self.deflection), axes[1].dot(&self.deflection)),
            }),
            rotor: Some(Rotor {
                shaft: disc.spin,
                axis: pose.axis(2),
                offset: pose.position - world[bodies[0]].pose().position,
            }),
            impulse: Vec3::from(axes.map(|axis| axis.dot(&self.force) * dt)),
        }
    }
}
