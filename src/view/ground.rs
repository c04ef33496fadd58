//! Draws the ground. A plane or a height field is a quadtree of tiles, finest near the eye.

use std::time::{Duration, Instant};

use fnv::{FnvHashMap, FnvHashSet};

use super::render::{Figure, List};
use super::rut_map::RutMap;
use super::textures::{self, TILE};
use super::tile::{RUT_LEVELS, Square, Tile, on_ground, rough};
use super::{Camera, meshes};
use crate::math::{Pose, Quat, Vec2, Vec3};
use crate::physics::collision::cast_ray;
use crate::physics::geometry::{Aabb, Shape};
use crate::physics::ruts::CELL;
use crate::runtime::Frame;
use crate::visual::Ground;

/// Of the largest tiles, which are 2 km wide.
const TOP_LEVEL: u32 = 8;
/// A tile is split when the eye is nearer than this many of its sides.
const DETAIL: f64 = 0.8;
/// For new tiles in each picture.
const BUDGET: Duration = Duration::from_millis(4);
/// A tile is kept for this many pictures after it was last needed.
const MEMORY: u64 = 120;
const MESH_TEXELS: usize = 2048;

pub struct Landscape {
    ground: Ground,

    /// A mesh or a plain plane is one figure.
    whole: Option<Figure>,
    /// A mesh keeps its shape, and its ruts are stains on it.
    stains: Option<(Figure, Instant)>,
    tiles: FnvHashMap<Square, Tile>,
    ruts: RutMap,
    rutted: FnvHashSet<Square>,
    picture: u64,
    /// Takes the place of `BUDGET` for the next picture.
    pub patience: Option<Duration>,
}

impl Landscape {
    pub fn new(ground: &Ground) -> Self {
        let (bounds, is_plane) = (ground.shape.bounds(&Pose::IDENTITY), matches!(ground.shape, Shape::Plane));
        let whole = match &ground.shape {
            Shape::Mesh(mesh) if !ground.is_plain => {
                let (corner, size) = (bounds.min.xy(), bounds.size().xy());
                let texture = textures::of_pixels(
                    &textures::painted(&*ground.paint, corner, size, MESH_TEXELS),
                    MESH_TEXELS,
                );
                Some(rough(meshes::landform(&mesh.mesh, corner, size), texture, [1.0; 3]))
            }
            Shape::Mesh(_) | Shape::Plane if ground.is_plain => Some(rough(
                meshes::of_shape(&ground.shape),
                textures::ground(is_plane),
                ground.paint.colour_at(&Vec2::zeros(), 0.0),
            )),
            _ => None,
        };
        let whole = whole.map(|figure| Figure { is_two_sided: !is_plane, casts_shadow: !is_plane, ..figure });
        let (stains, tiles, ruts, rutted) = Default::default();
        Self { ground: ground.clone(), whole, stains, tiles, ruts, rutted, picture: 0, patience: None }
    }

    pub fn show(&mut self, frame: &Frame, camera: &Camera, list: &mut List) {
        if let (Some(figure), Shape::Plane) = (&self.whole, &self.ground.shape) {
            // It moves under the camera by whole repeats of its texture.
            let plane = &self.ground.pose;
            let under_camera =
                plane.local_point(&camera.eye()).xy().map(|along| (along / TILE).round() * TILE);
            list.put(figure, &plane.point(&under_camera.push(0.0)), &plane.orientation());
        } else if self.whole.is_some() {
            self.stain(frame);
            for figure in self.whole.iter().chain(self.stains.as_ref().map(|(figure, _)| figure)) {
                list.put(figure, &Vec3::zeros(), &Quat::identity());
            }
        } else {
            self.show_tiles(frame, camera, list);
        }
    }

