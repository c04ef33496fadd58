//! Procedural textures, so that the binary needs no image files.

use std::rc::Rc;

use wgpu::AddressMode;

use super::render::Texture;
use crate::math::{Vec2, lerp};
use crate::visual::ColourMap;

/// The period of the repeating ground texture, m.
pub const GROUND_REPEAT: f64 = 10.0;
/// The side of a noise texture.
const TEXELS: u32 = 256;

/// Builds a tiling noise texture. `texel` returns the RGB colour of a texel, given its coordinates and a
/// function that sums noise octaves there. Each octave is a cell size in texels and a weight.
fn noise_texture(texel: impl Fn([u32; 2], &dyn Fn(&[(u32, f64)]) -> f64) -> [f64; 3]) -> Rc<Texture> {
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

/// The shader's noise texture: the ground's fine grain in red, and cloud density in green.
pub fn grain() -> Rc<Texture> {
    noise_texture(|_, noise| {
        [
            noise(&[(1, 0.55), (4, 0.25), (16, 0.2)]),
            noise(&[(2, 0.04), (4, 0.08), (8, 0.16), (16, 0.28), (32, 0.44)]),
            0.0,
        ]
    })
}

/// A mottled light grey ground texture, to be tinted. If `paved`, it also has the joints between slabs.
pub fn ground(paved: bool) -> Rc<Texture> {
    noise_texture(|[x, y], noise| {
        let joint = if paved && (x == 0 || y == 0) { 0.7 } else { 1.0 };
        [(1.0 - noise(&[(2, 0.06), (16, 0.06), (64, 0.08)])) * joint; 3]
    })
}

/// Samples the ground's colour over a rectangle, as `texels` by `texels` RGBA pixels. The outermost samples
/// lie on the edges, and the mottling is noise in world space, so neighbouring rectangles join without a
/// seam.
pub fn bake_ground(paint: &dyn ColourMap, corner: Vec2, size: Vec2, texels: usize) -> Vec<[u8; 4]> {
    /// The mottling's octaves, as wavelength, m, and amplitude. Those too fine for the texel size are
    /// skipped.
    const OCTAVES: [(f64, f64); 3] = [(0.9, 0.07), (7.0, 0.08), (60.0, 0.09)];
    debug_assert!(texels >= 2, "there must be a sample on each edge");
    let step = size / (texels - 1) as f64;
    let pixel = |index: usize| {
        let point = corner + step.component_mul(&Vec2::new((index % texels) as f64, (index / texels) as f64));
        let mottling = OCTAVES
            .iter()
            .filter(|(wavelength, _)| *wavelength > 2.0 * step.max())
            .map(|(wavelength, amplitude)| amplitude * crate::terrain::noise(&(point / *wavelength), 1));
        let shade = 0.88 + mottling.sum::<f64>();
        let [red, green, blue] =
            paint.colour_at(&point, step.max()).map(|channel| (255.0 * channel * shade) as u8);
        [red, green, blue, 255]
    };
    (0..texels * texels).map(pixel).collect()
}

/// Uploads a square texture with clamped edges.
pub fn from_pixels(pixels: &[[u8; 4]], texels: usize) -> Rc<Texture> {
    debug_assert_eq!(pixels.len(), texels * texels, "the pixels must fill the square");
    Texture::new(pixels.as_flattened(), [texels as u32; 2], AddressMode::ClampToEdge)
}

/// Tiling value noise from 0 to 1, with cells of `size` texels.
fn noise(lattice: &[f64], x: u32, y: u32, size: u32) -> f64 {
    let corner = |right: u32, up: u32| {
        let [x, y] = [x / size + right, y / size + up].map(|cell| cell % (TEXELS / size));
        lattice[(y * TEXELS + x) as usize]
    };
    let [across, along] =
        [x, y].map(|at| f64::from(at % size) / f64::from(size)).map(|t| t * t * (3.0 - 2.0 * t));
    lerp(lerp(corner(0, 0), corner(1, 0), across), lerp(corner(0, 1), corner(1, 1), across), along)
}
