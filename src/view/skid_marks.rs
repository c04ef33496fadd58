//! The marks that tyres and shoes leave where they slide.

use std::collections::VecDeque;

use fnv::FnvHashMap;

use super::meshes;
use super::render::{Figure, List};
use crate::math::{Mat3, Pose, Quat, Vec3, ramp};
use crate::runtime::Frame;
use crate::visual::Finish;

/// Beyond this many pieces the oldest go.
const MAX_PIECES: usize = 6000;
/// A piece is at least this long, and this far above the ground, m.
const SHORTEST: f64 = 0.2;
const LIFT: f64 = 0.006;
/// A tread that was not seen for this long begins a new mark, s.
const LONGEST_GAP: f64 = 0.3;
/// A tyre slips by this share of its speed at its best grip, and leaves no mark.
const USEFUL_SLIP: f64 = 0.15;
/// The further sliding at which a mark begins to show, and is darkest, m/s.
const SLIDING: [f64; 2] = [0.3, 2.5];

struct Piece {
    middle: Vec3,
    turn: Quat,
    size: Vec3,
    opacity: f64,
}

#[derive(Default)]
pub struct SkidMarks {
    pieces: VecDeque<Piece>,
    /// By body: where its mark ends so far, and when it last slid.
    ends: FnvHashMap<usize, (Vec3, f64)>,
}

/// The width of a body's mark, m, and its darkness. Many shoes go over one place, so each is faint.
fn tread_of(frame: &Frame, body: usize) -> Option<(f64, f64)> {
    frame.scene.visuals.iter().find_map(|visual| {
        let size = || visual.shape.bounds(&Pose::IDENTITY).size();
        match visual.finish {
            Finish::Wheel(_) if visual.body.index() == body => Some((0.85 * size().z, 0.6)),
            Finish::Chain(chain) if frame.scene.world[chain].bodies.contains(&body) => Some((size().x, 0.16)),
            _ => None,
        }
    })
}

impl SkidMarks {
    pub fn follow(&mut self, frame: &Frame) {
        self.ends.retain(|_, (_, time)| (0.0..LONGEST_GAP).contains(&(frame.time - *time)));
        for press in frame.presses().iter().filter(|press| press.is_tread) {
            let (body, point) = (press.body.index(), press.point + press.normal * LIFT);
            let sliding = press.velocity.cross(&press.normal).norm() - USEFUL_SLIP * press.body_speed;
            let strength = ramp(sliding, SLIDING[0], SLIDING[1]);
            if strength == 0.0 {
                self.ends.remove(&body);
                continue;
            }
            let (end, time) = self.ends.entry(body).or_insert((point, frame.time));
            let way = point - *end;
            // One that has jumped, as in a reset, has not slid there.
            let has_slid = way.norm()
                < 1.0 + 2.0 * press.body_speed * (frame.time - std::mem::replace(time, frame.time));
            let Some(across) = press.normal.cross(&way).try_normalize(SHORTEST) else { continue };
            let (middle, along) = (std::mem::replace(end, point) + way / 2.0, way.normalize());
            if let Some((width, darkness)) = tread_of(frame, body).filter(|_| has_slid) {
                let turn = Pose {
                    position: middle,
                    rotation: Mat3::from_columns(&[along, across, along.cross(&across)]),
                }
                .orientation();
                self.pieces.push_back(Piece {
                    middle,
                    turn,
                    size: Vec3::new(way.norm(), width, 1.0),
                    opacity: darkness * strength,
                });
            }
        }
        self.pieces.drain(..self.pieces.len().saturating_sub(MAX_PIECES));
    }

    pub fn figure() -> Figure {
        let square = [(0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)].map(|(x, y)| Vec3::new(x, y, 0.0));
        Figure { grit: 1.5, ..Figure::new(meshes::quads(&[square]), [0.1, 0.095, 0.09], 0.0) }
    }

    pub fn show(&self, figure: &mut Figure, list: &mut List) {
        for piece in &self.pieces {
            figure.opacity = piece.opacity;
            list.put_scaled(figure, &piece.middle, &piece.turn, &piece.size);
        }
    }
}
