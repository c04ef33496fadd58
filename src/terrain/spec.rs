//! The tables of a terrain file, and their validation.

use schemars::JsonSchema;
use serde::Deserialize;

use super::generators::{HillsSpec, RoadSpec};
use super::limits::WORLD_COORDINATE;
use super::material::MaterialSpec;
use super::roads::opendrive::RouteSpec;
use super::roads::track::TrackSpec;
use super::scenery::{MAX_TABLES, ScenerySpec};
use super::trail::{MAX_TRAILS, TrailSpec};
use crate::files::{ANGLE, Check, Format, Range, Shaped, Validate, shaped_tables, unknown};
use crate::shapes::{AllShapes, ShapeSpec, UpAxis};

const MAX_MATERIALS: usize = 256;
const MAX_OBSTACLES: u32 = 20_000;

/// A terrain file: the ground, its materials, the obstacles and the spawn point.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TerrainSpec {
    /// Version of the file format.
    #[schemars(extend("x-default" = "1"))]
    #[serde(default, rename = "format")]
    _format: Format,
    /// Name of a built-in terrain, or path of a terrain file, to inherit from. This file then lists only what
    /// it changes.
    #[serde(rename = "extends")]
    _extends: Option<String>,
    /// Keys to drop from the terrain that this file extends.
    #[serde(rename = "remove")]
    _remove: Option<Vec<String>>,
    /// One-line description of the terrain.
    #[serde(default)]
    pub description: String,
    /// Shape of the ground. Give one of `plane`, `mesh`, `heightmap`, `hills`, `road`, `circuit`, `crg` and
    /// `opendrive`. Each of the last three may also lie in a `heightmap` or in `hills`.
    pub ground: GroundSpec,
    /// Surface materials. The first covers all ground that no other material covers.
    #[schemars(extend("x-default" = "asphalt"))]
    #[serde(default)]
    pub material: Vec<MaterialSpec>,
    /// Static obstacles.
    #[serde(default, deserialize_with = "shaped_tables")]
    #[schemars(with = "Vec<ObstacleSpec>")]
    pub obstacle: Vec<ObstacleSpec>,
    /// Unpaved trails.
    #[serde(default)]
    pub trail: Vec<TrailSpec>,
    /// Trees, rocks, fences, cones, signs, walls, buildings and targets.
    #[serde(default)]
    pub scenery: Vec<ScenerySpec>,
    /// Still water that covers the low ground.
    pub water: Option<WaterSpec>,
    /// Where the vehicle starts.
    #[serde(default)]
    pub spawn: SpawnSpec,
}

/// Water, which drags on whatever wades through it. Nothing floats.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { level = 2.0 }")]
pub struct WaterSpec {
    /// Height of the water's surface.
    #[schemars(extend("x-unit" = "m"))]
    pub level: f64,
}

/// The shape of the ground.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct GroundSpec {
    /// An infinite plane through the origin, level or sloping.
    pub plane: Option<PlaneSpec>,
    /// Path of a triangle mesh: an OBJ, PLY, STL or glTF file.
    pub mesh: Option<String>,
    /// Path of a height map: a PNG, BMP, TIFF, ESRI ASCII grid or SRTM `.hgt` file.
    pub heightmap: Option<String>,
    /// Path of a circuit's centre line: a CSV, GPX or GeoJSON file. The first material is the track, and the
    /// second is the verge.
    pub circuit: Option<String>,
    /// How the `circuit` is built.
    pub track: Option<TrackSpec>,
    /// Path of an OpenCRG file. The first material is the road, and the second is the land beside it.
    pub crg: Option<String>,
    /// Path of an OpenDRIVE file. The materials are as for `crg`.
    pub opendrive: Option<String>,
    /// The route through the `opendrive` roads.
    pub route: Option<RouteSpec>,
    /// Hills generated from a seed. They need a `size`.
    pub hills: Option<HillsSpec>,
    /// A straight road along x, with the roughness of an ISO 8608 class.
    pub road: Option<RoadSpec>,
    /// Size of the ground along the world's x, y and z. For a plane, it is the area that the weight maps
    /// cover.
    #[schemars(extend("x-unit" = "m", "x-default" = "the size that the file gives"))]
    pub size: Option<[f64; 3]>,
    /// The axis that points up in the mesh file.
    #[schemars(extend("x-default" = "y for glTF, and z for the rest"))]
    pub up: Option<UpAxis>,
}

