//! One `<road>`: its profiles and lanes, and the cross-section that they give at any distance along it.

use super::marks::RoadMark;
use super::plan::{Cubic, DISTANCE, Geometry, Records};
use crate::files::{Element, InputError, Range, units};
use crate::math::{Vec2, lerp};
use crate::physics::geometry::road::{Paving, SectionPoint, Station};

/// The most by which a `<geometry>` may miss the next, or the last may fall short of the road's length, m.
const MAX_GAP: f64 = 2.0;
const MAX_LANES: i32 = 64;
/// The steepest superelevation or crossfall, rad.
const MAX_ROLL: f64 = 1.5;
/// No point of a cross-section is further than this from the reference line, nor is that further from z = 0, m.
const MAX_OFFSET: f64 = 1000.0;
const MAX_ELEVATION: f64 = 1e5;
/// The run of the step up to a raised lane, m.
const STEP_RUN: f64 = 0.01;
/// On a road with a `<shape>`, each lane is divided into this many strips.
const SHAPED_STRIPS: u32 = 8;

pub struct Lane {
    pub id: i32,
    pub paving: Paving,
    /// Whether the lane is exempt from superelevation and crossfall.
    is_level: bool,
    widths: Records<Cubic>,
    /// The lateral position of its outer border, for a lane that has no widths.
    borders: Records<Cubic>,
    /// How far its inner and its outer edge are raised, m.
    heights: Records<[f64; 2]>,
    pub marks: Records<RoadMark>,
    pub speed_limits: Records<f64>,
}

fn paving(kind: &str) -> Paving {
    match &*kind.to_lowercase() {
        "driving" | "bidirectional" | "entry" | "exit" | "onramp" | "offramp" | "connectingramp"
        | "sliplane" | "mwyentry" | "mwyexit" | "bus" | "taxi" | "hov" => Paving::Lane,
        "sidewalk" | "walking" | "curb" => Paving::Pavement,
        "none" | "median" => Paving::Verge,
        _ => Paving::Shoulder,
    }
}

/// The limit of a `<speed>` element, m/s.
fn speed_limit(element: &Element) -> Result<f64, InputError> {
    if matches!(element.attribute("max"), Some("no limit" | "undefined")) {
        return Ok(f64::INFINITY);
    }
    let factor = units::factor(element.attribute("unit").unwrap_or("m/s"), "m/s")
        .map_err(|cause| element.error(cause))?;
    // Some exporters write 0 or -1 for a limit that they do not know.
    let limit = element.number("max", Range(-1.0, 1e4))? * factor;
    Ok(if limit > 0.0 { limit } else { f64::INFINITY })
}

impl Lane {
    fn read(element: &Element) -> Result<Self, InputError> {
        let height = |element: &Element| {
            Ok([
                element.number("inner", Range(-100.0, 100.0))?,
                element.number("outer", Range(-100.0, 100.0))?,
            ])
        };
        let lane = Self {
            id: element.number("id", Range(f64::from(-MAX_LANES), MAX_LANES.into()))? as i32,
            paving: paving(element.attribute("type").unwrap_or("none")),
            is_level: matches!(element.attribute("level"), Some("true" | "1")),
            widths: Records::cubics(element.all("width"), "sOffset")?,
            borders: Records::cubics(element.all("border"), "sOffset")?,
            heights: Records::read(element.all("height"), "sOffset", height)?,
            marks: Records::read(element.all("roadMark"), "sOffset", RoadMark::read)?,
            speed_limits: Records::read(element.all("speed"), "sOffset", speed_limit)?,
        };
        if lane.id != 0 && lane.widths.0.is_empty() && lane.borders.0.is_empty() {
            return Err(element.error(format!("lane {} has no <width> and no <border>", lane.id)));
        }
        Ok(lane)
    }
}

/// A stretch of road whose lanes stay the same.
pub struct LaneSection {
    pub centre: Option<Lane>,
    /// The lanes on the right and on the left, from the centre outwards.
    pub sides: [Vec<Lane>; 2],
}

impl LaneSection {
    fn read(element: &Element) -> Result<Self, InputError> {
        let side = |name: &'static str, sign: i32| {
            let mut lanes: Vec<Lane> =
                element.all_in(name, "lane").map(Lane::read).collect::<Result<_, _>>()?;
            lanes.sort_by_key(|lane| lane.id.abs());
            if lanes.iter().any(|lane| lane.id.signum() != sign)
                || lanes.array_windows().any(|[a, b]| a.id == b.id)
            {
                let kind = if sign > 0 { "positive" } else { "negative" };
                return Err(element.error(format!("the lanes in <{name}> need different, {kind} ids")));
            }
            Ok(lanes)
        };
        let centre = element.all_in("center", "lane").next().map(Lane::read).transpose()?;
        Ok(Self { centre, sides: [side("right", -1)?, side("left", 1)?] })
    }
}

