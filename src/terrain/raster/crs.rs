//! Coordinate reference systems (CRS): converts a map's cell size and height unit to metres on the ground.

use proj4rs::Proj;

use crate::files::units;
use crate::math::Vec2;

pub const FOOT: f64 = 0.3048;
pub const US_SURVEY_FOOT: f64 = 1200.0 / 3937.0;
/// The EPSG code of WGS 84 longitude and latitude.
pub const WGS_84: u16 = 4326;
/// The EPSG code of Web Mercator, whose scale error grows quickly with latitude.
pub const WEB_MERCATOR: u16 = 3857;
/// A projection's relative scale error is ignored if it is less than this, as for UTM and the national grids.
const MAX_IGNORED_DISTORTION: f64 = 0.005;

/// Where a map's pixels lie, in the coordinates of its reference system.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    pub centre: Vec2,
    /// The step from a pixel to the next one on its right.
    pub across: Vec2,
    /// The step from a pixel to the one below it.
    pub down: Vec2,
}

/// A map's horizontal coordinate reference system.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Crs {
    /// Longitude and latitude, with the size of their unit in radians.
    Geographic(f64),
    /// Planar coordinates, with the size of their unit in metres, and the EPSG code if it is known.
    Projected { unit: f64, code: Option<u16> },
}

impl Crs {
    pub const DEGREES: Self = Self::Geographic(std::f64::consts::PI / 180.0);
    pub const METRES: Self = Self::Projected { unit: 1.0, code: None };

    /// The system with this EPSG code, or `None` if the code is unknown.
    pub fn from_epsg(code: u16) -> Option<Self> {
        let projection = Proj::from_epsg_code(code).ok()?;
        let projected = Self::Projected { unit: projection.to_meter(), code: Some(code) };
        Some(if projection.is_latlong() { Self::DEGREES } else { projected })
    }

    /// The ground distances between neighbouring pixels at the map's centre, across and down, m. The error is
    /// a clause for the user that says why the map has no usable cell size.
    pub fn cell_size(self, grid: &Grid) -> Result<Vec2, String> {
        let steps = [grid.across, grid.down];
        if grid.across.dot(&grid.down).abs() > 1e-3 * grid.across.norm() * grid.down.norm() {
            return Err("its rows and columns are not at right angles".into());
        }
        let size = match self {
            Self::Geographic(unit) => {
                let earth = Proj::from_epsg_code(WGS_84).expect("the table has WGS 84");
                let latitude =
                    Some(grid.centre.y * unit).filter(|angle| angle.abs() < std::f64::consts::FRAC_PI_2);
                let latitude = latitude.ok_or("it is in degrees, but lies beyond a pole")?;
                Vec2::from(steps.map(|step| distance(&earth, latitude, step * unit)))
            }
            Self::Projected { unit, code } => {
                let on_map = Vec2::from(steps.map(|step| step.norm() * unit));
                let on_ground = code.and_then(|code| unprojected_cell_size(code, grid));
                let is_distorted = |size: &Vec2| {
                    size.component_div(&on_map).add_scalar(-1.0).amax() > MAX_IGNORED_DISTORTION
                };
                on_ground.filter(is_distorted).unwrap_or(on_map)
            }
        };
        if size.iter().all(|side| (1e-3..1e5).contains(side)) {
            Ok(size)
        } else {
            Err(format!("its cells would be {:.3e} by {:.3e} m", size.x, size.y))
        }
    }
}

/// The length in metres of a small step in longitude and latitude (rad), from the ellipsoid's two radii of
/// curvature.
fn distance(earth: &Proj, latitude: f64, step: Vec2) -> f64 {
    let (a, b) = earth.ellipse_parameters();
    let squared_eccentricity = 1.0 - (b * b) / (a * a);
    let w = (1.0 - squared_eccentricity * libm::sin(latitude).powi(2)).sqrt();
    let (prime_vertical, meridian) = (a / w, a * (1.0 - squared_eccentricity) / (w * w * w));
    Vec2::new(prime_vertical * libm::cos(latitude) * step.x, meridian * step.y).norm()
}

/// The true cell size at the centre of a projected map, m, found by converting its steps back to longitude
/// and latitude.
fn unprojected_cell_size(code: u16, grid: &Grid) -> Option<Vec2> {
    let projection = Proj::from_epsg_code(code).ok()?;
    let (a, b) = projection.ellipse_parameters();
    let geographic = Proj::from_proj_string(&format!("+proj=longlat +a={a} +b={b}")).ok()?;
    let angles = |point: Vec2| {
        let (longitude, latitude) =
            proj4rs::adaptors::transform_xy(&projection, &geographic, point.x, point.y).ok()?;
        Some(Vec2::new(longitude, latitude))
    };
    let centre = angles(grid.centre)?;
    // proj4rs uses the platform's trigonometry, whose last bits differ between machines. Rounding hides that,
    // so that the terrain stays deterministic.
    let side = |step: Vec2| {
        let length = distance(&projection, centre.y, angles(grid.centre + step)? - centre);
        length.is_finite().then(|| units::rounded(length, 6))
    };
    Some(Vec2::new(side(grid.across)?, side(grid.down)?))
}

/// The size in metres of a unit of length, by its code in the EPSG dataset (version 12.029).
pub fn length_unit(code: u16) -> Option<f64> {
    Some(match code {
        1025 => 0.001,
        1033 => 0.01,
        9001 => 1.0,
        9002 => FOOT,
        9003 => US_SURVEY_FOOT,
        9005 => 0.3047972654,
        9014 => 1.8288,
        9036 => 1000.0,
        9095 => 0.3048007491,
        9096 => 0.9144,
        _ => return None,
    })
}

/// The size in radians of a unit of angle, by its EPSG code.
pub fn angle_unit(code: u16) -> Option<f64> {
    Some(match code {
        9101 => 1.0,
        9102 | 9122 => 1_f64.to_radians(),
        9104 => (1.0_f64 / 3600.0).to_radians(),
        9105 => 0.9_f64.to_radians(),
        _ => return None,
    })
}

/// Metres per unit of height in a vertical reference system, by its EPSG code. It is negative for systems
/// that measure depth.
pub fn height_unit(code: u16) -> f64 {
    match code {
        5702 | 6360 | 8052 | 10919 => US_SURVEY_FOOT,
        6130..=6132 | 8050 | 8228 => FOOT,
        5754 => 0.3048007491,
        6358 | 6359 | 8053 => -US_SURVEY_FOOT,
        5614 | 8051 | 8897 => -FOOT,
        5336
        | 5612
        | 5706
        | 5715
        | 5734
        | 5739
        | 5789
        | 5831
        | 5861..=5867
        | 5873
        | 6357
        | 7976
        | 8358
        | 8378 => -1.0,
        9287
        | 9288
        | 9672
        | 10150
        | 10151
        | 10349
        | 10364
        | 10370..=10379
        | 10547..=10552
        | 10649
        | 10650
        | 10678 => -1.0,
        _ => 1.0,
    }
}

/// Whether `text` contains one of the names of the Web Mercator projection.
pub fn is_web_mercator(text: &str) -> bool {
    let text = text.to_lowercase().replace(['-', ' '], "_");
    ["web_mercator", "pseudo_mercator", "mercator_auxiliary_sphere"].iter().any(|name| text.contains(name))
}
