//! The window's main loop: it sends keyboard and mouse input to the physics thread, and draws the latest frame with the
//! interface on top.

mod commands;
mod events;
mod keys;
mod layout;
mod pacing;

use std::cell::Cell;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use kiss3d::egui::Rect;

use self::events::InputState;
use self::pacing::Pacing;
use super::canvas::catch_panic;
use super::hud::{Notices, Prompts};
use super::menu::{Departure, DriveInfo, LoadStage, Menu, Previews, WindowRequest};
use super::seats::vehicle_body;
use super::sound::Sound;
use super::time_trial::{Observation, TimeTrial};
use super::tuning::TuningPanel;
use super::ui::FormInput;
use super::{Canvas, Controls, Ghost, SceneRenderer};
use crate::console::{Notifier, say};
use crate::files::Location;
use crate::input::{Focus, Message};
use crate::runtime::Frame;
use crate::runtime::tuner::TunerHandle;
use crate::user::{DriveChoice, LapRecord, Settings, last_choice};
use crate::visual::{CameraMode, CaptureOptions};

/// The time budget for building ground tiles in a drive's first rendered frame.
const FIRST_TILE_BUDGET: Duration = Duration::from_millis(150);
/// Changed settings are saved once they have stayed as they are for this long, so that a slider is not saved as it moves.
const SETTINGS_DELAY: Duration = Duration::from_millis(500);

/// The window's channels and settings, which last from one drive to the next.
pub struct ViewerSetup {
    /// The channel to the physics thread.
    pub messages: Sender<Message>,
    /// Window actions and buttons from other devices, which the physics thread forwards.
    pub buttons: Receiver<Message>,
    /// Messages to show, each with a flag that is true for a failure.
    pub notices: Receiver<(String, bool)>,
    /// Prints a message, and adds it to `notices`.
    pub notifier: Notifier,
    pub controls: Controls,
    pub settings: Settings,
    /// The camera mode in which the next drive starts.
    pub camera: CameraMode,
    /// The volume of `--volume`, which holds until the setting is changed.
    pub volume: Option<f64>,
}

/// The window's inputs for one drive.
pub struct DriveFeed {
    pub frames: triple_buffer::Output<Frame>,
    /// The scenario, vehicle and terrain that are being driven. `None` for a replay, as are the two files.
    pub choice: Option<DriveChoice>,
    pub vehicle_file: Option<Location>,
    pub terrain_file: Option<Location>,
    /// The file in the user's data folder to which the drive is being recorded.
    pub recording: Option<PathBuf>,
    pub ghost: Option<Ghost>,
    /// The channels to the tuner. `None` if the vehicle cannot be tuned, as in a replay.
    pub tuner: Option<TunerHandle>,
}

/// The window's state that is replaced with each drive.
struct DriveView {
    frames: triple_buffer::Output<Frame>,
    info: DriveInfo,
    scene: SceneRenderer,
    panel: TuningPanel,
    trial: Option<TimeTrial>,
    prompts: Prompts,
    /// What the physics thread was last told of the window. `None` until it has been told.
    told: Option<(Focus, CaptureOptions)>,
}

impl DriveView {
    /// `earlier` is the garage's choice so far, which a replay leaves as it is.
    fn new(feed: DriveFeed, earlier: DriveChoice, setup: &ViewerSetup) -> Self {
        let DriveFeed { mut frames, choice, vehicle_file, terrain_file, recording, ghost, tuner } = feed;
        let (frame, info) = (
            frames.read(),
            DriveInfo { choice: choice.unwrap_or(earlier), vehicle_file, terrain_file, recording },
        );
        let mut scene = SceneRenderer::new(frame, ghost, setup.camera, FIRST_TILE_BUDGET);
        scene.camera.apply(&setup.settings);
        let trial = frame.scene.lap_length.zip(Observation::of(frame));
        let trial = trial.map(|(length, start)| {
            TimeTrial::new(length, start, record_path(&info, frame), setup.notifier.clone())
        });
        Self {
            scene,
            panel: TuningPanel::new(tuner, frame),
            trial,
            frames,
            info,
            prompts: Prompts::default(),
            told: None,
        }
    }
}

/// The file of the best lap of this vehicle on this circuit.
fn record_path(info: &DriveInfo, frame: &Frame) -> Option<PathBuf> {
    LapRecord::path(info.vehicle_file.as_ref()?, info.terrain_file.as_ref()?, &frame.scene.centre_line).ok()
}

