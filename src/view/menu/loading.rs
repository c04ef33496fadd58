//! The progress of a load: on a page of the menu, and on the screen before the first drive.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use kiss3d::egui::{self, Rect, Ui, Vec2, vec2};

use super::page::{Command, MenuContext, Page, WindowRequest};
use crate::math::{Pose, Quat, Vec3};
use crate::physics::geometry::Shape;
use crate::view::canvas::{Canvas, catch_panic};
use crate::view::meshes;
use crate::view::render::{DrawList, Drawable, ViewParams};
use crate::view::ui::{CARD, GAP, region};

/// How often the first screen is drawn again. More often would take the processor from the load.
const REDRAW_INTERVAL: Duration = Duration::from_millis(250);
const POLL_INTERVAL: Duration = Duration::from_millis(4);

#[derive(Clone, Copy, Default)]
pub enum LoadStage {
    #[default]
    Reading,
    Building,
    Drawing,
}

fn show_progress(ui: &mut Ui, what: &str, fraction: f32, since: Instant) {
    ui.label(format!("{what}, {:.0} s", since.elapsed().as_secs_f64()));
    ui.add(egui::ProgressBar::new(fraction).animate(true));
}

pub struct LoadingPage {
    since: Instant,
    stage: Rc<Cell<LoadStage>>,
}

impl LoadingPage {
    /// A page that shows whatever `stage` holds.
    pub fn new(stage: Rc<Cell<LoadStage>>) -> Self {
        Self { since: Instant::now(), stage }
    }
}

impl Page for LoadingPage {
    fn title(&self) -> String {
        "Loading".into()
    }

    fn size(&self) -> Vec2 {
        vec2(400.0, 130.0)
    }

    fn show(&mut self, ui: &mut Ui, _: &mut MenuContext) {
        let (what, fraction) = match self.stage.get() {
            LoadStage::Reading => ("Reading the files", 0.15),
            LoadStage::Building => ("Building and settling the scene", 0.5),
            LoadStage::Drawing => ("Preparing the picture", 0.85),
        };
        show_progress(ui, what, fraction, self.since);
    }

    fn on_close(&self) -> Option<Command> {
        Some(Command::Request(WindowRequest::CancelLoad))
    }
}

/// Shows a loading screen until `is_done`. Drawing it makes the graphics driver compile the shaders meanwhile.
pub fn show_loading(canvas: &mut Canvas, is_done: impl Fn() -> bool) -> Result<(), String> {
    catch_panic(|| {
        let (mut list, since) = (DrawList::new(Vec3::zeros()), Instant::now());
        list.push(
            &Drawable::new(meshes::from_shape(&Shape::Plane), [0.4; 3], 0.0),
            &(Vec3::z() * -2.0),
            &Quat::identity(),
        );
        let view = ViewParams { eye: Pose::IDENTITY, tan_half_fov: 0.5, shadow_region: (Vec3::zeros(), 1.0) };
        let mut drawn_at = None::<Instant>;
        while !is_done() {
            if drawn_at.is_none_or(|drawn_at| drawn_at.elapsed() > REDRAW_INTERVAL) {
                canvas.pump_events();
                canvas.run_interface(Vec::new(), |ui| {
                    let card = Rect::from_center_size(ui.max_rect().center(), vec2(320.0, 64.0));
                    ui.painter().rect_filled(card, GAP, CARD);
                    show_progress(&mut region(ui, "loading", card.shrink(12.0)), "Loading", 0.5, since);
                });
                canvas.present(&view, &list);
                drawn_at = Some(Instant::now());
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    })
}
