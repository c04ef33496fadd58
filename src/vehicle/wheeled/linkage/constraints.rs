//! The five constraints that a linkage's parts put on the upright, and their Jacobian.
//!
//! Points are relative to the wheel centre's hard point. The upright's velocity is that of the wheel centre,
//! then its angular velocity, both in chassis axes.

use super::spec::{CONSTRAINT_COUNT, LinkageSpec, WishboneSpec};
use crate::math::{Quat, Vec3, tangent_basis};

pub(super) type Vec6 = nalgebra::Vector6<f64>;
pub(super) type Mat6 = nalgebra::Matrix6<f64>;

/// The row of the Jacobian that holds the wheel centre's height.
pub(super) const TRAVEL_ROW: usize = CONSTRAINT_COUNT;
/// A row whose scaled distance from the span of the earlier rows is below this depends on them.
const MIN_INDEPENDENCE: f64 = 1e-4;

/// The upright's displacement and rotation from the hard points.
#[derive(Clone, Copy, Default)]
pub(super) struct UprightPose {
    pub centre: Vec3,
    pub rotation: Quat,
}

impl UprightPose {
    /// Where the upright has carried the hard point `point`.
    pub fn carry(&self, point: &Vec3) -> Vec3 {
        self.centre + self.rotation * point
    }

    /// The pose after a small `motion`: a displacement, then a rotation vector.
    pub fn moved(&self, motion: &Vec6) -> Self {
        let turn = nalgebra::Quaternion::from_parts(1.0, angular(motion) / 2.0);
        let rotation = Quat::new_normalize(turn * self.rotation.quaternion());
        Self { centre: self.centre + linear(motion), rotation }
    }
}

pub(super) fn linear(motion: &Vec6) -> Vec3 {
    Vec3::new(motion[0], motion[1], motion[2])
}

pub(super) fn angular(motion: &Vec6) -> Vec3 {
    Vec3::new(motion[3], motion[4], motion[5])
}

/// The circle on which a point swings about an axis.
#[derive(Clone, Copy)]
pub(super) struct Hinge {
    /// The point of the axis that is nearest to the swinging point.
    pub centre: Vec3,
    pub axis: Vec3,
    /// From `centre` to the swinging point, at the hard points.
    pub radius: Vec3,
}

impl Hinge {
    pub fn new(pivot: Vec3, axis: Vec3, point: Vec3) -> Self {
        let axis = axis.normalize();
        let centre = pivot + axis * axis.dot(&(point - pivot));
        Self { centre, axis, radius: point - centre }
    }

    pub fn of_wishbone(spec: &LinkageSpec, wishbone: &WishboneSpec) -> Self {
        let front = spec.local(wishbone.front);
        Self::new(front, spec.local(wishbone.rear) - front, spec.local(wishbone.outer))
    }
}

/// What a constraint holds between a point of the chassis and a point of the upright.
#[derive(Clone, Copy)]
enum Kind {
    /// Their distance.
    Distance(f64),
    /// Their distance, while the rack moves the point of the chassis.
    TieRod(f64),
    /// No offset along this direction of the chassis.
    ChassisPlane(Vec3),
    /// No offset along this direction of the upright.
    UprightPlane(Vec3),
}

struct Constraint {
    /// The index of the part that imposes it.
    part: usize,
    chassis: Vec3,
    upright: Vec3,
    kind: Kind,
}

/// A part that locates the upright, as errors report it.
pub(super) struct Part {
    pub key: String,
    pub name: String,
    /// The point of the chassis about which the part swings, and the point of the upright that it reaches.
    ends: [Vec3; 2],
}

/// The constraints' errors and derivatives at one pose.
pub(super) struct Linearisation {
    pub error: Vec6,
    pub jacobian: Mat6,
    /// The derivative of `error` with respect to the rack.
    pub per_rack: Vec6,
}

#[derive(Default)]
pub(super) struct Constraints {
    parts: Vec<Part>,
    rows: Vec<Constraint>,
}

impl Constraints {
    /// The constraints of a spec whose parts are valid.
    pub fn new(spec: &LinkageSpec) -> Self {
        let mut all = Self::default();
        for (key, wishbone) in spec.wishbones() {
            let Hinge { centre, axis, radius } = Hinge::of_wishbone(spec, wishbone);
            let ends = [centre, centre + radius];
            all.add_part(key, key, ends);
            all.add_rows(ends, &[Kind::Distance(radius.norm()), Kind::ChassisPlane(axis)]);
        }
        if let Some(strut) = &spec.strut {
            let ends = [strut.top, strut.bottom].map(|point| spec.local(point));
            let [across, other, _] = tangent_basis((ends[0] - ends[1]).normalize());
            all.add_part("strut", "strut", ends);
            all.add_rows(ends, &[across, other].map(Kind::UprightPlane));
        }
        if let Some(arm) = &spec.trailing_arm {
            let pivot = spec.local(arm.pivot);
            all.add_part("trailing_arm", "trailing_arm", [pivot, Vec3::zeros()]);
            all.add_rows([pivot; 2], &[Vec3::x(), Vec3::y(), Vec3::z()].map(Kind::ChassisPlane));
            if let Some(second) = arm.second_pivot.map(|point| spec.local(point)) {
                let [across, other, _] = tangent_basis((second - pivot).normalize());
                all.add_rows([second; 2], &[across, other].map(Kind::ChassisPlane));
            }
        }
        for (index, link) in spec.link.iter().enumerate() {
            let ends = [link.inner, link.outer].map(|point| spec.local(point));
            all.add_part(&format!("link.{index}"), &spec.link_name(index), ends);
            all.add_rows(ends, &[Kind::Distance((ends[1] - ends[0]).norm())]);
        }
        if let Some(rod) = &spec.tie_rod {
            let ends = [rod.inner, rod.outer].map(|point| spec.local(point));
            all.add_part("tie_rod", "tie_rod", ends);
            all.add_rows(ends, &[Kind::TieRod((ends[1] - ends[0]).norm())]);
        }
        debug_assert_eq!(all.rows.len(), CONSTRAINT_COUNT, "validation counts the constraints");
        all
    }

