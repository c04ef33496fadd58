//! Decides from a log's signals what works the pedals, and which channels are scored.

use super::wanted::{DEFAULT_CHANNELS, GEAR, STEERING_ANGLES};
use super::{LATERAL, Log, Pedals, Request};
use crate::files::InputError;
use crate::lab::series;
use crate::vehicle::Gear;

/// The index of `throttle` in `CONTROLS`.
const THROTTLE: usize = 1;
/// A coast-down's speed, smoothed at this frequency in Hz, falls by at least the first of these fractions of its start,
/// and never rises by the second.
const COASTING_CUTOFF_HZ: f64 = 0.5;
const MIN_COASTING_FALL: f64 = 0.1;
const MAX_COASTING_RISE: f64 = 0.02;
/// A log goes straight if its steering angle has at most this standard deviation, rad.
const MAX_STRAIGHT_STEERING: f64 = 0.01;

impl Log {
    pub(super) fn choose_pedals(&mut self, request: &Request) -> Result<(), InputError> {
        let is_coasting = !self.has("throttle") && !request.follow_speed && self.only_slows_down();
        self.is_coasting = is_coasting;
        if is_coasting {
            let note = "it has no throttle and only slows down, so the throttle stays shut; --follow-speed follows the speed";
            self.notes.push(note.into());
        }
        let is_throttle_known = is_coasting || (self.has("throttle") && !request.follow_speed);
        self.pedals = match (is_throttle_known, self.has("brake"), self.has("vx")) {
            (true, false, true) => Pedals::LoggedThrottle,
            (true, ..) => Pedals::Logged,
            (false, _, true) => Pedals::FollowSpeed,
            (false, _, false) if request.follow_speed => {
                return Err(self.lacks("--follow-speed needs the log's speed", "vx"));
            }
            (false, _, false) => {
                let cause = "the log has neither a throttle to drive with nor a speed to follow";
                return Err(self.lacks(cause, "throttle=COLUMN or --map vx"));
            }
        };
        if self.pedals == Pedals::FollowSpeed && !request.follow_speed {
            self.notes.push("it has no throttle, so the vehicle follows its speed".into());
        }
        if !self.has("vx") {
            self.notes.push("it has no speed, so the vehicle starts from rest".into());
        }
        let is_throttle_shut = self.has("throttle")
            && series::values(&self.controls.curves[THROTTLE].points).all(|pedal| pedal == 0.0);
        if (is_coasting || is_throttle_shut) && !self.has(GEAR) {
            self.notes.push("it has no gear, so the vehicle coasts in gear; for a coast-down in neutral, give --map gear=N".into());
        }
        Ok(())
    }

    /// Whether the log is of a coast-down or a stop: it is in neutral throughout, or it goes straight and its speed
    /// falls well, but never rises.
    fn only_slows_down(&self) -> bool {
        let Some(speed) = self.channel("vx") else { return false };
        if matches!(self.controls.gears[..], [(_, Gear::Neutral)]) {
            return true;
        }
        let angles = self.steering_angle.as_ref().map_or(&[][..], |(_, angle)| &angle.points);
        if series::standard_deviation(series::values(angles)) > MAX_STRAIGHT_STEERING {
            return false;
        }
        let mut points = speed.samples.points.clone();
        series::low_pass(&mut points, COASTING_CUTOFF_HZ);
        let (first, mut lowest) = (points[0][1], f64::MAX);
        let never_rises = series::values(&points).all(|speed| {
            lowest = lowest.min(speed);
            speed - lowest <= MAX_COASTING_RISE * first
        });
        never_rises && first > 0.0 && lowest < (1.0 - MIN_COASTING_FALL) * first
    }

    pub(super) fn choose_channels(&mut self, request: &Request) -> Result<(), InputError> {
        if let Some(name) = request.channels.iter().find(|name| self.channel(name).is_none()) {
            let is_input = self.has(name);
            let cause = format!("`{name}` drives the vehicle, so it cannot be scored");
            return Err(if is_input {
                self.error(cause)
            } else {
                self.lacks(&format!("the log has no `{name}`"), name)
            });
        }
        let is_steered = self.is_steered();
        let mut unexplained = Vec::new();
        for channel in self
            .channels
            .iter_mut()
            .filter(|it| !is_steered && it.is_scored && LATERAL.contains(&it.name.as_str()))
        {
            channel.is_scored = false;
            unexplained.push((format!("`{}`", channel.name), channel.is_requested));
        }
        let names = unexplained.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
        let has_none = self.channels.iter().all(|channel| !channel.is_scored);
        if unexplained.iter().any(|&(_, is_requested)| is_requested || has_none) {
            return Err(
                self.lacks(&format!("the log has no steering, which {names} needs"), STEERING_ANGLES[0])
            );
        }
        if has_none {
            let cause =
                format!("there is nothing to score: a log needs one of {}", DEFAULT_CHANNELS.join(", "));
            return Err(self.lacks(&cause, "SIGNAL"));
        }
        if !unexplained.is_empty() {
            self.notes.push(format!("it has no steering, so the vehicle drives straight and {names} is not scored; --map steering_wheel=COLUMN gives one"));
        }
        Ok(())
    }
}