/// The road at one distance along it.
#[derive(Clone)]
pub struct CrossSection {
    pub s: f64,
    pub station: Station,
    /// From right to left.
    pub points: Vec<SectionPoint>,
    /// The horizontal offset of each border of a lane, from right to left, m.
    pub borders: Vec<f64>,
    /// The rise for each metre to the left that the superelevation gives.
    pub bank: f64,
}

pub struct Road {
    pub id: String,
    pub length: f64,
    pub is_in_junction: bool,
    pub has_left_hand_traffic: bool,
    plan: Records<Geometry>,
    elevation: Records<Cubic>,
    superelevation: Records<Cubic>,
    /// On the right and on the left.
    crossfall: [Records<Cubic>; 2],
    /// At each distance that has one, the height as a function of the lateral position.
    shapes: Vec<(f64, Records<Cubic>)>,
    lane_offset: Records<Cubic>,
    pub sections: Records<LaneSection>,
    pub speed_limits: Records<f64>,
}

impl Road {
    pub fn read(element: &Element) -> Result<Self, InputError> {
        let lateral = |name: &'static str| element.all_in("lateralProfile", name);
        let crossfall = |other: &str| {
            Records::cubics(lateral("crossfall").filter(|it| it.attribute("side") != Some(other)), "s")
        };
        let mut shapes: Vec<(f64, &Element)> = lateral("shape")
            .map(|it| Ok((it.number("s", DISTANCE)?, it)))
            .collect::<Result<_, InputError>>()?;
        shapes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let shapes = shapes
            .chunk_by(|a, b| a.0 == b.0)
            .map(|group| Ok((group[0].0, Records::cubics(group.iter().map(|it| it.1), "t")?)));
        // From version 1.9, a second <lanes> may hold a temporary layer, as for road works.
        let lanes = || element.all("lanes").filter(|lanes| lanes.attribute("layer") != Some("temporary"));
        let road = Self {
            id: element.attribute("id").unwrap_or_default().into(),
            length: element.number("length", Range(0.0, DISTANCE.1))?,
            is_in_junction: element.attribute("junction").is_some_and(|id| !["-1", ""].contains(&id)),
            has_left_hand_traffic: element.attribute("rule") == Some("LHT"),
            plan: Records::read(element.all_in("planView", "geometry"), "s", Geometry::read)?,
            elevation: Records::cubics(element.all_in("elevationProfile", "elevation"), "s")?,
            superelevation: Records::cubics(lateral("superelevation"), "s")?,
            crossfall: [crossfall("left")?, crossfall("right")?],
            shapes: shapes.collect::<Result<_, InputError>>()?,
            lane_offset: Records::cubics(lanes().flat_map(|lanes| lanes.all("laneOffset")), "s")?,
            sections: Records::read(
                lanes().flat_map(|lanes| lanes.all("laneSection")),
                "s",
                LaneSection::read,
            )?,
            speed_limits: Records::read(element.all("type"), "s", |kind| {
                kind.all("speed").next().map_or(Ok(f64::INFINITY), speed_limit)
            })?,
        };
        for (is_missing, name) in
            [(road.plan.0.is_empty(), "geometry"), (road.sections.0.is_empty(), "laneSection")]
        {
            if is_missing {
                return Err(element.error(format!("this road has no <{name}>")));
            }
        }
        for (index, (start, geometry)) in road.plan.0.iter().enumerate() {
            let (end, gap) = match road.plan.0.get(index + 1) {
                Some((end, next)) => (*end, (geometry.at(end - start).0 - next.at(0.0).0).norm()),
                None => (start + geometry.length, road.length - start - geometry.length),
            };
            if gap > MAX_GAP && end < road.length {
                return Err(element
                    .error(format!("this road's reference line has a gap of {gap:.1} m at s = {end:.1} m")));
            }
        }
        if let Some(section) =
            lanes().flat_map(|it| it.all("laneSection")).find(|it| it.attribute("singleSide") == Some("true"))
        {
            return Err(
                section.error("`singleSide` is not supported; give the lanes of both sides in each section")
            );
        }
        Ok(road)
    }

