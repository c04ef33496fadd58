//! Meshes of scenery. Plants and rocks are one unit in size, and are scaled as they are drawn.

use super::{Mesh, MeshBuilder, Tint, circle};
use crate::math::{Pose, Vec2, Vec3, ramp};
use crate::physics::geometry;
use crate::visual::scenery::{SceneryKind, SceneryPiece, rock_corners};

const BARK: Tint = Tint::fixed([0.34, 0.27, 0.2]);
const POST: Tint = Tint::fixed([0.45, 0.46, 0.48]);
const WINDOW: Tint = Tint::fixed([0.16, 0.21, 0.27]);
const WHITE: Tint = Tint::fixed([0.95; 3]);
/// How far a post or a wall reaches below its foot, so that no slope bares it, m.
const FOUNDATION: f64 = 0.3;
/// The height of a storey, and the distance between windows, m.
const STOREY: f64 = 3.0;
/// The fraction of a sign's height at which its board starts.
pub const BOARD_BOTTOM: f64 = 0.62;

/// What decides a piece's mesh.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MeshKey {
    kind: SceneryKind,
    variant: u8,
    /// The size to which the mesh is built, in centimetres.
    size: [u32; 3],
    is_distant: bool,
}

impl MeshKey {
    /// The key of a piece's mesh, and the scale at which that is drawn.
    pub fn of(piece: &SceneryPiece, is_distant: bool) -> (Self, Vec3) {
        let (kind, is_plant) = (piece.kind, piece.kind <= SceneryKind::Bush);
        let size = match kind {
            SceneryKind::Building | SceneryKind::Sign => {
                piece.size.map(|side| (100.0 * side).ceil() as u32).into()
            }
            _ => [100; 3],
        };
        let has_variants =
            (is_plant && !is_distant) || [SceneryKind::Rock, SceneryKind::Building].contains(&kind);
        let key = Self {
            kind,
            variant: piece.variant * u8::from(has_variants),
            size,
            is_distant: is_distant && is_plant,
        };
        (key, piece.size.component_div(&key.size()))
    }

    fn size(&self) -> Vec3 {
        Vec3::from(self.size.map(|side| f64::from(side) / 100.0))
    }

