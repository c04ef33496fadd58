//! Synthesises what is heard besides the engine: wind, rolling and squealing tyres, clattering tracks and impacts. Each is
//! noise or a train of pulses through a filter. The pitches and levels are chosen, not measured.

use std::f32::consts::TAU;

/// The time constant with which the levels approach their targets, s.
const SMOOTHING_TIME: f32 = 0.05;
/// The speeds at which the wind and the rolling tyres are at their loudest, m/s.
const FULL_SPEEDS: [f32; 2] = [70.0, 40.0];
const SQUEAL_HZ: f32 = 900.0;
/// The pitch at which a shoe rings as it meets the sprocket.
const CLANK_HZ: f32 = 620.0;
/// The pitch of the body's boom in an impact.
const THUMP_HZ: f32 = 70.0;
/// A jolt that is this much stronger than what remains of the last one is a new impact.
const IMPACT_STEP: f32 = 0.05;
/// The time constant with which an impact dies away, s.
const IMPACT_TIME: f32 = 0.09;

#[derive(Clone, Copy, Default)]
pub struct RoadTone {
    /// m/s.
    pub air_speed: f32,
    /// The road speed while a tyre is on the ground, and otherwise 0, m/s.
    pub rolling_speed: f32,
    /// How hard the tyres slide, from 0 to 1.
    pub skid: f32,
    /// The number of track shoes that pass in a second.
    pub shoe_rate: f32,
    /// The severity of the latest jolt, from 0 to 1.
    pub jolt: f32,
}

/// A two-pole filter that rings at one frequency.
struct Resonator {
    /// The coefficients of the last two outputs.
    feedback: [f32; 2],
    /// The factor that makes a unit pulse ring with an amplitude of 1.
    gain: f32,
    outputs: [f32; 2],
}

impl Resonator {
    /// `decay_time` is the time constant of the ringing, s.
    fn new(pitch_hz: f32, decay_time: f32, sample_time: f32) -> Self {
        let (radius, angle) = ((-sample_time / decay_time).exp(), TAU * pitch_hz * sample_time);
        Self {
            feedback: [2.0 * radius * angle.cos(), -radius * radius],
            gain: angle.sin(),
            outputs: [0.0; 2],
        }
    }

    fn next(&mut self, input: f32) -> f32 {
        let output =
            self.gain * input + self.feedback[0] * self.outputs[0] + self.feedback[1] * self.outputs[1];
        // Flush the tail to zero, since arithmetic on subnormal numbers is slow.
        self.outputs =
            if output.abs() + self.outputs[0].abs() < 1e-12 { [0.0; 2] } else { [output, self.outputs[0]] };
        output
    }
}

pub struct RoadVoice {
    sample_time: f32,
    /// The smoothed parameters, and the last jolt as it came.
    tone: RoadTone,
    random: fastrand::Rng,
    /// White noise through the low-pass filters of the wind and of the rolling tyres.
    noises: [f32; 2],
    squeal: Resonator,
    clank: Resonator,
    thump: Resonator,
    /// The time to the next shoe, as a fraction of the time between two.
    shoe_phase: f32,
    /// The level of an impact's burst of noise.
    crunch: f32,
}

impl RoadVoice {
    pub fn new(sample_time: f32) -> Self {
        Self {
            sample_time,
            tone: RoadTone::default(),
            random: fastrand::Rng::with_seed(2),
            noises: [0.0; 2],
            squeal: Resonator::new(SQUEAL_HZ, 0.02, sample_time),
            clank: Resonator::new(CLANK_HZ, 0.006, sample_time),
            thump: Resonator::new(THUMP_HZ, IMPACT_TIME, sample_time),
            shoe_phase: 0.0,
            crunch: 0.0,
        }
    }

