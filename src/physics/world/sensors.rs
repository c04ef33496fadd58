//! Sensors: colliders that get no contacts, and stand in the broad phase for the links of a chain or for a set
//! of wheels. Their owners collide those shapes with the sensors' neighbours.

use super::{Fixture, World};
use crate::math::{Pose, Vec3};
use crate::physics::Id;
use crate::physics::collision::{Collider, Response};
use crate::physics::dynamics::{Body, Chain};
use crate::physics::geometry::{Aabb, Convex, Shape};

impl World {
    /// Attaches a sensor that fills `bounds`, in the frame of `body`.
    pub fn attach_sensor(&mut self, body: Id<Body>, bounds: &Aabb) -> Id<Collider> {
        let fixture = Fixture::new(Shape::Convex(Convex::cuboid(bounds.size())), Pose::at(bounds.centre()));
        self.attach(body, Fixture { response: Response::Sensor, ..fixture })
    }

    /// Adds a sensor to the collider group of `base`, which encloses `chain` wherever that goes. `link` is the
    /// shape of each link, with which soft bodies then collide.
    pub fn attach_chain_sensor(&mut self, base: Id<Body>, chain: Id<Chain>, link: Convex) -> Id<Collider> {
        let sensor = self.attach_sensor(base, &link.local_bounds());
        self.chain_shapes.push((sensor, chain, link));
        sensor
    }

    /// The colliders whose fat bounds overlap those of `sensor`, each with its body.
    pub fn neighbours(&self, sensor: Id<Collider>) -> impl Iterator<Item = (Id<Collider>, Id<Body>)> {
        let near = self.neighbours.iter().filter(move |pair| pair[0] == sensor);
        near.map(|&[_, other]| (other, self.collider_bodies[other.index()]))
    }

    /// The chain that `sensor` encloses, and the shape of its links.
    pub fn chain_in(&self, sensor: Id<Collider>) -> Option<(Id<Chain>, &Convex)> {
        self.chain_shapes.iter().find(|(id, ..)| *id == sensor).map(|(_, chain, link)| (*chain, link))
    }

    /// The bounds of everything that a collider may touch in this step.
    pub fn swept_bounds(&self, collider: Id<Collider>) -> &Aabb {
        &self.broad_phase.swept_bounds[collider.index()]
    }

    /// Begins each chain's step, and fits its sensor round it.
    #[inline(always)]
    pub(super) fn follow_chains(&mut self) {
        for (sensor, chain, link) in &self.chain_shapes {
            let chain = &mut self.system.chains[*chain];
            chain.begin_step(&self.system.bodies, &self.gravity);
            let reach: Vec3 = link.local_bounds().max;
            let bounds = chain.swept_centres(self.dt).grown(reach.norm());
            let base = self.system.bodies[self.collider_bodies[sensor.index()]].pose();
            let mount = self.mounts.partition_point(|mount| mount.collider.index() < sensor.index());
            self.mounts[mount].offset = Some(base.local_pose(&Pose::at(bounds.centre())));
            self.colliders[*sensor].shape = Shape::Convex(Convex::cuboid(bounds.size()));
        }
    }

    pub(super) fn rebuild_neighbours(&mut self) {
        self.neighbours.clear();
        if !self.chain_shapes.is_empty() {
            let both_orders = self.pairs.iter().flat_map(|pair| [[pair.a, pair.b], [pair.b, pair.a]]);
            self.neighbours
                .extend(both_orders.filter(|pair| self.colliders[pair[0]].response == Response::Sensor));
        }
    }
}
