//! One tick of the real-time loop: handles device messages, steps the simulation, and updates force feedback
//! and the other outputs.

use std::time::{Duration, Instant};

use super::frame::Status;
use super::session::InputSource;
use super::{Devices, Session};
use crate::input::rig::Command;
use crate::input::{Action, Focus, ForceTest, Message, SteeringLoad};
use crate::math::{Vec3, lerp};
use crate::replay::Event;
use crate::sim::Error;
use crate::vehicle::DriverInput;

/// A rig gets a reply after each of its messages, and at least this often.
const HEARTBEAT: Duration = Duration::from_millis(20);
/// A rig's wheel is taken to stand still once its last message is this old, s.
const RIG_STANDSTILL_TIME: f64 = 0.05;
/// The weight of the newest step in the moving average of step time that is shown on screen.
const STEP_TIME_SMOOTHING: f64 = 0.005;
/// How far the rewind and forward buttons seek in a replay, s.
const SEEK_TIME: f64 = 3.0;
/// Slow motion halves the time scale up to this many times.
const MAX_SLOW_MOTION_LEVEL: u32 = 4;
/// The throttle and brake positions above which the driver takes over from a replay.
const TAKE_OVER_PEDALS: [f64; 2] = [0.1, 0.5];

fn chassis_velocity(session: &Session) -> Vec3 {
    session
        .simulation
        .chassis()
        .map_or(Vec3::zeros(), |body| session.simulation.world()[body].velocity.linear)
}

/// Connects the devices to a session, and holds the state that lasts between ticks, such as pause.
pub struct TickHandler<'a> {
    pub devices: &'a mut Devices,
    /// While it is `Menu`, the simulation does not step, and all buttons but Menu and Quit are ignored.
    focus: Focus,
    force_test: Option<ForceTest>,
    pub status: Status,
    pub has_quit: bool,
    /// When the present tick should have started.
    pub due: Option<Instant>,
    /// Single steps that were requested while paused and have not yet been taken.
    pending_steps: u32,
    /// The replay time to seek to, s. Of several requests in one tick, only the last is carried out.
    seek: Option<f64>,
    /// The latest sequence number from the rig, which replies echo.
    rig_seq: u64,
    /// When the rig's newest message arrived, for measuring input age. Cleared by the next `advance`.
    rig_input_received: Option<Instant>,
    reply_due: Instant,
}

impl<'a> TickHandler<'a> {
    pub fn new(devices: &'a mut Devices, session: &Session, now: Instant) -> Self {
        let is_taken_over = matches!(session.source, InputSource::TakenOver);
        devices.mixer.take_over_from(&if is_taken_over {
            session.simulation.last_input()
        } else {
            DriverInput::default()
        });
        let is_paused = devices.window.as_ref().is_some_and(|window| window.starts_paused);
        Self {
            devices,
            focus: Focus::Driving,
            force_test: None,
            status: Status { is_paused, ..Status::default() },
            has_quit: false,
            due: None,
            pending_steps: 0,
            seek: None,
            rig_seq: 0,
            rig_input_received: None,
            reply_due: now,
        }
    }

