//! Blends the ground's materials at a point. Contacts and the renderer use the same blend, so they agree.

use std::sync::Arc;

use super::circuit::Circuit;
use super::material::{Material, MaterialRegion};
use super::raster::Raster;
use crate::math::{Vec2, ramp};
use crate::physics::collision::{GroundMaterial, MaterialMap, Surface};
use crate::physics::geometry::Aabb;
use crate::physics::geometry::road::Roads;
use crate::physics::soil::Soil;
use crate::visual::{Colour, ColourMap};

/// Ground whose soil fraction is less than this is treated as rigid.
const MIN_SOIL_FRACTION: f64 = 0.05;

/// A material as a vector that can be interpolated linearly: friction, restitution, rolling resistance, red,
/// green, blue, the soil fraction, the seven `Soil` parameters premultiplied by that fraction, and the looseness.
type MaterialVector = nalgebra::SVector<f64, 15>;
/// The width over which a trail's edge fades, m.
const TRAIL_EDGE: f64 = 0.8;

fn to_vector(material: &Material) -> MaterialVector {
    let (
        Material { friction, restitution, rolling_resistance, colour: [red, green, blue], soil, looseness },
        is_soft,
    ) = (*material, material.soil.is_some());
    let Soil { n, k_c, k_phi, cohesion, tan_phi, shear_modulus, depth } = soil.unwrap_or_default();
    [
        friction,
        restitution,
        rolling_resistance,
        red,
        green,
        blue,
        is_soft.into(),
        n,
        k_c,
        k_phi,
        cohesion,
        tan_phi,
        shear_modulus,
        depth,
        looseness,
    ]
    .into()
}

/// The area in which a material is laid over the materials before it.
#[derive(Debug)]
pub enum MaterialOverlay {
    /// A rectangle, disc or ring.
    Region(MaterialRegion),
    /// A raster of coverage from 0 to 1, which spans the blend's extent.
    Map(Raster),
    /// The surface between a circuit's edges.
    Track(Arc<Circuit>),
    /// The same for a trail, whose edges are soft.
    Trail(Arc<Circuit>),
    /// Wherever a road is not verge.
    Paving(Arc<Roads>),
}

/// The ground's materials and where each lies: a base, then weight maps, then overlays.
#[derive(Debug)]
pub struct MaterialBlend {
    base: MaterialVector,
    /// Whether the base material has its own entry in `maps`. If not, its weight is whatever the maps'
    /// weights fall short of 1.
    base_has_map: bool,
    /// The materials that have weight maps. Their weights are normalised at each point.
    maps: Vec<(MaterialVector, Raster)>,
    /// Overlays in order of application: each covers the maps and all earlier overlays.
    overlays: Vec<(MaterialVector, MaterialOverlay)>,
    /// The index of the overlay that is the paving.
    paving: Option<usize>,
    /// The paving's material, if it is hard and nothing is laid over it.
    bare_paving: Option<(Surface, f64)>,
    /// The minimum corner and the size of the rectangle that the rasters span, m.
    extent: [Vec2; 2],
    has_soil: bool,
}

impl MaterialBlend {
    pub fn new(base: &Material, base_has_map: bool, extent: [Vec2; 2]) -> Self {
        Self {
            base: to_vector(base),
            base_has_map,
            maps: Vec::new(),
            overlays: Vec::new(),
            paving: None,
            bare_paving: None,
            extent,
            has_soil: base.soil.is_some(),
        }
    }

    pub fn add_map(&mut self, material: &Material, map: Raster) {
        self.has_soil |= material.soil.is_some();
        self.maps.push((to_vector(material), map));
    }

    pub fn add_overlay(&mut self, material: &Material, overlay: MaterialOverlay) {
        self.has_soil |= material.soil.is_some();
        self.bare_paving = None;
        if matches!(overlay, MaterialOverlay::Paving(_)) {
            let surface =
                Surface { friction: Some(material.friction), restitution: Some(material.restitution) };
            self.paving = Some(self.overlays.len());
            self.bare_paving = material.soil.is_none().then_some((surface, material.rolling_resistance));
        }
        self.overlays.push((to_vector(material), overlay));
    }

    /// The bounds in plan of each patch, track and trail.
    pub fn bounds_of_overlays(&self) -> impl Iterator<Item = Aabb> {
        self.overlays.iter().filter_map(|(_, overlay)| match overlay {
            MaterialOverlay::Region(region) => Some(region.bounds()),
            MaterialOverlay::Track(line) | MaterialOverlay::Trail(line) => Some(line.bounds()),
            MaterialOverlay::Map(_) | MaterialOverlay::Paving(_) => None,
        })
    }

