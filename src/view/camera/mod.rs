//! The camera and its modes. It avoids the ground and static obstacles.
//!
//! Screen coordinates here are measured from the centre of the image, x right and y down, in units of half
//! the image's height.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use super::render::ViewParams;
use super::seats::Seat;
use crate::math::{Pose, Vec2, Vec3, from_roll_pitch_yaw};
use crate::physics::dynamics::{Body, Motion};
use crate::physics::geometry::Aabb;
use crate::physics::{Id, World};
use crate::runtime::Frame;
use crate::user::Settings;
use crate::visual::{Appearance, CameraMode as Mode, Visual};

/// The tangent of half the vertical field of view: for the outside cameras, then for the gunner's sight.
const TAN_HALF_FOVS: [f64; 2] = [0.45, 0.1];
/// The modes in the order in which the camera key steps through them.
const MODES: [Mode; 7] =
    [Mode::Chase, Mode::Cockpit, Mode::Hatch, Mode::Sight, Mode::Orbit, Mode::Top, Mode::Free];
/// How far the head turns: to each side, and up or down, rad.
const HEAD_TRAVEL: Vec2 = Vec2::new(2.8, 0.7);
/// The time constant with which the head turns, s.
const HEAD_TIME: f64 = 0.08;
/// The angle by which a driver looks down, rad.
const SEAT_PITCH: f64 = 0.08;
/// The chase camera's elevation on level ground, rad.
const CHASE_ELEVATION: f64 = 0.2;
/// Its further elevation behind a long trailer, to see over that, rad.
const TOWING_LIFT: f64 = 0.2;
/// The time constant with which the camera follows the vehicle's heading and pitch, and avoids obstacles, s.
const SMOOTHING_TIME: f64 = 0.3;
/// The distance that the camera keeps from the ground and obstacles, m.
const CLEARANCE: f64 = 0.4;
/// The step in elevation of the search for an unobstructed view, rad.
const LIFT_STEP: f64 = 0.04;
/// The elevation at which that search gives up, rad.
const MAX_LIFT_ELEVATION: f64 = 1.1;

/// The camera's position relative to its target, in spherical coordinates.
#[derive(Clone, Copy)]
struct OrbitOffset {
    /// The direction of the line of sight, anticlockwise from +x, rad.
    bearing: f64,
    /// The angle by which the line of sight points downwards, rad.
    elevation: f64,
    /// The distance from the target, m.
    distance: f64,
}

impl OrbitOffset {
    fn pose(self, target: &Vec3) -> Pose {
        Pose::new(*target, &from_roll_pitch_yaw([0.0, self.elevation, self.bearing]))
            .compose(&Pose::at(Vec3::x() * -self.distance))
    }

    /// The largest distance, up to the orbit's own, at which no static body blocks the view of the target, m.
    /// A second ray, aimed lower, keeps the camera clear of the ground.
    fn clear_distance(self, target: &Vec3, world: &World) -> f64 {
        let ray_length = self.distance + CLEARANCE;
        let hit = |drop: f64| {
            let direction = (self.pose(target).position - Vec3::z() * drop - target).try_normalize(0.0)?;
            world
                .cast_ray_filtered(
                    |body: &Body| body.motion() == Motion::Static,
                    target,
                    &direction,
                    ray_length,
                )
                .map(|(_, hit)| hit.distance)
                .filter(|&hit_distance| hit_distance > 0.0)
        };
        let nearest = [0.0, CLEARANCE].into_iter().filter_map(hit).reduce(f64::min);
        nearest.map_or(self.distance, |nearest| (nearest - CLEARANCE).max(nearest / 2.0).min(self.distance))
    }
}

