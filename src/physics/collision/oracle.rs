//! Every shape, and every pair of shapes, against parry.

use std::sync::Arc;

use parry3d_f64::math as parry;
use parry3d_f64::query::{self, Ray};
use parry3d_f64::shape::SharedShape;

use super::manifold::Manifold;
use super::*;
use crate::math::testing::*;
use crate::math::{Mat3, from_roll_pitch_yaw};
use crate::physics::geometry::{Compound, Convex, Hull, MassProperties, Mesh, Piece, Triangle, TriangleMesh};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Sphere,
    Capsule,
    Box,
    Cylinder,
    Triangle,
    Hull,
    Compound,
    Mesh,
    Plane,
}

/// In the order in which the pair cache puts them.
const KINDS: [Kind; 9] = [
    Kind::Sphere,
    Kind::Capsule,
    Kind::Box,
    Kind::Cylinder,
    Kind::Triangle,
    Kind::Hull,
    Kind::Compound,
    Kind::Mesh,
    Kind::Plane,
];

fn vector(v: &Vec3) -> parry::Vector {
    parry::Vector::from_array((*v).into())
}

fn pose(pose: &Pose) -> parry::Pose {
    parry::Pose::from_parts(
        vector(&pose.position),
        parry::Rotation::from_array(pose.orientation().coords.into()),
    )
}

/// One shape for both engines: ours, and parry's convex pieces of it.
struct Twin(Shape, Vec<(Pose, SharedShape)>);

impl Twin {
    fn random(kind: Kind, margin: f64, rng: &mut fastrand::Rng) -> Self {
        let size = random_vector(rng, 0.8).abs().add_scalar(0.3);
        let points: Vec<Vec3> = (0..12).map(|_| random_vector(rng, 0.7)).collect();
        let (half, theirs) =
            ((size / 2.0).add_scalar(-margin), points.iter().map(vector).collect::<Vec<_>>());
        let convex = |ours, theirs| Self(Shape::Convex(ours), vec![(Pose::IDENTITY, theirs)]);
        match kind {
            Kind::Sphere => convex(Convex::sphere(size.x), SharedShape::ball(size.x)),
            Kind::Capsule => convex(
                Convex::capsule(size.x / 2.0, size.y),
                SharedShape::capsule_z(size.y / 2.0, size.x / 2.0),
            ),
            Kind::Box => convex(
                Convex::rounded_cuboid(size, margin),
                SharedShape::round_cuboid(half.x, half.y, half.z, margin),
            ),
            Kind::Cylinder => {
                // parry's cylinder stands along y.
                let upright =
                    Pose::new(Vec3::zeros(), &from_roll_pitch_yaw([std::f64::consts::FRAC_PI_2, 0.0, 0.0]));
                let ours = Convex::rounded_cylinder(size.x / 2.0, size.y, margin);
                Self(
                    Shape::Convex(ours),
                    vec![(upright, SharedShape::round_cylinder(half.y, half.x, margin))],
                )
            }
            Kind::Triangle => convex(
                Convex::triangle(Triangle([points[0], points[1], points[2]]), margin),
                SharedShape::round_triangle(theirs[0], theirs[1], theirs[2], margin),
            ),
            Kind::Hull => convex(
                Convex { margin, ..Convex::hull(Hull::new(&points).unwrap()) },
                SharedShape::round_convex_hull(&theirs, margin).unwrap(),
            ),
            Kind::Compound => {
                let (mut ours, mut theirs) = (Vec::new(), Vec::new());
                for kind in [Kind::Box, Kind::Capsule, Kind::Hull, Kind::Cylinder] {
                    let (Self(Shape::Convex(shape), twins), pose) =
                        (Self::random(kind, margin, rng), random_pose(rng, 0.6))
                    else {
                        unreachable!()
                    };
                    ours.push(Piece { shape, pose, density: 1.0 });
                    theirs.extend(twins.into_iter().map(|(offset, shape)| (pose.then(&offset), shape)));
                }
                Self(Shape::Compound(Arc::new(Compound::new(ours))), theirs)
            }
            Kind::Mesh => {
                let mut mesh = Mesh::cuboid(size.add_scalar(0.5), [1, 1, 2]).welded().0;
                mesh.vertices.iter_mut().for_each(|vertex| *vertex += random_vector(rng, 0.15));
                let piece = |Triangle([a, b, c])| {
                    (Pose::IDENTITY, SharedShape::round_triangle(vector(&a), vector(&b), vector(&c), margin))
                };
                let theirs = mesh.triangles().map(piece).collect();
                Self(Shape::Mesh(Arc::new(TriangleMesh::new(mesh, margin).unwrap())), theirs)
            }
            Kind::Plane => {
                Self(Shape::Plane, vec![(Pose::IDENTITY, SharedShape::halfspace(parry::Vector::Z))])
            }
        }
    }

