//! Draws a terrain's scenery as instances of a few meshes.

use std::sync::Arc;

use fnv::FnvHashMap;

use super::render::{DrawList, Drawable};
use super::tile::Square;
use super::{Camera, lettering, meshes};
use crate::math::{Mat3, Pose, Quat, Vec3, ramp};
use crate::physics::geometry::Aabb;
use crate::runtime::Frame;
use crate::visual::mesh::scenery::{BOARD_BOTTOM, MeshKey};
use crate::visual::scenery::{SceneryKind, SceneryPiece};

/// The level of the squares in which pieces are culled together, which are 64 m wide.
const CELL_LEVEL: u32 = 3;
/// A piece is drawn in detail, and at all, within these multiples of its size: at full quality, and at low quality.
const DETAIL_RANGES: [f64; 2] = [12.0, 5.0];
const VISIBLE_RANGES: [f64; 2] = [150.0, 55.0];
/// However small a piece is, it counts as this large, m.
const MIN_SIZE: f64 = 2.0;
/// Where a tree's crown starts, and how far it spreads, as fractions of its height.
const CROWN_BOTTOM: f64 = 0.2;
const CROWN_RADIUS: f64 = 0.33;
/// Over the last part of its range, a piece shrinks away rather than vanishing at once.
const FADING_FRACTION: f64 = 0.15;

/// The pieces in one square.
struct Cell {
    bounds: Aabb,
    largest: f64,
    /// The index and the orientation of each piece, the largest first.
    pieces: Vec<(u32, Quat)>,
}

pub struct SceneryRenderer {
    pieces: Arc<[SceneryPiece]>,
    cells: Vec<Cell>,
    meshes: FnvHashMap<MeshKey, Drawable>,
    /// The face of each sign, by the index of its piece. Signs that read the same share a texture.
    faces: FnvHashMap<u32, Drawable>,
    lettering: lettering::Lettering,
}

fn extent(piece: &SceneryPiece) -> f64 {
    piece.size.max().max(MIN_SIZE) * if piece.kind == SceneryKind::Sign { 2.0 } else { 1.0 }
}

impl SceneryRenderer {
    pub fn new(pieces: &Arc<[SceneryPiece]>) -> Self {
        let mut cells = FnvHashMap::<Square, Cell>::default();
        for (index, piece) in (0..).zip(pieces.iter()) {
            let empty = Cell { bounds: Aabb::EMPTY, largest: 0.0, pieces: Vec::new() };
            let cell =
                cells.entry(Square::containing(&piece.pose.position.xy(), CELL_LEVEL)).or_insert(empty);
            cell.bounds =
                cell.bounds.union(&Aabb::centred(piece.pose.position, Vec3::repeat(piece.size.max())));
            cell.largest = cell.largest.max(extent(piece));
            cell.pieces.push((index, piece.pose.orientation()));
        }
        let mut cells: Vec<Cell> = cells.into_values().collect();
        let size = |entry: &(u32, Quat)| extent(&pieces[entry.0 as usize]);
        cells.iter_mut().for_each(|cell| cell.pieces.sort_by(|a, b| size(b).total_cmp(&size(a))));
        let (meshes, faces, lettering) = Default::default();
        Self { pieces: pieces.clone(), cells, meshes, faces, lettering }
    }

