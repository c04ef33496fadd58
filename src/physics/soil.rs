//! Terramechanics of soft soil, after Wong, "Theory of Ground Vehicles", chapter 2, with his symbols.
//!
//! Bekker's pressure under a plate of width b at sinkage z is p = (kc / b + kφ)·zⁿ. Janosi and Hanamoto's
//! shear stress after a shear displacement j is τ = (c + p·tan φ)·(1 - exp(-j / K)).

use super::GRAVITY;
use super::dynamics::Spring;
use crate::math::Lanes;

/// Elastic stiffness of soil per unit area during unloading and reloading, Pa/m.
const UNLOADING_STIFFNESS: f64 = 3e7;
/// Damping of soil per unit area, Pa·s/m.
const DAMPING: f64 = 2e4;
/// The bulk density of every soil, kg/m³.
const DENSITY: f64 = 1600.0;

/// The pressure-sinkage and shear parameters of one soil.
#[derive(Clone, Copy, Debug, Default)]
pub struct Soil {
    /// Sinkage exponent.
    pub n: f64,
    /// Cohesive modulus of deformation, N/mⁿ⁺¹.
    pub k_c: f64,
    /// Frictional modulus of deformation, N/mⁿ⁺².
    pub k_phi: f64,
    /// Cohesion c, Pa.
    pub cohesion: f64,
    /// Tangent of the angle of internal friction φ.
    pub tan_phi: f64,
    /// Shear deformation modulus K, m.
    pub shear_modulus: f64,
    /// Thickness of the soil above firm ground, which limits the sinkage, m.
    pub depth: f64,
}

/// The steady state of a wheel that rolls through soil.
#[derive(Clone, Copy)]
pub struct WheelSinkage {
    /// Depth of the bottom of the wheel below the undisturbed surface, m.
    pub sinkage: f64,
    /// Compaction resistance: the work of deepening the rut per metre of travel, N.
    pub resistance: f64,
    /// Length of the tread that is in contact with the soil, m.
    pub contact_length: f64,
}

impl Soil {
    /// Bekker's kc / b + kφ, for a plate of width b in metres.
    fn modulus(&self, width: f64) -> f64 {
        self.k_c / width + self.k_phi
    }

    /// The elastic response of `area` square metres of soil, while it does not yield.
    pub fn spring(area: f64) -> Spring {
        Spring { stiffness: UNLOADING_STIFFNESS, damping: DAMPING }.scaled(area)
    }

    /// The new permanent set (plastic sinkage) under a plate of `width` at `sinkage`, given the previous
    /// `set`; all in metres. The set grows until the elastic pressure no longer exceeds Bekker's pressure, or
    /// until it reaches firm ground.
    #[inline]
    pub fn permanent_set(&self, set: f64, sinkage: f64, width: f64) -> f64 {
        if sinkage <= set {
            return set;
        }
        let elastic_sinkage = self.modulus(width) * libm::pow(sinkage, self.n) / UNLOADING_STIFFNESS;
        set.max((sinkage - elastic_sinkage).min(self.depth))
    }

    /// `permanent_set` at four points of one plate. Bekker's pressure is taken as linear between them.
    #[inline(always)]
    pub fn permanent_sets(&self, sets: Lanes, sinkages: Lanes, width: f64) -> Lanes {
        let deepest = sinkages.max();
        if (sinkages - sets).max() <= 0.0 || deepest <= 0.0 {
            return sets;
        }
        let at_deepest = self.modulus(width) * libm::pow(deepest, self.n) / UNLOADING_STIFFNESS;
        let fractions = (sinkages * (self.n / deepest) + (1.0 - self.n)).at_least(Lanes::default());
        sets.at_least((sinkages - fractions * at_deepest).map(|set| set.min(self.depth)))
    }

    /// The force that pushes over a wall of soil `height` metres high, per metre of its length, N/m. It is
    /// Rankine's passive earth pressure, ½·γ·h²·Nφ + 2·c·h·√Nφ, where √Nφ = tan(45° + φ/2).
    #[inline(always)]
    pub fn passive_resistance(&self, height: f64) -> f64 {
        let scaled_height = height.max(0.0) * (self.tan_phi + (1.0 + self.tan_phi * self.tan_phi).sqrt());
        scaled_height * (0.5 * DENSITY * GRAVITY * scaled_height + 2.0 * self.cohesion)
    }

    /// The fraction of the shear strength that is mobilised by a shear displacement of `j` metres.
    #[inline]
    pub fn mobilised(&self, j: f64) -> f64 {
        1.0 - libm::exp(-j / self.shear_modulus)
    }

    /// The mean of `mobilised` along a contact over which the shear displacement grows linearly from 0 to
    /// `j`.
    pub fn mean_mobilised(&self, j: f64) -> f64 {
        let ratio = j / self.shear_modulus;
        if ratio < 1e-4 { ratio / 2.0 } else { 1.0 + libm::expm1(-ratio) / ratio }
    }

    /// The steady state of a tyre under `load` newtons, in an existing rut of depth `rut_depth`. The array
    /// holds the tyre's width, its diameter and the length of its flat contact patch. Lengths are in metres.
    ///
    /// The tyre sinks as far as a rigid wheel would, or as far as a plate the size of its contact patch would
    /// if that is less.
    pub fn wheel_sinkage(
        &self,
        load: f64,
        [width, diameter, patch_length]: [f64; 3],
        rut_depth: f64,
    ) -> WheelSinkage {
        let (n, k) = (self.n, self.modulus(width));
        // Bekker's sinkage of a rigid wheel in undisturbed soil.
        let mut added_sinkage =
            libm::pow(3.0 * load / (width * (3.0 - n) * k * diameter.sqrt()), 2.0 / (2.0 * n + 1.0));
        // In a rut, the wheel must sink below the rut's floor to gain contact area. Newton's method on the
        // logarithms of load and added sinkage finds how far.
        for _ in 0..if rut_depth > 0.0 { 3 } else { 0 } {
            let (z, fraction) = (rut_depth + added_sinkage, added_sinkage / (rut_depth + added_sinkage));
            let supported_load =
                width * (diameter * added_sinkage).sqrt() * k * libm::pow(z, n) * (1.0 - n * fraction / 3.0);
            added_sinkage *= libm::pow(load / supported_load, 1.0 / (0.5 + n * fraction));
        }
        let sinkage = (rut_depth + added_sinkage)
            .min(libm::pow(load / (width * patch_length * k), 1.0 / n))
            .min(self.depth)
            .max(rut_depth);
        let work = |z: f64| width * k * libm::pow(z, n + 1.0) / (n + 1.0);
        WheelSinkage {
            sinkage,
            resistance: work(sinkage) - work(rut_depth),
            contact_length: patch_length
                .max(patch_length / 2.0 + (diameter * (sinkage - rut_depth)).sqrt())
                .min(diameter),
        }
    }
}