    /// Runs one clock-driven tick, which takes at most one step.
    pub fn tick(&mut self, session: &mut Session, now: Instant) -> Result<(), Error> {
        // Handle only the messages that are already queued, so that a flood cannot delay the step.
        for _ in 0..self.devices.messages.len() {
            let Ok(message) = self.devices.messages.try_recv() else { break };
            self.handle_message(message, session, now);
        }
        if let Some(time) = self.seek.take() {
            session.seek(time)?;
            self.status.input = session.simulation.last_input();
        }
        if self.devices.exchange_rig() && session.player().is_none() {
            session.simulation.release_all();
        }
        // The mixer reduces steering with speed only for wheeled vehicles. Tracked ones do so by themselves.
        let (dashboard, is_suspended) =
            (session.simulation.dashboard().unwrap_or_default(), self.focus == Focus::Menu);
        let speed = if dashboard.hand_wheel_lock.is_some() { dashboard.speed } else { 0.0 };
        let real_dt = session.simulation.world().dt() / self.status.time_scale();
        if !is_suspended && !self.status.is_paused && session.automatic_driver().is_none() {
            self.devices.mixer.update_auto_reverse(dashboard.speed, real_dt);
        }
        if let Some(can) = &mut self.devices.can {
            let is_live = session.player().is_none();
            can.apply(&mut self.devices.mixer, is_live.then_some(&mut session.simulation), now);
        }
        let input = self.devices.mixer.input(speed, now, real_dt);
        let is_on_pedals = input.throttle > TAKE_OVER_PEDALS[0] || input.brake > TAKE_OVER_PEDALS[1];
        let has_taken_over = !is_suspended && is_on_pedals && self.take_over(session);
        if !is_suspended && self.devices.mixer.is_driver_active() {
            self.take_over_script(session);
        }
        let should_step =
            (!self.status.is_paused || self.pending_steps > 0) && !has_taken_over && !is_suspended;
        session.has_been_driven |= should_step && is_on_pedals && session.automatic_driver().is_none();
        (self.status.live_input, self.status.has_been_driven) = (input, session.has_been_driven);
        self.pending_steps = self.pending_steps.saturating_sub(1);
        self.status.rig_is_silent = self.devices.mixer.rig_is_silent(now);
        self.status.bus_is_silent = self.devices.mixer.bus_is_silent(now);
        if self.status.rig_is_silent {
            // A silent controller must not hold the brakes off, or a speed up.
            session.simulation.release_all_but_steering();
        }
        self.advance(should_step.then_some(input), session, now)?;
        self.devices
            .can
            .iter_mut()
            .for_each(|can| can.publish(&session.simulation, real_dt, self.due.unwrap_or(now)));
        self.update_motors(session, now, real_dt);
        if now >= self.reply_due {
            self.reply_to_rig(session, now);
        }
        Ok(())
    }

    /// Gives the motors their load for the next `real_dt` seconds, and meters their torque.
    fn update_motors(&mut self, session: &Session, now: Instant, real_dt: f64) {
        let test = self.force_test.and_then(|test| test.load(now, self.devices.load_filter.test_strength()));
        // Release the motors whenever the user cannot steer, so that they do not push against the hands.
        let is_rig_lost = self.devices.rig.is_some() && !self.devices.mixer.rig_is_live(now);
        let is_halted = self.status.is_paused || self.focus == Focus::Menu || session.player().is_some();
        if is_rig_lost || (is_halted && test.is_none()) {
            self.devices.release_motors();
        } else {
            let load = test.unwrap_or_else(|| self.steering_load(session));
            // Under an automatic driver a wheel or a rig gets no force, as it may merely be plugged in. A rig that the
            // user has named still does, since it may be a test bench.
            let is_hands_off = session.automatic_driver().is_some() && test.is_none();
            if is_hands_off {
                self.devices.wheels.demand.release()
            } else {
                self.devices.wheels.demand.set(load)
            }
            match &mut self.devices.rig {
                Some(rig) if is_hands_off && !self.devices.is_rig_named => rig.force.release(),
                Some(rig) => {
                    rig.force.record_standstill((now - rig.epoch).as_secs_f64(), RIG_STANDSTILL_TIME);
                    rig.force.update(load, real_dt);
                }
                None => {}
            }
        }
        self.status.force = self.devices.force_usage().map(|usage| {
            let mut meter = self.status.force.unwrap_or_default();
            meter.usage = usage;
            if !is_halted {
                meter.record(usage, real_dt);
            }
            meter
        });
    }

    /// Runs one lockstep tick: waits briefly for a message, and takes the steps that it asks for. Neither the
    /// clock nor another device affects the input, so the same messages give the same bits.
    pub fn tick_lockstep(&mut self, session: &mut Session) -> Result<(), Error> {
        let (message, now) = (self.devices.messages.recv_timeout(HEARTBEAT).ok(), Instant::now());
        message.into_iter().for_each(|message| self.handle_message(message, session, now));
        self.status.is_paused = false;
        let (input, steps) = match message {
            Some(Message::Rig { input, steps, .. }) => (input, steps),
            Some(Message::RigWrite { .. } | Message::RigCommand(_)) => return Ok(()),
            _ => return self.advance(None, session, now),
        };
        for _ in 0..steps {
            self.advance(Some(input), session, now)?;
            let load = self.steering_load(session);
            if let Some(rig) = &mut self.devices.rig {
                rig.force.update(load, session.simulation.world().dt());
            }
            if session.is_over() {
                break;
            }
        }
        self.reply_to_rig(session, now);
        Ok(())
    }

