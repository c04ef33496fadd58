//! Synthesises the sound of a combustion engine from its firing pulses, or the whine of an electric motor, and adds the
//! sounds of the road.

use std::f32::consts::TAU;

use super::road::{RoadTone, RoadVoice};

/// The time constant with which the speed, load and volume approach their targets, s.
const SMOOTHING_TIME: f32 = 0.04;
/// The number of harmonics of the firing frequency.
const HARMONICS: u32 = 8;
/// The frequency of an electric motor's whine, as a multiple of its rotation rate.
const WHINE_ORDER: f32 = 8.0;

/// The parameters of the sound.
#[derive(Clone, Copy, Default)]
pub struct Tone {
    pub revs_per_second: f32,
    /// The engine's torque as a fraction of its peak torque.
    pub load: f32,
    pub volume: f32,
    /// The number of cylinders of a four-stroke engine, or 0 for an electric motor.
    pub cylinders: u32,
    pub road: RoadTone,
}

/// The synthesiser's state.
pub struct Voice {
    /// The duration of one sample, s.
    sample_time: f32,
    /// The smoothed parameters.
    tone: Tone,
    /// The position in the four-stroke cycle of two revolutions, from 0 to 1.
    phase: f32,
    random: fastrand::Rng,
    /// Low-pass filtered white noise.
    hiss: f32,
    road: RoadVoice,
}

impl Voice {
    pub fn new(rate_hz: u32) -> Self {
        Self {
            sample_time: 1.0 / rate_hz as f32,
            tone: Tone::default(),
            phase: 0.0,
            random: fastrand::Rng::with_seed(1),
            hiss: 0.0,
            road: RoadVoice::new(1.0 / rate_hz as f32),
        }
    }

    /// Returns the next sample, from -1 to 1.
    pub fn sample(&mut self, target: &Tone) -> f32 {
        let Tone { revs_per_second, load, volume, .. } = &mut self.tone;
        for (current, target) in
            [(&mut *revs_per_second, target.revs_per_second), (load, target.load), (volume, target.volume)]
        {
            *current += (target - *current) * self.sample_time / SMOOTHING_TIME;
        }
        self.phase = (self.phase + *revs_per_second / 2.0 * self.sample_time).fract();
        self.hiss += (2.0 * self.random.f32() - 1.0 - self.hiss) * 0.15;
        let (Tone { revs_per_second, load, volume, .. }, cylinders) = (self.tone, target.cylinders as f32);
        let wave = |order: f32| (TAU * self.phase * order).sin();
        let sound = if target.cylinders == 0 {
            0.2 * wave(2.0 * WHINE_ORDER) + 0.06 * wave(6.0 * WHINE_ORDER)
        } else {
            // Load strengthens the upper harmonics. The low-order modulation imitates unequal cylinders.
            let brightness = 0.55 + 0.25 * load;
            let pulses: f32 = (1..=HARMONICS)
                .map(|order| brightness.powi(order as i32 - 1) * wave(cylinders * order as f32))
                .sum();
            0.3 * pulses * (1.0 + 0.25 * wave(1.0) + 0.15 * wave(3.0))
                + self.hiss * (0.1 + 0.3 * load) * (1.0 + wave(cylinders))
        };
        (sound * (0.4 + 0.6 * load) * (revs_per_second / 8.0).min(1.0) + self.road.sample(&target.road))
            .tanh()
            * volume
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The steady-state amplitude at each whole frequency from 1 to 500 Hz.
    fn spectrum(tone: Tone) -> Vec<f32> {
        let mut voice = Voice::new(8000);
        let samples: Vec<f32> = (0..16_000).map(|_| voice.sample(&tone)).skip(8000).collect();
        let component = |hertz: usize, phase_shift: f32| {
            samples
                .iter()
                .enumerate()
                .map(|(index, sample)| {
                    sample * (TAU * (index * hertz % 8000) as f32 / 8000.0 + phase_shift).sin()
                })
                .sum::<f32>()
        };
        (1..=500).map(|hertz| component(hertz, 0.0).hypot(component(hertz, TAU / 4.0)) / 4000.0).collect()
    }

    #[test]
    fn an_engine_sounds_at_its_firing_frequency_and_louder_under_load() {
        for (rpm, cylinders, firing_hz) in [(1200.0, 4, 40), (3000.0, 6, 150), (6000.0, 6, 300)] {
            let [light, heavy] = [0.0, 1.0].map(|load| {
                spectrum(Tone {
                    revs_per_second: rpm / 60.0,
                    load,
                    volume: 1.0,
                    cylinders,
                    ..Tone::default()
                })
            });
            assert!(heavy.iter().all(|&other| other <= heavy[firing_hz - 1]));
            assert!(heavy[firing_hz - 1] > 1.5 * light[firing_hz - 1]);
        }
        assert!(
            spectrum(Tone { volume: 1.0, cylinders: 4, ..Tone::default() })
                .iter()
                .all(|&component| component == 0.0)
        );
    }
}
