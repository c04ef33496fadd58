//! The window's main loop: it sends keyboard and mouse input to the physics thread, and draws the latest
//! frame.

mod events;

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use self::events::Drag;
use super::canvas::catch_panic;
use super::hud::{self, FrameStats};
use super::menu::{DriveChoice, Menu};
use super::panel::TuningPanel;
use super::sound::Sound;
use super::{Canvas, Ghost, SceneRenderer, debug_draw, dials, gfx};
use crate::input::{Action, Bindings, Message};
use crate::runtime::Frame;
use crate::runtime::tuner::TunerHandle;
use crate::visual::CameraMode;

/// The displayed frame rate and real-time factor are averaged over this interval, s.
const STATS_INTERVAL: f64 = 0.5;

/// How long a notice stays on screen, unless it reports a failure, s.
const NOTICE_TIME: f64 = 4.0;

/// The minimum time between rendered frames, s: first on a GPU, which may not wait for vsync, then on a
/// software renderer, which must leave a core free for the physics.
const MIN_FRAME_TIMES: [f64; 2] = [0.002, 0.033];

/// The time budget for building ground tiles in a drive's first rendered frame.
const FIRST_TILE_BUDGET: Duration = Duration::from_millis(150);

/// The window's channels and settings, which last from one drive to the next.
pub struct ViewerSetup {
    /// The channel to the physics thread.
    pub messages: Sender<Message>,
    /// Window actions and menu inputs from other devices, which the physics thread forwards.
    pub buttons: Receiver<Message>,
    /// Messages to show, each with a flag that is true for a failure.
    pub notices: Receiver<(String, bool)>,
    pub keys: Bindings,
    /// The camera mode in which the next drive starts.
    pub camera: CameraMode,
    /// The engine sound's volume, from 0 to 1.
    pub volume: f64,
}

/// The window's inputs for one drive.
pub struct DriveFeed {
    pub frames: triple_buffer::Output<Frame>,
    /// The scenario, vehicle and terrain that are being driven.
    pub choice: DriveChoice,
    pub ghost: Option<Ghost>,
    /// The channels to the tuner. `None` if the vehicle cannot be tuned, as in a replay.
    pub tuner: Option<TunerHandle>,
}

/// The window's state that is replaced with each drive.
struct DriveView {
    frames: triple_buffer::Output<Frame>,
    scene: SceneRenderer,
    panel: TuningPanel,
    /// Whether the tuning panel is open.
    is_tuning: bool,
    shows_help: bool,
}

impl DriveView {
    fn new(DriveFeed { mut frames, ghost, tuner, .. }: DriveFeed, camera: CameraMode) -> Self {
        Self {
            scene: SceneRenderer::new(frames.read(), ghost, camera, FIRST_TILE_BUDGET),
            frames,
            panel: TuningPanel::new(tuner),
            is_tuning: false,
            shows_help: false,
        }
    }
}

/// The interactive window, with its menu and sound.
pub struct Viewer {
    drive: DriveView,
    setup: ViewerSetup,
    menu: Menu,
    sound: Sound,
    /// The mouse position, in overlay units.
    cursor: gfx::Vec2,
    drag: Option<Drag>,
    /// The notice on screen: its text, whether it reports a failure, and when it appeared.
    notice: Option<(String, bool, Instant)>,
    /// The drive that the menu has asked for, which ends `run`.
    chosen: Option<DriveChoice>,
    canvas: Canvas,
}

impl Viewer {
    /// Creates the viewer and draws one frame, so that the window is up before the simulation's clock starts.
    pub fn new(canvas: Canvas, setup: ViewerSetup, feed: DriveFeed) -> Result<Self, String> {
        catch_panic(|| {
            let (mut menu, (cursor, drag, notice, chosen)) = (Menu::new(), Default::default());
            menu.set_running(feed.choice.clone());
            let mut viewer = Self {
                drive: DriveView::new(feed, setup.camera),
                sound: Sound::start(setup.volume),
                setup,
                menu,
                cursor,
                drag,
                notice,
                chosen,
                canvas,
            };
            viewer.draw(0.0, None);
            viewer
        })
    }