/// The interactive window.
pub struct Viewer {
    drive: DriveView,
    setup: ViewerSetup,
    menu: Menu,
    previews: Previews,
    notices: Notices,
    shows_help: bool,
    shows_figures: bool,
    input: InputState,
    /// The parts of the window in which the mouse works the interface, and not the camera.
    covered: [Rect; 3],
    pacing: Pacing,
    sound: Sound,
    /// The settings that are in effect, and since when if they have yet to be saved.
    applied: (Settings, Option<Instant>),
    /// The stage of the load in progress.
    load_stage: Rc<Cell<LoadStage>>,
    /// How the drive will end once the tune has been saved.
    after_saving: Option<Departure>,
    requests: Vec<WindowRequest>,
    has_quit: bool,
    canvas: Canvas,
}

impl Viewer {
    /// Creates the viewer and draws one frame, so that the window is up before the simulation's clock starts.
    pub fn new(canvas: Canvas, setup: ViewerSetup, feed: DriveFeed) -> Result<Self, String> {
        catch_panic(|| {
            let (menu, previews, notices, shows_help, shows_figures, input, sound) = Default::default();
            let (load_stage, after_saving, requests, has_quit) = Default::default();
            let mut viewer = Self {
                drive: DriveView::new(feed, DriveChoice::default(), &setup),
                applied: (setup.settings.clone(), None),
                covered: [Rect::NOTHING; 3],
                pacing: Pacing::new(canvas.is_software),
                setup,
                menu,
                previews,
                notices,
                shows_help,
                shows_figures,
                input,
                sound,
                load_stage,
                after_saving,
                requests,
                has_quit,
                canvas,
            };
            viewer.draw(0.0);
            viewer
        })
    }

    /// Switches to another drive. The camera mode carries over if the old drive had a vehicle, and the tune if the
    /// vehicle is the same.
    pub fn switch_drive(&mut self, feed: DriveFeed) -> Result<(), String> {
        if self.drive.frames.read().dashboard.is_some() {
            self.setup.camera = self.drive.scene.camera.mode;
        }
        let (is_replay, keeps_tune) =
            (feed.choice.is_none(), feed.choice.as_ref().is_some_and(|choice| self.keeps_tune(choice)));
        catch_panic(|| {
            let next = DriveView::new(feed, self.choice(), &self.setup);
            let earlier = std::mem::replace(&mut self.drive, next);
            if keeps_tune {
                self.drive.panel.continue_from(earlier.panel);
            }
        })?;
        (self.menu, self.notices, self.setup.controls.capture) = Default::default();
        if !is_replay {
            self.save_choice();
        }

        Ok(())
    }

    /// Waits until a frame is due, handles the events so far, and draws. Returns what the user has asked for.
    pub fn next_frame(&mut self) -> Result<Vec<WindowRequest>, String> {
        catch_panic(|| {
            let elapsed = self.pacing.wait(self.drive.frames.read().time);
            self.follow_tuner();
            self.handle_events();
            self.follow_settings();
            self.draw(elapsed);
            self.tell_physics();
            std::mem::take(&mut self.requests)
        })
    }

    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    pub fn has_unsaved_tune(&self) -> bool {
        self.drive.panel.has_unsaved_changes()
    }

    /// Saves an unsaved tune as a new setup, if the program is ending with no chance to ask about it.
    pub fn rescue_tune(&mut self) {
        if self.has_unsaved_tune() && !self.has_quit {
            self.drive.panel.rescue().unwrap_or_else(|cause| say!("warning: the tune is lost: {cause}"));
        }
    }

    /// What is being driven, or during a replay what was driven before it.
    pub fn choice(&self) -> DriveChoice {
        self.drive.info.choice.clone()
    }

    pub fn set_progress(&mut self, stage: LoadStage) {
        self.load_stage.set(stage);
    }

    /// Closes the loading page, after a load has failed.
    pub fn end_loading(&mut self) {
        self.menu.dismiss_page();
    }

    /// Reports the port of the rig that has been connected, or `None` if that has failed.
    pub fn set_rig_port(&mut self, port: Option<String>) {
        port.iter().for_each(|port| (self.setup.notifier)(format!("the rig on {port} is connected"), false));
        self.setup.settings.rig_port.clone_from(&port);
        self.setup.controls.rig_port = port;
    }

