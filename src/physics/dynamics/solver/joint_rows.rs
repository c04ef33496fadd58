//! The solver rows of a `Joint`: its six axes, solved exactly as one block, and the bounded rows of its motor
//! and limits.

use std::ops::Range;

use super::direct_row::{Bound, DirectRow};
use super::spec::Sor;
use super::{Side, Velocities};
use crate::math::{Ldl6, perpendicular};
use crate::physics::dynamics::joint::AxisState;
use crate::physics::dynamics::{Body, Joint, JointCoordinates, Limits, Spring, Twist, Wrench};

const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// The Jacobian, softness and velocity bias of one row.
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

    /// The change in this row's velocity per unit impulse of `other`: one entry of J·M⁻¹·Jᵀ.
    #[inline(always)]
    fn inverse_effective_mass(&self, other: &Self) -> f64 {
        self.sides[0].jacobian.dot(&other.sides[0].response)
            + self.sides[1].jacobian.dot(&other.sides[1].response)
    }

    /// The row's velocity error, given its accumulated `impulse`.
    #[inline(always)]
    fn residual(&self, impulse: f64, [a, b]: [usize; 2], velocities: &Velocities) -> f64 {
        let rate = self.sides[0].jacobian.dot(&velocities.bodies[a])
            + self.sides[1].jacobian.dot(&velocities.bodies[b]);
        rate + (self.bias + self.softness * impulse)
    }

    /// Converts the row to the direct solver's form.
    #[inline(always)]
    fn direct_row(
        &self,
        impulse: f64,
        [low, high]: [f64; 2],
        bodies: [usize; 2],
        velocities: &Velocities,
    ) -> DirectRow {
        let (jacobian, error) =
            (self.sides.map(|side| side.jacobian), self.residual(impulse, bodies, velocities));
        DirectRow::new(bodies, jacobian, self.softness, error, impulse, Bound::Between(low, high))
    }
}

/// Applies each row's impulse to the velocities of the two bodies.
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

/// The 6 × 6 block of one joint.
#[derive(Clone, Default)]
pub struct JointRows {
    /// Index of the joint in `System::joints`.
    index: usize,
    bodies: [usize; 2],
    rows: [Row; 6],
    /// Whether each axis is free. A free axis has a row with a zero Jacobian, whose impulse solves to zero.
    is_free: [bool; 6],
    /// The factored matrix J·M⁻¹·Jᵀ + softness.
    factors: Ldl6,
    impulses: [f64; 6],
    positions: [f64; 6],
    /// The range of the joint's motor and limit rows in the batch's list of `BoundedRow`s.
    bounded: Range<usize>,
}

impl JointRows {
    /// Builds and factors the block, and appends the motor and limit rows to `bounded`. It works in place
    /// because the rows are too large to copy cheaply.
    #[inline(always)]
    pub fn prepare(
        &mut self,
        index: usize,
        joint: &Joint,
        all_bodies: &[Body],
        dt: f64,
        bounded: &mut Vec<BoundedRow>,
    ) {
        (self.index, self.bodies, self.bounded.start) =
            (index, joint.bodies.map(|body| body.index()), bounded.len());
        let (axes, bodies) =
            (joint.axes(all_bodies), [&all_bodies[self.bodies[0]], &all_bodies[self.bodies[1]]]);
        if let Some(motor) = joint.motor.filter(|motor| motor.max_force > 0.0) {
            let (row, max_impulse) =
                (Row::new(&axes[motor.axis as usize], bodies, 0.0, -motor.speed), motor.max_force * dt);
            bounded.push(BoundedRow::new(
                self.bodies,
                row,
                None,
                [-max_impulse, max_impulse],
                motor.force * dt,
            ));
        }
        let extra_damping =
            if joint.is_solved_directly { geometric_stiffness_damping(joint, bodies, dt) } else { 0.0 };
        for (axis, (dof, state)) in joint.dofs.iter().zip(&axes).enumerate() {
            if let Some(limits) = &dof.limits {
                bounded.extend(BoundedRow::of_limit(joint, axis, state, limits, bodies, dt));
            }
            let mut spring = dof.spring;
            if extra_damping > 0.0
                && axis >= 3
                && joint.coordinates != JointCoordinates::Distance
                && !dof.is_locked()
            {
                spring.get_or_insert(Spring { stiffness: 0.0, damping: 0.0 }).damping += extra_damping;
            }
            (self.is_free[axis], self.positions[axis]) = (spring.is_none(), state.position);
            (self.rows[axis], self.impulses[axis]) = match spring.map(|spring| spring.row_terms(dt)) {
                Some(terms) => {
                    let bias = terms.bias_rate * (state.position - dof.target);
                    (Row::new(state, bodies, terms.softness, bias), joint.forces[axis] * dt)
                }
                None => (Row { softness: 1.0, ..Row::default() }, 0.0),
            };
        }
        self.bounded.end = bounded.len();
        let rows = &self.rows;
        self.factors.factor(
            #[inline(always)]
            |i, j| rows[i].inverse_effective_mass(&rows[j]) + if i == j { rows[i].softness } else { 0.0 },
        );
    }

    #[inline(always)]
    pub fn warm_start(&self, velocities: &mut Velocities) {
        apply(&self.rows, &self.impulses, self.bodies, velocities);
    }

