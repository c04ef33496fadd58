//! Draws roads and their markings, in squares that are smaller and finer near the camera.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use fnv::FnvHashMap;

use super::render::{DrawList, Drawable, Texture};
use super::tile::{Square, ground_drawable};
use super::{Camera, meshes, textures};
use crate::math::{Quat, Vec3};
use crate::physics::geometry::road::Roads;
use crate::physics::geometry::{Aabb, Shape};
use crate::visual::Ground;
use crate::visual::mesh::Mesh;

/// The levels of the squares from the finest, each with the spacing of its mesh, m. Each has sixteen of the one before.
const LEVELS: [(u32, f64); 4] = [(0, 0.08), (2, 0.9), (4, 3.0), (6, 9.0)];
/// A square is split when the camera is nearer to it than this multiple of its side.
const SPLIT_DISTANCE: f64 = 0.45;
/// Haze hides what is further away than this, m.
const MAX_DISTANCE: f64 = 2500.0;
/// A mesh is kept for this many rendered frames after its last use.
const LIFETIME: u64 = 240;
/// The ground's mottling is darker than its colours by this factor on average, and the roads' texture by about as much.
const SHADE: [f64; 3] = [0.98; 3];

/// Consecutive spans of a ribbon, or segments of a marking, with the index of that.
type Stretch = (usize, Range<usize>);

/// What lies in one square.
struct Contents {
    bounds: Aabb,
    roads: Vec<Stretch>,
    markings: Vec<Stretch>,
}

pub struct RoadRenderer {
    ground: Ground,
    roads: Arc<Roads>,
    /// The index in `LEVELS` of the finest squares. Only measured roads have the detail for the first.
    finest: usize,
    squares: FnvHashMap<Square, Contents>,
    /// Each mesh with its origin and the number of the last rendered frame that used it.
    meshes: FnvHashMap<Square, (Drawable, Vec3, u64)>,
    texture: Rc<Texture>,
    frame_number: u64,
}

fn extend(stretches: &mut Vec<Stretch>, item: usize, index: usize) {
    match stretches.last_mut() {
        Some((last, range)) if *last == item && range.end == index => range.end += 1,
        _ => stretches.push((item, index..index + 1)),
    }
}

impl RoadRenderer {
    /// `None` if the ground has no roads.
    pub fn new(ground: &Ground) -> Option<Self> {
        let Shape::Roads(roads) = &ground.shape else { return None };
        let finest = usize::from(!roads.ribbons.iter().any(|it| it.ribbon.is_gridded()));
        let mut squares = FnvHashMap::<Square, Contents>::default();
        let mut add =
            |bounds: &Aabb, list: fn(&mut Contents) -> &mut Vec<Stretch>, item: usize, index: usize| {
                for &(level, _) in &LEVELS[finest..] {
                    let empty = Contents { bounds: *bounds, roads: Vec::new(), markings: Vec::new() };
                    let contents =
                        squares.entry(Square::containing(&bounds.centre().xy(), level)).or_insert(empty);
                    contents.bounds = contents.bounds.union(bounds);
                    extend(list(contents), item, index);
                }
            };
        for (item, ribbon) in roads.ribbons.iter().enumerate() {
            ribbon
                .bounds
                .iter()
                .enumerate()
                .for_each(|(span, bounds)| add(bounds, |it| &mut it.roads, item, span));
        }
        for (item, marking) in ground.markings.iter().enumerate() {
            for (segment, ends) in marking.edges.array_windows::<2>().enumerate() {
                add(&Aabb::from_points(ends.as_flattened()), |it| &mut it.markings, item, segment);
            }
        }
        let (ground, roads, texture) = (ground.clone(), roads.clone(), textures::ground(false));
        Some(Self { ground, roads, finest, squares, meshes: FnvHashMap::default(), texture, frame_number: 0 })
    }

    pub fn draw(&mut self, camera: &Camera, list: &mut DrawList) {
        self.frame_number += 1;
        self.meshes.retain(|_, (.., last_used)| *last_used + LIFETIME > self.frame_number);
        let top = Square::containing(&camera.eye().xy(), LEVELS[LEVELS.len() - 1].0);
        let reach = (MAX_DISTANCE / top.side()).ceil() as i64;
        for (x, y) in (-reach..=reach).flat_map(|x| (-reach..=reach).map(move |y| (x, y))) {
            self.draw_square(
                Square { index: [top.index[0] + x, top.index[1] + y], ..top },
                LEVELS.len() - 1,
                camera,
                list,
            );
        }
    }

    fn draw_square(&mut self, square: Square, rank: usize, camera: &Camera, list: &mut DrawList) {
        let Some(contents) = self.squares.get(&square) else { return };
        let (bounds, eye) = (&contents.bounds, camera.eye());
        let distance = (eye - eye.sup(&bounds.min).inf(&bounds.max)).norm();
        if distance > MAX_DISTANCE || !camera.may_see(&bounds.centre(), bounds.size().norm() / 2.0) {
            return;
        } else if rank > self.finest && distance < SPLIT_DISTANCE * square.side() {
            let children = square.children().into_iter().flat_map(Square::children);
            return children.for_each(|child| self.draw_square(child, rank - 1, camera, list));
        }
        let (drawable, origin, last_used) = self.meshes.entry(square).or_insert_with(|| {
            let (mut mesh, spacing) =
                (Mesh::default(), if rank == self.finest { LEVELS[0].1 } else { LEVELS[rank].1 });
            for (ribbon, spans) in &contents.roads {
                mesh.add_road(&self.roads.ribbons[*ribbon], spans.clone(), spacing, &*self.ground.colour_map);
            }
            for (marking, segments) in &contents.markings {
                mesh.add_marking(&self.ground.markings[*marking], segments.clone(), spacing);
            }
            let (origin, drawable) =
                (mesh.move_to_origin(), ground_drawable(meshes::upload(&mesh), self.texture.clone(), SHADE));
            (Drawable { is_two_sided: true, casts_shadow: rank <= 1, ..drawable }, origin, 0)
        });
        *last_used = self.frame_number;
        list.push(drawable, origin, &Quat::identity());
    }
}
