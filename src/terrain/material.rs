//! A `[[material]]` table: what it is, and where on the ground it lies.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::limits::{FRICTION, PLACE};
use crate::files::{ANGLE, Check, FRACTION, NOT_NEGATIVE, Range, Validate, unknown};
use crate::math::{Vec2, ramp};
use crate::physics::soil::Soil;
use crate::visual::Colour;

const MAX_PATCHES: usize = 1000;
const DEFAULT_EDGE: f64 = 0.05;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table")]
pub struct MaterialSpec {
    /// For obstacles. A preset's name with no `friction` is that preset.
    pub name: String,
    /// It gives the five keys below, which override it: asphalt, wet-asphalt, gravel, grass, mud, sand, snow or ice.
    preset: Option<String>,
    /// The Coulomb coefficient, which a tyre's grip scales.
    #[schemars(extend("x-default" = "0.9"))]
    friction: Option<f64>,
    /// Speed out over speed in, for an impact.
    #[schemars(extend("x-default" = "0"))]
    restitution: Option<f64>,
    /// Drag over load, beside that of the tyre or the track.
    #[schemars(extend("x-default" = "0"))]
    rolling_resistance: Option<f64>,
    /// Red, green and blue, from 0 to 1.
    #[schemars(extend("x-default" = "grey"))]
    #[serde(alias = "color")]
    colour: Option<Colour>,
    /// Makes it soft.
    soil: Option<SoilSpec>,
    /// A greyscale image over the whole ground, in which white is all of this material.
    pub weights: Option<String>,
    /// It lies over the materials before it between these two heights.
    #[schemars(extend("x-unit" = "m"))]
    pub heights: Option<[f64; 2]>,
    /// And where the ground's rise over run is between these two.
    pub slopes: Option<[f64; 2]>,
    /// Places where it lies over the materials before it.
    pub patch: Vec<MaterialRegionSpec>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct SoilSpec {
    /// Bekker's exponent of sinkage.
    n: f64,
    /// Bekker's cohesive modulus, in newtons over metres to the power n + 1.
    k_c: f64,
    /// Bekker's frictional modulus, in newtons over metres to the power n + 2.
    k_phi: f64,
    /// Mohr and Coulomb's c.
    #[schemars(extend("x-unit" = "Pa"))]
    cohesion: f64,
    /// Their φ.
    #[schemars(extend("x-unit" = "rad"))]
    friction_angle: f64,
    /// Janosi and Hanamoto's K.
    #[schemars(extend("x-unit" = "m", "x-default" = "0.025"))]
    shear_modulus: Option<f64>,
    /// Down to firm ground.
    #[schemars(extend("x-unit" = "m", "x-default" = "0.5"))]
    depth: Option<f64>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { position = [0.0, 0.0], size = [10.0, 4.0] }")]
pub struct MaterialRegionSpec {
    /// Of its middle.
    #[schemars(extend("x-unit" = "m"))]
    position: [f64; 2],
    /// Of a rectangle.
    #[schemars(extend("x-unit" = "m"))]
    size: Option<[f64; 2]>,
    /// Of the rectangle.
    #[schemars(extend("x-unit" = "rad"))]
    #[serde(default)]
    heading: f64,
    /// Of a disc.
    #[schemars(extend("x-unit" = "m"))]
    radius: Option<f64>,
    /// Makes the disc a ring that reaches this far inwards.
    #[schemars(extend("x-unit" = "m"))]
    width: Option<f64>,
    /// It fades out over this much.
    #[schemars(extend("x-unit" = "m", "x-default" = "0.05"))]
    edge: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Material {
    pub friction: f64,
    pub restitution: f64,
    pub rolling_resistance: f64,
    pub colour: Colour,
    pub soil: Option<Soil>,
}

static PRESETS: LazyLock<Vec<MaterialSpec>> = LazyLock::new(|| {
    let tables: std::collections::BTreeMap<String, _> =
        toml::from_str(include_str!("../../config/materials.toml")).expect("the presets are sound");
    tables.into_values().next().unwrap_or_default()
});

fn preset(name: &str) -> Option<&'static MaterialSpec> {
    PRESETS.iter().find(|preset| preset.name == name.to_lowercase().replace([' ', '_'], "-"))
}

impl MaterialSpec {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn build(&self) -> Material {
        let (none, namesake) = (Self::default(), preset(&self.name));
        let base = self
            .preset
            .as_deref()
            .and_then(preset)
            .or(namesake.filter(|_| self.friction.is_none()))
            .unwrap_or(&none);
        let soil = self.soil.or(base.soil).map(
            |SoilSpec { n, k_c, k_phi, cohesion, friction_angle, shear_modulus, depth }| Soil {
                n,
                k_c,
                k_phi,
                cohesion,
                tan_phi: libm::tan(friction_angle),
                shear_modulus: shear_modulus.unwrap_or(0.025),
                depth: depth.unwrap_or(0.5),
            },
        );
        Material {
            friction: self.friction.or(base.friction).unwrap_or(0.9),
            restitution: self.restitution.or(base.restitution).unwrap_or(0.0),
            rolling_resistance: self.rolling_resistance.or(base.rolling_resistance).unwrap_or(0.0),
            colour: self
                .colour
                .or(base.colour)
                .or(namesake.and_then(|namesake| namesake.colour))
                .unwrap_or([0.42, 0.42, 0.43]),
            soil,
        }
    }
}

impl Validate for MaterialSpec {
    fn validate(&self, check: &mut Check) {
        if let Some(name) = self.preset.as_ref().filter(|name| preset(name).is_none()) {
            check.require(
                "preset",
                false,
                unknown("preset", name, &PRESETS.iter().map(|preset| &preset.name).collect::<Vec<_>>()),
            );
        }
        check.if_given("friction", self.friction, FRICTION);
        check.if_given("restitution", self.restitution, FRACTION);
        check.if_given("rolling_resistance", self.rolling_resistance, FRACTION);
        check.each_within("colour", &self.colour.unwrap_or_default(), FRACTION);
        check.table("soil", &self.soil);
        for (key, range) in [("heights", self.heights), ("slopes", self.slopes)] {
            check.require(key, range.is_none_or(|[low, high]| low < high), format!("`{key}` must rise"));
        }
        check.require(
            "patch",
            self.patch.len() <= MAX_PATCHES,
            format!("a material has at most {MAX_PATCHES} patches"),
        );
        check.tables("patch", &self.patch);
    }
}

impl Validate for SoilSpec {
    fn validate(&self, check: &mut Check) {
        check.within("n", self.n, Range(0.05, 2.5));
        check.all_within(&[("k_c", self.k_c), ("cohesion", self.cohesion)], NOT_NEGATIVE);
        check.within("k_phi", self.k_phi, Range(1e4, 1e12));
        check.within("friction_angle", self.friction_angle, Range(0.0, 1.2));
        check.if_given("shear_modulus", self.shear_modulus, Range(0.002, 1.0));
        check.if_given("depth", self.depth, Range(0.001, 1.0));
    }
}

impl Validate for MaterialRegionSpec {
    fn validate(&self, check: &mut Check) {
        check.require(
            "",
            self.size.is_some() != self.radius.is_some(),
            "a patch has either a `size` or a `radius`",
        );
        check.require("width", self.width.is_none() || self.radius.is_some(), "`width` is for a `radius`");
        check.each_within("position", &self.position, PLACE);
        check.each_within("size", &self.size.unwrap_or_default(), NOT_NEGATIVE);
        check.within("heading", self.heading, ANGLE);
        for (key, value) in [("radius", self.radius), ("width", self.width), ("edge", self.edge)] {
            check.if_given(key, value, Range(1e-3, 1e7));
        }
    }
}

#[derive(Clone, Debug)]
pub struct MaterialRegion {
    spec: MaterialRegionSpec,
    ahead: Vec2,
    /// Half the size of a box round it, along the world's axes.
    reach: Vec2,
}

impl MaterialRegion {
    pub fn new(spec: &MaterialRegionSpec) -> Self {
        let (ahead, [length, width]) =
            (Vec2::new(libm::cos(spec.heading), libm::sin(spec.heading)), spec.size.unwrap_or_default());
        let reach = (ahead.abs() * length + ahead.yx().abs() * width) / 2.0;
        Self {
            spec: *spec,
            ahead,
            reach: reach.add_scalar(spec.radius.unwrap_or(0.0) + spec.edge.unwrap_or(DEFAULT_EDGE)),
        }
    }

    /// From 0 to 1, as seen through a blur of this width.
    #[inline]
    pub fn share(&self, point: &Vec2, blur: f64) -> f64 {
        let (MaterialRegionSpec { position, size, radius, width, edge, .. }, ahead) =
            (&self.spec, self.ahead);
        let offset = point - Vec2::from(*position);
        if offset.x.abs() > self.reach.x + blur || offset.y.abs() > self.reach.y + blur {
            return 0.0;
        }
        let half_edge = edge.unwrap_or(DEFAULT_EDGE).max(blur) / 2.0;
        let band = |at: f64, low: f64, high: f64| {
            ramp(at - low, -half_edge, half_edge) - ramp(at - high, -half_edge, half_edge)
        };
        match (size, radius.unwrap_or(0.0)) {
            (Some([x, y]), _) => {
                band(offset.dot(&ahead), -x / 2.0, x / 2.0) * band(ahead.perp(&offset), -y / 2.0, y / 2.0)
            }
            (None, radius) => band(offset.norm(), width.map_or(f64::MIN, |width| radius - width), radius),
        }
    }
}
