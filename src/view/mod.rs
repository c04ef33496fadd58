//! The window, with its menu and sound, and offscreen screenshots. No other module uses kiss3d, wgpu or glam.
//!
//! A `Frame` is the simulation state that the physics thread publishes. Where a function takes `blend`, it
//! interpolates poses from before that frame's step, at 0, to after it, at 1.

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
mod overlays;
mod panel;
mod parts;
mod pen;
mod plots;
mod render;
mod rut_map;
mod scenery;
mod screenshot;
mod shoes;
mod skid_marks;
mod skins;
mod sound;
mod stage;
mod textures;
mod tile;
mod timeline;

use kiss3d::prelude as gfx;

use self::camera::Camera;
pub use self::canvas::Canvas;
pub use self::cockpit::{Cockpit, Feed, Wiring};
pub use self::ghost::Ghost;
pub use self::menu::Choice;
pub use self::overlays::Overlays;
use self::scenery::Scenery;
pub use self::screenshot::{Shot, is_screenshot, photograph};
pub use self::skid_marks::SkidMarks;
