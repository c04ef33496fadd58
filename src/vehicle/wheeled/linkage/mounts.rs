//! The spring, the damper and the rocker, which follow the upright's pose in closed form.

use super::constraints::{Hinge, UprightPose};
use super::spec::{ElementSpec, LinkageSpec, Refusal, RockerSpec};
use crate::math::{Quat, Vec3};

/// A hard point on a moving part.
#[derive(Clone)]
pub(super) struct Mount {
    pub carrier: Carrier,
    pub point: Vec3,
}

/// A moving part that can carry a mount.
#[derive(Clone)]
pub(super) enum Carrier {
    Upright,
    Wishbone(Hinge),
    Link { index: usize, inner: Vec3, outer: Vec3, pins: Option<[Vec3; 2]> },
    Rocker(Box<Rocker>),
}

#[derive(Clone)]
pub(super) struct Rocker {
    /// The circle of the rod's inner end.
    hinge: Hinge,
    pub rod_outer: Mount,
}

/// A spring or a damper.
#[derive(Clone)]
pub(super) struct Element {
    /// The key of the table that gives its ends.
    pub key: &'static str,
    pub chassis: Vec3,
    pub mount: Mount,
}

/// The cosine and sine of the angle θ for which `a`·cos θ + `b`·sin θ = `c`. Of the two roots, it is the
/// one where the left side's slope has the sign of `branch`. `None` from the dead centre where they meet.
fn solve_angle(a: f64, b: f64, c: f64, branch: f64) -> Option<(f64, f64)> {
    let square = a * a + b * b;
    let slope = (square - c * c).sqrt().copysign(branch);
    (square > c * c).then(|| ((a * c + b * slope) / square, (b * c - a * slope) / square))
}

/// Rotates `vector` about the unit `axis` by the angle with this cosine and sine.
fn rotate(vector: &Vec3, axis: &Vec3, (cos, sin): (f64, f64)) -> Vec3 {
    let along = axis * axis.dot(vector);
    along + (vector - along) * cos + axis.cross(vector) * sin
}

impl Mount {
    /// The hard point `point` on the part named `on`. `key` is where the file gives that name.
    pub fn new(spec: &LinkageSpec, key: &str, on: &str, point: [f64; 3]) -> Result<Self, Refusal> {
        let mut carriers = vec![("upright".to_owned(), Carrier::Upright)];
        for (key, wishbone) in spec.wishbones() {
            carriers.push((key.into(), Carrier::Wishbone(Hinge::of_wishbone(spec, wishbone))));
        }
        carriers.extend(spec.strut.as_ref().map(|_| ("strut".into(), Carrier::Upright)));
        carriers.extend(spec.trailing_arm.as_ref().map(|_| ("trailing_arm".into(), Carrier::Upright)));
        for (index, link) in spec.link.iter().enumerate() {
            let (inner, outer) = (spec.local(link.inner), spec.local(link.outer));
            let pins = link.universal_joint.map(|pins| pins.map(|pin| Vec3::from(pin).normalize()));
            carriers.push((spec.link_name(index), Carrier::Link { index, inner, outer, pins }));
        }
        if let Some(rocker) = spec.rocker.as_ref().filter(|_| key != ROD_KEY) {
            carriers.push(("rocker".into(), Carrier::Rocker(Box::new(Rocker::new(spec, rocker)?))));
        }
        match carriers.iter().find(|(name, _)| name == on) {
            Some((_, carrier)) => Ok(Self { carrier: carrier.clone(), point: spec.local(point) }),
            None => {
                let names: Vec<_> = carriers.iter().map(|(name, _)| format!("`{name}`")).collect();
                Err((key.into(), format!("`{key}` must be one of {}, but is `{on}`", names.join(", "))))
            }
        }
    }

