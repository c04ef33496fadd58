//! The fixed-rate loop. It does no I/O, takes no lock and never changes the step to catch up.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_channel::Receiver;

use super::frame::Status;
use super::pacer::Pacer;
use super::{Broadcast, FrameWriter, Session};
use crate::input::rig::{Feedback, Rig};
use crate::input::wheel::Wheels;
use crate::input::{Action, ForceLimiter, Message, Mixer, Rumble};
use crate::math::{Vec3, lerp};
use crate::sim::Divergence;
use crate::vehicle::{Dashboard, DriverInput};

/// A rig hears from us after each of its messages, and at least this often.
const HEARTBEAT: Duration = Duration::from_millis(20);
/// The weight of the newest step in the step time on screen.
const SMOOTHING: f64 = 0.005;

/// The physics thread's ends of its channels.
pub struct Devices {
    pub messages: Receiver<Message>,
    pub mixer: Mixer,
    pub rig: Option<Rig>,
    pub wheels: Wheels,
    pub rumble: Rumble,
    pub broadcast: Option<Broadcast>,
    pub force: ForceLimiter,
    /// One step for each of the rig's messages, in place of the clock.
    pub is_lockstep: bool,
    pub frames: Option<FrameWriter>,
}

/// Runs in real time until the session is over, the driver quits or `stop` is set.
pub fn drive(session: &mut Session, devices: Devices, stop: &AtomicBool) -> Result<(), Divergence> {
    session.begin();
    let start = Instant::now();
    let mut pacer = Pacer::new(session.simulation.rate_hz(), start);
    let mut driver = Driver::new(devices, start);
    let mut outcome = Ok(());
    while outcome.is_ok() && !session.is_over() && !driver.has_quit && !stop.load(Relaxed) {
        if driver.devices.is_lockstep {
            outcome = driver.await_message(session);
            continue;
        }
        let now = Instant::now();
        session.wake_delays.record(now.saturating_duration_since(pacer.deadline()));
        driver.status.overruns = pacer.overruns;
        outcome = driver.tick(session, now);
        pacer.set_rate(session.simulation.rate_hz());
        std::thread::sleep(pacer.finish_tick(Instant::now()));
    }
    (session.wall_time, session.overruns) = (start.elapsed(), pacer.overruns);
    outcome
}

fn chassis_velocity(session: &Session) -> Vec3 {
    session
        .simulation
        .chassis()
        .map_or(Vec3::zeros(), |body| session.simulation.world()[body].velocity.linear)
}

struct Driver {
    devices: Devices,
    status: Status,
    has_quit: bool,
    /// Single steps asked for while paused.
    steps_owed: u32,
    rig_seq: u64,
    /// When the rig's newest message came, until a step has used it.
    unused_since: Option<Instant>,
    reply_due: Instant,
}

impl Driver {
    fn new(devices: Devices, now: Instant) -> Self {
        Self {
            devices,
            status: Status::default(),
            has_quit: false,
            steps_owed: 0,
            rig_seq: 0,
            unused_since: None,
            reply_due: now,
        }
    }

    fn tick(&mut self, session: &mut Session, now: Instant) -> Result<(), Divergence> {
        // Only those that are there already, so that a flood cannot hold up the step.
        for _ in 0..self.devices.messages.len() {
            let Ok(message) = self.devices.messages.try_recv() else { break };
            self.obey(message, session, now);
        }
        let is_moving = !self.status.is_paused || self.steps_owed > 0;
        self.steps_owed = self.steps_owed.saturating_sub(1);
        let input = is_moving.then(|| {
            // Tracks give less lock at speed by themselves.
            let wheeled =
                session.simulation.dashboard().filter(|dashboard| dashboard.hand_wheel_lock.is_some());
            let speed = wheeled.map_or(0.0, |dashboard| dashboard.speed);
            self.devices.mixer.input(speed, now, session.simulation.world().dt)
        });
        self.advance(input, session, now)?;
        self.status.rig_is_silent = self.devices.mixer.rig_is_silent(now);
        // A motor must not push against a hand that cannot steer.
        if self.status.is_paused || (self.devices.rig.is_some() && !self.devices.mixer.rig_is_live(now)) {
            self.devices.force.release();
        }
        self.devices.wheels.set_torque(self.devices.force.torque);
        if now >= self.reply_due {
            self.reply_to_rig(session, now);
        }
        Ok(())
    }

