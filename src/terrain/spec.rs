//! The terrain file.

use serde::Deserialize;

use crate::files::{Check, FRACTION, Format, NOT_NEGATIVE, Range, Shaped, Validate, shaped_tables, unknown};
use crate::physics::geometry::{ShapeSpec, Up};
use crate::visual::Colour;

pub const FRICTION: Range = Range(0.0, 10.0);
/// Coordinates in the world, m.
pub const PLACE: Range = Range(-1e7, 1e7);
const MOST_OBSTACLES: u32 = 20_000;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TerrainSpec {
    #[serde(default, rename = "format")]
    _format: Format,
    #[serde(default)]
    pub description: String,
    pub ground: GroundSpec,
    /// The first covers the ground, and any obstacle that names none.
    #[serde(default)]
    pub material: Vec<MaterialSpec>,
    #[serde(default, deserialize_with = "shaped_tables")]
    pub obstacle: Vec<ObstacleSpec>,
    #[serde(default)]
    pub spawn: SpawnSpec,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct GroundSpec {
    pub plane: Option<PlaneSpec>,
    /// An OBJ or PLY file.
    pub mesh: Option<String>,
    /// Scales the mesh about its origin to this size along the world's axes, m.
    pub size: Option<[f64; 3]>,
    /// The mesh file's upward axis.
    #[serde(default)]
    pub up: Up,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table such as { grade = 0.0 }")]
pub struct PlaneSpec {
    /// Rise over run along +x.
    pub grade: f64,
    /// Rise over run along +y.
    pub cross_grade: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct MaterialSpec {
    pub name: String,
    /// The Coulomb coefficient, which a tyre's grip scales.
    pub friction: f64,
    /// Speed out over speed in, for an impact.
    pub restitution: f64,
    #[serde(alias = "color")]
    pub colour: Colour,
}

impl Default for MaterialSpec {
    fn default() -> Self {
        Self { name: "asphalt".into(), friction: 0.9, restitution: 0.0, colour: [0.42, 0.42, 0.43] }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ObstacleSpec {
    pub shape: ShapeSpec,
    #[serde(default)]
    pub position: [f64; 3],
    /// Roll, pitch and yaw, rad.
    #[serde(default)]
    pub rotation: [f64; 3],
    pub material: Option<String>,
    #[serde(default)]
    pub repeat: RepeatSpec,
}

/// A row of copies.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { count = 5, step = [2.0, 0.0, 0.0] }")]
#[non_exhaustive]
pub struct RepeatSpec {
    /// With the original.
    pub count: u32,
    /// From each copy to the next, m.
    pub step: [f64; 3],
}

impl RepeatSpec {
    /// `count` in all, `step` apart.
    pub fn new(count: u32, step: [f64; 3]) -> Self {
        Self { count, step }
    }
}

impl Default for RepeatSpec {
    fn default() -> Self {
        Self { count: 1, step: [0.0; 3] }
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct SpawnSpec {
    /// Of the vehicle's centre of mass, m. By default the origin, or the middle of a mesh that is not there.
    pub position: Option<[f64; 2]>,
    /// Anticlockwise from +x, rad.
    pub heading: f64,
    /// The settled vehicle is lifted this far, and falls at time zero, m.
    pub drop: f64,
}

impl Shaped for ObstacleSpec {
    const KEYS: &'static [&'static str] = ShapeSpec::KEYS;
}

impl Validate for TerrainSpec {
    fn validate(&self, check: &mut Check) {
        check.table("ground", &self.ground);
        check.tables("material", &self.material);
        check.tables("obstacle", &self.obstacle);
        check.each_within("spawn.position", &self.spawn.position.unwrap_or_default(), PLACE);
        check.within("spawn.drop", self.spawn.drop, Range(0.0, 1000.0));
        let names: Vec<&str> = self.material.iter().map(|material| material.name.as_str()).collect();
        let mut copies: u32 = 0;
        for (index, obstacle) in self.obstacle.iter().enumerate() {
            if let Some(name) = obstacle.material.as_deref().filter(|name| !names.contains(name)) {
                check.require(
                    &format!("obstacle.{index}.material"),
                    false,
                    unknown("material", name, &names),
                );
            }
            copies = copies.saturating_add(obstacle.repeat.count);
            let cause = format!("a terrain has at most {MOST_OBSTACLES} obstacles");
            check.require(&format!("obstacle.{index}"), copies <= MOST_OBSTACLES, cause);
        }
    }
}

impl Validate for GroundSpec {
    fn validate(&self, check: &mut Check) {
        check.require(
            "",
            self.plane.is_some() != self.mesh.is_some(),
            "the ground is either a `plane` or a `mesh`",
        );
        if let Some(plane) = self.plane {
            check.within("plane.grade", plane.grade, Range(-10.0, 10.0));
            check.within("plane.cross_grade", plane.cross_grade, Range(-10.0, 10.0));
            check.require("size", self.size.is_none(), "`size` is for a mesh; a plane has no edge");
        }
        check.each_within("size", &self.size.unwrap_or_default(), NOT_NEGATIVE);
    }
}

impl Validate for MaterialSpec {
    fn validate(&self, check: &mut Check) {
        check.within("friction", self.friction, FRICTION);
        check.within("restitution", self.restitution, FRACTION);
        check.each_within("colour", &self.colour, FRACTION);
    }
}

impl Validate for ObstacleSpec {
    fn validate(&self, check: &mut Check) {
        self.shape.validate(check);
        check.each_within("position", &self.position, PLACE);
    }
}
