//! Assembles the 3D scene for each rendered frame: bodies, ground, cabin, skid marks and ghost.

use super::cabin::Cabin;
use super::ground::Landscape;
use super::render::{Figure, List};
use super::stage::Stage;
use super::{Camera, Ghost, Overlays, SkidMarks};
use crate::runtime::Frame;
use crate::visual::CameraMode;

/// The render state of one drive's 3D scene, and its camera.
pub struct Scenery {
    ground: Landscape,
    bodies: Stage,
    cabin: Cabin,
    ghost: Option<(Ghost, Stage)>,
    pub marks: SkidMarks,
    /// The drawable that the skid marks are instances of.
    mark_drawable: Figure,
    pub camera: Camera,
    pub overlays: Overlays,
}

impl Scenery {
    /// Creates the scene. The first rendered frame may spend `tile_budget` on building ground tiles; any that
    /// remain are built in later frames.
    pub fn new(
        frame: &Frame,
        ghost: Option<Ghost>,
        mode: CameraMode,
        tile_budget: std::time::Duration,
    ) -> Self {
        let mut ground = Landscape::new(&frame.scene.ground);
        ground.patience = Some(tile_budget);
        Self {
            ground,
            bodies: Stage::new(&frame.scene, false),
            cabin: Cabin::new(),
            ghost: ghost.map(|mut ghost| {
                let bodies = Stage::new(&ghost.frame_at(frame.time).scene, true);
                (ghost, bodies)
            }),
            marks: SkidMarks::default(),
            mark_drawable: SkidMarks::figure(),
            camera: Camera::new(frame, mode),
            overlays: Overlays::default(),
        }
    }

    /// Builds the draw list for `frame`, and extends the skid marks.
    pub fn list(&mut self, frame: &Frame, blend: f64) -> List {
        let (mut list, is_from_seat) =
            (List::seen_from(self.camera.eye()), self.camera.mode == CameraMode::Cockpit);
        if is_from_seat && self.bodies.has_cabin() {
            self.cabin.show(frame, blend, &mut list);
        }
        self.bodies.show(frame, blend, self.overlays, is_from_seat, &mut list);
        self.ground.show(frame, &self.camera, &mut list);
        self.marks.follow(frame);
        self.marks.show(&mut self.mark_drawable, &mut list);
        if let Some((ghost, bodies)) = &mut self.ghost {
            bodies.show(&ghost.frame_at(frame.time), 1.0, Overlays::default(), false, &mut list);
        }
        list
    }
}