    /// Switches to another drive. The camera mode carries over if the old drive had a vehicle.
    pub fn switch_drive(&mut self, feed: DriveFeed) -> Result<(), String> {
        if self.drive.frames.read().dashboard.is_some() {
            self.setup.camera = self.drive.scene.camera.mode;
        }
        self.menu.set_running(feed.choice.clone());
        self.notice = None;
        catch_panic(|| self.drive = DriveView::new(feed, self.setup.camera))
    }

    /// Handles events and draws until `is_running` returns false, which gives `None`, or until the menu asks
    /// for another drive, which gives that choice.
    pub fn run(&mut self, is_running: impl Fn() -> bool) -> Result<Option<DriveChoice>, String> {
        catch_panic(move || {
            let mut last_draw = Instant::now();
            let (mut stats, mut counted_from, mut frame_count) =
                (FrameStats::default(), (last_draw, self.drive.frames.read().time), 0.0);
            while is_running() && self.chosen.is_none() {
                let min_frame_time =
                    Duration::from_secs_f64(MIN_FRAME_TIMES[usize::from(self.canvas.is_software)]);
                std::thread::sleep(min_frame_time.saturating_sub(last_draw.elapsed()));
                self.handle_events();
                let (time, now) = (self.drive.frames.read().time, Instant::now());
                let elapsed = (now - counted_from.0).as_secs_f64();
                if elapsed > STATS_INTERVAL {
                    stats = FrameStats {
                        frames_per_second: frame_count / elapsed,
                        real_time_factor: (time - counted_from.1) / elapsed,
                    };
                    (counted_from, frame_count) = ((now, time), 0.0);
                }
                frame_count += 1.0;
                self.draw((now - std::mem::replace(&mut last_draw, now)).as_secs_f64(), Some(stats));
            }
            self.chosen.take()
        })
    }

    /// Renders one frame. `elapsed` is the real time since the previous one, s.
    fn draw(&mut self, elapsed: f64, stats: Option<FrameStats>) {
        self.update_notice();
        let (DriveView { frames, scene, panel, is_tuning, shows_help }, painter) =
            (&mut self.drive, &mut self.canvas.painter);
        let frame = frames.read();
        let blend =
            (frame.captured_at.elapsed().as_secs_f64() * frame.rate_hz * frame.status.time_scale()).min(1.0);
        scene.camera.update(frame, blend, elapsed);
        self.sound.update(frame, self.menu.is_open);
        if self.menu.is_open {
            self.menu.draw(painter);
        } else {
            debug_draw::draw(painter, frame, scene.overlays, &scene.camera);
            let refit_key = self.setup.keys.controls.get(&Action::Recover).and_then(|keys| keys.first());
            hud::draw_status(painter, frame, scene.overlays, stats, refit_key);
            dials::draw(painter, frame);
            if *is_tuning {
                panel.draw(painter, frame);
            } else {
                hud::draw_help(painter, &self.setup.keys, *shows_help);
            }
        }
        self.notice.iter().for_each(|(text, is_failure, _)| hud::draw_notice(painter, text, *is_failure));
        let list = scene.build_draw_list(frame, blend);
        self.canvas.present(&scene.camera.view_params(), &list);
    }

    /// Takes the newest notice, and expires an old one. A failure stays until another notice replaces it.
    fn update_notice(&mut self) {
        let newest =
            self.setup.notices.try_iter().last().map(|(text, is_failure)| (text, is_failure, Instant::now()));
        let is_current = |(_, is_failure, since): &(_, bool, Instant)| {
            *is_failure || since.elapsed().as_secs_f64() < NOTICE_TIME
        };
        self.notice = newest.or(self.notice.take()).filter(is_current);
    }

    /// Sends a message to the physics thread.
    pub fn send(&self, message: Message) {
        // The queue stays full only if the physics thread has ended, and then the window's loop ends too.
        self.setup.messages.send_timeout(message, Duration::from_secs(1)).ok();
    }
}