    /// Where the mount is when the upright is at `pose`. The error names the part that cannot follow.
    pub fn at(&self, pose: &UprightPose) -> Result<Vec3, Locked> {
        match &self.carrier {
            Carrier::Upright => Ok(pose.carry(&self.point)),
            Carrier::Wishbone(Hinge { centre, axis, radius }) => {
                let now = (pose.carry(&(centre + radius)) - centre) / radius.norm_squared();
                let angle = (radius.dot(&now), axis.cross(radius).dot(&now));
                Ok(centre + rotate(&(self.point - centre), axis, angle))
            }
            Carrier::Link { index, inner, outer, pins } => {
                let (before, now) = ((outer - inner).normalize(), (pose.carry(outer) - inner).normalize());
                let halfway = nalgebra::Quaternion::from_parts(1.0 + before.dot(&now), before.cross(&now));
                let swing = Quat::new_normalize(halfway);
                let offset = swing * (self.point - inner);
                let Some([fixed, moving]) = pins else { return Ok(inner + offset) };
                // The link twists so that the angle between the pins stays as it was.
                let pin = swing * moving;
                let along = now * now.dot(&pin);
                let twist = solve_angle(
                    (pin - along).dot(fixed),
                    now.cross(&pin).dot(fixed),
                    (moving - along).dot(fixed),
                    before.cross(moving).dot(fixed),
                );
                Ok(inner + rotate(&offset, &now, twist.ok_or(Locked::UniversalJoint(*index))?))
            }
            Carrier::Rocker(rocker) => {
                let Hinge { centre, axis, .. } = &rocker.hinge;
                Ok(centre + rotate(&(self.point - centre), axis, rocker.angle(pose)?))
            }
        }
    }
}

/// The key that names the part which works the rocker's rod. That part cannot be the rocker itself.
const ROD_KEY: &str = "rocker.rod_on";

/// A joint that has reached a dead centre.
#[derive(Clone, Copy)]
pub(super) enum Locked {
    Rocker,
    /// The universal joint of the link with this index.
    UniversalJoint(usize),
}

impl Locked {
    /// The refusal, given the travel and rack in words.
    pub fn refusal(self, place: &str) -> Refusal {
        match self {
            Self::Rocker => ("rocker".into(), format!("`rocker` locks or goes over centre {place}")),
            Self::UniversalJoint(index) => {
                (format!("link.{index}"), format!("the universal joint of `link.{index}` locks {place}"))
            }
        }
    }
}

impl Rocker {
    fn new(spec: &LinkageSpec, rocker: &RockerSpec) -> Result<Self, Refusal> {
        let rod_outer = Mount::new(spec, ROD_KEY, &rocker.rod_on, rocker.rod_outer)?;
        let (pivot, inner) = (spec.local(rocker.pivot), spec.local(rocker.rod_inner));
        let normal = (inner - pivot).cross(&(rod_outer.point - pivot));
        let axis = rocker.second_pivot.map_or(normal, |point| spec.local(point) - pivot);
        let hinge = Hinge::new(pivot, axis, inner);
        let leverage =
            hinge.axis.cross(&hinge.radius).normalize().dot(&(rod_outer.point - inner).normalize());
        match leverage.abs() > 1e-4 {
            true => Ok(Self { hinge, rod_outer }),
            false => Err(Locked::Rocker.refusal("at the hard points, where its rod has no lever arm")),
        }
    }

    /// The cosine and sine of the rocker's rotation from the hard points, which keeps the rod's length.
    fn angle(&self, pose: &UprightPose) -> Result<(f64, f64), Locked> {
        let Hinge { centre, axis, radius } = &self.hinge;
        let (before, now) = (self.rod_outer.point - centre, self.rod_outer.at(pose)? - centre);
        let tangent = axis.cross(radius);
        let reach = radius.dot(&before) + (now.norm_squared() - before.norm_squared()) / 2.0;
        solve_angle(radius.dot(&now), tangent.dot(&now), reach, tangent.dot(&before)).ok_or(Locked::Rocker)
    }
}

impl Element {
    /// The spring and the damper, with their defaults. `None` stands for a motion ratio of 1.
    pub fn spring_and_damper(spec: &LinkageSpec) -> Result<[Option<Self>; 2], Refusal> {
        let given = |key: &'static str, element: &Option<ElementSpec>| {
            let Some(element) = element else { return Ok(None) };
            let mount = Mount::new(spec, &format!("{key}.on"), &element.on, element.mount)?;
            Ok::<_, Refusal>(Some(Self { key, chassis: spec.local(element.chassis), mount }))
        };
        let (spring, damper) = (given("spring", &spec.spring)?, given("damper", &spec.damper)?);
        let strut = spec.strut.as_ref().map(|strut| Self {
            key: "strut",
            chassis: spec.local(strut.top),
            mount: Mount { carrier: Carrier::Upright, point: spec.local(strut.bottom) },
        });
        Ok([[&spring, &strut, &damper], [&damper, &strut, &spring]]
            .map(|choices| choices.into_iter().flatten().next().cloned()))
    }

    pub fn length(&self, pose: &UprightPose) -> Result<f64, Locked> {
        Ok((self.mount.at(pose)? - self.chassis).norm())
    }
}
