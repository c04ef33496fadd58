//! Textures made in code, so that the binary needs no image files.

use std::sync::Arc;

use kiss3d::resource::{Texture, TextureManager};
use wgpu::{AddressMode, FilterMode, TextureFormat};

use crate::math::lerp;

/// The ground texture repeats at this distance, m.
pub const TILE: f64 = 10.0;
const TEXELS: u32 = 512;

/// Light grey, to be tinted: grit, stains and, if it is `paved`, the joint between slabs.
pub fn ground(paved: bool) -> Arc<Texture> {
    let mut rng = fastrand::Rng::with_seed(1);
    let lattice: Vec<f64> = (0..TEXELS * TEXELS).map(|_| rng.f64()).collect();
    let texel = |index: u32| {
        let (x, y) = (index % TEXELS, index / TEXELS);
        let layers = [(1, 0.2), (4, 0.08), (32, 0.07), (128, 0.07)];
        let grain: f64 = layers.iter().map(|&(size, depth)| depth * noise(&lattice, x, y, size)).sum();
        let joint = if paved && (x < 3 || y < 3) { 0.62 } else { 1.0 };
        let grey = (255.0 * (1.0 - grain) * joint) as u8;
        [grey, grey, grey, 255]
    };
    let pixels: Vec<u8> = (0..TEXELS * TEXELS).flat_map(texel).collect();
    Texture::new(
        TEXELS,
        TEXELS,
        &pixels,
        TextureFormat::Rgba8UnormSrgb,
        AddressMode::Repeat,
        FilterMode::Linear,
        true,
        TextureManager::get_global_manager(|textures| textures.anisotropy()),
    )
}

/// Value noise from 0 to 1 that tiles, with cells of `size` texels.
fn noise(lattice: &[f64], x: u32, y: u32, size: u32) -> f64 {
    let corner = |right: u32, up: u32| {
        let [x, y] = [x / size + right, y / size + up].map(|cell| cell % (TEXELS / size));
        lattice[(y * TEXELS + x) as usize]
    };
    let [across, along] = [x, y].map(|at| f64::from(at % size) / f64::from(size));
    lerp(lerp(corner(0, 0), corner(1, 0), across), lerp(corner(0, 1), corner(1, 1), across), along)
}