    /// Applies the fraction `weight` of the block's exact correction, and returns the residual before it.
    #[inline(always)]
    pub fn solve(&mut self, velocities: &mut Velocities, weight: f64) -> f64 {
        let mut errors = [0.0; 6];
        for ((row, &impulse), error) in self.rows.iter().zip(&self.impulses).zip(&mut errors) {
            *error = -row.residual(impulse, self.bodies, velocities);
        }
        let changes = self.factors.solve(errors).map(|change| change * weight);
        self.impulses.iter_mut().zip(changes).for_each(|(impulse, change)| *impulse += change);
        apply(&self.rows, &changes, self.bodies, velocities);
        errors.iter().fold(0.0, |max, error| if error.abs() > max { error.abs() } else { max })
    }

    /// Appends the joint's rows for the direct solver: the axes that are not free, then the bounded rows.
    #[inline(always)]
    pub fn export_rows(&self, bounded: &[BoundedRow], velocities: &Velocities, rows: &mut Vec<DirectRow>) {
        for axis in (0..6).filter(|&axis| !self.is_free[axis]) {
            rows.push(self.rows[axis].direct_row(self.impulses[axis], UNBOUNDED, self.bodies, velocities));
        }
        for bounded_row in &bounded[self.bounded.clone()] {
            rows.push(bounded_row.row[0].direct_row(
                bounded_row.impulse,
                bounded_row.bounds,
                self.bodies,
                velocities,
            ));
        }
    }

    /// Reads back the direct solver's impulses, in the order of `export_rows`.
    #[inline(always)]
    pub fn import_impulses(&mut self, bounded: &mut [BoundedRow], impulses: &mut impl Iterator<Item = f64>) {
        let axis_impulses = self
            .impulses
            .iter_mut()
            .zip(self.is_free)
            .filter(|(_, is_free)| !is_free)
            .map(|(impulse, _)| impulse);
        let targets =
            axis_impulses.chain(bounded[self.bounded.clone()].iter_mut().map(|row| &mut row.impulse));
        targets.zip(impulses).for_each(|(impulse, solved)| *impulse = solved);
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
            let all_rows = self
                .rows
                .iter()
                .zip(self.impulses)
                .chain(bounded.iter().map(|bounded_row| (&bounded_row.row[0], bounded_row.impulse)));
            all_rows.for_each(|(row, impulse)| sum.add_scaled(&row.sides[1].jacobian, impulse / dt));
            let arm = bodies[self.bodies[1]].pose().vector(&joint.anchors[1]);
            joint.reaction = Wrench { linear: sum.linear, angular: sum.angular - arm.cross(&sum.linear) };
        }
    }
}

/// The angular damping that keeps a light link under high tension from oscillating, N·m·s/rad. None is needed
/// unless the result is positive.
///
/// A force F at an arm r gives a body a rotational geometric stiffness of F·r, which the step integrates
/// explicitly. Where that is too stiff for the body's inertia, this supplies the damping that an implicit
/// step would have: Andrews, Teichmann and Kry, "Geometric stiffness for real-time constrained multibody
/// dynamics" (2017).
#[inline(always)]
fn geometric_stiffness_damping(joint: &Joint, bodies: [&Body; 2], dt: f64) -> f64 {
    let force = joint.reaction.linear.norm();
    let needed = |side: usize| {
        let arm = bodies[side].pose().vector(&joint.anchors[side]);
        let across = perpendicular(&arm.try_normalize(0.0)?);
        let inertia = 1.0 / across.dot(&(bodies[side].inverse_inertia() * across));
        Some(2.0 * force * arm.norm() * dt - inertia / dt)
    };
    needed(0).unwrap_or(0.0).max(needed(1).unwrap_or(0.0))
}

/// A row with bounds on its impulse: a joint's motor, or one of its limits.
#[derive(Clone)]
pub struct BoundedRow {
    bodies: [usize; 2],
    row: [Row; 1],
    /// The axis that this row limits, or `None` for the motor's row.
    limit_of: Option<usize>,
    /// The minimum and maximum impulse.
    bounds: [f64; 2],
    mass: f64,
    impulse: f64,
}

impl BoundedRow {
    fn new(bodies: [usize; 2], row: Row, limit_of: Option<usize>, bounds: [f64; 2], impulse: f64) -> Self {
        let (mass, impulse) =
            (1.0 / (row.inverse_effective_mass(&row) + row.softness), impulse.max(bounds[0]).min(bounds[1]));
        Self { bodies, row: [row], limit_of, bounds, mass, impulse }
    }

    /// The row for the nearer of the axis' two limits, or `None` if this step cannot reach it.
    #[inline]
    fn of_limit(
        joint: &Joint,
        axis: usize,
        state: &AxisState,
        limits: &Limits,
        bodies: [&Body; 2],
        dt: f64,
    ) -> Option<Self> {
        /// A margin for the closing speed that the step itself may add, m or rad.
        const MARGIN: f64 = 0.005;
        let (below, above) = (state.position - limits.min, limits.max - state.position);
        let (sign, gap, bounds) = if below < above {
            (1.0, below, [0.0, UNBOUNDED[1]])
        } else {
            (-1.0, above, [UNBOUNDED[0], 0.0])
        };
        if gap > MARGIN + 2.0 * state.rate(bodies).abs() * dt {
            return None;
        }
        let terms = limits.spring.with_dissipation(limits.dissipation, -gap).row_terms(dt);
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

    /// Makes one projected Gauss-Seidel or SOR update, and returns the residual before it.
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
