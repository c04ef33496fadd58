//! Skid marks: translucent quads laid where tyres and track shoes slide on static ground, or press on loose
//! ground.

use std::collections::VecDeque;

use fnv::FnvHashMap;

use super::meshes;
use super::render::{DrawList, Drawable};
use crate::math::{Mat3, Pose, Quat, Vec3, ramp};
use crate::physics::ContactForce;
use crate::runtime::Frame;
use crate::visual::{Appearance, Colour, Visual};

/// The maximum number of segments. Beyond it the oldest are removed.
const MAX_SEGMENTS: usize = 6000;
/// The minimum length of a segment, m.
const MIN_SEGMENT_LENGTH: f64 = 0.2;
/// The height of a mark above the ground, which prevents z-fighting, m.
const GROUND_OFFSET: f64 = 0.006;
/// A steeper surface than 45°, such as a wall, gets no marks: they would reach past its edges.
const MIN_NORMAL_Z: f64 = 0.7;
/// The largest slope of a segment relative to the surface at its end.
const MAX_STEP_SLOPE: f64 = 0.1;
/// A tyre or shoe that has not slid for this long starts a new mark, s.
const MAX_GAP_TIME: f64 = 0.3;
/// The slip, as a fraction of the body's speed, at which a tyre grips best. Up to this it leaves no mark.
const PEAK_GRIP_SLIP: f64 = 0.15;
/// The sliding speeds beyond that slip at which a mark starts to show and is darkest, m/s.
const SLIDING_SPEED_RANGE: [f64; 2] = [0.3, 2.5];

const RUBBER: Colour = [0.1, 0.095, 0.09];
/// The opacity of a print in the loosest ground, and the factor on the ground's colour that it has.
const PRINT_OPACITY: f64 = 0.55;
const PRINT_SHADE: [f64; 3] = [0.68, 0.58, 0.56];
/// The height of a print above loose ground, which is drawn less exactly than paving, m.
const PRINT_OFFSET: f64 = 0.02;
/// The minimum length of a segment of a rolling tyre's print, m.
const MIN_PRINT_LENGTH: f64 = 0.7;

/// One quad of a mark. `size` is its length, its width and 1, in its own axes.
struct Segment {
    centre: Vec3,
    rotation: Quat,
    size: Vec3,
    colour: Colour,
    opacity: f64,
    /// The simulated time at which it was laid, s.
    time: f64,
}

/// All current marks, oldest first.
#[derive(Default)]
pub struct SkidMarks {
    segments: VecDeque<Segment>,
    /// By body index: the current end point of its mark, and the simulated time at which it last slid, s.
    ends: FnvHashMap<usize, (Vec3, f64)>,
}

/// The width of a body's mark, m, and its maximum opacity. `None` unless the body is a wheel or a shoe. A
/// shoe's mark is faint, because many shoes pass over the same place.
fn mark_style(frame: &Frame, body: usize) -> Option<(f64, f64)> {
    frame.scene.visuals.iter().find_map(|visual| {
        let size = || visual.shape.bounds(&Pose::IDENTITY).size();
        match visual.finish {
            Appearance::Wheel(_) if visual.body.index() == body => Some((0.85 * size().z, 0.6)),
            Appearance::Chain(chain, _) if frame.scene.world[chain].bodies.contains(&body) => {
                Some((size().x, 0.16))
            }
            _ => None,
        }
    })
}

/// The centre, the orientation and the size of the print that `body` leaves at `point`, if it is a track shoe.
fn shoe_print(frame: &Frame, body: usize, point: &Vec3, normal: &Vec3) -> Option<(Vec3, Quat, Vec3)> {
    let is_its_track = |visual: &&Visual| matches!(visual.finish, Appearance::Chain(chain, _) if frame.scene.world[chain].bodies.contains(&body));
    let size = frame.scene.visuals.iter().find(is_its_track)?.shape.bounds(&Pose::IDENTITY).size();
    let (position, orientation) = frame.body_pose(body, 1.0);
    let across = normal.cross(&(orientation * Vec3::x())).try_normalize(0.1)?;
    let pose = Pose { position, rotation: Mat3::from_columns(&[across.cross(normal), across, *normal]) };
    Some((
        position - normal * normal.dot(&(position - point)),
        pose.orientation(),
        Vec3::new(0.62 * size.x, size.y, 1.0),
    ))
}

/// How hard a tyre or a shoe is sliding, from 0 to 1.
pub fn skid_strength(contact: &ContactForce) -> f64 {
    let sliding = contact.velocity.cross(&contact.normal).norm() - PEAK_GRIP_SLIP * contact.body_speed;
    ramp(sliding, SLIDING_SPEED_RANGE[0], SLIDING_SPEED_RANGE[1])
}

