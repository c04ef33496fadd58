//! A joint's six rows, solved exactly as one block, and the bounded rows of its motor and limits.

use std::ops::Range;

use super::open_row::{Bound, OpenRow};
use super::spec::Sor;
use super::{Side, Velocities};
use crate::math::{Ldl6, perpendicular};
use crate::physics::dynamics::joint::AxisState;
use crate::physics::dynamics::{Body, Joint, Limits, Measure, Spring, Twist, Wrench};

const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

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

    #[inline(always)]
    fn open(
        &self,
        impulse: f64,
        [low, high]: [f64; 2],
        bodies: [usize; 2],
        velocities: &Velocities,
    ) -> OpenRow {
        let (jacobian, error) =
            (self.sides.map(|side| side.jacobian), self.residual(impulse, bodies, velocities));
        OpenRow::new(bodies, jacobian, self.softness, error, impulse, Bound::Between(low, high))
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
    /// A free axis is a row that moves nothing and solves to zero.
    is_free: [bool; 6],
    mobility: Ldl6,
    impulses: [f64; 6],
    positions: [f64; 6],
    /// In its batch's list.
    bounded: Range<usize>,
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
        bounded: &mut Vec<BoundedRow>,
    ) {
        (self.index, self.bodies, self.bounded.start) =
            (index, joint.bodies.map(|body| body.index()), bounded.len());
        let (axes, bodies) = (joint.axes(all), [&all[self.bodies[0]], &all[self.bodies[1]]]);
        if let Some(motor) = joint.motor.filter(|motor| motor.max_force > 0.0) {
            let (row, most) =
                (Row::new(&axes[motor.axis as usize], bodies, 0.0, -motor.speed), motor.max_force * dt);
            bounded.push(BoundedRow::new(self.bodies, row, None, [-most, most], motor.force * dt));
        }
        let whip = if joint.is_solved_directly { whip_damping(joint, bodies, dt) } else { 0.0 };
        for (axis, (freedom, state)) in joint.freedoms.iter().zip(&axes).enumerate() {
            if let Some(stops) = &freedom.limits {
                bounded.extend(BoundedRow::of_limit(joint, axis, state, stops, bodies, dt));
            }
            let mut spring = freedom.spring;
            if whip > 0.0 && axis >= 3 && joint.measure != Measure::Distance && !freedom.is_locked() {
                spring.get_or_insert(Spring { stiffness: 0.0, damping: 0.0 }).damping += whip;
            }
            (self.is_free[axis], self.positions[axis]) = (spring.is_none(), state.position);
            (self.rows[axis], self.impulses[axis]) = match spring.map(|spring| spring.row_terms(dt)) {
                Some(terms) => {
                    let bias = terms.gain * (state.position - freedom.target);
                    (Row::new(state, bodies, terms.softness, bias), joint.forces[axis] * dt)
                }
                None => (Row { softness: 1.0, ..Row::default() }, 0.0),
            };
        }
        self.bounded.end = bounded.len();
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

    /// Goes `weight` of the way, and returns the residual that it met.
    #[inline(always)]
    pub fn solve(&mut self, velocities: &mut Velocities, weight: f64) -> f64 {
        let mut errors = [0.0; 6];
        for ((row, &impulse), error) in self.rows.iter().zip(&self.impulses).zip(&mut errors) {
            *error = -row.residual(impulse, self.bodies, velocities);
        }
        let changes = self.mobility.solve(errors).map(|change| change * weight);
        self.impulses.iter_mut().zip(changes).for_each(|(impulse, change)| *impulse += change);
        apply(&self.rows, &changes, self.bodies, velocities);
        errors.iter().fold(0.0, |worst, error| if error.abs() > worst { error.abs() } else { worst })
    }

    /// The axes that are not free, then the bounded rows.
    #[inline(always)]
    pub fn open(&self, bounded: &[BoundedRow], velocities: &Velocities, rows: &mut Vec<OpenRow>) {
        for axis in (0..6).filter(|&axis| !self.is_free[axis]) {
            rows.push(self.rows[axis].open(self.impulses[axis], UNBOUNDED, self.bodies, velocities));
        }
        for one in &bounded[self.bounded.clone()] {
            rows.push(one.row[0].open(one.impulse, one.bounds, self.bodies, velocities));
        }
    }

    /// Takes back the impulses of the rows that `open` gave.
    #[inline(always)]
    pub fn close(&mut self, bounded: &mut [BoundedRow], impulses: &mut impl Iterator<Item = f64>) {
        let held =
            self.impulses.iter_mut().zip(self.is_free).filter(|(_, is_free)| !is_free).map(|(own, _)| own);
        let own = held.chain(bounded[self.bounded.clone()].iter_mut().map(|row| &mut row.impulse));
        own.zip(impulses).for_each(|(own, solved)| *own = solved);
    }

    pub fn store(&self, bounded: &[BoundedRow], joints: &mut [Joint], bodies: &[Body], dt: f64) {
        let (joint, bounded) = (&mut joints[self.index], &bounded[self.bounded.clone()]);
        (joint.forces, joint.limit_forces, joint.positions) =
            (self.impulses.map(|impulse| impulse / dt), [0.0; 6], self.positions);
        joint.motor.iter_mut().for_each(|motor| motor.force = 0.0);
        for row in bounded {
            match (row.limit_of, &mut joint.motor) {
                (Some(axis), _) => joint.limit_forces[axis] = row.impulse / dt,
                (None, motor) => motor.iter_mut().for_each(|motor| motor.force = row.impulse / dt),
            }
        }
        if joint.is_solved_directly {
            let mut sum = Twist::default();
            let all = self
                .rows
                .iter()
                .zip(self.impulses)
                .chain(bounded.iter().map(|one| (&one.row[0], one.impulse)));
            all.for_each(|(row, impulse)| sum.add_scaled(&row.sides[1].jacobian, impulse / dt));
            let arm = bodies[self.bodies[1]].pose().vector(&joint.anchors[1]);
            joint.reaction = Wrench { linear: sum.linear, angular: sum.angular - arm.cross(&sum.linear) };
        }
    }
}

