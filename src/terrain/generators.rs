//! Height fields generated from a seed: fractal hills, and roads with the roughness of an ISO 8608 class.

use std::f64::consts::TAU;

use nalgebra::Complex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{Check, Range, Validate};
use crate::math::{Vec2, Vec3, lerp, ramp};
use crate::physics::geometry::HeightField;

/// Hills made from octaves of Perlin noise.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table such as { seed = 1 }")]
pub struct HillsSpec {
    /// Random seed. The same seed gives the same hills.
    seed: u32,
    /// Typical distance from one large hill to the next.
    #[schemars(extend("x-unit" = "m"))]
    wavelength: f64,
    /// Amplitude of each octave of noise relative to the previous one, which has twice its wavelength. From 0
    /// to 1.
    roughness: f64,
    /// Number of grid points along the ground's longer side, from 2 to 4097.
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

/// Perlin's gradient noise, within ±1, on a lattice of unit spacing.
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
    /// Generates a height field that is centred on the origin in x and y, with heights from 0 to `size.z`.
    pub fn build(&self, size: Vec3) -> HeightField {
        debug_assert!(self.points >= 2, "the spec must have been validated");
        let spacing = size.xy().max() / f64::from(self.points - 1);
        let counts = [size.x, size.y].map(|side| ((side / spacing).round() as usize).max(1) + 1);
        // Each octave halves the wavelength, for as long as the grid can resolve it.
        let wavelengths = std::iter::successors(Some(self.wavelength), |longer| {
            Some(longer / 2.0).filter(|&next| next > 4.0 * spacing)
        });
        let octaves: Vec<f64> = wavelengths.take(12).collect();
        let height = |index: usize| {
            let mut point = Vec2::new((index % counts[0]) as f64, (index / counts[0]) as f64) * spacing;
            let octave = |(sum, scale): (f64, f64), (octave, wavelength): (u64, &f64)| {
                // Rotating each octave hides the axes of the noise lattice.
                point = Vec2::new(0.8 * point.x - 0.6 * point.y, 0.6 * point.x + 0.8 * point.y);
                (
                    sum + scale
                        * noise(
                            &(point / *wavelength),
                            (u64::from(self.seed) << 8 | octave).wrapping_mul(0x2545_f491_4f6c_dd1d),
                        ),
                    scale * self.roughness,
                )
            };
            (1..).zip(&octaves).fold((0.0, 1.0), octave).0 as f32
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

/// The road roughness classes of ISO 8608, from the smoothest.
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

/// A straight road with a random profile.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as { class = \"C\" }")]
pub struct RoadSpec {
    /// ISO 8608 roughness class. Each class has twice the amplitude of the one before.
    class: Class,
    /// Random seed. The same seed gives the same road.
    #[serde(default)]
    seed: u32,
    /// Length of the road ahead of the origin. Another 20 m of level road lies behind the origin.
    #[schemars(extend("x-unit" = "m", "x-default" = "1000"))]
    length: Option<f64>,
    /// Width of the road, from edge to edge.
    #[schemars(extend("x-unit" = "m", "x-default" = "8"))]
    width: Option<f64>,
}

impl Validate for RoadSpec {
    fn validate(&self, check: &mut Check) {
        check.within_if_given("length", self.length, Range(10.0, 20_000.0));
        check.within_if_given("width", self.width, Range(2.0, 50.0));
    }
}

/// ISO 8608's band of spatial frequencies, cycles/m.
const FREQUENCY_BAND: [f64; 2] = [0.011, 2.83];
/// The reference spatial frequency n₀, cycles/m.
const REFERENCE_FREQUENCY: f64 = 0.1;
/// Class A's displacement power spectral density G(n₀), m³. Each later class has four times as much.
const CLASS_A_PSD: f64 = 16e-6;
/// The number of sinusoids in a profile: one from each of this many log-spaced intervals of the band.
const WAVE_COUNT: u32 = 400;
/// The grid spacing along the road and across it, m.
const SPACING: Vec2 = Vec2::new(0.05, 0.5);
/// The road starts level this far behind the origin, and reaches its full roughness this far ahead of it, m.
const LEAD_IN: f64 = 20.0;
/// The left and right profiles are in phase at wavelengths much longer than this, m.
const COHERENCE_LENGTH: f64 = 8.0;

impl RoadSpec {
    /// Generates a left and a right profile, each a sum of sinusoids with the power spectral density
    /// G(n) = G(n₀)·(n₀ / n)², and blends them across the centre line.
    pub fn build(&self) -> HeightField {
        let size = Vec2::new(self.length.unwrap_or(1000.0) + LEAD_IN, self.width.unwrap_or(8.0));
        let counts = [0, 1].map(|axis| (size[axis] / SPACING[axis]).round() as usize + 1);
        let (spacing, mut random) =
            (size.x / (counts[0] - 1) as f64, fastrand::Rng::with_seed(self.seed.into()));
        let frequency = |wave: f64| {
            FREQUENCY_BAND[0] * libm::pow(FREQUENCY_BAND[1] / FREQUENCY_BAND[0], wave / f64::from(WAVE_COUNT))
        };
        let phasor = |angle: f64| Complex::new(libm::cos(angle), libm::sin(angle));
        // Each wave is a phasor, its rotation per grid point, and the phase shift from the right to the left.
        let (psd, mut waves) = (CLASS_A_PSD * f64::from(1 << (2 * self.class as u32)), Vec::new());
        for wave in (0..WAVE_COUNT).map(f64::from) {
            let (n, variance) = (
                frequency(wave + random.f64()),
                psd * REFERENCE_FREQUENCY
                    * REFERENCE_FREQUENCY
                    * (1.0 / frequency(wave) - 1.0 / frequency(wave + 1.0)),
            );
            let phase_shift = phasor(TAU * (random.f64() - 0.5) * (n * COHERENCE_LENGTH).min(1.0));
            waves.push((
                phasor(TAU * random.f64()) * (2.0 * variance).sqrt(),
                phasor(TAU * n * spacing),
                phase_shift,
            ));
        }
        let sides = |along: usize| {
            let sum = waves.iter_mut().fold([0.0; 2], |[right, left], (wave, step, phase_shift)| {
                *wave *= *step;
                [right + wave.re, left + (*wave * *phase_shift).re]
            });
            sum.map(|height| height * ramp(along as f64 * spacing, LEAD_IN + 5.0, 2.0 * LEAD_IN))
        };
        let sides: Vec<[f64; 2]> = (0..counts[0]).map(sides).collect();
        let row = |across: usize| {
            let fraction = ramp(across as f64 - (counts[1] - 1) as f64 / 2.0, -1.0, 1.0);
            sides.iter().map(move |&[right, left]| lerp(right, left, fraction) as f32)
        };
        HeightField::new(
            counts,
            (0..counts[1]).flat_map(row).collect(),
            Vec2::new(-LEAD_IN, -size.y / 2.0),
            size,
        )
    }
}
