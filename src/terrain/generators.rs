//! Ground made from a seed: hills, and roads as rough as a class of ISO 8608.

use std::f64::consts::TAU;

use nalgebra::Complex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{Check, Range, Validate};
use crate::math::{Vec2, Vec3, lerp, ramp};
use crate::physics::geometry::HeightField;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table such as { seed = 1 }")]
pub struct HillsSpec {
    /// The same seed gives the same hills.
    seed: u32,
    /// From one large hill to the next.
    #[schemars(extend("x-unit" = "m"))]
    wavelength: f64,
    /// How high each finer layer is beside the one before it, which is twice as wide.
    roughness: f64,
    /// Along the longer side, from 2 to 4097.
    points: u32,
}

impl Default for HillsSpec {
    fn default() -> Self {
        Self { seed: 0, wavelength: 400.0, roughness: 0.45, points: 1025 }
    }
}

impl Validate for HillsSpec {
    fn validate(&self, check: &mut Check) {
        check.within("wavelength", self.wavelength, Range(0.1, 1e7));
        check.within("roughness", self.roughness, Range(0.0, 1.0));
        check.within("points", self.points.into(), Range(2.0, 4097.0));
    }
}

/// Perlin's gradient noise, within ±1, with one lattice point to each unit.
pub fn noise(point: &Vec2, seed: u64) -> f64 {
    let cell = point.map(f64::floor);
    let corner = |right: f64, up: f64| {
        let key = ((cell.x + right) as i64 as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
            ^ ((cell.y + up) as i64 as u64).wrapping_mul(0xc2b2_ae3d_27d4_eb4f)
            ^ seed;
        let bits = (key ^ key >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
        Vec2::new((bits >> 48) as i16 as f64, (bits >> 32) as i16 as f64)
            .dot(&(point - cell - Vec2::new(right, up)))
            / 32768.0
    };
    let fade = (point - cell).map(|t| t * t * t * (10.0 + t * (6.0 * t - 15.0)));
    lerp(
        lerp(corner(0.0, 0.0), corner(1.0, 0.0), fade.x),
        lerp(corner(0.0, 1.0), corner(1.0, 1.0), fade.x),
        fade.y,
    )
}

impl HillsSpec {
    /// About the origin, and from z = 0 up.
    pub fn build(&self, size: Vec3) -> HeightField {
        let spacing = size.xy().max() / f64::from(self.points - 1);
        let counts = [size.x, size.y].map(|side| ((side / spacing).round() as usize).max(1) + 1);
        let wavelengths = std::iter::successors(Some(self.wavelength), |longer| {
            Some(longer / 2.0).filter(|&next| next > 4.0 * spacing)
        });
        let layers: Vec<f64> = wavelengths.take(12).collect();
        let height = |index: usize| {
            let mut point = Vec2::new((index % counts[0]) as f64, (index / counts[0]) as f64) * spacing;
            let layer = |(sum, scale): (f64, f64), (layer, wavelength): (u64, &f64)| {
                // Turning each layer hides the lattice.
                point = Vec2::new(0.8 * point.x - 0.6 * point.y, 0.6 * point.x + 0.8 * point.y);
                (
                    sum + scale
                        * noise(
                            &(point / *wavelength),
                            (u64::from(self.seed) << 8 | layer).wrapping_mul(0x2545_f491_4f6c_dd1d),
                        ),
                    scale * self.roughness,
                )
            };
            (1..).zip(&layers).fold((0.0, 1.0), layer).0 as f32
        };
        let mut heights: Vec<f32> = (0..counts[0] * counts[1]).map(height).collect();
        let [low, high] = heights
            .iter()
            .fold([f32::MAX, f32::MIN], |[low, high], &height| [low.min(height), high.max(height)]);
        heights
            .iter_mut()
            .for_each(|height| *height = (*height - low) / (high - low).max(1e-9) * size.z as f32);
        HeightField::new(counts, heights, -size.xy() / 2.0, size.xy())
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
enum Class {
    A,
    B,
    C,
    D,
    E,
    F,
    G,
    H,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { class = \"C\" }")]
pub struct RoadSpec {
    /// Each is twice as rough as the one before.
    class: Class,
    /// The same seed gives the same road.
    #[serde(default)]
    seed: u32,
    /// After 20 m of level road behind the origin.
    #[schemars(extend("x-unit" = "m", "x-default" = "1000"))]
    length: Option<f64>,
    /// From edge to edge.
    #[schemars(extend("x-unit" = "m", "x-default" = "8"))]
    width: Option<f64>,
}

impl Validate for RoadSpec {
    fn validate(&self, check: &mut Check) {
        check.if_given("length", self.length, Range(10.0, 20_000.0));
        check.if_given("width", self.width, Range(2.0, 50.0));
    }
}

/// The standard's band of spatial frequencies, and its reference, in cycles/m; and class A's density there, m³.
const BAND: [f64; 2] = [0.011, 2.83];
const REFERENCE: f64 = 0.1;
const CLASS_A: f64 = 16e-6;
const WAVES: u32 = 400;
/// Between points along the road and across it, m.
const SPACING: Vec2 = Vec2::new(0.05, 0.5);
/// It is level for this far behind the origin, and reaches its roughness this far ahead, m.
const APRON: f64 = 20.0;
/// The two sides share the waves that are much longer than this, m.
const SHARED: f64 = 8.0;

impl RoadSpec {
    /// A sum of waves for each side, with the density G(n) = G(n₀)·(n₀ / n)².
    pub fn build(&self) -> HeightField {
        let size = Vec2::new(self.length.unwrap_or(1000.0) + APRON, self.width.unwrap_or(8.0));
        let counts = [0, 1].map(|axis| (size[axis] / SPACING[axis]).round() as usize + 1);
        let (spacing, mut random) =
            (size.x / (counts[0] - 1) as f64, fastrand::Rng::with_seed(self.seed.into()));
        let frequency = |wave: f64| BAND[0] * libm::pow(BAND[1] / BAND[0], wave / f64::from(WAVES));
        let turn = |angle: f64| Complex::new(libm::cos(angle), libm::sin(angle));
        let (density, mut waves) = (CLASS_A * f64::from(1 << (2 * self.class as u32)), Vec::new());
        for wave in (0..WAVES).map(f64::from) {
            let (n, variance) = (
                frequency(wave + random.f64()),
                density * REFERENCE * REFERENCE * (1.0 / frequency(wave) - 1.0 / frequency(wave + 1.0)),
            );
            let apart = turn(TAU * (random.f64() - 0.5) * (n * SHARED).min(1.0));
            waves.push((turn(TAU * random.f64()) * (2.0 * variance).sqrt(), turn(TAU * n * spacing), apart));
        }
        let sides = |along: usize| {
            let sum = waves.iter_mut().fold([0.0; 2], |[right, left], (wave, step, apart)| {
                *wave *= *step;
                [right + wave.re, left + (*wave * *apart).re]
            });
            sum.map(|height| height * ramp(along as f64 * spacing, APRON + 5.0, 2.0 * APRON))
        };
        let sides: Vec<[f64; 2]> = (0..counts[0]).map(sides).collect();
        let row = |across: usize| {
            let share = ramp(across as f64 - (counts[1] - 1) as f64 / 2.0, -1.0, 1.0);
            sides.iter().map(move |&[right, left]| lerp(right, left, share) as f32)
        };
        HeightField::new(
            counts,
            (0..counts[1]).flat_map(row).collect(),
            Vec2::new(-APRON, -size.y / 2.0),
            size,
        )
    }
}
