//! The `[axle.tyre]` table, and the construction of a `Tyre` from it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Coefficients, Model, SimpleModel, Tyre, magic_formula};
use crate::files::{Check, Document, InputError, NOT_NEGATIVE, POSITIVE, Range, Validate};
use crate::math::Vec2;

/// Default longitudinal and lateral carcass stiffness, as multiples of the vertical stiffness.
const DEFAULT_CARCASS_RATIOS: Vec2 = Vec2::new(1.4, 0.7);
const DEFAULT_ROLLING_RESISTANCE: f64 = 0.012;

/// A tyre, described by a `.tir` file or by the parameters of the simple model.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct TyreSpec {
    /// Path of a Magic Formula `.tir` file. `radius`, `width`, `stiffness`, `rolling_resistance` and
    /// `relaxation_length` override its values. The other keys are only for a tyre with no file.
    file: Option<String>,
    /// Unloaded radius.
    #[schemars(extend("x-unit" = "m"))]
    radius: Option<f64>,
    /// Tread width.
    #[schemars(extend("x-unit" = "m"))]
    width: Option<f64>,
    /// Vertical stiffness.
    #[schemars(extend("x-unit" = "N/m"))]
    stiffness: Option<f64>,
    /// Rolling resistance coefficient: drag force divided by load.
    #[schemars(extend("x-default" = "0.012"))]
    rolling_resistance: Option<f64>,
    /// Distance that the tyre rolls to build up 63% of its steady-state side force.
    #[schemars(extend("x-unit" = "m", "x-default" = "cornering stiffness ÷ (0.7 × `stiffness`)"))]
    relaxation_length: Option<f64>,
    /// Peak friction coefficient, as a multiple of the ground's.
    #[schemars(extend("x-default" = "1.15"))]
    peak_grip: Option<f64>,
    /// Friction coefficient of a locked wheel, as a multiple of the ground's.
    #[schemars(extend("x-default" = "1"))]
    sliding_grip: Option<f64>,
    /// Longitudinal force per unit of slip ratio at small slip, divided by load.
    #[schemars(extend("x-default" = "20"))]
    slip_stiffness: Option<f64>,
    /// Side force per unit of slip angle at small slip, divided by load.
    #[schemars(extend("x-unit" = "1/rad", "x-default" = "15"))]
    cornering_stiffness: Option<f64>,
    /// Side force per unit of camber, divided by load.
    #[schemars(extend("x-unit" = "1/rad", "x-default" = "0.9"))]
    camber_stiffness: Option<f64>,
    /// Fraction by which the friction coefficient falls at twice the nominal load.
    #[schemars(extend("x-default" = "0"))]
    load_sensitivity: Option<f64>,
    /// Fraction by which `cornering_stiffness` falls at twice the nominal load.
    #[schemars(extend("x-default" = "0"))]
    stiffness_sensitivity: Option<f64>,
    /// Load at which the grip and stiffness values apply.
    #[schemars(extend("x-unit" = "N", "x-default" = "the tyre's static load"))]
    nominal_load: Option<f64>,
    /// Distance behind the contact centre at which the side force acts, at small slip.
    #[schemars(extend("x-unit" = "m", "x-default" = "0.09 × the radius"))]
    pneumatic_trail: Option<f64>,
    /// The contents of `file`, set by `load`.
    #[serde(skip)]
    coefficients: Option<Arc<Coefficients>>,
}

impl Validate for TyreSpec {
    fn validate(&self, check: &mut Check) {
        let in_file = |of: fn(&Coefficients) -> f64| {
            self.coefficients.as_ref().map_or(self.file.is_some(), |coefficients| of(coefficients) > 0.0)
        };
        for (key, value, range, is_in_file) in [
            ("radius", self.radius, Range(0.01, 10.0), in_file(|coefficients| coefficients.unloaded_radius)),
            ("width", self.width, Range(0.005, 10.0), in_file(|coefficients| coefficients.width)),
            ("stiffness", self.stiffness, POSITIVE, in_file(|coefficients| coefficients.vertical_stiffness)),
        ] {
            check.require(
                "",
                value.is_some() || is_in_file,
                format!("a tyre needs a `{key}`, or a `file` that gives one"),
            );
            check.within_if_given(key, value, range);
        }
        check.within_if_given("rolling_resistance", self.rolling_resistance, NOT_NEGATIVE);
        check.within_if_given("relaxation_length", self.relaxation_length, Range(0.01, 10.0));
        for (key, value, range) in [
            ("peak_grip", self.peak_grip, Range(0.01, 10.0)),
            ("sliding_grip", self.sliding_grip, Range(0.01, self.peak_grip())),
            ("slip_stiffness", self.slip_stiffness, POSITIVE),
            ("cornering_stiffness", self.cornering_stiffness, POSITIVE),
            ("camber_stiffness", self.camber_stiffness, Range(0.0, 100.0)),
            ("load_sensitivity", self.load_sensitivity, Range(0.0, 0.5)),
            ("stiffness_sensitivity", self.stiffness_sensitivity, Range(0.0, 0.7)),
            ("nominal_load", self.nominal_load, POSITIVE),
            ("pneumatic_trail", self.pneumatic_trail, Range(0.0, 1.0)),
        ] {
            check.require(
                key,
                value.is_none() || self.file.is_none(),
                format!("`{key}` is for a tyre with no `file`"),
            );
            check.within_if_given(key, value, range);
        }
    }
}

