//! Draws the world's rigid bodies, track shoes, soft bodies and suspension links at their poses in a frame.

use std::rc::Rc;
use std::sync::Arc;

use fnv::FnvHashMap;

use super::Overlays;
use super::links::SuspensionLinks;
use super::render::{DrawList, Drawable};
use super::shoes::Shoes;
use super::soft_mesh::SoftMesh;
use super::{debug_draw, meshes, textures, tile};
use crate::math::{Quat, Vec3};
use crate::physics::dynamics::{Activity, Motion};
use crate::physics::geometry::Aabb;
use crate::runtime::Frame;
use crate::vehicle::{DriverInput, Gear};
use crate::visual::mesh::{Part, parts_of};
use crate::visual::{Appearance, Colour, Finish, RenderScene};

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
    /// The finish, if this is bodywork of the driver's vehicle, whose lamps work.
    finish: Option<Finish>,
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

/// The colour and the glow of a lamp that is lit, or `None` for anything else.
fn lit_lamp(finish: Finish, input: &DriverInput) -> Option<(Colour, f64)> {
    match finish {
        Finish::HeadLamp => Some(([1.0, 0.98, 0.9], 0.7)),
        Finish::TailLamp if input.brake > 0.02 => Some(([1.0, 0.12, 0.08], 1.5)),
        Finish::ReversingLamp if input.gear == Gear::Reverse => Some(([1.0; 3], 1.5)),
        _ => None,
    }
}

/// Whether `bounds` overlaps a horizontal slab around the driver's head. Both are in the chassis' frame.
fn is_at_head_level(bounds: &Aabb, eye: &Vec3) -> bool {
    bounds.overlaps(&Aabb::centred(eye + Vec3::z() * 0.15, Vec3::new(2.0, 2.0, 0.17)))
}

impl BodyRenderer {
    pub fn new(scene: &Arc<RenderScene>, is_ghost: bool) -> Self {
        let (mut uploaded, ground_texture) = (FnvHashMap::default(), textures::ground(false));
        let mut renderer = Self {
            scene: scene.clone(),
            is_ghost,
            parts: Vec::new(),
            chains: Vec::new(),
            soft_meshes: Vec::new(),
            links: None,
        };
        for part in &parts_of(scene, |visual| !is_ghost || scene.vehicle.contains(&visual.body.index())) {
            let mesh =
                uploaded.entry(Rc::as_ptr(&part.mesh)).or_insert_with(|| meshes::upload(&part.mesh)).clone();
            renderer.add(
                part,
                match part.visual.finish {
                    Appearance::Ground => {
                        tile::ground_drawable(mesh, ground_texture.clone(), part.material.colour)
                    }
                    _ => meshes::drawable(mesh, &part.material),
                },
            );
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

    fn add(&mut self, Part { visual, offset, shaft, .. }: &Part, drawable: Drawable) {
        let (scene, body) = (&self.scene, visual.body.index());
        let finish = match visual.finish {
            Appearance::Chain(chain, _) => {
                return self.chains.push(Shoes::new(drawable, chain.index(), visual));
            }
            Appearance::Bodywork(finish) => Some(finish),
            _ => None,
        };
        let is_paint = finish.is_some() || matches!(visual.finish, Appearance::Paint);
        let seat =
            scene.cockpit_info.as_ref().filter(|_| is_paint && scene.vehicle.clone().next() == Some(body));
        self.parts.push(BodyPart {
            drawable,
            body,
            offset: offset.position,
            rotation: offset.orientation(),
            shaft: *shaft,
            motion: (is_paint && !self.is_ghost).then(|| scene.world[visual.body].motion()),
            blocks_driver_view: seat
                .is_some_and(|seat| is_at_head_level(&visual.shape.bounds(&visual.offset), &seat.eye)),
            finish: finish.filter(|_| !self.is_ghost && scene.vehicle.contains(&body)),
        });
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
                let lamp = part.finish.and_then(|finish| lit_lamp(finish, &frame.status.input));
                let (colour, gloss) = lamp
                    .map_or((part.drawable.colour, part.drawable.gloss), |(colour, glow)| (colour, -glow));
                let drawable = Drawable { colour: state.unwrap_or(colour), gloss, ..part.drawable.clone() };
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
