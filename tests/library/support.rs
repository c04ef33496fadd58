//! Shared test helpers: building a scene, stepping it, and comparing with a tolerance.

pub use grouser::*;

pub type Vec3 = nalgebra::Vector3<f64>;

/// Standard gravity, m/s².
pub const G: f64 = 9.80665;
pub const BOTH_SOLVERS: [SolverMethod; 2] = [SolverMethod::Impulses, SolverMethod::Sor];

/// Returns `spec` with the listed fields changed. Struct update syntax is not available, because the specs
/// are `#[non_exhaustive]`.
macro_rules! with {
    ($spec:expr, $($field:ident: $value:expr),+ $(,)?) => {{
        let mut spec = $spec;
        $(spec.$field = $value;)+
        spec
    }};
}
pub(crate) use with;

/// Asserts that `actual` is within the absolute `tolerance` of `expected`.
#[track_caller]
pub fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    println!("{}: {actual} against {expected}", std::panic::Location::caller());
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}

/// Asserts that two vectors differ by at most 1% of the length of `expected`, or by 0.01 if that length is
/// below 1.
#[track_caller]
pub fn assert_within_1_percent(actual: [f64; 3], expected: [f64; 3]) {
    println!("{}: {actual:?} against {expected:?}", std::panic::Location::caller());
    let (actual, expected) = (Vec3::from(actual), Vec3::from(expected));
    assert!((actual - expected).norm() <= 0.01 * expected.norm().max(1.0), "{actual:?} against {expected:?}");
}

pub fn body(name: &str, shape: ShapeSpec, mass: f64, position: [f64; 3]) -> BodySpec {
    with!(BodySpec::new(name, shape, mass), position: position)
}

pub fn cube(name: &str, side: f64, mass: f64, position: [f64; 3]) -> BodySpec {
    body(name, ShapeSpec::cuboid([side; 3]), mass, position)
}

/// Starts a 1 kHz simulation of the scene that `fill` builds, on level ground with a friction coefficient of
/// 0.9.
pub fn start(method: SolverMethod, fill: impl FnOnce(&mut Scene)) -> Simulation {
    let mut scenario = Scenario::new("flat").unwrap();
    scenario.scene.solver.method = method;
    fill(&mut scenario.scene);
    Simulation::new(&scenario, 1000.0).unwrap()
}

/// Shorthands for stepping a simulation and reading positions.
pub trait SimulationExt {
    /// Steps for `seconds` with the scenario's scripted input, and calls `each_step` after every step.
    fn run_with(&mut self, seconds: f64, each_step: impl FnMut(&Simulation));
    /// The position of the rigid or soft body with this name.
    fn position_of(&self, body: &str) -> Vec3;

    fn run(&mut self, seconds: f64) {
        self.run_with(seconds, |_| ());
    }
}

impl SimulationExt for Simulation {
    fn run_with(&mut self, seconds: f64, mut each_step: impl FnMut(&Simulation)) {
        for _ in 0..(seconds * self.rate_hz()).round() as u64 {
            self.step(&self.scripted_input().unwrap_or_default()).unwrap();
            each_step(self);
        }
    }

    fn position_of(&self, body: &str) -> Vec3 {
        self.body(body).map_or_else(|| self.soft_body(body).unwrap().position, |body| body.position).into()
    }
}
