//! The `[[scenery]]` table of a terrain file.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{ANGLE, Check, FRACTION, Range, Validate};
use crate::terrain::WORLD_COORDINATE;
use crate::visual::Colour;
use crate::visual::scenery::SceneryKind;

pub const MAX_TABLES: usize = 2000;
/// The most pieces that a terrain may have.
pub const MAX_PIECES: usize = 500_000;
const MAX_TEXT_CHARS: usize = 40;
const DISTANCE: Range = Range(-1e6, 1e6);

/// Pieces of scenery of one kind. Give exactly one of `at`, `along`, `beside` and `scatter`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct ScenerySpec {
    /// What the pieces are.
    pub kind: SceneryKind,
    /// Positions of single pieces, each as `[x, y]`.
    #[schemars(extend("x-unit" = "m"))]
    pub at: Option<Vec<[f64; 2]>>,
    /// Corners of a line along which pieces stand in a row, each as `[x, y]`.
    #[schemars(extend("x-unit" = "m"))]
    pub along: Option<Vec<[f64; 2]>>,
    /// A row beside the terrain's circuit, road or timed trail.
    pub beside: Option<BesideSpec>,
    /// Pieces at random places in an area.
    pub scatter: Option<ScatterSpec>,
    /// Distance between the pieces of a row. For a fence or a wall, it is the length of each.
    #[schemars(extend("x-unit" = "m", "x-default" = "2.5 for a fence or a wall, else 10"))]
    pub spacing: Option<f64>,
    /// Height of a piece. Its other sizes, its mass and its strength follow.
    #[schemars(extend("x-unit" = "m", "x-default" = "what is usual for the kind"))]
    pub height: Option<f64>,
    /// Greatest random change of the height, as a fraction of it.
    #[schemars(extend("x-default" = "0.25 for plants, 0.5 for rocks, else 0"))]
    pub variation: Option<f64>,
    /// Length and width of a building.
    #[schemars(extend("x-unit" = "m", "x-default" = "[12, 8]"))]
    pub footprint: Option<[f64; 2]>,
    /// Turn about the vertical, from +x or from the direction of a row. A sign faces a driver who travels this way.
    #[schemars(extend("x-unit" = "rad", "x-default" = "random for plants and rocks, else 0"))]
    pub heading: Option<f64>,
    /// Words on a sign, at most 40 characters.
    pub text: Option<String>,
    /// Colour as red, green and blue, from 0 to 1.
    #[schemars(extend("x-default" = "what is usual for the kind"))]
    #[serde(alias = "color")]
    pub colour: Option<Colour>,
    /// Whether the pieces are solid. Bushes never are.
    #[schemars(extend("x-default" = "true"))]
    pub collides: Option<bool>,
    /// Random seed. The same seed gives the same pieces.
    #[schemars(extend("x-default" = "the table's index"))]
    pub seed: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Left,
    Right,
    #[default]
    Both,
}

/// A row beside the route.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { offset = 3.0 }")]
pub struct BesideSpec {
    /// Distance outside the edge of the track or the lane.
    #[schemars(extend("x-unit" = "m"))]
    pub offset: f64,
    /// The side, as the driver sees it.
    #[schemars(extend("x-default" = "both"))]
    #[serde(default)]
    pub side: Side,
    /// Distance along the route at which the row starts.
    #[schemars(extend("x-unit" = "m"))]
    #[serde(default)]
    pub from: f64,
    /// Distance along the route at which it ends. If that equals `from`, there is one piece on each side.
    #[schemars(extend("x-unit" = "m", "x-default" = "the route's end"))]
    pub to: Option<f64>,
}