/// The camera's mode, pose and smoothing state.
pub struct Camera {
    pub mode: Mode,
    /// The camera's pose in the world. It looks along its x axis, with z up.
    pub pose: Pose,
    /// The body index of the vehicle's chassis. With no vehicle, the camera looks at where the bodies start.
    chassis: Option<usize>,
    /// The point that the camera orbits and looks at.
    target: Vec3,
    /// A point of the vehicle that the chase camera keeps in view: towards its rear, as high as its centre of mass.
    near_end: Option<Vec3>,
    /// The diagonal of the chassis' or the scene's bounding box, m.
    size: f64,
    /// How far the vehicle's trailers reach behind its chassis, m.
    towed_length: f64,
    /// The vehicle's smoothed yaw angle, rad.
    heading: f64,
    /// The vehicle's smoothed pitch angle, positive nose up, rad.
    pitch: f64,
    orbit: OrbitOffset,
    /// The extra elevation that clears obstacles, smoothed, rad.
    lift: f64,
    /// The seat of each of `MODES`, where the vehicle has one.
    seats: [Option<Seat>; MODES.len()],
    /// The tangent of half the vertical field of view from a seat.
    seat_tan_half_fov: f64,
    /// How far the driver's seat is moved, in the vehicle's axes, m.
    seat_shift: Vec3,
    /// The scale at which the interior is drawn about the eye, and so at which the seat must move.
    pub seat_scale: f64,
    /// The position of the stick or keys that turn the head, leftwards and upwards, from -1 to 1.
    pub look: Vec2,
    /// How far a mouse drag has turned the head, rad.
    dragged_look: Vec2,
    /// The head's smoothed angles, leftwards and upwards, rad.
    head: Vec2,
}

/// The bounds of the chassis in its own frame or, with none, of everything but the ground at the start.
fn starting_bounds(frame: &Frame, chassis: Option<Id<Body>>) -> Aabb {
    let (scene, world) = (&frame.scene, &frame.scene.world);
    let visuals = scene.visuals.iter().filter(|visual| world[visual.body].is_present());
    let shown = visuals.filter(|visual| {
        chassis.map_or(!matches!(visual.finish, Appearance::Ground), |body| body == visual.body)
    });
    let bounds = shown.map(|visual| match chassis {
        Some(_) => visual.shape.bounds(&visual.offset),
        None => visual.shape.bounds(&world[visual.body].pose().compose(&visual.offset)),
    });
    let particles = world.soft().particles.iter().filter(|_| chassis.is_none());
    let all = bounds
        .chain(particles.map(|particle| Aabb::from_points([&particle.position])))
        .reduce(|all, one| all.union(&one));
    all.unwrap_or(Aabb::centred(Vec3::z(), Vec3::repeat(5.0)))
}

/// The least x of any bodywork of the vehicle and its trailers at the start, in the frame of the `chassis`, m.
fn rearmost_point(frame: &Frame, chassis: Id<Body>) -> f64 {
    let (scene, world) = (&frame.scene, &frame.scene.world);
    let own = scene
        .visuals
        .iter()
        .filter(|visual| scene.vehicle.contains(&visual.body.index()) && world[visual.body].is_present());
    let rear = |visual: &Visual| {
        visual
            .shape
            .bounds(&world[chassis].pose().local_pose(world[visual.body].pose()).compose(&visual.offset))
            .min
            .x
    };
    own.filter(|visual| visual.finish.is_bodywork()).map(rear).fold(0.0, f64::min)
}

