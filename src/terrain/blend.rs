//! The materials of the ground, blended at a point: for contacts and for the picture alike.

use std::sync::Arc;

use super::circuit::Circuit;
use super::material::{Material, MaterialRegion};
use super::raster::Raster;
use crate::math::{Vec2, ramp};
use crate::physics::collision::{GroundMaterial, MaterialMap, Surface};
use crate::physics::soil::Soil;
use crate::visual::{Colour, Paint};

/// Ground with less soil in it than this is hard.
const MIN_SOIL: f64 = 0.05;

/// Friction, restitution, rolling resistance, colour, the share that is soil, and that share of each of the soil's numbers.
type Mix = nalgebra::SVector<f64, 14>;

fn mix(material: &Material) -> Mix {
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

#[derive(Debug)]
pub enum Coat {
    Patch(MaterialRegion),
    Map(Raster),
    Track(Arc<Circuit>),
}

#[derive(Debug)]
pub struct Blend {
    base: Mix,
    /// If not, it takes what the maps leave of 1.
    base_has_map: bool,
    /// These are normalised among themselves.
    maps: Vec<(Mix, Raster)>,
    /// Each lies over all before it.
    coats: Vec<(Mix, Coat)>,
    /// The corner and the size of what the maps cover.
    extent: [Vec2; 2],
    has_soil: bool,
}

impl Blend {
    pub fn new(base: &Material, base_has_map: bool, extent: [Vec2; 2]) -> Self {
        Self {
            base: mix(base),
            base_has_map,
            maps: Vec::new(),
            coats: Vec::new(),
            extent,
            has_soil: base.soil.is_some(),
        }
    }

    pub fn add_map(&mut self, material: &Material, map: Raster) {
        self.has_soil |= material.soil.is_some();
        self.maps.push((mix(material), map));
    }

    pub fn add_coat(&mut self, material: &Material, coat: Coat) {
        self.has_soil |= material.soil.is_some();
        self.coats.push((mix(material), coat));
    }

    pub fn is_plain(&self) -> bool {
        self.maps.is_empty() && self.coats.is_empty() && !self.has_soil
    }

    #[inline]
    fn mix_at(&self, point: &Vec2, blur: f64) -> Mix {
        let (mut blend, place) = (self.base, || (point - self.extent[0]).component_div(&self.extent[1]));
        if !self.maps.is_empty() {
            let add = |(sum, total): (Mix, f64), (material, map): &(Mix, Raster)| {
                let weight = map.at(&place());
                (sum + material * weight, total + weight)
            };
            let (sum, total) = self.maps.iter().fold((Mix::zeros(), 0.0), add);
            let rest = if self.base_has_map && total > 0.0 { 0.0 } else { (1.0 - total).max(0.0) };
            blend = (sum + self.base * rest) / (total + rest);
        }
        for (material, coat) in &self.coats {
            let share = match coat {
                Coat::Patch(patch) => patch.share(point, blur),
                Coat::Map(map) => map.at(&place()),
                Coat::Track(circuit) => circuit
                    .near(point)
                    .map_or(0.0, |spot| ramp(spot.inside, -blur.max(0.1) / 2.0, blur.max(0.1) / 2.0)),
            };
            if share > 0.0 {
                blend = blend * (1.0 - share) + material * share;
            }
        }
        blend
    }
}

impl MaterialMap for Blend {
    /// Soil that is mixed with hard ground sinks by its share of what it would alone.
    fn at(&self, point: &Vec2) -> GroundMaterial {
        let [friction, restitution, rolling_resistance, _, _, _, share, numbers @ ..]: [f64; 14] =
            self.mix_at(point, 0.0).into();
        let soil = (share >= MIN_SOIL).then(|| {
            let [n, k_c, k_phi, cohesion, tan_phi, shear_modulus, depth] =
                numbers.map(|number| number / share);
            let firmness = if share < 1.0 { libm::pow(share, -n) } else { 1.0 };
            let tan_phi = crate::math::lerp(friction, tan_phi, share);
            Soil {
                n,
                k_c: k_c * firmness,
                k_phi: k_phi * firmness,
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
}

impl Paint for Blend {
    fn colour_at(&self, point: &Vec2, blur: f64) -> Colour {
        let blend = self.mix_at(point, blur);
        let colour = [blend[3], blend[4], blend[5]];
        match self.coats.first() {
            Some((_, Coat::Track(circuit))) => circuit.marked(colour, point, blur),
            _ => colour,
        }
    }
}
