//! Finds clusters: the groups of bodies on which Gauss-Seidel would converge badly, and which are cheap
//! enough to solve directly.
//!
//! A cluster is a connected component of the graph whose nodes are dynamic bodies, and whose edges are
//! contact constraints and joints marked `is_solved_directly`. Its bodies are put in reverse breadth-first
//! order (Cuthill and McKee, 1969), which keeps the bandwidth of its matrix small.

use std::ops::Range;

use crate::math::Skyline;
use crate::physics::dynamics::Body;
use crate::physics::reserve;

/// A group without joints is solved directly only if its total mass is at least this many times that of its
/// lightest body.
const MIN_MASS_RATIO: f64 = 12.0;
/// The maximum cost of factoring a cluster that has no joints, in products of 6×6 blocks.
const BUDGET: usize = 200;
/// What each joint adds to a cluster's budget.
const BUDGET_PER_JOINT: usize = 24;
const MAX_NEWTON_STEPS: usize = 10;
/// Marks a body that is not dynamic, or the end of an adjacency list.
const NONE: u32 = u32::MAX;

/// A contact constraint or a joint, identified by its position in its batch's list of that kind.
#[derive(Clone, Copy)]
pub enum Member {
    Contact(usize),
    Joint(usize),
}

/// One group of bodies and constraints for the direct solver.
#[derive(Clone)]
pub struct Cluster {
    /// The cluster's range in `Clusters::order` and `Clusters::first_columns`.
    pub bodies: Range<usize>,
    /// The cluster's range in `Clusters::members`.
    pub members: Range<usize>,
    /// Total mass of the bodies, kg.
    pub mass: f64,
    /// The total mass divided by that of the lightest body.
    pub mass_ratio: f64,
    /// The maximum number of Newton steps, each one a factorisation, in the direct solver's first attempt.
    pub max_newton_steps: usize,
}

/// The clusters of one batch, and the buffers of the search for them.
#[derive(Clone, Default)]
pub struct Clusters {
    pub list: Vec<Cluster>,
    /// Body indices, cluster by cluster, in the order of their matrix rows.
    pub order: Vec<usize>,
    /// For each entry of `order`: the first non-zero block column of its matrix row.
    pub first_columns: Vec<usize>,
    pub members: Vec<Member>,
    /// Indexed by body: its block row in its cluster's matrix.
    pub rows: Vec<u32>,
    /// Each constraint and the indices of its two bodies, with `NONE` for a body that is not dynamic.
    edges: Vec<(Member, [u32; 2])>,
    /// Indexed by body: the first edge end in its adjacency list. Edge `i` has the ends `2i` and `2i + 1`.
    heads: Vec<u32>,
    /// Indexed by edge end: the next end in the same body's adjacency list.
    next_ends: Vec<u32>,
    /// Indexed by body: how many searches have reached it.
    visits: Vec<u8>,
}

impl Clusters {
    pub fn reserve(&mut self, bodies: usize, edges: usize) {
        reserve(&mut self.list, bodies);
        reserve(&mut self.order, bodies);
        reserve(&mut self.first_columns, bodies);
        reserve(&mut self.rows, bodies);
        reserve(&mut self.heads, bodies);
        reserve(&mut self.visits, bodies);
        reserve(&mut self.members, edges);
        reserve(&mut self.edges, edges);
        reserve(&mut self.next_ends, 2 * edges);
    }