/// An area in which pieces stand at random. They keep clear of roads, trails, water, buildings and the spawn point.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { count = 100, size = [200.0, 200.0] }")]
pub struct ScatterSpec {
    /// Number of pieces.
    pub count: u32,
    /// Centre of the area, as `[x, y]`.
    #[schemars(extend("x-unit" = "m", "x-default" = "that of the ground"))]
    pub position: Option<[f64; 2]>,
    /// Size of the area along x and y.
    #[schemars(extend("x-unit" = "m", "x-default" = "the whole ground, unless that is a plane"))]
    pub size: Option<[f64; 2]>,
    /// Gathers the pieces into clumps of about this size, such as woods with open ground between.
    #[schemars(extend("x-unit" = "m", "x-default" = "no clumps"))]
    pub clumps: Option<f64>,
    /// Least distance from a road, a trail or a building.
    #[schemars(extend("x-unit" = "m", "x-default" = "3"))]
    pub clearance: Option<f64>,
}

impl Validate for ScenerySpec {
    fn validate(&self, check: &mut Check) {
        let layouts =
            [self.at.is_some(), self.along.is_some(), self.beside.is_some(), self.scatter.is_some()];
        let cause = "scenery needs exactly one of `at`, `along`, `beside` or `scatter`";
        check.require("", layouts.into_iter().filter(|&is_given| is_given).count() == 1, cause);
        for (key, points) in [("at", &self.at), ("along", &self.along)] {
            for (index, point) in points.iter().flatten().enumerate() {
                check.each_within(&format!("{key}.{index}"), point, WORLD_COORDINATE);
            }
        }
        check.require(
            "along",
            self.along.as_ref().is_none_or(|points| points.len() >= 2),
            "`along` needs at least two points",
        );
        if let Some(beside) = &self.beside {
            check.within("beside.offset", beside.offset, Range(-200.0, 1000.0));
            check.within("beside.from", beside.from, DISTANCE);
            check.within_if_given("beside.to", beside.to, Range(beside.from, DISTANCE.1));
        }
        if let Some(scatter) = &self.scatter {
            check.within("scatter.count", scatter.count.into(), Range(0.0, MAX_PIECES as f64));
            check.each_within("scatter.position", &scatter.position.unwrap_or_default(), WORLD_COORDINATE);
            check.each_within("scatter.size", &scatter.size.unwrap_or_default(), Range(0.0, 1e6));
            check.within_if_given("scatter.clumps", scatter.clumps, Range(1.0, 1e5));
            check.within_if_given("scatter.clearance", scatter.clearance, Range(0.0, 100.0));
        }
        check.within_if_given("spacing", self.spacing, Range(0.2, 1e4));
        check.within_if_given("height", self.height, Range(0.05, 200.0));
        check.within_if_given("variation", self.variation, Range(0.0, 0.9));
        check.each_within("footprint", &self.footprint.unwrap_or([1.0; 2]), Range(0.5, 500.0));
        check.within_if_given("heading", self.heading, ANGLE);
        check.each_within("colour", &self.colour.unwrap_or_default(), FRACTION);
        let is_short = self.text.as_ref().is_none_or(|text| text.chars().count() <= MAX_TEXT_CHARS);
        check.require("text", is_short, format!("`text` has at most {MAX_TEXT_CHARS} characters"));
        check.require(
            "text",
            self.text.is_none() || self.kind == SceneryKind::Sign,
            "`text` applies only to a sign",
        );
        let is_building = self.kind == SceneryKind::Building;
        check.require(
            "footprint",
            self.footprint.is_none() || is_building,
            "`footprint` applies only to a building",
        );
        check.require(
            "spacing",
            self.spacing.is_none() || layouts[1] || layouts[2] || self.is_in_lengths(),
            "`spacing` applies only to a row",
        );
    }
}

impl ScenerySpec {
    /// Whether the pieces join end to end.
    pub fn is_in_lengths(&self) -> bool {
        matches!(self.kind, SceneryKind::Fence | SceneryKind::Wall)
    }

    pub fn spacing(&self) -> f64 {
        self.spacing.unwrap_or(if self.is_in_lengths() { 2.5 } else { 10.0 })
    }
}
