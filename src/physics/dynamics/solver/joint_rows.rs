//! A joint's six rows, solved exactly as one block, and the one-sided rows of its limits.

use std::array::from_fn;

use super::{Side, Velocities};
use crate::math::invert_positive_definite;
use crate::physics::dynamics::joint::AxisState;
use crate::physics::dynamics::{Body, Joint, Limits};

#[derive(Clone, Copy, Default)]
struct Row {
    sides: [Side; 2],
    softness: f64,
    bias: f64,
}

impl Row {
    #[inline(always)]
    fn new(axis: &AxisState, [a, b]: [&Body; 2], softness: f64, bias: f64) -> Self {
        Self { sides: [Side::new(a, axis.jacobian[0]), Side::new(b, axis.jacobian[1])], softness, bias }
    }

    /// The change in this row's rate for a unit impulse on `other`.
    #[inline(always)]
    fn mobility(&self, other: &Self) -> f64 {
        self.sides[0].jacobian.dot(&other.sides[0].response)
            + self.sides[1].jacobian.dot(&other.sides[1].response)
    }

    #[inline(always)]
    fn residual(&self, impulse: f64, [a, b]: [usize; 2], velocities: &Velocities) -> f64 {
        let rate = self.sides[0].jacobian.dot(&velocities.bodies[a])
            + self.sides[1].jacobian.dot(&velocities.bodies[b]);
        rate + (self.bias + self.softness * impulse)
    }
}

#[inline(always)]
fn apply<const N: usize>(
    rows: &[Row; N],
    impulses: &[f64; N],
    bodies: [usize; 2],
    velocities: &mut Velocities,
) {
    for (side, body) in bodies.into_iter().enumerate() {
        let mut velocity = velocities.bodies[body];
        rows.iter()
            .zip(impulses)
            .for_each(|(row, &impulse)| velocity.add_scaled(&row.sides[side].response, impulse));
        velocities.bodies[body] = velocity;
    }
}

#[derive(Clone)]
pub struct JointRows {
    index: usize,
    bodies: [usize; 2],
    rows: [Row; 6],
    mass: [[f64; 6]; 6],
    impulses: [f64; 6],
}

impl JointRows {
    #[inline]
    pub fn new(index: usize, joint: &Joint, all: &[Body], dt: f64, limits: &mut Vec<LimitRow>) -> Self {
        let (axes, bodies) = (joint.axes(all), joint.bodies.map(|body| &all[body.index()]));
        let rows: [Row; 6] = from_fn(|axis| {
            let (freedom, state) = (&joint.freedoms[axis], &axes[axis]);
            if let Some(stops) = &freedom.limits {
                limits.extend(LimitRow::new(index, joint, axis, state, stops, bodies, dt));
            }
            // A free axis is a row that moves nothing and solves to zero.
            freedom.spring.map_or(Row { softness: 1.0, ..Row::default() }, |spring| {
                let terms = spring.row_terms(dt);
                Row::new(state, bodies, terms.softness, terms.gain * (state.position - freedom.target))
            })
        });
        let mut mobility = [[0.0; 6]; 6];
        for (i, row) in rows.iter().enumerate() {
            for (j, other) in rows[..i].iter().enumerate() {
                mobility[i][j] = row.mobility(other);
                mobility[j][i] = mobility[i][j];
            }
            mobility[i][i] = row.mobility(row) + row.softness;
        }
        let (bodies, impulses) =
            (joint.bodies.map(|body| body.index()), joint.forces.map(|force| force * dt));
        Self { index, bodies, rows, mass: invert_positive_definite(mobility), impulses }
    }

    pub fn warm_start(&self, velocities: &mut Velocities) {
        apply(&self.rows, &self.impulses, self.bodies, velocities);
    }

    #[inline]
    pub fn solve(&mut self, velocities: &mut Velocities) {
        let mut changes = [0.0; 6];
        for ((row, &impulse), column) in self.rows.iter().zip(&self.impulses).zip(&self.mass) {
            let residual = row.residual(impulse, self.bodies, velocities);
            changes.iter_mut().zip(column).for_each(|(change, mass)| *change -= mass * residual);
        }
        self.impulses.iter_mut().zip(changes).for_each(|(impulse, change)| *impulse += change);
        apply(&self.rows, &changes, self.bodies, velocities);
    }

    pub fn store(&self, joints: &mut [Joint], dt: f64) {
        joints[self.index].forces = self.impulses.map(|impulse| impulse / dt);
        joints[self.index].limit_forces = [0.0; 6];
    }
}

#[derive(Clone)]
pub struct LimitRow {
    joint: usize,
    axis: usize,
    bodies: [usize; 2],
    row: [Row; 1],
    /// +1 at the lower limit and -1 at the upper: the way that it can push.
    sign: f64,
    mass: f64,
    impulse: f64,
}

impl LimitRow {
    /// The row for the nearer limit, if the step could reach it.
    #[inline]
    fn new(
        index: usize,
        joint: &Joint,
        axis: usize,
        state: &AxisState,
        limits: &Limits,
        bodies: [&Body; 2],
        dt: f64,
    ) -> Option<Self> {
        /// For what the step itself may add to the closing speed, m or rad.
        const SLACK: f64 = 0.005;
        let (below, above) = (state.position - limits.min, limits.max - state.position);
        let (sign, gap) = if below < above { (1.0, below) } else { (-1.0, above) };
        let rate = state.jacobian[0].dot(&bodies[0].velocity) + state.jacobian[1].dot(&bodies[1].velocity);
        if gap > SLACK + 2.0 * rate.abs() * dt {
            return None;
        }
        let terms = limits.spring.row_terms(dt);
        let row = Row::new(state, bodies, terms.softness, sign * terms.one_sided_bias(gap, dt));
        Some(Self {
            joint: index,
            axis,
            bodies: joint.bodies.map(|body| body.index()),
            row: [row],
            sign,
            mass: 1.0 / (row.mobility(&row) + row.softness),
            impulse: sign * (sign * joint.limit_forces[axis] * dt).max(0.0),
        })
    }

    pub fn warm_start(&self, velocities: &mut Velocities) {
        apply(&self.row, &[self.impulse], self.bodies, velocities);
    }

    pub fn solve(&mut self, velocities: &mut Velocities) {
        let unbounded =
            self.impulse - self.mass * self.row[0].residual(self.impulse, self.bodies, velocities);
        let impulse = self.sign * (self.sign * unbounded).max(0.0);
        apply(&self.row, &[impulse - self.impulse], self.bodies, velocities);
        self.impulse = impulse;
    }

    pub fn store(&self, joints: &mut [Joint], dt: f64) {
        joints[self.joint].limit_forces[self.axis] = self.impulse / dt;
    }
}