    /// The height that the `<shape>` records add at `s` and `t`. It is linear in `s` between them.
    fn shape(&self, s: f64, t: f64) -> f64 {
        let next = self.shapes.partition_point(|shape| shape.0 <= s);
        let Some((start, before)) = self.shapes[..next].last() else { return 0.0 };
        self.shapes.get(next).map_or(before.value(t), |(end, after)| {
            lerp(before.value(t), after.value(t), (s - start) / (end - start))
        })
    }

    /// The cross-section at `s` of a `section` that begins at `start`.
    pub fn cross_section(&self, section: &LaneSection, start: f64, s: f64) -> Result<CrossSection, String> {
        let (position, tangent) =
            self.plan.nearest(s).map(|(geometry, along)| geometry.at(along)).unwrap_or_default();
        let (roll, centre, along) = (self.superelevation.value(s), self.lane_offset.value(s), s - start);
        let (sin, cos) = libm::sincos(roll);
        let strips = if self.shapes.is_empty() { 1 } else { SHAPED_STRIPS };
        let falls = self.crossfall.each_ref().map(|fall| libm::tan(fall.value(s).clamp(-MAX_ROLL, MAX_ROLL)));
        let surface =
            |t: f64| Vec2::new(t * cos, t * sin + self.shape(s, t) - t.abs() * falls[usize::from(t > 0.0)]);
        // Each side from the centre outwards: its borders, and each point with the paving of the strip inside it.
        let [(mut borders, right), (left_borders, left)] = [(0, -1.0), (1, 1.0)].map(|(side, sign)| {
            let raised = |lane: &Lane| lane.heights.at(along).map_or([0.0; 2], |(heights, _)| *heights);
            let (mut t, mut inner, mut borders, mut points) =
                (centre, surface(centre), Vec::new(), Vec::new());
            for (index, lane) in section.sides[side].iter().enumerate() {
                let width = match (lane.widths.nearest(along), lane.borders.nearest(along)) {
                    (Some((width, distance)), _) => width.at(distance),
                    (_, border) => {
                        border.map_or(0.0, |(border, distance)| sign * (centre + border.at(distance) - t))
                    }
                };
                let (width, [low, high]) = (width.max(0.0), raised(lane));
                let at = |across: f64| {
                    inner
                        + if lane.is_level {
                            Vec2::x() * sign * across
                        } else {
                            surface(t + sign * across) - surface(t)
                        }
                };
                let mut add =
                    |across: f64, height: f64| points.push((at(across) + Vec2::y() * height, lane.paving));
                let (run, is_raised) =
                    (STEP_RUN.min(width / f64::from(4 * strips)), !lane.heights.0.is_empty());
                is_raised.then(|| add(run, low));
                for fraction in (1..strips).map(|strip| f64::from(strip) / f64::from(strips)) {
                    add(width * fraction, lerp(low, high, fraction));
                }
                is_raised.then(|| add(width - run, high));
                add(width, section.sides[side].get(index + 1).map_or(high, |next| raised(next)[0].min(high)));
                (inner, t) = (at(width), t + sign * width);
                borders.push(inner.x);
            }
            (borders, points)
        });
        let middle = surface(centre);
        let places = right.iter().rev().map(|it| it.0).chain([middle]).chain(left.iter().map(|it| it.0));
        let pavings = right.iter().rev().chain(&left).map(|it| it.1).chain([Paving::Verge]);
        let points: Vec<SectionPoint> = places
            .zip(pavings)
            .map(|(at, paving)| SectionPoint { offset: at.x as f32, height: at.y as f32, paving })
            .collect();
        borders.reverse();
        borders.extend([middle.x].into_iter().chain(left_borders));
        let station = Station {
            position,
            across: Vec2::new(-tangent.y, tangent.x),
            height: self.elevation.nearest(s).map_or(0.0, |(it, along)| it.at(along)),
        };
        let is_near = |point: &SectionPoint| {
            [point.offset, point.height].iter().all(|it| f64::from(it.abs()) <= MAX_OFFSET)
        };
        if roll.abs() > MAX_ROLL {
            Err(format!("at s = {s:.1} m, its superelevation is more than the limit of {MAX_ROLL} rad"))
        } else if !points.iter().all(is_near) {
            Err(format!("at s = {s:.1} m, its lanes reach more than {MAX_OFFSET} m from its reference line"))
        } else if station.height.abs() > MAX_ELEVATION || position.amax() > 1e8 {
            Err(format!(
                "at s = {s:.1} m, its reference line is at {:.3e}, {:.3e}, {:.3e} m",
                position.x, position.y, station.height
            ))
        } else {
            Ok(CrossSection { s, station, points, borders, bank: sin / cos })
        }
    }
}
