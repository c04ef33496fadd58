//! The cameras, which stay out of the ground and of what stands on it.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use super::render::Outlook;
use crate::math::{Pose, Vec2, Vec3, from_roll_pitch_yaw};
use crate::physics::dynamics::{Body, Motion};
use crate::physics::geometry::Aabb;
use crate::physics::{Id, World};
use crate::runtime::Frame;
use crate::visual::{CameraMode as Mode, Finish};

/// The tangent of half the upright field of view: from outside, and from the seat.
const SPREADS: [f64; 2] = [0.45, 0.6];
/// The chase camera's elevation, rad, and how long it takes to swing round behind, s.
const CHASE_ELEVATION: f64 = 0.2;
const CHASE_LAG: f64 = 0.3;
/// The eye keeps this far from the ground, m. It looks for room in steps of this elevation, up to this, rad.
const CLEARANCE: f64 = 0.4;
const RISE: f64 = 0.04;
const MAX_RISE: f64 = 1.1;

/// Where the eye stands from its target.
#[derive(Clone, Copy)]
struct Stance {
    /// Of the line of sight, anticlockwise from +x, and downwards, rad.
    bearing: f64,
    elevation: f64,
    away: f64,
}

impl Stance {
    fn pose(self, target: &Vec3) -> Pose {
        Pose::new(*target, &from_roll_pitch_yaw([0.0, self.elevation, self.bearing]))
            .then(&Pose::at(Vec3::x() * -self.away))
    }

    /// How far back the eye can go before something that stands still comes between.
    fn room(self, target: &Vec3, world: &World) -> f64 {
        let reach = self.away + CLEARANCE;
        let hit = |drop: f64| {
            let way = (self.pose(target).position - Vec3::z() * drop - target).try_normalize(0.0)?;
            world
                .cast_ray_at(|body: &Body| body.motion() == Motion::Static, target, &way, reach)
                .map(|(_, hit)| hit.distance)
                .filter(|&distance| distance > 0.0)
        };
        let nearest = [0.0, CLEARANCE].into_iter().filter_map(hit).reduce(f64::min);
        nearest.map_or(self.away, |distance| (distance - CLEARANCE).max(distance / 2.0).min(self.away))
    }
}

pub struct Camera {
    pub mode: Mode,
    /// It looks along x, with z up.
    pub pose: Pose,
    /// The vehicle's chassis. With none, the camera looks at where the bodies start.
    subject: Option<usize>,
    target: Vec3,
    /// Of what it looks at, m.
    size: f64,
    heading: f64,
    /// How steeply the subject climbs, rad.
    climb: f64,
    stance: Stance,
    /// Added to the elevation, to see over what is in the way, rad.
    lift: f64,
}

fn starting_bounds(frame: &Frame, chassis: Option<Id<Body>>) -> Aabb {
    let (looks, world) = (&frame.scene, &frame.scene.world);
    let visuals = looks.visuals.iter().filter(|visual| world[visual.body].is_present());
    let shown = visuals.filter(|visual| {
        chassis.map_or(!matches!(visual.finish, Finish::Ground), |body| body == visual.body)
    });
    let bounds = shown.map(|visual| match chassis {
        Some(_) => visual.shape.bounds(&visual.offset),
        None => visual.shape.bounds(&world[visual.body].pose().then(&visual.offset)),
    });
    let particles = world.soft().particles.iter().filter(|_| chassis.is_none());
    let all = bounds
        .chain(particles.map(|particle| Aabb::around([&particle.position])))
        .reduce(|all, one| all.union(&one));
    all.unwrap_or(Aabb::centred(Vec3::z(), Vec3::repeat(5.0)))
}

impl Camera {
    pub fn new(frame: &Frame, mode: Mode) -> Self {
        let subject = frame.scene.vehicle.clone().next();
        let bounds = starting_bounds(frame, subject.map(Id::new));
        let mut camera = Self {
            mode: Mode::Chase,
            pose: Pose::IDENTITY,
            subject,
            target: bounds.centre(),
            size: bounds.size().norm().max(3.0),
            // A scene with no vehicle is seen from the side.
            heading: if subject.is_some() { 0.0 } else { -FRAC_PI_2 },
            climb: 0.0,
            stance: Stance { bearing: 0.0, elevation: 0.0, away: 1.0 },
            lift: 0.0,
        };
        camera.follow(frame, 1.0, f64::INFINITY);
        camera.set_mode(mode);
        camera.follow(frame, 1.0, f64::INFINITY);
        camera
    }

    pub fn usual_distance(&self) -> f64 {
        if self.subject.is_some() { 1.55 * self.size } else { 1.1 * self.size }
    }

