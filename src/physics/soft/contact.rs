//! The rows that act on particles: contacts and anchors.

use arrayvec::ArrayVec;

use super::Particle;
use crate::math::{Vec3, perpendicular};
use crate::physics::Id;
use crate::physics::dynamics::{Body, Twist};

/// An overlap is taken up by this share in each substep, and no faster than this, m/s.
const RECOVERY: f64 = 0.2;
const RECOVERY_SPEED: f64 = 3.0;
/// A contact is shown as touching below this gap, m.
const TOUCHING: f64 = 0.002;

/// Particles with their weights. The rate of the row is the weighted sum of their velocities.
pub type Blend = ArrayVec<(usize, f64), 4>;

#[derive(Clone)]
pub struct Contact {
    blend: Blend,
    /// A rigid body that it pushes the other way, at `point`.
    rigid: Option<Id<Body>>,
    point: Vec3,
    /// Points at the particles with positive weights.
    normal: Vec3,
    gap: f64,
    friction: f64,
    normal_mass: f64,
    /// Safe in any direction along the surface.
    sliding_mass: f64,
    /// In this substep, N·s.
    push: f64,
    drag: Vec3,
}

fn push_body(body: &mut Body, point: &Vec3, impulse: Vec3) {
    if body.is_active() {
        let change = body
            .response(&Twist { linear: impulse, angular: (point - body.pose().position).cross(&impulse) });
        body.velocity.add_scaled(&change, 1.0);
    }
}

/// The most that an impulse across `normal` can move the body at `point`.
fn sideways_mobility(body: &Body, point: &Vec3, normal: &Vec3) -> f64 {
    let tangent = perpendicular(normal);
    body.inverse_effective_mass(point, &tangent) + body.inverse_effective_mass(point, &normal.cross(&tangent))
        - body.inverse_mass()
}

impl Contact {
    pub fn new(
        blend: Blend,
        rigid: Option<(Id<Body>, &Body)>,
        at: &crate::physics::collision::Proximity,
        friction: f64,
        particles: &[Particle],
    ) -> Self {
        let own: f64 =
            blend.iter().map(|&(index, weight)| weight * weight * particles[index].inverse_mass).sum();
        let (along, across) = rigid.filter(|(_, body)| body.is_dynamic()).map_or((0.0, 0.0), |(_, body)| {
            (
                body.inverse_effective_mass(&at.point, &at.normal),
                sideways_mobility(body, &at.point, &at.normal),
            )
        });
        Self {
            blend,
            rigid: rigid.map(|(id, _)| id),
            point: at.point,
            normal: at.normal,
            gap: at.separation,
            friction,
            normal_mass: 1.0 / (own + along),
            sliding_mass: 1.0 / (own + across),
            push: 0.0,
            drag: Vec3::zeros(),
        }
    }

    pub fn rigid_body(&self) -> Option<Id<Body>> {
        self.rigid
    }

    pub fn touching_points(&self) -> Option<[Vec3; 2]> {
        (self.gap < TOUCHING).then(|| [self.point + self.normal * self.gap, self.point])
    }

    #[inline]
    fn velocity(&self, particles: &[Particle], rigid: &[Body]) -> Vec3 {
        let other = self.rigid.map_or(Vec3::zeros(), |body| rigid[body.index()].velocity_at(&self.point));
        self.blend.iter().fold(-other, |sum, &(index, weight)| sum + particles[index].velocity * weight)
    }

    #[inline]
    pub fn solve(&mut self, particles: &mut [Particle], rigid: &mut [Body], h: f64) {
        let velocity = self.velocity(particles, rigid);
        let parting = velocity.dot(&self.normal);
        let allowed =
            if self.gap > 0.0 { self.gap / h } else { (RECOVERY * self.gap / h).max(-RECOVERY_SPEED) };
        let push = (self.push - (parting + allowed) * self.normal_mass).max(0.0);
        if push == 0.0 && self.push == 0.0 {
            return;
        }
        let drag = (self.drag - (velocity - self.normal * parting) * self.sliding_mass)
            .cap_magnitude(self.friction * push);
        let impulse = self.normal * (push - self.push) + drag - self.drag;
        (self.push, self.drag) = (push, drag);
        for &(index, weight) in &self.blend {
            particles[index].velocity += impulse * (weight * particles[index].inverse_mass);
        }
        if let Some(body) = self.rigid {
            push_body(&mut rigid[body.index()], &self.point, -impulse);
        }
    }

    /// Ends a substep.
    #[inline]
    pub fn advance(&mut self, particles: &[Particle], rigid: &[Body], h: f64) {
        self.gap += self.velocity(particles, rigid).dot(&self.normal) * h;
        (self.push, self.drag) = (0.0, Vec3::zeros());
    }
}

#[derive(Clone)]
pub struct Anchor {
    particle: usize,
    pub body: Id<Body>,
    /// On the body, in its frame and in the world.
    local: Vec3,
    point: Vec3,
    /// From there to the particle.
    error: Vec3,
    /// Safe in any direction; 0 once the body has gone.
    mass: f64,
}

impl Anchor {
    pub fn new(particle: usize, body: Id<Body>, local: Vec3) -> Self {
        Self { particle, body, local, point: Vec3::zeros(), error: Vec3::zeros(), mass: 0.0 }
    }

    pub fn prepare(&mut self, particles: &[Particle], rigid: &[Body]) {
        let (particle, body) = (&particles[self.particle], &rigid[self.body.index()]);
        self.point = body.pose().point(&self.local);
        self.error = particle.position - self.point;
        let along_arm = body.pose().vector(&self.local.try_normalize(0.0).unwrap_or(Vec3::z()));
        let mobility = particle.inverse_mass + sideways_mobility(body, &self.point, &along_arm);
        self.mass = if body.is_present() { 1.0 / mobility } else { 0.0 };
    }

    fn velocity(&self, particles: &[Particle], rigid: &[Body]) -> Vec3 {
        particles[self.particle].velocity - rigid[self.body.index()].velocity_at(&self.point)
    }

    pub fn solve(&self, particles: &mut [Particle], rigid: &mut [Body], h: f64) {
        let impulse = (self.velocity(particles, rigid) + self.error * (RECOVERY / h)) * self.mass;
        particles[self.particle].velocity -= impulse * particles[self.particle].inverse_mass;
        push_body(&mut rigid[self.body.index()], &self.point, impulse);
    }

    pub fn advance(&mut self, particles: &[Particle], rigid: &[Body], h: f64) {
        self.error += self.velocity(particles, rigid) * h;
    }
}