    fn stain(&mut self, frame: &Frame) {
        const NEAR: f64 = 0.02;
        let mut has_changed = false;
        if self.stains.as_ref().is_none_or(|(_, made)| made.elapsed() > Duration::from_millis(500)) {
            self.ruts.follow(&frame.ruts, |_| has_changed = true);
        }
        if has_changed {
            let (shape, top) = (&self.ground.shape, self.ground.shape.bounds(&Pose::IDENTITY).max.z + 1.0);
            let square = |place: &[i64; 2]| {
                let middle = Vec2::from(place.map(|along| along as f64 * CELL));
                let hit = cast_ray(shape, &Pose::IDENTITY, &middle.push(top), &-Vec3::z(), 1e7)?;
                let corner = |(x, y): (f64, f64)| {
                    (middle + Vec2::new(x, y) * (CELL / 2.0)).push(
                        top - hit.distance + NEAR
                            - hit.normal.xy().dot(&Vec2::new(x, y)) * CELL / 2.0 / hit.normal.z.max(0.1),
                    )
                };
                Some([(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)].map(corner))
            };
            self.stains = None;
            let squares: Vec<_> = self.ruts.depths.keys().filter_map(square).collect();
            if let Some(first) = squares.first() {
                let colour = self.ground.paint.colour_at(&first[0].xy(), CELL).map(|channel| 0.65 * channel);
                self.stains = Some((
                    Figure { casts_shadow: false, ..Figure::new(meshes::quads(&squares), colour, 0.0) },
                    Instant::now(),
                ));
            }
        }
    }

    fn show_tiles(&mut self, frame: &Frame, camera: &Camera, list: &mut List) {
        self.ruts.follow(&frame.ruts, |cell| {
            for (level, (x, y)) in (0..=RUT_LEVELS).flat_map(|level| {
                [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)].map(|way| (level, way))
            }) {
                let square = Square::under(&(cell + Vec2::new(x, y) * CELL), level);
                self.rutted.insert(square);
                self.tiles.get_mut(&square).into_iter().for_each(|tile| tile.is_stale = true);
            }
        });
        let (deadline, middle) = (
            Some(Instant::now() + self.patience.take().unwrap_or(BUDGET)),
            Square::under(&camera.eye().xy(), TOP_LEVEL),
        );
        self.picture += 1;
        self.tiles.retain(|_, tile| tile.needed + MEMORY > self.picture);

        for [x, y] in (0..9).map(|index| [index % 3 - 1, index / 3 - 1]) {
            let square = Square { place: [middle.place[0] + x, middle.place[1] + y], ..middle };
            if self.is_in_sight(square, camera) && self.make(square, None, false) {
                self.choose(square, camera, deadline, list);
            }
        }
    }

    fn bounds(&self, square: Square) -> Aabb {
        let corners = [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0), (0.5, 0.5)]
            .map(|(x, y)| on_ground(&self.ground, &(square.corner() + Vec2::new(x, y) * square.side())));
        Aabb::around(&corners)
    }

    fn is_in_sight(&self, square: Square, camera: &Camera) -> bool {
        let (bounds, whole) = (self.bounds(square), self.ground.shape.bounds(&Pose::IDENTITY));
        let is_there = (0..2).all(|axis| {
            square.corner()[axis] < whole.max[axis] && square.corner()[axis] + square.side() > whole.min[axis]
        });
        is_there && camera.may_see(&bounds.centre(), 0.6 * bounds.size().norm())
    }

    /// Returns whether there is one.
    fn make(&mut self, square: Square, deadline: Option<Instant>, must_be_fresh: bool) -> bool {
        let is_wanted = self.tiles.get(&square).is_none_or(|tile| must_be_fresh && tile.is_stale);
        if is_wanted && deadline.is_none_or(|deadline| Instant::now() < deadline) {
            let (ruts, old) =
                (self.rutted.contains(&square).then_some(&self.ruts), self.tiles.remove(&square));
            self.tiles.insert(square, Tile::new(square, &self.ground, ruts, old));
        }
        self.tiles.get_mut(&square).map(|tile| tile.needed = self.picture).is_some()
    }

    /// Shows a tile, or its quarters once they are all there.
    fn choose(&mut self, square: Square, camera: &Camera, deadline: Option<Instant>, list: &mut List) {
        let (bounds, eye) = (self.bounds(square), camera.eye());
        if square.level > 0 && (eye - eye.sup(&bounds.min).inf(&bounds.max)).norm() < DETAIL * square.side() {
            let quarters: Vec<_> =
                square.quarters().into_iter().filter(|&quarter| self.is_in_sight(quarter, camera)).collect();
            if quarters.iter().filter(|&&quarter| self.make(quarter, deadline, false)).count()
                == quarters.len()
            {
                return quarters.into_iter().for_each(|quarter| self.choose(quarter, camera, deadline, list));
            }
        }
        self.make(square, deadline, true);
        list.put(&self.tiles[&square].figure, &square.corner().push(0.0), &Quat::identity());
    }
}
