//! Engine sound. If there is no audio device or audio library, it stays silent and prints no message.

#[cfg_attr(target_os = "linux", path = "alsa.rs")]
#[cfg_attr(not(target_os = "linux"), path = "cpal.rs")]
mod speaker;
mod voice;

use self::voice::Tone;
use crate::runtime::Frame;

/// The window's handle to the audio thread.
pub struct Sound {
    tones: triple_buffer::Input<Tone>,
    volume: f64,
    /// Dropping this sender ends the audio thread.
    _playing: std::sync::mpsc::Sender<()>,
}

impl Sound {
    /// Starts the audio thread, unless `volume`, from 0 to 1, is zero.
    pub fn start(volume: f64) -> Self {
        let ((tones, for_speaker), (playing, ended)) =
            (triple_buffer::triple_buffer(&Tone::default()), std::sync::mpsc::channel());
        if volume > 0.0 {
            std::thread::spawn(move || speaker::play(for_speaker, &ended));
        }
        Self { tones, volume, _playing: playing }
    }

    /// Sends the frame's engine speed and load to the synthesiser. Slow motion lowers the pitch.
    pub fn update(&mut self, frame: &Frame, is_muted: bool) {
        let tone = frame.dashboard.zip(frame.scene.cockpit_info.as_ref()).map(|(dashboard, seat)| Tone {
            revs_per_second: (dashboard.engine_rpm.abs() / 60.0 * frame.status.time_scale()) as f32,
            load: (dashboard.engine_torque / seat.peak_torque).clamp(0.0, 1.0) as f32,
            volume: if is_muted || frame.status.is_paused { 0.0 } else { self.volume as f32 },
            cylinders: seat.cylinders,
        });
        self.tones.write(tone.unwrap_or_default());
    }
}
