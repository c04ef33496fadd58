//! Finds the groups of bodies and shafts that no constraint ties together, and deals them into
//! batches of about equal work.

use super::{
    AxialConstraint, Body, Chain, CompliantContact, ContactConstraint, Coupling, Joint, PointContact, System,
};
use crate::physics::{Id, reserve};

/// Nodes are the bodies, then the shafts.
#[derive(Clone, Default)]
pub struct Islands {
    /// A union-find forest. Each root is the lowest node of its island.
    parents: Vec<u32>,
    /// Rows to solve: at first by node, then by root.
    work: Vec<u32>,
    batches: Vec<u32>,
}

/// A constraint, as the nodes that it can move.
pub trait Link {
    const ROWS: u32;

    fn nodes(&self, system: &System) -> impl Iterator<Item = usize>;
}

fn movable(bodies: impl IntoIterator<Item = Id<Body>>, system: &System) -> impl Iterator<Item = usize> {
    bodies.into_iter().filter(|&body| system.bodies[body].is_active()).map(Id::index)
}

impl Link for Joint {
    const ROWS: u32 = 6;

    fn nodes(&self, system: &System) -> impl Iterator<Item = usize> {
        movable(self.bodies, system)
    }
}

impl Link for PointContact {
    const ROWS: u32 = 3;

    fn nodes(&self, system: &System) -> impl Iterator<Item = usize> {
        movable(self.bodies, system).chain(self.rotor.map(|rotor| system.bodies.len() + rotor.shaft.index()))
    }
}

impl Link for AxialConstraint {
    const ROWS: u32 = 1;

    fn nodes(&self, system: &System) -> impl Iterator<Item = usize> {
        movable(self.bodies, system).chain(self.shaft.map(|(shaft, _)| system.bodies.len() + shaft.index()))
    }
}

impl Link for ContactConstraint {
    const ROWS: u32 = 6;

    fn nodes(&self, system: &System) -> impl Iterator<Item = usize> {
        movable(self.bodies, system)
    }
}

impl Link for CompliantContact {
    const ROWS: u32 = 3;

    fn nodes(&self, system: &System) -> impl Iterator<Item = usize> {
        movable(self.bodies, system)
    }
}

impl Link for Chain {
    /// Of a usual track, which is near enough for sharing out work.
    const ROWS: u32 = 350;

    fn nodes(&self, _: &System) -> impl Iterator<Item = usize> {
        self.bodies.clone()
    }
}

impl Link for Coupling {
    const ROWS: u32 = 1;

    fn nodes(&self, system: &System) -> impl Iterator<Item = usize> {
        let shafts = self.shafts.iter().map(|(shaft, _)| system.bodies.len() + shaft.index());
        shafts.chain(movable(self.housing.map(|housing| housing.body), system))
    }
}

impl Islands {
    pub fn reserve(&mut self, nodes: usize) {
        for buffer in [&mut self.parents, &mut self.work, &mut self.batches] {
            reserve(buffer, nodes);
        }
    }

    pub fn find(&mut self, system: &System) {
        let nodes = system.bodies.len() + system.shafts.len();
        self.parents.clear();
        self.parents.extend(0..nodes as u32);
        self.work.clear();
        self.work.resize(nodes, 0);
        self.join(&system.joints, system);
        self.join(&system.couplings, system);
        self.join(&system.contact_constraints, system);
        self.join(&system.point_contacts, system);
        self.join(&system.axial_constraints, system);
        self.join(&system.compliant_contacts, system);
        self.join(&system.chains, system);
    }

    /// Returns how many batches, of at most `most`, got work.
    pub fn deal(&mut self, system: &System, most: usize) -> usize {
        self.find(system);
        let nodes = self.parents.len();
        for node in 0..nodes {
            let root = self.root(node);
            self.work[root] += std::mem::take(&mut self.work[node]);
        }

        let share = self.work.iter().sum::<u32>().div_ceil(most as u32);
        let (mut batch, mut filled) = (0, 0);
        self.batches.clear();
        for node in 0..nodes {
            let (root, work) = (self.root(node), self.work[node]);
            if work > 0 && filled > 0 && filled + work / 2 >= share && batch + 1 < most {
                (batch, filled) = (batch + 1, 0);
            }
            filled += work;
            self.batches.push(if root == node { batch as u32 } else { self.batches[root] });
        }
        batch + 1
    }

    pub fn batch_of(&self, node: usize) -> usize {
        self.batches[node] as usize
    }

    fn join<L: Link>(&mut self, links: &[L], system: &System) {
        for link in links {
            let mut nodes = link.nodes(system);
            let Some(first) = nodes.next() else { continue };
            self.work[first] += L::ROWS;
            for node in nodes {
                let (a, b) = (self.root(first), self.root(node));
                self.parents[a.max(b)] = a.min(b) as u32;
            }
        }
    }

    pub fn root(&mut self, mut node: usize) -> usize {
        while self.parents[node] as usize != node {
            self.parents[node] = self.parents[self.parents[node] as usize];
            node = self.parents[node] as usize;
        }
        node
    }
}
