//! Audio output through the default device on Windows and macOS, whose mixers both accept `f32` samples.

use std::sync::mpsc::Receiver;

use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};

use super::voice::{Tone, Voice};

/// Plays the latest tone until `ended` disconnects. Returns early if the device cannot be opened.
pub fn play(mut tones: triple_buffer::Output<Tone>, ended: &Receiver<()>) -> Option<()> {
    let device = cpal::default_host().default_output_device()?;
    let config = device.default_output_config().ok()?.config();
    let (mut voice, channels) = (Voice::new(config.sample_rate), usize::from(config.channels));
    let fill = move |samples: &mut [f32], _: &cpal::OutputCallbackInfo| {
        let tone = tones.read();
        samples.chunks_mut(channels).for_each(|all| all.fill(voice.sample(tone)));
    };
    let stream = device.build_output_stream(config, fill, |_| {}, None).ok()?;
    stream.play().ok()?;
    ended.recv().ok()
}
