//! What every sensor does to the quantities that it measures: it samples them at a rate, adds an offset and
//! noise, rounds them, and delivers them after a delay.

use std::f64::consts::TAU;

use crate::physics::{SaveState, StateReader, save_state};
use crate::vehicle::fault::FaultEffect;

/// One sample of all of a sensor's channels. Those that the sensor lacks are zero.
pub type Sample = [f64; 6];

#[derive(Clone, Copy)]
pub struct Timing {
    pub rate_hz: f64,
    /// The time from taking a sample until it is delivered, s.
    pub delay: f64,
}

/// The errors of one channel, in its own unit.
#[derive(Clone, Copy)]
pub struct Errors {
    pub offset: f64,
    /// The standard deviation of Gaussian noise.
    pub noise: f64,
    /// The quantisation step, or 0 for none.
    pub resolution: f64,
}

#[derive(Clone)]
pub struct Channel {
    errors: Errors,
    pub fault: Option<FaultEffect>,
    /// The last sample that was delivered.
    delivered: f64,
    /// That sample after any fault: the value of the sensor's signal.
    pub reading: f64,
}

save_state!(Channel { delivered, reading; skip: errors, fault });

/// A ring of the samples under way, each with the time of its delivery, s.
#[derive(Clone)]
struct DelayLine {
    slots: Vec<(f64, Sample)>,
    oldest: usize,
    count: usize,
}

impl SaveState for DelayLine {
    fn save(&self, out: &mut Vec<u64>) {
        self.slots.save(out);
        out.extend([self.oldest as u64, self.count as u64]);
    }

    fn load(&mut self, from: &mut StateReader) {
        self.slots.load(from);
        (self.oldest, self.count) = (from.next_below(self.slots.len()), from.next_below(self.slots.len()));
    }
}

impl DelayLine {
    fn push(&mut self, due: f64, sample: Sample) {
        let index = (self.oldest + self.count) % self.slots.len();
        (self.slots[index], self.count) = ((due, sample), self.count + 1);
    }

    /// Removes the oldest sample if it is due by `time`, or if the ring has no room for another.
    fn pop_due(&mut self, time: f64) -> Option<Sample> {
        let (due, sample) = self.slots[self.oldest];
        ((self.count > 0 && due <= time) || self.count == self.slots.len()).then(|| {
            (self.oldest, self.count) = ((self.oldest + 1) % self.slots.len(), self.count - 1);
            sample
        })
    }
}

#[derive(Clone)]
pub struct Sampler {
    timing: Timing,
    seed: u64,
    pub channels: Vec<Channel>,
    delay_line: DelayLine,
    /// The time since `restart`, and the times of the last sample and of the next, s.
    time: f64,
    last_sample: f64,
    next_sample: f64,
    random_state: u64,
}

save_state!(Sampler { channels, delay_line, time, last_sample, next_sample, random_state; skip: timing, seed });

impl Sampler {
    pub fn new(timing: Timing, errors: impl IntoIterator<Item = Errors>, seed: u64) -> Self {
        let channel = |errors| Channel { errors, fault: None, delivered: 0.0, reading: 0.0 };
        let slots = vec![Default::default(); (timing.delay * timing.rate_hz) as usize + 3];
        Self {
            timing,
            seed,
            channels: errors.into_iter().map(channel).collect(),
            delay_line: DelayLine { slots, oldest: 0, count: 0 },
            time: 0.0,
            last_sample: 0.0,
            next_sample: 0.0,
            random_state: seed,
        }
    }

    /// Starts the sensor again, as if it had long been measuring the constant values `truth`.
    pub fn restart(&mut self, truth: Sample) {
        (self.time, self.last_sample, self.next_sample) = (0.0, 0.0, 1.0 / self.timing.rate_hz);
        (self.delay_line.count, self.random_state) = (0, self.seed);
        let sample = self.with_errors(truth);
        for (channel, value) in self.channels.iter_mut().zip(sample) {
            (channel.delivered, channel.reading) = (value, value);
        }
    }

    /// Advances by one step. If a sample is due, it calls `measure` with the time since the last one, s.
    pub fn update(&mut self, dt: f64, measure: impl FnOnce(f64) -> Sample) {
        self.time += dt;
        // The margin keeps rounding from delaying an event that falls exactly on a step.
        let now = self.time + 1e-3 * dt;
        if now >= self.next_sample {
            let sample = self.with_errors(measure(self.time - self.last_sample));
            self.delay_line.push(self.time + self.timing.delay, sample);
            self.last_sample = self.time;
            self.next_sample = (self.next_sample + 1.0 / self.timing.rate_hz).max(self.time);
        }
        while let Some(sample) = self.delay_line.pop_due(now) {
            self.channels.iter_mut().zip(sample).for_each(|(channel, value)| channel.delivered = value);
        }
        for channel in &mut self.channels {
            channel.reading = channel
                .fault
                .map_or(channel.delivered, |fault| fault.apply(channel.delivered, channel.reading));
        }
    }

    fn with_errors(&mut self, mut sample: Sample) -> Sample {
        let mut random = fastrand::Rng::with_seed(self.random_state);
        for (value, channel) in sample.iter_mut().zip(&self.channels) {
            let Errors { offset, noise, resolution } = channel.errors;
            *value += offset;
            if noise > 0.0 {
                // The Box-Muller transform.
                *value +=
                    noise * (-2.0 * libm::log(1.0 - random.f64())).sqrt() * libm::cos(TAU * random.f64());
            }
            if resolution > 0.0 {
                *value = (*value / resolution).round() * resolution + 0.0;
            }
        }
        self.random_state = random.get_seed();
        sample
    }
}
