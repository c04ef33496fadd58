//! The window, with its interface and sound, and offscreen screenshots. No other module uses kiss3d, wgpu or egui.
//!
//! A `Frame` is the simulation state that the physics thread publishes. Where a function takes `blend`, it
//! interpolates poses from before that frame's step, at 0, to after it, at 1.

mod bodies;
mod cabin;
mod camera;
mod canvas;
mod contact_shadows;
mod controls;
mod debug_draw;
mod dust;
mod ghost;
mod ground;
mod hud;
mod lettering;
mod links;
mod menu;
mod meshes;
mod overlays;
mod render;
mod roads;
mod rut_map;
mod scene;
mod scenery;
mod screenshot;
mod seats;
mod shoes;
mod skid_marks;
mod soft_mesh;
mod sound;
mod textures;
mod tile;
mod time_trial;
mod tuning;
mod ui;
mod viewer;

use self::camera::Camera;
pub use self::canvas::Canvas;
pub use self::controls::Controls;
pub use self::ghost::Ghost;
pub use self::menu::{LoadStage, WindowRequest, show_loading};
pub use self::overlays::Overlays;
use self::scene::SceneRenderer;
pub use self::scene::Traces;
pub use self::screenshot::{ScreenshotOptions, is_screenshot, render_png};
pub use self::viewer::{DriveFeed, Viewer, ViewerSetup};
