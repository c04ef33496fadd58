//! Tracked running gear, in which every shoe (track link) is a rigid body. The hull moves only because the
//! sprockets pull shoes that grip the ground.

mod guide;
mod layout;
mod mounts;
mod shoe_contacts;
mod soil_plate;
mod spec;
mod sprocket;
mod steering;
mod track;
mod validation;
mod wheel;

pub use self::spec::TracksSpec;
use self::steering::SkidSteering;
use self::track::Track;
use super::DriverInput;
use super::chassis::Chassis;
use super::powertrain::{OutputShafts, Powertrain};
use crate::math::{Vec3, vectorised};
use crate::physics::{World, save_state};
use crate::signals::SignalList;
use crate::visual::Visual;

/// The running gear of a tracked vehicle: two tracks, and the skid steering that drives and brakes them.
#[derive(Clone)]
pub struct Tracked {
    /// The left track, then the right.
    tracks: [Track; 2],
    steering: SkidSteering,
    /// Track speed divided by the sprocket's angular speed, m.
    rolling_radius: f64,
}

save_state!(Tracked { tracks, steering; skip: rolling_radius });

impl Tracked {
    /// Adds both tracks and the steering to the world. `ground_loads` gives the static ground reaction under
    /// each road wheel of one side, from front to back, N.
    pub fn build(
        spec: &TracksSpec,
        ground_loads: &[f64],
        chassis: &Chassis,
        world: &mut World,
        visuals: &mut Vec<Visual>,
    ) -> Self {
        let tracks = [0, 1].map(|side| Track::build(spec, side, ground_loads, chassis, world, visuals));
        let rolling_radius = spec.rolling_radius();
        let sprockets = tracks.each_ref().map(|track| track.sprocket.shaft);
        Self {
            steering: SkidSteering::build(spec, sprockets, rolling_radius, chassis.body, world),
            tracks,
            rolling_radius,
        }
    }

    /// The shafts that the gearbox drives, each with its fraction of the torque.
    pub fn driven_shafts(&self) -> OutputShafts {
        self.steering.outputs()
    }

    /// Applies the driver's input, and adds this step's contacts to the world. It also updates the
    /// powertrain, because the steering draws on the engine and may override the gear. `road_speed` is in
    /// m/s.
    pub fn before_solve(
        &mut self,
        input: &DriverInput,
        road_speed: f64,
        powertrain: &mut Powertrain,
        world: &mut World,
    ) {
        self.steering.update(input, road_speed, powertrain, world);
        for track in &mut self.tracks {
            vectorised(
                #[inline(always)]
                || track.before_solve(world),
            );
        }
    }

    /// Reads back the solved impulses, for warm starting and for the signals.
    pub fn after_solve(&mut self, world: &World) {
        self.tracks.iter_mut().for_each(|track| track.after_solve(world));
    }

    /// The mean velocity of the surfaces under the two tracks, m/s.
    pub fn surface_velocity(&self) -> Vec3 {
        (self.tracks[0].surface_velocity() + self.tracks[1].surface_velocity()) / 2.0
    }

    pub fn signals(&self) -> SignalList<Self> {
        (0..2).fold(SignalList::<Self>::new("Tracks"), |list, side| {
            list.include(self.tracks[side].signals(self.rolling_radius), move |tracked| &tracked.tracks[side])
        })
    }
}