/// The slope of an infinite plane.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table such as { grade = 0.0 }")]
pub struct PlaneSpec {
    /// Slope along +x, as rise over run.
    pub grade: f64,
    /// Slope along +y, as rise over run.
    pub cross_grade: f64,
}

/// A static obstacle, or a row of them.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ObstacleSpec {
    #[schemars(flatten, with = "AllShapes")]
    pub shape: ShapeSpec,
    /// Position of the shape's origin in the world.
    #[schemars(extend("x-unit" = "m"))]
    #[serde(default)]
    pub position: [f64; 3],
    /// Orientation as roll, pitch and yaw.
    #[schemars(extend("x-unit" = "rad"))]
    #[serde(default)]
    pub rotation: [f64; 3],
    /// Name of one of the terrain's materials. An obstacle is rigid even if that material has a `soil`.
    #[schemars(extend("x-default" = "the first material"))]
    pub material: Option<String>,
    /// Repeats the obstacle in an evenly spaced row.
    #[serde(default)]
    #[schemars(with = "RepeatKeys")]
    pub repeat: RepeatSpec,
}

/// An evenly spaced row of copies of a body or an obstacle.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { count = 5, step = [2.0, 0.0, 0.0] }")]
#[non_exhaustive]
pub struct RepeatSpec {
    /// Number of copies, including the original.
    pub count: u32,
    /// Offset from each copy to the next, m.
    pub step: [f64; 3],
}

// Describes `RepeatSpec` in the schema, so that `JsonSchema` is not part of that public type's interface.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code)]
struct RepeatKeys {
    /// Number of copies, including the original.
    count: u32,
    /// Offset from each copy to the next.
    #[schemars(extend("x-unit" = "m"))]
    step: [f64; 3],
}

impl RepeatSpec {
    /// A row of `count` copies including the original, each `step` from the last.
    pub fn new(count: u32, step: [f64; 3]) -> Self {
        Self { count, step }
    }
}

impl Default for RepeatSpec {
    fn default() -> Self {
        Self { count: 1, step: [0.0; 3] }
    }
}

/// Where a vehicle is placed: `[x, y]`, or `[x, y, z]` to choose among surfaces that lie above one another.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(from = "Coordinates")]
pub struct SpawnPoint {
    pub point: [f64; 2],
    pub height: Option<f64>,
}

/// A `SpawnPoint` as a file writes it: a list of two or three numbers.
#[derive(Deserialize)]
#[serde(expecting = "[x, y] or [x, y, z]")]
struct Coordinates(f64, f64, #[serde(default)] Option<f64>);

impl From<Coordinates> for SpawnPoint {
    fn from(Coordinates(x, y, height): Coordinates) -> Self {
        Self { point: [x, y], height }
    }
}

impl Validate for SpawnPoint {
    fn validate(&self, check: &mut Check) {
        for (index, &number) in ["0", "1", "2"].iter().zip(self.point.iter().chain(&self.height)) {
            check.within(index, number, WORLD_COORDINATE);
        }
    }
}

/// The vehicle's starting position and heading.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct SpawnSpec {
    /// Starting position. With `[x, y]` the vehicle stands on the highest surface there, and with `[x, y, z]`
    /// on the surface under that point.
    #[schemars(extend("x-unit" = "m", "x-default" = "the start of a circuit or a route; else the origin, or the ground's centre if the origin is off the ground"))]
    #[schemars(with = "Option<Vec<f64>>", length(min = 2, max = 3))]
    pub position: Option<SpawnPoint>,
    /// Starting heading, anticlockwise from +x.
    #[schemars(extend("x-unit" = "rad", "x-default" = "0, or the direction of the circuit or the route"))]
    pub heading: Option<f64>,
    /// Drop height. The vehicle settles, is lifted by this much, and starts to fall at time zero.
    #[schemars(extend("x-unit" = "m"))]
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
        check.tables("trail", &self.trail);
        check.tables("scenery", &self.scenery);
        check.within_if_given("water.level", self.water.map(|water| water.level), WORLD_COORDINATE);
        check.require(
            "trail",
            self.trail.len() <= MAX_TRAILS,
            format!("a terrain has at most {MAX_TRAILS} trails"),
        );
        check.require(
            "scenery",
            self.scenery.len() <= MAX_TABLES,
            format!("a terrain has at most {MAX_TABLES} `scenery` tables"),
        );
        check.require(
            "trail",
            self.trail.iter().filter(|trail| trail.timed).count() <= 1,
            "only one trail can be `timed`",
        );
        check.table("spawn.position", &self.spawn.position);
        check.within_if_given("spawn.heading", self.spawn.heading, ANGLE);
        check.within("spawn.drop", self.spawn.drop, Range(0.0, 1000.0));
        check.require(
            "material",
            self.material.len() <= MAX_MATERIALS,
            format!("a terrain has at most {MAX_MATERIALS} materials"),
        );
        for (index, material) in self.material.iter().enumerate() {
            let (key, ground) = (|key: &str| format!("material.{index}.{key}"), &self.ground);
            let has_extent = ground.size.is_some() || ground.plane.is_none();
            check.require(
                &key("weights"),
                material.weights.is_none() || has_extent,
                "on a plane, a weight map needs `ground.size` to say what it covers",
            );
            let is_grid = ground.heightmap.is_some() || ground.hills.is_some();
            let rule = if material.heights.is_some() { "heights" } else { "slopes" };
            check.require(
                &key(rule),
                material.heights.or(material.slopes).is_none() || is_grid,
                format!("`{rule}` applies only if the ground is a `heightmap` or `hills`"),
            );
        }
        let names: Vec<&str> = self.material.iter().map(|material| material.name.as_str()).collect();
        for (index, trail) in
            self.trail.iter().enumerate().filter(|(_, trail)| !names.contains(&&*trail.material))
        {
            check.require(
                &format!("trail.{index}.material"),
                false,
                unknown("material", &trail.material, &names),
            );
        }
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
            let cause = format!("a terrain has at most {MAX_OBSTACLES} obstacles");
            check.require(&format!("obstacle.{index}"), copies <= MAX_OBSTACLES, cause);
        }
    }
}

