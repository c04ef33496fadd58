//! The `[[trail]]` table: an unpaved track that is graded into the land, and covered with a material.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::circuit::{CentreLine, Circuit, LinePoint};
use super::limits::WORLD_COORDINATE;
use crate::files::{Check, Range, Validate};
use crate::math::{Vec2, lerp, ramp};
use crate::physics::geometry::HeightField;

pub const MAX_TRAILS: usize = 64;
const MAX_LENGTH: f64 = 50e3;
/// The distance between the points of a trail, m.
const SPACING: f64 = 3.0;
/// The length over which the land's heights are smoothed along it, m.
const SMOOTHING: f64 = 40.0;
/// The width over which it blends into the land at each side, m.
const BANK_WIDTH: f64 = 7.0;

/// A trail along a smooth curve. On a height map or on hills it is graded level from side to side.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct TrailSpec {
    /// Points that the trail passes through, each as `[x, y]`.
    #[schemars(extend("x-unit" = "m"))]
    points: Vec<[f64; 2]>,
    /// Name of one of the terrain's materials.
    pub material: String,
    /// Width of the trail.
    #[schemars(extend("x-unit" = "m", "x-default" = "4"))]
    width: Option<f64>,
    /// Whether the last point joins the first.
    #[serde(default)]
    closed: bool,
    /// Makes the trail the terrain's route: the vehicle starts on it, it is timed, and the driver model can follow it.
    #[serde(default)]
    pub timed: bool,
    /// Greatest speed at which the driver model drives its laps of the trail.
    #[schemars(extend("x-unit" = "m/s", "x-default" = "no limit"))]
    speed_limit: Option<f64>,
}

impl Validate for TrailSpec {
    fn validate(&self, check: &mut Check) {
        for (index, point) in self.points.iter().enumerate() {
            check.each_within(&format!("points.{index}"), point, WORLD_COORDINATE);
        }
        check.within_if_given("width", self.width, Range(0.5, 100.0));
        check.within_if_given("speed_limit", self.speed_limit, Range(0.1, 1000.0));
        let cause = format!(
            "a trail needs two different points, or three if it is closed, and a length from 1 m to {} km",
            MAX_LENGTH / 1e3
        );
        check.require(
            "points",
            self.line().is_some_and(|line| (1.0..=MAX_LENGTH).contains(&line.length())),
            cause,
        );
    }
}

impl TrailSpec {
    fn line(&self) -> Option<CentreLine> {
        let points =
            self.points.iter().map(|&point| LinePoint::new(Vec2::from(point), self.width.unwrap_or(4.0)));
        CentreLine::through(points.collect(), self.closed, 0.01)
    }

    /// The line of a validated trail, at the smoothed height of the ground.
    pub fn build(&self, height_at: impl Fn(&Vec2) -> f64) -> Arc<Circuit> {
        let mut line = self.line().expect("the trail has been validated").resampled(SPACING);
        line.points.iter_mut().for_each(|point| point.height = height_at(&point.position));
        line.points
            .iter_mut()
            .for_each(|point| point.speed_limit = self.speed_limit.unwrap_or(f64::INFINITY));
        line.smooth(SMOOTHING, |point| &mut point.height);
        Circuit::new(&line).into()
    }
}

/// `land`, levelled to the height of each trail across its width.
pub fn graded(land: &HeightField, trails: &[Arc<Circuit>]) -> HeightField {
    let shoulder = land.spacing().max().min(BANK_WIDTH) / 2.0;
    land.map(|point| {
        trails.iter().fold(point.z, |height, trail| {
            trail.project_within(&point.xy(), shoulder + BANK_WIDTH).map_or(height, |nearest| {
                let share = ramp(nearest.edge_distance, -shoulder - BANK_WIDTH, -shoulder);
                lerp(height, trail.at(nearest.distance).height, share * share * (3.0 - 2.0 * share))
            })
        })
    })
}
