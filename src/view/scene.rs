//! Assembles the 3D scene for each rendered frame: bodies, ground, roads, scenery, cabin, traces and ghost.

use std::sync::Arc;

use super::bodies::BodyRenderer;
use super::cabin::{self, Cabin};
use super::contact_shadows::ContactShadows;
use super::dust::Dust;
use super::ground::GroundRenderer;
use super::render::{DrawList, Drawable};
use super::roads::RoadRenderer;
use super::scenery::SceneryRenderer;
use super::skid_marks::SkidMarks;
use super::{Camera, Ghost, Overlays, meshes, textures};
use crate::math::Pose;
use crate::runtime::Frame;
use crate::visual::{CameraMode, RenderScene};

/// What the vehicles have left behind them.
#[derive(Default)]
pub struct Traces {
    marks: SkidMarks,
    dust: Dust,
}

impl Traces {
    pub fn update(&mut self, frame: &Frame) {
        self.marks.update(frame);
        self.dust.update(frame);
    }
}

/// The render state of one drive's 3D scene, and its camera.
pub struct SceneRenderer {
    ground: GroundRenderer,
    roads: Option<RoadRenderer>,
    scenery: SceneryRenderer,
    bodies: BodyRenderer,
    /// With the scene that they were made for.
    shadows: (ContactShadows, Arc<RenderScene>),
    cabin: Cabin,
    ghost: Option<(Ghost, BodyRenderer)>,
    /// The ghost of the best lap: a frame in which to place the vehicle, and its drawables.
    lap_ghost: Option<(Frame, BodyRenderer)>,
    /// The pose of that ghost's chassis, or `None` to hide it.
    pub lap_ghost_pose: Option<Pose>,
    pub traces: Traces,
    /// The drawables that the skid marks and the puffs of dust are instances of.
    mark_drawable: Drawable,
    puff_drawable: Drawable,
    /// Whether to draw less scenery and dust.
    pub is_low_quality: bool,
    pub camera: Camera,
    pub overlays: Overlays,
}

impl SceneRenderer {
    /// Creates the scene. The first rendered frame may spend `tile_budget` on building ground tiles; any that
    /// remain are built in later frames.
    pub fn new(
        frame: &Frame,
        ghost: Option<Ghost>,
        mode: CameraMode,
        tile_budget: std::time::Duration,
    ) -> Self {
        let mut ground = GroundRenderer::new(&frame.scene.ground);
        ground.next_tile_budget = Some(tile_budget);
        let (bodies, mut camera) = (BodyRenderer::new(&frame.scene, false), Camera::new(frame, mode));
        camera.seat_scale = if bodies.has_cabin() { cabin::SCALE } else { 1.0 };
        Self {
            ground,
            roads: RoadRenderer::new(&frame.scene.ground),
            scenery: SceneryRenderer::new(&frame.scene.ground.scenery),
            bodies,
            shadows: (ContactShadows::new(&frame.scene), frame.scene.clone()),
            cabin: Cabin::new(),
            ghost: ghost.map(|mut ghost| {
                let bodies = BodyRenderer::new(&ghost.frame_beside(frame).scene, true);
                (ghost, bodies)
            }),
            lap_ghost: None,
            lap_ghost_pose: None,
            traces: Traces::default(),
            puff_drawable: Drawable {
                texture: Some(textures::blot(true)),
                is_sprite: true,
                ..Drawable::new(meshes::picture(), [1.0; 3], 0.0)
            },
            is_low_quality: false,
            mark_drawable: SkidMarks::drawable(),
            camera,
            overlays: Overlays::default(),
        }
    }

    /// Builds the draw list for `frame`, and extends the traces.
    pub fn build_draw_list(&mut self, frame: &Frame, blend: f64) -> DrawList {
        let (mut list, is_from_seat) =
            (DrawList::new(self.camera.eye()), self.camera.mode == CameraMode::Cockpit);
        if is_from_seat && self.bodies.has_cabin() {
            self.cabin.draw(frame, blend, &mut list);
        }
        self.bodies.draw(frame, blend, self.overlays, is_from_seat, &mut list);
        // What hides other things is drawn first, so that those are not shaded.
        self.scenery.draw(frame, &self.camera, self.is_low_quality, &mut list);
        self.roads.iter_mut().for_each(|roads| roads.draw(&self.camera, &mut list));
        self.traces.update(frame);
        self.traces.marks.draw(&mut self.mark_drawable, &mut list);
        self.ground.draw(frame, &self.camera, &mut list);
        if !Arc::ptr_eq(&self.shadows.1, &frame.scene) {
            self.shadows = (ContactShadows::new(&frame.scene), frame.scene.clone());
        }
        self.shadows.0.draw(frame, blend, &self.camera.eye(), &mut list);
        self.traces.dust.draw(&mut self.puff_drawable, &self.camera.eye(), self.is_low_quality, &mut list);
        if let Some((ghost, bodies)) = &mut self.ghost {
            bodies.draw(&ghost.frame_beside(frame), 1.0, Overlays::default(), false, &mut list);
        } else if let Some(pose) = &self.lap_ghost_pose {
            let (ghost, bodies) =
                self.lap_ghost.get_or_insert_with(|| (frame.clone(), BodyRenderer::new(&frame.scene, true)));
            ghost.place_vehicle(pose);
            bodies.draw(ghost, 1.0, Overlays::default(), false, &mut list);
        }
        list
    }
}
