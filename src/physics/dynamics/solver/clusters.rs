//! Finds the groups of bodies that Gauss-Seidel would solve badly and a direct solve can afford.
//!
//! A cluster is held together by patches and by joints that ask for it. Its bodies are put in
//! reverse breadth-first order (Cuthill and McKee, 1969), which keeps its matrix narrow.

use std::ops::Range;

use crate::math::Skyline;
use crate::physics::dynamics::Body;
use crate::physics::reserve;

/// With no joint, a cluster needs the direct solve once it outweighs its lightest body this many times.
const MIN_SPREAD: f64 = 12.0;
/// In products of 6×6 blocks: what any cluster may cost, and what each of its joints adds to that.
const BUDGET: usize = 200;
const BUDGET_PER_JOINT: usize = 24;
const MAX_ROUNDS: usize = 10;
const NONE: u32 = u32::MAX;

/// A patch or a joint, by its place in its batch.
#[derive(Clone, Copy)]
pub enum Member {
    Patch(usize),
    Joint(usize),
}

#[derive(Clone)]
pub struct Cluster {
    /// In `Clusters::order` and `first_columns`.
    pub bodies: Range<usize>,
    /// In `Clusters::members`.
    pub members: Range<usize>,
    pub mass: f64,
    /// Its mass over that of its lightest body.
    pub spread: f64,
    /// How many times it may be factored for its first attempt.
    pub rounds: usize,
}

#[derive(Clone, Default)]
pub struct Clusters {
    pub list: Vec<Cluster>,
    pub order: Vec<usize>,
    pub first_columns: Vec<usize>,
    pub members: Vec<Member>,
    /// By body: its row in its cluster's matrix.
    pub rows: Vec<u32>,
    /// Each link with its bodies; `NONE` for one that nothing moves.
    links: Vec<(Member, [u32; 2])>,
    /// A list of link ends for each body: the first by body, and the next by end.
    heads: Vec<u32>,
    next_ends: Vec<u32>,
    /// By body: how many searches have reached it.
    visits: Vec<u8>,
}

impl Clusters {
    pub fn reserve(&mut self, bodies: usize, links: usize) {
        reserve(&mut self.list, bodies);
        reserve(&mut self.order, bodies);
        reserve(&mut self.first_columns, bodies);
        reserve(&mut self.rows, bodies);
        reserve(&mut self.heads, bodies);
        reserve(&mut self.visits, bodies);
        reserve(&mut self.members, links);
        reserve(&mut self.links, links);
        reserve(&mut self.next_ends, 2 * links);
    }

    pub fn find(&mut self, links: impl Iterator<Item = (Member, [usize; 2])>, bodies: &[Body]) {
        self.links.clear();
        let movable = |body: usize| if bodies[body].is_dynamic() { body as u32 } else { NONE };
        self.links.extend(links.map(|(member, ends)| (member, ends.map(movable))));
        self.list.clear();
        self.order.clear();
        self.first_columns.clear();
        self.members.clear();
        if self.links.is_empty() {
            return;
        }
        self.rows.resize(bodies.len(), 0);
        self.visits.clear();
        self.visits.resize(bodies.len(), 0);
        self.heads.clear();
        self.heads.resize(bodies.len(), NONE);
        self.next_ends.clear();
        for (end, &body) in self.links.iter().flat_map(|(_, ends)| ends).enumerate() {
            let head = self.heads.get_mut(body as usize);
            self.next_ends.push(head.map_or(NONE, |head| std::mem::replace(head, end as u32)));
        }
        for link in 0..self.links.len() {
            let [a, b] = self.links[link].1;
            if self.visits.get(a.min(b) as usize) == Some(&0) {
                self.examine(a.min(b) as usize, bodies);
            }
        }
    }

    /// Each link of a body, with the body at its other end.
    fn links_of<'s>(
        links: &'s [(Member, [u32; 2])],
        next_ends: &'s [u32],
        head: u32,
    ) -> impl Iterator<Item = (Member, u32)> + 's {
        let some = |end: u32| (end != NONE).then_some(end as usize);
        std::iter::successors(some(head), move |&end| some(next_ends[end]))
            .map(|end| (links[end / 2].0, links[end / 2].1[1 - end % 2]))
    }

    /// Adds the bodies that `start` is linked to, to `order`. Returns how many joint ends it met.
    fn search(&mut self, start: usize) -> usize {
        let (visit, mut done, mut joint_ends) = (self.visits[start] + 1, self.order.len(), 0);
        self.visits[start] = visit;
        self.order.push(start);
        while let Some(&body) = self.order.get(done) {
            for (member, other) in Self::links_of(&self.links, &self.next_ends, self.heads[body]) {
                joint_ends += usize::from(matches!(member, Member::Joint(_)));
                if other != NONE && std::mem::replace(&mut self.visits[other as usize], visit) != visit {
                    self.order.push(other as usize);
                }
            }
            done += 1;
        }
        joint_ends
    }

    fn examine(&mut self, start: usize, bodies: &[Body]) {
        let (first, first_member) = (self.order.len(), self.members.len());
        let joint_ends = self.search(start);
        let masses = self.order[first..].iter().map(|&body| bodies[body].mass());
        let mass: f64 = masses.clone().sum();
        let spread = mass / masses.fold(mass, f64::min);
        let (count, farthest) = (self.order.len() - first, self.order[self.order.len() - 1]);
        let budget = BUDGET + BUDGET_PER_JOINT * joint_ends / 2;
        self.order.truncate(first);
        // Even a plain chain costs three products for each body.
        if (joint_ends == 0 && spread < MIN_SPREAD) || 3 * count > budget {
            return;
        }

        self.search(farthest);
        self.order[first..].reverse();
        self.order[first..].iter().enumerate().for_each(|(row, &body)| self.rows[body] = row as u32);
        for (row, &body) in self.order[first..].iter().enumerate() {
            let mut first_column = row;
            for (member, other) in Self::links_of(&self.links, &self.next_ends, self.heads[body]) {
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
            let rounds = (budget / cost).clamp(2, MAX_ROUNDS);
            self.list.push(Cluster {
                bodies: first..first + count,
                members: first_member..self.members.len(),
                mass,
                spread,
                rounds,
            });
        } else {
            self.order.truncate(first);
            self.first_columns.truncate(first);
            self.members.truncate(first_member);
        }
    }
}
