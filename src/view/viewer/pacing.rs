//! Limits the frame rate, and measures it.

use std::time::{Duration, Instant};

use crate::view::hud::FrameStats;

/// The figures are averaged over this interval, s.
const STATS_INTERVAL: f64 = 1.0;
/// The minimum time between rendered frames, s: first on a GPU, which may not wait for vsync, then on a
/// software renderer, which must leave a core free for the physics.
const MIN_FRAME_TIMES: [f64; 2] = [0.002, 0.033];

pub struct Pacing {
    min_frame_time: Duration,
    drawn_at: Instant,
    /// The real and the simulated time at which the present interval began.
    counted_from: (Instant, f64),
    frame_count: f64,
    /// The processor time that the interface has taken in that interval, s.
    interface_time: f64,
    pub stats: FrameStats,
}

impl Pacing {
    pub fn new(is_software: bool) -> Self {
        let (now, min_frame_time) =
            (Instant::now(), Duration::from_secs_f64(MIN_FRAME_TIMES[usize::from(is_software)]));
        Self {
            min_frame_time,
            drawn_at: now,
            counted_from: (now, 0.0),
            frame_count: 0.0,
            interface_time: 0.0,
            stats: FrameStats::default(),
        }
    }

    /// Waits until the next frame is due, and returns the real time since the last, s. `time` is the simulated time.
    pub fn wait(&mut self, time: f64) -> f64 {
        std::thread::sleep(self.min_frame_time.saturating_sub(self.drawn_at.elapsed()));
        let now = Instant::now();
        let interval = (now - self.counted_from.0).as_secs_f64();
        if interval > STATS_INTERVAL {
            self.stats = FrameStats {
                frames_per_second: self.frame_count / interval,
                real_time_factor: (time - self.counted_from.1).max(0.0) / interval,
                interface_time: self.interface_time / self.frame_count.max(1.0),
            };
            (self.counted_from, self.frame_count, self.interface_time) = ((now, time), 0.0, 0.0);
        }
        self.frame_count += 1.0;
        (now - std::mem::replace(&mut self.drawn_at, now)).as_secs_f64()
    }

    pub fn add_interface_time(&mut self, seconds: f64) {
        self.interface_time += seconds;
    }
}