    pub fn build(&self) -> Mesh {
        let (mut mesh, size) = (MeshBuilder::with_segments(if self.is_distant { 4 } else { 8 }), self.size());
        let (builder, mut random) = (&mut mesh, fastrand::Rng::with_seed(u64::from(self.variant) + 11));
        match self.kind {
            SceneryKind::Tree | SceneryKind::Conifer => {
                let trunk = self.kind.trunk_ratio() / 2.0;
                let profile = [[1.5 * trunk, -0.03], [trunk, 0.04], [0.6 * trunk, 0.6]];
                builder.tinted(BARK).creased_lathe(&if self.is_distant {
                    vec![profile[0], profile[2]]
                } else {
                    profile.into()
                });
                builder.tint = Tint::OWN;
                if self.kind == SceneryKind::Tree {
                    self.crown(builder, 0.64, 0.33, &mut random)
                } else {
                    self.boughs(builder, &mut random)
                }
            }
            SceneryKind::Bush => self.crown(builder, 0.35, 0.68, &mut random),
            SceneryKind::Rock => builder.convex_hull(&rock_corners(self.variant)),
            SceneryKind::Fence => {
                for x in [-0.48, 0.48] {
                    builder
                        .tinted(Tint::shade(0.8))
                        .cuboid(Vec3::new(x, 0.0, 0.42), Vec3::new(0.02, 0.5, 0.58));
                }
                [0.3, 0.58, 0.86].into_iter().for_each(|z| {
                    builder.tinted(Tint::OWN).cuboid(Vec3::z() * z, Vec3::new(0.5, 0.2, 0.045))
                });
            }
            SceneryKind::Cone => {
                builder.cuboid(Vec3::z() * 0.025, Vec3::new(0.5, 0.5, 0.025));
                let at = |height: f64| [0.38 - 0.31 * height, height];
                builder.creased_lathe(&[at(0.05), at(0.45)]);
                builder.creased_lathe(&[at(0.7), at(1.0), [0.0, 1.0]]);
                builder.tinted(WHITE).creased_lathe(&[at(0.45), at(0.7)]);
            }
            SceneryKind::Sign => {
                let post = Vec3::new(size.x, size.x, size.z + FOUNDATION) / 2.0;
                builder.tinted(POST).cuboid(Vec3::z() * (post.z - FOUNDATION - 0.02), post);
                let board = Vec3::new(0.2 * size.x, size.y, (1.0 - BOARD_BOTTOM) * size.z) / 2.0;
                builder.cuboid(Vec3::new(-0.6 * size.x, 0.0, size.z - board.z), board);
            }
            SceneryKind::Wall => {
                builder.cuboid(Vec3::z() * 0.42, Vec3::new(0.497, 0.46, 0.5));
                builder.tinted(Tint::shade(0.8)).cuboid(Vec3::z() * 0.96, Vec3::new(0.5, 0.5, 0.04));
            }
            SceneryKind::Building => self.building(builder, &size),
            SceneryKind::Target => {
                builder.cuboid(Vec3::z() * 0.58, Vec3::new(0.3, 0.5, 0.42));
                [-0.4, 0.4].into_iter().for_each(|y| {
                    builder.tinted(BARK).cuboid(Vec3::new(0.0, y, 0.1), Vec3::new(0.5, 0.02, 0.2))
                });
                for (ring, side) in (0..3).flat_map(|ring| [(ring, -1.0), (ring, 1.0)]) {
                    let (radius, x) = (0.36 - 0.12 * f64::from(ring), side * (0.35 + 0.05 * f64::from(ring)));
                    let disc: Vec<Vec3> = (0..20)
                        .map(|at| circle(f64::from(at) / 20.0) * radius)
                        .map(|at| Vec3::new(x, at.x, 0.58 + at.y))
                        .collect();
                    builder
                        .tinted(if ring == 1 { WHITE } else { Tint::fixed([0.85, 0.12, 0.1]) })
                        .polygon(&disc, Vec3::x() * side);
                }
            }
        }
        mesh.finish()
    }

    /// Adds leaves as a cluster of lumpy balls that fits a sphere at `height`. They are darker below and within.
    fn crown(&self, builder: &mut MeshBuilder, height: f64, radius: f64, random: &mut fastrand::Rng) {
        let (centre, count) = (Vec3::z() * height, if self.is_distant { 1 } else { 8 });
        for index in 0..count {
            let around = circle((f64::from(index) + 0.5 * random.f64()) / 3.5) * (0.35 + 0.2 * random.f64());
            let (offset, size) = match index {
                0 if self.is_distant => (Vec3::zeros(), 0.93),
                0 => (Vec3::z() * 0.45, 0.62),
                _ => (around.push(0.13 * f64::from(index) - 0.6), 0.45 + 0.15 * random.f64()),
            };
            let mut ball =
                geometry::Mesh::sphere(size * radius, if self.is_distant { [6, 4] } else { [7, 5] });
            ball.vertices.iter_mut().for_each(|vertex| {
                *vertex = centre + offset * radius + *vertex * (0.85 + 0.3 * random.f64())
            });
            for triangle in ball.triangles() {
                let (facing, fleck) = (triangle.plane().normal, 0.94 + 0.12 * random.f64());
                builder.deformed(
                    |builder| builder.polygon(&triangle.0, facing),
                    |vertex| {
                        let outwards = (vertex.position - centre) / radius;
                        vertex.normal = (outwards + facing * 0.6 + Vec3::z() * 0.35).normalize();
                        vertex.tint =
                            Tint::shade((fleck * (0.55 + 0.35 * outwards.norm() + 0.15 * outwards.z)) as f32);
                    },
                );
            }
        }
    }

