//! The benchmark's adapter for grouser, through its public interface and with its default settings.

use grouser::{
    BodySpec, DriverInput, JointKind, JointSpec, Motion, OtherVehicleSpec, Scenario, ShapeSpec, Simulation,
};
use rapier3d_f64::math::{Pose, Rotation};

use crate::Engine;
use crate::scene::{FRICTION, STEP, Scene, Shape, layer};

/// If this environment variable is set, the benchmark acts as the `grouser` command. `link_error` uses it to
/// get telemetry.
pub const AS_GROUSER: &str = "GROUSER_BENCH_AS_GROUSER";

pub struct Ours {
    simulation: Simulation,
    pool: rayon::ThreadPool,
    /// The number of the scene's bodies that were added: none for a tank, which the built-in vehicle
    /// replaces.
    bodies: usize,
}

impl Ours {
    pub fn new(scene: &Scene, threads: usize) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let (terrain, script) = (folder.path().join("ground.toml"), folder.path().join("drive.csv"));
        let ground = if scene.triangles.is_empty() { "plane = {}" } else { "mesh = 'ground.obj'" };
        let vertices = scene.vertices.iter().map(|[x, y, z]| format!("v {x} {y} {z}\n"));
        let mesh: String = vertices
            .chain(scene.triangles.iter().map(|[a, b, c]| format!("f {} {} {}\n", a + 1, b + 1, c + 1)))
            .collect();
        let files = [
            (&terrain, format!("ground.{ground}\n[[material]]\nfriction = {FRICTION}")),
            (&script, SCRIPT.into()),
            (&folder.path().join("ground.obj"), mesh),
        ];
        files
            .iter()
            .for_each(|(path, text)| std::fs::write(path, text).expect("the temporary folder is writable"));

        let mut scenario = Scenario::new(&terrain.to_string_lossy()).expect("the terrain is valid");
        scenario.scene.sleep.enabled = false;
        for (index, (vehicle, place)) in scene
            .cars
            .iter()
            .map(|&place| ("sedan", place))
            .chain(scene.tank.map(|(name, _)| (name, [0.0; 2])))
            .enumerate()
        {
            let mut spec = OtherVehicleSpec::new(&format!("vehicle{index}"), vehicle, place);
            spec.inputs = Some(script.to_string_lossy().into());
            scenario.add_vehicle(spec).expect("the vehicle is built in");
        }
        let bodies = if scene.tank.is_some() { 0 } else { scene.bodies.len() };
        for (index, body) in scene.bodies[..bodies].iter().enumerate() {
            let shape = match body.shape {
                Shape::Box(half) => ShapeSpec::cuboid(half.map(|half| 2.0 * half)),
                Shape::Sphere(radius) => ShapeSpec::sphere(radius),
                Shape::Capsule(radius, half) => ShapeSpec::capsule(radius, 2.0 * half),
                Shape::Wheel(..) => unreachable!("only the peers' tank has these"),
            };
            let mut spec = BodySpec::new(&format!("body{index}"), shape, body.mass);
            (spec.position, spec.rotation, spec.friction) =
                (body.position.into(), [0.0, body.pitch, 0.0], Some(FRICTION));
            if body.mass == 0.0 {
                (spec.motion, spec.mass) = (Motion::Static, None);
            }
            if body.layer == layer::NONE {
                (spec.layer, spec.ignore_layers) = (1, vec![0, 1]);
            }
            scenario.scene.bodies.push(spec);
        }
        for (index, joint) in scene.joints.iter().enumerate().filter(|_| bodies > 0) {
            let [first, second] = joint.bodies.map(|body| format!("body{body}"));
            let mut spec = JointSpec::new(&format!("joint{index}"), JointKind::Ball, [&first, &second]);
            spec.position = Some(joint.point.into());
            scenario.scene.joints.push(spec);
        }
        let pool = crate::pool(threads);
        Self {
            simulation: pool
                .install(|| Simulation::new(&scenario, 1.0 / STEP))
                .expect("the scenario is valid"),
            pool,
            bodies,
        }
    }
}

/// The input script of every vehicle: a constant 40% throttle.
const SCRIPT: &str = "time,throttle\n0,0.4\n";

impl Engine for Ours {
    fn advance(&mut self, steps: usize) {
        self.pool.install(|| {
            (0..steps).for_each(|_| {
                self.simulation.step(&DriverInput::default()).expect("the simulation does not diverge")
            })
        });
    }

    fn poses(&self) -> Vec<Pose> {
        let states = (0..self.bodies)
            .map(|index| self.simulation.body(&format!("body{index}")).expect("the body exists"));
        let pose = |state: grouser::BodyState| {
            let [w, x, y, z] = state.orientation;
            Pose::from_parts(state.position.into(), Rotation::from_xyzw(x, y, z, w))
        };
        states.map(pose).collect()
    }

    fn travel(&self) -> f64 {
        self.simulation.body("vehicle0").map_or(0.0, |chassis| chassis.position[0])
    }
}

/// The largest opening of any track hinge, averaged over time, m. It is read from the telemetry of a separate
/// run.
pub fn link_error(vehicle: &str, steps: usize) -> f64 {
    let folder = tempfile::tempdir().expect("a temporary folder");
    std::fs::write(folder.path().join("drive.csv"), SCRIPT).expect("the temporary folder is writable");
    let arguments = format!(
        "run --vehicle {vehicle} --inputs drive.csv --telemetry out.csv --duration {}",
        steps as f64 * STEP
    );
    let mut command = std::process::Command::new(std::env::current_exe().expect("this program has a path"));
    assert!(
        command
            .args(arguments.split(' '))
            .env(AS_GROUSER, "1")
            .current_dir(&folder)
            .output()
            .is_ok_and(|output| output.status.success())
    );
    let rows = csv::Reader::from_path(folder.path().join("out.csv"))
        .expect("the telemetry was written")
        .into_deserialize();
    let max_opening =
        |row: std::collections::HashMap<String, f64>| row["left_link_opening"].max(row["right_link_opening"]);
    let openings: Vec<f64> = rows.map(|row| max_opening(row.expect("the telemetry is numeric"))).collect();
    openings.iter().sum::<f64>() / openings.len() as f64
}