impl TyreSpec {
    pub fn from_coefficients(coefficients: Coefficients) -> Self {
        Self { coefficients: Some(Arc::new(coefficients)), ..Self::default() }
    }

    /// Reads the `.tir` file, if any. `table` is the path of this table, for error messages.
    pub fn load(&mut self, document: &Document, table: &str) -> Result<(), InputError> {
        let coefficients = self
            .file
            .as_ref()
            .map(|file| document.follow(&format!("{table}.file"), None, file, Coefficients::load));
        self.coefficients = coefficients.transpose()?.map(Arc::new);
        Ok(())
    }

    fn peak_grip(&self) -> f64 {
        self.peak_grip.unwrap_or(1.15)
    }

    /// `static_load` is the default nominal load, N. `side` is 1 on the left and -1 on the right.
    pub fn build(&self, static_load: f64, side: f64) -> Tyre {
        debug_assert!(side.abs() == 1.0, "the side must be 1 or -1");
        debug_assert!(
            self.file.is_none() || self.coefficients.is_some(),
            "the tyre file must be loaded first"
        );
        let from_file = |of: fn(&Coefficients) -> f64| self.coefficients.as_deref().map_or(0.0, of);
        let radius = self.radius.unwrap_or(from_file(|coefficients| coefficients.unloaded_radius));
        let stiffness = self
            .stiffness
            .unwrap_or(from_file(|coefficients| coefficients.vertical_stiffness * coefficients.lcz));
        let mut carcass = DEFAULT_CARCASS_RATIOS * stiffness;
        let (model, nominal_load, cornering_stiffness, rolling_resistance) = if let Some(coefficients) =
            &self.coefficients
        {
            let (slip_stiffness, measured) = magic_formula::slip_and_carcass_stiffness(coefficients);
            carcass = measured.zip_map(&carcass, |measured, default| {
                if measured > 0.0 && measured.is_finite() { measured } else { default }
            });
            let default_resistance =
                (coefficients.qsy1 == 0.0 && coefficients.qsy3 == 0.0).then_some(DEFAULT_ROLLING_RESISTANCE);
            (
                Model::MagicFormula(coefficients.clone(), side * coefficients.side),
                coefficients.nominal_load(),
                slip_stiffness.y,
                self.rolling_resistance.or(default_resistance),
            )
        } else {
            let simple = self.simple_model(radius, self.nominal_load.unwrap_or(static_load));
            let resistance = self.rolling_resistance.or(Some(DEFAULT_ROLLING_RESISTANCE));
            (Model::Simple(simple), simple.nominal_load, simple.stiffness.y * simple.nominal_load, resistance)
        };
        carcass.y = self.relaxation_length.map_or(carcass.y, |length| cornering_stiffness / length);
        let width = self.width.unwrap_or(from_file(|coefficients| coefficients.width));
        Tyre {
            radius,
            width,
            vertical_stiffness: stiffness,
            carcass_stiffness: carcass,
            nominal_load,
            rolling_resistance,
            model,
        }
    }

    fn simple_model(&self, radius: f64, nominal_load: f64) -> SimpleModel {
        let stiffness =
            Vec2::new(self.slip_stiffness.unwrap_or(20.0), self.cornering_stiffness.unwrap_or(15.0));
        SimpleModel {
            stiffness,
            peak_grip: self.peak_grip(),
            shape: SimpleModel::shape_for(
                self.peak_grip(),
                self.sliding_grip.unwrap_or(self.peak_grip().min(1.0)),
            ),
            camber_slip: self.camber_stiffness.unwrap_or(0.9) / stiffness.y,
            nominal_load,
            grip_sensitivity: self.load_sensitivity.unwrap_or(0.0),
            stiffness_sensitivity: self.stiffness_sensitivity.unwrap_or(0.0),
            trail: self.pneumatic_trail.unwrap_or(0.09 * radius),
        }
    }
}
