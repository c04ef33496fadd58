//! One square tile of the ground's quadtree, with its own mesh and texture.

use super::meshes::SharedMesh;
use super::render::{Drawable, Mesh, vertex};
use super::rut_map::RutMap;
use super::textures;
use crate::math::{Vec2, Vec3};
use crate::physics::geometry::Shape;
use crate::visual::{Colour, Ground};

/// The side of a tile at level 0, m. It doubles with each level.
const MIN_TILE_SIDE: f64 = 8.0;
/// The coarsest level whose tiles show ruts.
pub const MAX_RUT_LEVEL: u32 = 2;

/// Identifies a square of the quadtree.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Square {
    /// The level of detail: 0 is the finest.
    pub level: u32,
    /// The square's x and y indices in its level's grid.
    pub index: [i64; 2],
}

impl Square {
    /// The square at `level` that contains a point of the xy plane.
    pub fn containing(point: &Vec2, level: u32) -> Self {
        Self {
            level,
            index: [point.x, point.y]
                .map(|coordinate| (coordinate / Self { level, index: [0; 2] }.side()).floor() as i64),
        }
    }

    /// The length of a side, m.
    pub fn side(self) -> f64 {
        MIN_TILE_SIDE * f64::from(1 << self.level)
    }

    /// The corner with the smallest x and y, m.
    pub fn corner(self) -> Vec2 {
        Vec2::from(self.index.map(|index| index as f64)) * self.side()
    }

    /// The four squares of the next finer level that cover this one.
    pub fn children(self) -> [Self; 4] {
        debug_assert!(self.level > 0, "a square of the finest level has no children");
        [[0, 0], [1, 0], [0, 1], [1, 1]].map(|[x, y]| Self {
            level: self.level - 1,
            index: [2 * self.index[0] + x, 2 * self.index[1] + y],
        })
    }
}

/// A drawable with the ground's material: textured, matt and grainy.
pub fn ground_drawable(
    mesh: SharedMesh,
    texture: std::rc::Rc<super::render::Texture>,
    colour: Colour,
) -> Drawable {
    Drawable { texture: Some(texture), grain_strength: 0.6, ..Drawable::new(mesh, colour, 0.0) }
}

/// The render data of one square.
pub struct Tile {
    /// The mesh and texture. The mesh's origin is the square's corner.
    pub drawable: Drawable,
    /// The texture before ruts darken it. It is reused when the tile is rebuilt.
    pixels: Vec<[u8; 4]>,
    /// Whether ruts have changed within the square since the tile was built.
    pub is_stale: bool,
    /// The number of the last rendered frame that used the tile.
    pub last_used_frame: u64,
}

impl Tile {
    /// Builds a tile, lowered and darkened by `ruts` if given. `old` is the tile that it replaces.
    pub fn new(square: Square, ground: &Ground, ruts: Option<&RutMap>, old: Option<Self>) -> Self {
        let (corner, side, texels) =
            (square.corner(), square.side(), if square.level == 0 { 256 } else { 128 });
        let pixels = old.map(|old| old.pixels);
        let pixels = pixels.unwrap_or_else(|| {
            textures::bake_ground(&*ground.colour_map, corner, Vec2::repeat(side), texels)
        });
        let depth_at = ruts.map(|ruts| ruts.sampler(corner, side));
        let mut shaded = pixels.clone();
        for (depth_at, (index, pixel)) in depth_at.iter().cycle().zip(shaded.iter_mut().enumerate()) {
            let depth = depth_at(
                &(corner
                    + Vec2::new((index % texels) as f64, (index / texels) as f64)
                        * (side / (texels - 1) as f64)),
            );
            pixel[..3].iter_mut().for_each(|channel| {
                *channel = (f64::from(*channel) * (1.0 - 0.3 * (depth / 0.03).min(1.0))) as u8
            });
        }
        let cells = match (&depth_at, &ground.shape) {
            (Some(_), _) => 64,
            (_, Shape::Plane) => 1,
            _ => 16,
        };
        let point = |at: Vec2| {
            let point = ground.land_point(&at, side / f64::from(cells));
            point - Vec3::z() * depth_at.as_ref().map_or(0.0, |depth_at| depth_at(&at))
        };
        let drawable = ground_drawable(
            mesh(square, cells, texels, &point),
            textures::from_pixels(&shaded, texels),
            [1.0; 3],
        );
        Self {
            drawable: Drawable { casts_shadow: false, ..drawable },
            pixels,
            is_stale: false,
            last_used_frame: 0,
        }
    }
}

/// Builds a tile's grid mesh of `cells` by `cells`, where `point` gives the surface at an x and y. An extra
/// ring of vertices hangs down as a skirt, which hides the cracks next to coarser tiles.
fn mesh(square: Square, cells: u32, texels: usize, point: &impl Fn(Vec2) -> Vec3) -> SharedMesh {
    let (corner, step, count) = (square.corner(), square.side() / f64::from(cells), cells + 3);
    let mut vertices = Vec::new();
    for [x, y] in (0..count * count).map(|index| [index % count, index / count]) {
        let inner = [x, y].map(|index| index.clamp(1, cells + 1));
        let here = point(corner + Vec2::from(inner.map(|index| f64::from(index - 1))) * step);
        let normal_step = if cells == 64 { 0.15 } else { step.max(1.5) };
        let [tangent_x, tangent_y] = [Vec2::x(), Vec2::y()]
            .map(|axis| point(here.xy() + axis * normal_step) - point(here.xy() - axis * normal_step));
        let skirt_depth = if inner == [x, y] { 0.0 } else { 0.02 * square.side() };
        let fraction = (here.xy() - corner) / square.side();
        let uv =
            [fraction.x, fraction.y].map(|fraction| (fraction * (texels - 1) as f64 + 0.5) / texels as f64);
        vertices.push(vertex(
            &(here - corner.push(skirt_depth)),
            &tangent_x.cross(&tangent_y).try_normalize(0.0).unwrap_or(Vec3::z()),
            uv,
        ));
    }
    let corners = (0..count * (count - 1)).filter(|index| index % count < count - 1);
    let triangles: Vec<_> =
        corners.flat_map(|at| [[at, at + 1, at + count + 1], [at, at + count + 1, at + count]]).collect();
    Mesh::new(&vertices, &triangles)
}