/// Under a force F at an arm r, a body turns as if on a spring of F·r, which the step takes
/// explicitly. Where that is too stiff for a light link, this is the damping that an implicit step
/// would have: Andrews, Teichmann and Kry, "Geometric stiffness for real-time constrained multibody dynamics" (2017).
#[inline(always)]
fn whip_damping(joint: &Joint, bodies: [&Body; 2], dt: f64) -> f64 {
    let force = joint.reaction.linear.norm();
    let needed = |side: usize| {
        let arm = bodies[side].pose().vector(&joint.anchors[side]);
        let across = perpendicular(&arm.try_normalize(0.0)?);
        let inertia = 1.0 / across.dot(&(bodies[side].inverse_inertia() * across));
        Some(2.0 * force * arm.norm() * dt - inertia / dt)
    };
    needed(0).unwrap_or(0.0).max(needed(1).unwrap_or(0.0))
}

#[derive(Clone)]
pub struct BoundedRow {
    bodies: [usize; 2],
    row: [Row; 1],
    /// The axis whose limit it is. With none, it is the motor.
    limit_of: Option<usize>,
    bounds: [f64; 2],
    mass: f64,
    impulse: f64,
}

impl BoundedRow {
    fn new(bodies: [usize; 2], row: Row, limit_of: Option<usize>, bounds: [f64; 2], impulse: f64) -> Self {
        let (mass, impulse) =
            (1.0 / (row.mobility(&row) + row.softness), impulse.max(bounds[0]).min(bounds[1]));
        Self { bodies, row: [row], limit_of, bounds, mass, impulse }
    }

    /// The row for the nearer limit, if the step could reach it.
    #[inline]
    fn of_limit(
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
        let (sign, gap, bounds) = if below < above {
            (1.0, below, [0.0, UNBOUNDED[1]])
        } else {
            (-1.0, above, [UNBOUNDED[0], 0.0])
        };
        if gap > SLACK + 2.0 * state.rate(bodies).abs() * dt {
            return None;
        }
        let terms = limits.spring.row_terms(dt);
        let row = Row::new(state, bodies, terms.softness, sign * terms.one_sided_bias(gap, dt));
        Some(Self::new(
            joint.bodies.map(|body| body.index()),
            row,
            Some(axis),
            bounds,
            joint.limit_forces[axis] * dt,
        ))
    }

    pub fn warm_start(&self, velocities: &mut Velocities) {
        apply(&self.row, &[self.impulse], self.bodies, velocities);
    }

    /// Returns the residual that it met.
    pub fn solve(&mut self, velocities: &mut Velocities, sor: Option<&Sor>) -> f64 {
        let (step, smoothing) =
            sor.map_or((self.mass, 1.0), |sor| (sor.relaxation * self.mass, sor.smoothing));
        let unbounded = self.impulse - step * self.row[0].residual(self.impulse, self.bodies, velocities);
        let change = unbounded.max(self.bounds[0]).min(self.bounds[1]) - self.impulse;
        apply(&self.row, &[change * smoothing], self.bodies, velocities);
        self.impulse = (self.impulse + change * smoothing).max(self.bounds[0]).min(self.bounds[1]);
        change.abs() / step
    }
}