    /// Neither the clock nor another device has a say in the input, so the same messages give the same bits.
    fn await_message(&mut self, session: &mut Session) -> Result<(), Divergence> {
        let (message, now) = (self.devices.messages.recv_timeout(HEARTBEAT).ok(), Instant::now());
        message.into_iter().for_each(|message| self.obey(message, session, now));
        self.status.is_paused = false;
        let Some(Message::Rig { input, .. }) = message else { return self.advance(None, session, now) };
        self.advance(Some(input), session, now)?;
        self.reply_to_rig(session, now);
        Ok(())
    }

    fn obey(&mut self, message: Message, session: &mut Session, now: Instant) {
        self.devices.mixer.receive(&message, &session.simulation.dashboard().unwrap_or_default());
        match message {
            Message::Rig { seq, received, .. } => {
                (self.rig_seq, self.reply_due, self.unused_since) =
                    (seq.unwrap_or(self.rig_seq), now, Some(received))
            }
            Message::Pressed(Action::Pause) => self.status.is_paused ^= true,
            Message::Pressed(Action::Step) => {
                (self.status.is_paused, self.steps_owed) = (true, self.steps_owed + 1)
            }
            Message::Pressed(Action::Reset) => {
                session.simulation.reset();
                self.devices.force.release();
            }
            Message::Pressed(action @ (Action::LongerStep | Action::ShorterStep)) => {
                let rate_hz =
                    session.simulation.rate_hz() * if action == Action::LongerStep { 0.5 } else { 2.0 };
                // Asking first spares the step the making of an error.
                if session.simulation.allows_rate(rate_hz) {
                    session.simulation.set_rate(rate_hz).ok();
                }
            }
            Message::Throw { position, velocity } => _ = session.simulation.throw_ball(position, velocity),
            Message::Pressed(Action::BodyStates) => self.status.shows_states ^= true,
            Message::Pressed(Action::Contacts) => self.status.shows_contacts ^= true,
            Message::Pressed(Action::Camera) => self.status.camera_presses += 1,
            Message::Pressed(Action::Help) => self.status.help_presses += 1,
            Message::Pressed(Action::Tension) => self.status.shows_tension ^= true,
            Message::Pressed(Action::Quit) => self.has_quit = true,
            _ => {}
        }
    }

    /// Steps, if there is an input, and shows the result.
    fn advance(
        &mut self,
        input: Option<DriverInput>,
        session: &mut Session,
        now: Instant,
    ) -> Result<(), Divergence> {
        if let Some(frames) = &mut self.devices.frames {
            frames.before_step(&session.simulation);
        }
        let received = self.unused_since.take();
        if let Some(input) = input {
            received.into_iter().for_each(|received| session.input_ages.record(received.elapsed()));
            self.status.input = session.simulation.scripted_input().unwrap_or(input);
            let before = chassis_velocity(session);
            let took_us = session.step(&self.status.input, self.devices.is_lockstep)?.as_secs_f64() * 1e6;
            let weight = SMOOTHING.max(1.0 / session.simulation.steps() as f64);
            self.status.step_us = lerp(self.status.step_us, took_us, weight);
            self.devices.rumble.feel(chassis_velocity(session) - before, session.simulation.world().dt);
            let torque = session.simulation.dashboard().unwrap_or_default().steering_torque;
            self.devices.force.follow(torque, session.simulation.world().dt);
            self.devices
                .broadcast
                .iter_mut()
                .for_each(|out| out.publish(&session.simulation, self.status.input));
        }
        if let Some(frames) = &mut self.devices.frames {
            frames.publish(&session.simulation, self.status, now);
        }
        Ok(())
    }

