//! The forces with which bodies pressed on each other in the last step, for a picture to show.
#![cfg_attr(not(feature = "view"), allow(dead_code))]

use super::World;
use crate::math::Vec3;
use crate::physics::Id;
use crate::physics::dynamics::{Body, Motion};

#[derive(Clone, Copy, Default)]
pub struct ContactForce {
    pub body: Id<Body>,
    pub point: Vec3,
    /// It points at `body`, and the force is on that, N.
    pub normal: Vec3,
    pub force: Vec3,
    /// Of the body's surface there, m/s.
    pub velocity: Vec3,
    /// Of its centre of mass, m/s.
    pub body_speed: f64,
    /// Whether it is of a tyre or a shoe, on something that never moves.
    pub is_tread: bool,
}

impl World {
    /// Those of tyres and shoes, and if asked those of hard bodies.
    pub fn contact_forces(&self, of_hard_bodies: bool) -> impl Iterator<Item = ContactForce> {
        let press = move |[body, other]: [Id<Body>; 2],
                          point: Vec3,
                          axes: &[Vec3; 3],
                          impulse: Vec3,
                          is_soft: bool| ContactForce {
            body,
            point,
            normal: axes[2],
            force: (axes[0] * impulse.x + axes[1] * impulse.y + axes[2] * impulse.z) / self.dt,
            velocity: self[body].velocity_at(&point),
            body_speed: self[body].velocity.linear.norm(),
            is_tread: is_soft && self[other].motion() == Motion::Static,
        };
        let pads = self.system.compliant_contacts.iter().map(move |pad| {
            press(
                pad.bodies,
                pad.point,
                &pad.axes,
                pad.friction_impulse.push(pad.corner_impulses.sum()),
                true,
            )
        });
        let contacts = self.system.point_contacts.iter().map(move |contact| {
            let mut press =
                press(contact.bodies, contact.point, &contact.axes, contact.impulse, contact.rotor.is_some());
            if let Some(rotor) = contact.rotor {
                let hub = &self[press.body];
                let spin = self[rotor.shaft].speed - rotor.axis.dot(&hub.velocity.angular);
                press.velocity += rotor.axis.cross(&(contact.point - hub.pose().position)) * spin;
            }
            press
        });
        let patches =
            self.system.contact_constraints.iter().take_while(move |_| of_hard_bodies).map(move |patch| {
                press(
                    patch.bodies,
                    patch.point,
                    &patch.axes,
                    patch.friction_impulse.xy().push(patch.impulses.sum()),
                    false,
                )
            });
        pads.chain(contacts).chain(patches).filter(|press| press.force != Vec3::zeros())
    }
}
