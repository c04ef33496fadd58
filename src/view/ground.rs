//! Draws the ground. A triangle mesh or a plain plane is drawn whole. A height field, or a plane with
//! soil or varied colour, is a quadtree of tiles that are finest near the camera.

use std::time::{Duration, Instant};

use fnv::{FnvHashMap, FnvHashSet};

use super::render::{DrawList, Drawable};
use super::rut_map::RutMap;
use super::textures;
use super::tile::{MAX_RUT_LEVEL, Square, Tile, ground_drawable};
use super::{Camera, meshes};
use crate::math::{Pose, Quat, Vec2, Vec3};
use crate::physics::collision::cast_ray;
use crate::physics::geometry::{Aabb, Shape};
use crate::physics::ruts::CELL_SIZE;
use crate::runtime::Frame;
use crate::visual::Ground;
use crate::visual::mesh::{Material, Mesh, TEXTURE_REPEAT};

/// The level of the largest tiles, which are 2 km wide.
const TOP_LEVEL: u32 = 8;
/// A tile is split when the camera is nearer to it than this multiple of its side.
const SPLIT_DISTANCE: f64 = 0.8;
/// The time that each rendered frame may spend on building tiles.
const TILE_BUDGET: Duration = Duration::from_millis(4);
/// Within this distance of the camera, a tile is split even if that overruns the budget, m. Otherwise a fast vehicle
/// would outrun its detail.
const ALWAYS_SHARP_DISTANCE: f64 = 26.0;
/// A tile is kept for this many rendered frames after its last use.
const TILE_LIFETIME: u64 = 120;
/// The side of the texture that covers a mesh terrain.
const MESH_TEXELS: usize = 2048;
const WATER_COLOUR: [f64; 3] = [0.2, 0.33, 0.36];
/// Water is drawn this far round the camera, m.
const WATER_REACH: f64 = 3000.0;

/// The ground's render state: its single drawable, or its cache of tiles.
pub struct GroundRenderer {
    ground: Ground,

    /// The drawables of a mesh or a plain plane, each with its origin. There are none if the ground is tiled.
    whole: Vec<(Drawable, Vec3)>,
    water: Option<Drawable>,
    /// Dark decals that show the ruts on a mesh, which is not deformed, their origin, and when they were built.
    rut_decals: Option<(Drawable, Vec3, Instant)>,
    tiles: FnvHashMap<Square, Tile>,
    ruts: RutMap,
    /// The squares in which a rut has ever changed.
    rutted: FnvHashSet<Square>,
    /// The number of frames rendered with tiles so far.
    frame_number: u64,
    /// Replaces `TILE_BUDGET` for the next rendered frame only.
    pub next_tile_budget: Option<Duration>,
}

impl GroundRenderer {
    pub fn new(ground: &Ground) -> Self {
        let (bounds, is_plane) = (ground.shape.bounds(&Pose::IDENTITY), matches!(ground.shape, Shape::Plane));
        let placed = |mut mesh: Mesh, drawable: &dyn Fn(meshes::SharedMesh) -> Drawable| {
            let origin = mesh.move_to_origin();
            (Drawable { is_two_sided: true, ..drawable(meshes::upload(&mesh)) }, origin)
        };
        let plain = |mesh| {
            ground_drawable(
                mesh,
                textures::ground(is_plane),
                ground.colour_map.colour_at(&Vec2::zeros(), 0.0),
            )
        };
        let whole = match (&ground.shape, &ground.model) {
            (_, Some(pieces)) => pieces
                .iter()
                .map(|piece| {
                    placed(Mesh::of_model(piece), &|mesh| Drawable {
                        grain_strength: 0.3,
                        ..meshes::drawable(mesh, &Material::of_model(piece))
                    })
                })
                .collect(),
            (Shape::Mesh(mesh), _) if !ground.is_uniform => {
                let (corner, size) = (bounds.min.xy(), bounds.size().xy());
                let texture = textures::from_pixels(
                    &textures::bake_ground(&*ground.colour_map, corner, size, MESH_TEXELS),
                    MESH_TEXELS,
                );
                vec![placed(Mesh::of_terrain(&mesh.mesh, corner, size), &|mesh| {
                    ground_drawable(mesh, texture.clone(), [1.0; 3])
                })]
            }
            (Shape::Mesh(_), _) => vec![placed(Mesh::of_shape(&ground.shape), &plain)],
            (Shape::Plane, _) if ground.is_uniform => {
                vec![(
                    Drawable { casts_shadow: false, ..plain(meshes::from_shape(&ground.shape)) },
                    Vec3::zeros(),
                )]
            }
            _ => Vec::new(),
        };
        let (rut_decals, tiles, ruts, rutted) = Default::default();
        Self {
            ground: ground.clone(),
            whole,
            water: ground.water_level.map(|_| Drawable {
                opacity: 0.72,
                ..Drawable::new(meshes::quads(&[meshes::square(1.0)]), WATER_COLOUR, 1.6)
            }),
            rut_decals,
            tiles,
            ruts,
            rutted,
            frame_number: 0,
            next_tile_budget: None,
        }
    }

