//! Assembles the 3D scene for each rendered frame: bodies, ground, cabin, skid marks and ghost.

use super::bodies::BodyRenderer;
use super::cabin::{self, Cabin};
use super::ground::GroundRenderer;
use super::render::{DrawList, Drawable};
use super::{Camera, Ghost, Overlays, SkidMarks};
use crate::math::Pose;
use crate::runtime::Frame;
use crate::visual::CameraMode;

/// The render state of one drive's 3D scene, and its camera.
pub struct SceneRenderer {
    ground: GroundRenderer,
    bodies: BodyRenderer,
    cabin: Cabin,
    ghost: Option<(Ghost, BodyRenderer)>,
    /// The ghost of the best lap: a frame in which to place the vehicle, and its drawables.
    lap_ghost: Option<(Frame, BodyRenderer)>,
    /// The pose of that ghost's chassis, or `None` to hide it.
    pub lap_ghost_pose: Option<Pose>,
    pub skid_marks: SkidMarks,
    /// The drawable that the skid marks are instances of.
    mark_drawable: Drawable,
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
            bodies,
            cabin: Cabin::new(),
            ghost: ghost.map(|mut ghost| {
                let bodies = BodyRenderer::new(&ghost.frame_beside(frame).scene, true);
                (ghost, bodies)
            }),
            lap_ghost: None,
            lap_ghost_pose: None,
            skid_marks: SkidMarks::default(),
            mark_drawable: SkidMarks::drawable(),
            camera,
            overlays: Overlays::default(),
        }
    }

    /// Builds the draw list for `frame`, and extends the skid marks.
    pub fn build_draw_list(&mut self, frame: &Frame, blend: f64) -> DrawList {
        let (mut list, is_from_seat) =
            (DrawList::new(self.camera.eye()), self.camera.mode == CameraMode::Cockpit);
        if is_from_seat && self.bodies.has_cabin() {
            self.cabin.draw(frame, blend, &mut list);
        }
        self.bodies.draw(frame, blend, self.overlays, is_from_seat, &mut list);
        self.ground.draw(frame, &self.camera, &mut list);
        self.skid_marks.update(frame);
        self.skid_marks.draw(&mut self.mark_drawable, &mut list);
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
