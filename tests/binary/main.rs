//! The `grouser` binary, used as a person would use it.

mod broadcast;
mod commands;
mod damage;
#[cfg(target_os = "linux")]
mod devices;
mod errors;
#[cfg(target_os = "linux")]
mod hand_wheel;
mod lab;
#[cfg(all(feature = "view", target_os = "linux"))]
mod menu;
#[cfg(target_os = "linux")]
mod outputs;
#[cfg(feature = "view")]
mod pictures;
mod readers;
mod replays;
#[cfg(target_os = "linux")]
mod rig;
mod scenes;
mod suites;
mod support;
mod terrains;
mod tuning;
mod tyres;
#[cfg(target_os = "linux")]
mod wheels;
#[cfg(all(target_os = "linux", feature = "view"))]
mod window;