    fn add_part(&mut self, key: &str, name: &str, ends: [Vec3; 2]) {
        self.parts.push(Part { key: key.into(), name: name.into(), ends });
    }

    /// Adds constraints to the last part.
    fn add_rows(&mut self, [chassis, upright]: [Vec3; 2], kinds: &[Kind]) {
        let part = self.parts.len() - 1;
        self.rows.extend(kinds.iter().map(|&kind| Constraint { part, chassis, upright, kind }));
    }

    /// The length of the shortest part, which is the scale on which the motion curves, m.
    pub fn length_scale(&self) -> f64 {
        self.parts.iter().map(|part| (part.ends[1] - part.ends[0]).norm()).fold(f64::INFINITY, f64::min)
    }

    /// Linearises the constraints, and a sixth that holds the wheel centre `height` above its hard point.
    pub fn linearise(&self, pose: &UprightPose, height: f64, rack: f64) -> Linearisation {
        let (mut error, mut jacobian, mut per_rack) = (Vec6::zeros(), Mat6::zeros(), Vec6::zeros());
        for (row, constraint) in self.rows.iter().enumerate() {
            let point = pose.carry(&constraint.upright);
            let offset = point - constraint.chassis;
            // Each constraint is a force along `normal` through `through`.
            let (normal, through);
            (normal, through, error[row]) = match constraint.kind {
                Kind::Distance(length) => (offset.normalize(), point, offset.norm() - length),
                Kind::TieRod(length) => {
                    let offset = offset - Vec3::y() * rack;
                    per_rack[row] = -offset.y / offset.norm();
                    (offset.normalize(), point, offset.norm() - length)
                }
                Kind::ChassisPlane(normal) => (normal, point, offset.dot(&normal)),
                Kind::UprightPlane(normal) => {
                    let normal = pose.rotation * normal;
                    (normal, constraint.chassis, offset.dot(&normal))
                }
            };
            let moment = (through - pose.centre).cross(&normal);
            for axis in 0..3 {
                (jacobian[(row, axis)], jacobian[(row, axis + 3)]) = (normal[axis], moment[axis]);
            }
        }
        (error[TRAVEL_ROW], jacobian[(TRAVEL_ROW, 2)]) = (pose.centre.z - height, 1.0);
        Linearisation { error, jacobian, per_rack }
    }

    /// The first row of the Jacobian at the hard points that depends on the earlier ones, by Gram-Schmidt.
    pub fn dependent_row(&self) -> Option<usize> {
        let jacobian = self.linearise(&UprightPose::default(), 0.0, 0.0).jacobian;
        let levers = self.rows.iter().flat_map(|row| [row.chassis.norm(), row.upright.norm()]);
        let lever = levers.fold(0.0, f64::max).min(1.0);
        let mut basis: Vec<Vec6> = Vec::new();
        (0..=TRAVEL_ROW).find(|&row| {
            let scaled = Vec6::from_fn(|axis, _| jacobian[(row, axis)] / if axis < 3 { 1.0 } else { lever });
            let rest = basis.iter().fold(scaled, |rest, unit| rest - unit * unit.dot(&rest));
            basis.push(rest.normalize());
            rest.norm() < MIN_INDEPENDENCE
        })
    }

    /// The part that imposes `row`, or the first part for the travel's row.
    pub fn part_of(&self, row: usize) -> &Part {
        &self.parts[self.rows.get(row).map_or(0, |row| row.part)]
    }

    /// The part that swings fastest when the upright has `velocity`. Next to a dead centre, that is the part
    /// which has run out of reach, since it swings while the travel stands still.
    pub fn fastest_part(&self, pose: &UprightPose, velocity: &Vec6) -> &Part {
        let swing = |part: &Part| {
            let lever = pose.rotation * part.ends[1];
            let span = pose.centre + lever - part.ends[0];
            span.cross(&(linear(velocity) + angular(velocity).cross(&lever))).norm() / span.norm_squared()
        };
        self.parts
            .iter()
            .fold(&self.parts[0], |best, part| if swing(part) > swing(best) { part } else { best })
    }
}
