//! The rows of props and grips.

use std::ops::Range;

use super::cone::Cone;
use super::{Side, Velocities};
use crate::math::{Vec2, Vec3};
use crate::physics::Id;
use crate::physics::dynamics::{Body, Grip, Motion, Prop, System, Twist};

/// A force along one direction between two bodies.
#[derive(Clone, Copy, Default)]
struct Line {
    sides: [Side; 2],
}

impl Line {
    /// Returns the rate that an immovable second body adds. Its side is then left as it is, unused.
    #[inline(always)]
    fn set(&mut self, [a, b]: [&Body; 2], [at_a, at_b]: &[Vec3; 2], direction: &Vec3) -> f64 {
        self.sides[0] = Side::new(a, Twist { linear: *direction, angular: (at_a - a.pose().position).cross(direction) });
        match b.motion() {
            Motion::Static => 0.0,
            Motion::Kinematic => -direction.dot(&b.velocity_at(at_b)),
            Motion::Dynamic => {
                self.sides[1] = Side::new(b, Twist { linear: -direction, angular: direction.cross(&(at_b - b.pose().position)) });
                0.0
            }
        }
    }

    #[inline(always)]
    fn mobility(&self, other: &Self, ends: Ends) -> f64 {
        let side = |side: usize| self.sides[side].jacobian.dot(&other.sides[side].response);
        if ends.second.is_some() { side(0) + side(1) } else { side(0) }
    }

    #[inline(always)]
    fn rate(&self, ends: Ends, velocities: &Velocities) -> f64 {
        let rate = self.sides[0].jacobian.dot(&velocities.bodies[ends.first as usize]);
        match ends.second {
            Some(second) => rate + self.sides[1].jacobian.dot(&velocities.bodies[second as usize]),
            None => rate,
        }
    }

    #[inline(always)]
    fn apply(&self, impulse: f64, ends: Ends, velocities: &mut Velocities) {
        velocities.bodies[ends.first as usize].add_scaled(&self.sides[0].response, impulse);
        if let Some(second) = ends.second {
            velocities.bodies[second as usize].add_scaled(&self.sides[1].response, impulse);
        }
    }
}

/// The indices of the bodies that a row moves.
#[derive(Clone, Copy, Default)]
struct Ends {
    first: u32,
    second: Option<u32>,
}

impl Ends {
    #[inline(always)]
    fn of([a, b]: [Id<Body>; 2], system: &System) -> (Self, [&Body; 2]) {
        let bodies = [&system.bodies[a], &system.bodies[b]];
        (Self { first: a.index() as u32, second: bodies[1].is_dynamic().then_some(b.index() as u32) }, bodies)
    }
}

#[derive(Clone, Default)]
pub struct PropRow {
    line: Line,
    ends: Ends,
    index: u32,
    /// Its index, its arm, and its change of speed for a unit impulse.
    shaft: Option<(u32, f64, f64)>,
    softness: f64,
    bias: f64,
    mass: f64,
    bounds: [f64; 2],
    impulse: f64,
}

impl PropRow {
    #[inline(always)]
    pub fn prepare(&mut self, index: usize, prop: &Prop, system: &System, dt: f64) {
        let (ends, bodies) = Ends::of(prop.bodies, system);
        let drift = self.line.set(bodies, &prop.points, &prop.direction);
        let terms = prop.spring.row_terms(dt);
        self.shaft = prop.shaft.map(|(shaft, arm)| (shaft.index() as u32, arm, arm * system.shafts[shaft].inverse_inertia));
        let spin = self.shaft.map_or(0.0, |(_, arm, response)| arm * response);
        (self.ends, self.index, self.softness, self.impulse) = (ends, index as u32, terms.softness, prop.impulse);
        self.mass = 1.0 / (self.line.mobility(&self.line, ends) + spin + terms.softness);
        (self.bias, self.bounds) = match prop.limit {
            Some(limit) => (drift + terms.gain * prop.gap, [-limit * dt, limit * dt]),
            None => (drift + terms.one_sided_bias(prop.gap, dt), [0.0, f64::INFINITY]),
        };
    }

