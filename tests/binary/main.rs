//! End-to-end tests, which run the `grouser` binary as a user would.

mod aerodynamics;
mod broadcast;
mod car_cases;
mod commands;
#[cfg(target_os = "linux")]
mod controllers;
mod damage;
#[cfg(all(feature = "view", target_os = "linux"))]
mod display;
mod errors;
#[cfg(all(feature = "view", target_os = "linux"))]
mod event_pipe;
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
#[cfg(all(feature = "view", target_os = "linux"))]
mod pad_menu;
mod readers;
mod rear_steering;
mod replays;
#[cfg(target_os = "linux")]
mod rig;
mod roads;
mod scenes;
#[cfg(feature = "view")]
mod screenshots;
mod support;
mod terrains;
mod test_command;
#[cfg(all(feature = "view", target_os = "linux"))]
mod time_trials;
mod tuning;
#[cfg(all(feature = "view", target_os = "linux"))]
mod tuning_panel;
mod tyres;
#[cfg(target_os = "linux")]
mod wheels;
#[cfg(all(target_os = "linux", feature = "view"))]
mod window;
#[cfg(all(feature = "view", target_os = "linux"))]
mod wizard;