    pub fn draw(&mut self, frame: &Frame, camera: &Camera, list: &mut DrawList) {
        if let Some((water, level)) = self.water.as_ref().zip(self.ground.water_level) {
            let seen = Aabb::centred(camera.eye(), Vec3::repeat(WATER_REACH));
            let bounds = self.ground.shape.bounds(&Pose::IDENTITY);
            let [min, max] = [bounds.min, bounds.max].map(|corner| corner.sup(&seen.min).inf(&seen.max).xy());
            list.push_scaled(
                water,
                &((min + max) / 2.0).push(level),
                &Quat::identity(),
                &(max - min).push(1.0),
            );
        }
        if let (Some((drawable, _)), Shape::Plane) = (self.whole.first(), &self.ground.shape) {
            // Keep the quad under the camera, moving it by whole texture periods so that the motion is
            // invisible.
            let plane = &self.ground.pose;
            let under_camera = plane
                .local_point(&camera.eye())
                .xy()
                .map(|coordinate| (coordinate / TEXTURE_REPEAT).round() * TEXTURE_REPEAT);
            list.push(drawable, &plane.point(&under_camera.push(0.0)), &plane.orientation());
        } else if !self.whole.is_empty() {
            self.update_rut_decals(frame);
            self.whole.iter().for_each(|(drawable, origin)| list.push(drawable, origin, &Quat::identity()));
            self.rut_decals
                .iter()
                .for_each(|(drawable, origin, _)| list.push(drawable, origin, &Quat::identity()));
        } else {
            self.draw_tiles(frame, camera, list);
        }
    }

    /// Rebuilds the rut decals if the ruts have changed, at most twice a second.
    fn update_rut_decals(&mut self, frame: &Frame) {
        /// The height of a decal above the mesh, which prevents z-fighting, m.
        const DECAL_OFFSET: f64 = 0.02;
        let mut has_changed = false;
        if self.rut_decals.as_ref().is_none_or(|(.., built)| built.elapsed() > Duration::from_millis(500)) {
            self.ruts.update(&frame.ruts, |_| has_changed = true);
        }
        if has_changed {
            let (shape, top) = (&self.ground.shape, self.ground.shape.bounds(&Pose::IDENTITY).max.z + 1.0);
            let square = |index: &[i64; 2]| {
                let centre = Vec2::from(index.map(|coordinate| coordinate as f64 * CELL_SIZE));
                let hit = cast_ray(shape, &Pose::IDENTITY, &centre.push(top), &-Vec3::z(), 1e7)?;
                let corner = |(x, y): (f64, f64)| {
                    (centre + Vec2::new(x, y) * (CELL_SIZE / 2.0)).push(
                        top - hit.distance + DECAL_OFFSET
                            - hit.normal.xy().dot(&Vec2::new(x, y)) * CELL_SIZE / 2.0 / hit.normal.z.max(0.1),
                    )
                };
                Some([(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)].map(corner))
            };
            self.rut_decals = None;
            let squares: Vec<_> = self.ruts.depths.keys().filter_map(square).collect();
            if let Some(first) = squares.first() {
                let squares: Vec<_> =
                    squares.iter().map(|corners| corners.map(|corner| corner - first[0])).collect();
                let colour =
                    self.ground.colour_map.colour_at(&first[0].xy(), CELL_SIZE).map(|channel| 0.65 * channel);
                self.rut_decals = Some((
                    Drawable { casts_shadow: false, ..Drawable::new(meshes::quads(&squares), colour, 0.0) },
                    first[0],
                    Instant::now(),
                ));
            }
        }
    }