impl SkidMarks {
    /// Extends the marks from the frame's tyre and shoe contacts.
    pub fn update(&mut self, frame: &Frame) {
        self.ends.retain(|_, (_, time)| (0.0..MAX_GAP_TIME).contains(&(frame.time - *time)));
        // Going back in a replay takes away what has not happened yet.
        self.segments.truncate(self.segments.partition_point(|segment| segment.time <= frame.time));
        let ground = &frame.scene.ground.colour_map;
        for contact in frame.contact_forces().iter().filter(|contact| contact.is_tread) {
            let (body, sliding, looseness) =
                (contact.body.index(), skid_strength(contact), ground.looseness_at(&contact.point.xy()));
            // Soil shows its ruts instead.
            if sliding + looseness == 0.0
                || contact.normal.z < MIN_NORMAL_Z
                || ground.is_soft_at(&contact.point.xy())
            {
                self.ends.remove(&body);
                continue;
            }
            let point =
                contact.point + contact.normal * if looseness > 0.0 { PRINT_OFFSET } else { GROUND_OFFSET };
            let colour = || -> Colour {
                match looseness > 0.0 {
                    true => Vec3::from(ground.colour_at(&point.xy(), 0.0))
                        .component_mul(&Vec3::from(PRINT_SHADE))
                        .into(),
                    false => RUBBER,
                }
            };
            let print_opacity = PRINT_OPACITY * looseness.sqrt();
            if looseness > 0.0 && !self.ends.contains_key(&body) {
                self.segments.extend(shoe_print(frame, body, &point, &contact.normal).map(
                    |(centre, rotation, size)| Segment {
                        centre,
                        rotation,
                        size,
                        colour: colour(),
                        opacity: print_opacity.sqrt(),
                        time: frame.time,
                    },
                ));
            }
            let (end, time) = self.ends.entry(body).or_insert((point, frame.time));
            let displacement = point - *end;
            // A body that was teleported, as by a reset, must not leave a mark along the jump.
            let has_slid = displacement.norm()
                < 1.0 + 2.0 * contact.body_speed * (frame.time - std::mem::replace(time, frame.time));
            // A segment between two surfaces, such as the road and a kerb's top, would stand out of both.
            let is_on_one_surface =
                displacement.dot(&contact.normal).abs() < MAX_STEP_SLOPE * displacement.norm();
            let Some(across) = contact.normal.cross(&displacement).try_normalize(if sliding > 0.0 {
                MIN_SEGMENT_LENGTH
            } else {
                MIN_PRINT_LENGTH
            }) else {
                continue;
            };
            let (centre, along) =
                (std::mem::replace(end, point) + displacement / 2.0, displacement.normalize());
            if let Some((width, darkness)) = mark_style(frame, body).filter(|_| has_slid && is_on_one_surface)
            {
                let rotation = Pose {
                    position: centre,
                    rotation: Mat3::from_columns(&[along, across, along.cross(&across)]),
                }
                .orientation();
                self.segments.push_back(Segment {
                    centre,
                    rotation,
                    size: Vec3::new(displacement.norm(), width, 1.0),
                    colour: colour(),
                    opacity: darkness * sliding.max(print_opacity),
                    time: frame.time,
                });
            }
        }
        self.segments.drain(..self.segments.len().saturating_sub(MAX_SEGMENTS));
    }

    /// The unit square that every segment is an instance of.
    pub fn drawable() -> Drawable {
        Drawable { grain_strength: 1.5, ..Drawable::new(meshes::quads(&[meshes::square(1.0)]), RUBBER, 0.0) }
    }

    /// Adds every segment to `list`. It overwrites the colour and the opacity of `drawable`.
    pub fn draw(&self, drawable: &mut Drawable, list: &mut DrawList) {
        for segment in &self.segments {
            (drawable.colour, drawable.opacity) = (segment.colour, segment.opacity);
            list.push_scaled(drawable, &segment.centre, &segment.rotation, &segment.size);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DriverInput, Scenario, Simulation};

    #[test]
    fn a_tank_that_claws_at_a_wall_marks_only_the_ground() {
        let wall = "terrain.obstacle=[{box={size=[1,20,6]},position=[4.5,0,3],rotation=[0,0.5,0]}]";
        let mut simulation =
            Simulation::new(&Scenario::open_with("test-pad", &["vehicle=m113", wall]).unwrap(), 1000.0)
                .unwrap();
        let (mut marks, mut scrapes) = (SkidMarks::default(), 0);
        for _ in 0..250 {
            (0..20).for_each(|_| {
                simulation.step(&DriverInput { throttle: 1.0, ..DriverInput::default() }).unwrap()
            });
            let frame = Frame::new(&simulation, Default::default(), Default::default());
            let is_scraping = |contact: &&ContactForce| {
                contact.is_tread && contact.point.z > 0.2 && skid_strength(contact) > 0.0
            };
            scrapes += frame.contact_forces().iter().filter(is_scraping).count();
            marks.update(&frame);
        }
        assert!(scrapes > 20 && !marks.segments.is_empty(), "{scrapes}");
        assert!(marks.segments.iter().all(|segment| segment.centre.z < 0.05));
    }
}