    #[inline(always)]
    pub fn warm_start(&self, velocities: &mut Velocities) {
        self.apply(self.impulse, velocities);
    }

    #[inline(always)]
    pub fn solve(&mut self, velocities: &mut Velocities) {
        let mut residual = self.line.rate(self.ends, velocities) + (self.bias + self.softness * self.impulse);
        if let Some((shaft, arm, _)) = self.shaft {
            residual += arm * velocities.shafts[shaft as usize];
        }
        let impulse = self.impulse - self.mass * residual;
        let impulse = if impulse < self.bounds[0] { self.bounds[0] } else { impulse };
        let impulse = if impulse > self.bounds[1] { self.bounds[1] } else { impulse };
        self.apply(impulse - self.impulse, velocities);
        self.impulse = impulse;
    }

    pub fn store(&self, props: &mut [Prop]) {
        props[self.index as usize].impulse = self.impulse;
    }

    #[inline(always)]
    fn apply(&self, impulse: f64, velocities: &mut Velocities) {
        self.line.apply(impulse, self.ends, velocities);
        if let Some((shaft, _, response)) = self.shaft {
            velocities.shafts[shaft as usize] += response * impulse;
        }
    }
}

#[derive(Clone, Default)]
pub struct GripRows {
    lines: [Line; 2],
    ends: Ends,
    index: usize,
    /// Among the batch's prop rows.
    props: Range<usize>,
    friction: f64,
    softness: Vec2,
    bias: Vec2,
    cone: Cone,
    impulse: Vec2,
}

impl GripRows {
    #[inline(always)]
    pub fn prepare(&mut self, index: usize, grip: &Grip, props: &[PropRow], system: &System, dt: f64) {
        let (ends, bodies) = Ends::of(grip.bodies, system);
        (self.softness, self.bias) = grip.shear.softness_and_bias(dt);
        for axis in 0..2 {
            self.bias[axis] += self.lines[axis].set(bodies, &[grip.point; 2], &grip.tangents[axis]);
        }
        let [x, y] = &self.lines;
        self.cone = Cone::new(x.mobility(x, ends) + self.softness.x, x.mobility(y, ends), y.mobility(y, ends) + self.softness.y);
        // The props keep their own indices unless islands have been dealt into several batches.
        let is_in_place = props.get(grip.props.start).is_some_and(|row| row.index as usize == grip.props.start);
        let first = if is_in_place { grip.props.start } else { props.partition_point(|row| (row.index as usize) < grip.props.start) };
        self.props = first..first + grip.props.len();
        (self.ends, self.index, self.friction, self.impulse) = (ends, index, grip.friction, grip.impulse);
    }

    #[inline(always)]
    pub fn warm_start(&self, velocities: &mut Velocities) {
        self.apply(&self.impulse, velocities);
    }

    #[inline(always)]
    pub fn solve(&mut self, props: &[PropRow], velocities: &mut Velocities) {
        let mut load = 0.0;
        for row in &props[self.props.clone()] {
            load += row.impulse;
        }
        let rates = Vec2::new(self.lines[0].rate(self.ends, velocities), self.lines[1].rate(self.ends, velocities));
        let slip = rates + self.bias + self.softness.component_mul(&self.impulse);
        let impulse = self.cone.solve(&self.impulse, &slip, self.friction * load);
        self.apply(&(impulse - self.impulse), velocities);
        self.impulse = impulse;
    }

    pub fn store(&self, grips: &mut [Grip]) {
        grips[self.index].impulse = self.impulse;
    }

    #[inline(always)]
    fn apply(&self, impulse: &Vec2, velocities: &mut Velocities) {
        self.lines[0].apply(impulse.x, self.ends, velocities);
        self.lines[1].apply(impulse.y, self.ends, velocities);
    }
}
