//! The sensors' output signals.

use super::{Probe, Sensors};
use crate::signals::SignalList;
use crate::vehicle::fault::FaultSite;
use crate::vehicle::wheel_pattern;

/// The name, the unit and the description of one channel.
type Declaration = (&'static str, &'static str, &'static str);

const IMU: [Declaration; 6] = [
    ("imu_ax", "m/s²", "Accelerometer's forward reading. It feels gravity."),
    ("imu_ay", "m/s²", "Accelerometer's leftward reading. It feels gravity."),
    ("imu_az", "m/s²", "Accelerometer's upward reading: 9.81 at rest on level ground."),
    ("imu_roll_rate", "rad/s", "Gyroscope's reading about its x axis."),
    ("imu_pitch_rate", "rad/s", "Gyroscope's reading about its y axis."),
    ("imu_yaw_rate", "rad/s", "Gyroscope's reading about its z axis, positive to the left."),
];
const GNSS: [Declaration; 6] = [
    ("gnss_x", "m", "Measured world x of the antenna."),
    ("gnss_y", "m", "Measured world y of the antenna."),
    ("gnss_z", "m", "Measured world z of the antenna."),
    ("gnss_vx", "m/s", "Measured velocity of the antenna along world x."),
    ("gnss_vy", "m/s", "Measured velocity of the antenna along world y."),
    ("gnss_vz", "m/s", "Measured velocity of the antenna along world z."),
];
const WHEEL_SPEED: Declaration =
    ("_sensed_speed", "rad/s", "Wheel or sprocket speed from its toothed ring, positive forwards.");
const STEERING: Declaration =
    ("sensed_steering_wheel", "rad", "Measured hand-wheel angle, positive to the left.");
const RANGE: Declaration =
    ("", "m", "Measured distance along a ray, or its `max_range` if it meets nothing.");

impl Sensors {
    pub fn signals(&self) -> SignalList<Self> {
        let mut list = SignalList::<Self>::new("Sensors");
        for (index, sensor) in self.list.iter().enumerate() {
            let (channels, prefix, pattern): (&[Declaration], _, _) = match sensor.probe {
                Probe::Imu { .. } => (&IMU, String::new(), ""),
                Probe::Gnss { .. } => (&GNSS, String::new(), ""),
                Probe::Steering => (&[STEERING], String::new(), ""),
                Probe::WheelSpeed(_) => (&[WHEEL_SPEED], sensor.name.clone(), wheel_pattern(&sensor.name)),
                Probe::Range { .. } => (&[RANGE], format!("range_{}", sensor.name), "range_NAME"),
            };
            for (channel, &(name, unit, description)) in channels.iter().enumerate() {
                let signal = SignalList::<Self>::new("Sensors")
                    .output(name, unit, description, move |sensors, _| {
                        sensors.list[index].sampler.channels[channel].reading
                    })
                    .since(4);
                list = list.append(signal.prefixed(&prefix, pattern));
            }
        }
        list
    }

    /// The site of each channel, in the order of `signals`.
    pub fn fault_sites(&self) -> impl Iterator<Item = FaultSite> {
        self.list.iter().enumerate().flat_map(|(index, sensor)| {
            (0..sensor.sampler.channels.len())
                .map(move |channel| FaultSite::Sensor { sensor: index, channel })
        })
    }
}
