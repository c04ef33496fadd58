//! Converts positions on the earth, and in an elevation file's own coordinates, to those of the world.

use proj4rs::Proj;

use super::crs::{Crs, Grid, WGS_84};
use crate::math::{Vec2, Vec3};

/// Where an elevation file's pixels lie, after a mirrored one has been flipped.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub grid: Grid,
    pub crs: Crs,
}

/// The relation of a height map's coordinates to the world's, in which its centre is at the origin.
#[derive(Clone)]
pub struct MapFrame {
    placement: Placement,
    /// The size of a pixel in the world, m.
    cell_size: Vec2,
    half_size: Vec2,
    /// The elevation that is at z = 0, m, and the factor by which heights are stretched.
    floor: f64,
    height_scale: f64,
    /// WGS 84 and the map's projection, if it has one that is known.
    projections: Option<std::sync::Arc<[Proj; 2]>>,
}

impl MapFrame {
    pub fn new(
        placement: Placement,
        cell_size: Vec2,
        half_size: Vec2,
        floor: f64,
        height_scale: f64,
    ) -> Self {
        let projections = match placement.crs {
            Crs::Projected { code: Some(code), .. } => Proj::from_epsg_code(WGS_84)
                .and_then(|earth| Ok([earth, Proj::from_epsg_code(code)?].into()))
                .ok(),
            _ => None,
        };
        Self { placement, cell_size, half_size, floor, height_scale, projections }
    }

    /// Whether the map says where on the earth it lies.
    pub fn is_on_earth(&self) -> bool {
        self.projections.is_some() || matches!(self.placement.crs, Crs::Geographic(_))
    }

    pub fn contains(&self, point: &Vec2) -> bool {
        point.abs() <= self.half_size
    }

    /// The world's x and y of a point in the map's own coordinates.
    pub fn world_of(&self, point: &Vec2) -> Vec2 {
        let Grid { centre, across, down } = self.placement.grid;
        let along = |step: Vec2| (point - centre).dot(&step) / step.norm_squared();
        Vec2::new(along(across), -along(down)).component_mul(&self.cell_size)
    }

    /// The world's x and y of a longitude and a latitude in degrees.
    pub fn world_of_degrees(&self, degrees: &Vec2) -> Option<Vec2> {
        let angles = degrees.map(f64::to_radians);
        if let Crs::Geographic(unit) = self.placement.crs {
            return Some(self.world_of(&(angles / unit)));
        }
        let [earth, map] = &**self.projections.as_ref()?;
        let (x, y) = proj4rs::adaptors::transform_xy(earth, map, angles.x, angles.y).ok()?;
        // proj4rs uses the platform's trigonometry. Rounding to a millimetre hides its last bits.
        Some(self.world_of(&Vec2::new(x, y)).map(|metres| (metres * 1e3).round() / 1e3))
    }

    pub fn world_height(&self, elevation: f64) -> f64 {
        (elevation - self.floor) * self.height_scale
    }

    pub fn elevation(&self, world_height: f64) -> f64 {
        world_height / self.height_scale + self.floor
    }
}

/// The distances east and north of `origin` of `point`, m. Both are a longitude and a latitude in degrees, on the WGS 84
/// ellipsoid. The direction is that in the plane tangent at `origin`, and the distance is the chord's.
pub fn tangent_plane(origin: &Vec2, point: &Vec2) -> Vec2 {
    /// The defining parameters of WGS 84 (NGA.STND.0036).
    const SEMI_MAJOR_AXIS: f64 = 6_378_137.0;
    const FLATTENING: f64 = 1.0 / 298.257_223_563;
    let squared_eccentricity = FLATTENING * (2.0 - FLATTENING);
    // Earth-centred coordinates, with x in the meridian of `origin`.
    let cartesian = |degrees: &Vec2| {
        let ((sin, cos), turn) = (libm::sincos(degrees.y.to_radians()), (degrees.x - origin.x).to_radians());
        Vec3::new(cos * libm::cos(turn), cos * libm::sin(turn), (1.0 - squared_eccentricity) * sin)
            * (SEMI_MAJOR_AXIS / (1.0 - squared_eccentricity * sin * sin).sqrt())
    };
    let (chord, (sin, cos)) = (cartesian(point) - cartesian(origin), libm::sincos(origin.y.to_radians()));
    Vec2::new(chord.y, chord.z * cos - chord.x * sin).try_normalize(0.0).unwrap_or_default() * chord.norm()
}
