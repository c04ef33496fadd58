//! The row of a prop.

use super::{Side, Velocities};
use crate::physics::dynamics::{AxialConstraint, System, Twist};

#[derive(Clone, Default)]
pub struct AxialRow {
    sides: [Side; 2],
    bodies: [u32; 2],
    index: u32,
    /// Its index, its arm, and its change of speed for a unit impulse.
    shaft: Option<(u32, f64, f64)>,
    softness: f64,
    bias: f64,
    mass: f64,
    bounds: [f64; 2],
    impulse: f64,
}

impl AxialRow {
    #[inline(always)]
    pub fn prepare(&mut self, index: usize, prop: &AxialConstraint, system: &System, dt: f64) {
        let (a, b, direction) =
            (&system.bodies[prop.bodies[0]], &system.bodies[prop.bodies[1]], prop.direction);
        let first = Side::new(
            a,
            Twist { linear: direction, angular: (prop.points[0] - a.pose().position).cross(&direction) },
        );
        let second = Side::new(
            b,
            Twist { linear: -direction, angular: direction.cross(&(prop.points[1] - b.pose().position)) },
        );
        let terms = prop.spring.row_terms(dt);
        self.shaft = prop
            .shaft
            .map(|(shaft, arm)| (shaft.index() as u32, arm, arm * system.shafts[shaft].inverse_inertia));
        let spin = self.shaft.map_or(0.0, |(_, arm, response)| arm * response);
        self.mass = 1.0
            / (first.jacobian.dot(&first.response)
                + second.jacobian.dot(&second.response)
                + spin
                + terms.softness);
        (self.sides, self.bodies) =
            ([first, second], [prop.bodies[0].index() as u32, prop.bodies[1].index() as u32]);
        (self.index, self.softness, self.impulse) = (index as u32, terms.softness, prop.impulse);
        (self.bias, self.bounds) = match prop.limit {
            Some(limit) => (terms.gain * prop.gap, [-limit * dt, limit * dt]),
            None => (terms.one_sided_bias(prop.gap, dt), [0.0, f64::INFINITY]),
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

    pub fn store(&self, props: &mut [AxialConstraint]) {
        props[self.index as usize].impulse = self.impulse;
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