    /// The filtered steering load for force feedback. Each call advances the filter by one step.
    fn steering_load(&mut self, session: &Session) -> SteeringLoad {
        let dashboard = session.simulation.dashboard().unwrap_or_default();
        self.devices.load_filter.apply(&dashboard, session.simulation.world().dt())
    }

    fn handle_message(&mut self, message: Message, session: &mut Session, now: Instant) {
        let message = match message {
            Message::PressedBy(control, _) if control.menu_input(self.focus).is_some() => return,
            Message::PressedBy(_, action) => Message::Pressed(action),
            // A rig that has been disconnected may still have messages in the queue.
            Message::Rig { .. } if self.devices.rig.is_none() => return,
            other => other,
        };
        if self.focus == Focus::Menu
            && matches!(message, Message::Pressed(action) if ![Action::Menu, Action::Quit].contains(&action))
        {
            return;
        }
        self.devices.mixer.receive(&message, &session.simulation.dashboard().unwrap_or_default());
        match message {
            Message::Rig { wheel, seq, received, .. } => {
                if let Some(rig) = &mut self.devices.rig {
                    let real_time = (received - rig.epoch).as_secs_f64();
                    rig.force.record_position(
                        wheel,
                        if self.devices.is_lockstep { session.simulation.time() } else { real_time },
                    );
                }
                (self.rig_seq, self.reply_due, self.rig_input_received) =
                    (seq.unwrap_or(self.rig_seq), now, Some(received))
            }
            Message::RigWrite { input, value } if session.player().is_none() => {
                self.devices.rig.iter().for_each(|rig| rig.write(input, value, &mut session.simulation))
            }
            Message::RigCommand(command) => {
                session.run_command(command);
                if !matches!(command, Command::Save(_)) {
                    self.devices.release_motors();
                }
            }
            Message::Pressed(Action::Pause) => {
                self.status.is_paused ^= true;
                self.devices.rearm_motors();
            }
            Message::Pressed(Action::Step) => {
                (self.status.is_paused, self.pending_steps) = (true, self.pending_steps + 1)
            }
            Message::Pressed(Action::Reset) => {
                self.seek = Some(0.0).filter(|_| session.player().is_some());
                session.apply_event(&Event::Reset);
                self.devices.release_motors();
            }
            Message::Pressed(action @ (Action::Rewind | Action::Forward)) if session.player().is_some() => {
                let skip = if action == Action::Rewind { -SEEK_TIME } else { SEEK_TIME };
                self.seek = Some(self.seek.unwrap_or(session.simulation.time()) + skip);
            }
            Message::Pressed(Action::Recover) => {
                session.apply_event(&Event::Recover);
                self.devices.release_motors();
            }
            Message::Pressed(Action::Rewind) => {
                session.rewind();
                self.devices.release_motors();
            }
            Message::Seek(time) => self.seek = Some(time).filter(|_| session.player().is_some()),
            Message::Pressed(Action::SlowMotion) => {
                self.status.slow_motion_level =
                    (self.status.slow_motion_level + 1) % (MAX_SLOW_MOTION_LEVEL + 1)
            }
            Message::Pressed(Action::TakeOver) => {
                self.take_over(session);
                self.take_over_script(session);
            }
            Message::Pressed(Action::SaveReplay) => {
                session.recorder.iter_mut().for_each(|recorder| recorder.save_copy(&session.simulation))
            }
            Message::Pressed(Action::LongerStep) => {
                session.apply_event(&Event::Rate(session.simulation.rate_hz() / 2.0))
            }
            Message::Pressed(Action::ShorterStep) => {
                session.apply_event(&Event::Rate(session.simulation.rate_hz() * 2.0))
            }
            Message::Throw { position, velocity } => {
                session.apply_event(&Event::Throw { position, velocity })
            }
            // Suspend at once: the window will send its focus, but another button press may arrive first.
            Message::Pressed(Action::Menu) if self.pass_to_window(message) => self.focus = Focus::Menu,
            Message::Control(..) => _ = self.pass_to_window(message),
            Message::Pressed(action) if action.is_for_window() => _ = self.pass_to_window(message),
            Message::Focus(focus) => (self.focus, self.force_test) = (focus, None),
            Message::Preferences { brake_reverses, force_strength } => {
                self.devices.set_preferences(brake_reverses, force_strength)
            }
            Message::TestForce(is_on) => {
                self.force_test = (is_on && self.focus == Focus::Menu).then_some(ForceTest(now));
                if self.force_test.is_some() {
                    self.devices.rearm_motors();
                }
            }
            Message::Capture(capture) => {
                self.devices.frames.iter_mut().for_each(|frames| frames.capture = capture)
            }
            // A window asks about unsaved work first, and then stops the loop itself.
            Message::Pressed(Action::Quit) if self.devices.window.is_some() => {
                _ = self.pass_to_window(message)
            }
            Message::Pressed(Action::Quit) => self.has_quit = true,
            _ => {}
        }
    }