impl Camera {
    pub fn new(frame: &Frame, mode: Mode) -> Self {
        let chassis = frame.scene.vehicle.clone().next();
        let bounds = starting_bounds(frame, chassis.map(Id::new));
        let mut camera = Self {
            mode: Mode::Chase,
            pose: Pose::IDENTITY,
            chassis,
            target: bounds.centre(),
            near_end: None,
            towed_length: chassis
                .map_or(0.0, |chassis| (bounds.min.x - rearmost_point(frame, Id::new(chassis))).max(0.0)),
            size: bounds.size().norm().max(3.0),
            // A scene with no vehicle is seen from the side.
            heading: if chassis.is_some() { 0.0 } else { -FRAC_PI_2 },
            pitch: 0.0,
            orbit: OrbitOffset { bearing: 0.0, elevation: 0.0, distance: 1.0 },
            lift: 0.0,
            seats: MODES.map(|mode| Seat::of(mode, &frame.scene)),
            seat_tan_half_fov: 0.0,
            seat_shift: Vec3::zeros(),
            seat_scale: 1.0,
            look: Vec2::zeros(),
            dragged_look: Vec2::zeros(),
            head: Vec2::zeros(),
        };
        camera.apply(&Settings::default());
        camera.update(frame, 1.0, f64::INFINITY);
        camera.set_mode(mode);
        camera.update(frame, 1.0, f64::INFINITY);
        camera
    }

    /// Follows the settings' field of view and seat position.
    pub fn apply(&mut self, settings: &Settings) {
        self.seat_tan_half_fov = (settings.field_of_view.to_radians() / 2.0).tan();
        self.seat_shift = Vec3::new(settings.seat_forward, 0.0, settings.seat_up);
    }

    fn seat_of(&self, mode: Mode) -> Option<Seat> {
        MODES.iter().zip(self.seats).find(|(listed, _)| **listed == mode)?.1
    }

    /// Whether the scene has what a mode needs: a vehicle to follow, a hatch or a gun.
    fn allows(&self, mode: Mode) -> bool {
        match mode {
            Mode::Top | Mode::Free => true,
            Mode::Chase | Mode::Orbit => self.chassis.is_some(),
            Mode::Cockpit | Mode::Hatch | Mode::Sight => self.seat_of(mode).is_some(),
        }
    }

    /// Whether the head is turned noticeably from straight ahead.
    pub fn is_looking_aside(&self) -> bool {
        self.head.norm() > 0.005
    }

    /// The distance at which the vehicle or the scene fits the view, m.
    pub fn default_distance(&self) -> f64 {
        if self.chassis.is_some() { 1.55 * self.size } else { 1.1 * self.size }
    }

    pub fn eye(&self) -> Vec3 {
        self.pose.position
    }

    /// The renderer's parameters. The shadow region grows with the distance, and is centred beyond the
    /// target.
    pub fn view_params(&self) -> ViewParams {
        // Round up to a power of two, since every change of size makes the shadow edges jump.
        let half_width = 2.0_f64.powf((3.0 * self.orbit.distance.max(self.default_distance())).log2().ceil());
        let centre = self.target + self.pose.axis(0).xy().push(0.0) * (0.4 * half_width);
        ViewParams {
            eye: self.pose,
            tan_half_fov: match self.mode {
                Mode::Cockpit | Mode::Hatch => self.seat_tan_half_fov,
                mode => TAN_HALF_FOVS[usize::from(mode == Mode::Sight)],
            },
            shadow_region: (centre, half_width),
        }
    }

    /// Conservative culling test: whether a sphere touches a cone that encloses the view frustum.
    pub fn may_see(&self, centre: &Vec3, radius: f64) -> bool {
        /// The frustum's diagonal over its height, in a window up to 21:9.
        const DIAGONAL: f64 = 2.6;
        let half_angle = (DIAGONAL * self.view_params().tan_half_fov).atan().max(1.05);
        let offset = centre - self.eye();
        offset.norm() <= radius
            || offset.angle(&self.pose.axis(0)) < half_angle + (radius / offset.norm()).asin()
    }

    /// The unit direction, in world axes, of the ray through a point in screen coordinates.
    pub fn ray_direction(&self, point: Vec2) -> Vec3 {
        self.pose.vector(&Vec3::new(1.0 / self.view_params().tan_half_fov, -point.x, -point.y)).normalize()
    }

    /// The screen coordinates of a world point. `None` if it is behind the camera.
    pub fn project(&self, point: &Vec3) -> Option<Vec2> {
        let local = self.pose.local_point(point);
        (local.x > 0.0).then(|| -local.yz() / (local.x * self.view_params().tan_half_fov))
    }

