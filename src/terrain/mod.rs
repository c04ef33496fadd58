//! The ground, what it is made of, and what stands on it.

mod spec;

use std::sync::Arc;

pub use self::spec::{FRICTION, PLACE};
use self::spec::{MaterialSpec, TerrainSpec, Up};
use crate::files::{Document, FileError};
use crate::math::{Mat3, Pose, Vec2, Vec3, from_roll_pitch_yaw};
use crate::physics::collision::{Surface, cast_ray};
use crate::physics::dynamics::{Body, Motion};
use crate::physics::geometry::{Mesh, Shape, TriangleMesh};
use crate::physics::{Fixture, World};
use crate::visual::{Finish, Visual};

#[derive(Clone)]
struct Piece {
    shape: Shape,
    pose: Pose,
    material: MaterialSpec,
}

#[derive(Clone)]
pub struct Terrain {
    pub description: String,
    /// The ground, then the obstacles.
    pieces: Vec<Piece>,
    spawn: Vec2,
    heading: f64,
    /// How far the vehicle falls at the start, m.
    pub drop: f64,
}

impl Terrain {
    pub fn load(document: &Document) -> Result<Self, FileError> {
        let spec: TerrainSpec = document.parse()?;
        let material = |name: Option<&String>| {
            let named = spec.material.iter().find(|material| name.is_none_or(|name| *name == material.name));
            named.cloned().unwrap_or_default()
        };

        let (shape, pose) = if let Some(path) = &spec.ground.mesh {
            (load_mesh(document, "ground.mesh", path, spec.ground.up, spec.ground.size)?, Pose::IDENTITY)
        } else {
            let plane = spec.ground.plane.unwrap_or_default();
            (Shape::Plane, sloping(Vec3::zeros(), 0.0, Vec2::new(plane.grade, plane.cross_grade)))
        };
        let mut pieces = vec![Piece { shape, pose, material: material(None) }];
        for (index, obstacle) in spec.obstacle.iter().enumerate() {
            let shape = match &obstacle.mesh {
                Some(path) => load_mesh(document, &format!("obstacle.{index}.mesh"), path, Up::Z, None)?,
                None => Shape::Convex(obstacle.solid().build()),
            };
            pieces.extend((0..obstacle.repeat.count).map(|copy| {
                let position =
                    Vec3::from(obstacle.position) + Vec3::from(obstacle.repeat.step) * f64::from(copy);
                let pose = Pose::new(position, &from_roll_pitch_yaw(obstacle.rotation));
                Piece { shape: shape.clone(), pose, material: material(obstacle.material.as_ref()) }
            }));
        }

        let middle = pieces[0].shape.bounds(&pose).centre().xy();
        let candidates = spec.spawn.position.map_or(vec![Vec2::zeros(), middle], |given| vec![given.into()]);
        let terrain = Self {
            description: spec.description,
            pieces,
            spawn: middle,
            heading: spec.spawn.heading,
            drop: spec.spawn.drop,
        };
        let spawn =
            candidates.into_iter().find(|point| terrain.height(point).is_some()).ok_or_else(|| {
                let cause =
                    "there is no ground under the spawn point; check `spawn.position` and `ground.up`";
                document.error(if spec.spawn.position.is_some() { "spawn.position" } else { "ground" }, cause)
            })?;
        Ok(Self { spawn, ..terrain })
    }

    pub fn add_to(&self, world: &mut World, visuals: &mut Vec<Visual>) {
        let body = world.system.bodies.add(Body::immovable("ground", &Pose::IDENTITY, Motion::Static));
        for Piece { shape, pose, material } in &self.pieces {
            let surface =
                Surface { friction: Some(material.friction), restitution: Some(material.restitution) };
            world.attach(body, Fixture { surface, ..Fixture::new(shape.clone(), *pose) });
            visuals.push(Visual {
                body,
                offset: *pose,
                shape: shape.clone(),
                colour: material.colour,
                finish: Finish::Ground,
            });
        }
    }

    /// The top of the ground and obstacles at a point.
    pub fn height(&self, point: &Vec2) -> Option<f64> {
        const SKY: f64 = 1e8;
        let heights = self.pieces.iter().filter_map(|piece| {
            // Starting just above the piece keeps the ray short, and so precise.
            let top = piece.shape.bounds(&piece.pose).max.z.min(SKY) + 1.0;
            cast_ray(&piece.shape, &piece.pose, &point.push(top), &-Vec3::z(), 2.0 * SKY)
                .map(|drop| top - drop)
        });
        heights.reduce(f64::max)
    }

    /// The frame at the spawn point in which a vehicle stands on the ground and not in it. The
    /// vehicle touches the ground at `footprint`, in its own x and y.
    pub fn spawn_pose(&self, footprint: &[Vec2]) -> Pose {
        let turn = nalgebra::Rotation2::new(self.heading);
        let centre_height = self.height(&self.spawn).unwrap_or(0.0);
        let height = |point: Vec2| self.height(&point).unwrap_or(centre_height);

        // The least-squares plane through the ground under the footprint gives the attitude.
        let (mut normal_matrix, mut moments) = (Mat3::zeros(), Vec3::zeros());
        for offset in footprint.iter().map(|point| turn * point) {
            normal_matrix += offset.push(1.0) * offset.push(1.0).transpose();
            moments += offset.push(1.0) * (height(self.spawn + offset) - centre_height);
        }
        let slope = normal_matrix.try_inverse().map_or(Vec2::zeros(), |inverse| (inverse * moments).xy());
        let mut pose = sloping(self.spawn.push(centre_height), self.heading, slope);
        let depths =
            footprint.iter().map(|point| pose.point(&point.push(0.0))).map(|foot| height(foot.xy()) - foot.z);
        pose.position.z += depths.reduce(f64::max).unwrap_or(0.0);
        pose
    }
}

/// A frame whose x-y plane rises by `slope` along the world's x and y.
fn sloping(position: Vec3, heading: f64, slope: Vec2) -> Pose {
    let ahead = Vec2::new(libm::cos(heading), libm::sin(heading));
    let (x, z) = (ahead.push(slope.dot(&ahead)).normalize(), (-slope).push(1.0).normalize());
    Pose { position, rotation: Mat3::from_columns(&[x, z.cross(&x), z]) }
}

fn load_mesh(
    document: &Document,
    key: &str,
    path: &str,
    up: Up,
    size: Option<[f64; 3]>,
) -> Result<Shape, FileError> {
    let mut mesh = document.follow(key, None, path, Mesh::load)?;
    if up == Up::Y {
        mesh.vertices.iter_mut().for_each(|vertex| *vertex = Vec3::new(vertex.x, -vertex.z, vertex.y));
    }
    if let Some(size) = size {
        let scale = Vec3::from(size)
            .zip_map(&mesh.bounds().size(), |wanted, found| if found > 0.0 { wanted / found } else { 1.0 });
        mesh.vertices.iter_mut().for_each(|vertex| vertex.component_mul_assign(&scale));
    }
    let mesh = TriangleMesh::new(mesh)
        .ok_or_else(|| document.error(key, format!("no triangle of {path} has any area")))?;
    Ok(Shape::Mesh(Arc::new(mesh)))
}
