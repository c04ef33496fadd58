//! A linkage as straight rods, for drawing.

use super::mechanism::{Mechanism, PROBE};
use super::mounts::{Carrier, Mount};
use super::spec::LinkageSpec;
use crate::math::Vec3;
use crate::physics::dynamics::CornerPose;

/// What a rod stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RodKind {
    /// A link, a tie rod, a push rod, a leg of an arm, or a spoke of the upright.
    Link,
    /// A spring, a damper or a strut.
    Spring,
    /// An edge of a rocker.
    Rocker,
}

/// A straight part of the left side's linkage.
#[derive(Clone, Copy, Debug)]
pub struct Rod {
    pub ends: [RodEnd; 2],
    pub kind: RodKind,
}

/// An end of a rod. Its motion is exact on the chassis, the rack and the upright, and right to first order on
/// arms and rockers.
#[derive(Clone, Copy, Debug, Default)]
pub struct RodEnd {
    /// Its position at rest, relative to the wheel centre at rest, in chassis axes, m.
    pub point: Vec3,
    /// The share of the upright's motion that it follows: 0 on the chassis, 1 on the upright.
    pub upright_share: f64,
    /// `point` in the upright's axes. The two differ if the vehicle rests away from its hard points.
    pub upright_point: Vec3,
    /// The motion per unit of travel that `upright_share` leaves out, which is all of a rocker's.
    pub per_travel: Vec3,
    /// The motion per unit of rack that `upright_share` leaves out, which is all of the rack's own.
    pub per_rack: Vec3,
}

impl RodEnd {
    /// Its position relative to the wheel centre at rest, in chassis axes, m.
    pub fn at(&self, pose: &CornerPose, rack: f64) -> Vec3 {
        let carried = pose.position + pose.rotation * self.upright_point;
        self.point.lerp(&carried, self.upright_share)
            + self.per_travel * pose.position.z
            + self.per_rack * rack
    }
}

/// The end that is fixed to the chassis at `point`, relative to the wheel centre's hard point.
fn fixed_end(mechanism: &Mechanism, point: Vec3) -> RodEnd {
    let rest = &mechanism.rest.pose;
    let point = point - rest.centre;
    RodEnd { point, upright_point: rest.rotation.inverse() * point, ..RodEnd::default() }
}

fn moving_end(mechanism: &Mechanism, mount: &Mount) -> RodEnd {
    let rest = &mechanism.rest;
    let point = mount.at(&rest.pose).unwrap_or(mount.point);
    let end = fixed_end(mechanism, point);
    // For travel and for rack: the mount's velocity, and that of the upright's point at the same place.
    let [travel, rack] = [rest.per_travel, rest.per_rack].map(|velocity| {
        let pose = rest.pose.moved(&(velocity * PROBE));
        [mount.at(&pose).unwrap_or(point), pose.carry(&end.upright_point)].map(|to| (to - point) / PROBE)
    });
    let upright_share = match mount.carrier {
        Carrier::Upright => return RodEnd { upright_share: 1.0, ..end },
        Carrier::Rocker(_) => 0.0,
        _ => (travel[0].dot(&travel[1]) / travel[1].norm_squared().max(1e-12)).clamp(0.0, 1.0),
    };
    let [per_travel, per_rack] = [travel, rack].map(|[own, carried]| own - carried * upright_share);
    RodEnd { upright_share, per_travel, per_rack, ..end }
}

/// The rods of a spec and of the mechanism that it assembles to.
pub(super) fn rods(spec: &LinkageSpec, mechanism: &Mechanism) -> Vec<Rod> {
    let fixed = |point| fixed_end(mechanism, spec.local(point));
    let upright =
        |point| moving_end(mechanism, &Mount { carrier: Carrier::Upright, point: spec.local(point) });
    let mut links = Vec::new();
    let mut joints = Vec::new();
    for (_, wishbone) in spec.wishbones() {
        links.extend([wishbone.front, wishbone.rear].map(|pivot| [fixed(pivot), upright(wishbone.outer)]));
        joints.push(wishbone.outer);
    }
    if let Some(arm) = &spec.trailing_arm {
        joints.extend([Some(arm.pivot), arm.second_pivot].into_iter().flatten());
    }
    for link in &spec.link {
        links.push([fixed(link.inner), upright(link.outer)]);
        joints.push(link.outer);
    }
    if let Some(rod) = &spec.tie_rod {
        links.push([RodEnd { per_rack: Vec3::y(), ..fixed(rod.inner) }, upright(rod.outer)]);
        joints.push(rod.outer);
    }
    joints.extend(spec.strut.as_ref().map(|strut| strut.bottom));
    links.extend(joints.into_iter().map(|joint| [upright(joint), upright(spec.wheel_centre)]));

    let mut rods: Vec<_> = links.into_iter().map(|ends| Rod { ends, kind: RodKind::Link }).collect();
    let mut add = |kind, ends: [RodEnd; 2]| {
        let is_same = |rod: &Rod| rod.ends.map(|end| end.point) == ends.map(|end| end.point);
        if ends[0].point != ends[1].point && !rods.iter().any(is_same) {
            rods.push(Rod { ends, kind });
        }
    };
    if let Some(strut) = &spec.strut {
        add(RodKind::Spring, [fixed(strut.top), upright(strut.bottom)]);
    }
    for element in mechanism.elements.iter().flatten() {
        let end = moving_end(mechanism, &element.mount);
        add(RodKind::Spring, [fixed_end(mechanism, element.chassis), end]);
        if let (Carrier::Rocker(rocker), Some(points)) = (&element.mount.carrier, &spec.rocker) {
            let inner = Mount { point: spec.local(points.rod_inner), ..element.mount.clone() };
            let (pivot, inner) = (fixed(points.pivot), moving_end(mechanism, &inner));
            add(RodKind::Link, [inner, moving_end(mechanism, &rocker.rod_outer)]);
            [[pivot, inner], [pivot, end], [inner, end]]
                .into_iter()
                .for_each(|ends| add(RodKind::Rocker, ends));
        }
    }
    rods
}
