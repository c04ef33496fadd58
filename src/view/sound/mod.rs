//! The sound of the engine, the tyres or tracks, the wind and impacts. If there is no audio device or audio library, it
//! stays silent and prints no message.

mod road;
#[cfg_attr(target_os = "linux", path = "alsa.rs")]
#[cfg_attr(not(target_os = "linux"), path = "cpal.rs")]
mod speaker;
mod voice;

use self::road::RoadTone;
use self::voice::Tone;
use super::seats::own_tracks;
use super::skid_marks::skid_strength;
use crate::math::Pose;
use crate::runtime::Frame;

/// The window's handle to the audio thread, which starts when the volume is first above zero.
#[derive(Default)]
pub struct Sound {
    /// The channel of tones, and a sender whose drop ends the audio thread.
    thread: Option<(triple_buffer::Input<Tone>, std::sync::mpsc::Sender<()>)>,
}

impl Sound {
    /// Sends the frame's state to the synthesiser, at a `volume` from 0 to 1. Slow motion lowers the pitch.
    pub fn update(&mut self, frame: &Frame, volume: f64) {
        if self.thread.is_none() && volume > 0.0 {
            let ((tones, for_speaker), (playing, ended)) =
                (triple_buffer::triple_buffer(&Tone::default()), std::sync::mpsc::channel());
            std::thread::spawn(move || speaker::play(for_speaker, &ended));
            self.thread = Some((tones, playing));
        }
        let Some((tones, _)) = &mut self.thread else { return };
        let tone = frame.dashboard.zip(frame.scene.cockpit_info.as_ref()).map(|(dashboard, seat)| Tone {
            revs_per_second: (dashboard.engine_rpm.abs() / 60.0 * frame.status.time_scale()) as f32,
            load: (dashboard.engine_torque / seat.peak_torque).clamp(0.0, 1.0) as f32,
            volume: if frame.status.is_paused { 0.0 } else { volume as f32 },
            cylinders: seat.cylinders,
            road: road_tone(frame, dashboard.speed.abs()),
        });
        tones.write(tone.unwrap_or_default());
    }
}

fn road_tone(frame: &Frame, speed: f64) -> RoadTone {
    let (scene, time_scale) = (&frame.scene, frame.status.time_scale());
    // The rate at which a track's shoes pass a point of the hull, from one shoe's motion in the last step.
    let shoe_rate = |(_, shoe): (usize, usize)| {
        let [before, after] = [0.0, 1.0].map(|blend| {
            let (position, orientation) = frame.body_pose(scene.vehicle.start, blend);
            Pose::new(position, &orientation).local_point(&frame.body_pose(shoe, blend).0)
        });
        let pitch = (frame.body_pose(shoe + 1, 1.0).0 - frame.body_pose(shoe, 1.0).0).norm();
        (after - before).norm() * frame.rate_hz / pitch.max(1e-3)
    };
    let shoe_rate = own_tracks(scene).map(shoe_rate).reduce(f64::max);
    let own_tyres = frame.contact_forces().iter().filter(|contact| {
        contact.is_tread && shoe_rate.is_none() && scene.vehicle.contains(&contact.body.index())
    });
    let skid = own_tyres.map(skid_strength).reduce(f64::max);
    RoadTone {
        air_speed: (speed * time_scale) as f32,
        rolling_speed: skid.map_or(0.0, |_| speed * time_scale) as f32,
        skid: skid.unwrap_or(0.0) as f32,
        shoe_rate: (shoe_rate.unwrap_or(0.0) * time_scale) as f32,
        jolt: frame.status.jolt as f32,
    }
}