    /// Rebuilds the clusters from `edges`: each constraint, with the indices of its two bodies.
    pub fn find(&mut self, edges: impl Iterator<Item = (Member, [usize; 2])>, bodies: &[Body]) {
        self.edges.clear();
        let movable = |body: usize| if bodies[body].is_dynamic() { body as u32 } else { NONE };
        self.edges.extend(edges.map(|(member, ends)| (member, ends.map(movable))));
        self.list.clear();
        self.order.clear();
        self.first_columns.clear();
        self.members.clear();
        if self.edges.is_empty() {
            return;
        }
        self.rows.resize(bodies.len(), 0);
        self.visits.clear();
        self.visits.resize(bodies.len(), 0);
        self.heads.clear();
        self.heads.resize(bodies.len(), NONE);
        self.next_ends.clear();
        for (end, &body) in self.edges.iter().flat_map(|(_, ends)| ends).enumerate() {
            let head = self.heads.get_mut(body as usize);
            self.next_ends.push(head.map_or(NONE, |head| std::mem::replace(head, end as u32)));
        }
        for edge in 0..self.edges.len() {
            let [a, b] = self.edges[edge].1;
            if self.visits.get(a.min(b) as usize) == Some(&0) {
                self.add_component(a.min(b) as usize, bodies);
            }
        }
    }

    /// Walks the adjacency list that starts at `head`, giving each constraint and the body at its other end.
    fn edges_of<'s>(
        edges: &'s [(Member, [u32; 2])],
        next_ends: &'s [u32],
        head: u32,
    ) -> impl Iterator<Item = (Member, u32)> + 's {
        let some = |end: u32| (end != NONE).then_some(end as usize);
        std::iter::successors(some(head), move |&end| some(next_ends[end]))
            .map(|end| (edges[end / 2].0, edges[end / 2].1[1 - end % 2]))
    }

    /// Appends to `order`, breadth first, every body that is connected to `start`. Returns the number of
    /// joint ends on those bodies.
    fn search(&mut self, start: usize) -> usize {
        let (visit, mut done, mut joint_ends) = (self.visits[start] + 1, self.order.len(), 0);
        self.visits[start] = visit;
        self.order.push(start);
        while let Some(&body) = self.order.get(done) {
            for (member, other) in Self::edges_of(&self.edges, &self.next_ends, self.heads[body]) {
                joint_ends += usize::from(matches!(member, Member::Joint(_)));
                if other != NONE && std::mem::replace(&mut self.visits[other as usize], visit) != visit {
                    self.order.push(other as usize);
                }
            }
            done += 1;
        }
        joint_ends
    }

    /// Adds the connected component of `start` to `list`, if it needs the direct solver and fits the budget.
    fn add_component(&mut self, start: usize, bodies: &[Body]) {
        let (first, first_member) = (self.order.len(), self.members.len());
        let joint_ends = self.search(start);
        let masses = self.order[first..].iter().map(|&body| bodies[body].mass());
        let mass: f64 = masses.clone().sum();
        let mass_ratio = mass / masses.fold(mass, f64::min);
        let (count, farthest) = (self.order.len() - first, self.order[self.order.len() - 1]);
        let budget = BUDGET + BUDGET_PER_JOINT * joint_ends / 2;
        self.order.truncate(first);
        // Even a simple chain of bodies, the cheapest case, costs three block products per body.
        if (joint_ends == 0 && mass_ratio < MIN_MASS_RATIO) || 3 * count > budget {
            return;
        }

        // Starting from a peripheral body gives a smaller bandwidth.
        self.search(farthest);
        self.order[first..].reverse();
        self.order[first..].iter().enumerate().for_each(|(row, &body)| self.rows[body] = row as u32);
        for (row, &body) in self.order[first..].iter().enumerate() {
            let mut first_column = row;
            for (member, other) in Self::edges_of(&self.edges, &self.next_ends, self.heads[body]) {
                let column = self.rows.get(other as usize).map_or(row, |&column| column as usize);
                if column <= row {
                    first_column = first_column.min(column);
                    self.members.push(member);
                }
            }
            self.first_columns.push(first_column);
        }
        let cost = Skyline::cost(&self.first_columns[first..]);
        if cost <= budget {
            let max_newton_steps = (budget / cost).clamp(2, MAX_NEWTON_STEPS);
            self.list.push(Cluster {
                bodies: first..first + count,
                members: first_member..self.members.len(),
                mass,
                mass_ratio,
                max_newton_steps,
            });
        } else {
            self.order.truncate(first);
            self.first_columns.truncate(first);
            self.members.truncate(first_member);
        }
    }
}