    pub fn eye(&self) -> Vec3 {
        self.pose.position
    }

    pub fn outlook(&self) -> Outlook {
        // In steps, since a new size makes every shadow's edge jump.
        let reach = 2.0_f64.powf((3.0 * self.stance.away.max(self.usual_distance())).log2().ceil());
        let middle = self.target + self.pose.axis(0).xy().push(0.0) * (0.4 * reach);
        Outlook {
            eye: self.pose,
            spread: SPREADS[usize::from(self.mode == Mode::Cockpit)],
            shadows: (middle, reach),
        }
    }

    /// Whether a ball may be within a cone round all that is in view.
    pub fn may_see(&self, centre: &Vec3, radius: f64) -> bool {
        const HALF_ANGLE: f64 = 1.05;
        let way = centre - self.eye();
        way.norm() <= radius || way.angle(&self.pose.axis(0)) < HALF_ANGLE + (radius / way.norm()).asin()
    }

    /// The unit vector through a point of the picture, given from its middle in half its height.
    pub fn sight_line(&self, point: Vec2) -> Vec3 {
        self.pose.vector(&Vec3::new(1.0 / self.outlook().spread, -point.x, -point.y)).normalize()
    }

    /// The point of the picture at which it sees a point of the world.
    pub fn project(&self, point: &Vec3) -> Option<Vec2> {
        let local = self.pose.local_point(point);
        (local.x > 0.0).then(|| -local.yz() / (local.x * self.outlook().spread))
    }

    fn set_mode(&mut self, mode: Mode) {
        self.mode = if self.subject.is_some() || mode == Mode::Top { mode } else { Mode::Free };
        if self.mode == Mode::Orbit {
            self.stand_at([35.0, 13.0, self.usual_distance()]);
        } else if self.mode == Mode::Free {
            self.stance = self.chasing();
        }
    }

    pub fn switch(&mut self) {
        self.set_mode(match self.mode {
            Mode::Chase => Mode::Cockpit,
            Mode::Cockpit => Mode::Orbit,
            Mode::Orbit => Mode::Top,
            Mode::Top => Mode::Free,
            Mode::Free if self.subject.is_some() => Mode::Chase,
            Mode::Free => Mode::Top,
        });
    }

    /// Degrees round from behind, degrees above the slope, and metres away.
    pub fn stand_at(&mut self, [round, up, away]: [f64; 3]) {
        let elevation = (up.to_radians() - self.climb * round.to_radians().cos()).min(FRAC_PI_2);
        (self.mode, self.stance) =
            (Mode::Orbit, Stance { bearing: self.heading - round.to_radians(), elevation, away });
    }

    /// A drag, in half the picture's height, and the clicks of a mouse wheel. The chase camera turns into an orbit.
    pub fn turn(&mut self, drag: Vec2, clicks: f64) {
        if self.mode == Mode::Chase {
            self.mode = Mode::Orbit;
        }
        let Stance { bearing, elevation, away } = self.stance;
        self.stance = Stance {
            bearing: bearing - 2.0 * drag.x,
            elevation: (elevation + 2.0 * drag.y).clamp(-0.3, FRAC_PI_2),
            away: (away * 0.9_f64.powf(clicks)).clamp(1.0, 1000.0),
        };
    }

    /// Slides the free camera over the ground.
    pub fn pan(&mut self, drag: Vec2, frame: &Frame) {
        if self.mode == Mode::Free {
            let slid = self.target
                + from_roll_pitch_yaw([0.0, 0.0, self.stance.bearing])
                    * Vec3::new(drag.y, drag.x, 0.0)
                    * self.stance.away;
            let above = slid + Vec3::z() * self.stance.away;
            let ground = frame.scene.world.cast_ray_at(
                |body| body.motion() == Motion::Static,
                &above,
                &-Vec3::z(),
                self.stance.away + CLEARANCE,
            );
            self.target = ground.map_or(slid, |(_, hit)| above + Vec3::z() * (CLEARANCE - hit.distance));
        }
    }

    fn chasing(&self) -> Stance {
        // Going downhill it rises, so that the hill does not come between.
        Stance {
            bearing: self.heading,
            elevation: CHASE_ELEVATION - self.climb.min(0.3 * self.climb),
            away: self.usual_distance(),
        }
    }

