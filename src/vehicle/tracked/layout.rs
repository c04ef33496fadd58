//! Lays the pins along the tangents and arcs round the wheels, and sets the idler so that the loop
//! closes. All is in the side view, `(x, z)`. Driving forwards, the track goes round clockwise.

use std::f64::consts::TAU;

use super::spec::TracksSpec;
use crate::math::Vec2;

pub struct Layout {
    /// In the order of travel. The first sits in the sprocket.
    pub pins: Vec<Vec2>,
    pub idler: Vec2,
    /// The force of the track on each road wheel and on the idler, for a unit tension.
    pub road_wheel_pulls: Vec<Vec2>,
    pub idler_pull: Vec2,
}

/// A wheel as the line of pins goes round it.
#[derive(Clone, Copy)]
struct Circle {
    centre: Vec2,
    radius: f64,
}

/// An arc round a wheel, and the straight that leaves it.
struct Leg {
    circle: Circle,
    /// The bearing of the outward normal where the arc begins, and how far it turns, rad.
    start: f64,
    wrap: f64,
    straight: f64,
}

struct Belt(Vec<Leg>);

impl Layout {
    pub fn new(spec: &TracksSpec, shoes: u32) -> Result<Self, String> {
        let (nominal, reach) = (Vec2::from(spec.idler.position), spec.idler.adjustment);
        let outwards = (nominal.x - spec.sprocket.position[0]).signum();
        let idler_at = |offset: f64| nominal + Vec2::x() * (offset * outwards);
        let belt_at = |offset: f64| {
            Belt::round(circles(spec, idler_at(offset)))
                .ok_or("no track can go round these wheels: one hides the sprocket or the idler")
        };
        let (shortest, longest) = (belt_at(-reach)?, belt_at(reach)?);
        let (fewest, most) =
            (shortest.pitches(spec.shoe.pitch).ceil(), longest.pitches(spec.shoe.pitch).floor());
        if !(fewest..=most).contains(&f64::from(shoes)) {
            let counts = match most - fewest {
                ..0.0 => format!("no count does; give it more, for {most} or {fewest} shoes"),
                0.0 => format!("only {fewest} do"),
                _ => format!("{fewest} to {most} do"),
            };
            return Err(format!(
                "{shoes} shoes do not fit round these wheels; within the idler's `adjustment`, {counts}"
            ));
        }
        let offset = bisect(-reach, reach, |offset| {
            belt_at(offset).is_ok_and(|belt| belt.pitches(spec.shoe.pitch) < f64::from(shoes))
        });
        let (belt, idler) = (belt_at(offset)?, idler_at(offset));
        let idler_pull = belt.pull_on(idler);
        if idler_pull.x * outwards > -0.5 {
            return Err("the track does not wrap the idler enough for it to give tension".into());
        }
        let pull = |&x: &f64| belt.pull_on(Vec2::new(x, spec.wheel_height()));
        Ok(Self {
            pins: belt
                .walk(spec.shoe.pitch)
                .take(shoes as usize)
                .map(|distance| belt.point(distance))
                .collect(),
            idler,
            road_wheel_pulls: spec.road_wheels.positions.iter().map(pull).collect(),
            idler_pull,
        })
    }
}

/// In the order of travel, from the sprocket.
fn circles(spec: &TracksSpec, idler: Vec2) -> Vec<Circle> {
    let half = spec.shoe.thickness / 2.0;
    let sprocket = Circle { centre: spec.sprocket.position.into(), radius: spec.pitch_radius() };
    // Shoes lie on the idler with their middles, so their pins stand off it.
    let idler_circle =
        Circle { centre: idler, radius: libm::hypot(spec.idler.radius + half, spec.shoe.pitch / 2.0) };
    let wheel = |&x: &f64| Circle {
        centre: Vec2::new(x, spec.wheel_height()),
        radius: spec.road_wheels.radius + half,
    };
    let bottom: Vec<_> = spec.road_wheels.positions.iter().map(wheel).collect();
    let top: Vec<_> = spec
        .rollers()
        .rev()
        .map(|(centre, rollers)| Circle { centre, radius: rollers.radius + half })
        .collect();
    let (first, second) = if sprocket.centre.x > idler.x { (bottom, top) } else { (top, bottom) };
    [vec![sprocket], first, vec![idler_circle], second].concat()
}