    /// Renders one frame. `elapsed` is the real time since the previous one, s.
    fn draw(&mut self, elapsed: f64) {
        self.setup.notices.try_iter().for_each(|(text, is_failure)| self.notices.push(text, is_failure));
        let (DriveView { frames, scene, panel, trial, prompts, .. }, settings) =
            (&mut self.drive, &self.setup.settings);
        let frame = frames.read();
        let blend =
            (frame.captured_at.elapsed().as_secs_f64() * frame.rate_hz * frame.status.time_scale()).min(1.0);
        let is_looking = frame.status.is_looking || vehicle_body(&frame.scene, "turret").is_none();
        scene.camera.look = if is_looking { frame.status.look } else { [0.0; 2] }.into();
        scene.camera.update(frame, blend, elapsed);
        if let Some((trial, observation)) = trial.as_mut().zip(Observation::of(frame)) {
            trial.observe(observation);
            scene.lap_ghost_pose = trial.ghost_pose(&observation.laps).filter(|_| settings.ghost);
        }
        prompts.update(frame, &self.setup.controls, settings.brake_reverses, !panel.is_open());
        self.sound.update(
            frame,
            if self.menu.is_open() { 0.0 } else { self.setup.volume.unwrap_or(settings.volume) },
        );
        scene.is_low_quality = self.canvas.is_low_quality();
        let (list, view) = (scene.build_draw_list(frame, blend), scene.camera.view_params());
        if self.menu.is_open() {
            self.previews.render(&mut self.canvas);
        } else {
            self.previews.clear(&mut self.canvas);
        }
        self.run_pass(FormInput::default());
        let cost = self.canvas.present(&view, &list);
        self.pacing.add_interface_time(cost);
    }

    /// Notices when a setup has been saved, which is the vehicle from then on, and ends a drive that waited for that.
    fn follow_tuner(&mut self) {
        let drive = &mut self.drive;
        drive.panel.update();
        let saved = drive.panel.vehicle_file().filter(|file| {
            file.disk_path() != drive.info.vehicle_file.as_ref().and_then(Location::disk_path)
        });
        if let Some(path) = saved.and_then(Location::disk_path) {
            (drive.info.choice.vehicle, drive.info.vehicle_file) =
                (Some(path.to_string_lossy().into()), Some(Location::disk(path)));
            drive
                .trial
                .iter_mut()
                .for_each(|trial| trial.move_to(record_path(&drive.info, drive.frames.read())));
            self.save_choice();
        }
        let departure = self.after_saving.take_if(|_| self.drive.panel.is_settled());
        // If the tune could not be saved, the tuner has said why, and the drive goes on.
        departure
            .filter(|_| !self.drive.panel.has_unsaved_changes())
            .into_iter()
            .for_each(|departure| self.depart(departure));
    }

    fn save_choice(&self) {
        let mut warn = |warning| (self.setup.notifier)(warning, true);
        last_choice::write(self.choice(), &mut warn).unwrap_or_else(|error| warn(error.to_string()));
    }

    /// Puts changed settings into effect, and saves them once they rest.
    fn follow_settings(&mut self) {
        let settings = &self.setup.settings;
        if *settings != self.applied.0 {
            self.setup.volume.take_if(|_| settings.volume != self.applied.0.volume);
            self.canvas.apply(settings);
            self.drive.scene.camera.apply(settings);
            self.applied = (settings.clone(), Some(Instant::now()));
            self.send_preferences();
        }
        if self.applied.1.take_if(|changed_at| changed_at.elapsed() > SETTINGS_DELAY).is_some() {
            let mut warn = |warning| (self.setup.notifier)(warning, true);
            self.setup.settings.save(&mut warn).unwrap_or_else(|error| warn(error.to_string()));
        }
    }

    fn send_preferences(&self) {
        let Settings { brake_reverses, force_strength, .. } = self.setup.settings;
        self.send(Message::Preferences { brake_reverses, force_strength });
    }

    fn focus(&self) -> Focus {
        match (self.menu.is_open(), self.drive.panel.is_open()) {
            (true, _) => Focus::Menu,
            (_, true) => Focus::Panel,
            _ => Focus::Driving,
        }
    }

    /// Tells the physics thread what is open and what the frames must hold, if that has changed.
    fn tell_physics(&mut self) {
        let now = (
            self.focus(),
            CaptureOptions { signals: self.drive.panel.is_open(), ..self.drive.scene.overlays.capture() },
        );
        if self.drive.told.replace(now) != Some(now) {
            self.send(Message::Focus(now.0));
            self.send(Message::Capture(now.1));
        }
    }

    /// Sends a message to the physics thread.
    fn send(&self, message: Message) {
        // The queue stays full only if the physics thread has ended, and then the window's loop ends too.
        self.setup.messages.send_timeout(message, Duration::from_secs(1)).ok();
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        if self.applied.1.is_some() || self.setup.settings != self.applied.0 {
            let mut warn = |warning| say!("warning: {warning}");
            self.setup.settings.save(&mut warn).unwrap_or_else(|error| warn(error.to_string()));
        }
    }
}
