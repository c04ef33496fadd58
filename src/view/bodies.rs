//! Draws the world's rigid bodies, track shoes, soft bodies and suspension links at their poses in a frame.

use std::sync::Arc;

use super::Overlays;
use super::links::SuspensionLinks;
use super::meshes::MeshCache;
use super::parts;
use super::render::{DrawList, Drawable, Mesh, Texture, vertex};
use super::shoes::Shoes;
use super::soft_mesh::SoftMesh;
use super::{debug_draw, textures, tile};
use crate::math::{Pose, Quat, Vec3};
use crate::physics::dynamics::{Activity, Motion};
use crate::physics::geometry::Aabb;
use crate::runtime::Frame;
use crate::visual::{Appearance, Colour, ModelPiece, RenderScene, Visual};

const RUBBER_COLOUR: Colour = [0.14, 0.14, 0.15];
const GHOST_COLOUR: Colour = [0.55, 0.85, 1.0];
const GHOST_OPACITY: f64 = 0.3;

/// A drawable attached to a body. A wheel's also spins with a shaft.
struct BodyPart {
    drawable: Drawable,
    body: usize,
    /// The drawable's position in the body's frame. A wheel spins about this point.
    offset: Vec3,
    /// The drawable's orientation in the body's frame, before the spin.
    rotation: Quat,
    /// The index of the shaft whose angle spins the drawable about the body's y axis.
    shaft: Option<usize>,
    /// The body's motion type, if the body state overlay recolours this drawable.
    motion: Option<Motion>,
    /// Whether this is bodywork at the driver's head height, which the cockpit camera hides.
    blocks_driver_view: bool,
}

/// The drawables of one `RenderScene`. They are rebuilt when a frame refers to a different scene.
pub struct BodyRenderer {
    scene: Arc<RenderScene>,
    /// Whether this draws a ghost: only the driver's vehicle, translucent.
    is_ghost: bool,
    parts: Vec<BodyPart>,
    chains: Vec<Shoes>,
    soft_meshes: Vec<SoftMesh>,
    links: Option<SuspensionLinks>,
}

/// Uploads one piece of a user's glTF model.
fn model_drawable(piece: &ModelPiece) -> Drawable {
    let vertices: Vec<_> =
        piece.vertices.iter().map(|(position, normal, uv)| vertex(position, normal, *uv)).collect();
    Drawable {
        texture: piece
            .texture
            .as_ref()
            .map(|picture| Texture::new(picture, picture.dimensions().into(), wgpu::AddressMode::Repeat)),
        opacity: piece.opacity,
        is_two_sided: piece.is_two_sided,
        ..Drawable::new(Mesh::new(&vertices, &piece.triangles), piece.colour, piece.gloss)
    }
}

/// Whether `bounds` overlaps a horizontal slab around the driver's head. Both are in the chassis' frame.
fn is_at_head_level(bounds: &Aabb, eye: &Vec3) -> bool {
    bounds.overlaps(&Aabb::centred(eye + Vec3::z() * 0.15, Vec3::new(2.0, 2.0, 0.17)))
}

impl BodyRenderer {
    pub fn new(scene: &Arc<RenderScene>, is_ghost: bool) -> Self {
        let (mut mesh_cache, ground_texture) = (MeshCache::default(), textures::ground(false));
        let mut renderer = Self {
            scene: scene.clone(),
            is_ghost,
            parts: Vec::new(),
            chains: Vec::new(),
            soft_meshes: Vec::new(),
            links: None,
        };
        for visual in
            scene.visuals.iter().filter(|visual| !is_ghost || scene.vehicle.contains(&visual.body.index()))
        {
            renderer.add(visual, &mut mesh_cache, &ground_texture);
        }
        if is_ghost {
            let parts = renderer.parts.iter_mut().map(|part| &mut part.drawable);
            for drawable in parts.chain(renderer.chains.iter_mut().map(|shoes| &mut shoes.drawable)) {
                (drawable.colour, drawable.opacity) = (GHOST_COLOUR, GHOST_OPACITY);
            }
        } else {
            renderer.soft_meshes = scene
                .skins
                .iter()
                .map(|skin| SoftMesh::new(skin, &scene.world.soft().bodies[skin.body]))
                .collect();
            renderer.links = Some(SuspensionLinks::new(scene));
        }
        renderer
    }