    /// Forwards a message to the window. Returns false if there is no window or its queue is full.
    fn pass_to_window(&self, message: Message) -> bool {
        self.devices.window.as_ref().is_some_and(|window| window.buttons.try_send(message).is_ok())
    }

    /// Hands control from the replay to the driver, and returns whether that happened.
    fn take_over(&mut self, session: &mut Session) -> bool {
        let has_taken_over = session.take_over();
        if has_taken_over {
            self.devices.mixer.take_over_from(&session.simulation.last_input());
            (self.status.is_paused, self.status.slow_motion_level, self.seek) = (false, 0, None);
        }
        has_taken_over
    }

    /// Hands control from the scenario's script to the driver. With no window the script keeps it, so that a gamepad
    /// which is merely plugged in cannot spoil a scripted run.
    fn take_over_script(&mut self, session: &mut Session) {
        if self.devices.window.is_some() && session.automatic_driver() == Some("script") {
            session.ignores_script = true;
            self.devices.mixer.take_over_from(&session.simulation.last_input());
        }
    }

    /// Steps the simulation if there is an input, and publishes a frame for the view either way.
    fn advance(
        &mut self,
        input: Option<DriverInput>,
        session: &mut Session,
        now: Instant,
    ) -> Result<(), Error> {
        if let Some(frames) = &mut self.devices.frames {
            frames.before_step(&session.simulation);
        }
        let (age, before) =
            (self.rig_input_received.take().map(|received| received.elapsed()), chassis_velocity(session));
        if let Some(input) = input
            && let Some((used, duration)) = session.step(&input, self.devices.is_lockstep)?
        {
            age.into_iter().for_each(|age| session.input_ages.record(age));
            let duration_us = duration.as_secs_f64() * 1e6;
            self.status.input = used;
            let weight = STEP_TIME_SMOOTHING.max(1.0 / session.simulation.steps() as f64);
            self.status.step_us = lerp(self.status.step_us, duration_us, weight);
            self.devices.rumble.update(chassis_velocity(session) - before, session.simulation.world().dt());
            self.devices
                .broadcast
                .iter_mut()
                .for_each(|out| out.publish(&session.simulation, self.status.input));
        }
        let (status, mixer) = (&mut self.status, &self.devices.mixer);
        let (automatic_driver, hands) = (session.automatic_driver(), mixer.keys_and_gamepad());
        (status.device, status.is_automatic) = (mixer.active_device, automatic_driver.is_some());
        status.driver = automatic_driver.unwrap_or(status.device);
        (status.look, status.is_looking) = ([hands.turret, hands.gun], mixer.is_looking);
        (status.is_auto_reversing, status.jolt) =
            (mixer.auto_reverse.is_reversing(), self.devices.rumble.level);
        self.status.playback = session.playback();
        if let Some(frames) = &mut self.devices.frames {
            frames.publish(&session.simulation, self.status, now);
        }
        Ok(())
    }

    fn reply_to_rig(&mut self, session: &Session, now: Instant) {
        let Some(rig) = &mut self.devices.rig else { return };
        rig.reply(self.rig_seq, &session.simulation);
        self.reply_due = now + HEARTBEAT;
    }
}

#[cfg(test)]
mod tests;