    /// Marks the tiles with changed ruts as stale, evicts unused ones, and draws the 3 by 3 top-level squares
    /// around the camera.
    fn draw_tiles(&mut self, frame: &Frame, camera: &Camera, list: &mut DrawList) {
        self.ruts.update(&frame.ruts, |cell| {
            for (level, (x, y)) in (0..=MAX_RUT_LEVEL).flat_map(|level| {
                [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)].map(|offset| (level, offset))
            }) {
                let square = Square::containing(&(cell + Vec2::new(x, y) * CELL_SIZE), level);
                self.rutted.insert(square);
                self.tiles.get_mut(&square).into_iter().for_each(|tile| tile.is_stale = true);
            }
        });
        let (deadline, centre) = (
            Some(Instant::now() + self.next_tile_budget.take().unwrap_or(TILE_BUDGET)),
            Square::containing(&camera.eye().xy(), TOP_LEVEL),
        );
        self.frame_number += 1;
        self.tiles.retain(|_, tile| tile.last_used_frame + TILE_LIFETIME > self.frame_number);

        for [x, y] in (0..9).map(|index| [index % 3 - 1, index / 3 - 1]) {
            let square = Square { index: [centre.index[0] + x, centre.index[1] + y], ..centre };
            if self.is_visible(square, camera) && self.ensure_tile(square, None, false) {
                self.draw_subtree(square, camera, deadline, list);
            }
        }
    }

    /// Approximate bounds of the ground in a square, from its corners and centre.
    fn bounds(&self, square: Square) -> Aabb {
        let corners = [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0), (0.5, 0.5)]
            .map(|(x, y)| self.ground.land_point(&(square.corner() + Vec2::new(x, y) * square.side()), 0.0));
        Aabb::from_points(&corners)
    }

    /// Whether the square overlaps the ground, and may be in view.
    fn is_visible(&self, square: Square, camera: &Camera) -> bool {
        let (bounds, extent) = (self.bounds(square), self.ground.shape.bounds(&Pose::IDENTITY));
        let overlaps_ground = (0..2).all(|axis| {
            square.corner()[axis] < extent.max[axis]
                && square.corner()[axis] + square.side() > extent.min[axis]
        });
        overlaps_ground && camera.may_see(&bounds.centre(), 0.6 * bounds.size().norm())
    }

    /// Builds the square's tile if it is missing, or if it is stale and `must_be_fresh`, unless the deadline
    /// has passed. Marks the tile as used, and returns whether it exists.
    fn ensure_tile(&mut self, square: Square, deadline: Option<Instant>, must_be_fresh: bool) -> bool {
        let is_wanted = self.tiles.get(&square).is_none_or(|tile| must_be_fresh && tile.is_stale);
        if is_wanted && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            let (ruts, old) =
                (self.rutted.contains(&square).then_some(&self.ruts), self.tiles.remove(&square));
            self.tiles.insert(square, Tile::new(square, &self.ground, ruts, old));
        }
        self.tiles.get_mut(&square).map(|tile| tile.last_used_frame = self.frame_number).is_some()
    }

    /// Draws a square's tile or, if the camera is near and all its visible children exist, recurses into
    /// them.
    fn draw_subtree(
        &mut self,
        square: Square,
        camera: &Camera,
        deadline: Option<Instant>,
        list: &mut DrawList,
    ) {
        let (bounds, eye) = (self.bounds(square), camera.eye());
        let distance = (eye - eye.sup(&bounds.min).inf(&bounds.max)).norm();
        if square.level > 0 && distance < SPLIT_DISTANCE * square.side() {
            let children: Vec<_> =
                square.children().into_iter().filter(|&child| self.is_visible(child, camera)).collect();
            let near_deadline = deadline.filter(|_| distance > ALWAYS_SHARP_DISTANCE);
            if children.iter().filter(|&&child| self.ensure_tile(child, near_deadline, false)).count()
                == children.len()
            {
                return children
                    .into_iter()
                    .for_each(|child| self.draw_subtree(child, camera, deadline, list));
            }
        }
        self.ensure_tile(square, deadline, true);
        list.push(&self.tiles[&square].drawable, &square.corner().push(0.0), &Quat::identity());
    }
}
