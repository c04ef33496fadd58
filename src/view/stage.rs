//! The figures of every body, and where each stands in a frame.

use std::sync::Arc;

use super::Overlays;
use super::links::Links;
use super::meshes::Moulds;
use super::parts;
use super::render::{Figure, List, Mesh, Texture, vertex};
use super::shoes::Shoes;
use super::skins::SoftMesh;
use super::{inspection, textures, tile};
use crate::math::{Pose, Quat, Vec3};
use crate::physics::dynamics::{Activity, Motion};
use crate::physics::geometry::Aabb;
use crate::runtime::Frame;
use crate::visual::{Colour, Finish, ModelPiece, RenderScene, Visual};

const RUBBER: Colour = [0.14, 0.14, 0.15];
const GHOST: Colour = [0.55, 0.85, 1.0];
const GHOST_OPACITY: f64 = 0.3;

/// A figure that follows a body and, for a wheel, a shaft.
struct Actor {
    figure: Figure,
    body: usize,
    /// In the body's frame. A wheel turns about this point.
    offset: Vec3,
    turn: Quat,
    shaft: Option<usize>,
    /// Of one that shows its body's state.
    motion: Option<Motion>,
    /// A cabin or a window, which from the seat would be in the way.
    blocks_the_driver: bool,
}

pub struct Stage {
    looks: Arc<RenderScene>,
    /// A ghost is only the driver's vehicle, and can be seen through.
    is_ghost: bool,
    actors: Vec<Actor>,
    chains: Vec<Shoes>,
    soft_meshes: Vec<SoftMesh>,
    links: Option<Links>,
}

fn dressed(piece: &ModelPiece) -> Figure {
    let vertices: Vec<_> =
        piece.vertices.iter().map(|(position, normal, uv)| vertex(position, normal, *uv)).collect();
    Figure {
        texture: piece
            .picture
            .as_ref()
            .map(|picture| Texture::new(picture, picture.dimensions().into(), wgpu::AddressMode::Repeat)),
        opacity: piece.opacity,
        is_two_sided: piece.is_two_sided,
        ..Figure::new(Mesh::new(&vertices, &piece.triangles), piece.colour, piece.gloss)
    }
}

fn is_at_head_level(bounds: &Aabb, eye: &Vec3) -> bool {
    bounds.overlaps(&Aabb::centred(eye + Vec3::z() * 0.15, Vec3::new(2.0, 2.0, 0.17)))
}

impl Stage {
    pub fn new(looks: &Arc<RenderScene>, is_ghost: bool) -> Self {
        let (mut moulds, rough) = (Moulds::default(), textures::ground(false));
        let mut stage = Self {
            looks: looks.clone(),
            is_ghost,
            actors: Vec::new(),
            chains: Vec::new(),
            soft_meshes: Vec::new(),
            links: None,
        };
        for visual in
            looks.visuals.iter().filter(|visual| !is_ghost || looks.vehicle.contains(&visual.body.index()))
        {
            stage.add(visual, &mut moulds, &rough);
        }
        if is_ghost {
            let actors = stage.actors.iter_mut().map(|actor| &mut actor.figure);
            for figure in actors.chain(stage.chains.iter_mut().map(|shoes| &mut shoes.figure)) {
                (figure.colour, figure.opacity) = (GHOST, GHOST_OPACITY);
            }
        } else {
            stage.soft_meshes = looks
                .skins
                .iter()
                .map(|skin| SoftMesh::new(skin, &looks.world.soft().bodies[skin.body]))
                .collect();
            stage.links = Some(Links::new(looks));
        }
        stage
    }