    pub fn draw(&mut self, frame: &Frame, camera: &Camera, is_low_quality: bool, list: &mut DrawList) {
        // Through a sight, everything looks nearer.
        let (eye, zoom) = (camera.eye(), (0.4 / camera.view_params().tan_half_fov).max(1.0));
        let [detail, visible] =
            [DETAIL_RANGES, VISIBLE_RANGES].map(|ranges| zoom * ranges[usize::from(is_low_quality)]);
        let (shadow_centre, shadow_reach) = camera.view_params().shadow_region;
        let foot = |&(index, centre, orientation): &(u32, Vec3, Quat)| {
            (
                index,
                (centre - orientation * Vec3::z() * self.pieces[index as usize].centre_height, orientation),
            )
        };
        let moved: FnvHashMap<u32, (Vec3, Quat)> = frame.moved_scenery.iter().map(foot).collect();
        let mut shown: Vec<(u32, Vec3, Quat)> =
            moved.iter().map(|(&index, &(foot, orientation))| (index, foot, orientation)).collect();
        for cell in &self.cells {
            let distance = (eye - eye.sup(&cell.bounds.min).inf(&cell.bounds.max)).norm();
            if distance < visible * cell.largest
                && (distance < shadow_reach
                    || camera.may_see(&cell.bounds.centre(), cell.bounds.size().norm() / 2.0))
            {
                let pieces = cell
                    .pieces
                    .iter()
                    .map(|&(index, orientation)| (index, &self.pieces[index as usize], orientation));
                let pieces = pieces
                    .take_while(|(_, piece, _)| distance < visible * extent(piece))
                    .filter(|(index, ..)| !moved.contains_key(index));
                shown.extend(
                    pieces.map(|(index, piece, orientation)| (index, piece.pose.position, orientation)),
                );
            }
        }
        let mut instances = Vec::with_capacity(shown.len());
        for (index, position, orientation) in shown {
            let piece = &self.pieces[index as usize];
            let (distance, casts_shadow) = (
                (position - eye).norm(),
                (position - shadow_centre).xy().norm() < 1.2 * shadow_reach + piece.size.max(),
            );
            let growth = ramp(1.0 - distance / (visible * extent(piece)), 0.0, FADING_FRACTION);
            // A camera inside a tree's crown would see nothing else.
            let local = orientation.inverse_transform_vector(&(eye - position));
            let has_eye_inside = matches!(piece.kind, SceneryKind::Tree | SceneryKind::Conifer)
                && (CROWN_BOTTOM..1.0).contains(&(local.z / piece.size.z))
                && local.xy().norm() < CROWN_RADIUS * piece.size.z;
            if growth > 0.0
                && !has_eye_inside
                && (casts_shadow || camera.may_see(&position, piece.size.max()))
            {
                let (key, scale) = MeshKey::of(piece, distance > detail * extent(piece));
                instances.push((
                    (!casts_shadow, key),
                    distance,
                    index,
                    position,
                    orientation,
                    scale * growth,
                ));
            }
        }
        // Like meshes must be consecutive to share a draw call, and near ones first save shading what they hide.
        instances.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        for group in instances.chunk_by(|a, b| a.0 == b.0) {
            let (is_beyond_shadows, key) = group[0].0;
            let drawable = self
                .meshes
                .entry(key)
                .or_insert_with(|| Drawable::new(meshes::upload(&key.build()), [1.0; 3], 0.0));
            for (_, _, index, position, orientation, scale) in group {
                (drawable.colour, drawable.casts_shadow) =
                    (self.pieces[*index as usize].colour, !is_beyond_shadows);
                list.push_scaled(drawable, position, orientation, scale);
            }
        }
        // The picture lies in its own x-y plane, and a sign faces -x.
        let upright = Pose {
            position: Vec3::zeros(),
            rotation: Mat3::from_columns(&[-Vec3::y(), Vec3::z(), -Vec3::x()]),
        }
        .orientation();
        for (_, _, index, position, orientation, scale) in &instances {
            let piece = &self.pieces[*index as usize];
            if piece.kind == SceneryKind::Sign {
                let (size, height) = (piece.size * scale.z, (1.0 - BOARD_BOTTOM) * piece.size.z * scale.z);
                let face = self.faces.entry(*index).or_insert_with(|| {
                    self.lettering.face(piece.text.as_deref().unwrap_or(""), piece.colour, size.y / height)
                });
                let centre = position + orientation * Vec3::new(-0.75 * size.x, 0.0, size.z - height / 2.0);
                list.push_scaled(face, &centre, &(orientation * upright), &Vec3::new(size.y, height, 1.0));
            }
        }
    }
}
