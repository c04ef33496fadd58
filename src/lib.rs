//! A real-time, deterministic vehicle simulator on its own physics engine.
//!
//! A [`Scenario`] describes the terrain, vehicles, bodies and joints. Load one from a TOML file, or build
//! one in code: each `…Spec` type corresponds to a table of that file. A [`Simulation`] then advances it in
//! fixed time steps. Units are SI, and axes follow ISO 8855: x forward, y left, z up.
//!
//! This example hangs a lamp from a ball joint, and checks that the joint carries its weight:
//!
//! ```
//! use grouser::{BodySpec, DriverInput, JointKind, JointSpec, Scenario, ShapeSpec, Simulation};
//!
//! let mut lamp = BodySpec::new("lamp", ShapeSpec::sphere(0.2), 2.0);
//! lamp.position = [0.0, 0.0, 2.0];
//! let mut hook = JointSpec::new("hook", JointKind::Ball, ["ground", "lamp"]);
//! hook.position = Some([0.0, 0.0, 3.0]);
//!
//! let mut scenario = Scenario::new("flat")?;
//! scenario.scene.bodies.push(lamp);
//! scenario.scene.joints.push(hook);
//! let mut simulation = Simulation::new(&scenario, 1000.0)?;
//! while simulation.time() < 0.1 {
//!     simulation.step(&DriverInput::default())?;
//! }
//! let [_, _, lift] = simulation.joint("hook").unwrap().force;
//! assert!((lift - 2.0 * 9.80665).abs() < 0.01);
//! # Ok::<(), grouser::Error>(())
//! ```

/// Runs the example in the manual's page on the library.
#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;

#[cfg(test)]
mod allocations;
mod app;
mod can;
mod cli;
mod console;
mod files;
mod fmu;
mod input;
mod lab;
mod math;
mod physics;
mod replay;
mod runtime;
mod shapes;
mod signals;
mod sim;
mod terrain;
#[cfg(feature = "view")]
mod user;
mod vehicle;
#[cfg(feature = "view")]
mod view;
mod visual;

pub use cli::run_command_line;
pub use files::{InputError, InputErrorKind};
pub use lab::library::{Measurement, measure};
pub use math::rotation;
pub use physics::collision::PairSearch;
pub use physics::dynamics::{Convergence, Motion, SleepSpec, SolverMethod, SolverSpec};
pub use replay::library::{Recording, replay_scenario, replay_telemetry};
pub use shapes::{PieceSpec, ShapeSpec};
pub use signals::{Direction, Signal, SignalId};
pub use sim::{
    AnchorSpec, BodySpec, BodyState, Controller, Divergence, DivergenceKind, Error, JointKind, JointSpec,
    JointState, MotorSpec, OtherVehicleSpec, RayHit, RopeSpec, RopeState, Scenario, Scene, SignalBus,
    Simulation, Snapshot, SoftBodySpec, SoftBodyState, SoftShapeSpec, SpringSpec,
};
pub use terrain::RepeatSpec;
pub use vehicle::{DriverInput, Gear};
