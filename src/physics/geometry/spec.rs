//! Convex solids as files describe them.

use serde::Deserialize;

use super::{Convex, Hull};
use crate::files::{Check, Range};
use crate::math::Vec3;

const SIZE: Range = Range(1e-4, 1e6);
const MOST_HULL_POINTS: usize = 256;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { size = [1.0, 1.0, 1.0] }")]
pub struct BoxSpec {
    /// Edge lengths along x, y and z, m.
    pub size: [f64; 3],
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { radius = 0.5 }")]
pub struct SphereSpec {
    pub radius: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { radius = 0.5, length = 1.0 }")]
pub struct CylinderSpec {
    pub radius: f64,
    /// Along the local z axis, m.
    #[serde(alias = "height")]
    pub length: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a list of `points`")]
pub struct HullSpec {
    /// The solid is the convex hull of these, m.
    pub points: Vec<[f64; 3]>,
    /// Adds each point's mirror image in the x-z plane.
    #[serde(default)]
    pub mirror: bool,
}

impl HullSpec {
    fn build(&self) -> Option<Hull> {
        let mirrored = self.points.iter().filter(|_| self.mirror).map(|&[x, y, z]| [x, -y, z]);
        let points: Vec<Vec3> = self.points.iter().copied().chain(mirrored).map(Vec3::from).collect();
        Hull::new(&points)
    }
}

/// The four shape keys of a table, of which it gives one. (serde cannot flatten them into that
/// table and still refuse unknown keys.)
pub struct SolidSpec<'a>(
    pub &'a Option<BoxSpec>,
    pub &'a Option<SphereSpec>,
    pub &'a Option<CylinderSpec>,
    pub &'a Option<HullSpec>,
);

impl SolidSpec<'_> {
    pub fn count(&self) -> usize {
        [self.0.is_some(), self.1.is_some(), self.2.is_some(), self.3.is_some()]
            .into_iter()
            .filter(|&given| given)
            .count()
    }

    pub fn validate(&self, check: &mut Check) {
        check.require("", self.count() == 1, "give exactly one shape: `box`, `sphere`, `cylinder` or `hull`");
        if let Some(cuboid) = self.0 {
            check.each_within("box.size", &cuboid.size, SIZE);
        }
        if let Some(sphere) = self.1 {
            check.within("sphere.radius", sphere.radius, SIZE);
        }
        if let Some(cylinder) = self.2 {
            check.within("cylinder.radius", cylinder.radius, SIZE);
            check.within("cylinder.length", cylinder.length, SIZE);
        }
        if let Some(hull) = self.3 {
            let is_small = hull.points.len() <= MOST_HULL_POINTS;
            check.require("hull.points", is_small, format!("a hull has at most {MOST_HULL_POINTS} points"));
            let is_solid = is_small && hull.build().is_some();
            check.require("hull.points", is_solid, "a hull needs four points that are not in one plane");
        }
    }

    /// The spec must have passed `validate`.
    pub fn build(&self) -> Convex {
        match self {
            Self(Some(cuboid), ..) => Convex::cuboid(cuboid.size.into()),
            Self(_, Some(sphere), ..) => Convex::sphere(sphere.radius),
            Self(_, _, Some(cylinder), _) => Convex::cylinder(cylinder.radius, cylinder.length),
            Self(.., hull) => {
                Convex::hull(hull.as_ref().and_then(HullSpec::build).expect("a validated shape"))
            }
        }
    }
}
