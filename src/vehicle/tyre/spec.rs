//! An axle's `tyre` table.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Coefficients, Model, Plain, Tyre, magic_formula};
use crate::files::{Check, Document, InputError, NOT_NEGATIVE, POSITIVE, Range, Validate};
use crate::math::Vec2;

/// The carcass' stiffness along and across, over the vertical, where nothing else gives it.
const CARCASS: Vec2 = Vec2::new(1.4, 0.7);
const DEFAULT_ROLLING_RESISTANCE: f64 = 0.012;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct TyreSpec {
    /// A `.tir` file. The next five keys override it, and the rest are for a tyre without one.
    file: Option<String>,
    /// Unloaded.
    #[schemars(extend("x-unit" = "m"))]
    radius: Option<f64>,
    /// Of the tread.
    #[schemars(extend("x-unit" = "m"))]
    width: Option<f64>,
    /// Vertical.
    #[schemars(extend("x-unit" = "N/m"))]
    stiffness: Option<f64>,
    /// Rolling drag over load.
    #[schemars(extend("x-default" = "0.012"))]
    rolling_resistance: Option<f64>,
    /// How far it rolls to build 63% of its side force.
    #[schemars(extend("x-unit" = "m", "x-default" = "what a carcass of 0.7 times `stiffness` gives"))]
    relaxation_length: Option<f64>,
    /// Friction at the peak, as a multiple of the ground's.
    #[schemars(extend("x-default" = "1.15"))]
    peak_grip: Option<f64>,
    /// The same when locked.
    #[schemars(extend("x-default" = "1"))]
    sliding_grip: Option<f64>,
    /// Force over load for each unit of slip ratio.
    #[schemars(extend("x-default" = "20"))]
    slip_stiffness: Option<f64>,
    /// Force over load for the slip angle.
    #[schemars(extend("x-unit" = "1/rad", "x-default" = "15"))]
    cornering_stiffness: Option<f64>,
    /// The same for camber.
    #[schemars(extend("x-unit" = "1/rad", "x-default" = "0.9"))]
    camber_stiffness: Option<f64>,
    /// The share of the grip that a doubled load costs.
    #[schemars(extend("x-default" = "0"))]
    load_sensitivity: Option<f64>,
    /// The same of `cornering_stiffness`.
    #[schemars(extend("x-default" = "0"))]
    stiffness_sensitivity: Option<f64>,
    /// At which those figures hold.
    #[schemars(extend("x-unit" = "N", "x-default" = "its load at rest"))]
    nominal_load: Option<f64>,
    /// At a small slip.
    #[schemars(extend("x-unit" = "m", "x-default" = "0.09 radii"))]
    pneumatic_trail: Option<f64>,
    #[serde(skip)]
    read: Option<Arc<Coefficients>>,
}

impl Validate for TyreSpec {
    fn validate(&self, check: &mut Check) {
        let in_file = |of: fn(&Coefficients) -> f64| {
            self.read.as_ref().map_or(self.file.is_some(), |read| of(read) > 0.0)
        };
        for (key, value, range, is_in_file) in [
            ("radius", self.radius, Range(0.01, 10.0), in_file(|read| read.unloaded_radius)),
            ("width", self.width, Range(0.005, 10.0), in_file(|read| read.width)),
            ("stiffness", self.stiffness, POSITIVE, in_file(|read| read.vertical_stiffness)),
        ] {
            check.require(
                "",
                value.is_some() || is_in_file,
                format!("a tyre needs a `{key}`, or a `file` that gives one"),
            );
            check.if_given(key, value, range);
        }
        check.if_given("rolling_resistance", self.rolling_resistance, NOT_NEGATIVE);
        check.if_given("relaxation_length", self.relaxation_length, Range(0.01, 10.0));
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
            check.if_given(key, value, range);
        }
    }
}

impl TyreSpec {
    pub fn of_file(read: Coefficients) -> Self {
        Self { read: Some(Arc::new(read)), ..Self::default() }
    }

    /// Reads its file, if it has one. `table` is its own key.
    pub fn load(&mut self, document: &Document, table: &str) -> Result<(), InputError> {
        let read = self
            .file
            .as_ref()
            .map(|file| document.follow(&format!("{table}.file"), None, file, Coefficients::load));
        self.read = read.transpose()?.map(Arc::new);
        Ok(())
    }

    fn peak_grip(&self) -> f64 {
        self.peak_grip.unwrap_or(1.15)
    }

    /// `side` is 1 on the left and -1 on the right.
    pub fn build(&self, load_at_rest: f64, side: f64) -> Tyre {
        let from_file = |of: fn(&Coefficients) -> f64| self.read.as_deref().map_or(0.0, of);
        let radius = self.radius.unwrap_or(from_file(|read| read.unloaded_radius));
        let stiffness = self.stiffness.unwrap_or(from_file(|read| read.vertical_stiffness * read.lcz));
        let mut carcass = CARCASS * stiffness;
        let (model, nominal_load, cornering, rolling_resistance) = if let Some(read) = &self.read {
            let (slip_stiffness, measured) = magic_formula::stiffness_and_carcass(read);
            carcass = measured.zip_map(&carcass, |measured, usual| {
                if measured > 0.0 && measured.is_finite() { measured } else { usual }
            });
            let usual = (read.qsy1 == 0.0 && read.qsy3 == 0.0).then_some(DEFAULT_ROLLING_RESISTANCE);
            (
                Model::File(read.clone(), side * read.side),
                read.nominal_load(),
                slip_stiffness.y,
                self.rolling_resistance.or(usual),
            )
        } else {
            let plain = self.plain(radius, self.nominal_load.unwrap_or(load_at_rest));
            let drag = self.rolling_resistance.or(Some(DEFAULT_ROLLING_RESISTANCE));
            (Model::Plain(plain), plain.nominal_load, plain.stiffness.y * plain.nominal_load, drag)
        };
        carcass.y = self.relaxation_length.map_or(carcass.y, |length| cornering / length);
        let width = self.width.unwrap_or(from_file(|read| read.width));
        Tyre { radius, width, stiffness, carcass, nominal_load, rolling_resistance, model }
    }

    fn plain(&self, radius: f64, nominal_load: f64) -> Plain {
        let stiffness =
            Vec2::new(self.slip_stiffness.unwrap_or(20.0), self.cornering_stiffness.unwrap_or(15.0));
        Plain {
            stiffness,
            peak_grip: self.peak_grip(),
            shape: Plain::shape_for(self.peak_grip(), self.sliding_grip.unwrap_or(self.peak_grip().min(1.0))),
            camber_slip: self.camber_stiffness.unwrap_or(0.9) / stiffness.y,
            nominal_load,
            grip_sensitivity: self.load_sensitivity.unwrap_or(0.0),
            stiffness_sensitivity: self.stiffness_sensitivity.unwrap_or(0.0),
            trail: self.pneumatic_trail.unwrap_or(0.09 * radius),
        }
    }
}
