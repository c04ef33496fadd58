//! All that is drawn in three dimensions.

use super::cabin::Cabin;
use super::ground::Landscape;
use super::render::{Figure, List};
use super::stage::Stage;
use super::{Camera, Ghost, Overlays, SkidMarks};
use crate::runtime::Frame;
use crate::visual::CameraMode;

pub struct Scenery {
    landscape: Landscape,
    stage: Stage,
    cabin: Cabin,
    ghost: Option<(Ghost, Stage)>,
    pub marks: SkidMarks,
    mark: Figure,
    pub camera: Camera,
    pub overlays: Overlays,
}

impl Scenery {
    /// The first picture may spend `patience` on the ground's detail. The rest follows in later ones.
    pub fn new(frame: &Frame, ghost: Option<Ghost>, mode: CameraMode, patience: std::time::Duration) -> Self {
        let mut landscape = Landscape::new(&frame.scene.ground);
        landscape.patience = Some(patience);
        Self {
            landscape,
            stage: Stage::new(&frame.scene, false),
            cabin: Cabin::new(),
            ghost: ghost.map(|mut ghost| {
                let stage = Stage::new(&ghost.frame_at(frame.time).scene, true);
                (ghost, stage)
            }),
            marks: SkidMarks::default(),
            mark: SkidMarks::figure(),
            camera: Camera::new(frame, mode),
            overlays: Overlays::default(),
        }
    }

    /// `blend` runs from 0, before the frame's step, to 1, after it.
    pub fn list(&mut self, frame: &Frame, blend: f64) -> List {
        let (mut list, is_from_seat) =
            (List::seen_from(self.camera.eye()), self.camera.mode == CameraMode::Cockpit);
        if is_from_seat && self.stage.has_cabin() {
            self.cabin.show(frame, blend, &mut list);
        }
        self.stage.show(frame, blend, self.overlays, is_from_seat, &mut list);
        self.landscape.show(frame, &self.camera, &mut list);
        self.marks.follow(frame);
        self.marks.show(&mut self.mark, &mut list);
        if let Some((ghost, stage)) = &mut self.ghost {
            stage.show(&ghost.frame_at(frame.time), 1.0, Overlays::default(), false, &mut list);
        }
        list
    }
}
