//! The kiss3d window, its sound, and pictures made without one. Nothing else knows of kiss3d, wgpu or glam.

mod cabin;
mod camera;
mod canvas;
mod cockpit;
mod dials;
mod ghost;
mod ground;
mod inspection;
mod links;
mod menu;
mod meshes;
mod overlay;
mod panel;
mod parts;
mod pen;
mod plots;
mod render;
mod rut_map;
mod scenery;
mod shoes;
mod skid_marks;
mod skins;
mod sound;
mod stage;
mod textures;
mod tile;
mod timeline;

use std::io::Cursor;

use kiss3d::prelude as gfx;

use self::camera::Camera;
pub use self::canvas::Canvas;
pub use self::cockpit::{Cockpit, Feed, Wiring};
pub use self::ghost::Ghost;
pub use self::menu::Choice;
use self::scenery::Scenery;
pub use self::skid_marks::SkidMarks;
use crate::runtime::Frame;
use crate::visual::CameraMode;

/// How a screenshot is taken.
pub struct Shot {
    pub camera: CameraMode,
    /// In its place: degrees round from behind, degrees up, and metres away.
    pub viewpoint: Option<[f64; 3]>,
    pub has_overlay: bool,
    pub ghost: Option<Ghost>,
    pub marks: SkidMarks,
}

/// A PNG of the frame.
pub fn photograph(frame: &Frame, shot: Shot) -> Result<Vec<u8>, String> {
    let mut canvas = Canvas::offscreen()?;
    canvas::catch_failure(|| {
        let mut scenery = Scenery::new(frame, shot.ghost, shot.camera, std::time::Duration::from_secs(3600));
        let usual = (shot.camera == CameraMode::Orbit).then(|| [35.0, 13.0, scenery.camera.usual_distance()]);
        if let Some(viewpoint) = shot.viewpoint.or(usual) {
            scenery.camera.stand_at(viewpoint);
            scenery.camera.follow(frame, 1.0, f64::INFINITY);
        }
        scenery.marks = shot.marks;
        inspection::draw(&mut canvas.pen, frame, &scenery.camera);
        if shot.has_overlay {
            overlay::draw_figures(&mut canvas.pen, frame, None);
            dials::draw(&mut canvas.pen, frame);
        }
        let (list, mut png) = (scenery.list(frame, 1.0), Cursor::new(Vec::new()));
        let picture = canvas.photograph(&scenery.camera.outlook(), &list);
        picture.write_to(&mut png, image::ImageFormat::Png).map_err(|error| error.to_string())?;
        Ok(png.into_inner())
    })?
}
