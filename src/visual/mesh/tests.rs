use super::*;
use crate::math::Pose;
use crate::physics::geometry::{Aabb, Convex, Triangle};
use crate::visual::Appearance;
use crate::{Scenario, Simulation};

fn triangles(mesh: &Mesh) -> impl Iterator<Item = Triangle> {
    mesh.triangles
        .iter()
        .map(|corners| Triangle(corners.map(|corner| mesh.vertices[corner as usize].position)))
}

#[test]
fn a_rounded_box_is_closed_faces_outwards_and_loses_only_its_edges() {
    let (mut builder, size) = (MeshBuilder::default(), Vec3::new(4.0, 2.0, 1.0));
    assert!(bodywork::add(
        &bodywork::polyhedron(&Convex::cuboid(size)).unwrap(),
        0.1,
        true,
        &[],
        &mut builder,
        None
    ));
    let mesh = builder.finish();
    assert!(triangles(&mesh).map(|it| it.area_vector()).sum::<Vec3>().norm() < 1e-9);
    assert!(triangles(&mesh).all(|it| it.area_vector().dot(&it.centre()) > 0.0));
    // Each of the twelve edges loses a prism of section r²/2.
    let volume: f64 = triangles(&mesh).map(|Triangle([a, b, c])| a.dot(&b.cross(&c)) / 6.0).sum();
    assert!((volume - (8.0 - 4.0 * size.sum() * 0.005)).abs() < 0.01, "{volume}");
}

#[test]
fn no_built_in_car_has_bodywork_through_its_wheels() {
    for name in ["sedan", "hatchback", "sports", "electric", "hmmwv"] {
        let simulation =
            Simulation::new(&Scenario::open_with("test-pad", &[format!("vehicle={name}")]).unwrap(), 1000.0)
                .unwrap();
        let (scene, world) = (simulation.render_scene(), simulation.world());
        let parts = parts_of(scene, |visual| matches!(visual.finish, Appearance::Bodywork(_)));
        for wheel in scene.visuals.iter().filter(|visual| matches!(visual.finish, Appearance::Wheel(_))) {
            let (hub, half) = (world[wheel.body].pose().position, wheel.shape.bounds(&Pose::IDENTITY).max);
            let space = Aabb::centred(hub, Vec3::new(0.7 * half.x, half.z, 0.7 * half.x));
            for part in &parts {
                let samples = triangles(&part.mesh).flat_map(|Triangle([a, b, c])| {
                    (1..20).map(move |step| a.lerp(&b.lerp(&c, 0.5), f64::from(step) / 20.0))
                });
                let mut points = samples.map(|point| world[part.visual.body].pose().point(&point));
                assert!(points.all(|point| !space.contains(&Aabb::from_points([&point]))), "{name}");
            }
        }
    }
}

#[test]
fn a_mesh_in_surveyed_coordinates_keeps_its_millimetres_in_single_precision() {
    let mut builder = MeshBuilder::default();
    builder.cuboid(Vec3::new(500_000.0, 5_400_000.0, 300.0), Vec3::repeat(0.0015));
    let mut mesh = builder.finish();
    mesh.move_to_origin();
    let single: Vec<Vec3> = mesh.vertices.iter().map(|vertex| vertex.position.cast::<f32>().cast()).collect();
    assert!((Aabb::from_points(&single).size() - Vec3::repeat(0.003)).amax() < 1e-6);
}