impl Validate for GroundSpec {
    fn validate(&self, check: &mut Check) {
        let count = |keys: &[bool]| keys.iter().filter(|&&is_given| is_given).count();
        let lands = count(&[self.heightmap.is_some(), self.hills.is_some()]);
        let networks = count(&[self.circuit.is_some(), self.crg.is_some(), self.opendrive.is_some()]);
        let cause = "the ground needs exactly one of `plane`, `mesh`, `heightmap`, `hills`, `road`, `circuit`, `crg` or \
                     `opendrive`; only the last three can lie in a `heightmap` or in `hills`";
        let others = count(&[self.plane.is_some(), self.mesh.is_some(), self.road.is_some()]);
        check.require("", others + lands.max(networks) == 1, cause);
        check.table("track", &self.track);
        check.table("route", &self.route);
        check.require(
            "track",
            self.track.is_none() || self.circuit.is_some(),
            "`track` applies only to a `circuit`",
        );
        check.require(
            "route",
            self.route.is_none() || self.opendrive.is_some(),
            "`route` applies only to `opendrive`",
        );
        check.table("hills", &self.hills);
        check.table("road", &self.road);
        check.require("hills", self.hills.is_none() || self.size.is_some(), "hills need a `size`");
        check.require(
            "size",
            self.size.is_none() || !(networks > lands || self.road.is_some()),
            "`size` does not apply to a circuit or a road, which has its own size",
        );
        // A heightmap has no use for `up`, but released files may give it.
        check.require(
            "up",
            self.up.is_none() || self.mesh.is_some() || self.heightmap.is_some(),
            "`up` applies only to a `mesh`",
        );
        if let Some(plane) = self.plane {
            check.within("plane.grade", plane.grade, Range(-10.0, 10.0));
            check.within("plane.cross_grade", plane.cross_grade, Range(-10.0, 10.0));
        }
        check.each_within("size", &self.size.unwrap_or_default(), Range(0.0, 1e7));
        if let Some(size) = self.size.filter(|_| self.mesh.is_none()) {
            check.each_within("size", &size[..2], Range(0.01, 1e7));
        }
    }
}

impl Validate for ObstacleSpec {
    fn validate(&self, check: &mut Check) {
        self.shape.validate(check);
        check.each_within("position", &self.position, WORLD_COORDINATE);
        check.each_within("rotation", &self.rotation, ANGLE);
        check.each_within("repeat.step", &self.repeat.step, WORLD_COORDINATE);
    }
}