    /// Enters a mode. A seat that the vehicle lacks becomes the driver's, and with no vehicle the camera is free.
    fn set_mode(&mut self, mode: Mode) {
        self.mode = [mode, Mode::Cockpit].into_iter().find(|&mode| self.allows(mode)).unwrap_or(Mode::Free);
        if self.mode == Mode::Orbit {
            self.set_viewpoint([35.0, 13.0, self.default_distance()]);
        } else if self.mode == Mode::Free {
            self.orbit = self.chase_offset();
        }
    }

    pub fn next_mode(&mut self) {
        let mut later = MODES.into_iter().cycle().skip_while(|&mode| mode != self.mode).skip(1);
        self.set_mode(later.find(|&mode| self.allows(mode)).expect("the free camera is always allowed"));
    }

    /// Switches to an orbit at an azimuth from behind the vehicle and an elevation above the slope, both in
    /// degrees, and at a distance, m.
    pub fn set_viewpoint(&mut self, [azimuth, elevation, distance]: [f64; 3]) {
        let elevation = (elevation.to_radians() - self.pitch * azimuth.to_radians().cos()).min(FRAC_PI_2);
        (self.mode, self.orbit) =
            (Mode::Orbit, OrbitOffset { bearing: self.heading - azimuth.to_radians(), elevation, distance });
    }

    /// Orbits by a mouse drag, in screen coordinates, and zooms by mouse wheel `clicks`. The chase camera
    /// becomes an orbit camera. In a seat the drag turns the head, until `end_drag`.
    pub fn orbit_by(&mut self, drag: Vec2, clicks: f64) {
        if self.seat_of(self.mode).is_some() {
            return self.dragged_look -= drag * (3.0 * self.view_params().tan_half_fov);
        }
        if self.mode == Mode::Chase {
            self.mode = Mode::Orbit;
        }
        let OrbitOffset { bearing, elevation, distance } = self.orbit;
        self.orbit = OrbitOffset {
            bearing: bearing - 2.0 * drag.x,
            elevation: (elevation + 2.0 * drag.y).clamp(-0.3, FRAC_PI_2),
            distance: (distance * 0.9_f64.powf(clicks)).clamp(1.0, 1000.0),
        };
    }

    pub fn end_drag(&mut self) {
        self.dragged_look = Vec2::zeros();
    }

    /// Moves the free camera's target over the ground by a mouse drag, in screen coordinates.
    pub fn pan(&mut self, drag: Vec2, frame: &Frame) {
        if self.mode == Mode::Free {
            let panned = self.target
                + from_roll_pitch_yaw([0.0, 0.0, self.orbit.bearing])
                    * Vec3::new(drag.y, drag.x, 0.0)
                    * self.orbit.distance;
            let above = panned + Vec3::z() * self.orbit.distance;
            let ground = frame.scene.world.cast_ray_filtered(
                |body| body.motion() == Motion::Static,
                &above,
                &-Vec3::z(),
                self.orbit.distance + CLEARANCE,
            );
            self.target = ground.map_or(panned, |(_, hit)| above + Vec3::z() * (CLEARANCE - hit.distance));
        }
    }

    /// The chase camera's position behind the vehicle.
    fn chase_offset(&self) -> OrbitOffset {
        let towing_lift = TOWING_LIFT * (self.towed_length / self.size).min(1.0);
        // The camera rises when the vehicle goes downhill, so that the slope does not block the view.
        OrbitOffset {
            bearing: self.heading + self.head.x,
            elevation: CHASE_ELEVATION + towing_lift - self.pitch.min(0.3 * self.pitch),
            distance: self.default_distance() + self.towed_length,
        }
    }

