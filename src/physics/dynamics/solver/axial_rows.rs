//! The solver row of an `AxialConstraint`.

use super::{Side, Velocities};
use crate::physics::dynamics::{AxialConstraint, System, Twist};

/// One row between two bodies and, optionally, a shaft.
#[derive(Clone, Default)]
pub struct AxialRow {
    sides: [Side; 2],
    bodies: [u32; 2],
    /// Index of the constraint in `System::axial_constraints`.
    index: u32,
    /// The shaft's index, its lever arm, and the change in its speed per unit impulse.
    shaft: Option<(u32, f64, f64)>,
    softness: f64,
    bias: f64,
    /// The row's effective mass, including its softness.
    mass: f64,
    /// The minimum and maximum impulse, N·s.
    bounds: [f64; 2],
    impulse: f64,
}

impl AxialRow {
    #[inline(always)]
    pub fn prepare(&mut self, index: usize, constraint: &AxialConstraint, system: &System, dt: f64) {
        let (a, b, direction) = (
            &system.bodies[constraint.bodies[0]],
            &system.bodies[constraint.bodies[1]],
            constraint.direction,
        );
        let first = Side::new(
            a,
            Twist {
                linear: direction,
                angular: (constraint.points[0] - a.pose().position).cross(&direction),
            },
        );
        let second = Side::new(
            b,
            Twist {
                linear: -direction,
                angular: direction.cross(&(constraint.points[1] - b.pose().position)),
            },
        );
        let terms = constraint.spring.row_terms(dt);
        self.shaft = constraint
            .shaft
            .map(|(shaft, arm)| (shaft.index() as u32, arm, arm * system.shafts[shaft].inverse_inertia));
        let shaft_term = self.shaft.map_or(0.0, |(_, arm, response)| arm * response);
        self.mass = 1.0
            / (first.jacobian.dot(&first.response)
                + second.jacobian.dot(&second.response)
                + shaft_term
                + terms.softness);
        (self.sides, self.bodies) =
            ([first, second], [constraint.bodies[0].index() as u32, constraint.bodies[1].index() as u32]);
        (self.index, self.softness, self.impulse) = (index as u32, terms.softness, constraint.impulse);
        (self.bias, self.bounds) = match constraint.limit {
            Some(limit) => (terms.bias_rate * constraint.gap, [-limit * dt, limit * dt]),
            None => (terms.one_sided_bias(constraint.gap, dt), [0.0, f64::INFINITY]),
        };
    }

    #[inline(always)]
    pub fn warm_start(&self, velocities: &mut Velocities) {
        self.apply(self.impulse, velocities);
    }

    #[inline(always)]
    pub fn solve(&mut self, velocities: &mut Velocities) -> f64 {
        let rate =
            |side: usize| self.sides[side].jacobian.dot(&velocities.bodies[self.bodies[side] as usize]);
        let mut residual = rate(0) + rate(1) + (self.bias + self.softness * self.impulse);
        if let Some((shaft, arm, _)) = self.shaft {
            residual += arm * velocities.shafts[shaft as usize];
        }
        let impulse = self.impulse - self.mass * residual;
        let impulse = if impulse < self.bounds[0] { self.bounds[0] } else { impulse };
        let impulse = if impulse > self.bounds[1] { self.bounds[1] } else { impulse };
        self.apply(impulse - self.impulse, velocities);
        (impulse - std::mem::replace(&mut self.impulse, impulse)).abs() / self.mass
    }

    pub fn store(&self, constraints: &mut [AxialConstraint]) {
        constraints[self.index as usize].impulse = self.impulse;
    }

    #[inline(always)]
    fn apply(&self, impulse: f64, velocities: &mut Velocities) {
        velocities.bodies[self.bodies[0] as usize].add_scaled(&self.sides[0].response, impulse);
        velocities.bodies[self.bodies[1] as usize].add_scaled(&self.sides[1].response, impulse);
        if let Some((shaft, _, response)) = self.shaft {
            velocities.shafts[shaft as usize] += response * impulse;
        }
    }
}
