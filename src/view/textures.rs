//! Textures made in code, so that the binary needs no image files.

use std::rc::Rc;

use wgpu::AddressMode;

use super::render::Texture;
use crate::math::{Vec2, lerp};
use crate::visual::Paint;

/// The ground texture repeats at this distance, m.
pub const TILE: f64 = 10.0;
const TEXELS: u32 = 256;

/// A repeating texture. `texel` takes a place, and the noise there for a list of cell sizes and their weights.
fn of_noise(texel: impl Fn([u32; 2], &dyn Fn(&[(u32, f64)]) -> f64) -> [f64; 3]) -> Rc<Texture> {
    let mut rng = fastrand::Rng::with_seed(3);
    let lattice: Vec<f64> = (0..TEXELS * TEXELS).map(|_| rng.f64()).collect();
    let pixel = |index: u32| {
        let [x, y] = [index % TEXELS, index / TEXELS];
        let [red, green, blue] = texel([x, y], &|layers| {
            layers.iter().map(|&(size, weight)| weight * noise(&lattice, x, y, size)).sum()
        });
        [red, green, blue, 1.0].map(|channel| (255.0 * channel) as u8)
    };
    Texture::new(&(0..TEXELS * TEXELS).flat_map(pixel).collect::<Vec<_>>(), [TEXELS; 2], AddressMode::Repeat)
}

/// Grit in red, and clouds in green.
pub fn grain() -> Rc<Texture> {
    of_noise(|_, noise| {
        [
            noise(&[(1, 0.55), (4, 0.25), (16, 0.2)]),
            noise(&[(2, 0.04), (4, 0.08), (8, 0.16), (16, 0.28), (32, 0.44)]),
            0.0,
        ]
    })
}

/// Light grey, to be tinted: stains and, if it is `paved`, the joint between slabs.
pub fn ground(paved: bool) -> Rc<Texture> {
    of_noise(|[x, y], noise| {
        let joint = if paved && (x == 0 || y == 0) { 0.7 } else { 1.0 };
        [(1.0 - noise(&[(2, 0.06), (16, 0.06), (64, 0.08)])) * joint; 3]
    })
}

/// The ground's colours over a rectangle, with stains that carry on into its neighbours.
pub fn painted(paint: &dyn Paint, corner: Vec2, size: Vec2, texels: usize) -> Vec<[u8; 4]> {
    /// The width of each kind of stain, m, and its depth.
    const STAINS: [(f64, f64); 3] = [(0.9, 0.07), (7.0, 0.08), (60.0, 0.09)];
    let step = size / (texels - 1) as f64;
    let pixel = |index: usize| {
        let point = corner + step.component_mul(&Vec2::new((index % texels) as f64, (index / texels) as f64));
        let stains = STAINS
            .iter()
            .filter(|(width, _)| *width > 2.0 * step.max())
            .map(|(width, depth)| depth * crate::terrain::noise(&(point / *width), 1));
        let shade = 0.88 + stains.sum::<f64>();
        let [red, green, blue] =
            paint.colour_at(&point, step.max()).map(|channel| (255.0 * channel * shade) as u8);
        [red, green, blue, 255]
    };
    (0..texels * texels).map(pixel).collect()
}

pub fn of_pixels(pixels: &[[u8; 4]], texels: usize) -> Rc<Texture> {
    Texture::new(pixels.as_flattened(), [texels as u32; 2], AddressMode::ClampToEdge)
}

/// Value noise from 0 to 1 that tiles, with cells of `size` texels.
fn noise(lattice: &[f64], x: u32, y: u32, size: u32) -> f64 {
    let corner = |right: u32, up: u32| {
        let [x, y] = [x / size + right, y / size + up].map(|cell| cell % (TEXELS / size));
        lattice[(y * TEXELS + x) as usize]
    };
    let [across, along] = [x, y]
        .map(|at| f64::from(at % size) / f64::from(size))
        .map(|share| share * share * (3.0 - 2.0 * share));
    lerp(lerp(corner(0, 0), corner(1, 0), across), lerp(corner(0, 1), corner(1, 1), across), along)
}