    /// The least separation of any two pieces, and its normal from `other` to this.
    fn contact(&self, place: &Pose, other: &Self, other_place: &Pose) -> (f64, Vec3) {
        let contacts = self
            .pairs(place, other, other_place)
            .filter_map(|[(at_a, a), (at_b, b)]| query::contact(&at_b, b, &at_a, a, 100.0).unwrap());
        let least = contacts.min_by(|a, b| a.dist.total_cmp(&b.dist)).unwrap();
        (least.dist, least.normal1.to_array().into())
    }

    /// By parry's support functions, whether two pieces have this gap along this normal.
    fn has_gap(
        &self,
        place: &Pose,
        other: &Self,
        other_place: &Pose,
        (separation, normal): (f64, Vec3),
    ) -> bool {
        let normal = vector(&normal);
        let height = |(place, shape): (parry::Pose, &dyn parry3d_f64::shape::Shape), way: f64| {
            shape.as_support_map().unwrap().support_point(&place, normal * way).dot(normal)
        };
        self.pairs(place, other, other_place)
            .any(|[a, b]| (height(a, -1.0) - height(b, 1.0) - separation).abs() < 2e-4)
    }

    fn pairs<'a>(
        &'a self,
        place: &'a Pose,
        other: &'a Self,
        other_place: &'a Pose,
    ) -> impl Iterator<Item = [(parry::Pose, &'a dyn parry3d_f64::shape::Shape); 2]> {
        let placed = |twin: &'a Self, place: &'a Pose| {
            twin.1.iter().map(|(offset, shape)| (pose(&place.then(offset)), &**shape))
        };
        placed(self, place).flat_map(move |a| placed(other, other_place).map(move |b| [a, b]))
    }
}

#[test]
fn every_pair_agrees_with_parry_on_distance_depth_and_normal() {
    let mut rng = fastrand::Rng::with_seed(12);
    let (mut cases, mut disputed) = (0, 0);
    // Convex pairs meet in either order.
    let pairs =
        (0..8).flat_map(|a| (0..9).filter(move |&b| b >= a || a < 6).map(move |b| (KINDS[a], KINDS[b])));
    for (kind_a, kind_b) in pairs {
        let mut apart = 0;
        for case in 0..120 {
            let margin = [0.001, 0.04][case % 2];
            let (a, b) = (Twin::random(kind_a, margin, &mut rng), Twin::random(kind_b, margin, &mut rng));
            let (mut place, other_place) = (random_pose(&mut rng, 1.0), random_pose(&mut rng, 1.0));
            place.position = other_place.point(&(random_vector(&mut rng, 1.0) + Vec3::z() * 4.0));
            // A surface has no depth of its own, so a mesh is pressed in only as far as its margin.
            let deepest = if kind_a == Kind::Mesh || kind_b == Kind::Mesh { margin } else { 0.2 };
            let wanted = if case % 4 < 2 { 0.2 * rng.f64() } else { -deepest * rng.f64() };
            for _ in 0..3 {
                let (separation, normal) = a.contact(&place, &b, &other_place);
                place.position -= normal * (separation - wanted);
            }
            let expected = a.contact(&place, &b, &other_place);

            let mut manifold = Manifold::default();
            let first = Collider { swing: 0.25, ..Collider::new(a.0.clone(), place, 0, true) };
            narrow_phase::collide(&first, &Collider::new(b.0.clone(), other_place, 1, true), &mut manifold);
            let found = manifold
                .points
                .iter()
                .map(|point| (point.at.separation, point.at.normal))
                .min_by(|a, b| a.0.total_cmp(&b.0));
            let context = format!("{kind_a:?} on {kind_b:?}, case {case}: {found:?}, against {expected:?}");
            let found = found.expect(&context);
            let is_as_deep = (found.0 - expected.0).abs() <= 2e-4 + 0.01 * (-expected.0).max(0.0);
            if !is_as_deep || found.1.angle(&expected.1) > 0.04 {
                // Two normals can tie, and parry's search can stop short. Its support functions tell.
                let [ours, theirs] =
                    [found, expected].map(|answer| a.has_gap(&place, &b, &other_place, answer));
                assert!(ours && (is_as_deep || !theirs), "{context}");
                disputed += 1;
            }
            (cases, apart) = (cases + 1, apart + usize::from(expected.0 > 0.0));
        }
        assert!((40..80).contains(&apart), "{kind_a:?} on {kind_b:?}: {apart} were apart");
    }
    println!("{disputed} of {cases} cases were disputed");
    assert!(disputed < cases / 200);
}

