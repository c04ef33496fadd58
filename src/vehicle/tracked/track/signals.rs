//! A track's output signals.

use super::Track;
use crate::math::vectorised;
use crate::signals::SignalList;

/// The lower bound on the denominator of the slip ratio, which keeps it finite at rest, m/s.
const MIN_SLIP_SPEED: f64 = 0.1;

impl Track {
    /// This track's output signals. `rolling_radius` is track speed divided by sprocket speed, m.
    pub fn signals(&self, rolling_radius: f64) -> SignalList<Self> {
        let list = SignalList::<Self>::new("Tracks")
            .output(
                "sprocket_speed",
                "rad/s",
                "Sprocket speed relative to the hull, positive forwards.",
                |track, world| track.sprocket.speed(world),
            )
            .output(
                "sprocket_torque",
                "N·m",
                "Torque that the sprocket puts into the track, or into the ground once that is off.",
                |track, _| track.sprocket.torque,
            )
            .output("tension", "N", "Mean tension over the track's links.", |track, world| {
                world[track.chain].tensions().sum::<f64>() / world[track.chain].bodies.len() as f64
            })
            .output("max_tension", "N", "Greatest tension in any link.", |track, world| {
                world[track.chain].tensions().fold(0.0, f64::max)
            })
            .output(
                "slip",
                "",
                "Track speed less the speed over the surface under it, divided by the greater of the two.",
                move |track, world| {
                    let (hull, track_speed) =
                        (&world[track.hull], track.sprocket.speed(world) * rolling_radius);
                    let over_ground = hull.velocity_at(&hull.pose().point(&track.contact_centre))
                        - track.surface_velocity();
                    let ground_speed = over_ground.dot(&hull.pose().axis(0));
                    (track_speed - ground_speed)
                        / track_speed.abs().max(ground_speed.abs()).max(MIN_SLIP_SPEED)
                },
            )
            .output(
                "link_opening",
                "m",
                "Widest gap between the two halves of any sound hinge.",
                |track, world| world[track.chain].hinge_gaps(world.bodies()).fold(0.0, f64::max),
            )
            .output(
                "misalignment",
                "m",
                "Greatest distance from a wheel's plane to the shoe nearest to that wheel, every 10 ms.",
                |track, _| track.misalignment,
            )
            .output(
                "thrown",
                "",
                "1 if the track is broken or has come off its wheels, and 0 if not.",
                |track, world| track.failure(world).is_some().into(),
            )
            .since(3)
            .output("broken", "", "1 if a pin of the track has broken, and 0 if not.", |track, world| {
                track.is_broken(world).into()
            })
            .since(3)
            .output(
                "pin_load",
                "N",
                "Greatest load on any pin, to compare with `pin_strength`.",
                |track, world| {
                    vectorised(
                        #[inline(always)]
                        || world[track.chain].max_pin_load(),
                    )
                },
            )
            .since(3);
        let design_height = self.contact_centre.z + self.spec.wheel_height();
        let road_wheel = |index: usize| {
            SignalList::<Self>::new("Tracks")
                .output(
                    "travel",
                    "m",
                    "Road wheel's travel from its design height, positive in bump.",
                    move |track, world| {
                        world[track.hull].pose().local_point(&track.wheels[index].axle.centre(world)).z
                            - design_height
                    },
                )
                .output("load", "N", "Road wheel's load on the track.", move |track, _| {
                    track.wheels[index].load
                })
                .prefixed(&format!("wheel{index}_"), "wheelN_")
        };
        let road_wheels = (0..self.spec.road_wheels.positions.len()).map(road_wheel);
        road_wheels.fold(list, SignalList::append).prefixed(&format!("{}_", self.name), "SIDE_")
    }
}