    fn reply_to_rig(&mut self, session: &Session, now: Instant) {
        let Some(rig) = &mut self.devices.rig else { return };
        let Dashboard { speed, engine_rpm, gear, .. } = session.simulation.dashboard().unwrap_or_default();
        rig.reply(Feedback { seq: self.rig_seq, torque: self.devices.force.torque, speed, engine_rpm, gear });
        self.reply_due = now + HEARTBEAT;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::allocations::count_allocations;
    use crate::input::Profile;
    use crate::runtime::Telemetry;
    use crate::sim::{Scenario, Selection, Simulation};

    fn cockpit() -> (Session, Driver, crossbeam_channel::Sender<Message>) {
        let scenario = Scenario::load(&Selection::default(), "free-drive").unwrap();
        let simulation = Simulation::new(&scenario, 1000.0).unwrap();
        let (sender, messages) = crossbeam_channel::bounded(16);
        let profile = Profile::load(Profile::BUILT_IN).unwrap();
        let (force, mixer) = (ForceLimiter::new(profile.force), Mixer::new(profile));
        let devices = Devices {
            messages,
            mixer,
            force,
            is_lockstep: false,
            wheels: Wheels::spawn(Vec::new(), sender.clone()),
            broadcast: None,
            rumble: Rumble::default(),
            rig: None,
            frames: Some(FrameWriter::new(&simulation).0),
        };
        (Session::new(simulation, None), Driver::new(devices, Instant::now()), sender)
    }

    #[test]
    fn a_tick_with_input_telemetry_and_frames_allocates_nothing() {
        let (mut session, mut driver, sender) = cockpit();
        session.telemetry = Some(Telemetry::start(tempfile::tempfile().unwrap(), 100.0, &session.simulation));
        session.begin();
        driver.tick(&mut session, Instant::now()).unwrap();
        let allocations = count_allocations(|| {
            for _ in 0..5000 {
                sender
                    .send(Message::Keyboard(DriverInput {
                        throttle: 1.0,
                        steering: 0.3,
                        ..DriverInput::default()
                    }))
                    .unwrap();
                driver.tick(&mut session, Instant::now()).unwrap();
            }
        });
        assert_eq!(allocations, 0);
        assert!(session.simulation.dashboard().unwrap().speed > 5.0);
    }

    #[test]
    fn pause_and_reset_drop_the_torque_at_once() {
        let (mut session, mut driver, sender) = cockpit();
        let mut after = |message, ticks| {
            sender.send(message).unwrap();
            (0..ticks).for_each(|_| driver.tick(&mut session, Instant::now()).unwrap());
            driver.devices.force.torque
        };
        assert!(
            after(
                Message::Keyboard(DriverInput { throttle: 0.6, steering: 0.3, ..DriverInput::default() }),
                3000
            ) < -0.3
        );
        assert_eq!(after(Message::Pressed(Action::Pause), 1), 0.0);
        assert!(after(Message::Pressed(Action::Pause), 1000) < -0.3);
        assert!(after(Message::Pressed(Action::Reset), 1).abs() < 0.01);
    }

    #[test]
    fn the_step_halves_and_doubles_within_its_range_and_a_click_throws_a_ball() {
        let (mut session, mut driver, sender) = cockpit();
        let mut send = |message| {
            sender.send(message).unwrap();
            driver.tick(&mut session, Instant::now()).unwrap();
            (
                session.simulation.rate_hz(),
                session.simulation.cast_ray([0.0, 0.0, 20.0], [0.0, 0.0, -1.0], 12.0).is_some(),
            )
        };
        assert_eq!(send(Message::Pressed(Action::ShorterStep)), (2000.0, false));
        assert_eq!(
            [Message::Pressed(Action::LongerStep); 6].map(&mut send).map(|sent| sent.0),
            [1000.0, 500.0, 250.0, 125.0, 62.5, 62.5]
        );
        assert!(send(Message::Throw { position: [0.0, 0.0, 10.0], velocity: [0.0; 3] }).1);
    }

    #[test]
    fn pause_holds_a_single_step_moves_one_and_reset_goes_back() {
        let (mut session, mut driver, sender) = cockpit();
        let start = session.simulation.state_hash();
        let mut press = |action| {
            sender.send(Message::Pressed(action)).unwrap();
            (0..10).for_each(|_| driver.tick(&mut session, Instant::now()).unwrap());
            (session.simulation.steps(), session.simulation.state_hash() == start)
        };
        let presses = [Action::Drive, Action::Pause, Action::Step, Action::Reset, Action::Pause];
        assert_eq!(presses.map(&mut press), [(10, false), (10, false), (11, false), (11, true), (21, false)]);
    }
}