#[test]
fn every_shape_agrees_with_parry_on_its_centre_of_mass_and_inertia() {
    let mut rng = fastrand::Rng::with_seed(13);
    for kind in KINDS[..8].iter().copied().cycle().take(400) {
        let Twin(ours, pieces) =
            Twin::random(kind, if kind == Kind::Triangle { 1e-4 } else { 0.0 }, &mut rng);
        let theirs = match &ours {
            Shape::Mesh(mesh) => SharedShape::trimesh(
                mesh.mesh.vertices.iter().map(vector).collect(),
                mesh.mesh.indices.clone(),
            )
            .unwrap(),
            // parry gives a triangle no mass, so it gets a thin prism.
            Shape::Convex(Convex { core: crate::physics::geometry::Core::Triangle(triangle), .. }) => {
                let corners = [1e-4, -1e-4]
                    .map(|side| triangle.0.map(|corner| vector(&(corner + triangle.plane().normal * side))));
                SharedShape::convex_mesh(
                    corners.concat(),
                    &[[0, 1, 2], [5, 4, 3], [0, 3, 4], [0, 4, 1], [1, 4, 5], [1, 5, 2], [2, 5, 3], [2, 3, 0]],
                )
                .unwrap()
            }
            _ => SharedShape::compound(
                pieces.iter().map(|(offset, shape)| (pose(offset), shape.clone())).collect(),
            ),
        };
        let expected = theirs.mass_properties(1e6);
        let MassProperties { inertia, frame } = MassProperties::of_shape(&ours, expected.mass()).unwrap();
        let tensor = frame.rotation * Mat3::from_diagonal(&inertia) * frame.rotation.transpose();
        let error = tensor - Mat3::from(expected.reconstruct_inertia_matrix().to_cols_array_2d());
        assert!((frame.position - Vec3::from(expected.local_com.to_array())).norm() < 1e-9, "{kind:?}");
        assert!(error.norm() < 1e-5 * tensor.norm(), "{kind:?}: {error} of {tensor}");
    }
}

#[test]
fn every_shape_agrees_with_parry_on_where_a_ray_meets_it() {
    let mut rng = fastrand::Rng::with_seed(14);
    for kind in KINDS {
        let mut hits = 0;
        for margin in [0.0, 0.04].into_iter().cycle().take(300) {
            let (twin, place) = (Twin::random(kind, margin, &mut rng), random_pose(&mut rng, 1.0));
            let origin = place.point(&(random_vector(&mut rng, 2.0) + Vec3::z() * 5.0));
            let direction = (place.point(&random_vector(&mut rng, 0.4)) - origin).normalize();
            let ray = Ray::new(vector(&origin), vector(&direction));
            let theirs = twin.1.iter().filter_map(|(offset, shape)| {
                shape.cast_ray_and_get_normal(&pose(&place.then(offset)), &ray, 50.0, true)
            });
            let expected = theirs.min_by(|a, b| a.time_of_impact.total_cmp(&b.time_of_impact));
            let found = cast_ray(&twin.0, &place, &origin, &direction, 50.0);
            assert_eq!(found.is_some(), expected.is_some(), "{kind:?}");
            if let Some((found, expected)) = found.zip(expected) {
                assert_near(found.distance, expected.time_of_impact, 1e-4);
                assert!(
                    found.normal.angle(&Vec3::from(expected.normal.to_array())) < 0.02,
                    "{kind:?}: {found:?} against {expected:?}"
                );
                hits += 1;
            }
        }
        assert!(hits > 30, "{kind:?}: {hits}");
    }
}