impl Belt {
    /// Leaves out the wheels that a taut belt would not touch. `None` if the sprocket is one.
    fn round(mut circles: Vec<Circle>) -> Option<Self> {
        loop {
            let count = circles.len();
            let tangents: Option<Vec<(f64, f64)>> =
                (0..count).map(|i| tangent(&circles[i], &circles[(i + 1) % count])).collect();
            let tangents = tangents?;
            let leg = |i: usize| {
                let (start, (end, straight)) = (tangents[(i + count - 1) % count].0, tangents[i]);
                // A wheel in a straight run wraps by nothing, give or take rounding.
                Leg { circle: circles[i], start, wrap: (start - end + 1e-9).rem_euclid(TAU), straight }
            };
            let legs: Vec<Leg> = (0..count).map(leg).collect();
            match legs.iter().position(|leg| leg.wrap > 0.75 * TAU) {
                None => return Some(Self(legs)),
                Some(0) => return None,
                Some(untouched) => circles.remove(untouched),
            };
        }
    }

    fn length(&self) -> f64 {
        self.0.iter().map(|leg| leg.wrap * leg.circle.radius + leg.straight).sum()
    }

    fn point(&self, distance: f64) -> Vec2 {
        let mut left = distance.rem_euclid(self.length());
        for leg in &self.0 {
            let arc = leg.wrap * leg.circle.radius;
            if left <= arc + leg.straight {
                let normal = unit(leg.start - left.min(arc) / leg.circle.radius);
                return leg.circle.centre
                    + normal * leg.circle.radius
                    + along(normal) * (left - arc).max(0.0);
            }
            left -= arc + leg.straight;
        }
        self.point(0.0)
    }

    /// The distances along the belt of pins that are a straight `pitch` apart.
    fn walk(&self, pitch: f64) -> impl Iterator<Item = f64> {
        std::iter::successors(Some(0.0), move |&from| {
            let pin = self.point(from);
            Some(bisect(from + pitch, from + 1.6 * pitch, |to| (self.point(to) - pin).norm() < pitch))
        })
    }

    /// How many pitches go round, with a fraction for the last.
    fn pitches(&self, pitch: f64) -> f64 {
        const PLENTY: usize = 2000;
        let length = self.length();
        let (whole, last) = self
            .walk(pitch)
            .take(PLENTY)
            .take_while(|&distance| distance <= length)
            .enumerate()
            .last()
            .unwrap_or_default();
        whole as f64 + (length - last) / pitch
    }

    fn pull_on(&self, centre: Vec2) -> Vec2 {
        let leg = self.0.iter().find(|leg| leg.circle.centre == centre);
        leg.map_or(Vec2::zeros(), |leg| along(unit(leg.start - leg.wrap)) - along(unit(leg.start)))
    }
}

fn unit(bearing: f64) -> Vec2 {
    Vec2::new(libm::cos(bearing), libm::sin(bearing))
}

/// The direction of travel where the outward normal is `normal`.
fn along(normal: Vec2) -> Vec2 {
    Vec2::new(normal.y, -normal.x)
}

/// The bearing of the outer tangent's normal, and its length. `None` if one circle holds the other.
fn tangent(from: &Circle, to: &Circle) -> Option<(f64, f64)> {
    let (between, narrowing) = (to.centre - from.centre, from.radius - to.radius);
    let length = (between.norm_squared() - narrowing * narrowing).sqrt();
    (length > 0.0).then(|| (libm::atan2(between.y, between.x) + libm::atan2(length, narrowing), length))
}

/// Where `is_short` stops holding, between `low` and `high`.
fn bisect(mut low: f64, mut high: f64, is_short: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..26 {
        let middle = (low + high) / 2.0;
        *(if is_short(middle) { &mut low } else { &mut high }) = middle;
    }
    high
}
