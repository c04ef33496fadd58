//! Procedural textures, so that the binary needs no image files.

use std::rc::Rc;

use wgpu::AddressMode;

use super::render::Texture;
use crate::math::{Vec2, Vec3, lerp};
use crate::visual::ColourMap;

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

/// A white blot whose opacity falls to nothing at the edge. If `is_ragged`, it is mottled like a cloud. Otherwise it is a
/// rounded square.
pub fn blot(is_ragged: bool) -> Rc<Texture> {
    const SIDE: usize = 48;
    let pixel = |index: usize| {
        let at = Vec2::new((index % SIDE) as f64, (index / SIDE) as f64)
            .map(|it| 2.0 * it / (SIDE - 1) as f64 - 1.0);
        let (radius, mottle) = match is_ragged {
            true => (at.norm(), 0.75 + 0.6 * crate::terrain::noise(&(at * 2.5), 5)),
            false => (at.lp_norm(4), 1.0),
        };
        let cover = crate::math::ramp(1.0 - radius, 0.0, if is_ragged { 0.9 } else { 0.45 });
        [255, 255, 255, (255.0 * cover * cover * (3.0 - 2.0 * cover) * mottle) as u8]
    };
    from_pixels(&(0..SIDE * SIDE).map(pixel).collect::<Vec<_>>(), SIDE)
}

/// Samples the ground's colour over a rectangle, as `texels` by `texels` RGBA pixels. The outermost samples
/// lie on the edges, and the mottling is noise in world space, so neighbouring rectangles join without a
/// seam.
///
/// Most ground is of one colour, so it is first sampled on a coarse grid, and then texel by texel only in those cells
/// in which it varies.
pub fn bake_ground(paint: &dyn ColourMap, corner: Vec2, size: Vec2, texels: usize) -> Vec<[u8; 4]> {
    /// The mottling's octaves, as wavelength, m, and amplitude. Those too fine for the coarse grid are skipped.
    const OCTAVES: [(f64, f64); 3] = [(0.9, 0.07), (7.0, 0.08), (60.0, 0.09)];
    /// The side of a cell of the coarse grid, in texels.
    const CELL: usize = 4;
    /// A colour that varies by less than this within a cell is interpolated.
    const SMOOTH_CHANGE: f64 = 0.01;
    debug_assert!(texels >= 2, "there must be a sample on each edge");
    let (step, nodes) = (size / (texels - 1) as f64, texels.div_ceil(CELL) + 1);
    let (point, cell_side) = (
        |x: usize, y: usize| corner + step.component_mul(&Vec2::new(x as f64, y as f64)),
        step.max() * CELL as f64,
    );
    // Each node has its colour, its shade, and whether a blur of two cells leaves the colour as it is. That blur
    // reveals a line which is too thin for any node to lie on.
    let node = |index: usize| {
        let at = point(index % nodes * CELL, index / nodes * CELL);
        let mottling = OCTAVES
            .iter()
            .filter(|(wavelength, _)| *wavelength > 1.5 * cell_side)
            .map(|(wavelength, amplitude)| amplitude * crate::terrain::noise(&(at / *wavelength), 1));
        let [sharp, blurred] =
            [step.max(), 2.0 * cell_side].map(|blur| Vec3::from(paint.colour_at(&at, blur)));
        (sharp.push(0.88 + mottling.sum::<f64>()), sharp == blurred)
    };
    let (grid, mut pixels): (Vec<_>, _) =
        ((0..nodes * nodes).map(node).collect(), vec![[0; 4]; texels * texels]);
    for [column, row] in (0..(nodes - 1) * (nodes - 1)).map(|cell| [cell % (nodes - 1), cell / (nodes - 1)]) {
        let corners = [0, 1, nodes, nodes + 1].map(|offset| grid[row * nodes + column + offset]);
        let is_smooth = corners
            .iter()
            .all(|(node, is_plain)| *is_plain && (node - corners[0].0).xyz().amax() < SMOOTH_CHANGE);
        for [right, up] in (0..CELL * CELL).map(|texel| [texel % CELL, texel / CELL]) {
            let (x, y) = (column * CELL + right, row * CELL + up);
            if x.max(y) < texels {
                let [near, far] = [0, 2]
                    .map(|first| corners[first].0.lerp(&corners[first + 1].0, right as f64 / CELL as f64));
                let mixed = near.lerp(&far, up as f64 / CELL as f64);
                let colour =
                    if is_smooth { mixed.xyz().into() } else { paint.colour_at(&point(x, y), step.max()) };
                let [red, green, blue] = colour.map(|channel| (255.0 * channel * mixed.w) as u8);
                pixels[y * texels + x] = [red, green, blue, 255];
            }
        }
    }
    pixels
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::ramp;

    /// A white line of 5 cm on black, along x = `self.0`.
    struct Line(f64);

    impl ColourMap for Line {
        fn colour_at(&self, point: &Vec2, blur: f64) -> [f64; 3] {
            let beyond = |edge: f64| ramp(point.x - edge, -blur / 2.0, blur / 2.0);
            [beyond(self.0 - 0.025) - beyond(self.0 + 0.025); 3]
        }
    }

    #[test]
    fn a_line_thinner_than_the_coarse_grid_is_baked_wherever_it_lies() {
        for texel in 100..108 {
            let pixels =
                bake_ground(&Line(8.0 * texel as f64 / 255.0), Vec2::zeros(), Vec2::repeat(8.0), 256);
            assert!(pixels.chunks(256).all(|row| row[texel][0] > 150 && row[texel + 2][0] == 0), "{texel}");
        }
    }
}