    /// Adds a conifer's tiers of boughs.
    fn boughs(&self, builder: &mut MeshBuilder, random: &mut fastrand::Rng) {
        let (tiers, sides) = if self.is_distant { (2, 5) } else { (6, 10) };
        for tier in 0..tiers {
            let [low, high] = [0.0, 1.7]
                .map(|rise| (0.17 + 0.83 * (f64::from(tier) + rise) / (f64::from(tiers) + 0.7)).min(1.0));
            let (tip, turn) = (Vec3::z() * high, random.f64());
            let spike = |side: u32| {
                0.24 * (1.05 - low) * if side.is_multiple_of(2) || self.is_distant { 1.0 } else { 0.72 }
            };
            let rim: Vec<Vec3> = (0..sides)
                .map(|side| {
                    (circle(turn + f64::from(side) / f64::from(sides)) * spike(side))
                        .push(low + 0.02 * random.f64())
                })
                .collect();
            for (&from, &to) in rim.iter().zip(rim.iter().cycle().skip(1)) {
                let facing = (from - tip).cross(&(to - tip)).normalize();
                builder.deformed(
                    |builder| builder.polygon(&[from, to, tip], facing),
                    |vertex| {
                        vertex.tint = Tint::shade(
                            1.1 - 0.4 * ramp(vertex.position.z, low, high) as f32 * f32::from(high < 1.0),
                        );
                    },
                );
                if !self.is_distant || tier == 0 {
                    builder
                        .tinted(Tint::shade(0.6))
                        .polygon(&[from, to, Vec3::z() * (low + 0.03)], -Vec3::z());
                }
            }
        }
    }

    /// Adds walls with windows and a door, and a roof that is pitched unless the building is tall or wide.
    fn building(&self, builder: &mut MeshBuilder, size: &Vec3) {
        let half = size / 2.0;
        builder.cuboid(Vec3::z() * (half.z - FOUNDATION), half + Vec3::z() * FOUNDATION);
        let storeys = (size.z / STOREY).clamp(1.0, 30.0).floor();
        for wall in 0..4 {
            let outwards = circle(f64::from(wall) / 4.0).map(f64::round);
            let (along, depth) = (Vec2::new(-outwards.y, outwards.x), outwards.abs().dot(&half.xy()) + 0.02);
            let (width, storey) = (along.abs().dot(&size.xy()), size.z / storeys);
            let bays = (width / STOREY).clamp(1.0, 30.0).floor();
            for (floor, bay) in
                (0..storeys as u32).flat_map(|floor| (0..bays as u32).map(move |bay| (floor, bay)))
            {
                let is_door = floor == 0 && wall % 2 == 1 && bay == bays as u32 / 2;
                let (middle, bottom) =
                    (width * ((f64::from(bay) + 0.5) / bays - 0.5), if is_door { 0.0 } else { 0.35 });
                let corner = |(side, height): (f64, f64)| {
                    (outwards * depth + along * (middle + side * 0.2 * width / bays))
                        .push(storey * (f64::from(floor) + height))
                };
                let corners = [(-1.0, bottom), (1.0, bottom), (1.0, 0.78), (-1.0, 0.78)].map(corner);
                builder.tinted(if is_door { BARK } else { WINDOW }).polygon(&corners, outwards.push(0.0));
            }
        }
        builder.pose = Pose::at(Vec3::z() * size.z);
        let eaves = half.xy().add_scalar(0.04 * size.xy().min());
        if size.z > 3.0 * STOREY || size.xy().min() > 4.0 * STOREY {
            return builder
                .tinted(Tint::fixed([0.36, 0.37, 0.39]))
                .cuboid(Vec3::z() * 0.1, eaves.inf(&half.xy().add_scalar(0.3)).push(0.15));
        }
        let ridge = if size.x >= size.y {
            Vec2::x() * (eaves.x - 0.5 * eaves.y)
        } else {
            Vec2::y() * (eaves.y - 0.5 * eaves.x)
        };
        let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)]
            .map(|(x, y)| Vec3::new(x * eaves.x, y * eaves.y, 0.0));
        let tiles = if self.variant.is_multiple_of(2) { [0.58, 0.27, 0.19] } else { [0.31, 0.32, 0.36] };
        builder
            .tinted(Tint::fixed(tiles))
            .convex_hull(&[&corners[..], &[ridge, -ridge].map(|end| end.push(0.6 * eaves.min()))].concat());
    }
}