    fn add(&mut self, visual: &Visual, moulds: &mut Moulds, rough: &std::rc::Rc<Texture>) {
        let (half_size, colour) = (visual.shape.bounds(&Pose::IDENTITY).max, visual.colour);
        let is_on_chassis = self.looks.vehicle.clone().next() == Some(visual.body.index());
        let is_in_a_car =
            self.looks.vehicle.contains(&visual.body.index()) && self.looks.world.chains().is_empty();
        let (figures, shaft) = match &visual.finish {
            Finish::Ground => {
                (vec![tile::rough(moulds.of_shape(&visual.shape), rough.clone(), colour)], None)
            }
            Finish::Paint => (
                vec![Figure::new(
                    moulds.of_shape(&visual.shape),
                    colour,
                    if is_in_a_car { 1.0 } else { 0.3 },
                )],
                None,
            ),
            Finish::Model(pieces) => (pieces.iter().map(dressed).collect(), None),
            Finish::Wheel(shaft) | Finish::RoadWheel(shaft) => {
                let rim = if matches!(visual.finish, Finish::Wheel(_)) { 0.64 } else { 0.86 };
                let spokes = Figure::new(parts::spokes(rim * half_size.x, half_size.z), colour, 0.5);
                (vec![spokes, Figure::new(moulds.of_shape(&visual.shape), RUBBER, 0.1)], Some(shaft.index()))
            }
            Finish::Sprocket(shaft, teeth) => (
                vec![Figure::new(parts::sprocket(half_size.x, half_size.z, *teeth), colour, 0.3)],
                Some(shaft.index()),
            ),
            Finish::Chain(chain) => {
                return self.chains.push(Shoes::new(
                    Figure::new(parts::shoe(&half_size), colour, 0.15),
                    chain.index(),
                    visual,
                ));
            }
        };
        let is_paint = matches!(visual.finish, Finish::Paint);
        let seat = self.looks.seat.as_ref().filter(|_| is_on_chassis && is_paint);
        self.actors.extend(figures.into_iter().map(|figure| Actor {
            figure,
            body: visual.body.index(),
            offset: visual.offset.position,
            turn: visual.offset.orientation(),
            shaft,
            motion: (is_paint && !self.is_ghost).then(|| self.looks.world[visual.body].motion()),
            blocks_the_driver:
                seat.is_some_and(|seat| is_at_head_level(&visual.shape.bounds(&visual.offset), &seat.eye)),
        }));
    }

    /// `blend` runs from 0, before the frame's step, to 1, after it.
    pub fn show(
        &mut self,
        frame: &Frame,
        blend: f64,
        overlays: Overlays,
        is_from_seat: bool,
        list: &mut List,
    ) {
        if !Arc::ptr_eq(&self.looks, &frame.scene) {
            *self = Self::new(&frame.scene, self.is_ghost);
        }
        for actor in self.actors.iter().filter(|actor| !(is_from_seat && actor.blocks_the_driver)) {
            let activity = frame.activities[actor.body];
            if activity != Activity::Absent {
                let (position, orientation) = frame.body_pose(actor.body, blend);
                let state = actor
                    .motion
                    .filter(|_| overlays.states)
                    .map(|motion| inspection::state_colour(motion, activity));
                let spin = Quat::from_scaled_axis(
                    Vec3::y() * actor.shaft.map_or(0.0, |shaft| frame.shaft_angle(shaft, blend)),
                );
                let figure = Figure { colour: state.unwrap_or(actor.figure.colour), ..actor.figure.clone() };
                list.put(
                    &figure,
                    &(position + orientation * actor.offset),
                    &(orientation * spin * actor.turn),
                );
            }
        }
        self.chains.iter().for_each(|shoes| shoes.show(frame, blend, overlays, list));
        self.soft_meshes
            .iter()
            .for_each(|soft| soft.show(frame, overlays.states.then_some(inspection::AWAKE), list));
        self.links.iter().for_each(|links| links.show(frame, blend, list));
    }

    /// Whether the seat is within bodywork that is not drawn from there.
    pub fn has_cabin(&self) -> bool {
        self.actors.iter().any(|actor| actor.blocks_the_driver)
    }
}