    /// The blended material at `point`, with the edges of regions and tracks softened over at least `blur`
    /// metres. `is_paved` says whether the point counts as on a road.
    #[inline]
    fn blend_at(&self, point: &Vec2, blur: f64, is_paved: bool) -> MaterialVector {
        let (mut blend, uv) = (self.base, || (point - self.extent[0]).component_div(&self.extent[1]));
        // The paving hides all that is under it.
        let first = self.paving.filter(|_| is_paved);
        if !self.maps.is_empty() && first.is_none() {
            let add = |(sum, total): (MaterialVector, f64), (material, map): &(MaterialVector, Raster)| {
                let weight = map.sample(&uv());
                (sum + material * weight, total + weight)
            };
            let (sum, total) = self.maps.iter().fold((MaterialVector::zeros(), 0.0), add);
            let base_weight = if self.base_has_map && total > 0.0 { 0.0 } else { (1.0 - total).max(0.0) };
            blend = (sum + self.base * base_weight) / (total + base_weight);
        }
        for (material, overlay) in &self.overlays[first.unwrap_or(0)..] {
            let share = match overlay {
                MaterialOverlay::Region(region) => region.coverage(point, blur),
                MaterialOverlay::Map(map) => map.sample(&uv()),
                MaterialOverlay::Track(circuit) => circuit.project(point).map_or(0.0, |projection| {
                    ramp(projection.edge_distance, -blur.max(0.1) / 2.0, blur.max(0.1) / 2.0)
                }),
                MaterialOverlay::Trail(trail) => trail.project(point).map_or(0.0, |projection| {
                    ramp(
                        projection.edge_distance,
                        -blur.clamp(TRAIL_EDGE, 6.0) / 2.0,
                        blur.max(TRAIL_EDGE) / 2.0,
                    )
                }),
                MaterialOverlay::Paving(_) => is_paved.into(),
            };
            if share > 0.0 {
                blend = blend * (1.0 - share) + material * share;
            }
        }
        blend
    }

    #[inline]
    fn is_paved(&self, point: &Vec2) -> bool {
        matches!(self.paving.map(|index| &self.overlays[index].1), Some(MaterialOverlay::Paving(roads)) if roads.is_paved(point))
    }
}

impl MaterialMap for MaterialBlend {
    /// Soil that is mixed with rigid ground sinks by its fraction of what it would sink alone. By Bekker's
    /// p = k·zⁿ, that takes moduli multiplied by fraction⁻ⁿ.
    fn at(&self, point: &Vec2) -> GroundMaterial {
        let is_paved = self.is_paved(point);
        if let (true, Some((surface, rolling_resistance))) = (is_paved, self.bare_paving) {
            return GroundMaterial { surface, rolling_resistance, soil: None };
        }
        let [friction, restitution, rolling_resistance, _, _, _, share, parameters @ .., _]: [f64; 15] =
            self.blend_at(point, 0.0, is_paved).into();
        let soil = (share >= MIN_SOIL_FRACTION).then(|| {
            let [n, k_c, k_phi, cohesion, tan_phi, shear_modulus, depth] =
                parameters.map(|parameter| parameter / share);
            let stiffening = if share < 1.0 { libm::pow(share, -n) } else { 1.0 };
            let tan_phi = crate::math::lerp(friction, tan_phi, share);
            Soil {
                n,
                k_c: k_c * stiffening,
                k_phi: k_phi * stiffening,
                cohesion: cohesion * share,
                tan_phi,
                shear_modulus,
                depth: depth * share,
            }
        });
        GroundMaterial {
            surface: Surface { friction: Some(friction), restitution: Some(restitution) },
            rolling_resistance,
            soil,
        }
    }

    fn has_soil(&self) -> bool {
        self.has_soil
    }

    fn is_uniform(&self) -> bool {
        self.maps.is_empty() && self.overlays.is_empty() && !self.has_soil
    }
}

impl ColourMap for MaterialBlend {
    fn colour_at(&self, point: &Vec2, blur: f64) -> Colour {
        let blend = self.blend_at(point, blur, false);
        let colour = [blend[3], blend[4], blend[5]];
        match self.overlays.first() {
            Some((_, MaterialOverlay::Track(circuit))) => circuit.with_markings(colour, point, blur),
            _ => colour,
        }
    }

    fn paving_colour_at(&self, point: &Vec2, blur: f64) -> Colour {
        self.blend_at(point, blur, true).fixed_rows::<3>(3).into_owned().into()
    }

    fn is_soft_at(&self, point: &Vec2) -> bool {
        self.has_soil && self.at(point).soil.is_some()
    }

    fn looseness_at(&self, point: &Vec2) -> f64 {
        self.blend_at(point, 0.0, self.is_paved(point))[14]
    }
}
