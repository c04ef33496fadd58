//! End-to-end tests, which run the `grouser` binary as a user would.

mod aerodynamics;
mod broadcast;
mod car_cases;
mod commands;
#[cfg(target_os = "linux")]
mod controllers;
mod damage;
mod errors;
#[cfg(target_os = "linux")]
mod force_feedback;
#[cfg(target_os = "linux")]
mod gamepad;
mod lab;
mod logs;
#[cfg(all(feature = "view", target_os = "linux"))]
mod menu;
#[cfg(target_os = "linux")]
mod outputs;
mod readers;
mod rear_steering;
mod replays;
#[cfg(target_os = "linux")]
mod rig;
mod scenes;
#[cfg(feature = "view")]
mod screenshots;
mod support;
mod terrains;
mod test_command;
mod tuning;
mod tyres;
#[cfg(target_os = "linux")]
mod wheels;
#[cfg(all(target_os = "linux", feature = "view"))]
mod window;
