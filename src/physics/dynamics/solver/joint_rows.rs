//! A joint's six rows, solved exactly as one block, and the one-sided rows of its limits.

use super::{Side, Velocities};
use crate::math::Ldl6;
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

#[derive(Clone, Default)]
pub struct JointRows {
    index: usize,
    bodies: [usize; 2],
    rows: [Row; 6],
    mobility: Ldl6,
    impulses: [f64; 6],
}

impl JointRows {
    /// In place, because the rows are too large to copy cheaply.
    #[inline(always)]
    pub fn prepare(
        &mut self,
        index: usize,
        joint: &Joint,
        all: &[Body],
        dt: f64,
        limits: &mut Vec<LimitRow>,
    ) {
        (self.index, self.bodies) = (index, joint.bodies.map(|body| body.index()));
        let (axes, bodies) = (joint.axes(all), [&all[self.bodies[0]], &all[self.bodies[1]]]);
        for (axis, (freedom, state)) in joint.freedoms.iter().zip(&axes).enumerate() {
            if let Some(stops) = &freedom.limits
                && let Some(row) = LimitRow::new(index, joint, axis, state, stops, bodies, dt)
            {
                limits.push(row);
            }
            self.impulses[axis] = joint.forces[axis] * dt;
            self.rows[axis] = match freedom.spring.map(|spring| spring.row_terms(dt)) {
                Some(terms) => {
                    Row::new(state, bodies, terms.softness, terms.gain * (state.position - freedom.target))
                }
                // A free axis is a row that moves nothing and solves to zero.
                None => Row { softness: 1.0, ..Row::default() },
            };
        }
        let rows = &self.rows;
        self.mobility.factor(
            #[inline(always)]
            |i, j| rows[i].mobility(&rows[j]) + if i == j { rows[i].softness } else { 0.0 },
        );
    }

    #[inline(always)]
    pub fn warm_start(&self, velocities: &mut Velocities) {
        apply(&self.rows, &self.impulses, self.bodies, velocities);
    }

    #[inline(always)]
    pub fn solve(&mut self, velocities: &mut Velocities) {
        let mut errors = [0.0; 6];
        for ((row, &impulse), error) in self.rows.iter().zip(&self.impulses).zip(&mut errors) {
            *error = -row.residual(impulse, self.bodies, velocities);
        }
        let changes = self.mobility.solve(errors);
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
