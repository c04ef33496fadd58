//! The ground, what it is made of, and what stands on it.

mod spec;

pub use self::spec::{FRICTION, PLACE, RepeatSpec};
use self::spec::{MaterialSpec, TerrainSpec};
use crate::files::{Check, Document, FileError};
use crate::math::{Mat3, Pose, Vec2, Vec3, from_roll_pitch_yaw};
use crate::physics::collision::{Surface, cast_ray};
use crate::physics::dynamics::{Body, Motion};
use crate::physics::geometry::{MeshSpec, Shape, ShapeSpec};
use crate::physics::{Fixture, Id, World};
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
        let mut spec: TerrainSpec = document.parse()?;
        for (index, obstacle) in spec.obstacle.iter_mut().enumerate() {
            obstacle.shape.load(document, &format!("obstacle.{index}"))?;
        }
        document.validate(&spec)?;
        let material = |name: Option<&String>| {
            let named = spec.material.iter().find(|material| name.is_none_or(|name| *name == material.name));
            named.cloned().unwrap_or_default()
        };

        let (shape, pose) = if let Some(path) = &spec.ground.mesh {
            let mesh = MeshSpec {
                file: path.clone(),
                size: spec.ground.size,
                up: spec.ground.up,
                ..MeshSpec::default()
            };
            (ground_mesh(document, ShapeSpec::of_mesh(mesh))?, Pose::IDENTITY)
        } else {
            let plane = spec.ground.plane.unwrap_or_default();
            (Shape::Plane, sloping(Vec3::zeros(), 0.0, Vec2::new(plane.grade, plane.cross_grade)))
        };
        let mut pieces = vec![Piece { shape, pose, material: material(None) }];
        for obstacle in &spec.obstacle {
            let shape = obstacle.shape.build(false);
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

    /// Returns the body that all of it belongs to.
    pub fn add_to(&self, world: &mut World, visuals: &mut Vec<Visual>) -> Id<Body> {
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
        body
    }

    /// The top of the ground and obstacles at a point.
    pub fn height(&self, point: &Vec2) -> Option<f64> {
        const SKY: f64 = 1e8;
        let heights = self.pieces.iter().filter_map(|piece| {
            // Starting just above the piece keeps the ray short, and so precise.
            let top = piece.shape.bounds(&piece.pose).max.z.min(SKY) + 1.0;
            cast_ray(&piece.shape, &piece.pose, &point.push(top), &-Vec3::z(), 2.0 * SKY)
                .map(|hit| top - hit.distance)
        });
        heights.reduce(f64::max)
    }

    /// The frame at the spawn point in which a vehicle stands on the ground and not in it. The
    /// vehicle touches the ground at `footprint`, in its own x and y.
    pub fn spawn_pose(&self, footprint: &[Vec2]) -> Pose {
        self.standing_pose(self.spawn, self.heading, footprint)
    }

    /// The same at any other place.
    pub fn standing_pose(&self, place: Vec2, heading: f64, footprint: &[Vec2]) -> Pose {
        let turn = from_roll_pitch_yaw([0.0, 0.0, heading]);
        let centre_height = self.height(&place).unwrap_or(0.0);
        let height = |point: Vec2| self.height(&point).unwrap_or(centre_height);

        // The least-squares plane through the ground under the footprint gives the attitude.
        let (mut normal_matrix, mut moments) = (Mat3::zeros(), Vec3::zeros());
        for offset in footprint.iter().map(|point| (turn * point.push(0.0)).xy()) {
            normal_matrix += offset.push(1.0) * offset.push(1.0).transpose();
            moments += offset.push(1.0) * (height(place + offset) - centre_height);
        }
        let slope = normal_matrix.try_inverse().map_or(Vec2::zeros(), |inverse| (inverse * moments).xy());
        let mut pose = sloping(place.push(centre_height), heading, slope);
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

fn ground_mesh(document: &Document, mut shape: ShapeSpec) -> Result<Shape, FileError> {
    shape.load(document, "ground")?;
    Check::first_fault(&shape)
        .map_or_else(|| Ok(shape.build(false)), |(_, cause)| Err(document.error("ground.mesh", cause)))
}
