//! The window's loop: keys out, the latest frame in.

mod events;

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};

use self::events::Drag;
use super::canvas::catch_failure;
use super::menu::{Choice, Menu};
use super::overlay::{self, Pace};
use super::panel::Panel;
use super::sound::Sound;
use super::{Canvas, Ghost, Scenery, dials, gfx, inspection};
use crate::input::{Bindings, Message};
use crate::runtime::Frame;
use crate::runtime::tuner::Workbench;
use crate::visual::CameraMode;

/// The pace on screen is the mean over this long, s.
const PACE_INTERVAL: f64 = 0.5;

/// Good news stays on the screen for this long, s.
const NOTICE_TIME: f64 = 4.0;

/// The least time for a picture, s: on a GPU that does not wait for the display, and in software, which must leave the physics a core.
const PICTURE_TIMES: [f64; 2] = [0.002, 0.033];

/// For the ground's detail, before a drive's first picture.
const FIRST_PATIENCE: Duration = Duration::from_millis(150);

/// The window's ends of the channels that outlast a drive.
pub struct Wiring {
    pub messages: Sender<Message>,
    /// The presses of a pad's, a wheel's or a rig's buttons that are for the window.
    pub buttons: Receiver<Message>,
    /// Each with whether it is of a failure.
    pub notices: Receiver<(String, bool)>,
    pub keys: Bindings,
    pub camera: CameraMode,
    pub volume: f64,
}

/// What the window shows of one drive.
pub struct Feed {
    pub frames: triple_buffer::Output<Frame>,
    pub choice: Choice,
    pub ghost: Option<Ghost>,
    pub workbench: Option<Workbench>,
}

struct Drive {
    frames: triple_buffer::Output<Frame>,
    scenery: Scenery,
    panel: Panel,
    is_tuning: bool,
    shows_help: bool,
}

impl Drive {
    fn new(Feed { mut frames, ghost, workbench, .. }: Feed, camera: CameraMode) -> Self {
        Self {
            scenery: Scenery::new(frames.read(), ghost, camera, FIRST_PATIENCE),
            frames,
            panel: Panel::new(workbench),
            is_tuning: false,
            shows_help: false,
        }
    }
}

pub struct Cockpit {
    drive: Drive,
    wiring: Wiring,
    menu: Menu,
    sound: Sound,
    /// In the pen's units.
    cursor: gfx::Vec2,
    drag: Option<Drag>,
    notice: Option<(String, bool, Instant)>,
    chosen: Option<Choice>,
    canvas: Canvas,
}

impl Cockpit {
    /// Draws a first picture, so the clock can start with the window up.
    pub fn new(canvas: Canvas, wiring: Wiring, feed: Feed) -> Result<Self, String> {
        catch_failure(|| {
            let (mut menu, (cursor, drag, notice, chosen)) = (Menu::new(), Default::default());
            menu.set_running(feed.choice.clone());
            let mut cockpit = Self {
                drive: Drive::new(feed, wiring.camera),
                sound: Sound::start(wiring.volume),
                wiring,
                menu,
                cursor,
                drag,
                notice,
                chosen,
                canvas,
            };
            cockpit.draw(0.0, None);
            cockpit
        })
    }

    pub fn change(&mut self, feed: Feed) -> Result<(), String> {
        if self.drive.frames.read().dashboard.is_some() {
            self.wiring.camera = self.drive.scenery.camera.mode;
        }
        self.menu.set_running(feed.choice.clone());
        self.notice = None;
        catch_failure(|| self.drive = Drive::new(feed, self.wiring.camera))
    }

    /// Until the physics has ended, or the menu asks for another drive.
    pub fn run(&mut self, is_running: impl Fn() -> bool) -> Result<Option<Choice>, String> {
        catch_failure(move || {
            let mut drawn = Instant::now();
            let (mut pace, mut counted_from, mut pictures) =
                (Pace::default(), (drawn, self.drive.frames.read().time), 0.0);
            while is_running() && self.chosen.is_none() {
                let least = Duration::from_secs_f64(PICTURE_TIMES[usize::from(self.canvas.is_frugal)]);
                std::thread::sleep(least.saturating_sub(drawn.elapsed()));
                self.take_events();
                let (time, now) = (self.drive.frames.read().time, Instant::now());
                let elapsed = (now - counted_from.0).as_secs_f64();
                if elapsed > PACE_INTERVAL {
                    pace = Pace {
                        frames_per_second: pictures / elapsed,
                        speed: (time - counted_from.1) / elapsed,
                    };
                    (counted_from, pictures) = ((now, time), 0.0);
                }
                pictures += 1.0;
                self.draw((now - std::mem::replace(&mut drawn, now)).as_secs_f64(), Some(pace));
            }
            self.chosen.take()
        })
    }

    /// `elapsed` is the time since the last picture, s.
    fn draw(&mut self, elapsed: f64, pace: Option<Pace>) {
        self.update_notice();
        let (Drive { frames, scenery, panel, is_tuning, shows_help }, pen) =
            (&mut self.drive, &mut self.canvas.pen);
        let frame = frames.read();
        let blend = (frame.made.elapsed().as_secs_f64() * frame.rate_hz * frame.status.pace()).min(1.0);
        scenery.camera.follow(frame, blend, elapsed);
        self.sound.follow(frame, self.menu.is_open);
        if self.menu.is_open {
            self.menu.draw(pen);
        } else {
            inspection::draw(pen, frame, scenery.overlays, &scenery.camera);
            overlay::draw_figures(pen, frame, scenery.overlays, pace);
            dials::draw(pen, frame);
            if *is_tuning {
                panel.draw(pen, frame);
            } else {
                overlay::draw_help(pen, &self.wiring.keys, *shows_help);
            }
        }
        self.notice.iter().for_each(|(text, is_failure, _)| overlay::draw_notice(pen, text, *is_failure));
        let list = scenery.list(frame, blend);
        self.canvas.show(&scenery.camera.outlook(), &list);
    }

    /// A failure stays until other news comes.
    fn update_notice(&mut self) {
        let newest = self
            .wiring
            .notices
            .try_iter()
            .last()
            .map(|(text, is_failure)| (text, is_failure, Instant::now()));
        let is_current = |(_, is_failure, since): &(_, bool, Instant)| {
            *is_failure || since.elapsed().as_secs_f64() < NOTICE_TIME
        };
        self.notice = newest.or(self.notice.take()).filter(is_current);
    }

    pub fn send(&self, message: Message) {
        // The queue stays full only once the physics has ended, and then the loop ends too.
        self.wiring.messages.send_timeout(message, Duration::from_secs(1)).ok();
    }
}