    /// Creates the drawables of one visual.
    fn add(&mut self, visual: &Visual, mesh_cache: &mut MeshCache, ground_texture: &std::rc::Rc<Texture>) {
        let (half_size, colour) = (visual.shape.bounds(&Pose::IDENTITY).max, visual.colour);
        let is_on_chassis = self.scene.vehicle.clone().next() == Some(visual.body.index());
        let is_in_a_car =
            self.scene.vehicle.contains(&visual.body.index()) && self.scene.world.chains().is_empty();
        let (drawables, shaft) = match &visual.finish {
            Appearance::Ground => (
                vec![tile::ground_drawable(mesh_cache.get(&visual.shape), ground_texture.clone(), colour)],
                None,
            ),
            Appearance::Paint => (
                vec![Drawable::new(
                    mesh_cache.get(&visual.shape),
                    colour,
                    if is_in_a_car { 1.0 } else { 0.3 },
                )],
                None,
            ),
            Appearance::Model(pieces) => (pieces.iter().map(model_drawable).collect(), None),
            Appearance::Wheel(shaft) | Appearance::RoadWheel(shaft) => {
                let rim = if matches!(visual.finish, Appearance::Wheel(_)) { 0.64 } else { 0.86 };
                let spokes = Drawable::new(parts::spokes(rim * half_size.x, half_size.z), colour, 0.5);
                (
                    vec![spokes, Drawable::new(mesh_cache.get(&visual.shape), RUBBER_COLOUR, 0.1)],
                    Some(shaft.index()),
                )
            }
            Appearance::Sprocket(shaft, teeth) => (
                vec![Drawable::new(parts::sprocket(half_size.x, half_size.z, *teeth), colour, 0.3)],
                Some(shaft.index()),
            ),
            Appearance::Linkage(_) => return,
            Appearance::Chain(chain) => {
                return self.chains.push(Shoes::new(
                    Drawable::new(parts::shoe(&half_size), colour, 0.15),
                    chain.index(),
                    visual,
                ));
            }
        };
        let is_paint = matches!(visual.finish, Appearance::Paint);
        let seat = self.scene.cockpit_info.as_ref().filter(|_| is_on_chassis && is_paint);
        self.parts.extend(drawables.into_iter().map(|drawable| BodyPart {
            drawable,
            body: visual.body.index(),
            offset: visual.offset.position,
            rotation: visual.offset.orientation(),
            shaft,
            motion: (is_paint && !self.is_ghost).then(|| self.scene.world[visual.body].motion()),
            blocks_driver_view:
                seat.is_some_and(|seat| is_at_head_level(&visual.shape.bounds(&visual.offset), &seat.eye)),
        }));
    }

    /// Adds every present body to `list`. `is_from_seat` hides the bodywork that would block the driver's
    /// view.
    pub fn draw(
        &mut self,
        frame: &Frame,
        blend: f64,
        overlays: Overlays,
        is_from_seat: bool,
        list: &mut DrawList,
    ) {
        if !Arc::ptr_eq(&self.scene, &frame.scene) {
            *self = Self::new(&frame.scene, self.is_ghost);
        }
        for part in self.parts.iter().filter(|part| !(is_from_seat && part.blocks_driver_view)) {
            let activity = frame.activities[part.body];
            if activity != Activity::Absent {
                let (position, orientation) = frame.body_pose(part.body, blend);
                let state = part
                    .motion
                    .filter(|_| overlays.states)
                    .map(|motion| debug_draw::state_colour(motion, activity));
                let spin = Quat::from_scaled_axis(
                    Vec3::y() * part.shaft.map_or(0.0, |shaft| frame.shaft_angle(shaft, blend)),
                );
                let drawable =
                    Drawable { colour: state.unwrap_or(part.drawable.colour), ..part.drawable.clone() };
                list.push(
                    &drawable,
                    &(position + orientation * part.offset),
                    &(orientation * spin * part.rotation),
                );
            }
        }
        self.chains.iter().for_each(|shoes| shoes.draw(frame, blend, overlays, list));
        self.soft_meshes
            .iter()
            .for_each(|soft| soft.draw(frame, overlays.states.then_some(debug_draw::AWAKE_COLOUR), list));
        self.links.iter().for_each(|links| links.draw(frame, blend, list));
    }

    /// Whether the cockpit camera hides any bodywork, in which case a generic `Cabin` is drawn in its place.
    pub fn has_cabin(&self) -> bool {
        self.parts.iter().any(|part| part.blocks_driver_view)
    }
}
