//! Ackermann steering: the axes of all steered wheels meet at one turning centre.

/// The geometry that relates the wheels' angles to the steering angle, which is that of a notional wheel at the
/// centre of the axle that steers most.
#[derive(Clone, Copy)]
pub struct Ackermann {
    /// The steering angle at full lock, rad.
    pub max_angle: f64,
    /// 1 for ideal geometry, and 0 for parallel wheels.
    fraction: f64,
    /// The x of the turning centre: the mean position of the unsteered axles, or of all axles if all steer, m.
    pub turning_centre_x: f64,
    /// Longitudinal distance from the turning centre to the farthest steered axle, m.
    pub wheelbase: f64,
}

impl Ackermann {
    /// `axles` holds each axle's x, and whether it is steered.
    pub fn new(max_angle: f64, fraction: f64, axles: &[(f64, bool)]) -> Self {
        let all_steer = axles.iter().all(|axle| axle.1);
        let reference: Vec<f64> =
            axles.iter().filter(|axle| all_steer || !axle.1).map(|axle| axle.0).collect();
        let turning_centre_x = reference.iter().sum::<f64>() / reference.len() as f64;
        let distances = axles.iter().filter(|axle| axle.1).map(|axle| (axle.0 - turning_centre_x).abs());
        Self { max_angle, fraction, turning_centre_x, wheelbase: distances.fold(1e-3, f64::max) }
    }

    /// The steer of an axle at `x` per unit of a small steering angle.
    pub fn gain(&self, x: f64) -> f64 {
        (x - self.turning_centre_x) / self.wheelbase
    }

    /// The steer angle of the wheel at (x, y) in the vehicle frame, at a steering `angle`, rad.
    pub fn wheel_angle(&self, angle: f64, x: f64, y: f64) -> f64 {
        let curvature = libm::tan(angle) / self.wheelbase;
        libm::atan2((x - self.turning_centre_x) * curvature, 1.0 - y * self.fraction * curvature)
    }
}