    /// `elapsed` is the time since the last picture, s. Each lag is exponential in it, so the refresh rate does not matter.
    pub fn follow(&mut self, frame: &Frame, blend: f64, elapsed: f64) {
        let catch_up = 1.0 - (-elapsed / CHASE_LAG).exp();
        if let Some((position, orientation)) = self.subject.map(|subject| frame.body_pose(subject, blend)) {
            let ahead = orientation * Vec3::x();
            self.heading += ((ahead.y.atan2(ahead.x) - self.heading + PI).rem_euclid(TAU) - PI) * catch_up;
            self.climb += (ahead.z.clamp(-0.6, 0.6).asin() - self.climb) * catch_up;
            if self.mode != Mode::Free {
                self.target = position + Vec3::z() * (0.1 * self.size);
            }
            if let (Mode::Cockpit, Some(seat)) = (self.mode, &frame.scene.seat) {
                self.pose = Pose::new(position, &orientation)
                    .then(&Pose::new(seat.eye, &from_roll_pitch_yaw([0.0, 0.08, 0.0])));
                return;
            }
        }
        match self.mode {
            Mode::Chase => self.stance = self.chasing(),
            Mode::Top => {
                self.stance = Stance {
                    bearing: self.heading,
                    elevation: FRAC_PI_2,
                    away: self.usual_distance() * if self.subject.is_some() { 3.0 } else { 1.0 },
                };
                self.pose = self.stance.pose(&self.target);
                return;
            }
            _ => {}
        }
        self.keep_clear(&frame.scene.world, catch_up);
    }

    /// It rises to see over what is in the way. Until it has, and under a roof, it comes closer.
    fn keep_clear(&mut self, world: &World, catch_up: f64) {
        let lifted = |lift: f64| Stance { elevation: self.stance.elevation + lift, ..self.stance };
        let mut lifts =
            (0..).map(|step| f64::from(step) * RISE).take_while(|&lift| lifted(lift).elevation < MAX_RISE);
        let wanted =
            lifts.find(|&lift| lifted(lift).room(&self.target, world) == self.stance.away).unwrap_or(0.0);
        let lift = self.lift + (wanted - self.lift) * catch_up;
        let stance = lifted(lift);
        (self.lift, self.pose) =
            (lift, Stance { away: stance.room(&self.target, world), ..stance }.pose(&self.target));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sim::{BodySpec, Scenario, Simulation};
    use crate::{DriverInput, ShapeSpec};

    fn beside(size: [f64; 3], position: [f64; 3]) -> Simulation {
        let (mut scenario, mut block) =
            (Scenario::new("flat").unwrap(), BodySpec::new("block", ShapeSpec::cuboid(size), 1.0));
        (block.position, block.motion, block.mass) = (position, Motion::Static, None);
        scenario.scene.bodies.push(block);
        scenario.set_vehicle("sedan").unwrap();
        Simulation::new(&scenario, 1000.0).unwrap()
    }

    #[test]
    fn a_camera_sees_over_a_wall_and_stays_above_the_ground_and_under_a_roof() {
        let frame =
            Frame::still(&beside([1.0, 20.0, 3.0], [-5.0, 0.0, 1.5]), Default::default(), Default::default());
        let mut camera = Camera::new(&frame, Mode::Chase);
        let sight = camera.eye() - camera.target;
        assert!(
            camera.eye().x < -5.5 && (camera.target + sight * (-4.5 / sight.x)).z > 3.0,
            "{}",
            camera.eye()
        );
        camera.turn(Vec2::new(1.0, -1.0), 0.0);
        camera.follow(&frame, 1.0, 0.01);
        assert!(camera.eye().z > 0.1);

        let frame =
            Frame::still(&beside([40.0, 40.0, 1.0], [0.0, 0.0, 2.5]), Default::default(), Default::default());
        assert!((1.0..2.0).contains(&Camera::new(&frame, Mode::Chase).eye().z));
    }

    #[test]
    fn the_chase_camera_takes_the_same_path_at_any_refresh_rate() {
        let mut simulation = beside([1.0; 3], [-50.0, 0.0, 0.5]);
        let mut cameras = [33, 16, 4].map(|steps| {
            (
                steps,
                Camera::new(&Frame::still(&simulation, Default::default(), Default::default()), Mode::Chase),
            )
        });
        for step in 1..=33 * 16 * 8 {
            simulation.step(&DriverInput { throttle: 0.3, steering: 0.4, ..Default::default() }).unwrap();
            for (steps, camera) in cameras.iter_mut().filter(|(steps, _)| step % steps == 0) {
                camera.follow(
                    &Frame::still(&simulation, Default::default(), Default::default()),
                    1.0,
                    f64::from(*steps) / 1000.0,
                );
            }
        }
        // A lag that is sampled differs by half a picture's turn: 0.017 s at under 1 rad/s, from 8 m.
        assert!(cameras[0].1.heading > 0.5);
        assert!(cameras.iter().all(|(_, camera)| (camera.eye() - cameras[2].1.eye()).norm() < 0.14));
    }
}
