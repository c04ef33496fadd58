//! Chooses the route that the driver model follows through a road network.
//!
//! Lanes are joined where one ends at the start of another, rather than by the file's links, which are often incomplete.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::files::{Check, Range, Validate};
use crate::math::{Vec2, Vec3};
use crate::physics::geometry::{Aabb, Bvh};
use crate::terrain::circuit::{CentreLine, Circuit, LinePoint};

/// A lane that is anywhere narrower than this is opening or closing, and is not followed, m.
const MIN_WIDTH: f64 = 2.0;
/// Two lanes join if their ends are this near, m, and the cosine of the angle between them is at least this.
const JOIN_GAP: f64 = 0.75;
const JOIN_COSINE: f64 = 0.8;
/// An open route starts and ends this far inside the roads, so that a vehicle stands on them, m.
const END_MARGIN: f64 = 6.0;
/// The distance between the points of a route, m.
const SPACING: f64 = 2.0;

/// The route through an OpenDRIVE network, on which the vehicle starts and laps are timed.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a table such as { road = \"1\", lane = -1 }")]
pub struct RouteSpec {
    /// Id of the road on which the route starts.
    #[schemars(extend("x-default" = "the first road outside a junction"))]
    road: Option<String>,
    /// Id of the lane in which it starts, in that lane's direction of traffic.
    #[schemars(extend("x-default" = "the innermost driving lane that leads furthest"))]
    lane: Option<i32>,
    /// Ids of the roads to take at forks. Elsewhere the route goes as straight as it can.
    via: Vec<String>,
}

impl Validate for RouteSpec {
    fn validate(&self, check: &mut Check) {
        check.within_if_given("lane", self.lane.map(f64::from), Range(-64.0, 64.0));
    }
}

/// The centre of one driving lane in one lane section, in the direction of its traffic.
pub struct Leg {
    pub road: String,
    pub is_in_junction: bool,
    pub lane: i32,
    /// The index of the lane section, counted in the direction of the traffic.
    pub order: usize,
    pub points: Vec<LinePoint>,
    /// The unit direction at its start and at its end.
    pub directions: [Vec2; 2],
}

impl Leg {
    fn end(&self, end: usize) -> Vec3 {
        let point = &self.points[end * (self.points.len() - 1)];
        point.position.push(point.height)
    }

    fn length(&self) -> f64 {
        self.points.array_windows().map(|[from, to]| (to.position - from.position).norm()).sum()
    }
}

struct Junctions<'a> {
    legs: &'a [Leg],
    starts: Bvh,
    via: &'a [String],
}

impl Junctions<'_> {
    fn successors(&self, from: usize) -> Vec<usize> {
        let (end, mut found) = (self.legs[from].end(1), Vec::new());
        self.starts.search(&Aabb::centred(end, Vec3::zeros()), |index| {
            let next = &self.legs[index];
            if (next.end(0) - end).norm() <= JOIN_GAP
                && next.directions[0].dot(&self.legs[from].directions[1]) >= JOIN_COSINE
            {
                found.push(index);
            }
        });
        found.sort_unstable();
        found
    }

    /// The legs from `first` on, and whether they lead back to it.
    fn follow(&self, first: usize) -> (Vec<usize>, bool) {
        let (mut route, mut is_used) = (vec![first], vec![false; self.legs.len()]);
        let is_wanted = |index: &usize| self.via.contains(&self.legs[*index].road);
        loop {
            let last = route[route.len() - 1];
            is_used[last] = true;
            let merit = |index: &usize| {
                let onward = self.successors(*index);
                let straightness = self.legs[*index].directions[1].dot(&self.legs[last].directions[1]);
                8.0 * f64::from(is_wanted(index))
                    + 4.0 * f64::from(onward.iter().any(is_wanted))
                    + straightness
            };
            let open = self.successors(last).into_iter().filter(|&index| !is_used[index] || index == first);
            match open.map(|index| (merit(&index), index)).max_by(|a, b| a.0.total_cmp(&b.0)) {
                Some((_, next)) if next != first => route.push(next),
                next => return (route, next.is_some()),
            }
        }
    }
}

impl RouteSpec {
    /// The route, or `None` if there is no lane to drive in and none was asked for.
    pub fn choose(&self, mut legs: Vec<Leg>) -> Result<Option<Circuit>, String> {
        let width_along_bank = |point: &LinePoint| point.widths.sum() * libm::hypot(1.0, point.bank);
        if let Some(road) = self.via.iter().find(|road| legs.iter().all(|leg| leg.road != **road)) {
            return Err(format!(
                "the route cannot go via `{road}`: there is no such road with a driving lane"
            ));
        }
        legs.retain(|leg| leg.points.iter().all(|point| width_along_bank(point) >= MIN_WIDTH));
        let is_asked_for = |leg: &&Leg| {
            self.road.as_ref().is_none_or(|road| *road == leg.road)
                && self.lane.is_none_or(|lane| lane == leg.lane)
        };
        let Some(road) =
            legs.iter().filter(is_asked_for).min_by_key(|leg| leg.is_in_junction).map(|leg| &leg.road)
        else {
            let lane = self.lane.map_or(String::new(), |lane| format!(" {lane}"));
            let road = self.road.as_ref().map_or(String::new(), |road| format!(" on road `{road}`"));
            let cause = format!(
                "the route cannot start: there is no driving lane{lane}{road} that is at least {MIN_WIDTH} m wide"
            );
            return if self.road.is_none() && self.lane.is_none() { Ok(None) } else { Err(cause) };
        };
        let mut firsts: Vec<usize> =
            (0..legs.len()).filter(|&it| legs[it].road == *road && is_asked_for(&&legs[it])).collect();
        firsts.sort_by_key(|&index| (legs[index].order, legs[index].lane > 0, legs[index].lane.abs()));
        let starts: Vec<Aabb> =
            legs.iter().map(|leg| Aabb::centred(leg.end(0), Vec3::zeros()).grown(JOIN_GAP)).collect();
        let junctions = Junctions { legs: &legs, starts: Bvh::new(&starts), via: &self.via };
        let routes: Vec<_> = firsts.iter().take(16).map(|&first| junctions.follow(first)).collect();
        let missed = |route: &[usize]| {
            self.via.iter().find(|road| route.iter().all(|&index| legs[index].road != **road))
        };
        let length = |route: &[usize]| {
            route.iter().map(|&it| legs[it].length()).sum::<f64>() * f64::from(missed(route).is_none())
        };
        let longest = routes.iter().map(|(route, _)| length(route)).fold(0.0, f64::max);
        let (route, is_closed) =
            routes.iter().find(|(route, _)| length(route) >= 0.9 * longest).unwrap_or(&routes[0]);
        if let Some(road) = missed(route) {
            return Err(format!(
                "the route does not reach road `{road}`; list each road on the way in `route.via`"
            ));
        }
        let points = route.iter().flat_map(|&index| legs[index].points.iter().copied()).collect();
        let Some(line) = CentreLine::through(points, *is_closed, JOIN_GAP) else { return Ok(None) };
        let mut line = line.resampled(SPACING);
        let margin = (END_MARGIN / SPACING) as usize;
        if !is_closed && line.points.len() > 4 * margin {
            line.points = line.points[margin..line.points.len() - margin].to_vec();
        }
        Ok(Some(Circuit::new(&line)))
    }
}
