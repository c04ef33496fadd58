//! Blends the ground's materials at a point. Contacts and the renderer use the same blend, so they agree.

use std::sync::Arc;

use super::circuit::Circuit;
use super::material::{Material, MaterialRegion};
use super::raster::Raster;
use crate::math::{Vec2, ramp};
use crate::physics::collision::{GroundMaterial, MaterialMap, Surface};
use crate::physics::soil::Soil;
use crate::visual::{Colour, ColourMap};

/// Ground whose soil fraction is less than this is treated as rigid.
const MIN_SOIL_FRACTION: f64 = 0.05;

/// A material as a vector that can be interpolated linearly: friction, restitution, rolling resistance, red,
/// green, blue, the soil fraction, and the seven `Soil` parameters premultiplied by that fraction.
type MaterialVector = nalgebra::SVector<f64, 14>;

fn to_vector(material: &Material) -> MaterialVector {
    let (Material { friction, restitution, rolling_resistance, colour: [red, green, blue], soil }, is_soft) =
        (*material, material.soil.is_some());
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
        self.overlays.push((to_vector(material), overlay));
    }

    /// The blended material at `point`, with the edges of regions and tracks softened over at least `blur`
    /// metres.
    #[inline]
    fn blend_at(&self, point: &Vec2, blur: f64) -> MaterialVector {
        let (mut blend, uv) = (self.base, || (point - self.extent[0]).component_div(&self.extent[1]));
        if !self.maps.is_empty() {
            let add = |(sum, total): (MaterialVector, f64), (material, map): &(MaterialVector, Raster)| {
                let weight = map.sample(&uv());
                (sum + material * weight, total + weight)
            };
            let (sum, total) = self.maps.iter().fold((MaterialVector::zeros(), 0.0), add);
            let base_weight = if self.base_has_map && total > 0.0 { 0.0 } else { (1.0 - total).max(0.0) };
            blend = (sum + self.base * base_weight) / (total + base_weight);
        }
        for (material, overlay) in &self.overlays {
            let share = match overlay {
                MaterialOverlay::Region(region) => region.coverage(point, blur),
                MaterialOverlay::Map(map) => map.sample(&uv()),
                MaterialOverlay::Track(circuit) => circuit.project(point).map_or(0.0, |projection| {
                    ramp(projection.edge_distance, -blur.max(0.1) / 2.0, blur.max(0.1) / 2.0)
                }),
            };
            if share > 0.0 {
                blend = blend * (1.0 - share) + material * share;
            }
        }
        blend
    }
}

impl MaterialMap for MaterialBlend {
    /// Soil that is mixed with rigid ground sinks by its fraction of what it would sink alone. By Bekker's
    /// p = k·zⁿ, that takes moduli multiplied by fraction⁻ⁿ.
    fn at(&self, point: &Vec2) -> GroundMaterial {
        let [friction, restitution, rolling_resistance, _, _, _, share, parameters @ ..]: [f64; 14] =
            self.blend_at(point, 0.0).into();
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
        let blend = self.blend_at(point, blur);
        let colour = [blend[3], blend[4], blend[5]];
        match self.overlays.first() {
            Some((_, MaterialOverlay::Track(circuit))) => circuit.with_markings(colour, point, blur),
            _ => colour,
        }
    }
}