    /// Returns the next sample.
    pub fn sample(&mut self, target: &RoadTone) -> f32 {
        let (tone, dt) = (&mut self.tone, self.sample_time);
        for (current, target) in [
            (&mut tone.air_speed, target.air_speed),
            (&mut tone.rolling_speed, target.rolling_speed),
            (&mut tone.skid, target.skid),
            (&mut tone.shoe_rate, target.shoe_rate),
        ] {
            *current += (target - *current) * dt / SMOOTHING_TIME;
        }
        let impact = if target.jolt > std::mem::replace(&mut tone.jolt, target.jolt) + IMPACT_STEP {
            target.jolt
        } else {
            0.0
        };
        self.crunch = impact.max(self.crunch * (1.0 - dt / IMPACT_TIME) - 1e-9);
        self.shoe_phase += tone.shoe_rate * dt;
        let strike = if self.shoe_phase >= 1.0 { 0.7 + 0.3 * self.random.f32() } else { 0.0 };
        self.shoe_phase = self.shoe_phase.fract();

        // Filtered noise is equally loud at any sample rate if its density is scaled so.
        let white = 2.0 * self.random.f32() - 1.0;
        let dense = white / (48_000.0 * dt).sqrt();
        for (noise, corner_hz) in self.noises.iter_mut().zip([700.0, 160.0]) {
            *noise += (dense - *noise) * (1.0 - (-TAU * corner_hz * dt).exp());
        }
        let [wind, rolling] = [tone.air_speed / FULL_SPEEDS[0], tone.rolling_speed / FULL_SPEEDS[1]]
            .map(|level| level.min(1.0));
        1.2 * wind * wind * self.noises[0]
            + 1.2 * rolling * self.noises[1]
            + self.squeal.next(tone.skid * dense * 1000.0 * dt)
            + 0.35 * self.clank.next(strike)
            + 0.9 * self.thump.next(impact)
            + 0.5 * self.crunch * white
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE_HZ: usize = 48_000;

    /// The second second of a steady tone.
    fn play(tone: RoadTone) -> Vec<f32> {
        let mut voice = RoadVoice::new(1.0 / RATE_HZ as f32);
        (0..2 * RATE_HZ).map(|_| voice.sample(&tone)).skip(RATE_HZ).collect()
    }

    fn loudness(samples: &[f32]) -> f32 {
        (samples.iter().map(|sample| sample * sample).sum::<f32>() / samples.len() as f32).sqrt()
    }

    #[test]
    fn the_wind_grows_with_speed_squared_and_a_vehicle_at_rest_is_silent() {
        let [still, slow, fast] =
            [0.0, 20.0, 40.0].map(|air_speed| loudness(&play(RoadTone { air_speed, ..RoadTone::default() })));
        assert!(still == 0.0 && (fast / slow - 4.0).abs() < 0.01, "{still}, {slow}, {fast}");
    }

    #[test]
    fn a_track_clanks_once_for_each_shoe_and_a_sliding_tyre_squeals() {
        let clatter = play(RoadTone { shoe_rate: 12.0, ..RoadTone::default() });
        let is_loud: Vec<bool> = clatter.chunks(RATE_HZ / 200).map(|chunk| loudness(chunk) > 0.02).collect();
        assert!((11..=12).contains(&is_loud.windows(2).filter(|pair| !pair[0] && pair[1]).count()));
        let squeal = play(RoadTone { skid: 1.0, ..RoadTone::default() });
        let cycles = squeal.windows(2).filter(|pair| pair[0] < 0.0 && pair[1] >= 0.0).count();
        assert!((cycles as f32 / SQUEAL_HZ - 1.0).abs() < 0.05 && loudness(&squeal) > 0.05, "{cycles}");
    }

    #[test]
    fn an_impact_sounds_once_and_dies_away() {
        let (mut voice, jolt) =
            (RoadVoice::new(1.0 / RATE_HZ as f32), RoadTone { jolt: 0.8, ..RoadTone::default() });
        let samples: Vec<f32> = (0..RATE_HZ).map(|_| voice.sample(&jolt)).collect();
        assert!(loudness(&samples[..RATE_HZ / 20]) > 0.2 && loudness(&samples[RATE_HZ * 3 / 4..]) < 0.001);
    }
}