    /// Updates the pose for a rendered frame. `elapsed` is the real time since the previous one, s; infinity
    /// skips the smoothing. The smoothing is exponential in `elapsed`, so it does not depend on the frame
    /// rate.
    pub fn update(&mut self, frame: &Frame, blend: f64, elapsed: f64) {
        let smoothing = 1.0 - (-elapsed / SMOOTHING_TIME).exp();
        let wanted_head =
            (self.look.component_mul(&HEAD_TRAVEL) + self.dragged_look).sup(&-HEAD_TRAVEL).inf(&HEAD_TRAVEL);
        self.head = wanted_head.lerp(&self.head, (-elapsed / HEAD_TIME).exp());
        if let Some((position, orientation)) = self.chassis.map(|chassis| frame.body_pose(chassis, blend)) {
            let ahead = orientation * Vec3::x();
            self.heading += ((ahead.y.atan2(ahead.x) - self.heading + PI).rem_euclid(TAU) - PI) * smoothing;
            self.pitch += (ahead.z.clamp(-0.6, 0.6).asin() - self.pitch) * smoothing;
            self.near_end = (self.mode == Mode::Chase).then(|| position - ahead * (0.3 * self.size));
            if self.mode != Mode::Free {
                self.target = position + Vec3::z() * (0.1 * self.size);
            }
            if let Some(seat) = self.seat_of(self.mode) {
                let shift = if self.mode == Mode::Cockpit {
                    self.seat_shift * self.seat_scale
                } else {
                    Vec3::zeros()
                };
                let pitch = if self.mode == Mode::Sight { 0.0 } else { SEAT_PITCH };
                let head =
                    Pose::new(Vec3::zeros(), &from_roll_pitch_yaw([0.0, pitch - self.head.y, self.head.x]));
                self.pose = seat.pose(frame, blend, &shift).compose(&head);
                return;
            }
        }
        match self.mode {
            Mode::Chase => self.orbit = self.chase_offset(),
            Mode::Top => {
                self.orbit = OrbitOffset {
                    bearing: self.heading,
                    elevation: FRAC_PI_2,
                    distance: self.default_distance() * if self.chassis.is_some() { 3.0 } else { 1.0 },
                };
                self.pose = self.orbit.pose(&self.target);
                return;
            }
            _ => {}
        }
        self.avoid_obstacles(&frame.scene.world, smoothing);
    }

    /// Sets the pose, raising the camera smoothly to see over obstacles. While the view is still blocked, as
    /// under a roof, the camera moves closer instead.
    fn avoid_obstacles(&mut self, world: &World, smoothing: f64) {
        let lifted = |lift: f64| OrbitOffset { elevation: self.orbit.elevation + lift, ..self.orbit };
        let mut lifts = (0..)
            .map(|step| f64::from(step) * LIFT_STEP)
            .take_while(|&lift| lifted(lift).elevation < MAX_LIFT_ELEVATION);
        let sees = |point: &Vec3, lift: f64| {
            let sight = lifted(lift).pose(&self.target).position - point;
            let is_static = |body: &Body| body.motion() == Motion::Static;
            world.cast_ray_filtered(is_static, point, &sight.normalize(), sight.norm()).is_none()
        };
        let is_clear = |lift: &f64| lifted(*lift).clear_distance(&self.target, world) == self.orbit.distance;
        // The target lies above the vehicle, so a ramp can leave it in view and still hide the vehicle.
        let showing_all =
            lifts.clone().filter(is_clear).find(|&lift| self.near_end.iter().all(|point| sees(point, lift)));
        let target_lift = showing_all.or_else(|| lifts.find(is_clear)).unwrap_or(0.0);
        let lift = self.lift + (target_lift - self.lift) * smoothing;
        let orbit = lifted(lift);
        (self.lift, self.pose) = (
            lift,
            OrbitOffset { distance: orbit.clear_distance(&self.target, world), ..orbit }.pose(&self.target),
        );
    }
}

#[cfg(test)]
mod tests;
